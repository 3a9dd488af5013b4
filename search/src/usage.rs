//! Which threads have been seen to use what. The reduction of states rests on it.

use std::collections::BTreeSet;

use forebode_engine::{SiteSet, ThreadId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::run::{Name, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Resource {
    /// An object, by its first address.
    Object(u64),
    /// Files, sockets, output, time and the end of the process.
    World,
    /// The other threads themselves.
    Threads,
}

/// Each resource, and whether the move may change it.
pub(crate) type Contact = SmallVec<[(Resource, bool); 4]>;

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
    pub has_reduced: bool,
    /// Whether a set has been chosen on an assumption that has since turned out wrong.
    pub is_stale: bool,
}

impl Usage {
    pub fn begin_pass(&mut self) {
        (self.has_reduced, self.is_stale) = (false, false);
    }

    /// Whether some thread has acted on others directly, so that any two may interfere.
    pub fn has_used_threads(&self) -> bool {
        self.users.contains_key(&Resource::Threads)
    }

    /// The threads whose use of the resource does not commute with this one.
    pub fn rivals(&self, resource: Resource, writes: bool) -> impl Iterator<Item = Name> {
        let users = self.users.get(&resource).into_iter().flatten();
        users.filter(move |user| writes || user.1).map(|user| user.0)
    }

    pub fn racers(&self) -> &BTreeSet<Name> {
        &self.racers
    }

    pub fn parents(&self, child: Name) -> &[Name] {
        self.parents.get(&child).map_or(&[], |own| own)
    }

    /// The thread is about to make a move that has this contact.
    pub fn note(&mut self, watched: &SiteSet, run: &Run, thread: ThreadId, contact: &Contact) {
        if run.observer.is_sequential() {
            return;
        }
        let is_buffered = run.is_relaxed() && run.next_atomic_access(thread).is_some();
        if (watched.contains(run.site(thread)) || is_buffered)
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
        if self.racers.is_empty() || self.has_used_threads() {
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
