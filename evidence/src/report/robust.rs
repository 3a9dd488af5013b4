//! What `forebode robust` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Access, Kept, SourceFrame, StaleAccess, Stats, Violation};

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
    /// What the evidence holds of the host.
    #[serde(skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
    pub stats: Stats,
}

impl Robust {
    /// A report of no violations, which is complete if there are no `problems`.
    pub fn new(problems: BTreeSet<String>) -> Robust {
        Robust {
            format: "forebode-robustness",
            version: 1,
            complete: problems.is_empty(),
            exhaustive: false,
            problems,
            violations: Vec::new(),
            kept: Kept::default(),
            stats: Stats::default(),
        }
    }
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
    /// `None` if it could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fix {
    pub at: SourceFrame,
    pub fence: bool,
    /// C's names, without `memory_order_`.
    pub from: &'static str,
    pub to: &'static str,
}
