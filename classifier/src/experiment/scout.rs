//! Looks a short way past each fork, to find the continuations that are worth a whole run.
//!
//! A long program can afford few of those, but most harm shows soon. A scout stops where all threads
//! sleep, so it does not pay for a server's idle ticks. It proves no harm. But if the two
//! orders have come to one state, nothing can tell them apart any more, and that is a witness.

use forebode_engine::{Move, fingerprint_of};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::fork::Fork;
use super::judge::Pools;
use super::sample::Policy;
use super::witness::{Witness, amount_of_output};
use super::{Experiment, Order};
use crate::graph::state_key;
use crate::lab::{Run, natural};
use crate::outcome::Failure;

const POLICIES: [Policy; 6] = [
    Policy::SideFirst(0),
    Policy::SideFirst(1),
    Policy::Random,
    Policy::OthersFirst,
    Policy::Random,
    Policy::Random,
];
/// Output may differ for many reasons, so only so many hints of that are followed up.
const MAX_OUTPUT_HINTS: usize = 2;

struct Scout {
    moves: Vec<Move>,
    end: Run,
    failure: Option<Failure>,
}

fn have_converged([primary, alternate]: &[Scout; 2]) -> bool {
    let goes_on =
        |run: &Run| run.ending().is_none() && run.threads().all(|t| run.fault(t).is_none());
    goes_on(&primary.end)
        && goes_on(&alternate.end)
        && state_key(&primary.end) == state_key(&alternate.end)
}

/// The order that fares worse, if the two differ: it fails, or it has written less.
fn suspect_among(scouts: &[Scout; 2]) -> Option<Order> {
    let [primary, alternate] = scouts.each_ref().map(|scout| scout.end.output());
    let has_come_to_rest = |scout: &Scout| !scout.end.threads().any(|t| scout.end.is_awake(t));
    let differs = scouts[0].failure != scouts[1].failure
        || primary.contradicts(alternate)
        || scouts.iter().any(has_come_to_rest) && primary.digest() != alternate.digest();
    let welfare = |order: &Order| {
        let scout = &scouts[*order as usize];
        (scout.failure.is_none(), amount_of_output(&scout.end))
    };
    Order::BOTH.into_iter().min_by_key(welfare).filter(|_| differs)
}

impl Experiment<'_> {
    /// Puts the forks whose scouts have stayed apart first, and returns whether there are any.
    pub(super) fn scout(&mut self, open: &mut [(&Fork, Pools)]) -> bool {
        let mut apart = FxHashSet::default();
        let max_work = self.lab.notes.work + self.max_work / 4;
        let mut hints = Vec::new();
        'search: for round in 0..POLICIES.len() {
            for (index, (fork, pools)) in open.iter_mut().enumerate() {
                if self.lab.has_passed(max_work) || self.is_settled() {
                    break 'search;
                }
                let (policy, seed) =
                    (POLICIES[(round + index) % POLICIES.len()], self.lab.rng.random());
                let scouts = Order::BOTH.map(|order| self.look_ahead(fork, order, policy, seed));
                if have_converged(&scouts) {
                    let threads = scouts
                        .each_ref()
                        .map(|scout| scout.moves.iter().map(|m| m.thread).collect::<Vec<_>>());
                    self.add_witness(fingerprint_of((fork.key, threads)));
                    continue;
                }
                apart.insert(fork.key);
                let Some(order) = suspect_among(&scouts) else { continue };
                let scout = &scouts[order as usize];
                if scout.failure.is_some() {
                    self.follow_up(fork, order, &scout.moves, pools);
                } else if hints.len() < MAX_OUTPUT_HINTS {
                    hints.push((index, order, scout.moves.clone()));
                }
            }
        }
        for (index, order, moves) in hints {
            if self.findings.harms.is_empty() {
                let (fork, pools) = &mut open[index];
                self.follow_up(fork, order, &moves, pools);
            }
        }
        open.sort_by_key(|(fork, _)| !apart.contains(&fork.key));
        !apart.is_empty()
    }

    fn look_ahead(&mut self, fork: &Fork, order: Order, policy: Policy, seed: u64) -> Scout {
        let mut scheduler = policy.scheduler(fork, seed, self.lab.scenario.brisk_moves);
        let (mut run, mut driver) = (fork.run(order).clone(), self.lab.driver());
        let mut moves = Vec::new();
        while run.ending().is_none()
            && driver.work < self.lab.scenario.budget.scout()
            && let Some(next) = driver.choose_among(&run, &mut *scheduler, |t| run.is_awake(t))
        {
            scheduler.moved(next.thread, &driver.make(&mut run, next));
            moves.push(next);
        }
        let failure = self.lab.conclude(&mut run, &driver).failure();
        Scout { moves, end: run, failure }
    }

    fn follow_up(&mut self, fork: &Fork, order: Order, moves: &[Move], pools: &mut Pools) {
        let leader = Witness::play(&mut self.lab, fork.run(order), moves, &mut natural());
        self.judge(fork, order, leader, pools);
    }
}
