//! What `forebode explore` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{StaleAccess, Violation};

#[derive(Clone, Debug, Serialize)]
pub struct Exploration {
    pub format: &'static str,
    pub version: u32,
    pub memory_model: &'static str,
    /// Whether there are no other outcomes.
    pub exhaustive: bool,
    /// Why there may be.
    pub problems: BTreeSet<String>,
    /// Failures first, and then by their output.
    pub outcomes: Vec<Explored>,
    pub states: usize,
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
