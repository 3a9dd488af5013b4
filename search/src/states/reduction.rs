//! Partial-order reduction, by Valmari's stubborn sets.
//!
//! In each state, only a set of threads is moved that no thread outside it can ever interfere with.
//! The others lose nothing by waiting, so every outcome stays reachable, and so does every state in
//! which both accesses of a race are next, but for moves that have nothing to do with them. Threads
//! that share nothing with a race then add their states to those of the race, and do not multiply
//! them. Those that take part in races are never reduced against each other, because two orders are
//! compared move by move, and must both have each move that one of them could make.
//!
//! Stubborn sets need to know what each thread may do later, which is usually read off the program.
//! We assume that it is what the thread has been seen to do, and start again whenever that was
//! wrong. This is sound: up to the first action that breaks the assumption, the reduction loses no
//! state of any thread, so it comes to that action too.

use std::cell::OnceCell;

use forebode_engine::{Status, ThreadId, Wait, WaitKey};
use forebode_smcm::Model;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::contact::contact;
use crate::run::Name;
use crate::usage::{Contact, Resource, Usage};
use crate::{Lab, Run};

/// One state, while its set is chosen.
pub(super) struct Choice<'a> {
    pub run: &'a Run,
    /// The threads whose moves have turned out to change nothing, each with its status afterwards. A
    /// state does not tell one that has yet to try for a lock from one that is blocked.
    idle: Vec<(ThreadId, Status)>,
    enabled: Vec<ThreadId>,
    /// Made when it is first needed, since it has the finished threads too.
    by_name: OnceCell<FxHashMap<Name, ThreadId>>,
    contacts: FxHashMap<ThreadId, Contact>,
}

impl<'a> Choice<'a> {
    pub fn new(run: &'a Run) -> Choice<'a> {
        let (idle, by_name, contacts) = Default::default();
        Choice { run, idle, enabled: run.enabled().collect(), by_name, contacts }
    }

    fn thread_named(&self, name: Name) -> Option<ThreadId> {
        let all = || self.run.threads().map(|own| (self.run.thread_name(own), own)).collect();
        self.by_name.get_or_init(all).get(&name).copied()
    }

    pub fn is_enabled(&self, thread: ThreadId) -> bool {
        self.enabled.contains(&thread)
    }

    pub fn note_idle(&mut self, thread: ThreadId, status: Status) {
        self.idle.push((thread, status));
    }

    /// The enabled threads that may get anywhere.
    pub fn active(&self) -> Vec<ThreadId> {
        self.enabled.iter().copied().filter(|&own| !self.is_idle(own)).collect()
    }

    pub fn is_idle(&self, thread: ThreadId) -> bool {
        self.idle.iter().any(|own| own.0 == thread)
    }

    fn status(&self, thread: ThreadId) -> Status {
        let idle = self.idle.iter().find(|own| own.0 == thread);
        idle.map_or(self.run.status(thread), |own| own.1)
    }

    fn contact(&mut self, lab: &mut Lab<'_>, thread: ThreadId) -> Contact {
        self.contacts.entry(thread).or_insert_with(|| contact(lab, self.run, thread)).clone()
    }

    /// The smallest stubborn set of enabled threads, with the doomed ones, in ascending order.
    pub fn choose(&mut self, lab: &mut Lab<'_>, usage: &mut Usage) -> Vec<ThreadId> {
        let run = self.run;
        let active = self.active();
        let (mut best, is_doomed) = (active.clone(), |thread| run.fault(thread).is_some());
        // Invariants relate accesses to different objects.
        if best.len() <= 1
            || !can_reduce(lab)
            || !run.program().invariants.is_empty()
            || usage.has_used_threads()
        {
            return best;
        }
        for seed in active.iter().copied().filter(|&seed| !is_doomed(seed)) {
            let Some(members) = self.closure(lab, usage, seed) else { continue };
            let is_in = |thread: &ThreadId| members.contains(thread) || is_doomed(*thread);
            let set: Vec<ThreadId> = active.iter().copied().filter(is_in).collect();
            if set.len() < best.len() {
                best = set;
            }
            if best.iter().filter(|&&thread| !is_doomed(thread)).count() == 1 {
                break;
            }
        }
        usage.has_reduced |= best.len() < active.len();
        best
    }

    /// The threads that must be moved with `seed`, or that could let one of those move. `None` if
    /// that may be any.
    fn closure(
        &mut self,
        lab: &mut Lab<'_>,
        usage: &Usage,
        seed: ThreadId,
    ) -> Option<Vec<ThreadId>> {
        let (run, mut members, mut done) = (self.run, vec![seed], 0);
        let (mut met, mut has_racers) = (FxHashSet::from_iter([seed]), false);
        while let Some(&thread) = members.get(done) {
            done += 1;
            lab.notes.cost += 20;
            let (is_enabled, mut rivals) =
                (self.is_enabled(thread) && !self.is_idle(thread), Vec::new());
            match self.status(thread) {
                Status::Finished => {}
                _ if run.fault(thread).is_some() => {}
                Status::Waiting(Wait { key: WaitKey::Thread(other), deadline: None }) => {
                    rivals.push(other);
                }
                Status::Waiting(Wait { key, deadline })
                    if !is_enabled
                        && (deadline.is_some() || !matches!(key, WaitKey::Object(_))) =>
                {
                    return None;
                }
                _ => {
                    for (resource, writes) in self.contact(lab, thread) {
                        (resource != Resource::Threads).then_some(())?;
                        for name in usage.rivals(resource, writes) {
                            self.add_stand_ins(usage, name, &mut rivals);
                        }
                    }
                }
            }
            if !has_racers && usage.racers().contains(&run.thread_name(thread)) {
                has_racers = true;
                usage
                    .racers()
                    .iter()
                    .for_each(|&name| self.add_stand_ins(usage, name, &mut rivals));
            }
            lab.notes.cost += rivals.len() as u64;
            let is_alive = |&rival: &ThreadId| run.status(rival) != Status::Finished;
            members.extend(rivals.into_iter().filter(is_alive).filter(|&rival| met.insert(rival)));
        }
        Some(members)
    }

    /// Adds the thread of this name or, while there is none, those that may come to start it.
    fn add_stand_ins(&self, usage: &Usage, name: Name, threads: &mut Vec<ThreadId>) {
        let (mut names, mut done) = (SmallVec::<[Name; 4]>::from_slice(&[name]), 0);
        while let Some(name) = names.get(done).copied() {
            done += 1;
            if let Some(thread) = self.thread_named(name) {
                threads.push(thread);
                continue;
            }
            for parent in usage.parents(name) {
                if !names.contains(parent) {
                    names.push(*parent);
                }
            }
        }
    }

    /// The thread is moved in this state, and that leads to `after`.
    pub fn teach(&mut self, lab: &mut Lab<'_>, usage: &mut Usage, thread: ThreadId, after: &Run) {
        let name = self.run.thread_name(thread);
        for child in after.threads().skip(self.run.thread_count()) {
            usage.add_parent(after.thread_name(child), name);
        }
        if can_reduce(lab) {
            let contact = self.contact(lab, thread);
            usage.note(lab.watched, self.run, thread, &contact);
            usage.note_effect(name, &contact, [self.run, after]);
        }
    }
}

/// Store buffers relate only the accesses of racers, which are never reduced against each other.
/// Weaker models relate far more.
fn can_reduce(lab: &Lab<'_>) -> bool {
    matches!(lab.scenario.setup.memory_model, Model::Sc | Model::Tso)
}
