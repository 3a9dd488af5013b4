//! The forks that only weak memory has (step 3): one access of the race is next, and the other is a
//! write that has been made. In the primary run the access follows that write, and in the alternate
//! it misses it. From there on they are forks like any other.

use std::collections::VecDeque;

use forebode_engine::consistency::Deviation;
use forebode_engine::program::{AtomicKind, Op, Site};
use forebode_engine::schedule::{Brisk, FORK_WORK, Recorded, Scheduler};
use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{Move, Status, ThreadId, Watch, fingerprint_of};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::enumerate::{Comparisons, Orders};
use super::fork::{Fork, next_accesses};
use super::judge::Pools;
use super::witness::Witness;
use super::{Experiment, Order, Side};
use crate::catalog::{Lead, Spot};
use crate::graph::{Graph, Step, state_key};
use crate::lab::{Run, elapsed, natural};
use crate::scenario::random_scheduler;

const MAX_RUNS: usize = 96;
const MAX_FORKS: usize = 64;
/// A run gives its first fork and a sample of this many others.
const LATER_FORKS: usize = 4;
/// How many of the race's writes are remembered, and how many deviations of a failed run are tried.
const MAX_WRITES: usize = 256;
const MAX_SUSPECTS: usize = 3;

/// The race's latest writes in one run.
type Writes = VecDeque<Side>;

