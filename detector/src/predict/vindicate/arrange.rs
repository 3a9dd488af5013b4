//! Puts the events of a constraint graph in one order. The graph has only what is necessary, so
//! the rules of locks and last writers are checked again, and this can get stuck.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use rustc_hash::FxHashMap;

use super::constraints::Constraints;
use crate::predict::trace::{Action, EventId, Hold};

/// Always takes the event that was earliest in the trace, of those that can come next.
pub(super) fn arrange(constraints: &Constraints<'_>) -> Option<Vec<EventId>> {
    let Constraints { needs, graph, .. } = constraints;
    let trace = needs.trace;
    let writer_of = |node: NodeIndex| {
        let event = &trace[graph[node]];
        let is_causal_read =
            matches!(event.action, Action::Read(_)) && needs.is_causal(graph[node]);
        is_causal_read.then(|| constraints.node(event.writer()?)).flatten()
    };
    let mut readers = vec![0u32; graph.node_count()];
    graph.node_indices().filter_map(writer_of).for_each(|writer| readers[writer.index()] += 1);
    let blockers = |node| graph.neighbors_directed(node, Incoming).count();
    let mut blockers: Vec<usize> = graph.node_indices().map(blockers).collect();

    let mut ready: BTreeSet<NodeIndex> = graph.externals(Incoming).collect();
    let mut holds: Vec<Hold> = needs.inherited_sections().map(|section| section.hold).collect();
    // For each variable, how many causal reads of its present value are still to come.
    let mut unread: FxHashMap<u32, u32> = FxHashMap::default();
    let mut order = Vec::with_capacity(graph.node_count());
    while order.len() < graph.node_count() {
        let node = *ready.iter().find(|&&node| match trace[graph[node]].action {
            Action::Acquire(hold) => !holds.iter().any(|other| other.excludes(hold)),
            Action::Write(variable) => unread.get(&variable).is_none_or(|&count| count == 0),
            _ => true,
        })?;
        match trace[graph[node]].action {
            Action::Acquire(hold) => holds.push(hold),
            Action::Release(lock) => {
                _ = holds.swap_remove(holds.iter().position(|it| it.lock == lock)?)
            }
            Action::Write(variable) => _ = unread.insert(variable, readers[node.index()]),
            Action::Read(variable) if writer_of(node).is_some() => *unread.get_mut(&variable)? -= 1,
            _ => {}
        }
        order.push(graph[node]);
        ready.remove(&node);
        for next in graph.neighbors(node) {
            blockers[next.index()] -= 1;
            ready.extend((blockers[next.index()] == 0).then_some(next));
        }
    }
    Some(order)
}
