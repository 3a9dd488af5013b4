//! The experiment on a program whose schedules are too many to try: gather a variety of forks, and
//! continue each under several policies (step 4), one policy at a time for all of them.

use forebode_engine::fingerprint_of;
use forebode_engine::schedule::{Priority, Recorded, Scheduler};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashSet;

use super::enumerate::{Comparisons, Orders};
use super::fork::Fork;
use super::judge::Pools;
use super::waiting::Poised;
use super::witness::Witness;
use super::{Experiment, Order};
use crate::catalog::Lead;
use crate::graph::{Graph, state_key};
use crate::lab::natural;
use crate::outcome::Outcome;
use crate::scenario::random_scheduler;

const MAX_FORKS: usize = 256;
const MAX_WAITING_RUNS: usize = 256;
/// Random schedules of a short run often repeat, and only distinct ones count.
const DRAWS_PER_SCHEDULE: usize = 3;
/// Enumeration is not tried again after it has proved too dear this often.
const MAX_FAILED_ENUMERATIONS: u32 = 2;

/// Who runs after a fork.
#[derive(Clone, Copy)]
pub(super) enum Policy {
    Recorded,
    /// One of the racing threads.
    SideFirst(usize),
    OthersFirst,
    Random,
}

impl Policy {
    const OPENING: [Policy; 3] = [Policy::Recorded, Policy::SideFirst(0), Policy::SideFirst(1)];

    /// Forks take the opening policies in different orders, since the budget may end after one round.
    fn of(round: usize, fork: usize) -> Policy {
        match round.checked_sub(Self::OPENING.len()) {
            None => Self::OPENING[(round + fork) % Self::OPENING.len()],
            Some(0) => Policy::OthersFirst,
            Some(_) => Policy::Random,
        }
    }

    /// `moves` is about how many a run has.
    pub fn scheduler(self, fork: &Fork, seed: u64, moves: u64) -> Box<dyn Scheduler> {
        let priority = Priority::new(seed, 0, moves);
        match (self, &fork.recorded) {
            (Policy::Recorded, Some(recorded)) => {
                Box::new(Recorded::new(&recorded.schedule, natural()))
            }
            (Policy::Recorded | Policy::OthersFirst, _) => {
                Box::new(priority.with_lowest(fork.thread(0)).with_lowest(fork.thread(1)))
            }
            (Policy::SideFirst(side), _) => Box::new(
                priority.with_highest(fork.thread(side)).with_lowest(fork.thread(1 - side)),
            ),
            (Policy::Random, _) => {
                random_scheduler(&mut Xoshiro256PlusPlus::seed_from_u64(seed), moves)
            }
        }
    }
}

