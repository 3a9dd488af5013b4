//! All schedules from a state, as a graph in which equal states are one node.
//!
//! Each node knows the outcomes that it can still reach. Scheduling is taken to be fair: a cycle is
//! a hang only if nothing leads out of it.

mod traversal;

use std::collections::VecDeque;
use std::sync::Arc;

use forebode_engine::consistency::Deviation;
use forebode_engine::memory::Origin;
use forebode_engine::{Lapse, Move, Output, ThreadId};
use rustc_hash::FxHashMap;

use super::Step;
use crate::usage::Usage;
use crate::{Conflict, Cut, Lab, Outcome, Run, Scene};
pub use traversal::{Foresight, Found};
use traversal::{Halt, Quest, Traversal};

/// Indexes a [`Graph`]. Nodes are numbered in the order in which they were found.
pub type NodeId = usize;

/// The states that have been explored, and the moves between them. It keeps no runs:
/// [`Graph::reach`] makes one again.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_state: FxHashMap<u64, NodeId>,
    usage: Usage,
    /// If it has only the schedules of a scene.
    scene: Option<Scene>,

    /// The nodes in which both accesses of a race are next.
    pub poised: Vec<(NodeId, Conflict)>,
    /// The moves in which an access misses a write, and the object that it is to.
    pub deviating: Vec<(NodeId, Move, Deviation, Option<Origin>)>,
}

/// One state, however many schedules lead to it.
pub struct Node {
    /// The moves that were made from here. Those that the reduction shows to be needless are left
    /// out.
    pub edges: Vec<Edge>,
    /// The move by which the search first came here.
    parent: Option<(NodeId, Move)>,
    /// What the program had printed when the search first came here.
    pub output: Output,
    /// How the run ends, or hangs, here.
    pub end: Option<Outcome>,
    /// Sorted. It is empty only while the node is being explored.
    pub outcomes: Arc<[Outcome]>,
    /// Those of the runs that finish from here, sorted.
    pub lapses: Arc<[Lapse]>,
    /// Whether it has the moves that the reduction has chosen.
    is_expanded: bool,
    /// Whether it has been given all moves, to get out of a cycle.
    is_exhausted: bool,
    /// How often a scene's opener had come to its place, on the way by which the search came here.
    arrivals: u32,
}

/// A move from one state to another.
#[derive(Clone, Copy)]
pub struct Edge {
    /// Which thread moves, from where, and why it pauses again.
    pub step: Step,
    /// The state after the move. It is the same node if the move changes nothing.
    pub to: NodeId,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    /// One that is to have only the schedules of a scene.
    pub fn of_scene(scene: Scene) -> Graph {
        Graph { scene: Some(scene), ..Graph::default() }
    }

    /// One for the same schedules, with no states.
    pub fn emptied(self) -> Graph {
        Graph { scene: self.scene, ..Graph::default() }
    }

    /// Adds all that the start of its scene, or else of the program, can reach.
    pub fn explore_all(&mut self, lab: &mut Lab<'_>, max_cost: u64) -> Result<(), Cut> {
        let start = self.start(lab).clone();
        self.explore(lab, &start, max_cost)?;
        let fits = self.scene.as_ref().is_none_or(|scene| scene.fits(&self.usage));
        fits.then_some(()).ok_or(Cut::Allowance)
    }

    /// The state from which [`Graph::explore_all`] begins.
    pub fn start<'a>(&'a self, lab: &Lab<'a>) -> &'a Run {
        self.scene.as_ref().map_or(&lab.scenario.start, |scene| &scene.start)
    }

    /// Whether an outcome that a node does not have is one that its state cannot reach.
    pub fn has_all_schedules(&self) -> bool {
        self.scene.is_none()
    }

    /// Whether the outcomes of its nodes are those of whole runs, and not only comparable with each other.
    pub fn has_real_outcomes(&self) -> bool {
        self.scene.as_ref().is_none_or(Scene::is_whole_run)
    }

    /// How many it has.
    pub fn states(&self) -> usize {
        self.nodes.len()
    }

    /// Adds all that `root` can reach, and returns its node. If the lab's cost would pass `max_cost`
    /// first, it adds nothing.
    pub fn explore(&mut self, lab: &mut Lab<'_>, root: &Run, max_cost: u64) -> Result<NodeId, Cut> {
        self.traverse(lab, root, Quest::default(), max_cost)
    }

    /// Looks for a schedule from `root` to an outcome that `is_wanted`.
    pub fn find(
        lab: &mut Lab<'_>,
        root: &Run,
        is_wanted: &dyn Fn(Outcome) -> bool,
        foresight: Option<&dyn Foresight>,
        max_cost: u64,
    ) -> Result<Found, Cut> {
        let (mut graph, quest) =
            (Graph::default(), Quest { is_wanted: Some(is_wanted), foresight, is_casual: false });
        let node = graph.traverse(lab, root, quest, max_cost)?;
        match graph[node].end {
            Some(end) if is_wanted(end) => Ok(Found::Path(graph.moves_to(node))),
            // A run that was given up might have come there.
            _ if graph[node].can_reach(Outcome::Unknown) => Err(Cut::Allowance),
            _ => Ok(Found::Nothing),
        }
    }

