//! Symbolic values, as a sparse shadow of a concrete run.
//!
//! A symbolic run always has a satisfying assignment: its actual input. It follows that input, and
//! notes under which conditions another would take the same path. The solver is asked only for
//! other inputs, which are then run for real, so an imprecise term can cost coverage but never
//! produce a wrong verdict.

mod circuit;
mod labels;
mod local;
mod nearness;
mod shadow;
mod solver;
mod tape;
mod term;
mod throttle;
mod track;
mod value;
mod z3_worker;

pub use labels::{Labels, Reliance, Test};
pub(crate) use shadow::Terms;
pub use shadow::{Constraint, Printed, Reason, Shadow};
pub use solver::{Answer, Solver};
pub use term::Term;
pub(crate) use track::Tracker;
pub use value::{Bytes, Value};
pub use z3::full_version as z3_version;
