//! Has threads meet in the rounds that are unlike their others.
//!
//! A thread that plays a thousand rounds is at each of its places a thousand times, so holding it at
//! a place seldom catches the one round that matters. Here one run shows which moments are unusual.
//! Threads are brought to those at once, and each order of their next few events is tried.

mod cycles;
mod rarities;
mod timeline;

use std::cell::RefCell;
use std::collections::BTreeMap;

use forebode_engine::schedule::Scheduler;
use forebode_engine::trace::Decisions;
use forebode_engine::{Environment, ThreadId};
use rand::seq::SliceRandom;

use crate::run::Place;
use crate::survey::sweep_from;
use crate::{
    Campaign, Foresight, Graph, Lab, Outcome, Pace, Purpose, Rerun, Run, Scenario, Walk, natural,
    state_key,
};
use rarities::{Meeting, Rarities};
use timeline::{Timeline, Window};

/// What trying the orders within some windows may cost.
const MAX_SHUFFLING: u64 = 1_500_000;
/// So many of the states to which those lead are taken to their ends.
const MAX_SEQUELS: usize = 8;

/// The step at which each thread's window ends.
type Ends = BTreeMap<ThreadId, u64>;

/// Closes the cycles of locks that one run has, and then tries its rare moments while the allowance lasts.
pub fn meet_at_rare_moments(campaign: &mut Campaign, scenario: &mut Scenario) {
    let max_cost = campaign.cost + scenario.bounds.allowance(Purpose::Rendezvous);
    let mut rarities = Rarities::default();
    let timeline = campaign.alone(scenario, |lab| {
        Timeline::record(lab, |moment, place, access, value| {
            rarities.add_access(moment, place, access, value)
        })
    });
    campaign.in_parallel(scenario, cycles::find(&timeline), close_cycle);
    let (meetings, mut tried) = (rarities.into_meetings(&timeline), 0);
    for batch in meetings.chunks(2) {
        if (tried == 0 || campaign.cost < max_cost) && !scenario.setup.is_stopped() {
            campaign.in_parallel(scenario, batch, |lab, own| meet(lab, own, &timeline.decisions));
            tried += batch.len();
        }
    }
    tracing::info!(tried, of = meetings.len(), "met at rare moments");
}

/// Finds the deadlocks of threads that take locks in a cycle, for the price of a run if there are none.
pub fn close_lock_cycles(campaign: &mut Campaign, scenario: &mut Scenario) {
    if !scenario.has_one_thread {
        let timeline = campaign.alone(scenario, |lab| Timeline::record(lab, |_, _, _, _| {}));
        campaign.in_parallel(scenario, cycles::find(&timeline), close_cycle);
    }
}

/// Takes each thread up to the last event of its window, at which it asks for the next one's lock.
fn close_cycle(lab: &mut Lab<'_>, windows: Vec<Window>) {
    let Some((start, ends)) = approach(lab, &windows) else { return };
    let mut walk = Walk::at(Pace::EveryEvent, lab, start);
    for (thread, end) in ends {
        while can_approach(&walk, thread, end.saturating_sub(1)) {
            walk.make(lab, thread.into());
        }
    }
    walk.finish(lab, &mut natural());
}

fn can_approach(walk: &Walk<'_>, thread: ThreadId, step: u64) -> bool {
    walk.can_move(thread) && walk.run.position(thread).step < step
}

fn meet(lab: &mut Lab<'_>, Meeting { windows, is_in_run }: &Meeting, decisions: &Decisions) {
    let found = if *is_in_run { revisit(lab, windows, decisions) } else { approach(lab, windows) };
    let Some((start, ends)) = found else { return };
    linger(lab, &start, &windows[0], &ends);
    let mut sequels = shuffle(lab, &start, &ends);
    sequels.shuffle(&mut lab.rng);
    // Those in which threads are left waiting may be hangs.
    sequels.sort_by_key(|run| ends.keys().filter(|&&own| run.is_awake(own)).count());
    for run in sequels.into_iter().take(MAX_SEQUELS) {
        Walk::new(lab, run).finish(lab, &mut natural());
    }
}

/// Tries the window's moment against all rounds of the others: its thread is swept just before it, and
/// held just after it, so that the state which it has left lasts.
fn linger(lab: &mut Lab<'_>, start: &Run, window: &Window, ends: &Ends) {
    let is_its = |own: &(&ThreadId, _)| start.thread_name(*own.0) == window.name;
    let Some((&thread, &end)) = ends.iter().find(is_its) else { return };
    let (run, moment) = (lab.copy(start), end - window.length + window.lead);
    let mut walk = Walk::at(Pace::EveryEvent, lab, run);
    let mut unlocked = lab.copy(start);
    while can_approach(&walk, thread, end) {
        let is_unlocked = walk.run.environment.locks_held(thread).is_empty();
        if is_unlocked && walk.run.position(thread).step > moment {
            break;
        } else if is_unlocked {
            unlocked = lab.copy(&walk.run);
        }
        walk.make(lab, thread.into());
    }
    sweep_from(lab, Walk::at(Pace::EveryEvent, lab, unlocked), thread);
    let mut walk = Walk::new(lab, walk.run);
    walk.hold(thread);
    walk.finish(lab, &mut natural());
}

/// The state in which the run of these `decisions` opens the first window.
fn revisit(lab: &mut Lab<'_>, windows: &[Window], decisions: &Decisions) -> Option<(Run, Ends)> {
    let rerun = Rerun::new(lab, decisions).skip_to(lab, windows[0].thread, windows[0].step + 1);
    let ends = Ends::from_iter(windows.iter().map(|own| (own.thread, own.step + own.length)));
    ends.keys().all(|&own| rerun.run.has_thread(own)).then(|| (rerun.branch(lab), ends))
}

/// A state in which each thread is at its window, or as near as the others have let it stay.
fn approach(lab: &mut Lab<'_>, windows: &[Window]) -> Option<(Run, Ends)> {
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut scheduler) = (Walk::at(Pace::EveryEvent, lab, start), natural());
    let mut due = BTreeMap::from_iter(windows.iter().map(|own| (own.name, *own)));
    let (mut arrived, patience) = (Ends::new(), walk.patience);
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
            Some(Window { visits: 0, length, .. }) => {
                arrived.insert(thread, *length);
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
fn shuffle(lab: &mut Lab<'_>, start: &Run, ends: &Ends) -> Vec<Run> {
    let windows = Shuffle { ends, sequels: RefCell::default() };
    Graph::wander(lab, start, &windows, lab.notes.cost + MAX_SHUFFLING);
    windows.sequels.into_inner().into_values().collect()
}

/// Keeps a search over states within some windows.
struct Shuffle<'a> {
    ends: &'a Ends,
    /// The states in which no thread can go on within its window, by their keys.
    sequels: RefCell<BTreeMap<u64, Run>>,
}

impl Foresight for Shuffle<'_> {
    fn foresee(&self, run: &Run) -> Option<Outcome> {
        self.movers(run).is_empty().then(|| {
            self.sequels.borrow_mut().entry(state_key(run)).or_insert_with(|| run.clone());
            Outcome::Excluded
        })
    }

    fn movers(&self, run: &Run) -> Vec<ThreadId> {
        let is_open = |own: &ThreadId| {
            self.ends.get(own).is_some_and(|&end| {
                run.position(*own).step < end || !run.environment.locks_held(*own).is_empty()
            }) || run.fault(*own).is_some()
        };
        run.enabled().filter(is_open).collect()
    }
}