impl Experiment<'_> {
    /// Whether an access misses a write, and the two are this race.
    pub(super) fn is_own(&self, run: &Run, deviation: &Deviation) -> bool {
        let is = |side: usize, site: Option<Site>, writes: bool| {
            let (spot, kind) = self.race.sides[side];
            site.is_some_and(|site| Spot::of(run.program(), site) == spot)
                && kind.writes() == writes
        };
        (0..2).any(|side| {
            is(side, deviation.site, deviation.overtaken)
                && is(1 - side, deviation.missed.site, true)
        })
    }

    fn is_at_race(&self, run: &Run, thread: ThreadId) -> bool {
        let spot = Spot::of(run.program(), run.site(thread));
        matches!(run.status(thread), Status::Ready { .. })
            && self.race.sides.iter().any(|side| side.0 == spot)
    }

    /// Call this before each move. Returns whether the move writes.
    fn note_write(&mut self, run: &Run, thread: ThreadId, writes: &mut Writes) -> bool {
        if !self.is_at_race(run, thread) || matches!(run.next_op(thread), Op::Load { .. }) {
            return false;
        }
        let write =
            next_accesses(&mut self.lab, run, thread).into_iter().find(|own| own.kind.writes());
        writes.extend(write.map(|write| Side::of(run, write)));
        writes.drain(..writes.len().saturating_sub(MAX_WRITES));
        write.is_some()
    }

    /// The fork in whose alternate run the move is `made`, if that misses one of `writes`.
    fn stale_fork(&mut self, poised: &Run, made: Move, writes: &Writes) -> Option<Fork> {
        let known = poised.deviation_count();
        let mut branch = |choice| {
            let (mut run, made) = (poised.clone(), Move { choice, ..made });
            run.observer.take_sightings();
            let step = Step::of(&mut run, made, |run| self.lab.make(run, made).pause);
            self.lab.notes.work += FORK_WORK;
            let races = self.lab.take_races(&mut run);
            races.iter().all(|race| self.lab.is_watched(race)).then_some((run, step))
        };
        let ((primary, ours), (alternate, theirs)) =
            (branch(made.choice - 1)?, branch(made.choice)?);
        let deviation = alternate.deviations(known).find(|deviation| {
            self.is_own(poised, deviation) && primary.deviations(known).all(|own| own != *deviation)
        })?;
        poised
            .memory()
            .object_at(deviation.address)
            .filter(|own| own.origin == self.race.origin)?;
        let bytes = deviation.address..deviation.address + deviation.size;
        let overlaps = |access: &forebode_engine::Access| {
            access.address < bytes.end && bytes.start < access.end()
        };
        let write = writes
            .iter()
            .rfind(|own| deviation.missed.is_by(own.access.actor) && overlaps(&own.access))?;
        let mut access =
            next_accesses(&mut self.lab, poised, made.thread).into_iter().find(overlaps)?;
        (access.address, access.size) = (deviation.address, deviation.size);
        self.findings.require(Default::default());
        Some(Fork {
            sides: [write.clone(), Side::of(poised, access)],
            runs: [primary, alternate],
            fails_unlike: ours.fails_unlike(theirs),
            key: fingerprint_of((state_key(poised), made)),
            recorded: None,
        })
    }

    /// One for each write of the race that the thread's next access can miss.
    fn stale_forks(&mut self, poised: &Run, thread: ThreadId, writes: &Writes) -> Vec<Fork> {
        let choices = self.lab.make(&mut poised.clone(), thread.into()).alternatives;
        (1..choices)
            .filter_map(|choice| self.stale_fork(poised, Move { thread, choice }, writes))
            .collect()
    }

    /// Replays until `is_there` holds before a move, or to the end.
    fn replay_writes(
        &mut self,
        decisions: &Decisions,
        is_there: impl Fn(&Run, ThreadId) -> bool,
    ) -> Option<(Run, Writes)> {
        let (mut run, mut writes) = (self.lab.scenario.start.clone(), Writes::new());
        let mut replayer = Replayer::new(decisions, &mut run);
        while let Some(thread) =
            replayer.next_thread(&run).ok()?.filter(|&next| !is_there(&run, next))
        {
            self.note_write(&run, thread, &mut writes);
            let watch = Watch::Sites(self.lab.watched);
            self.lab.notes.work += replayer.advance(&mut run, watch).ok()??.work;
        }
        run.leave_trace();
        Some((run, writes))
    }

    pub(super) fn compare_all_stale_forks(&mut self, graph: &Graph) {
        let start = &self.lab.scenario.start;
        let is_wanted = |own: &&(_, Move, Deviation, _)| {
            own.3 == Some(self.race.origin) && self.is_own(start, &own.2)
        };
        let misses: Vec<_> = graph.deviating.iter().filter(is_wanted).collect();
        let mut comparisons = Comparisons::default();
        for (index, &&(node, made, ..)) in misses.iter().enumerate() {
            let edge = |choice| {
                graph[node].edges.iter().find(|own| own.step.made == Move { choice, ..made })
            };
            let Some((primary, alternate)) =
                made.choice.checked_sub(1).and_then(edge).zip(edge(made.choice))
            else {
                continue;
            };
            if self.is_settled() {
                break;
            }
            self.findings.forks += 1;
            let orders = Orders {
                nodes: [primary.to, alternate.to],
                fails_unlike: primary.step.fails_unlike(alternate.step),
                key: fingerprint_of((node, made)),
                is_sampled: index == 0 || index + 1 == misses.len(),
            };
            self.compare_nodes(graph, orders, &mut comparisons, |this| {
                let poised = graph.reach(&mut this.lab, start, node);
                let (_, writes) = this.replay_writes(&poised.decisions(), |_, _| false)?;
                this.stale_fork(&poised, made, &writes)
            });
        }
    }

    /// Puts some among the other `forks`, by turns. What finding them costs is added to the budget.
    pub(super) fn add_stale_forks(&mut self, forks: &mut Vec<Fork>) {
        let (scenario, begun) = (self.lab.scenario, self.lab.notes.work);
        if !scenario.start.is_relaxed() || self.race.is_with_frame_end {
            return;
        }
        let (mut found, mut seen): (Vec<(usize, Fork)>, _) = (Vec::new(), FxHashSet::default());
        for attempt in 0..MAX_RUNS {
            let share = self.max_work / if found.is_empty() && forks.is_empty() { 2 } else { 6 };
            if attempt > 0 && self.lab.has_passed(begun + share) {
                break;
            }
            let lead = self.leads.get(attempt / 3).filter(|_| attempt % 3 == 0);
            let own = self.miss_in_one_run(lead, attempt % 2 == 0).into_iter();
            found.extend(own.filter(|fork| seen.insert(fork.key)).enumerate());
        }
        self.max_work += self.lab.notes.work - begun;
        found.sort_by_key(|(rank, fork)| (!fork.fails_unlike, *rank));
        for (index, (_, fork)) in found.into_iter().take(MAX_FORKS).enumerate() {
            forks.insert(forks.len().min(2 * index), fork);
        }
    }

    /// If it `holds_writer`, a thread that has made the write waits before it empties its buffer.
    fn miss_in_one_run(&mut self, lead: Option<&Lead>, holds_writer: bool) -> Vec<Fork> {
        let (scenario, mut driver) = (self.lab.scenario, self.lab.driver());
        let (mut run, is_brisk) =
            (scenario.start.clone(), lead.is_none() && scenario.has_idle_time());
        let mut scheduler: Box<dyn Scheduler> = match lead {
            Some(lead) => Box::new(Recorded::new(&lead.decisions.schedule, natural())),
            None if is_brisk => {
                Box::new(Brisk::new(random_scheduler(&mut self.lab.rng, scenario.brisk_moves)))
            }
            None => random_scheduler(&mut self.lab.rng, scenario.moves),
        };
        lead.inspect(|lead| run.imitate_deviations(&lead.decisions.deviations));
        let (mut writes, mut tried) = (Writes::new(), FxHashSet::default());
        let (mut forks, mut met, mut writer) = (Vec::new(), 0, None);
        while run.ending().is_none() && driver.work < scenario.budget.waiting_run() {
            let held = writer.filter(|&(thread, since)| {
                may_drain(&run, thread) && elapsed(&driver) < since + scenario.budget.scout()
            });
            let others = held.and_then(|(held, _)| {
                driver.choose_among(&run, &mut *scheduler, |own| {
                    own != held && (!is_brisk || run.is_awake(own))
                })
            });
            let Some(next) = others.or_else(|| driver.choose(&mut run, &mut *scheduler)) else {
                break;
            };
            if is_brisk && !run.is_awake(next.thread) && driver.work > scenario.budget.scout() {
                break;
            }
            writer = writer.filter(|_| held.is_none_or(|(held, _)| held != next.thread));

            // Each fork that is met has the same chance to be kept, and only those are made.
            let last = writes.iter().rfind(|write| write.access.actor.thread != next.thread);
            let slot = if forks.len() <= LATER_FORKS {
                forks.len()
            } else {
                self.lab.rng.random_range(1..=met)
            };
            if let Some(last) = last.filter(|_| self.is_at_race(&run, next.thread))
                && tried.insert((
                    last.access.actor.thread,
                    last.access.actor.step,
                    next.thread,
                    run.thread_fingerprint(next.thread),
                ))
            {
                met += 1;
                let mut poised = run.clone();
                poised.leave_trace();
                let new = if slot <= LATER_FORKS {
                    self.stale_forks(&poised, next.thread, &writes)
                } else {
                    Vec::new()
                };
                let recorded = lead.map(|lead| lead.decisions.clone());
                let replaced =
                    slot.min(forks.len())..(slot + usize::from(!new.is_empty())).min(forks.len());
                forks.splice(
                    replaced,
                    new.into_iter().map(|fork| Fork { recorded: recorded.clone(), ..fork }),
                );
            }
            if self.note_write(&run, next.thread, &mut writes) && holds_writer && writer.is_none() {
                writer = Some((next.thread, elapsed(&driver)));
            }
            scheduler.moved(next.thread, &driver.make(&mut run, next));
        }
        self.lab.conclude(&mut run, &driver);
        forks
    }

    /// Forks where the run of `lead`, which has failed, last missed a write of this race.
    pub(super) fn examine_deviations(&mut self, lead: &Lead) {
        let (start, all) = (&self.lab.scenario.start, &lead.decisions.deviations);
        let own: Vec<_> =
            (0..all.len()).rev().filter(|&index| self.is_own(start, &all[index])).collect();
        for index in own.into_iter().take(MAX_SUSPECTS) {
            let Deviation { thread, step, site, .. } = all[index];
            let is_there = |run: &Run, next| {
                next == thread
                    && Some(run.site(thread)) == site
                    && run
                        .next_accesses(thread)
                        .first()
                        .is_some_and(|access| access.actor.step == step)
            };
            let Some((poised, writes)) = self.replay_writes(&lead.decisions, is_there) else {
                continue;
            };
            let mut forks = self.stale_forks(&poised, thread, &writes).into_iter();
            let Some(mut fork) =
                forks.find(|fork| all[index].missed.is_by(fork.sides[0].access.actor))
            else {
                continue;
            };
            self.findings.forks += 1;
            fork.runs.iter_mut().for_each(|run| run.imitate_deviations(&all[index + 1..]));
            let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
            let leader =
                Witness::play(&mut self.lab, fork.run(Order::Alternate), &[], &mut recorded);
            if leader.outcome.failure().is_some() {
                self.judge(&fork, Order::Alternate, leader, &mut Pools::default());
            }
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
