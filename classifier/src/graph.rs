//! All schedules from a state, as a graph in which equal states are one node.
//!
//! Each node knows the outcomes that it can still reach. Scheduling is taken to be fair: a cycle is
//! a hang only if nothing leads out of it.

use std::collections::VecDeque;
use std::sync::Arc;

use forebode_engine::consistency::Deviation;
use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_engine::schedule::FORK_WORK;
use forebode_engine::{Move, Output, Pause, ThreadId, fingerprint_of};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::experiment::{Conflict, conflicts};
use crate::lab::{Lab, Run, natural};
use crate::outcome::Outcome;

pub(crate) type NodeId = usize;

#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    by_state: FxHashMap<u64, NodeId>,
    /// The nodes in which both accesses of a race are next.
    pub poised: Vec<(NodeId, Conflict)>,
    /// The moves in which an access misses a write, and the object that it is to.
    pub deviating: Vec<(NodeId, Move, Deviation, Option<Origin>)>,
}

pub(crate) struct Node {
    pub edges: Vec<Edge>,
    /// The move by which the search first came here.
    parent: Option<(NodeId, Move)>,
    pub output: Output,
    /// How the run ends, or hangs, here.
    pub end: Option<Outcome>,
    /// Sorted.
    pub outcomes: Arc<[Outcome]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub step: Step,
    pub to: NodeId,
}

/// A move, as two runs are compared by it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub made: Move,
    pub site: Site,
    pub pause: Pause,
    /// The thread is back in the same state, as one that polls would be.
    pub repeats: bool,
}

impl Step {
    /// Describes the move that `make` makes.
    pub fn of(run: &mut Run, made: Move, make: impl FnOnce(&mut Run) -> Pause) -> Step {
        let (site, before) =
            (run.next_instruction(made.thread), run.thread_fingerprint(made.thread));
        let pause = make(run);
        Step { made, site, pause, repeats: run.thread_fingerprint(made.thread) == before }
    }

