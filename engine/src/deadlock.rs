//! Explains a state in which no thread can move.

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::environment::Environment;
use crate::fault::{Violation, ViolationKind};
use crate::machine::Machine;
use crate::memory::{Object, Origin};
use crate::observer::Observer;
use crate::program::{Callee, Op, Site};
use crate::thread::{Status, ThreadId, WaitKey};

impl<E: Environment, O: Observer> Machine<E, O> {
    pub(crate) fn diagnose_deadlock(&self) -> Violation {
        let waiters: Vec<(ThreadId, WaitKey)> = (self.threads())
            .filter_map(|thread| match self.status(thread) {
                Status::Waiting(wait) => Some((thread, wait.key)),
                _ => None,
            })
            .collect();
        let mut waits_for = DiGraphMap::<ThreadId, ()>::new();
        for &(waiter, key) in &waiters {
            waits_for.extend(self.blockers(waiter, key).into_iter().map(|other| (waiter, other)));
        }
        let is_cycle = |threads: &Vec<ThreadId>| {
            threads.len() > 1 || waits_for.contains_edge(threads[0], threads[0])
        };
        let cycle = tarjan_scc(&waits_for).into_iter().find(is_cycle);

        // Without a cycle, the culprits are those that wait for something no waiter can give.
        let is_waiting = |thread| waiters.iter().any(|waiter| waiter.0 == thread);
        let is_culprit = |thread: ThreadId| match &cycle {
            Some(cycle) => cycle.contains(&thread),
            None => !waits_for.neighbors(thread).any(is_waiting),
        };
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
        Violation { kind: ViolationKind::Deadlock, detail, thread, stack: self.stack(thread) }
    }

    fn blockers(&self, waiter: ThreadId, key: WaitKey) -> Vec<ThreadId> {
        match key {
            WaitKey::Thread(thread) => vec![thread],
            _ => self.environment.blockers(waiter, key, self.memory()),
        }
    }

    fn describe_wait(&self, thread: ThreadId, key: WaitKey) -> String {
        let site = self.site(thread);
        let mut text = format!("thread {thread} waits");
        if let Op::Call(call) = self.program.op(site)
            && let Callee::External(id) = call.callee
        {
            text += &format!(" in `{}`", self.program.externals[id.index()]);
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
            WaitKey::Sleep => text,
        }
    }

    /// The source name of the lock or other object at `address`, which the call at `site` names.
    pub fn name_sync_object(&self, site: Site, address: u64) -> String {
        // Such objects are unions of at least this size, whose members mean nothing to the user.
        const SIZE: u64 = 32;
        let in_global = || match self.memory().object_at(address)? {
            object @ Object { origin: Origin::Global(id), .. } => {
                Some(self.program.describe_global(id, address - object.base, SIZE))
            }
            _ => None,
        };
        let name = in_global().or_else(|| self.program.describe_access(site, 0, SIZE));
        let name = name.unwrap_or_else(|| format!("{address:#x}"));
        name.split(".__")
            .next()
            .and_then(|name| name.split("->__").next())
            .unwrap_or(&name)
            .to_owned()
    }
}
