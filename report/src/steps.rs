//! Tells the harmful order of a race in a few numbered steps.

use std::collections::BTreeSet;

use forebode_evidence::report::{Race, ViolationKind, without_indices};
use forebode_evidence::{Event, EventKind, Patience, Replay, Subject, Trace};

use crate::{printable, wording};

/// How many accesses to the bug's variables are told after the two that race.
const MAX_AFTER: usize = 3;

/// The index of the run that is told: the one that fails, or else the alternate.
pub(crate) fn harmful_order(race: &Race) -> usize {
    let is_primary = race
        .evidence
        .as_ref()
        .is_some_and(|own| own.failing.is_some() && own.failing == own.primary);
    usize::from(!is_primary)
}

/// Replays the race's evidence, if that is where the report says.
pub(crate) fn of_evidence(
    race: &Race,
    variables: &[&str],
    subject: &Subject,
    patience: &Patience,
) -> Option<String> {
    let evidence = race.evidence.as_ref().filter(|_| !patience.is_over())?;
    let trace =
        Trace::read([&evidence.primary, &evidence.alternate][harmful_order(race)].as_ref()?);
    of_replay(race, variables, &trace.ok()?.replay_within(subject, patience).ok()?)
}

/// `variables` are those of the race's bug.
pub(crate) fn of_replay(race: &Race, variables: &[&str], replay: &Replay) -> Option<String> {
    let mut steps = Vec::from_iter(select(&replay.events, variables)?.into_iter().filter_map(tell));
    match (&replay.violation, &race.difference) {
        (Some(violation), _) if violation.kind == ViolationKind::Leak => {
            steps.push(violation.detail.clone())
        }
        (Some(violation), _) => {
            let place = violation.stack.first().map_or(String::new(), |at| format!(" at {at}"));
            steps.push(format!("thread {} fails{place}: {}", violation.thread, violation.kind));
        }
        (_, Some(difference)) => {
            steps.push(format!("{} has \"{}\"", difference.stream, difference.alternate.as_ref()?));
        }
        _ => {}
    }
    let lines = (1..)
        .zip(steps)
        .map(|(number, step): (u32, _)| format!("\n  {number}. {}", printable::line(&step)));
    let heading =
        if replay.violation.is_some() { "the order that fails" } else { "one of the two orders" };
    Some(format!("{heading}:{}", String::from_iter(lines)))
}

/// The racing accesses, what each of their threads last did to the variables, and what comes next.
fn select<'a>(events: &'a [Event], variables: &[&str]) -> Option<Vec<&'a Event>> {
    let names = BTreeSet::from_iter(variables.iter().map(|name| without_indices(name)));
    let is_told = |event: &&Event| match &event.kind {
        EventKind::Access { variable, .. } => {
            event.is_racing || names.contains(&without_indices(variable))
        }
        _ => false,
    };
    let accesses = Vec::from_iter(events.iter().filter(is_told));
    let first = accesses.iter().position(|event| event.is_racing)?;
    let last = accesses.iter().rposition(|event| event.is_racing)?;
    let racing = accesses.iter().filter(|event| event.is_racing);
    let before = |own: &&Event| accesses[..first].iter().rfind(|it| it.thread == own.thread);
    let after = accesses[last + 1..].iter().take(MAX_AFTER);
    let mut told =
        Vec::from_iter(racing.clone().filter_map(before).chain(racing).chain(after).copied());
    told.sort_by_key(|event| event.number);
    Some(told)
}

fn tell(event: &Event) -> Option<String> {
    let EventKind::Access { is_write, variable, value, call, .. } = &event.kind else {
        return None;
    };
    let verb = if *is_write { "writes" } else { "reads" };
    let how = match (call, value) {
        (Some(call), _) => format!(" in `{call}`"),
        (_, Some(value)) => format!(" = {}", wording::value(*value)),
        _ => String::new(),
    };
    let stale = if event.is_stale { " (stale)" } else { "" };
    Some(format!("thread {} {verb} `{variable}`{how}{stale} at {}", event.thread, event.place))
}
