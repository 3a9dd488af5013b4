//! Compares the two orders of a fork over all their schedules, where that is cheap.
//!
//! The graph only points at suspects. Each is then run for real and judged like any other pair.

use std::borrow::Borrow;
use std::collections::VecDeque;

use forebode_engine::{Lapse, Move, Pause, fingerprint_of};
use forebode_search::{Conflict, Edge, Failure, Graph, Lab, Node, NodeId, Outcome, conflicts};
use rustc_hash::FxHashSet;

use super::fork::Fork;
use super::judge::{Judge, Pools};
use super::witness::Witness;
use super::{Basis, Case, Harm, Order};

/// What looking at one pair of nodes costs.
const PAIR_WORK: u64 = 15;
/// Suspects that turn out to differ only in readings of the clock are followed up this often.
const MAX_ACQUITTALS: u32 = 12;

/// A schedule of one order that may show harm.
struct Suspect {
    order: Order,
    moves: Vec<Move>,
    failure: Option<Failure>,
    is_hanging_twin: bool,
}

impl Suspect {
    fn new(order: Order, moves: Vec<Move>, failure: Option<Failure>) -> Suspect {
        Suspect { order, moves, failure, is_hanging_twin: false }
    }
}

/// A fork, as a graph has it.
pub(super) struct Orders {
    /// The states after both accesses, in each order.
    pub nodes: [NodeId; 2],
    pub fails_unlike: bool,
    /// Tells it from other forks.
    pub key: u64,
    /// It is run for real even if the graph shows no difference.
    pub is_sampled: bool,
}

/// The comparisons of one race's forks within one graph.
pub(super) struct Comparisons<'j, 'a, 'c> {
    pub lab: &'j mut Lab<'a>,
    pub case: &'j mut Case<'c>,
    /// The pairs of nodes that have been searched for twins.
    visited: FxHashSet<[NodeId; 2]>,
    acquittals: u32,
}

/// `graph` has all schedules of the program, or of a scene.
pub(super) fn compare_all_forks(lab: &mut Lab<'_>, case: &mut Case<'_>, graph: &Graph) {
    let is_real = |&&(node, conflict): &&(NodeId, Conflict)| {
        conflict.race == case.race && !has_excluded_order(graph, node, conflict)
    };
    let poised: Vec<_> = graph.poised.iter().filter(is_real).collect();
    // Real runs are evidence, and the search for other inputs learns from them.
    let sample_interval = poised.len().div_ceil(super::pairs_wanted(lab).max(2) - 1).max(1);
    case.findings.forks += poised.len();
    let start = graph.start(lab).fingerprint();
    let mut comparisons = Comparisons::new(lab, case);
    for (index, &&(node, conflict)) in poised.iter().enumerate() {
        let Some((nodes, fails_unlike)) = both_orders(graph, node, conflict) else { continue };
        let is_sampled = index % sample_interval == 0 || index + 1 == poised.len();
        let key = fingerprint_of((start, node, conflict.threads()));
        comparisons.compare(graph, Orders { nodes, fails_unlike, key, is_sampled }, |lab, case| {
            let run = graph.reach(lab, graph.start(lab), node);
            let mut found = conflicts(lab, &run, conflict.threads()).into_iter();
            Fork::new(lab, case, &run, found.find(|found| found.race == conflict.race)?)
        });
        if comparisons.case.is_settled() || comparisons.lab.is_stopped() {
            break;
        }
    }
}

impl<'j, 'a, 'c> Comparisons<'j, 'a, 'c> {
    pub fn new(lab: &'j mut Lab<'a>, case: &'j mut Case<'c>) -> Self {
        Comparisons { lab, case, visited: FxHashSet::default(), acquittals: 0 }
    }

