//! Keeps the blame off a race that only happens to order other accesses.
//!
//! Under `tso`, a thread that sees one store has seen all the writer's earlier ones. So the order of
//! a race on any counter decides whether a stale read elsewhere is possible, though its value plays
//! no part in what comes of that read. The blame belongs to the read's own race.

use forebode_engine::consistency::Deviation;
use forebode_search::{Lab, RaceKey};

use super::Order;
use super::fork::Fork;
use super::stale::is_own;
use super::witness::Witness;

/// Whether the two `runs` end alike once they are given the same stale accesses after the fork.
pub(super) fn is_bystander(
    lab: &mut Lab<'_>,
    race: RaceKey,
    fork: &Fork,
    runs: &[Witness; 2],
    are_alike: fn(&Witness, &Witness) -> bool,
) -> bool {
    let later = Order::BOTH.map(|order| {
        let known = fork.run(order).deviation_count();
        runs[order as usize].end.deviations(known).collect::<Vec<_>>()
    });
    let is_same =
        |a: &Deviation, b: &Deviation| (a.thread, a.step, a.value) == (b.thread, b.step, b.value);
    Order::BOTH.into_iter().any(|order| {
        let ([own, others], leader) = (order.arrange(&later[0], &later[1]), &runs[order as usize]);
        let mut more = own.iter().filter(|ours| !others.iter().any(|other| is_same(ours, other)));
        let is_elsewhere = |deviation| !is_own(race, lab.scenario.program(), deviation);
        if more.clone().next().is_none() || !more.all(is_elsewhere) {
            return false;
        }
        let mut start = fork.run(order.other()).clone();
        start.script_deviations(own);
        // The model may not allow that run, so nothing that it meets is noted.
        are_alike(leader, &lab.aside(lab.watched, |lab| leader.follow(lab, &start).0))
    })
}
