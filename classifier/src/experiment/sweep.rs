//! Tries a racing value against every state that the other threads go through.
//!
//! In `seen = mode; lock(); at = position; unlock(); if (at == 137 && seen) ...`, the order of the race
//! on `mode` matters only if the lock is taken in one round out of hundreds, and random schedules will
//! not hit that. So the thread that carries the difference is held at its next event while the others
//! go on. Whenever they have changed anything, copies of both orders let it go for a few moves. If
//! the orders part there, that schedule is worth a whole comparison.

use std::collections::BTreeSet;
use std::sync::Arc;

use forebode_engine::ThreadId;
use forebode_engine::program::Op;
use forebode_engine::schedule::{FORK_WORK, Scheduler};
use forebode_engine::trace::Decisions;
use forebode_search::{Lab, Run, Walk, natural};

use super::Order;
use super::fork::Fork;
use super::look::{Kind, parting};

/// At how many of its events a thread is held, in one sweep after the other.
const MAX_HOLDS: usize = 6;
/// How many moves it makes each time that it is let go.
const PROBE_MOVES: usize = 6;

/// Schedules of the primary order under which the orders part, one for each way in which they do.
pub(super) fn telling_schedules(
    lab: &mut Lab<'_>,
    fork: &Fork,
    max_cost: u64,
) -> Vec<Arc<Decisions>> {
    let (mut kinds, mut schedules) = (BTreeSet::new(), Vec::new());
    for thread in fork.movers {
        let mut runs = Order::BOTH.map(|order| lab.copy(fork.run(order)));
        for _ in 0..MAX_HOLDS {
            if !carries_difference(&runs, thread) || lab.has_passed(max_cost) {
                break;
            }
            // What a plain store does next cannot depend on the others.
            if !matches!(runs[0].next_op(thread), Op::Store { .. }) {
                sweep(lab, &runs, thread, max_cost, |kind, run| {
                    schedules.extend(kinds.insert(kind).then(|| Arc::new(run.decisions())));
                });
            }
            runs.iter_mut().for_each(|run| _ = lab.make(run, thread.into()));
        }
    }
    schedules
}

/// Whether the thread can make the same move in both, but holds other values.
fn carries_difference(runs: &[Run; 2], thread: ThreadId) -> bool {
    let [ours, theirs] = runs;
    runs.iter().all(|run| run.ending().is_none() && run.is_awake(thread))
        && parting([ours, theirs], thread, false).is_none()
        && ours.thread_fingerprint(thread) != theirs.thread_fingerprint(thread)
}

/// Holds the thread in both runs, for as long as the others go on alike.
fn sweep(
    lab: &mut Lab<'_>,
    starts: &[Run; 2],
    thread: ThreadId,
    max_cost: u64,
    mut on_parting: impl FnMut(Kind, &Run),
) {
    let [mut leader, mut follower] = starts.each_ref().map(|start| {
        let run = lab.copy(start);
        Walk::new(lab, run)
    });
    leader.hold(thread);
    let (mut scheduler, mut tried) = (natural(), None);
    while !lab.has_passed(max_cost)
        && let Some(next) = leader.choose_free(&mut scheduler)
        && follower.can_move(next.thread)
        && follower.run.next_instruction(next.thread) == leader.run.next_instruction(next.thread)
    {
        scheduler.moved(next.thread, &leader.make(lab, next));
        follower.make(lab, next);
        lab.notes.cost += FORK_WORK / 2;
        let state = Some(leader.run.shared_fingerprint());
        if std::mem::replace(&mut tried, state) == state {
            continue;
        }
        let mut probes = [&leader.run, &follower.run].map(|run| lab.copy(run));
        for _ in 0..PROBE_MOVES {
            if !carries_difference(&probes, thread) {
                break;
            }
            probes.iter_mut().for_each(|run| _ = lab.make(run, thread.into()));
            if let Some(kind) = parting(probes.each_ref(), thread, false) {
                on_parting(kind, &probes[0]);
            }
        }
    }
}