    /// Whether this and the same move in the other order part in that only one of them fails. A
    /// thread that polls again has not got past the place where the other failed.
    pub fn fails_unlike(self, other: Step) -> bool {
        let only =
            |a: Step, b: Step| a.pause == Pause::Doomed && b.pause != Pause::Doomed && !b.repeats;
        only(self, other) || only(other, self)
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

/// Equal for runs that have the same past output and the same future.
pub(crate) fn state_key(run: &Run) -> u64 {
    fingerprint_of((run.fingerprint(), run.output().digest(), run.output().unfinished_digest()))
}

/// Calls `visit` with the result of each move that `run` can make, until it returns `None`.
pub(crate) fn for_each_successor(
    lab: &mut Lab<'_>,
    run: &Run,
    mut visit: impl FnMut(&mut Lab<'_>, Step, Run) -> Option<()>,
) -> Option<()> {
    for thread in run.enabled() {
        let (mut choice, mut alternatives) = (0, 1);
        while choice < alternatives {
            let (mut next, made) = (run.clone(), Move { thread, choice });
            let step = Step::of(&mut next, made, |next| {
                let progress = lab.make(next, made);
                alternatives = progress.alternatives;
                progress.pause
            });
            lab.notes.work += FORK_WORK + 8 * run.depth(thread) as u64;
            visit(lab, step, next)?;
            choice += 1;
        }
    }
    Some(())
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds all that `root` can reach, or nothing if that takes the lab's work past `max_work` or
    /// meets a race that is not watched.
    pub fn explore(&mut self, lab: &mut Lab<'_>, root: &Run, max_work: u64) -> Option<NodeId> {
        let (first, poised) = (self.nodes.len(), self.poised.len());
        let explored =
            self.expand(lab, root, max_work).filter(|_| self.settle(lab, root, first).is_some());
        if explored.is_none() {
            self.nodes.truncate(first);
            self.poised.truncate(poised);
            self.deviating.retain(|own| own.0 < first);
            self.by_state.retain(|_, id| *id < first);
        }
        explored
    }

    fn expand(&mut self, lab: &mut Lab<'_>, root: &Run, max_work: u64) -> Option<NodeId> {
        let mut unexpanded = Vec::new();
        let root = self.intern(lab, root.clone(), None, &mut unexpanded)?;
        while let Some((id, run)) = unexpanded.pop() {
            self.poised.extend(conflicts(lab, &run).into_iter().map(|conflict| (id, conflict)));
            for_each_successor(lab, &run, |lab, step, next| {
                for deviation in next.deviations(run.deviation_count()) {
                    let origin = run.memory().object_at(deviation.address).map(|own| own.origin);
                    self.deviating.push((id, step.made, deviation, origin));
                }
                let to = self.intern(lab, next, Some((id, step.made)), &mut unexpanded)?;
                self.nodes[id].edges.push(Edge { step, to });
                (!lab.has_passed(max_work)).then_some(())
            })?;
        }
        Some(root)
    }

    fn intern(
        &mut self,
        lab: &mut Lab<'_>,
        mut run: Run,
        parent: Option<(NodeId, Move)>,
        unexpanded: &mut Vec<(NodeId, Run)>,
    ) -> Option<NodeId> {
        if !lab.take_races(&mut run).iter().all(|race| lab.is_watched(race)) {
            return None;
        }
        let end = run.ending().is_some().then(|| lab.inspect(&mut run));
        let key = end.map_or_else(|| state_key(&run), fingerprint_of);
        let id = *self.by_state.entry(key).or_insert(self.nodes.len());
        if id == self.nodes.len() {
            let (output, outcomes) = (run.output().clone(), Arc::default());
            self.nodes.push(Node { edges: Vec::new(), parent, output, end, outcomes });
            unexpanded.extend(end.is_none().then_some((id, run)));
        }
        Some(id)
    }

    /// Works out the outcomes of the nodes from `first` on, successors first.
    fn settle(&mut self, lab: &mut Lab<'_>, root: &Run, first: NodeId) -> Option<()> {
        let mut shape = DiGraph::<(), ()>::new();
        (first..self.nodes.len()).for_each(|_| _ = shape.add_node(()));
        for (from, node) in self.nodes[first..].iter().enumerate() {
            for to in node.edges.iter().filter_map(|edge| edge.to.checked_sub(first)) {
                shape.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        for component in kosaraju_scc(&shape) {
            let members = || component.iter().map(|index| first + index.index());
            let successors = members().flat_map(|id| &self.nodes[id].edges);
            let mut outcomes = union(successors.map(|edge| &self.nodes[edge.to].outcomes));
            lab.notes.work += outcomes.len() as u64;
            if outcomes.is_empty() {
                let id = members().min()?;
                let end = self.nodes[id].end.or_else(|| self.confirm_hang(lab, root, id))?;
                self.nodes[id].end = Some(end);
                outcomes = [end].into();
            }
            members().for_each(|id| self.nodes[id].outcomes = outcomes.clone());
        }
        Some(())
    }

    /// Nodes ignore the time, so a cycle that looks closed may only be waiting for a long sleep.
    fn confirm_hang(&self, lab: &mut Lab<'_>, root: &Run, id: NodeId) -> Option<Outcome> {
        let outcome = {
            let mut run = self.reach(lab, root, id);
            lab.finish(&mut run, &mut natural())
        };
        outcome.failure().is_some_and(|failure| failure.kind.is_hang()).then_some(outcome)
    }

    /// A run that is in this node. `root` is the one from which the node was found.
    pub fn reach(&self, lab: &mut Lab<'_>, root: &Run, id: NodeId) -> Run {
        let parents =
            std::iter::successors(self.nodes[id].parent, |(id, _)| self.nodes[*id].parent);
        let moves: Vec<Move> = parents.map(|(_, made)| made).collect();
        let mut run = root.clone();
        moves.into_iter().rev().for_each(|made| _ = lab.make(&mut run, made));
        run.observer.take_sightings();
        run
    }

    pub fn edge(&self, from: NodeId, thread: ThreadId) -> Option<Edge> {
        self.nodes[from].edges.iter().find(|edge| edge.step.made.thread == thread).copied()
    }

    /// The fewest moves that lead to an outcome.
    pub fn path_to(&self, from: NodeId, outcome: Outcome) -> Vec<Move> {
        let mut came_by: FxHashMap<NodeId, (NodeId, Move)> = FxHashMap::default();
        let mut queue = VecDeque::from([from]);
        let mut at = from;
        while let Some(id) = queue.pop_front() {
            at = id;
            if self.nodes[id].end == Some(outcome) {
                break;
            }
            for edge in
                self.nodes[id].edges.iter().filter(|edge| self.nodes[edge.to].can_reach(outcome))
            {
                if edge.to != from && !came_by.contains_key(&edge.to) {
                    came_by.insert(edge.to, (id, edge.step.made));
                    queue.push_back(edge.to);
                }
            }
        }
        let back = std::iter::successors(came_by.get(&at), |(id, _)| came_by.get(id));
        let mut moves: Vec<Move> = back.map(|(_, made)| *made).collect();
        moves.reverse();
        moves
    }
}

impl Node {
    pub fn can_reach(&self, outcome: Outcome) -> bool {
        self.outcomes.binary_search(&outcome).is_ok()
    }

    pub fn real_outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.outcomes.iter().copied().filter(|&outcome| outcome != Outcome::Excluded)
    }

    pub fn must_hang(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.failure().is_some_and(|f| f.kind.is_hang()))
    }

    pub fn can_finish(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.is_finished())
    }
}

/// Most nodes add nothing to the largest set among their successors, and then share it.
fn union<'a>(sets: impl Iterator<Item = &'a Arc<[Outcome]>> + Clone) -> Arc<[Outcome]> {
    let largest = sets.clone().max_by_key(|set| set.len()).cloned().unwrap_or_default();
    let others = sets.filter(|set| !Arc::ptr_eq(set, &largest)).flat_map(|set| set.iter());
    let mut all: Vec<Outcome> =
        others.filter(|o| largest.binary_search(o).is_err()).copied().collect();
    if all.is_empty() {
        return largest;
    }
    all.extend_from_slice(&largest);
    all.sort_unstable();
    all.dedup();
    all.into()
}
