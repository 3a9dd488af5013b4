//! The forks that only weak memory has: one access of the race is next, and the other is a write that
//! has been made. In the primary run the access follows that write, and in the alternate it misses
//! it. From there on they are forks like any other.

use std::collections::VecDeque;

use forebode_engine::consistency::Deviation;
use forebode_engine::program::{AtomicKind, Op};
use forebode_engine::schedule::{Recorded, Scheduler};
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Move, Status, ThreadId, Watch, fingerprint_of};
use forebode_search::{
    Graph, Lab, Lead, Pace, RaceKey, Rerun, Run, Spot, Step, Walk, natural, random_scheduler,
    state_key,
};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::bystander::is_own;
use super::collection::{Collection, Plateau, situation};
use super::enumerate::{Comparisons, Orders};
use super::fork::Fork;
use super::judge::{Judge, Pools};
use super::witness::Witness;
use super::{Case, Order, Side};

const MAX_RUNS: usize = 96;
/// A run gives its first fork and a sample of this many others.
const LATER_FORKS: usize = 4;
/// So many accesses of a run are all tried while forks are lacking. Each try copies its thread.
const EAGER_TRIES: usize = 2048;
/// How many of the race's writes are remembered, and how many deviations of a failed run are tried.
const MAX_WRITES: usize = 256;
const MAX_SUSPECTS: usize = 3;

/// A race's latest writes in one run.
struct Writes {
    race: RaceKey,
    latest: VecDeque<Side>,
}

impl Writes {
    fn new(race: RaceKey) -> Writes {
        Writes { race, latest: VecDeque::new() }
    }

    /// Replays until `is_there` holds before a move, or to the end.
    fn replay(
        lab: &mut Lab<'_>,
        race: RaceKey,
        decisions: &Decisions,
        is_there: impl Fn(&Run, ThreadId) -> bool,
    ) -> (Run, Writes) {
        let (mut rerun, mut writes) = (Rerun::new(lab, decisions), Writes::new(race));
        while let Some(thread) = rerun.next_thread(lab).filter(|&next| !is_there(&rerun.run, next))
        {
            writes.note(lab, &rerun.run, thread);
            rerun.advance(lab, Watch::Sites(lab.watched));
        }
        (rerun.branch(lab), writes)
    }

    fn is_at_race(&self, run: &Run, thread: ThreadId) -> bool {
        let spot = Spot::of(run.program(), run.site(thread));
        matches!(run.status(thread), Status::Ready { .. })
            && self.race.sides.iter().any(|side| side.0 == spot)
    }

    /// Call this before each move. Returns whether the move writes.
    fn note(&mut self, lab: &mut Lab<'_>, run: &Run, thread: ThreadId) -> bool {
        if !self.is_at_race(run, thread) || matches!(run.next_op(thread), Op::Load { .. }) {
            return false;
        }
        let write = lab.next_accesses(run, thread).into_iter().find(|own| own.kind.writes());
        self.latest.extend(write.map(|write| Side::of(run, write)));
        self.latest.drain(..self.latest.len().saturating_sub(MAX_WRITES));
        write.is_some()
    }

    /// The fork in whose alternate run the move is `made`, if that misses one of these writes.
    fn fork(&self, lab: &mut Lab<'_>, poised: &Run, made: Move) -> Option<Fork> {
        let known = poised.deviation_count();
        let mut branch = |choice| {
            let mut run = lab.copy(poised);
            run.observer.take_sightings();
            let (step, _) = Step::make(lab, &mut run, Move { choice, ..made });
            lab.take_watched_races(&mut run).ok().and(Some((run, step)))
        };
        let ((primary, ours), (alternate, theirs)) =
            (branch(made.choice - 1)?, branch(made.choice)?);
        let deviation = alternate.deviations(known).find(|deviation| {
            is_own(self.race, poised.program(), deviation)
                && primary.deviations(known).all(|own| own != *deviation)
        })?;
        poised
            .memory()
            .object_at(deviation.address)
            .filter(|own| own.origin == self.race.origin)?;
        let bytes = deviation.address..deviation.address + deviation.size;
        let overlaps = |access: &Access| access.address < bytes.end && bytes.start < access.end();
        let is_missed =
            |own: &&Side| deviation.missed.is_by(own.access.actor) && overlaps(&own.access);
        let write = self.latest.iter().rfind(is_missed)?;
        let mut access = lab.next_accesses(poised, made.thread).into_iter().find(overlaps)?;
        (access.address, access.size) = (deviation.address, deviation.size);
        let (sides, key) =
            ([write.clone(), Side::of(poised, access)], fingerprint_of((state_key(poised), made)));
        Some(Fork::of(sides, [primary, alternate], ours.fails_unlike(theirs), key))
    }

