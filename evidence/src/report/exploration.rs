//! What `forebode explore` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Kept, StaleAccess, Violation};

/// The ways in which a small program can end under one memory model.
#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    /// Always `forebode-outcomes`.
    pub format: &'static str,
    /// Of that format.
    pub version: u32,
    /// As `--memory-model` spells it.
    pub memory_model: &'static str,
    /// Whether there are no other outcomes.
    pub exhaustive: bool,
    /// Why there may be, or why these say nothing about races.
    pub problems: BTreeSet<String>,
    /// Failures first, and then by their output.
    pub outcomes: Vec<Explored>,
    /// How many the search has visited.
    pub states: usize,
    /// What the evidence holds of the host.
    #[serde(skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
}

impl Exploration {
    /// A report of no outcomes, which is exhaustive if there are no `problems`.
    pub fn new(memory_model: crate::Model, problems: BTreeSet<String>) -> Exploration {
        Exploration {
            format: "forebode-outcomes",
            version: 1,
            memory_model: memory_model.name(),
            exhaustive: problems.is_empty(),
            problems,
            outcomes: Vec::new(),
            states: 0,
            kept: Kept::default(),
        }
    }
}

/// One way to end, which any number of runs may share.
#[derive(Clone, Debug, Serialize)]
pub struct Explored {
    /// For a failure, that of one run which ends in it.
    pub stdout: String,
    /// As `stdout`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// The exit status. A failure has that of a process which aborts.
    pub exit: u8,
    /// `None` if the program exits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Violation>,
    /// Where the failing run deviates from sequential consistency.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// The trace of a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<PathBuf>,
}
