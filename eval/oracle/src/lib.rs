//! Checks forebode's verdicts against the truth, on programs small enough to know it.
//!
//! A generator writes a racy program, an enumerator finds the class of each of its races, and
//! `forebode check` is given the same program as C, which may be made long first.
//! `docs/oracle.md` describes the method.

#![warn(missing_docs)]

mod check;
mod compare;
mod enumerate;
mod faults;
mod generate;
mod lengthen;
pub mod program;
mod shrink;
mod source;
mod tally;
mod trial;

pub use check::{Checker, Fault, Mode};
pub use compare::{Answer, Comparison, Disagreement};
pub use enumerate::{Class, Crash, Outcome, Pair, Truth, outcomes};
pub use faults::{FaultComparison, Reach};
pub use generate::{Vocabulary, generate};
pub use source::Source;
pub use tally::Tally;
pub use trial::{Case, Dispute, Kind, Trial, run_trials};
