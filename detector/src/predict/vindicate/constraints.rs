//! The constraint graph of section 6: which of the needed events must come before which.

use std::collections::BTreeMap;

use forebode_engine::ThreadId;
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::needs::Needs;
use super::{Failure, spend};
use crate::predict::trace::{Action, EventId, Hold, Section, SectionId};

/// What a node costs in each round, beside its clock, in events that are merely visited.
const NODE_WORK: usize = 24;
/// The most components in the clocks of all nodes together.
const MAX_CLOCKS: usize = 1 << 26;

pub(super) struct Constraints<'a> {
    pub needs: &'a Needs<'a>,
    pub graph: DiGraph<EventId, ()>,
    /// Whether the sections that are open at the race are taken to be the last on their locks,
    /// even those that could end.
    pub are_open_sections_last: bool,
    /// By the distance from `needs.from`.
    nodes: Vec<NodeIndex>,
    /// For each node and then each thread, the end of its events that reach the node.
    clocks: Vec<EventId>,
    sections: BTreeMap<u32, BTreeMap<(Hold, ThreadId), Vec<&'a Section>>>,
    writes: BTreeMap<u32, BTreeMap<ThreadId, Vec<EventId>>>,
}

/// The first must come before the second.
type Edge = (EventId, EventId);

impl<'a> Constraints<'a> {
    /// With program order, each wait after its post, and each causal read after its last writer.
    pub fn new(needs: &'a Needs<'a>, budget: &mut u64) -> Result<Self, Failure> {
        let (trace, span) = (needs.trace, (needs.end() - needs.from) as usize);
        let size = needs.events().count();
        spend(budget, span + size * NODE_WORK)?;
        if size * trace.threads().len() > MAX_CLOCKS {
            return Err(Failure::GaveUp);
        }
        let mut this = Constraints {
            needs,
            graph: DiGraph::with_capacity(size, size),
            are_open_sections_last: false,
            nodes: vec![NodeIndex::end(); span],
            clocks: Vec::new(),
            sections: BTreeMap::new(),
            writes: BTreeMap::new(),
        };
        let mut latest = vec![None; trace.threads().len()];
        for id in needs.events() {
            let event = &trace[id];
            this.nodes[(id - needs.from) as usize] = this.graph.add_node(id);
            let source = match event.action {
                Action::Await(post) => Some(post),
                Action::Read(_) if needs.is_causal(id) => event.writer(),
                _ => None,
            };
            for earlier in [latest[event.thread.index()].replace(id), source].into_iter().flatten()
            {
                this.add((earlier, id))?;
            }
            if let Action::Write(variable) = event.action {
                this.writes.entry(variable).or_default().entry(event.thread).or_default().push(id);
            }
        }
        let first = trace.sections().partition_point(|section| section.acquire < needs.from);
        let end = needs.end();
        let begun = trace.sections()[first..].iter().take_while(|section| section.acquire < end);
        for section in
            needs.inherited_sections().chain(begun.filter(|it| needs.contains(it.acquire)))
        {
            let of_lock = this.sections.entry(section.hold.lock).or_default();
            of_lock.entry((section.hold, section.thread)).or_default().push(section);
        }
        Ok(this)
    }

    pub fn node(&self, event: EventId) -> Option<NodeIndex> {
        event.checked_sub(self.needs.from).map(|distance| self.nodes[distance as usize])
    }

    fn add(&mut self, (earlier, later): Edge) -> Result<(), Failure> {
        if let Some(earlier) = self.node(earlier) {
            self.graph.add_edge(earlier, self.node(later).ok_or(Failure::Contradiction)?, ());
        }
        Ok(())
    }

    /// Whether `earlier` is `later`, or is known to come before it.
    fn reaches(&self, earlier: EventId, later: EventId) -> bool {
        let trace = self.needs.trace;
        match self.node(later) {
            Some(node) => {
                earlier
                    < self.clocks
                        [node.index() * trace.threads().len() + trace[earlier].thread.index()]
            }
            None => earlier <= later,
        }
    }