    /// `make_fork` is called only if something is to be run for real.
    pub fn compare<F: Borrow<Fork>>(
        &mut self,
        graph: &Graph,
        Orders { nodes, fails_unlike, key, is_sampled }: Orders,
        make_fork: impl FnOnce(&mut Lab<'a>, &mut Case<'c>) -> Option<F>,
    ) {
        let is_sampled = is_sampled && self.case.wants_exhibit;
        let mut suspects = Vec::new();
        if nodes[0] != nodes[1] && self.acquittals < MAX_ACQUITTALS {
            suspects.extend(self.twins(graph, nodes, fails_unlike));
            suspects.extend(self.one_sided_outcomes(graph, nodes));
            suspects.extend(self.one_sided_lapses(graph, nodes));
        }
        let unknown =
            Order::BOTH.into_iter().find(|&o| graph[nodes[o as usize]].can_reach(Outcome::Unknown));
        let to = |order: Order, outcome| {
            Suspect::new(order, graph.path_to(nodes[order as usize], outcome), None)
        };
        let mut others = Vec::new();
        others.extend(
            unknown
                .filter(|_| nodes[0] != nodes[1] && self.case.findings.doubt.is_none())
                .map(|o| to(o, Outcome::Unknown)),
        );
        if is_sampled || self.case.lacks_exhibit() {
            others.extend(finish_of(graph, nodes[0]).map(|outcome| to(Order::Primary, outcome)));
        }
        // The graph knows no time, and only the slower order's follower shows a missed deadline.
        if is_sampled && !self.lab.scenario.duration.is_zero() {
            others.extend(finish_of(graph, nodes[1]).map(|outcome| to(Order::Alternate, outcome)));
        }
        if is_sampled && self.lab.scenario.has_input() {
            let unfinished = graph[nodes[0]].outcomes.iter().filter(|o| o.failure().is_some());
            others.extend(unfinished.map(|&outcome| to(Order::Primary, outcome)));
        }
        if suspects.is_empty() && others.is_empty() {
            let [primary, alternate] = nodes.map(|node| &graph[node]);
            // Accesses that fail in either order say nothing for the race.
            let is_doomed = || {
                primary.edges.iter().any(|edge| edge.step.pause == Pause::Ended)
                    && !primary.can_finish()
            };
            if nodes[0] == nodes[1] && !is_doomed()
                || primary.real_outcomes().eq(alternate.real_outcomes()) && primary.can_finish()
            {
                self.case.add_witness(self.lab, key);
            } else if is_sampled {
                // Making it shows which races had to come first, and so may be the cause of both failures.
                make_fork(self.lab, self.case);
            }
            return;
        }

        let Some(fork) = make_fork(self.lab, self.case) else { return };
        let fork: &Fork = fork.borrow();
        let reached = nodes.map(|node| graph[node].outcomes.iter().copied().collect());
        let lapses = nodes.map(|node| graph[node].lapses.iter().copied().collect());
        let reached = if graph.has_real_outcomes() { reached } else { Default::default() };
        let is_complete = graph.has_all_schedules();
        let mut pools = Pools { reached, lapses, is_complete, ..Pools::default() };
        let count = suspects.len();
        for (index, Suspect { order, moves, failure, is_hanging_twin }) in
            suspects.into_iter().chain(others).enumerate()
        {
            let leader = Witness::along(self.lab, fork.run(order), &moves);
            pools.has_hanging_twin = is_hanging_twin && !leader.end.has_read_clock();
            // A bystander is acquitted for a reason that need not hold of the next suspect.
            let is_counted =
                index < count && (leader.end.has_read_clock() || !leader.end.is_relaxed());
            Judge { lab: self.lab, case: self.case, fork, pools: &mut pools }
                .compare(order, leader);
            let is_shown = |harm: &Harm| is_complete || harm.basis == Basis::Twin;
            self.acquittals +=
                u32::from(is_counted && !self.case.findings.harm(failure).is_some_and(is_shown));
        }
    }

    /// Whether harm of this kind would be news.
    fn wants(&self, failure: Option<Failure>, basis: Basis) -> bool {
        let is_outranked = failure.is_none() && self.case.findings.is_violated();
        !is_outranked && self.case.findings.harm(failure).is_none_or(|known| known.basis < basis)
    }

