//! Keeps the blame off a race that only happens to order other accesses.
//!
//! Under `tso`, a thread that sees one store has seen all the writer's earlier ones. So the order of
//! a race on any counter decides whether a stale read elsewhere is possible, though its value plays
//! no part in what comes of that read. The blame belongs to the read's own race.

use forebode_engine::consistency::Deviation;
use forebode_engine::program::{Op, Site};
use forebode_engine::{Program, ThreadId};
use forebode_search::{Lab, RaceKey, Spot};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Order;
use super::fork::Fork;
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
    // A flag that a loop waits on is meant to decide what follows, so the length of the wait counts.
    let is_wait =
        fork.sides.iter().any(|side| is_polled(lab.scenario.program(), side.access.actor.site));
    let key = |own: &Deviation| (own.thread, own.step, own.value);
    Order::BOTH.into_iter().any(|order| {
        let ([own, others], [leader, other]) =
            (order.arrange(&later[0], &later[1]), order.arrange(&runs[0], &runs[1]));
        let own = if is_wait { own.clone() } else { transfer(own, leader, other) };
        let others = FxHashSet::from_iter(others.iter().map(key));
        let mut more = own.iter().filter(|ours| !others.contains(&key(ours)));
        let is_elsewhere = |deviation| !is_own(race, lab.scenario.program(), deviation);
        if more.clone().next().is_none() || !more.all(is_elsewhere) {
            return false;
        }
        let mut start = fork.run(order.other()).clone();
        start.script_deviations(&own);
        // The model may not allow that run, so nothing that it meets is noted.
        are_alike(leader, &lab.aside(lab.watched, |lab| leader.follow(lab, &start).0))
    })
}

/// Whether an access misses a write, and the two are this race.
pub(super) fn is_own(race: RaceKey, program: &Program, deviation: &Deviation) -> bool {
    let is = |side: usize, site: Option<Site>, writes: bool| {
        let (spot, kind) = race.sides[side];
        site.is_some_and(|site| Spot::of(program, site) == spot) && kind.writes() == writes
    };
    (0..2).any(|side| {
        is(side, deviation.site, deviation.overtaken) && is(1 - side, deviation.missed.site, true)
    })
}

/// The `deviations` of one run, at the steps that stand for theirs in another. The orders may have
/// taken branches of different lengths on the way.
fn transfer(deviations: &[Deviation], from: &Witness, to: &Witness) -> Vec<Deviation> {
    if deviations.is_empty() {
        return Vec::new();
    }
    let theirs = FxHashMap::from_iter(visits(to));
    // For each thread, the steps from which on it is so far ahead in the other run.
    let mut leads = FxHashMap::<ThreadId, Vec<(u64, u64)>>::default();
    for (visit, step) in visits(from) {
        leads
            .entry(visit.0)
            .or_default()
            .extend(theirs.get(&visit).map(|own| (step, own.wrapping_sub(step))));
    }
    let moved = |own: &Deviation| {
        let leads = leads.get(&own.thread).map_or(&[][..], Vec::as_slice);
        let lead = leads[..leads.partition_point(|lead| lead.0 < own.step)].last();
        Deviation { step: own.step.wrapping_add(lead.map_or(0, |lead| lead.1)), ..*own }
    };
    deviations.iter().map(moved).collect()
}

/// Each move as its thread, its site and how often the thread had been there, with its step.
fn visits(run: &Witness) -> impl Iterator<Item = ((ThreadId, Site, u32), u64)> {
    let mut counts = FxHashMap::<_, u32>::default();
    run.steps.iter().map(move |moved| {
        let (thread, site) = (moved.step.made.thread, moved.step.site);
        let count = counts.entry((thread, site)).or_default();
        *count += 1;
        ((thread, site, *count), moved.steps_before)
    })
}

/// Whether the site is in a loop that stores nothing.
fn is_polled(program: &Program, site: Site) -> bool {
    let stores = |own| matches!(program.op(Site(own)), Op::Store { .. } | Op::StoreWide { .. });
    let onward = (site.0..program.function_at(site).code.end).take_while(|&own| !stores(own));
    let mut targets =
        onward.flat_map(|own| program.op(Site(own)).targets(Site(own + 1)).unwrap_or_default());
    targets.any(|head| head <= site && !(head.0..site.0).any(stores))
}
