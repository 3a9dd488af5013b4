//! Explains a state in which no thread can move.

use std::collections::BTreeSet;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::environment::{Environment, HeldLock};
use crate::fault::{Violation, ViolationKind};
use crate::fingerprint_of;
use crate::machine::Machine;
use crate::memory::{Object, Origin};
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::Site;
use crate::status::{Status, Wait, WaitKey};

/// From each waiter to those that it waits for.
type WaitGraph = DiGraphMap<ThreadId, ()>;

fn cycle_in(graph: &WaitGraph) -> Option<Vec<ThreadId>> {
    let is_cycle =
        |threads: &Vec<ThreadId>| threads.len() > 1 || graph.contains_edge(threads[0], threads[0]);
    tarjan_scc(graph).into_iter().find(is_cycle)
}

impl<E: Environment, O: Observer> Machine<E, O> {
    /// The program's threads that wait with no deadline.
    fn waiters(&self) -> Vec<(ThreadId, WaitKey)> {
        let waiters = self.unfinished().filter_map(|thread| match self.status(thread) {
            Status::Waiting(Wait { key, deadline: None }) => Some((thread, key)),
            _ => None,
        });
        waiters.filter(|waiter| !self.is_agent(waiter.0)).collect()
    }

    fn wait_graph(&self, waiters: &[(ThreadId, WaitKey)]) -> WaitGraph {
        let edges = waiters.iter().flat_map(|&(waiter, key)| {
            self.blockers(waiter, key).into_iter().map(move |other| (waiter, other))
        });
        edges.collect()
    }

    /// Of a program that waits for work: the waits that no work could end.
    pub(crate) fn deadlock_among_idle(&self) -> Option<Violation> {
        let mut waiters = self.waiters();
        if cycle_in(&self.wait_graph(&waiters)).is_none() {
            let has_finished = |&holder: &ThreadId| self.status(holder) == Status::Finished;
            waiters.retain(|&(waiter, key)| self.blockers(waiter, key).iter().any(has_finished));
        }
        (!waiters.is_empty()).then(|| self.diagnose(&waiters))
    }

    pub(crate) fn diagnose_deadlock(&self) -> Violation {
        self.diagnose(&self.waiters())
    }

    fn diagnose(&self, waiters: &[(ThreadId, WaitKey)]) -> Violation {
        let waits_for = self.wait_graph(waiters);
        let cycle = cycle_in(&waits_for);

        // Without a cycle, the culprits are those that wait for something no waiter can give.
        let is_waiting = |thread| waiters.iter().any(|waiter| waiter.0 == thread);
        let is_forgotten = |thread| !waits_for.neighbors(thread).any(is_waiting);
        let is_culprit = |thread: ThreadId| match &cycle {
            Some(cycle) => cycle.contains(&thread),
            None => is_forgotten(thread),
        };
        // The others only queue behind these, wherever they have got to.
        let caught = waiters.iter().filter(|own| is_culprit(own.0) || is_forgotten(own.0));
        let places = fingerprint_of(BTreeSet::from_iter(caught.map(|own| self.site(own.0))));
        let culprits: Vec<_> = waiters.iter().filter(|waiter| is_culprit(waiter.0)).collect();
        let waits: Vec<String> = culprits.iter().map(|w| self.describe_wait(w.0, w.1)).collect();
        let summary = match cycle {
            Some(cycle) if cycle.len() > 1 => "the threads wait in a cycle",
            Some(_) => "a thread waits for itself",
            None => "no thread is left to end a wait",
        };
        let thread = (culprits.iter().map(|waiter| waiter.0))
            .min_by_key(|&thread| self.site(thread))
            .unwrap_or(ThreadId::MAIN);
        let detail = format!("{summary}: {}", waits.join("; "));
        let stack = self.stack(thread);
        Violation { kind: ViolationKind::Deadlock, detail, thread, stack, places }
    }

    fn blockers(&self, waiter: ThreadId, key: WaitKey) -> Vec<ThreadId> {
        match key {
            WaitKey::Thread(thread) => vec![thread],
            _ => self.environment.blockers(waiter, key, self.memory()),
        }
    }

    /// A clause for messages: where the thread waits, for what, and who keeps it waiting.
    pub fn describe_wait(&self, thread: ThreadId, key: WaitKey) -> String {
        let site = self.site(thread);
        let mut text = format!("thread {thread} waits");
        if let Some(call) = self.program.library_call(site) {
            text += &format!(" in `{call}`");
        }
        text += &format!(" at {}", self.program.source_frame(site));
        let blockers: Vec<String> =
            self.blockers(thread, key).iter().map(ThreadId::to_string).collect();
        match key {
            WaitKey::Thread(other) => text + &format!(" for thread {other}"),
            WaitKey::Object(address) if blockers.is_empty() => {
                text + &format!(" on `{}`", self.name_sync_object(site, address))
            }
            WaitKey::Object(address) => {
                let name = self.name_sync_object(site, address);
                text + &format!(" for `{name}`, held by thread {}", blockers.join(" and "))
            }
            WaitKey::Sleep | WaitKey::Channel(_) | WaitKey::Idle => text,
        }
    }

    /// The source name of the lock or other object at `address`, which the call at `site` names.
    pub fn name_sync_object(&self, site: Site, address: u64) -> String {
        self.name_argument(site, 0, address)
    }

    /// The source name of a lock that is held.
    pub fn name_lock(&self, lock: HeldLock) -> String {
        self.name_argument(lock.taken_at, lock.argument.into(), lock.address)
    }

    fn name_argument(&self, site: Site, argument: usize, address: u64) -> String {
        // Such objects are unions of at least this size, whose members mean nothing to the user.
        const SIZE: u64 = 32;
        let in_global = || match self.memory().object_at(address)? {
            object @ Object { origin: Origin::Global(id), .. } => {
                Some(self.program.describe_global(id, address - object.base, SIZE))
            }
            _ => None,
        };
        let name = in_global().or_else(|| self.program.describe_access(site, argument, SIZE));
        name.unwrap_or_else(|| format!("{address:#x}"))
    }
}
