//! Brings threads to their [rare moments](super::moments) at once, and tries each order of their next few events.

use std::collections::{BTreeMap, VecDeque};

use forebode_engine::memory::Memory;
use forebode_engine::schedule::Scheduler;
use forebode_engine::{
    Access, Action, Actor, Attention, Batch, Environment, Known, Observer, SyncEvent, SyncKey,
    ThreadId, fingerprint_of,
};
use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use super::coverage::Place;
use super::moments::{Event, Moments, Objects, Window};
use crate::{Campaign, Lab, Onlooker, Pace, Purpose, Run, Scenario, Walk, natural, state_key};

/// Only so many moves of a run are looked at.
const MAX_MOVES: u64 = 200_000;
/// What a thread shares comes soon after an event. The rest of its move is private work.
const ACCESSES_PER_MOVE: usize = 32;
/// What trying the orders within some windows may cost.
const MAX_SHUFFLING: u64 = 1_500_000;
/// So many of the states to which those lead are taken to their ends.
const MAX_SEQUELS: usize = 8;

/// Tries the cycles of locks that one run has, and then its rare moments while the allowance lasts.
pub(super) fn meet_at_rare_moments(campaign: &mut Campaign, scenario: &mut Scenario) {
    let max_cost = campaign.cost + scenario.bounds.allowance(Purpose::Rendezvous);
    let moments = campaign.alone(scenario, find_moments);
    campaign.in_parallel(scenario, moments.lock_cycles(), close_cycle);
    let (pairs, mut tried) = (moments.rare_pairs(), 0);
    for batch in pairs.chunks(2) {
        if campaign.cost < max_cost && !scenario.setup.is_stopped() {
            tried += campaign.in_parallel(scenario, batch.iter().cloned(), meet).len();
        }
    }
    tracing::info!(tried, pairs = pairs.len(), "met at rare moments");
}

/// Finds the deadlocks of threads that take locks in a cycle, for the price of a run if there are none.
pub fn try_lock_cycles(campaign: &mut Campaign, scenario: &mut Scenario) {
    if !scenario.has_one_thread {
        let cycles = campaign.alone(scenario, find_moments).lock_cycles();
        campaign.in_parallel(scenario, cycles, close_cycle);
    }
}

/// The beginning of one move.
#[derive(Clone, Default)]
struct Opening {
    objects: Objects,
    accesses: Vec<Access>,
}

impl Opening {
    fn add_object(&mut self, address: u64) {
        if self.objects.len() < self.objects.inline_size() && !self.objects.contains(&address) {
            self.objects.push(address);
        }
    }
}

impl Onlooker for Opening {}

impl Observer for Opening {
    fn attention(&self) -> Attention {
        Attention::Batched
    }

    fn batch(&mut self, batch: Batch<'_>, memory: &Memory, _: Known<'_>) {
        for action in batch.actions().take(ACCESSES_PER_MOVE - self.accesses.len()) {
            if let Action::Access(access) = action {
                self.access(access, memory);
            }
        }
    }

    fn access(&mut self, access: Access, memory: &Memory) {
        if self.accesses.len() < ACCESSES_PER_MOVE {
            self.accesses.push(access);
            memory.object_at(access.address).into_iter().for_each(|own| self.add_object(own.base));
        }
    }

    fn synchronise(&mut self, _: Actor, event: SyncEvent) {
        if let SyncEvent::Acquire(SyncKey(address, _)) | SyncEvent::Release(SyncKey(address, _)) =
            event
        {
            self.add_object(address);
        }
    }
}

fn find_moments(lab: &mut Lab<'_>) -> Moments {
    let start = lab.scenario.start.observed_by(Opening::default());
    let (mut walk, mut scheduler) = (Walk::at(Pace::EveryEvent, lab, start), natural());
    let mut moments = Moments::default();
    while walk.moves() < MAX_MOVES
        && let Some(next) = walk.choose(&mut scheduler)
    {
        let (run, thread) = (&walk.run, next.thread);
        let (name, is_new) = (run.thread_name(thread), !run.is_in_call(thread));
        let locks = run.environment.locks_held(thread).iter().map(|own| own.address).collect();
        let (place, step) = (Place::of(run, thread), run.position(thread).step);
        scheduler.moved(thread, &walk.make(lab, next));
        let Opening { objects, accesses } = std::mem::take(&mut walk.run.observer);
        if is_new {
            moments.add_event(name, Event { place, step, locks, objects });
        }
        for access in accesses {
            let value = walk.run.memory().load(access.address, access.size.min(8) as u8);
            moments.add_access(name, access, value);
        }
    }
    moments
}

