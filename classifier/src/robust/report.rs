//! Confirms the weak executions that were found, and puts the report together.

use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;

use super::confirm::confirm;
use super::search::Found;
use crate::report::{Archive, Robust, Stats, Weakness};
use crate::{Error, Settings, Subject};

pub(super) fn build(
    subject: &Subject,
    found: Found,
    settings: &Settings,
    out: &Path,
    started: Instant,
) -> Result<Robust, Error> {
    let Found { violations, mut problems, is_exhaustive, runs, work, max_work, .. } = found;
    let archive = Archive::new(subject, out, settings);
    let confirm = |(deviation, run)| confirm(subject, deviation, run, max_work, &archive);
    let violations: Vec<_> = violations.into_values().collect();
    let confirmed: Vec<_> = violations.into_par_iter().map(confirm).collect();
    let mut violations: Vec<Weakness> = Vec::new();
    for weakness in confirmed {
        match weakness {
            Err(Error::Stopped) => {
                problems.insert(
                    "it was stopped before it could confirm every weak execution that it found"
                        .to_owned(),
                );
            }
            weakness => violations.push(weakness?),
        }
    }
    violations.sort_by_key(|own| own.violation.is_none());
    problems.extend(archive.problems());
    Ok(Robust {
        exhaustive: is_exhaustive && problems.is_empty(),
        violations,
        kept: archive.kept(),
        stats: Stats { seconds: started.elapsed().as_secs_f64(), runs, inputs: 1, work },
        ..Robust::new(problems)
    })
}