    /// Goes through the states that the `foresight` allows, only for what they show to it and to the lab.
    pub(crate) fn wander(lab: &mut Lab<'_>, root: &Run, foresight: &dyn Foresight, max_cost: u64) {
        let quest = Quest { is_wanted: None, foresight: Some(foresight), is_casual: true };
        // It makes no claim, so what it has met stands however it ends.
        _ = Graph::default().traverse(lab, root, quest, max_cost);
    }

    /// Returns the node that the quest is for, or else the root's.
    fn traverse(
        &mut self,
        lab: &mut Lab<'_>,
        root: &Run,
        quest: Quest<'_>,
        max_cost: u64,
    ) -> Result<NodeId, Cut> {
        let (first, poised) = (self.nodes.len(), self.poised.len());
        if first == 0 {
            self.usage.absorb(lab.scenario.coverage.usage.clone());
        }
        loop {
            self.usage.begin_pass();
            let halt = match (Traversal { graph: self, lab, root, quest, max_cost }).explore() {
                Ok(node) | Err(Halt::Found(node)) => return Ok(node),
                Err(halt) => halt,
            };
            self.nodes.truncate(first);
            self.poised.truncate(poised);
            self.deviating.retain(|own| own.0 < first);
            self.by_state.retain(|_, id| *id < first);
            if let Halt::Cut(cut) = halt {
                return Err(cut);
            }
        }
    }

    /// The moves by which the search first came to a node.
    fn moves_to(&self, id: NodeId) -> Vec<Move> {
        let parents =
            std::iter::successors(self.nodes[id].parent, |(id, _)| self.nodes[*id].parent);
        let mut moves: Vec<Move> = parents.map(|(_, made)| made).collect();
        moves.reverse();
        moves
    }

    /// A run that is in this node. `root` is the one from which the node was found.
    pub fn reach(&self, lab: &mut Lab<'_>, root: &Run, id: NodeId) -> Run {
        let mut run = lab.copy(root);
        self.moves_to(id).into_iter().for_each(|made| _ = lab.make(&mut run, made));
        run.observer.take_sightings();
        run
    }

    /// The first move that this thread has from a node. `None` if it was not moved there.
    pub fn edge(&self, from: NodeId, thread: ThreadId) -> Option<Edge> {
        self.nodes[from].edges.iter().find(|edge| edge.step.made.thread == thread).copied()
    }

    /// The fewest moves that lead to an outcome.
    pub fn path_to(&self, from: NodeId, outcome: Outcome) -> Vec<Move> {
        self.path(from, |node| node.end == Some(outcome), |node| node.can_reach(outcome))
    }

    /// The fewest moves that finish a run with this lapse.
    pub fn path_to_lapse(&self, from: NodeId, lapse: Lapse) -> Vec<Move> {
        self.path(from, |node| node.end.is_some(), |node| node.lapses.contains(&lapse))
    }

    fn path(
        &self,
        from: NodeId,
        is_goal: impl Fn(&Node) -> bool,
        leads_there: impl Fn(&Node) -> bool,
    ) -> Vec<Move> {
        let mut came_by: FxHashMap<NodeId, (NodeId, Move)> = FxHashMap::default();
        let mut queue = VecDeque::from([from]);
        let mut at = from;
        while let Some(id) = queue.pop_front() {
            at = id;
            if is_goal(&self.nodes[id]) {
                break;
            }
            for edge in self.nodes[id].edges.iter().filter(|edge| leads_there(&self.nodes[edge.to]))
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
    fn new(
        parent: Option<(NodeId, Move)>,
        output: Output,
        end: Option<Outcome>,
        lapses: Arc<[Lapse]>,
    ) -> Node {
        let (edges, outcomes) = (Vec::new(), Arc::default());
        Node {
            edges,
            parent,
            output,
            end,
            outcomes,
            lapses,
            is_expanded: false,
            is_exhausted: false,
            arrivals: 0,
        }
    }

    /// Whether some schedule from here has this outcome.
    pub fn can_reach(&self, outcome: Outcome) -> bool {
        self.outcomes.binary_search(&outcome).is_ok()
    }

    /// The outcomes that it can reach, apart from runs that an assumption excludes.
    pub fn real_outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.outcomes.iter().copied().filter(|&outcome| outcome != Outcome::Excluded)
    }

    /// Whether every schedule from here ends in a deadlock or an endless loop.
    pub fn must_hang(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.failure().is_some_and(|f| f.kind.is_hang()))
    }

    /// Whether the program exits under some schedule from here.
    pub fn can_finish(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.is_finished())
    }
}
