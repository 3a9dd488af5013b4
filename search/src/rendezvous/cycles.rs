//! Finds the locks that threads take in a cycle, each holding one as it takes the next.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::{astar, tarjan_scc};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::timeline::{Moment, Timeline, Window};

/// A cycle is looked for through so many pairs of locks, and so many of the shortest are kept.
const MAX_PAIRS: usize = 64;
const MAX_CYCLES: usize = 4;

/// By a lock that is held and one that is taken meanwhile, the first such moment of each thread.
type Nestings = BTreeMap<(u64, u64), Vec<Moment>>;

/// Each window ends with the event at which its thread asks for the lock of another.
pub(super) fn find(timeline: &Timeline) -> Vec<Vec<Window>> {
    let nestings = nestings(timeline);
    let graph = DiGraphMap::<u64, ()>::from_edges(nestings.keys());
    let numbered = tarjan_scc(&graph).into_iter().enumerate();
    let component = FxHashMap::from_iter(
        numbered.flat_map(|(number, locks)| locks.into_iter().map(move |own| (own, number))),
    );
    let is_on_cycle = |(held, taken): &(u64, u64)| component[held] == component[taken];
    let mut pairs = Vec::from_iter(nestings.keys().copied().filter(is_on_cycle));
    pairs.sort_by_key(|&(held, taken)| !graph.contains_edge(taken, held));
    let cycle_through = |(held, taken)| {
        let (_, way_back) = astar(&graph, taken, |own| own == held, |_| 1, |_| 0)?;
        let mut moments = BTreeMap::new();
        for pair in [held].iter().chain(&way_back).copied().zip(way_back.iter().copied()) {
            let &(thread, index) =
                nestings[&pair].iter().find(|own| !moments.contains_key(&own.0))?;
            moments.insert(thread, index);
        }
        Some((moments.len(), moments))
    };
    let cycles = BTreeSet::from_iter(pairs.into_iter().take(MAX_PAIRS).filter_map(cycle_through));
    let shortest = cycles.into_iter().take(MAX_CYCLES).map(|own| own.1.into_iter());
    shortest.map(|moments| moments.map(|own| timeline.window(own, 0)).collect()).collect()
}

fn nestings(timeline: &Timeline) -> Nestings {
    let mut nestings = Nestings::new();
    for (moment, event, next) in timeline.legs() {
        for &taken in next.locks.iter().filter(|own| !event.locks.contains(own)) {
            for &held in &event.locks {
                let moments = nestings.entry((held, taken)).or_default();
                moments
                    .extend(moments.last().is_none_or(|own| own.0 != moment.0).then_some(moment));
            }
        }
    }
    nestings
}
