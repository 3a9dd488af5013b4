//! Tries candidates until a patch has passed.
//!
//! Bugs are first mended one after the other, each by its first candidate that removes it. If that
//! does not end in a patch, they may need one critical section between them, so all are tried at once.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use forebode_classifier::Report;

use crate::candidates::{self, Candidate};
use crate::target::Target;
use crate::trial::{Judge, Objection, Version};
use crate::{Patient, Sources, Workshop};

/// How many candidates are built for each bug at an effort of 1.
const TRIALS_PER_BUG: u64 = 40;

/// What a search has come to.
pub struct Repair {
    /// `None` if no patch has passed.
    pub mended: Option<Mended>,
    /// In the order in which they were tried.
    pub attempts: Vec<Attempt>,
    /// The bug for which no candidate has passed, in words.
    pub obstacle: Option<String>,
}

/// A patch that has passed.
pub struct Mended {
    /// The texts with the patch applied. The files on disk are as they were.
    pub sources: Sources,
    /// What each of its parts does.
    pub steps: Vec<String>,
    /// The ids of the findings that it removes.
    pub ids: BTreeSet<String>,
    /// False if the program's output varies too much for each line of it to have been compared.
    pub has_compared_all_output: bool,
}

/// One candidate.
pub struct Attempt {
    /// What it does.
    pub summary: String,
    /// Why it was refused. `None` if it removed its bug.
    pub objection: Option<String>,
}

/// Looks for a patch for the bug of the finding `id`, or for all that is open. `None` if the report
/// has no such finding.
pub fn repair(patient: Patient<'_>, workshop: &dyn Workshop, id: Option<&str>) -> Option<Repair> {
    let report = patient.report;
    let open = id.map_or_else(|| workshop.open_findings(report), |id| [id.to_owned()].into());
    let first = first_target(report, &open)?;
    let mut goal = Target::default();
    let mut bugs = 0;
    for id in &open {
        if !goal.ids().any(|own| own == id) {
            let target = Target::of(report, id)?;
            goal.races.extend(target.races);
            goal.failures.extend(target.failures);
            bugs += 1;
        }
    }
    let mut ids = BTreeSet::from_iter(goal.ids().cloned());
    let mut search = Search {
        patient,
        workshop,
        judge: Judge::new(patient, workshop, goal),
        is_for_one_bug: id.is_some(),
        trials_left: (TRIALS_PER_BUG * bugs).saturating_mul(patient.settings.effort),
        tried: BTreeSet::new(),
        attempts: Vec::new(),
        obstacle: None,
    };
    let mut found = search.mend(&first, patient.sources, report);
    if found.is_none() {
        let joint = Target::joint(report, &ids);
        found = search.mend(&joint, patient.sources, report);
        ids.extend(joint.ids().cloned());
    }
    let has_compared_all_output = search.judge.has_compared_all_output();
    Some(Repair {
        obstacle: search.obstacle.filter(|_| found.is_none()),
        mended: found.map(|(sources, steps)| Mended {
            sources,
            steps,
            ids,
            has_compared_all_output,
        }),
        attempts: search.attempts,
    })
}

/// The worst of the open findings, with its bug.
fn first_target<'a>(report: &'a Report, open: &BTreeSet<String>) -> Option<Target<'a>> {
    let races = report.races.iter().map(|race| &race.id);
    let mut ids = races.chain(report.failures.iter().map(|failure| &failure.id));
    Target::of(report, ids.find(|id| open.contains(*id))?)
}

struct Search<'a> {
    patient: Patient<'a>,
    workshop: &'a dyn Workshop,
    judge: Judge<'a>,
    is_for_one_bug: bool,
    trials_left: u64,
    /// The diffs that have been built, since several strategies can come to one.
    tried: BTreeSet<Vec<u8>>,
    attempts: Vec<Attempt>,
    obstacle: Option<String>,
}

/// Patched sources, and the summary of each candidate that they were made by.
type Found = (Sources, Vec<String>);

impl Search<'_> {
    /// Removes the target from a version of the program, and then all else that is open.
    fn mend(&mut self, target: &Target<'_>, sources: &Sources, report: &Report) -> Option<Found> {
        for candidate in candidates::for_target(sources, target, report) {
            if self.trials_left == 0 || self.patient.settings.stop.load(Ordering::Relaxed) {
                break;
            } else if !self.tried.insert(candidate.sources.diff_from(self.patient.sources)) {
                continue;
            }
            let Ok((version, open)) = self.attempt(&candidate, target, report) else { continue };
            let Some(next) = first_target(&version.report, &open) else {
                return Some((version.sources, vec![candidate.summary]));
            };
            // Trying every mix of candidates would take too long, so this one stays.
            let (sources, steps) = self.mend(&next, &version.sources, &version.report)?;
            return Some((sources, [vec![candidate.summary], steps].concat()));
        }
        self.obstacle.get_or_insert_with(|| target.describe());
        None
    }

    /// The patched program, and the findings that are left to mend in it.
    fn attempt(
        &mut self,
        candidate: &Candidate,
        target: &Target<'_>,
        before: &Report,
    ) -> Result<(Version, BTreeSet<String>), Objection> {
        tracing::info!(candidate.summary, "trying");
        tracing::debug!(
            "\n{}",
            String::from_utf8_lossy(&candidate.sources.diff_from(self.patient.sources))
        );
        self.trials_left -= 1;
        let result = self.judge.examine(candidate, target, before).and_then(|version| {
            let open = if self.is_for_one_bug {
                BTreeSet::new()
            } else {
                self.workshop.open_findings(&version.report)
            };
            match open.is_empty() {
                true => self.judge.confirm(&version)?,
                false => self.judge.confirm_part(&version, target)?,
            }
            Ok((version, open))
        });
        // A test that was cut short has shown nothing.
        let is_stopped = self.patient.settings.stop.load(Ordering::Relaxed);
        let result = if is_stopped { Err("the search was stopped".to_owned()) } else { result };
        let objection = result.as_ref().err().cloned();
        self.attempts.push(Attempt { summary: candidate.summary.clone(), objection });
        result
    }
}