impl Experiment<'_> {
    pub(super) fn compare_sampled_forks(&mut self) {
        let mut forks = self.gather_forks();
        self.add_stale_forks(&mut forks);
        self.findings.forks += forks.len();
        let mut open: Vec<(&Fork, Pools)> = Vec::new();
        let mut equal = None;
        for fork in &forks {
            if fork.leaves_equal_states() {
                self.add_witness(fork.key);
                equal.get_or_insert(fork);
            } else {
                open.push((fork, Pools::default()));
            }
        }

        tracing::debug!(open = open.len(), work = self.lab.notes.work, "gathered forks");
        if !self.lab.scenario.budget.is_short() {
            let stay_apart = self.scout(&mut open);
            let work = self.lab.notes.work;
            tracing::debug!(stay_apart, work, "scouted");
            // However dear the forks were, some must be continued. If they all converge, one will do.
            self.max_work =
                if stay_apart { self.max_work.max(work + self.max_work / 3) } else { work };
        }
        let alternates = self.settings.alternates.max(1);
        for round in 0..alternates.saturating_mul(DRAWS_PER_SCHEDULE) {
            for (index, (fork, pools)) in open.iter_mut().enumerate() {
                if self.is_settled() || self.is_out_of_work() && round + index > 0 {
                    return;
                }
                if pools.leaders.len() < alternates {
                    self.continue_fork(fork, Policy::of(round, index), pools);
                }
            }
            if round + 1 == Policy::OPENING.len()
                && self.settings.enumerate
                && self.lab.scenario.budget.is_short()
            {
                self.enumerate_where_cheap(&mut open);
            }
        }
        // Equal states need no continuation, but other inputs are looked for along one.
        if let Some(fork) =
            equal.filter(|_| self.findings.pairs.is_empty() && self.findings.harms.is_empty())
        {
            let doubt = self.findings.doubt.clone();
            self.continue_fork(fork, Policy::Recorded, &mut Pools::default());
            self.findings.doubt = doubt;
        }
    }

    /// Forks at the very instance that each lead names, and keeps to the rest of its run. Only
    /// runs whose outcome `is_telling` are compared with the other order.
    pub fn examine_leads(&mut self, is_telling: fn(Outcome) -> bool) {
        self.findings.is_sampled = true;
        for lead in self.leads {
            self.examine_deviations(lead);
            for (run, conflict) in self.poise_exactly(lead) {
                let Some(fork) = self.fork(&run, conflict) else { continue };
                self.findings.forks += 1;
                let mut pools = Pools::default();
                for order in Order::BOTH.into_iter().filter(|_| !fork.leaves_equal_states()) {
                    let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
                    let leader = Witness::play(&mut self.lab, fork.run(order), &[], &mut recorded);
                    if is_telling(leader.outcome) {
                        self.judge(&fork, order, leader, &mut pools);
                    }
                }
            }
        }
        self.drop_unfinished_work();
    }

    /// Most promising first: those in which one order has failed already, one for each address, one
    /// from each waiting run, a second from each, and so on.
    fn gather_forks(&mut self) -> Vec<Fork> {
        let mut forks: Vec<(usize, Fork)> = Vec::new();
        let (mut seen, mut addresses) = (FxHashSet::default(), FxHashSet::default());
        let mut leads = self.leads.iter().peekable();
        let mut reads = self.telling_reads();
        let mut has_tried_patiently = false;
        let mut keep =
            |own: &mut Self, forks: &mut Vec<_>, poised: Vec<Poised>, lead: Option<&Lead>| {
                for (rank, (run, conflict)) in poised.into_iter().enumerate() {
                    if seen.insert((state_key(&run), conflict.threads()))
                        && let Some(fork) = own.fork(&run, conflict)
                    {
                        let recorded = lead.map(|lead| lead.decisions.clone());
                        forks.push((rank, Fork { recorded, ..fork }));
                    }
                }
            };
        for poised in self.poise_briskly(&mut addresses) {
            keep(self, &mut forks, poised, None);
        }
        for attempt in (0..).take_while(|_| !self.settings.is_stopped()) {
            let share = if forks.is_empty() { self.max_work } else { self.max_work / 3 };
            let is_over =
                attempt >= MAX_WAITING_RUNS || attempt > 1 && self.lab.notes.work >= share;
            if is_over && (!forks.is_empty() || std::mem::replace(&mut has_tried_patiently, true)) {
                break;
            }
            let lead =
                if is_over { self.leads.first() } else { leads.next_if(|_| attempt % 2 == 0) };
            let poised = match lead {
                Some(lead) if is_over => self.poise_patiently(lead),
                Some(lead) => self.poise_at(lead),
                None if attempt % 4 == 1
                    && let Some(read) = reads.pop() =>
                {
                    self.poise_on(read, &mut addresses)
                }
                None => self.poise_afresh(&mut addresses),
            };
            self.has_poised_first_lead |= attempt == 0 && !poised.is_empty();
            keep(self, &mut forks, poised, lead);
        }
        forks.sort_by_key(|(rank, _)| *rank);
        let mut addresses = FxHashSet::default();
        forks.sort_by_cached_key(|(_, fork)| {
            let is_repeat =
                fork.leaves_equal_states() || !addresses.insert(fork.sides[0].access.address);
            (!fork.fails_unlike, is_repeat)
        });
        forks.into_iter().map(|(_, fork)| fork).take(MAX_FORKS).collect()
    }

    fn continue_fork(&mut self, fork: &Fork, policy: Policy, pools: &mut Pools) {
        let mut scheduler = policy.scheduler(fork, self.lab.rng.random(), self.lab.scenario.moves);
        let order = Order::BOTH[usize::from(self.lab.rng.random::<bool>())];
        let leader = Witness::play(&mut self.lab, fork.run(order), &[], &mut *scheduler);
        let key =
            fingerprint_of((order as u8, leader.schedule_key(), leader.end.output().digest()));
        if pools.leaders.insert(key) {
            self.judge(fork, order, leader, pools);
        }
    }

    /// Settles the forks whose continuations are few, and removes them. They share one graph.
    fn enumerate_where_cheap(&mut self, open: &mut Vec<(&Fork, Pools)>) {
        let (mut graph, mut comparisons) = (Graph::default(), Comparisons::default());
        let mut failures = 0;
        // The later a fork, the fewer its continuations.
        open.sort_by_key(|(fork, _)| {
            let run = fork.run(Order::Primary);
            std::cmp::Reverse(run.threads().map(|thread| run.position(thread).step).sum::<u64>())
        });
        open.retain(|(fork, _)| {
            if failures >= MAX_FAILED_ENUMERATIONS || self.is_out_of_work() || self.is_settled() {
                return true;
            }
            let max_work = self.lab.notes.work + self.max_work / 16;
            let mut explore = |order| graph.explore(&mut self.lab, fork.run(order), max_work);
            let nodes = explore(Order::Primary)
                .and_then(|primary| Some([primary, explore(Order::Alternate)?]));
            if let Some(nodes) = nodes {
                let Fork { fails_unlike, key, .. } = **fork;
                let orders = Orders { nodes, fails_unlike, key, is_sampled: false };
                self.compare_nodes(&graph, orders, &mut comparisons, |_| Some(*fork));
            }
            failures += u32::from(nodes.is_none());
            nodes.is_none()
        });
    }
}
