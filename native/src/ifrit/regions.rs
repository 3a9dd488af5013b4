//! Where monitors start: sections 3.3 to 3.6 of the paper.
//!
//! A backward analysis finds what must be accessed before the next acquire, and a forward one drops
//! the monitors that must be active already. We depart from the paper in two ways.
//!
//! - Its sets hold variables, and ours hold accesses, so that a report names one that is sure to
//!   happen. If both arms of a branch write a variable, each starts its own monitor.
//! - We take the least solution. A loop may never end, so no monitor starts before it for an access
//!   after it.

use std::collections::BTreeSet;

use forebode_frontend::llvm::{Block, Value};
use rustc_hash::FxHashMap;

use super::effects::{Effects, Release, Variable, synchronisation};

/// By their places among [`Effects::accesses`].
type Accesses = BTreeSet<usize>;
/// For each variable that has a monitor, whether that is strong.
type Active = FxHashMap<Variable, bool>;

/// Monitors that one call starts.
pub struct Start {
    pub place: Place,
    /// One for each variable: a write, if the monitor is strong.
    pub accesses: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Place {
    Beginning(Block),
    /// An acquire or a call. Or the definition of the address, for a *short-scope* monitor.
    After(Value),
    /// The monitors go on through this release, which stops all others.
    Through(Value),
}

/// In a block, in order.
enum Event {
    Stop,
    /// The value changes, so monitors on its old addresses no longer count.
    Define(Value),
    Start(Place, Accesses),
}

struct Node {
    block: Block,
    successors: Vec<usize>,
    predecessors: Vec<usize>,
}

fn graph_of(function: Value) -> Vec<Node> {
    let numbers: FxHashMap<Block, usize> = function.blocks().zip(0..).collect();
    let node = |block: Block| {
        let successors = block.instructions().last().into_iter().flat_map(Value::successors);
        let successors = successors.map(|next| numbers[&next]).collect();
        Node { block, successors, predecessors: Vec::new() }
    };
    let mut graph: Vec<Node> = function.blocks().map(node).collect();
    for from in 0..graph.len() {
        graph[from].successors.clone().into_iter().for_each(|to| graph[to].predecessors.push(from));
    }
    graph
}

pub fn starts(effects: &Effects, function: Value) -> Vec<Start> {
    let graph = graph_of(function);
    let events = find_regions(effects, &graph);
    // `None` stands for all monitors, until a block has been reached.
    let mut at_end: Vec<Option<Active>> = vec![None; graph.len()];
    loop {
        let (mut starts, mut has_changed) = (Vec::new(), false);
        for (number, node) in graph.iter().enumerate() {
            let before = node.predecessors.iter().filter_map(|&from| at_end[from].clone());
            let Some(mut active) = before.reduce(common).or((number == 0).then(Active::default))
            else {
                continue;
            };
            events[number].iter().for_each(|event| apply(effects, event, &mut active, &mut starts));
            has_changed |= at_end[number].as_ref() != Some(&active);
            at_end[number] = Some(active);
        }
        if !has_changed {
            return starts;
        }
    }
}

fn common(mut one: Active, other: Active) -> Active {
    one.retain(|variable, is_strong| other.get(variable).map(|own| *is_strong &= own).is_some());
    one
}

fn apply(effects: &Effects, event: &Event, active: &mut Active, starts: &mut Vec<Start>) {
    match *event {
        Event::Stop => active.clear(),
        Event::Define(base) => active.retain(|variable, _| variable.base != base),
        Event::Start(place, ref coming) => {
            let mut accesses: Vec<usize> = coming.iter().copied().collect();
            accesses.sort_by_key(|&index| !effects.accesses[index].is_write);
            accesses.retain(|&index| {
                let access = &effects.accesses[index];
                let is_new = active.get(&access.variable) < Some(&access.is_write);
                is_new.then(|| active.insert(access.variable, access.is_write)).is_some()
            });
            starts.extend((!accesses.is_empty()).then_some(Start { place, accesses }));
        }
    }
}

/// The events of each block.
fn find_regions(effects: &Effects, graph: &[Node]) -> Vec<Vec<Event>> {
    let mut at_beginning = vec![Accesses::new(); graph.len()];
    let mut events: Vec<Vec<Event>> = graph.iter().map(|_| Vec::new()).collect();
    let mut pending: BTreeSet<usize> = (0..graph.len()).collect();
    while let Some(number) = pending.pop_last() {
        let node = &graph[number];
        let after = node.successors.iter().map(|&next| at_beginning[next].clone());
        let mut coming = after.reduce(|one, other| &one & &other).unwrap_or_default();
        events[number] = walk_back(effects, node.block, &mut coming);
        if coming != at_beginning[number] {
            at_beginning[number] = coming;
            pending.extend(&node.predecessors);
        }
    }
    events
}

/// Takes the accesses that must come from the end of a block to its beginning.
fn walk_back(effects: &Effects, block: Block, coming: &mut Accesses) -> Vec<Event> {
    let mut events = Vec::new();
    let instructions: Vec<Value> = block.instructions().collect();
    for &instruction in instructions.iter().rev() {
        let (effect, is_last) = (synchronisation(instruction), instruction.next().is_none());
        let is_defined_here = |&own: &usize| effects.accesses[own].variable.base == instruction;
        let beginning_here: Accesses = match effect.acquires {
            true => std::mem::take(coming),
            false => coming.extract_if(.., is_defined_here).collect(),
        };
        // After an `invoke`, its successors start what they need.
        if !is_last && !beginning_here.is_empty() {
            events.push(Event::Start(Place::After(instruction), beginning_here));
        }
        if instruction.ty().is_plain_pointer() {
            events.push(Event::Define(instruction));
        }
        if effect.release != Release::Never {
            events.push(Event::Start(Place::Through(instruction), coming.clone()));
            events.push(Event::Stop);
        }
        coming.extend(effects.accesses_of(instruction));
    }
    events.push(Event::Start(Place::Beginning(block), coming.clone()));
    events.reverse();
    events
}
