//! What `forebode robust` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Access, SourceFrame, StaleAccess, Stats, Violation};

#[derive(Clone, Debug, Serialize)]
pub struct Robust {
    pub format: &'static str,
    pub version: u32,
    /// False if there are `problems`.
    pub complete: bool,
    /// Whether every schedule was tried.
    pub exhaustive: bool,
    pub problems: BTreeSet<String>,
    pub violations: Vec<Weakness>,
    pub stats: Stats,
}

/// An execution that `c11` allows and sequential consistency does not.
#[derive(Clone, Debug, Serialize)]
pub struct Weakness {
    pub id: String,
    pub variable: String,
    /// A write, and the access that misses it.
    pub accesses: [Access; 2],
    pub stale_access: StaleAccess,
    /// How the execution fails, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Violation>,
    /// Changes that together rule this execution out. Empty if none were found.
    pub fix: Vec<Fix>,
    pub evidence: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fix {
    pub at: SourceFrame,
    pub fence: bool,
    /// C's names, without `memory_order_`.
    pub from: &'static str,
    pub to: &'static str,
}
