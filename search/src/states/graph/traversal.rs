//! Adds the states that one state leads to to a graph, depth first.

use std::sync::Arc;

use forebode_engine::{Move, Pause, ThreadId, fingerprint_of};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Edge, Graph, Node, NodeId};
use crate::states::reduction::Choice;

use crate::scenes::Sequel;
use crate::states::Step;
use crate::{Cut, Lab, Outcome, Pace, Run, Scene, Walk, conflicts, natural, state_key};

/// What a search for one outcome comes to, unless it is cut short.
pub enum Found {
    /// By these moves.
    Path(Vec<Move>),
    /// No schedule leads there.
    Nothing,
}

/// Spares a search for one outcome some states.
pub trait Foresight {
    /// The outcome that is wanted for a state that is known to lead there, and [`Outcome::Excluded`]
    /// for one that is not worth following.
    fn foresee(&self, run: &Run) -> Option<Outcome>;

    /// The threads whose moves are tried. If any is left out, [`Found::Nothing`] proves nothing.
    fn movers(&self, run: &Run) -> Vec<ThreadId> {
        run.enabled().collect()
    }
}

/// What is looked for, if not everything is.
#[derive(Clone, Copy, Default)]
pub(super) struct Quest<'a> {
    pub is_wanted: Option<&'a dyn Fn(Outcome) -> bool>,
    pub foresight: Option<&'a dyn Foresight>,
    /// Whether it goes on after a race whose accesses are no events, though it then misses schedules.
    pub is_casual: bool,
}

/// Why a pass ends before all is explored.
pub(super) enum Halt {
    Cut(Cut),
    /// The reduction has rested on a wrong assumption.
    Stale,
    Found(NodeId),
}

impl From<Cut> for Halt {
    fn from(cut: Cut) -> Halt {
        Halt::Cut(cut)
    }
}

/// A node that has to be expanded, or needs the moves of more threads.
struct Visit {
    node: NodeId,
    run: Run,
    needed: Vec<ThreadId>,
}

/// One pass from a root.
pub(super) struct Traversal<'a, 'b> {
    pub graph: &'a mut Graph,
    pub lab: &'a mut Lab<'b>,
    pub root: &'a Run,
    pub quest: Quest<'a>,
    pub max_cost: u64,
}

impl Traversal<'_, '_> {
    /// Returns the root's node. After an error, the graph has nodes that are not complete.
    pub fn explore(&mut self) -> Result<NodeId, Halt> {
        let (first, begun) = (self.graph.nodes.len(), self.lab.notes.cost);
        let (mut stack, root) = (Vec::new(), self.lab.copy(self.root));
        let root = self.intern(root, None, Vec::new(), &mut stack)?;
        // A pass that is in vain goes on for as long again, to learn more before the next.
        let mut restart_at = None;
        loop {
            while let Some(visit) = stack.pop() {
                let has_ended = self.expand(visit, &mut stack)?;
                let cost = self.lab.notes.cost;
                if self.graph.usage.is_stale
                    && cost >= *restart_at.get_or_insert(2 * cost - begun)
                    && has_ended
                {
                    return Err(Halt::Stale);
                }
            }
            if self.graph.usage.is_stale {
                return Err(Halt::Stale);
            }
            let components = self.components(first);
            self.lab.notes.cost += 16 * components.len() as u64;
            stack = components.iter().filter_map(|nodes| self.neglected(nodes)).collect();
            if stack.is_empty() {
                return components.iter().try_for_each(|nodes| self.settle(nodes)).map(|()| root);
            }
        }
    }

    /// Returns whether one of the moves has ended the run.
    fn expand(&mut self, visit: Visit, stack: &mut Vec<Visit>) -> Result<bool, Halt> {
        let Visit { node, run, mut needed } = visit;
        let is_first = !std::mem::replace(&mut self.graph.nodes[node].is_expanded, true);
        let (mut state, mut has_ended) = (Choice::new(&run), false);
        let (forks, mut must_choose) = (conflicts(self.lab, &run, run.enabled()), is_first);
        loop {
            if std::mem::take(&mut must_choose) {
                needed.extend(match (&self.graph.scene, self.quest.foresight) {
                    (Some(scene), _) => scene.movers(&run, state.active()),
                    // The reduction would never learn what lies beyond a state that is foreseen.
                    (_, Some(foresight)) => foresight.movers(&run),
                    _ => state.choose(self.lab, &mut self.graph.usage),
                });
            }
            needed.retain(|&own| self.graph.edge(node, own).is_none() && state.is_enabled(own));
            let Some(&thread) = needed.iter().min() else { return Ok(has_ended) };
            // Both orders of a race are needed, whatever the reduction makes of the state between.
            let mut rivals = Vec::new();
            for &fork in forks.iter().filter(|fork| fork.threads().contains(&thread)) {
                let rival = fork.threads()[usize::from(fork.threads()[0] == thread)];
                self.graph
                    .poised
                    .extend(self.graph.edge(node, rival).is_none().then_some((node, fork)));
                rivals.push(rival);
            }
            needed.extend(&rivals);
            let ends = self.add_edges((node, &mut state), thread, &rivals, stack)?;
            // An exit takes every other thread's move away.
            if ends && run.fault(thread).is_none() && self.graph.scene.is_none() {
                needed.extend(run.enabled());
            }
            has_ended |= ends;
            must_choose = is_first && state.is_idle(thread);
        }
    }

