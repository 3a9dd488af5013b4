//! Makes each temporary only on the paths that use it, such as those that build a panic's message.
//! It still lives until its function returns.

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{fixed_locals, variables};
use crate::llvm::{Block, Editor, Opcode, Value};
use crate::lower::is_promotable;

pub(super) fn sink_temporaries(editor: &Editor<'_>, function: Value) {
    let is_in_memory = |&own: &Value| !is_promotable(own);
    let mut temporaries = Vec::from_iter(fixed_locals(function).filter(is_in_memory));
    if temporaries.is_empty() || function.instructions().any(resets_stack) {
        return;
    }
    let named = variables(editor.module, function, |_| true);
    temporaries.retain(|own| !named.contains(own));
    let flow = Flow::of(function);
    for temporary in temporaries {
        let is_opening =
            |own: &Value| matches!(own.opcode(), Opcode::LLVMPHI | Opcode::LLVMLandingPad);
        let block = flow.latest_block_for(temporary).filter(|&own| own != temporary.block());
        if let Some(first) = block.and_then(|own| own.instructions().find(|own| !is_opening(own))) {
            let (ty, align) = (temporary.allocated_type(), temporary.alignment());
            editor.replace(temporary, editor.before(first).alloca(ty, align));
            editor.remove(temporary);
        }
    }
}

/// Such a call ends the locals that are made after it.
fn resets_stack(call: Value) -> bool {
    let callee = call.is_call().then(|| call.callee().name());
    callee.is_some_and(|name| {
        name.starts_with("llvm.stacksave") || crate::lower::returns_twice(&name)
    })
}

/// The blocks of one function.
struct Flow {
    graph: DiGraph<Block, ()>,
    nodes: FxHashMap<Block, NodeIndex>,
    dominators: dominators::Dominators<NodeIndex>,
    in_loops: FxHashSet<NodeIndex>,
}

impl Flow {
    fn of(function: Value) -> Flow {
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

    /// The last block that runs at most once, and comes before all uses of the local.
    fn latest_block_for(&self, local: Value) -> Option<Block> {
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
