//! Lets a held thread go on in each state that the others pass through.
//!
//! A reader that has looked at a ring may fail only if it is lapped exactly once. So a thread is held
//! at a contested place while the others play all their rounds. Whenever one that it deals with has
//! changed anything, a copy lets it go for a few moves. If it takes a new way, that run is finished.

use std::collections::BTreeSet;

use forebode_engine::schedule::{FORK_WORK, Random, Scheduler};
use forebode_engine::{Pause, ThreadId, fingerprint_of};

use super::coverage::{Place, Target};
use crate::contact::contact;
use crate::{Lab, Pace, Run, Walk, natural};

/// How many moves the thread makes each time that it is let go.
const PROBE_MOVES: usize = 5;
/// How many rounds it plays before it is held.
const WARM_UP: u64 = 8;
/// So many of its ways are followed to the end.
const MAX_WAYS: usize = 6;

pub(super) fn sweep(lab: &mut Lab<'_>, target: Target, allowance: u64) {
    let (thread, max_cost) = (target.thread, lab.notes.cost + allowance);
    let Some(mut walk) = approach(lab, target) else { return };
    let objects = contact(lab, &walk.run, thread);
    let (mut partners, mut ways, mut tried) = (BTreeSet::new(), BTreeSet::new(), None);
    let mut scheduler = natural();
    walk.hold(thread);
    while !lab.has_passed(max_cost)
        && let Some(next) = walk.choose_free(&mut scheduler)
    {
        if !partners.contains(&next.thread) {
            let theirs = contact(lab, &walk.run, next.thread);
            let shares = theirs.iter().any(|own| objects.iter().any(|ours| ours.0 == own.0));
            partners.extend(shares.then_some(next.thread));
        }
        scheduler.moved(next.thread, &walk.make(lab, next));
        if partners.contains(&next.thread) && walk.run.ending().is_none() {
            lab.notes.cost += FORK_WORK / 2;
            let state = Some(walk.run.shared_fingerprint());
            if std::mem::replace(&mut tried, state) != state
                && let Some((way, run)) = probe(lab, &walk.run, thread)
                && (run.fault(thread).is_some() || ways.len() < MAX_WAYS)
                && ways.insert(way)
            {
                Walk::new(lab, run).finish(lab, &mut natural());
            }
        }
    }
    walk.conclude(lab);
}

/// A run in which the target's thread has come to its place, and the others have done little. If it
/// comes there often, all have played a few rounds, since the first may find nothing to work on.
fn approach<'a>(
    lab: &mut Lab<'a>,
    Target { thread, place, visits, .. }: Target,
) -> Option<Walk<'a>> {
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut abreast) = (Walk::at(Pace::EveryEvent, lab, start), Random::new(0, 1));
    walk.is_brisk = true;
    let is_frequent = visits >= 8 * WARM_UP;
    let mut passes = if is_frequent { WARM_UP } else { 0 };
    while walk.moves() < walk.patience {
        let is_eager = !is_frequent && walk.run.has_thread(thread) && walk.run.is_awake(thread);
        let own = is_eager.then(|| walk.choose_among(&mut abreast, |own| own == thread)).flatten();
        let Some(next) = own.or_else(|| walk.choose(&mut abreast)) else { break };
        if next.thread == thread && Place::of(&walk.run, thread) == place {
            let Some(left) = passes.checked_sub(1) else { return Some(walk) };
            passes = left;
        }
        walk.make(lab, next.thread.into());
    }
    walk.conclude(lab);
    None
}

/// A fingerprint of the thread's next moves, and the run after them. `None` if it cannot get anywhere.
fn probe(lab: &mut Lab<'_>, run: &Run, thread: ThreadId) -> Option<(u64, Run)> {
    let (mut run, mut way) = (lab.copy(run), None);
    for _ in 0..PROBE_MOVES {
        let pause = lab.make(&mut run, thread.into()).pause;
        if way.is_some() || pause != Pause::Blocked {
            way = Some(fingerprint_of((way, pause == Pause::Doomed, run.position(thread).step)));
        }
        if pause != Pause::BeforeAction {
            break;
        }
    }
    Some((way?, run))
}
