//! Keeps the blame off a race that only happens to order other accesses.
//!
//! Under `tso`, a thread that sees one store has seen all the writer's earlier ones. So the order of
//! a race on any counter decides whether a stale read elsewhere is possible, though its value plays
//! no part in what comes of that read. The blame belongs to the read's own race.

use forebode_engine::consistency::Deviation;

use super::fork::Fork;
use super::witness::Witness;
use super::{Experiment, Order};
use crate::lab::Lab;

impl Experiment<'_> {
    /// Whether the two `runs` end alike once they are given the same stale accesses after the fork.
    pub(super) fn is_bystander(&mut self, fork: &Fork, runs: &[Witness; 2]) -> bool {
        let later = Order::BOTH.map(|order| {
            let known = fork.run(order).deviation_count();
            runs[order as usize].end.deviations(known).collect::<Vec<_>>()
        });
        let is_same = |a: &Deviation, b: &Deviation| (a.thread, a.step) == (b.thread, b.step);
        Order::BOTH.into_iter().any(|order| {
            let [own, others] = order.arrange(&later[0], &later[1]);
            let mut more =
                own.iter().filter(|ours| !others.iter().any(|other| is_same(ours, other)));
            let is_elsewhere = |deviation| !self.is_own(fork.run(order), deviation);
            more.clone().next().is_some()
                && more.all(is_elsewhere)
                && self.ends_alike(fork, order, &runs[order as usize], own)
        })
    }

    /// The model may not allow that run, so nothing that it meets is noted.
    fn ends_alike(
        &mut self,
        fork: &Fork,
        order: Order,
        leader: &Witness,
        deviations: &[Deviation],
    ) -> bool {
        let mut start = fork.run(order.other()).clone();
        start.script_deviations(deviations);
        let mut aside = Lab::new(self.lab.scenario, self.lab.watched, 0);
        let outcome = leader.follow(&mut aside, &start).0.outcome;
        self.lab.notes.work += aside.notes.work;
        outcome == leader.outcome
    }
}
