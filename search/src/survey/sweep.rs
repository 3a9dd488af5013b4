//! Lets a held thread go on in each state that the others pass through.
//!
//! A reader that has looked at a ring may fail only if it is lapped exactly once. So a thread is held
//! at a contested place while the others play all their rounds. Whenever one that it deals with has
//! changed anything, a copy lets it go for a few moves. If it takes a new way, that run is finished.

use std::collections::BTreeSet;

use forebode_engine::schedule::{FORK_WORK, Random, Scheduler};
use forebode_engine::{Pause, ThreadId, fingerprint_of};

use crate::contact::contact;
use crate::coverage::Target;
use crate::run::Place;
use crate::usage::{Contact, Resource};
use crate::{Lab, Pace, Purpose, Run, Walk, natural};

/// An allowance pays for about so many sweeps, or for more short ones.
const LEAST_SWEEPS: u64 = 12;
/// How many moves the thread makes each time that it is let go.
const PROBE_MOVES: usize = 5;
/// How many rounds a thread plays before its second sweep.
const WARM_UP: u64 = 8;
/// So many of its ways are followed to the end.
const MAX_WAYS: usize = 6;

/// The sweeps of a target, each with how often its thread passes the place first. The first round may
/// find nothing to work on, and a later one may find another thread half way through its own.
pub(super) fn sweeps_of(target: Target) -> impl Iterator<Item = (Target, u64)> {
    let later = (target.visits >= 8 * WARM_UP).then_some(WARM_UP);
    [0].into_iter().chain(later).map(move |passes| (target, passes))
}

pub(super) fn sweep(lab: &mut Lab<'_>, (target, passes): (Target, u64)) {
    if let Some(walk) = approach(lab, target, passes) {
        sweep_from(lab, walk, target.thread);
    }
}

/// Holds the thread where it is in the `walk`.
pub(crate) fn sweep_from(lab: &mut Lab<'_>, mut walk: Walk<'_>, thread: ThreadId) {
    let max_cost = lab.notes.cost + lab.bounds().allowance(Purpose::Sweeps) / LEAST_SWEEPS;
    let objects =
        if walk.can_move(thread) { contact(lab, &walk.run, thread) } else { Contact::new() };
    // What a thread prints next does not depend on the others.
    if objects.is_empty() || objects.iter().any(|own| own.0 == Resource::World) {
        return;
    }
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
        if partners.contains(&next.thread) && walk.can_move(thread) {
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

/// A run in which the target's thread has come to its place, and the others have done little.
fn approach<'a>(lab: &mut Lab<'a>, target: Target, mut passes: u64) -> Option<Walk<'a>> {
    let (Target { thread, place, .. }, is_first) = (target, passes == 0);
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut abreast) = (Walk::at(Pace::EveryEvent, lab, start), Random::new(0, 1));
    walk.is_brisk = true;
    while walk.moves() < walk.patience {
        // Until it is there, the oldest thread is the likeliest to start it.
        let eager = if walk.run.has_thread(thread) { thread } else { ThreadId::MAIN };
        let is_eager = is_first && walk.run.is_awake(eager);
        let own = is_eager.then(|| walk.choose_among(&mut abreast, |own| own == eager)).flatten();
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
