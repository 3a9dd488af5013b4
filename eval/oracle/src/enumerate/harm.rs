//! The definition of harm, applied to every state in which two conflicting accesses are next.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Graph, Node, NodeId, Outcome, THREADS};
use super::machine::Step;
use super::search::reachable;
use super::{Class, Pair, Races, unordered};
use crate::program::Site;

/// The two states that one order and the other have reached.
type Orders = (NodeId, NodeId);

/// The class of each pair that races.
pub fn classes(graph: &Graph) -> Races {
    let forks = forks(graph);
    let pairs = unordered::pairs(graph).into_iter().chain(forks.keys().copied());
    let mut races = Races::from_iter(pairs.map(|pair| (pair, Class::SingleOrdering)));
    let racing = races.keys().flat_map(|pair| [pair.0, pair.1]).collect();
    races.extend(forks.iter().map(|(&pair, forks)| (pair, class_of(graph, forks, &racing))));
    races
}

fn forks(graph: &Graph) -> BTreeMap<Pair<Site>, Vec<Orders>> {
    let mut forks = BTreeMap::<_, Vec<_>>::new();
    for node in &graph.nodes {
        let access_of = |thread| Some((thread, graph.machine.next_access(&node.state, thread)?));
        let next: Vec<_> = THREADS.filter_map(access_of).collect();
        let run = |first, second| graph.nodes[node.after(first)?].after(second);
        for (index, &(one, a)) in next.iter().enumerate() {
            for &(other, b) in next[..index].iter().filter(|(_, b)| a.conflicts_with(*b)) {
                // If the block is freed already, either access ends the run, and there is no order.
                let orders = run(one, other).zip(run(other, one));
                forks.entry(Pair::new(a.site, b.site)).or_default().extend(orders);
            }
        }
    }
    forks
}

fn class_of(graph: &Graph, forks: &[Orders], racing: &BTreeSet<Site>) -> Class {
    let nodes = |&(one, other): &Orders| (&graph.nodes[one], &graph.nodes[other]);
    let twins = reachable(forks.iter().copied(), |orders| onward_twins(graph, orders, racing));
    let either_fails_alone = |orders @ &(one, other): &Orders| {
        let (first, second) = nodes(orders);
        fails_alone(graph, first, other) || fails_alone(graph, second, one)
    };

    if forks.iter().map(nodes).any(|(one, other)| endings(one) != endings(other))
        || twins.iter().any(either_fails_alone)
    {
        Class::SpecViolated
    } else if forks.iter().map(nodes).any(|(one, other)| one.outcomes != other.outcomes)
        || twins.iter().map(nodes).any(|(one, other)| write_different_bytes(one, other))
    {
        Class::OutputDiffers
    } else {
        Class::Harmless
    }
}

/// The twins that are one step on. A thread makes the same step in both or, where it has taken
/// different branches, a step in one that is no racing access, synchronisation or output.
fn onward_twins(graph: &Graph, orders: Orders, racing: &BTreeSet<Site>) -> Vec<Orders> {
    let (one, other) = (&graph.nodes[orders.0], &graph.nodes[orders.1]);
    let mut onward = Vec::new();
    for thread in THREADS {
        let unnoticed = |node: &Node| {
            let access = graph.machine.next_access(&node.state, thread)?;
            node.after(thread).filter(|_| !racing.contains(&access.site))
        };
        if one.state.position(thread) == other.state.position(thread) {
            onward.extend(one.after(thread).zip(other.after(thread)));
        } else {
            onward.extend(unnoticed(one).map(|next| (next, orders.1)));
            onward.extend(unnoticed(other).map(|next| (orders.0, next)));
        }
    }
    onward
}

/// Each violation that it can end in, and `None` if it can finish.
fn endings(node: &Node) -> BTreeSet<Option<&Outcome>> {
    let is_violation = |outcome: &&Outcome| !matches!(outcome, Outcome::Finished(_));
    node.outcomes.iter().map(|outcome| Some(outcome).filter(is_violation)).collect()
}

/// The threads that are about to do the same thing in both.
fn in_step(one: &Node, other: &Node) -> impl Iterator<Item = usize> {
    THREADS.filter(|&thread| one.state.position(thread) == other.state.position(thread))
}

fn write_different_bytes(one: &Node, other: &Node) -> bool {
    in_step(one, other).any(|thread| match (&one.steps[thread], &other.steps[thread]) {
        (Step::Moves { output: a, .. }, Step::Moves { output: b, .. }) => a != b,
        _ => false,
    })
}

/// A twin that is bound to meet the same failure a little later has not escaped it.
fn fails_alone(graph: &Graph, node: &Node, twin: NodeId) -> bool {
    let twin_gets_past = |thread| {
        let is_past =
            |id: NodeId| graph.nodes[id].state.position(thread) > node.state.position(thread);
        let successors = |id: NodeId| THREADS.filter_map(move |any| graph.nodes[id].after(any));
        reachable([twin], successors).into_iter().any(is_past)
    };
    let fails = |&thread: &usize| matches!(node.steps[thread], Step::Fails);
    THREADS.filter(fails).any(twin_gets_past) || node.is_hang() && graph.nodes[twin].can_finish()
}
