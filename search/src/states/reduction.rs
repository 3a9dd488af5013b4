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
use std::collections::BTreeSet;

use forebode_engine::{Status, ThreadId, Wait, WaitKey};
use forebode_smcm::Model;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::contact::{Contact, Resource, contact};
use crate::{Lab, Run};

/// A thread, by a number that does not depend on the schedule.
pub(crate) type Name = u32;

/// What each thread has been seen to do while others were alive.
#[derive(Clone, Default)]
pub(crate) struct Usage {
    /// Who uses each resource, and whether they change it.
    users: FxHashMap<Resource, SmallVec<[(Name, bool); 4]>>,
    /// The threads that have made a racing access or, with store buffers, an atomic one.
    racers: BTreeSet<Name>,
    /// Each thread that was seen to be started, and by whom.
    parents: FxHashMap<Name, SmallVec<[Name; 1]>>,
    /// The threads that have used the world outside memory for more than printing.
    worldly: BTreeSet<Name>,
    /// Whether this pass has left any thread out.
    has_reduced: bool,
    /// Whether a set has been chosen on an assumption that has since turned out wrong.
    pub(super) is_stale: bool,
}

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
}

/// Store buffers relate only the accesses of racers, which are never reduced against each other.
/// Weaker models relate far more.
fn can_reduce(lab: &Lab<'_>) -> bool {
    matches!(lab.scenario.setup.memory_model, Model::Sc | Model::Tso)
}

impl Usage {
    /// The smallest stubborn set of enabled threads, with the doomed ones, in ascending order.
    pub(super) fn choose(&mut self, lab: &mut Lab<'_>, state: &mut Choice<'_>) -> Vec<ThreadId> {
        let run = state.run;
        let active = state.active();
        let (mut best, is_doomed) = (active.clone(), |thread| run.fault(thread).is_some());
        // Invariants relate accesses to different objects.
        if best.len() <= 1
            || !can_reduce(lab)
            || !run.program().invariants.is_empty()
            || self.users.contains_key(&Resource::Threads)
        {
            return best;
        }
        for seed in active.iter().copied().filter(|&seed| !is_doomed(seed)) {
            let Some(members) = self.closure(lab, state, seed) else { continue };
            let is_in = |thread: &ThreadId| members.contains(thread) || is_doomed(*thread);
            let set: Vec<ThreadId> = active.iter().copied().filter(is_in).collect();
            if set.len() < best.len() {
                best = set;
            }
            if best.iter().filter(|&&thread| !is_doomed(thread)).count() == 1 {
                break;
            }
        }
        self.has_reduced |= best.len() < active.len();
        best
    }

    pub(super) fn begin_pass(&mut self) {
        (self.has_reduced, self.is_stale) = (false, false);
    }

