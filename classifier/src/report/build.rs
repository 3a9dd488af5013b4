//! Turns findings into verdicts, and puts the report together.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use rayon::prelude::*;

use super::entries::{Builder, Classified};
use super::{Failure, Prediction, Race, Report, Stats, Verdict, names};
use crate::analysis::{Entry, Results};
use crate::catalog::RaceKey;
use crate::experiment::{Findings, Harm, Ordering, Side};
use crate::prediction::Fate;
use crate::{Error, Subject};

pub(crate) fn build(
    subject: &Subject,
    results: &Results,
    classified: Option<Classified<'_>>,
    started: Instant,
) -> Result<Report, Error> {
    let builder = Builder { subject, classified };
    let shown = results
        .races
        .par_iter()
        .filter(|(key, entry)| !key.is_with_frame_end || !entry.findings.harms.is_empty());
    // Inlining can make one race of the source into several that share an id. The worst stands.
    let mut by_id: BTreeMap<String, (&RaceKey, &Entry, &[Side; 2])> = BTreeMap::new();
    let mut problems: Vec<String> = results.problems.iter().cloned().collect();
    for (key, entry) in shown.collect::<Vec<_>>() {
        let Some(sides) = sides_of(entry) else {
            problems.push(
                "a race was seen, but its run could not be repeated; please report this".to_owned(),
            );
            continue;
        };
        let kept = by_id
            .entry(names::race_id(subject.program(), key, sides))
            .or_insert((key, entry, sides));
        if verdict_of(&entry.findings) < verdict_of(&kept.1.findings) {
            *kept = (key, entry, sides);
        }
    }
    let races = by_id
        .par_iter()
        .map(|(id, (key, entry, sides))| Ok((**key, builder.race(id, entry, sides)?)));
    let mut races = inherit_verdicts(races.collect::<Result<_, Error>>()?, results);
    sort(&mut races);

    let explained: BTreeSet<_> =
        by_id.values().flat_map(|kept| &kept.1.findings.harms).filter_map(Harm::failure).collect();
    let unexplained = results.failures.iter().filter(|(failure, _)| !explained.contains(failure));
    let failures =
        unexplained.filter_map(|(&failure, record)| builder.failure(failure, record).transpose());
    let mut failures: Vec<Failure> = failures.collect::<Result<_, Error>>()?;
    failures.dedup_by(|a, b| a.id == b.id);

    if let Some(Classified { out, .. }) = classified
        .filter(|_| races.iter().any(|race| race.evidence.is_some()) || !failures.is_empty())
    {
        subject.save(out)?;
    }
    let Results { runs, inputs, work, .. } = *results;
    Ok(Report {
        format: super::FORMAT.to_owned(),
        version: super::VERSION,
        complete: problems.is_empty()
            && races.iter().all(|race| race.verdict != Some(Verdict::Unclassified)),
        problems,
        memory_model: results.memory_model.name().to_owned(),
        dropped_locks: results.dropped_locks.iter().map(ToString::to_string).collect(),
        races,
        failures,
        triage: None,
        prediction: prediction(results),
        stats: Stats { seconds: started.elapsed().as_secs_f64(), runs, inputs, work },
    })
}

fn prediction(results: &Results) -> Option<Prediction> {
    let (relation, forecast) = results.forecast.as_ref()?;
    // An experiment may have met what no rehearsal did.
    let fates = forecast.fates.iter().map(|(race, &fate)| match results.races.contains_key(race) {
        true => Fate::Confirmed,
        false => fate,
    });
    let count = |wanted| fates.clone().filter(|&fate| fate == wanted).count();
    Some(Prediction {
        detector: relation.name().to_owned(),
        runs: forecast.runs,
        confirmed: count(Fate::Confirmed),
        refuted: count(Fate::Refuted),
        unconfirmed: count(Fate::Unconfirmed),
    })
}

pub(crate) fn sides_of(entry: &Entry) -> Option<&[Side; 2]> {
    let pair = entry.findings.harms.first().map(|harm| &harm.pair).or(entry.findings.pairs.first());
    pair.map(|pair| &pair.sides).or(entry.sides.as_ref())
}

pub(super) fn verdict_of(findings: &Findings) -> Verdict {
    match &findings.ordering {
        _ if findings.is_violated() => Verdict::SpecViolated,
        _ if !findings.harms.is_empty() => Verdict::OutputDiffers,
        _ if findings.doubt.is_some() => Verdict::Unclassified,
        _ if !findings.witnesses.is_empty() => Verdict::KWitnessHarmless,
        None | Some(Ordering::Unknown) => Verdict::Unclassified,
        Some(_) if findings.forks > 0 => Verdict::Unclassified,
        Some(_) => Verdict::SingleOrdering,
    }
}

/// A pair that can only be poised after a harmful race is part of that bug: the two writes of a
/// lost update, or the two calls of a double `free`.
fn inherit_verdicts(races: BTreeMap<RaceKey, Race>, results: &Results) -> Vec<Race> {
    let inherit = |(key, race): (&RaceKey, &Race)| {
        let entry = &results.races[key];
        // If every fork fails at one of these very accesses, the race that leads there is the bug.
        let is_own = |harm: &Harm| {
            let site = harm.failure().and_then(|failure| failure.site);
            sides_of(entry).into_iter().flatten().any(|side| Some(side.access.actor.site) == site)
        };
        let causes = results.races.iter().filter(|(_, other)| {
            entry.findings.forks > 0
                && entry.findings.witnesses.is_empty()
                && other.findings.harms.iter().any(is_own)
        });
        let prerequisites =
            entry.findings.prerequisites.iter().flatten().chain(causes.map(|(key, _)| key));
        let harmful = prerequisites
            .filter_map(|key| races.get(key))
            .filter(|root| root.verdict.is_some_and(Verdict::is_harmful));
        match harmful
            .min_by_key(|root| root.verdict)
            .filter(|_| !race.verdict.is_some_and(Verdict::is_harmful))
        {
            Some(root) => {
                let Race { id, variable, instances, accesses, .. } = race.clone();
                Race {
                    id,
                    variable,
                    instances,
                    accesses,
                    depends_on: Some(root.id.clone()),
                    ..root.clone()
                }
            }
            None => race.clone(),
        }
    };
    races.iter().map(inherit).collect()
}

/// Worst first, and within a verdict by variable, so that the races of one bug stand together.
pub(crate) fn sort(races: &mut [Race]) {
    races.sort_by_cached_key(|race| {
        let places: Vec<_> = race
            .accesses
            .iter()
            .map(|access| access.stack.first().map(|frame| frame.line))
            .collect();
        (race.verdict, race.variable.clone(), race.depends_on.is_some(), places, race.id.clone())
    });
}