    /// Ways to end that only one order has.
    fn one_sided_outcomes(&self, graph: &Graph, nodes: [NodeId; 2]) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        let basis =
            if graph.has_all_schedules() { Basis::ExhaustiveSearch } else { Basis::BoundedSearch };
        for order in Order::BOTH {
            let [own, other] = order.arrange(nodes[0], nodes[1]);
            let unmatched = |outcome: &Outcome| !graph[other].can_reach(*outcome);
            let violations = graph[own]
                .outcomes
                .iter()
                .filter(|o| o.failure().is_some())
                .filter(|o| unmatched(o));
            let finishes =
                graph[own].outcomes.iter().filter(|o| o.is_finished()).filter(|o| unmatched(o));
            let finish = finishes.map(|&outcome| (graph.path_to(own, outcome), outcome)).take(16);
            // Fingerprints order outcomes by chance, and schedules do not.
            let finish = finish.min_by_key(|(moves, _)| {
                moves.iter().map(|m| (m.thread, m.choice)).collect::<Vec<_>>()
            });
            let instead =
                if graph[other].can_finish() { None } else { graph[other].outcomes[0].failure() };
            for &outcome in violations {
                if self.wants(outcome.failure(), basis) {
                    suspects.push(Suspect::new(
                        order,
                        graph.path_to(own, outcome),
                        outcome.failure(),
                    ));
                }
            }
            if self.wants(instead, basis) {
                suspects.extend(finish.map(|(moves, _)| Suspect::new(order, moves, instead)));
            }
        }
        suspects
    }

    /// Likewise for what a run carries on after.
    fn one_sided_lapses(&self, graph: &Graph, nodes: [NodeId; 2]) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for order in Order::BOTH {
            let [own, other] = order.arrange(nodes[0], nodes[1]);
            let is_news = |lapse: &&Lapse| {
                !graph[other].lapses.contains(lapse) && !self.case.findings.lapses.contains(lapse)
            };
            let lapse =
                graph[own].lapses.iter().find(is_news).filter(|_| graph[other].can_finish());
            suspects.extend(
                lapse.map(|&lapse| Suspect::new(order, graph.path_to_lapse(own, lapse), None)),
            );
        }
        suspects
    }

    /// Makes the same moves from both nodes, for as long as they are the same actions.
    fn twins(&mut self, graph: &Graph, start: [NodeId; 2], fails_unlike: bool) -> Vec<Suspect> {
        let mut suspects: Vec<Suspect> = Vec::new();
        // Each entry has the index of the one before it, and the move between them.
        let mut trail: Vec<(usize, Option<Move>)> = vec![(0, None)];
        let mut queue = VecDeque::from([(start, 0, fails_unlike)]);
        while let Some((nodes, index, fails_unlike)) = queue.pop_front() {
            if nodes[0] == nodes[1]
                || self.lab.is_stopped()
                || !(fails_unlike || self.visited.insert(nodes))
            {
                continue;
            }
            self.lab.notes.cost += PAIR_WORK;
            if let Some((order, outcome, failure)) = twin_at(graph, nodes, fails_unlike)
                && self.wants(failure, Basis::Twin)
                && suspects.iter().all(|suspect| suspect.failure != failure)
            {
                let back =
                    std::iter::successors(Some(trail[index]), |&(before, _)| Some(trail[before]));
                let mut moves: Vec<Move> = back.map_while(|entry| entry.1).collect();
                moves.reverse();
                moves.extend(graph.path_to(nodes[order as usize], outcome));
                let is_hanging_twin = failure.is_some() && !fails_unlike;
                suspects.push(Suspect { order, moves, failure, is_hanging_twin });
            }
            for ours in graph[nodes[0]].edges.iter().filter(|_| !fails_unlike) {
                let is_alike = |theirs: &&Edge| {
                    (theirs.step.made, theirs.step.site) == (ours.step.made, ours.step.site)
                        && (theirs.step.pause == Pause::Blocked)
                            == (ours.step.pause == Pause::Blocked)
                };
                if let Some(theirs) = graph[nodes[1]].edges.iter().find(is_alike) {
                    trail.push((index, Some(ours.step.made)));
                    queue.push_back((
                        [ours.to, theirs.to],
                        trail.len() - 1,
                        ours.step.fails_unlike(theirs.step),
                    ));
                }
            }
        }
        suspects
    }
}

