//! One report for a program and its optimised build.
//!
//! A compiler assumes that there are no races, so it may read a flag once for a whole loop, or move
//! a store past another. The races are those of the source, and each gets the worse of its verdicts.

use crate::report::ViolationKind::EndlessLoop;
use crate::report::{Evidence, Failure, Race, SourceFrame, Verdict};
use crate::{Report, Subject};

/// How reports name the optimised build.
const BUILD: &str = "-O2";

/// Whether an optimised build could make the `report` of this program worse.
pub fn can_optimising_matter(report: &Report, subject: &Subject) -> bool {
    let program = subject.program();
    // These conventions speak of the source's own statements and calls, which an optimiser merges.
    let is_about_source = !program.invariants.is_empty()
        || program.functions.iter().any(|own| own.name.starts_with("__VERIFIER_atomic_"));
    let is_stopped =
        report.problems.iter().any(|problem| problem.ends_with(crate::settings::STOPPED));
    // An unclassified race is no claim, and is mostly classified once the violated ones are mended.
    let is_violated = report.races.iter().any(|race| race.verdict == Some(Verdict::SpecViolated));
    let is_open = |race: &Race| match race.verdict {
        Some(Verdict::SpecViolated) => false,
        Some(Verdict::Unclassified) if is_violated => false,
        _ => race.has_happened(),
    };
    !is_about_source && !is_stopped && report.races.iter().any(is_open)
}

/// Takes into `report` what is worse in that of the `optimised` build.
pub fn add_optimised(report: &mut Report, optimised: Report) {
    let mut failures = optimised.failures;
    for theirs in optimised.races {
        match counterparts(&report.races, &theirs).as_slice() {
            // Triage is asked only about the races of its log.
            [] if report.triage.is_some() => {}
            [] => failures.extend(as_failure(theirs)),
            places => places.iter().for_each(|&place| worsen(&mut report.races[place], &theirs)),
        }
    }
    for failure in failures {
        let known = report.races.iter().filter_map(|race| race.violation.as_ref());
        let mut known = known.chain(report.failures.iter().map(|own| &own.violation));
        if !known.any(|own| own.kind == failure.violation.kind)
            && !blame_flags(&mut report.races, &failure)
        {
            report.failures.push(Failure { build: Some(BUILD.to_owned()), ..failure });
        }
    }
    // Where the unoptimised code cannot be run, that has been said.
    if report.problems.is_empty() {
        let own = optimised.problems.iter().map(|problem| format!("at {BUILD}, {problem}"));
        report.problems.extend(own);
    }
    crate::report::sort(&mut report.races);
    report.name_bugs();
    report.complete = report.problems.is_empty()
        && report.races.iter().all(|race| race.verdict != Some(Verdict::Unclassified));
    report.kept.extend(optimised.kept);
    report.stats.seconds += optimised.stats.seconds;
    report.stats.runs += optimised.stats.runs;
    report.stats.work += optimised.stats.work;
}

/// The races of the source that one of the optimised build stands for. An access that has been moved
/// loses its line, and one that has been inlined or merged may change the race's id.
fn counterparts(races: &[Race], theirs: &Race) -> Vec<usize> {
    let lines = |race: &Race| {
        let frames = race
            .accesses
            .iter()
            .filter_map(|access| access.stack.first().filter(|_| !access.invented));
        let mut lines =
            Vec::from_iter(frames.filter_map(|own| Some((own.file.clone(), own.line?))));
        lines.sort();
        lines
    };
    let wanted = lines(theirs);
    let has_lines = |race: &Race| wanted.iter().all(|line| lines(race).contains(line));
    let tests: [&dyn Fn(&Race) -> bool; 4] = [
        &|race| race.id == theirs.id && lines(race) == wanted,
        // Two lines can race on many variables, as those that a macro makes do.
        &|race| race.variable == theirs.variable && lines(race) == wanted,
        &|race| wanted.len() == 2 && lines(race) == wanted,
        &|race| race.variable == theirs.variable && has_lines(race),
    ];
    let matches = tests.map(|test| Vec::from_iter((0..races.len()).filter(|&at| test(&races[at]))));
    matches.into_iter().find(|places| !places.is_empty()).unwrap_or_default()
}

/// The race keeps its name and its places, so that baselines and suppressions still know it.
fn worsen(race: &mut Race, theirs: &Race) {
    if theirs.verdict < race.verdict.min(Some(Verdict::KWitnessHarmless)) && race.has_happened() {
        let Race { id, variable, instances, accesses, global, triage, .. } = std::mem::take(race);
        let build = Some(BUILD.to_owned());
        *race = Race {
            id,
            variable,
            instances,
            accesses,
            global,
            triage,
            build,
            depends_on: None,
            ..theirs.clone()
        };
    }
}

/// A loop that only the optimised build cannot leave has lost an access of the race that it waits on,
/// and so that build does not have the race. Returns whether any race is such a one.
fn blame_flags(races: &mut [Race], hang: &Failure) -> bool {
    let Some(place) = hang.violation.stack.first().filter(|_| hang.violation.kind == EndlessLoop)
    else {
        return false;
    };
    let is_in_function = |frame: &SourceFrame| frame.function == place.function;
    let is_awaited = |race: &&mut Race| {
        let reads = race.accesses.iter().filter(|access| access.kind == "read");
        let mut frames = reads.flat_map(|access| &access.stack).filter(|own| is_in_function(own));
        race.has_happened() && frames.any(|own| race.hoistable.is_some() || own.line == place.line)
    };
    let mut is_explained = false;
    for race in races.iter_mut().filter(is_awaited) {
        let (failing, primary) = (
            hang.evidence.failing.clone(),
            race.evidence.as_ref().and_then(|own| own.primary.clone()),
        );
        let theirs = Race {
            verdict: Some(Verdict::SpecViolated),
            violation: Some(hang.violation.clone()),
            evidence: Some(Evidence { primary, alternate: failing.clone(), failing }),
            k: race.k,
            hoistable: race.hoistable.clone(),
            input: hang.input.clone(),
            habit: hang.habit.clone(),
            ..Race::default()
        };
        worsen(race, &theirs);
        is_explained = true;
    }
    is_explained
}

/// A race that only the optimised build has is not added, but its violation is real.
fn as_failure(race: Race) -> Option<Failure> {
    Some(Failure {
        violation: race.violation?,
        id: race.id,
        bug: None,
        cause: None,
        input: race.input,
        habit: race.habit,
        build: None,
        evidence: Evidence {
            failing: race.evidence.and_then(|own| own.failing),
            ..Evidence::default()
        },
        native: race.native,
        stale_accesses: race.stale_accesses,
        models: Vec::new(),
    })
}