    /// Makes each move that the thread can, and returns whether one ends the run. The `rivals` are to
    /// move next.
    fn add_edges(
        &mut self,
        (node, state): (NodeId, &mut Choice<'_>),
        thread: ThreadId,
        rivals: &[ThreadId],
        stack: &mut Vec<Visit>,
    ) -> Result<bool, Halt> {
        let (run, mut ends) = (state.run, false);
        let (mut choice, mut alternatives) = (0, 1);
        while choice < alternatives {
            let (mut next, made) = (self.lab.copy(run), Move { thread, choice });
            let step;
            (step, alternatives) = Step::make(self.lab, &mut next, made);
            self.lab.notes.cost += 8 * run.depth(thread) as u64;
            state.teach(self.lab, &mut self.graph.usage, thread, &next);
            for deviation in next.deviations(run.deviation_count()) {
                let origin = run.memory().object_at(deviation.address).map(|own| own.origin);
                self.graph.deviating.push((node, made, deviation, origin));
            }
            let status = next.status(thread);
            let to = self.intern(next, Some((node, step)), rivals.to_vec(), stack)?;
            self.graph.nodes[node].edges.push(Edge { step, to });
            if to == node && alternatives == 1 {
                state.note_idle(thread, status);
            }
            self.lab.check(self.max_cost)?;
            (ends, choice) = (ends || step.pause == Pause::Ended, choice + 1);
        }
        Ok(ends)
    }

    fn intern(
        &mut self,
        mut run: Run,
        parent: Option<(NodeId, Step)>,
        needed: Vec<ThreadId>,
        stack: &mut Vec<Visit>,
    ) -> Result<NodeId, Halt> {
        if let Err(cut) = self.lab.take_watched_races(&mut run)
            && !self.quest.is_casual
        {
            return Err(cut.into());
        }
        let end = match run.ending() {
            Some(_) => Some(self.lab.inspect(&mut run)),
            None => self.quest.foresight.and_then(|own| own.foresee(&run)),
        };
        self.lab.insist_on_end(&run);
        let is_finished = end.is_some_and(Outcome::is_finished);
        let lapses = if is_finished { run.lapses().collect() } else { Arc::default() };
        let (arrivals, sequel) =
            parent.filter(|_| end.is_none()).map_or((0, None), |own| self.follow_scene(&run, own));
        let (end, lapses) = sequel.map_or((end, lapses), |(end, lapses)| (Some(end), lapses));
        let Graph { nodes, by_state, .. } = &mut *self.graph;
        let key = end.map_or_else(|| state_key(&run), |end| fingerprint_of((end, &lapses)));
        let node = *by_state.entry(key).or_insert(nodes.len());
        let is_new = node == nodes.len();
        if is_new {
            let parent = parent.map(|(parent, step)| (parent, step.made));
            nodes.push(Node::new(parent, run.output().clone(), end, lapses));
            nodes[node].arrivals = arrivals;
        }
        let lacks_edges = needed.iter().any(|&thread| self.graph.edge(node, thread).is_none());
        if end.is_none() && (is_new || lacks_edges && self.graph.nodes[node].outcomes.is_empty()) {
            stack.push(Visit { node, run, needed });
        }
        self.check_quest(node).map(|()| node)
    }

    /// Counts the arrivals up to a run that has come from `parent` by this `step`. If its scene ends
    /// there, it also says what becomes of the run.
    fn follow_scene(&mut self, run: &Run, (parent, step): (NodeId, Step)) -> (u32, Option<Sequel>) {
        let Graph { scene, nodes, .. } = &mut *self.graph;
        let Some(Scene { curtain: Some(curtain), sequels, .. }) = scene else {
            return (0, None);
        };
        let thread = step.made.thread;
        let has_arrived = step.pause == Pause::BeforeAction && curtain.is_arrival(run, thread);
        let arrivals = nodes[parent].arrivals + u32::from(has_arrived);
        (
            arrivals,
            (arrivals == curtain.arrivals).then(|| sequels.of(self.lab, run, (thread, curtain))),
        )
    }

    fn check_quest(&self, node: NodeId) -> Result<(), Halt> {
        let is_met =
            self.graph[node].end.zip(self.quest.is_wanted).is_some_and(|(end, it)| it(end));
        if is_met { Err(Halt::Found(node)) } else { Ok(()) }
    }

    /// The strongly connected components of the nodes from `first` on, successors first.
    fn components(&self, first: NodeId) -> Vec<Vec<NodeId>> {
        let (nodes, mut shape) = (&self.graph.nodes[first..], DiGraph::<(), ()>::new());
        nodes.iter().for_each(|_| _ = shape.add_node(()));
        for (from, node) in nodes.iter().enumerate() {
            for to in node.edges.iter().filter_map(|edge| edge.to.checked_sub(first)) {
                shape.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        let members = |component: Vec<NodeIndex>| {
            let mut ids: Vec<NodeId> = component.iter().map(|own| first + own.index()).collect();
            ids.sort_unstable();
            ids
        };
        kosaraju_scc(&shape).into_iter().map(members).collect()
    }

    /// A cycle that nothing but a failure leads out of may only look so because the reduction has
    /// left some threads out. Returns a visit that moves them.
    fn neglected(&mut self, component: &[NodeId]) -> Option<Visit> {
        let (graph, node) = (&*self.graph, component[0]);
        let mut edges = component.iter().flat_map(|&id| &graph[id].edges);
        let stays = |edge: &Edge| {
            component.binary_search(&edge.to).is_ok() || edge.step.pause == Pause::Ended
        };
        let is_cycle = component.len() > 1 || graph[node].edges.iter().any(|edge| edge.to == node);
        if !is_cycle || graph.scene.is_some() || graph[node].is_exhausted || !edges.all(stays) {
            return None;
        }
        let run = graph.reach(self.lab, self.root, node);
        self.graph.nodes[node].is_exhausted = true;
        Some(Visit { node, needed: run.enabled().collect(), run })
    }

    /// Works out the outcomes of a component, once those of its successors are known.
    fn settle(&mut self, component: &[NodeId]) -> Result<(), Halt> {
        let graph = &*self.graph;
        let successors = component.iter().flat_map(|&id| &graph[id].edges);
        let mut outcomes = union(successors.clone().map(|edge| &graph[edge.to].outcomes));
        let nodes = successors.map(|edge| edge.to).chain([component[0]]);
        let lapses = union(nodes.map(|id| &graph[id].lapses));
        self.lab.notes.cost += outcomes.len() as u64;
        if outcomes.is_empty() {
            let node = component[0];
            let end = self.graph[node].end.or_else(|| self.confirm_hang(node));
            let end = end.ok_or(Cut::Allowance)?;
            (self.graph.nodes[node].end, outcomes) = (Some(end), [end].into());
            self.check_quest(node)?;
        }
        for &id in component {
            let node = &mut self.graph.nodes[id];
            (node.outcomes, node.lapses) = (outcomes.clone(), lapses.clone());
        }
        Ok(())
    }

    /// Nodes ignore the time, so a cycle that looks closed may only be waiting for a long sleep.
    fn confirm_hang(&mut self, node: NodeId) -> Option<Outcome> {
        let run = self.graph.reach(self.lab, self.root, node);
        let outcome = Walk::at(Pace::Events, self.lab, run).finish(self.lab, &mut natural());
        outcome.failure().is_some_and(|failure| failure.kind.is_hang()).then_some(outcome)
    }
}

/// Most nodes add nothing to the largest set among their successors, and then share it.
fn union<'a, T: Copy + Ord + 'a>(sets: impl Iterator<Item = &'a Arc<[T]>> + Clone) -> Arc<[T]> {
    let largest = sets.clone().max_by_key(|set| set.len()).cloned().unwrap_or_default();
    let others = sets.filter(|set| !Arc::ptr_eq(set, &largest)).flat_map(|set| set.iter());
    let mut all: Vec<T> = others.filter(|o| largest.binary_search(o).is_err()).copied().collect();
    if all.is_empty() {
        return largest;
    }
    all.extend_from_slice(&largest);
    all.sort_unstable();
    all.dedup();
    all.into()
}