    /// The threads that must be moved with `seed`, or that could let one of those move. `None` if
    /// that may be any.
    fn closure(
        &self,
        lab: &mut Lab<'_>,
        state: &mut Choice<'_>,
        seed: ThreadId,
    ) -> Option<Vec<ThreadId>> {
        let (run, mut members, mut done) = (state.run, vec![seed], 0);
        let (mut met, mut has_racers) = (FxHashSet::from_iter([seed]), false);
        while let Some(&thread) = members.get(done) {
            done += 1;
            lab.notes.cost += 20;
            let (is_enabled, mut rivals) =
                (state.is_enabled(thread) && !state.is_idle(thread), Vec::new());
            match state.status(thread) {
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
                    for (resource, writes) in state.contact(lab, thread) {
                        (resource != Resource::Threads).then_some(())?;
                        let users = self.users.get(&resource).into_iter().flatten();
                        for &(name, _) in users.filter(|user| writes || user.1) {
                            self.add_stand_ins(state, name, &mut rivals);
                        }
                    }
                }
            }
            if !has_racers && self.racers.contains(&run.thread_name(thread)) {
                has_racers = true;
                self.racers.iter().for_each(|&name| self.add_stand_ins(state, name, &mut rivals));
            }
            lab.notes.cost += rivals.len() as u64;
            let is_alive = |&rival: &ThreadId| run.status(rival) != Status::Finished;
            members.extend(rivals.into_iter().filter(is_alive).filter(|&rival| met.insert(rival)));
        }
        Some(members)
    }

    /// Adds the thread of this name or, while there is none, those that may come to start it.
    fn add_stand_ins(&self, state: &Choice<'_>, name: Name, threads: &mut Vec<ThreadId>) {
        let (mut names, mut done) = (SmallVec::<[Name; 4]>::from_slice(&[name]), 0);
        while let Some(name) = names.get(done).copied() {
            done += 1;
            if let Some(thread) = state.thread_named(name) {
                threads.push(thread);
                continue;
            }
            for parent in self.parents.get(&name).into_iter().flatten() {
                if !names.contains(parent) {
                    names.push(*parent);
                }
            }
        }
    }

    /// The thread is moved in this state, and that leads to `after`.
    pub(super) fn learn(
        &mut self,
        lab: &mut Lab<'_>,
        state: &mut Choice<'_>,
        thread: ThreadId,
        after: &Run,
    ) {
        let name = state.run.thread_name(thread);
        for child in after.threads().skip(state.run.thread_count()) {
            self.add_parent(after.thread_name(child), name);
        }
        if can_reduce(lab) {
            let contact = state.contact(lab, thread);
            self.note(lab, state.run, thread, &contact);
            self.note_effect(name, &contact, [state.run, after]);
        }
    }

    /// The thread is about to make a move that has this contact.
    pub fn note(&mut self, lab: &Lab<'_>, run: &Run, thread: ThreadId, contact: &Contact) {
        if run.observer.is_sequential() {
            return;
        }
        let is_buffered = run.is_relaxed() && run.next_atomic_access(thread).is_some();
        if (lab.watched.contains(run.site(thread)) || is_buffered)
            && self.racers.insert(run.thread_name(thread))
        {
            self.is_stale |= self.has_reduced;
        }
        for &(resource, writes) in contact {
            self.add_user(resource, (run.thread_name(thread), writes));
        }
    }

    /// The thread has made a move with this contact, between these states.
    pub fn note_effect(&mut self, name: Name, contact: &Contact, [before, after]: [&Run; 2]) {
        let has_printed = after.output().total_len() > before.output().total_len();
        if !has_printed && contact.iter().any(|own| own.0 == Resource::World) {
            self.worldly.insert(name);
        }
    }

    /// The threads that share nothing but the output with the racers and those that start them.
    pub fn bystanders(&self) -> BTreeSet<Name> {
        if self.racers.is_empty() || self.users.contains_key(&Resource::Threads) {
            return BTreeSet::new();
        }
        let mut partners = FxHashMap::<Name, Vec<Name>>::default();
        for (resource, users) in &self.users {
            let is_shared = *resource != Resource::World && users.iter().any(|user| user.1);
            for pair in users.windows(2).filter(|_| is_shared) {
                partners.entry(pair[0].0).or_default().push(pair[1].0);
                partners.entry(pair[1].0).or_default().push(pair[0].0);
            }
        }
        let mut rest = BTreeSet::from_iter(self.parents.keys().copied());
        let mut todo = Vec::from_iter(self.racers.union(&self.worldly).copied());
        let mut cast = BTreeSet::new();
        while let Some(name) = todo.pop() {
            if cast.insert(name) {
                rest.remove(&name);
                todo.extend(partners.get(&name).into_iter().flatten());
                todo.extend(self.parents.get(&name).into_iter().flatten());
            }
        }
        rest
    }

    pub fn absorb(&mut self, other: Usage) {
        self.worldly.extend(other.worldly);
        self.racers.extend(other.racers);
        for (child, parents) in other.parents {
            parents.into_iter().for_each(|parent| self.add_parent(child, parent));
        }
        for (resource, users) in other.users {
            users.into_iter().for_each(|user| self.add_user(resource, user));
        }
    }

    pub fn add_parent(&mut self, child: Name, parent: Name) {
        let parents = self.parents.entry(child).or_default();
        if !parents.contains(&parent) {
            // Until now, nobody stood in for what the child is known to do.
            self.is_stale |= self.has_reduced;
            parents.push(parent);
        }
    }

    fn add_user(&mut self, resource: Resource, (name, writes): (Name, bool)) {
        let users = self.users.entry(resource).or_default();
        if !users.iter().any(|&user| user.0 == name && user.1 >= writes) {
            let has_rival = users.iter().any(|&user| user.0 != name && (user.1 || writes));
            self.is_stale |= self.has_reduced && (has_rival || resource == Resource::Threads);
            users.retain(|user| user.0 != name);
            users.push((name, writes));
        }
    }
}
