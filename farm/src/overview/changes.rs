//! What is known of each target after a night, and how that differs between two nights.

use std::collections::BTreeMap;

use forebode_evidence::report::Verdict;
use forebode_report::{Change, Severity};
use serde::Serialize;

use crate::history::{History, Night, ReportId};

/// A finding in one target.
#[derive(Serialize, Clone)]
pub(super) struct Sighting {
    #[serde(rename = "name")]
    pub target: String,
    pub change: Change,
    pub before: Option<Severity>,
    #[serde(rename = "verdict")]
    pub now: Option<Severity>,
    /// The last one that had it.
    #[serde(skip)]
    pub report: ReportId,
}

/// By id. A night on which the target failed teaches nothing. One with problems may have missed
/// races or their harm, so it adds to what is known and takes nothing away.
fn known(
    history: &History,
    target: &str,
    night: i64,
) -> anyhow::Result<BTreeMap<String, (Severity, ReportId)>> {
    let mut known = BTreeMap::new();
    for report in history.reports_behind(target, night)? {
        for (id, now) in history.findings(report)? {
            let entry = known.entry(id).or_insert((now, report));
            let is_weaker = entry.0.is_harmful() && now > entry.0
                || now == Severity::Race(Verdict::Unclassified);
            if !is_weaker || now == entry.0 {
                *entry = (now, report);
            }
        }
    }
    Ok(known)
}

/// By id, the most urgent first. Each target is compared with itself: ids are short, and a race
/// that is old in one program must not hide one that is new in another.
pub(super) fn sightings(
    history: &History,
    night: &Night,
    since: i64,
) -> anyhow::Result<BTreeMap<String, Vec<Sighting>>> {
    let mut all: BTreeMap<String, Vec<Sighting>> = BTreeMap::new();
    for target in night.targets.iter().map(|target| &target.name) {
        let (before, now) = (known(history, target, since)?, known(history, target, night.number)?);
        let gone = before.iter().filter(|(id, _)| !now.contains_key(*id));
        for (id, &(_, report)) in now.iter().chain(gone) {
            let [before, now] = [&before, &now].map(|known| known.get(id).map(|found| found.0));
            let change = Change::between(before, now);
            all.entry(id.clone()).or_default().push(Sighting {
                target: target.clone(),
                change,
                before,
                now,
                report,
            });
        }
    }
    for sightings in all.values_mut() {
        sightings.sort_by_key(|sighting| (sighting.change, sighting.now));
    }
    Ok(all)
}

/// That of the most urgent sighting. But a race is not fixed while some target still has it.
pub(super) fn overall(sightings: &[Sighting]) -> Change {
    match sightings.iter().map(|sighting| sighting.change).min().unwrap_or(Change::Unchanged) {
        Change::Fixed if sightings.iter().any(|sighting| sighting.now.is_some()) => Change::Better,
        change => change,
    }
}
