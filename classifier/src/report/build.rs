//! Turns findings into verdicts, and puts the report together.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use forebode_posix_model::ERRNO;
use forebode_search::{Fate, RaceKey};
use rayon::prelude::*;

use super::entries::{Builder, Classified, verdict_of};
use super::inherit::{Roots, inherit};
use super::names::Names;
use super::{Archive, Failure, Prediction, Race, Report, Stats, Verdict};
use crate::experiment::{Harm, Side};
use crate::results::{Entry, Results};
use crate::{Error, Subject};

pub(crate) fn build(
    subject: &Subject,
    results: &Results,
    classified: Option<Classified<'_>>,
    started: Instant,
) -> Result<Report, Error> {
    let archive = classified.map(|own| Archive::new(subject, own.out, own.settings));
    let builder = Builder { subject, classified: classified.zip(archive.as_ref()) };
    let mut problems: Vec<String> = results.problems.iter().cloned().collect();
    let by_id = races_by_id(subject, results, &mut problems);

    // After a stop there is little time for evidence, so harm comes first.
    let (harmful, others): (Vec<_>, Vec<_>) =
        by_id.iter().partition(|(_, own)| !own.1.findings.harms.is_empty());
    let harmful = harmful.into_par_iter().map(|(id, &(key, entry, sides))| {
        (*key, builder.judge(builder.describe(id, entry, sides), entry, sides))
    });
    let (roots, unproved): (BTreeMap<RaceKey, Race>, BTreeMap<RaceKey, Race>) =
        harmful.partition(|(_, race)| race.verdict.is_some_and(Verdict::is_harmful));

    let explained: BTreeSet<_> =
        by_id.values().flat_map(|kept| &kept.1.findings.harms).filter_map(Harm::failure).collect();
    let failures = failures_besides(&explained, &builder, results, &mut problems)?;

    let causes = Roots::new(&roots, results);
    let others = others.into_par_iter().map(|(id, &(_, entry, sides))| {
        let race = builder.describe(id, entry, sides);
        match causes.of(entry) {
            Some(root) => inherit(race, root),
            None => builder.judge(race, entry, sides),
        }
    });
    let mut races: Vec<Race> = others.collect();
    races.extend(roots.into_values().chain(unproved.into_values()));
    sort(&mut races);

    problems.extend(archive.iter().flat_map(Archive::problems));
    let Results { runs, inputs, work, .. } = *results;
    Ok(Report {
        format: super::FORMAT.to_owned(),
        version: super::VERSION,
        complete: problems.is_empty()
            && races.iter().all(|race| race.verdict != Some(Verdict::Unclassified)),
        problems,
        basis: results.basis,
        memory_model: results.memory_model.name().to_owned(),
        dropped_locks: results.dropped_locks.iter().map(ToString::to_string).collect(),
        run: None,
        coverage: None,
        races,
        failures,
        remaining_harm: Vec::new(),
        taken_for_atomics: results.taken_for_atomics.iter().cloned().collect(),
        triage: None,
        prediction: prediction(results),
        kept: archive.as_ref().map(Archive::kept).unwrap_or_default(),
        stats: Stats { seconds: started.elapsed().as_secs_f64(), runs, inputs, work },
    })
}

/// Inlining can make one race of the source into several that share an id. The worst stands.
fn races_by_id<'a>(
    subject: &Subject,
    results: &'a Results,
    problems: &mut Vec<String>,
) -> BTreeMap<String, (&'a RaceKey, &'a Entry, &'a [Side; 2])> {
    let (mut by_id, mut names) = (BTreeMap::new(), Names::new(subject.program()));
    // A stop leaves every race undecided, and the report says so once.
    let is_stopped = results.problems.contains(crate::settings::STOPPED);
    let is_shown = |(key, entry): &(&RaceKey, &Entry)| {
        // A handler is right to save and restore `errno`, and that conflicts with every use of it.
        let is_on_errno = |side: &Side| side.is_in_handler && side.library_name == Some(ERRNO);
        let is_routine =
            key.is_with_frame_end || entry.sides().is_some_and(|own| own.iter().any(is_on_errno));
        !is_routine
            || !entry.findings.harms.is_empty()
            || entry.findings.doubt.is_some() && !is_stopped
    };
    let shown = Vec::from_iter(results.races.iter().filter(is_shown));
    for &(key, entry) in &shown {
        let Some(sides) = entry.sides() else { continue };
        let kept = by_id.entry(names.race_id(key, sides)).or_insert((key, entry, sides));
        if verdict_of(&entry.findings) < verdict_of(&kept.1.findings) {
            *kept = (key, entry, sides);
        }
    }
    if shown.iter().any(|own| own.1.sides().is_none()) {
        problems.push(
            "a race was seen, but its run could not be repeated; please report this".to_owned(),
        );
    }
    by_id
}

fn failures_besides(
    explained: &BTreeSet<forebode_search::Failure>,
    builder: &Builder<'_>,
    results: &Results,
    problems: &mut Vec<String>,
) -> Result<Vec<Failure>, Error> {
    let mut failures = Vec::new();
    for (&failure, record) in results.failures.iter().filter(|own| !explained.contains(own.0)) {
        match builder.failure(failure, record) {
            Ok(entry) => {
                let cause = results.causes.get(&failure).cloned();
                failures.extend(entry.map(|own| Failure { cause, ..own }));
            }
            Err(Error::Withheld) => problems.push(Error::Withheld.to_string()),
            Err(other) => return Err(other),
        }
    }
    failures.dedup_by(|a, b| a.id == b.id);
    Ok(failures)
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
