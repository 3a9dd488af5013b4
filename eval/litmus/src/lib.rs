//! An independent oracle for `forebode explore` and `forebode robust`.
//!
//! forebode's models are operational. This lists every candidate execution of a litmus test by
//! brute force, and keeps those that a model's axioms allow.

#![warn(missing_docs)]

mod axioms;
mod executions;
mod generate;
mod relation;
mod shapes;
mod test;
mod trial;

pub use axioms::Model;
pub use generate::generate;
pub use shapes::classics;
pub use test::Test;
pub use trial::{Checker, Trial};
