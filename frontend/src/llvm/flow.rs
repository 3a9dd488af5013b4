//! Which blocks of a function come before which.

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, Opcode, Value};

/// The blocks of one function.
pub struct Flow {
    graph: DiGraph<Block, ()>,
    nodes: FxHashMap<Block, NodeIndex>,
    dominators: dominators::Dominators<NodeIndex>,
    in_loops: FxHashSet<NodeIndex>,
}

impl Flow {
    /// The function has a body.
    pub fn of(function: Value) -> Flow {
        let mut graph = DiGraph::new();
        let nodes = FxHashMap::from_iter(function.blocks().map(|own| (own, graph.add_node(own))));
        for block in function.blocks() {
            for next in block.instructions().last().into_iter().flat_map(Value::successors) {
                graph.add_edge(nodes[&block], nodes[&next], ());
            }
        }
        let is_loop = |own: &Vec<NodeIndex>| own.len() > 1 || graph.contains_edge(own[0], own[0]);
        let in_loops = kosaraju_scc(&graph).into_iter().filter(is_loop).flatten().collect();
        Flow {
            dominators: dominators::simple_fast(&graph, NodeIndex::new(0)),
            graph,
            nodes,
            in_loops,
        }
    }

    /// The blocks that every way to this one passes, itself among them.
    pub fn dominators_of(&self, block: Block) -> impl Iterator<Item = Block> {
        self.dominators
            .dominators(self.nodes[&block])
            .into_iter()
            .flatten()
            .map(|own| self.graph[own])
    }

    /// The last block that runs at most once, and comes before all uses of the local.
    pub fn latest_block_for(&self, local: Value) -> Option<Block> {
        let mut common = None;
        for user in local.users() {
            // Its use lies on an edge.
            (user.opcode() != Opcode::LLVMPHI).then_some(())?;
            let own = self.nodes[&user.block()];
            common = Some(self.common_dominator(common.unwrap_or(own), own)?);
        }
        self.dominators
            .dominators(common?)?
            .find(|own| !self.in_loops.contains(own))
            .map(|own| self.graph[own])
    }

    /// It climbs from both at once, so it goes no further than twice the distance to the answer.
    fn common_dominator(&self, one: NodeIndex, other: NodeIndex) -> Option<NodeIndex> {
        let mut climbs = [self.dominators.dominators(one)?, self.dominators.dominators(other)?];
        let mut seen = FxHashSet::default();
        loop {
            let mut steps = climbs.iter_mut().filter_map(Iterator::next).peekable();
            steps.peek()?;
            if let Some(met) = steps.find(|&block| !seen.insert(block)) {
                return Some(met);
            }
        }
    }
}
