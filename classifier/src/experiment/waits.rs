//! Tells a race that decides how long a thread waits from one that only shifts a thread in time.
//!
//! Where nobody is starved, any shift can change who prints first. But a thread that polls is late by
//! up to a round whatever it polls, so no program can rely on that round. It can rely on a timeout,
//! or on the length of a sleep.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::{Actor, JITTER, ThreadId, Time};
use forebode_search::{Run, Spot};

use super::fork::Fork;
use super::recorder::Moved;
use super::witness::Witness;

/// What one thread has done since a fork.
#[derive(Default)]
struct Diary {
    last_moved: Option<Time>,
    sleeps: u32,
    /// For each place at which it has slept, for how long each time.
    lengths: BTreeMap<Spot, Vec<Time>>,
    /// For each place at which it has done more than sleep, how many sleeps it had behind it each time.
    visits: BTreeMap<Spot, BTreeSet<u32>>,
}

impl Diary {
    fn slept(&self) -> Time {
        self.lengths.values().flatten().sum()
    }

    fn has_same_rounds(&self, other: &Diary) -> bool {
        self.visits
            .iter()
            .all(|(at, rounds)| other.visits.get(at).is_none_or(|own| own.len() == rounds.len()))
    }

    /// Whether a poll has another interval, however many rounds it makes.
    fn has_other_interval(&self, other: &Diary) -> bool {
        self.lengths.iter().any(|(at, lengths)| {
            let mut rounds = lengths.iter().zip(other.lengths.get(at).into_iter().flatten());
            rounds.any(|(own, other)| own.abs_diff(*other) > JITTER)
        })
    }
}

/// Whether only one of the two `runs` meets a timeout, a racing thread polls at another interval, or a
/// thread sleeps for longer although neither it nor a racing thread goes round a loop more often. A sleep
/// decides nothing unless the orders `are_apart`, and no outcome is known to come of both.
pub(super) fn differ(fork: &Fork, runs: &[Witness; 2], are_apart: bool) -> bool {
    let [ours, theirs] = [0, 1].map(|order| diaries(fork, &fork.runs[order], &runs[order]));
    let mut both = ours.iter().filter_map(|(id, own)| Some((id, own, theirs.get(id)?)));
    let is_polled = both
        .clone()
        .any(|(id, own, other)| fork.movers.contains(id) && !own.has_same_rounds(other));
    let has_other_interval = both
        .clone()
        .any(|(id, own, other)| fork.movers.contains(id) && own.has_other_interval(other));
    let sleeps_longer = both.any(|(_, own, other)| {
        own.slept().abs_diff(other.slept()) > JITTER && own.has_same_rounds(other)
    });
    are_apart && (has_other_interval || sleeps_longer && !is_polled)
        || !runs[0].end.environment.has_same_timeouts(&runs[1].end.environment)
}

fn diaries(fork: &Fork, start: &Run, run: &Witness) -> BTreeMap<ThreadId, Diary> {
    let spot = |site| Spot::of(start.program(), site);
    let (mut diaries, mut sleeps) = (BTreeMap::<ThreadId, Diary>::new(), BTreeSet::new());
    for Actor { thread, site, .. } in fork.sides.iter().map(|side| side.access.actor) {
        diaries.entry(thread).or_default().visits.insert(spot(site), BTreeSet::from([0]));
    }
    for &Moved { step, ends_sleep, time, .. } in &run.steps {
        let diary = diaries.entry(step.made.thread).or_default();
        let since = diary.last_moved.replace(time).unwrap_or(start.now());
        if ends_sleep {
            diary.sleeps += 1;
            diary.lengths.entry(spot(step.site)).or_default().push(time.saturating_sub(since));
            sleeps.insert(spot(step.site));
        }
        if !step.repeats {
            diary.visits.entry(spot(step.site)).or_default().insert(diary.sleeps);
        }
    }
    for diary in diaries.values_mut() {
        diary.visits.retain(|at, _| !sleeps.contains(at));
    }
    diaries
}
