//! Blames a race for a lapse, such as a leak, that only one of its orders has.
//!
//! A lapse does not end its run, and so is no outcome. It is judged beside the outcomes and by the
//! same rule: the two runs are twins, or the other order cannot be brought to have it.

use forebode_engine::{Ending, Lapse, ViolationKind};
use forebode_search::lapses::fatal_in;
use forebode_search::{Failure, Graph, Lab, Purpose, random_scheduler, run_into_lapse};

use super::{Judge, pair_of};
use crate::evidence::Record;
use crate::experiment::witness::Witness;
use crate::experiment::{Basis, Harm, Order};

/// How many random runs of the other order look for a lapse: at least, and at most.
const ATTEMPTS: [usize; 2] = [3, 32];

/// For two runs that have both finished.
pub(super) fn compare(judge: &mut Judge<'_, '_, '_>, runs: &[Witness; 2], are_twins: bool) {
    for (known, run) in judge.pools.lapses.iter_mut().zip(runs) {
        known.extend(run.end.lapses());
    }
    for order in Order::BOTH {
        let [own, other] = order.arrange(&runs[0], &runs[1]);
        // A signal shows in the exit status, and is judged with that.
        let lapses = own.end.lapses().filter(|lapse| lapse.kind != ViolationKind::FatalSignal);
        for lapse in lapses.filter(|&lapse| other.end.occasion_of(lapse).is_none()) {
            let is_explained = judge.pools.lapses[order.other() as usize].contains(&lapse);
            let basis = match judge.case.findings.lapses.contains(&lapse) {
                true => None,
                false if are_twins => Some(Basis::Twin),
                false if is_explained => None,
                false if judge.pools.is_complete => Some(Basis::ExhaustiveSearch),
                false => control(judge, order.other(), lapse),
            };
            if let Some(basis) = basis
                && let Some((failure, record)) = end_at(judge.lab, own, lapse)
            {
                let mut pair = pair_of(judge.fork, runs.each_ref());
                pair.records[order as usize] = record;
                judge.case.findings.lapses.insert(lapse);
                judge.case.findings.add_harm(Harm {
                    violation: Some((failure, order)),
                    basis,
                    pair,
                });
            }
        }
    }
}

/// Why this order is taken not to have the lapse, or `None` if it can.
fn control(judge: &mut Judge<'_, '_, '_>, order: Order, lapse: Lapse) -> Option<Basis> {
    let (lab, known) = (&mut *judge.lab, &mut judge.pools.lapses[order as usize]);
    let (start, allowance) = (judge.fork.run(order), lab.bounds().allowance(Purpose::Control));
    let max_cost = lab.notes.cost + allowance;
    for attempt in 0..ATTEMPTS[1] {
        if known.contains(&lapse) || attempt >= ATTEMPTS[0] && lab.has_passed(max_cost) {
            break;
        }
        let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves);
        known.extend(Witness::play(lab, start, &mut *scheduler).end.lapses());
    }
    if known.contains(&lapse) {
        return None;
    }
    let (mut graph, max_cost) = (Graph::default(), lab.notes.cost + allowance / 2);
    let Ok(root) = graph.explore(lab, start, max_cost) else { return Some(Basis::BoundedSearch) };
    known.extend(graph[root].lapses.iter());
    (!known.contains(&lapse)).then_some(Basis::ExhaustiveSearch)
}

/// The same run, up to where the lapse ends it. `None` if the analysis is stopped first.
fn end_at(lab: &mut Lab<'_>, witness: &Witness, lapse: Lapse) -> Option<(Failure, Record)> {
    let run = run_into_lapse(lab, lapse, &fatal_in(&witness.end, lapse))?;
    let Some(Ending::Violation(violation)) = run.ending() else { return None };
    Some((Failure::of(violation), Record::of(&run)))
}
