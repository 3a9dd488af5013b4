//! How what is known of each target differs between two nights.

use std::collections::BTreeMap;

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
    /// The target's latest report lacks it, and does not show that it is fixed.
    #[serde(skip)]
    pub is_untested: bool,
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
        let (before, now) = (history.known(target, since)?, history.known(target, night.number)?);
        let gone = before.iter().filter(|(id, _)| !now.contains_key(*id));
        for (id, last) in now.iter().chain(gone) {
            let (report, is_untested) =
                (last.report, now.get(id).is_some_and(|own| !own.is_present));
            let [before, now] =
                [&before, &now].map(|known| known.get(id).map(|found| found.severity));
            let change = Change::between(before, now);
            let change = if is_untested { change.min(Change::Undecided) } else { change };
            all.entry(id.clone()).or_default().push(Sighting {
                target: target.clone(),
                change,
                before,
                now,
                report,
                is_untested,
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