/// The nodes after both accesses, and whether only one order has failed by then.
fn both_orders(graph: &Graph, node: NodeId, conflict: Conflict) -> Option<([NodeId; 2], bool)> {
    let in_order = |[first, second]: [_; 2]| {
        let first = graph.edge(node, first)?;
        Some((first, graph.edge(first.to, second)?))
    };
    let [a, b] = conflict.threads();
    let ((a_first, b_second), (b_first, a_second)) = (in_order([a, b])?, in_order([b, a])?);
    let fails_unlike =
        a_first.step.fails_unlike(a_second.step) || b_first.step.fails_unlike(b_second.step);
    Some(([b_second.to, a_second.to], fails_unlike))
}

/// Whether assumptions rule one order out, so that there is nothing to compare. A failure in the
/// other order still counts.
fn has_excluded_order(graph: &Graph, node: NodeId, conflict: Conflict) -> bool {
    both_orders(graph, node, conflict).is_some_and(|(nodes, _)| {
        nodes.iter().any(|&node| graph[node].real_outcomes().next().is_none())
            && nodes.iter().all(|&node| graph[node].real_outcomes().all(Outcome::is_finished))
    })
}

/// The finish that the first edges lead to.
fn finish_of(graph: &Graph, node: NodeId) -> Option<Outcome> {
    let mut seen = FxHashSet::default();
    let mut stack = vec![node];
    while let Some(id) = stack.pop() {
        if let Some(end) = graph[id].end.filter(|end| end.is_finished()) {
            return Some(end);
        }
        let onward = graph[id].edges.iter().rev().map(|edge| edge.to);
        stack.extend(onward.filter(|&to| graph[to].can_finish() && seen.insert(to)));
    }
    None
}

/// If runs that came alike to these nodes are twins: which order is to lead, to which outcome, and
/// the violation that this would show.
fn twin_at(
    graph: &Graph,
    nodes: [NodeId; 2],
    fails_unlike: bool,
) -> Option<(Order, Outcome, Option<Failure>)> {
    let [primary, alternate] = nodes.map(|node| &graph[node]);
    if fails_unlike {
        // The survivor leads, to an end that shows it has escaped.
        return Order::BOTH.into_iter().find_map(|survivor| {
            let [own, other] = survivor.arrange(primary, alternate);
            let imminent = |node: &Node| -> Vec<Outcome> {
                node.edges
                    .iter()
                    .filter(|edge| edge.step.pause == Pause::Ended)
                    .filter_map(|edge| graph[edge.to].end)
                    .collect()
            };
            let fatal = imminent(other)
                .into_iter()
                .find(|end| end.failure().is_some() && !imminent(own).contains(end))?;
            let another = || {
                own.real_outcomes().find(|&outcome| outcome != fatal && outcome != Outcome::Unknown)
            };
            let escape = finish_of(graph, nodes[survivor as usize]).or_else(another);
            // Or else another thread fails in the same way later.
            let escape = escape.or(own.can_reach(fatal).then_some(fatal))?;
            Some((survivor, escape, fatal.failure()))
        });
    }
    let hangs_alone = |survivor: Order| {
        let [own, other] = survivor.arrange(primary, alternate);
        let hang = other.outcomes[0].failure().filter(|_| own.can_finish() && other.must_hang())?;
        Some((survivor, finish_of(graph, nodes[survivor as usize])?, Some(hang)))
    };
    let differing = || {
        let have_finished =
            primary.end.zip(alternate.end).is_some_and(|(a, b)| a.is_finished() && b.is_finished());
        (have_finished || primary.output.contradicts(&alternate.output)).then_some(())?;
        let failure = || primary.real_outcomes().find(|outcome| outcome.failure().is_some());
        Some((Order::Primary, finish_of(graph, nodes[0]).or_else(failure)?, None))
    };
    Order::BOTH.into_iter().find_map(hangs_alone).or_else(differing)
}
