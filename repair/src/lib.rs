//! Finds a patch for the bugs of a report, in C, C++ or Rust.
//!
//! The work is split so that guessing can do no harm. `candidates` proposes what a maintainer might
//! write, from syntax trees and without knowing types, so many of its proposals are wrong. `trial`
//! rebuilds the program with each and checks it, and only what passes there is ever offered.
//! `docs/fixing.md` lists the candidates and the tests.

#![warn(missing_docs)]

mod candidates;
mod diff;
mod discipline;
mod search;
mod source;
mod target;
mod trial;

use std::collections::BTreeSet;

use forebode_classifier::{Report, Settings, Subject};
use forebode_posix_model::World;

pub use search::{Attempt, Mended, Repair, repair};
pub use source::Sources;

/// Builds and checks versions of one program.
pub trait Workshop {
    /// Compiles the program with the text that `sources` has for its files.
    fn build(&self, sources: &Sources) -> Result<Subject, String>;

    /// Does all that `forebode check` does, with the `subject` that was built from `sources`.
    fn check(
        &self,
        sources: &Sources,
        subject: &Subject,
        settings: &Settings,
    ) -> Result<Report, String>;

    /// The ids of the findings that keep this report from passing.
    fn open_findings(&self, report: &Report) -> BTreeSet<String>;
}

/// The program as it stands, and what a check has found in it.
#[derive(Clone, Copy)]
pub struct Patient<'a> {
    /// The texts that patches are made against.
    pub sources: &'a Sources,
    /// What was built from them.
    pub subject: &'a Subject,
    /// The input that it was checked with.
    pub world: &'a World,
    /// Those that it was checked with. Each candidate is checked with them too.
    pub settings: &'a Settings,
    /// Has the bugs to mend.
    pub report: &'a Report,
}