    /// One for each of these writes that the thread's next access can miss.
    fn forks(&self, lab: &mut Lab<'_>, poised: &Run, thread: ThreadId) -> Vec<Fork> {
        let mut trial = lab.copy(poised);
        let choices = lab.make(&mut trial, thread.into()).alternatives;
        (1..choices).filter_map(|choice| self.fork(lab, poised, Move { thread, choice })).collect()
    }
}

/// `graph` has all schedules of the program.
pub(super) fn compare_all_forks(lab: &mut Lab<'_>, case: &mut Case<'_>, graph: &Graph) {
    let (start, race) = (graph.start(lab), case.race);
    let is_wanted = |own: &&(_, Move, Deviation, _)| {
        own.3 == Some(race.origin) && is_own(race, start.program(), &own.2)
    };
    let misses: Vec<_> = graph.deviating.iter().filter(is_wanted).collect();
    let mut comparisons = Comparisons::new(lab, case);
    for (index, &&(node, made, ..)) in misses.iter().enumerate() {
        let edge =
            |choice| graph[node].edges.iter().find(|own| own.step.made == Move { choice, ..made });
        let Some((primary, alternate)) =
            made.choice.checked_sub(1).and_then(edge).zip(edge(made.choice))
        else {
            continue;
        };
        if comparisons.case.is_settled() || comparisons.lab.is_stopped() {
            break;
        }
        comparisons.case.findings.forks += 1;
        let orders = Orders {
            nodes: [primary.to, alternate.to],
            fails_unlike: primary.step.fails_unlike(alternate.step),
            key: fingerprint_of((start.fingerprint(), node, made)),
            is_sampled: index == 0 || index + 1 == misses.len(),
        };
        comparisons.compare(graph, orders, |lab, _| {
            let poised = graph.reach(lab, start, node);
            let (_, writes) = Writes::replay(lab, race, &poised.decisions(), |_, _| false);
            writes.fork(lab, &poised, made)
        });
    }
}

/// Adds such forks to a collection, from at least one run.
pub(super) fn gather(
    lab: &mut Lab<'_>,
    case: &mut Case<'_>,
    collection: &mut Collection,
    allowance: u64,
) {
    if !lab.scenario.start.is_relaxed() || case.race.is_with_frame_end {
        return;
    }
    let (begun, mut seen) = (lab.notes.cost, FxHashSet::default());
    let (mut plateau, mut situations) = (Plateau::default(), FxHashSet::default());
    for attempt in 0..MAX_RUNS {
        let share = allowance / if collection.is_empty() { 2 } else { 6 };
        let is_exhausted = plateau.is_reached() && collection.is_unchanged();
        if attempt > 0 && lab.has_passed(begun + share) || is_exhausted {
            break;
        }
        let lead = case.leads.get(attempt / 3).filter(|_| attempt % 3 == 0);
        for fork in miss_in_one_run(lab, case.race, lead, attempt % 2 == 0) {
            situations.insert(situation(fork.run(Order::Alternate), &[fork.thread(1)]));
            if seen.insert(fork.key) {
                collection.offer(lab, case, fork, false);
            }
        }
        collection.end_run();
        plateau.add_run(situations.len());
    }
}

