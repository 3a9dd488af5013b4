//! Confirms the weak executions that were found, and puts the report together.

use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;

use super::confirm::confirm;
use super::search::Found;
use crate::report::{Robust, Stats, Weakness};
use crate::{Error, Subject};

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
