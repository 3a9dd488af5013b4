//! Finds the conflicting accesses that happens-before leaves unordered in some run.
//!
//! It needs no clocks: it follows one access at a time, and notes who has heard of it.

use std::collections::{BTreeMap, BTreeSet};

use super::Pair;
use super::code::Action;
use super::graph::{Graph, NodeId, THREADS};
use super::machine::Access;
use super::search::reachable;
use crate::program::{MAX_THREADS, Mutex, Site, Variable};

/// The threads, mutexes and values of atomics that an access happens before.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Informed {
    threads: [bool; MAX_THREADS],
    mutexes: [bool; Mutex::ALL.len()],
    atomics: [bool; Variable::ALL.len()],
}

impl Informed {
    fn only(thread: usize) -> Informed {
        let mut informed = Informed::default();
        informed.threads[thread] = true;
        informed
    }

    fn after(mut self, actor: usize, action: Action) -> Informed {
        match action {
            Action::Unlock(mutex) => self.mutexes[mutex as usize] |= self.threads[actor],
            Action::Lock(mutex) => self.threads[actor] |= self.mutexes[mutex as usize],
            // A signal orders nothing by itself.
            Action::Sleep => return self.after(actor, Action::Unlock(Mutex::A)),
            Action::Wake => return self.after(actor, Action::Lock(Mutex::A)),
            Action::Load(_, variable) | Action::Await(variable) | Action::Test(variable) => {
                self.threads[actor] |= self.atomics[variable as usize];
            }
            // A store ends the release sequence of the value before it, and an update continues it.
            Action::Store(variable, _) if variable.is_atomic() => {
                self.atomics[variable as usize] = self.threads[actor];
            }
            Action::TakeTicket(_) => {
                self.threads[actor] |= self.atomics[Variable::Tickets as usize];
                self.atomics[Variable::Tickets as usize] = self.threads[actor];
            }
            Action::Spawn { thread, .. } => self.threads[thread] |= self.threads[actor],
            Action::Join { thread } => self.threads[actor] |= self.threads[thread],
            _ => {}
        }
        self
    }
}

pub fn pairs(graph: &Graph) -> BTreeSet<Pair<Site>> {
    let Graph { machine, nodes, .. } = graph;
    let mut just_after = BTreeMap::<Access, Vec<_>>::new();
    for (node, thread) in nodes.iter().flat_map(|node| THREADS.map(move |thread| (node, thread))) {
        if let Some((access, to)) = machine.next_access(&node.state, thread).zip(node.after(thread))
        {
            just_after.entry(access).or_default().push((to, Informed::only(thread)));
        }
    }

    let successors = |(id, informed): (NodeId, Informed)| {
        THREADS.filter_map(move |thread| {
            let action = machine.next_action(&nodes[id].state, thread)?;
            Some((nodes[id].after(thread)?, informed.after(thread, action)))
        })
    };
    let mut pairs = BTreeSet::new();
    for (earlier, starts) in just_after {
        for (id, informed) in reachable(starts, successors) {
            let racing = THREADS
                .filter(|&thread| !informed.threads[thread])
                .filter_map(|thread| machine.next_access(&nodes[id].state, thread))
                .filter(|later| later.conflicts_with(earlier));
            pairs.extend(racing.map(|later| Pair::new(earlier.site, later.site)));
        }
    }
    pairs
}