/// If it `holds_writer`, a thread that has made the write waits before it empties its buffer.
fn miss_in_one_run(
    lab: &mut Lab<'_>,
    race: RaceKey,
    lead: Option<&Lead>,
    holds_writer: bool,
) -> Vec<Fork> {
    let (scenario, mut run) = (lab.scenario, lab.copy(&lab.scenario.start));
    let mut scheduler: Box<dyn Scheduler> = match lead {
        Some(lead) => Box::new(Recorded::new(&lead.decisions.schedule, natural())),
        None => random_scheduler(&mut lab.rng, scenario.bounds.run.moves),
    };
    lead.inspect(|lead| run.imitate_deviations(&lead.decisions.deviations));
    let mut walk = Walk::at(Pace::Events, lab, run);
    walk.is_brisk = lead.is_none() && !scenario.duration.is_zero() && lab.rng.random();
    let (mut writes, mut tried) = (Writes::new(race), FxHashSet::default());
    let (mut forks, mut met, mut writer) = (Vec::new(), 0, None);
    while !walk.has_come_to_rest()
        && let Some(next) = walk.choose(&mut *scheduler)
    {
        let (run, thread) = (&walk.run, next.thread);
        // Each fork that is met has the same chance to be kept, and only those are made.
        let last = writes.latest.iter().rfind(|write| write.access.actor.thread != thread);
        if let Some(last) =
            last.filter(|_| writes.is_at_race(run, thread)).map(|last| last.access.actor)
            && tried.insert((last.thread, last.step, thread, run.thread_fingerprint(thread)))
        {
            met += 1;
            let slot = if forks.len() <= LATER_FORKS && met <= EAGER_TRIES {
                forks.len()
            } else {
                lab.rng.random_range(1..=met)
            };
            if slot <= LATER_FORKS {
                let mut poised = lab.copy(run);
                poised.leave_trace();
                let new = writes.forks(lab, &poised, thread);
                let slot = slot.min(forks.len());
                let replaced = slot..(slot + usize::from(!new.is_empty())).min(forks.len());
                let recorded = lead.map(|lead| lead.decisions.clone());
                let new = new.into_iter().map(|fork| Fork { recorded: recorded.clone(), ..fork });
                forks.splice(replaced, new);
            }
        }
        if writer == Some(thread) && may_drain(run, thread) {
            writer = None;
        }
        if writes.note(lab, run, thread) && holds_writer && writer.is_none() {
            writer = Some(thread);
        }
        scheduler.moved(thread, &walk.make(lab, next));
        if writer == Some(thread) && may_drain(&walk.run, thread) {
            walk.hold(thread);
        }
    }
    walk.conclude(lab);
    forks
}

/// Forks where the run of `lead`, which has failed, last missed a write of this race.
pub(super) fn examine_deviations(lab: &mut Lab<'_>, case: &mut Case<'_>, lead: &Lead) {
    let (program, race, all) = (lab.scenario.program(), case.race, &lead.decisions.deviations);
    let own = (0..all.len()).rev().filter(|&index| is_own(race, program, &all[index]));
    let later = lead.instance.later.actor;
    let is_of_lead =
        |&index: &usize| (all[index].thread, all[index].step) == (later.thread, later.step);
    let (of_lead, others): (Vec<_>, Vec<_>) = own.partition(is_of_lead);
    for index in of_lead.into_iter().chain(others).take(MAX_SUSPECTS) {
        let Deviation { thread, step, site, missed, .. } = all[index];
        let is_there = |run: &Run, next| {
            next == thread
                && Some(run.site(thread)) == site
                && run.next_accesses(thread).first().is_some_and(|own| own.actor.step == step)
        };
        let (poised, writes) = Writes::replay(lab, race, &lead.decisions, is_there);
        if poised.ending().is_some() || !is_there(&poised, thread) {
            continue;
        }
        let mut forks = writes.forks(lab, &poised, thread).into_iter();
        let Some(mut fork) = forks.find(|fork| missed.is_by(fork.sides[0].access.actor)) else {
            continue;
        };
        case.findings.forks += 1;
        fork.runs.iter_mut().for_each(|run| run.imitate_deviations(&all[index + 1..]));
        let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
        let leader = Witness::play(lab, fork.run(Order::Alternate), &mut recorded);
        if leader.outcome.failure().is_some() {
            Judge { lab, case, fork: &fork, pools: &mut Pools::default() }
                .compare(Order::Alternate, leader);
        }
    }
}

/// Whether the thread's next action may make its writes visible to all.
fn may_drain(run: &Run, thread: ThreadId) -> bool {
    match run.next_op(thread) {
        Op::Call(_) | Op::Fence(_) => true,
        Op::Atomic(atomic) => !matches!(atomic.kind, AtomicKind::Load | AtomicKind::Store),
        _ => false,
    }
}
