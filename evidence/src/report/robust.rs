//! What `forebode robust` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Access, Kept, SourceFrame, StaleAccess, Stats, Violation};

/// Whether a program's atomics can behave in a way that sequential consistency forbids.
#[derive(Clone, Debug, Serialize)]
pub struct Robust {
    /// Always `forebode-robustness`.
    pub format: &'static str,
    /// Of that format.
    pub version: u32,
    /// False if there are `problems`.
    pub complete: bool,
    /// Whether every schedule was tried.
    pub exhaustive: bool,
    /// Why the search did not do all that was asked.
    pub problems: BTreeSet<String>,
    /// If there are none and the search was exhaustive, the program is robust for this input.
    pub violations: Vec<Weakness>,
    /// What the evidence holds of the host.
    #[serde(skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
    /// What the search cost.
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
    /// Names it in the report, and the folder of its evidence.
    pub id: String,
    /// The atomic, as the source would name it.
    pub variable: String,
    /// A write, and the access that misses it.
    pub accesses: [Access; 2],
    /// What the second access saw instead.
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

/// One memory order to make stronger.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fix {
    /// The access or fence that has it.
    pub at: SourceFrame,
    /// Whether that is a fence.
    pub fence: bool,
    /// The order that it has, by C's name without `memory_order_`.
    pub from: &'static str,
    /// The weakest that will do, spelled the same way.
    pub to: &'static str,
}
