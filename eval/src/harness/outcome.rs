//! How a test has ended, and which figure it counts towards.

use serde::{Deserialize, Serialize};

use super::failure::Failure;

/// A part of a suite that has a figure of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group {
    pub title: &'static str,
    /// How many of a hundred usable tests must pass. In no group may a result be wrong.
    pub target: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed(Failure),
    /// Not usable, for a reason that does not depend on forebode.
    LeftOut(String),
    /// Its label is not about data races alone, so it is named and not counted.
    Apart(String),
}
