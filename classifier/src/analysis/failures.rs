//! Explains a failure that has no data race, by the interruptions that are left of its shrunk schedule.

use forebode_engine::{Ending, ViolationKind};
use forebode_search::{Failure, Outcome, Scenario};

use super::Analysis;
use super::shrink::{Played, Stop, shrink};
use crate::evidence::Record;
use crate::report::{Cause, Interruption, Pattern};

/// How many failures are explained.
const MAX_FAILURES: usize = 8;
/// With more interruptions than this, a list of them explains nothing.
const MAX_INTERRUPTIONS: usize = 6;

/// Gives the failures that no race explains a cause, and the shrunk run as their evidence.
pub(super) fn explain(analysis: &mut Analysis<'_>, given: &mut Scenario) {
    let races = &analysis.results.races;
    let is_open = |(failure, record): &(&Failure, &Record)| {
        let needs_only_schedule = !record.is_stale() && record.decisions.fatal_lapse.is_none();
        needs_only_schedule && !races.values().any(|own| own.findings.explains(**failure))
    };
    // A failure that every run has, or that needs another input, may have nothing to do with threads.
    let is_of_schedule = |own: &(&Failure, &Record)| {
        own.1.world.input() == given.world().input() && own.1.world.habit.is_none()
    };
    let open =
        analysis.campaign.failures.iter().filter(is_open).filter(is_of_schedule).take(MAX_FAILURES);
    let open = Vec::from_iter(open.map(|(&failure, record)| (failure, record.clone())));
    if open.is_empty() || !given.endings.contains(&None) {
        return;
    }
    let explained = analysis.campaign.in_parallel(given, open, |lab, (failure, record)| {
        let ignored = &lab.scenario.setup.ignored;
        let (shrunk, is_finished) =
            shrink(lab, &record, |run| Outcome::of(run, ignored).failure() == Some(failure))?;
        is_finished.then_some(())?;
        let plainest = Some(Record::of(&shrunk.run)).filter(|own| !record.is_plainer_than(own));
        Some((failure, cause(&shrunk, failure)?, plainest?))
    });
    for (failure, cause, record) in explained.into_iter().flatten() {
        analysis.results.causes.insert(failure, cause);
        analysis.campaign.failures.insert(failure, record);
    }
}

fn cause(shrunk: &Played, failure: Failure) -> Option<Cause> {
    let (program, stops) = (shrunk.run.program(), &shrunk.stops);
    let Some(Ending::Violation(violation)) = shrunk.run.ending() else { return None };
    let is_wait = |site| program.library_call(site).is_some_and(|own| own.contains("wait"));
    let wait = violation.stack.first().copied().filter(|&site| is_wait(site));
    // Other calls can stand between a test and its wait.
    let is_before_wait = |stop: &Stop| {
        let is_on_way = |wait| {
            stop.thread == violation.thread && program.function_at(wait).code.contains(&stop.site.0)
        };
        is_wait(stop.site) || wait.is_some_and(is_on_way) && !stop.is_between_sections
    };
    let pattern = match failure.kind {
        ViolationKind::Deadlock
            if violation.detail.contains("in a cycle")
                && !violation.detail.contains("for thread") =>
        {
            Pattern::LockCycle
        }
        ViolationKind::Deadlock if stops.iter().any(is_before_wait) => Pattern::LostWakeUp,
        _ if stops.iter().any(|stop| stop.is_between_sections) => Pattern::SplitSection,
        ViolationKind::UseAfterFree | ViolationKind::UseAfterReturn => Pattern::Order,
        _ if stops.is_empty() => Pattern::Order,
        _ => Pattern::Interleaving,
    };
    let interruptions = stops.iter().map(|&Stop { thread, site, .. }| Interruption {
        thread: thread.0,
        before: program.source_frame(site),
        call: program.library_call(site),
    });
    (stops.len() <= MAX_INTERRUPTIONS)
        .then(|| Cause { pattern, interruptions: interruptions.collect() })
}