    /// Adds what the rules of locks and last writers imply, until they imply no more. It stops at
    /// a section that turns out to have to end, as that needs more events.
    pub fn saturate(&mut self, budget: &mut u64) -> Result<Option<SectionId>, Failure> {
        loop {
            spend(
                budget,
                self.graph.node_count() * (NODE_WORK + self.needs.trace.threads().len()),
            )?;
            self.update_clocks()?;
            let mut edges = self.last_writer_edges()?;
            if let Some(unfinished) = self.lock_edges(&mut edges) {
                return Ok(Some(unfinished));
            }
            if edges.is_empty() && std::mem::replace(&mut self.are_open_sections_last, true) {
                return Ok(None);
            }
            edges.into_iter().try_for_each(|edge| self.add(edge))?;
        }
    }

    fn update_clocks(&mut self) -> Result<(), Failure> {
        let (trace, threads) = (self.needs.trace, self.needs.trace.threads().len());
        self.clocks.resize(self.graph.node_count() * threads, self.needs.from);
        for node in toposort(&self.graph, None).map_err(|_| Failure::Contradiction)? {
            let (event, own) = (self.graph[node], node.index() * threads);
            self.clocks[own + trace[event].thread.index()] = event + 1;
            for next in self.graph.neighbors(node) {
                for thread in 0..threads {
                    let end = self.clocks[own + thread];
                    let theirs = &mut self.clocks[next.index() * threads + thread];
                    *theirs = end.max(*theirs);
                }
            }
        }
        Ok(())
    }

    fn require(&self, edge: Edge, edges: &mut Vec<Edge>) {
        edges.extend((!self.reaches(edge.0, edge.1)).then_some(edge));
    }

    /// No write may come between a causal read and its last writer.
    fn last_writer_edges(&self) -> Result<Vec<Edge>, Failure> {
        let mut edges = Vec::new();
        for read in self.needs.events().filter(|&event| self.needs.is_causal(event)) {
            let event = &self.needs.trace[read];
            let Action::Read(variable) = event.action else { continue };
            let writer = event.writer();
            for writes in self.writes.get(&variable).into_iter().flat_map(BTreeMap::values) {
                let before_read = writes.partition_point(|&write| self.reaches(write, read));
                if let Some(&write) = writes[..before_read].last() {
                    self.require((write, writer.ok_or(Failure::Contradiction)?), &mut edges);
                }
                let is_later =
                    |write| writer.is_none_or(|it| it != write && self.reaches(it, write));
                if let Some(&write) = writes.get(writes.partition_point(|&write| !is_later(write)))
                {
                    self.require((read, write), &mut edges);
                }
            }
        }
        Ok(edges)
    }

    /// A section that begins before a rival ends must end before that begins. Returns one whose
    /// end is not among the needed events yet.
    fn lock_edges(&self, edges: &mut Vec<Edge>) -> Option<SectionId> {
        let needs = self.needs;
        for of_lock in self.sections.values() {
            for later in of_lock.values().flatten() {
                let release = needs.release_of(later);
                let is_last =
                    release.is_none() && (self.are_open_sections_last || !needs.can_close(later));
                let inside =
                    release.or_else(|| needs.last_of(later.thread)).unwrap_or(later.acquire);
                for (&(hold, thread), rivals) in of_lock {
                    if thread == later.thread || !hold.excludes(later.hold) {
                        continue;
                    }
                    let begun =
                        rivals.partition_point(|it| is_last || self.reaches(it.acquire, inside));
                    let Some(earlier) = rivals[..begun].last() else { continue };
                    match needs.release_of(earlier) {
                        Some(release) => self.require((release, later.acquire), edges),
                        None => return Some(earlier.id),
                    }
                }
            }
        }
        None
    }
}
