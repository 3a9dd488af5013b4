//! What `forebode robust` found. Serialised, this is its JSON report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::confirm::confirm;
use super::search::Found;
use crate::report::{Access, SourceFrame, StaleAccess, Stats, Violation};
use crate::{Error, Subject};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Fix {
    pub at: SourceFrame,
    pub fence: bool,
    /// C's names, without `memory_order_`.
    pub from: &'static str,
    pub to: &'static str,
}

pub(super) fn build(
    subject: &Subject,
    found: Found,
    out: &Path,
    started: Instant,
) -> Result<Robust, Error> {
    let Found { violations, problems, is_exhaustive, runs, work, max_work, .. } = found;
    let confirm = |(deviation, run)| confirm(subject, deviation, run, max_work, out);
    let violations: Vec<_> = violations.into_values().collect();
    let mut violations: Vec<Weakness> =
        violations.into_par_iter().map(confirm).collect::<Result<_, _>>()?;
    violations.sort_by_key(|own| own.violation.is_none());
    if !violations.is_empty() {
        subject.save(out)?;
    }
    Ok(Robust {
        format: "forebode-robustness",
        version: 1,
        complete: problems.is_empty(),
        exhaustive: is_exhaustive && problems.is_empty(),
        problems,
        violations,
        stats: Stats { seconds: started.elapsed().as_secs_f64(), runs, inputs: 1, work },
    })
}
