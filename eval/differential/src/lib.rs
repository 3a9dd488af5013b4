//! Checks forebode against the machine: whatever harm a native run of a random program shows,
//! forebode must report, and it must blame no program that is harmless by construction.
//!
//! `docs/differential.md` has the method and its limits.

#![warn(missing_docs)]

mod check;
mod generate;
mod judge;
mod native;
mod program;
mod suite;
mod tally;

pub use suite::{Options, Tools, run};
