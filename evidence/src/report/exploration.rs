//! What `forebode explore` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Kept, StaleAccess, Violation};

#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    pub format: &'static str,
    pub version: u32,
    pub memory_model: &'static str,
    /// Whether there are no other outcomes.
    pub exhaustive: bool,
    /// Why there may be, or why these say nothing about races.
    pub problems: BTreeSet<String>,
    /// Failures first, and then by their output.
    pub outcomes: Vec<Explored>,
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

#[derive(Clone, Debug, Serialize)]
pub struct Explored {
    /// For a failure, that of one run which ends in it.
    pub stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    pub exit: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Violation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// The trace of a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<PathBuf>,
}