/// Takes each thread up to the last event of its window, at which it asks for the next one's lock.
fn close_cycle(lab: &mut Lab<'_>, windows: Vec<Window>) {
    let Some((start, ends)) = approach(lab, &windows) else { return };
    let mut walk = Walk::at(Pace::EveryEvent, lab, start);
    for (thread, end) in ends {
        while walk.can_move(thread) && walk.run.position(thread).step + 1 < end {
            walk.make(lab, thread.into());
        }
    }
    walk.finish(lab, &mut natural());
}

fn meet(lab: &mut Lab<'_>, windows: Vec<Window>) {
    let Some((start, ends)) = approach(lab, &windows) else { return };
    let mut sequels = shuffle(lab, start, &ends);
    sequels.shuffle(&mut lab.rng);
    // Those in which threads are left waiting may be hangs.
    sequels.sort_by_key(|run| ends.keys().filter(|&&own| run.is_awake(own)).count());
    for run in sequels.into_iter().take(MAX_SEQUELS) {
        Walk::new(lab, run).finish(lab, &mut natural());
    }
}

/// A state in which each thread is at its window, or as near as the others have let it stay, and the
/// step at which each window ends.
fn approach(lab: &mut Lab<'_>, windows: &[Window]) -> Option<(Run, BTreeMap<ThreadId, u64>)> {
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut scheduler) = (Walk::at(Pace::EveryEvent, lab, start), natural());
    let mut due = BTreeMap::from_iter(windows.iter().map(|own| (own.thread, *own)));
    let (mut arrived, patience) = (BTreeMap::<ThreadId, u64>::new(), walk.patience);
    while !due.is_empty() {
        let is_due = |own: &ThreadId| due.contains_key(&walk.run.thread_name(*own));
        let eager = Vec::from_iter(
            walk.run.unfinished().filter(is_due).filter(|&own| walk.run.is_awake(own)),
        );
        // In the end it may be polling for what another is to do.
        let first = (walk.moves() < patience)
            .then(|| walk.choose_among(&mut scheduler, |own| eager.contains(&own)));
        let Some(next) = first.flatten().or_else(|| walk.choose(&mut scheduler)) else {
            walk.conclude(lab);
            return None;
        };
        let (thread, name) = (next.thread, walk.run.thread_name(next.thread));
        match due.get_mut(&name).filter(|own| own.place == Place::of(&walk.run, thread)) {
            Some(Window { visits: 0, steps, .. }) => {
                arrived.insert(thread, *steps);
                due.remove(&name);
            }
            window => {
                window.into_iter().for_each(|own| own.visits -= 1);
                scheduler.moved(thread, &walk.make(lab, next));
            }
        }
        if arrived.contains_key(&thread) && walk.run.status(thread).due().is_some() {
            walk.hold(thread);
        }
    }
    arrived.iter_mut().for_each(|(&thread, steps)| *steps += walk.run.position(thread).step);
    Some((walk.run, arrived))
}

/// The states that all orders of these threads lead to, as each goes up to its step and out of its locks.
fn shuffle(lab: &mut Lab<'_>, start: Run, ends: &BTreeMap<ThreadId, u64>) -> Vec<Run> {
    let (mut queue, mut seen, mut sequels) =
        (VecDeque::from([start]), FxHashSet::default(), Vec::new());
    let max_cost = lab.notes.cost + MAX_SHUFFLING;
    while !lab.has_passed(max_cost)
        && let Some(mut run) = queue.pop_front()
    {
        let is_open = |own: &ThreadId| {
            ends.get(own).is_some_and(|&end| {
                run.position(*own).step < end || !run.environment.locks_held(*own).is_empty()
            }) || run.fault(*own).is_some()
        };
        let movers = Vec::from_iter(run.enabled().filter(is_open));
        if run.ending().is_some() {
            lab.inspect(&mut run);
        } else if movers.is_empty() {
            sequels.push(run);
        } else {
            for thread in movers {
                let mut next = lab.copy(&run);
                lab.make(&mut next, thread.into());
                lab.take_races(&mut next);
                // A state does not tell a blocked thread from one that is about to block.
                let key =
                    next.enabled().fold(state_key(&next), |key, own| fingerprint_of((key, own)));
                queue.extend(seen.insert((key, next.ending().is_some())).then_some(next));
            }
        }
    }
    sequels
}
