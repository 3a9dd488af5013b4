//! Every state that a program reaches under one input, and the outcomes that each can lead to.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;

use super::code::Action;
use super::machine::{Crash, MAIN, Machine, State, Step};
use crate::program::{MAX_THREADS, Site};

pub const THREADS: std::ops::Range<usize> = 0..MAX_THREADS;
/// Keeps both the enumeration and `check` quick.
const MAX_STATES: usize = 3000;

/// How a run can end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// With what is written from the state on.
    Finished(String),
    /// A failed assertion, a division by zero, or a bad dereference or `free`.
    Failure(Site, Crash),
    /// A spin loop that nothing ends, a lock in a cycle of waits, or a wait that nobody signals.
    Hang(Site),
}

/// Whether it matters in which loop a run spins for ever. By the definition of harm it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    Apart,
    Alike,
}

const ANY_LOOP: Outcome = Outcome::Hang(Site(usize::MAX));

pub type NodeId = usize;

pub struct Node {
    pub state: State,
    /// By thread.
    pub steps: Vec<Step<NodeId>>,
    pub outcomes: BTreeSet<Outcome>,
}

impl Node {
    pub fn after(&self, thread: usize) -> Option<NodeId> {
        match self.steps[thread] {
            Step::Moves { to, .. } => Some(to),
            Step::Fails | Step::Rests => None,
        }
    }

    pub fn can_finish(&self) -> bool {
        self.outcomes.iter().any(|outcome| matches!(outcome, Outcome::Finished(_)))
    }

    /// No run from here ends.
    pub fn is_hang(&self) -> bool {
        self.outcomes.iter().all(|outcome| matches!(outcome, Outcome::Hang(_)))
    }
}

pub struct Graph<'p> {
    pub machine: Machine<'p>,
    /// The first is the start.
    pub nodes: Vec<Node>,
    ids: HashMap<State, NodeId>,
    loops: Loops,
}

impl<'p> Graph<'p> {
    /// `None` if there are too many states, or a step is not modelled.
    pub fn of(machine: Machine<'p>, loops: Loops) -> Option<Graph<'p>> {
        let mut graph = Graph { machine, nodes: Vec::new(), ids: HashMap::new(), loops };
        graph.visit(graph.machine.start())?;
        Some(graph)
    }

    /// Plain recursion is enough, since the only cycles are the single steps of spin loops. A wait
    /// goes round only after a signal, which is progress.
    fn visit(&mut self, state: State) -> Option<NodeId> {
        if let Some(&id) = self.ids.get(&state) {
            return Some(id);
        }
        let id = self.nodes.len();
        if id == MAX_STATES {
            return None;
        }
        self.ids.insert(state, id);
        self.nodes.push(Node { state, steps: Vec::new(), outcomes: BTreeSet::new() });
        for thread in THREADS {
            let step = match self.machine.step(&state, thread)? {
                Step::Moves { to, output } => Step::Moves { to: self.visit(to)?, output },
                Step::Fails => Step::Fails,
                Step::Rests => Step::Rests,
            };
            self.nodes[id].steps.push(step);
        }
        self.nodes[id].outcomes = self.outcomes_from(id);
        Some(id)
    }

    fn outcomes_from(&self, id: NodeId) -> BTreeSet<Outcome> {
        let Node { state, steps, .. } = &self.nodes[id];
        if self.machine.has_ended(state, MAIN) {
            return [Outcome::Finished(String::new())].into();
        }
        let mut outcomes = BTreeSet::new();
        for (thread, step) in steps.iter().enumerate() {
            match step {
                Step::Moves { to, output } if *to != id => {
                    outcomes.extend(self.nodes[*to].outcomes.iter().map(|later| match later {
                        Outcome::Finished(rest) => Outcome::Finished(format!("{output}{rest}")),
                        violation => violation.clone(),
                    }));
                }
                Step::Fails => {
                    let site = self.machine.next_site(state, thread);
                    outcomes.extend(site.map(|site| Outcome::Failure(site, state.crash())));
                }
                // Scheduling is fair, so spinning adds no outcome while another thread can move.
                Step::Moves { .. } | Step::Rests => {}
            }
        }
        if outcomes.is_empty() { self.hangs_in(state) } else { outcomes }
    }

    /// Where a stuck state hangs. Threads that only queue behind those places are bystanders.
    fn hangs_in(&self, state: &State) -> BTreeSet<Outcome> {
        let machine = &self.machine;
        let spins = |thread| matches!(machine.next_action(state, thread), Some(Action::Await(_)));
        let waits_for_itself = |thread| {
            successors(machine.blocker(state, thread), |&owner| machine.blocker(state, owner))
                .take(MAX_THREADS)
                .any(|owner| owner == thread)
        };
        let any_spins = THREADS.into_iter().any(spins);
        if any_spins && self.loops == Loops::Alike {
            return [ANY_LOOP].into();
        }
        // The signal may be due from a thread that spins, and then the waiter only queues.
        let is_forgotten = |thread| state.is_waiting(thread) && !any_spins;
        THREADS
            .filter(|&thread| spins(thread) || waits_for_itself(thread) || is_forgotten(thread))
            .filter_map(|thread| machine.next_site(state, thread).map(Outcome::Hang))
            .collect()
    }
}
