//! What the runs of a survey have tried.
//!
//! A *handover* is one thread's event on a lock, an atomic, a racing variable or the outside world
//! that follows another thread's. The handovers between places in the code say which write each read
//! saw, and in which order critical sections came. A place that has one is *contested*.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::{SiteSet, ThreadId};
use rustc_hash::FxHashMap;

use crate::run::{Place, Run};
use crate::usage::{Contact, Resource, Usage};

/// The handovers of one run.
#[derive(Default)]
pub(crate) struct Handovers {
    /// The last event on each resource, and the last that changed it.
    latest: FxHashMap<Resource, [Option<(ThreadId, Place)>; 2]>,
    pairs: FxHashMap<[Place; 2], [ThreadId; 2]>,
    visits: FxHashMap<Place, u64>,
    usage: Usage,
    /// The thread that has moved last, and how many threads there were before that.
    last: Option<(ThreadId, usize)>,
}

impl Handovers {
    /// The thread is about to make a move that has this contact.
    pub fn note(&mut self, watched: &SiteSet, run: &Run, thread: ThreadId, contact: Contact) {
        let place = Place::of(run, thread);
        *self.visits.entry(place).or_default() += 1;
        if let Some((parent, threads)) = self.last.replace((thread, run.thread_count())) {
            for child in run.threads().skip(threads) {
                self.usage.add_parent(run.thread_name(child), run.thread_name(parent));
            }
        }
        self.usage.note(watched, run, thread, &contact);
        for (resource, writes) in contact {
            let [last, last_write] = self.latest.entry(resource).or_default();
            let rival = if writes { *last } else { *last_write };
            if let Some((other, from)) = rival.filter(|rival| rival.0 != thread) {
                self.pairs.entry([from, place]).or_insert([other, thread]);
            }
            *last = Some((thread, place));
            *last_write = if writes { *last } else { *last_write };
        }
    }
}

/// A contested place.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub place: Place,
    /// One that has been there.
    pub thread: ThreadId,
    /// The most events that a run has had there.
    pub visits: u64,
    /// In how many runs threads have been held there.
    pub holds: u32,
}

#[derive(Default)]
pub(crate) struct Coverage {
    pub handovers: BTreeSet<[Place; 2]>,
    targets: BTreeMap<Place, Target>,
    /// A search over states starts from these, and so seldom has to start again.
    pub usage: Usage,
}

impl Coverage {
    /// Returns whether the run had a new handover.
    pub fn add(&mut self, run: Handovers) -> bool {
        let known = self.handovers.len();
        self.usage.absorb(run.usage);
        for (places, threads) in BTreeMap::from_iter(run.pairs) {
            self.handovers.insert(places);
            for (place, thread) in places.into_iter().zip(threads) {
                let new = Target { place, thread, visits: 0, holds: 0 };
                let target = self.targets.entry(place).or_insert(new);
                target.visits = target.visits.max(run.visits[&place]);
            }
        }
        self.handovers.len() > known
    }

    /// The place that has been held least, and among those the rarest. It counts as held once more.
    pub fn next_target(&mut self) -> Option<Target> {
        let target = self.targets.values_mut().min_by_key(|own| (own.holds, own.visits))?;
        target.holds += 1;
        Some(*target)
    }

    /// The rarest first.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::from_iter(self.targets.values().copied());
        targets.sort_by_key(|own| own.visits);
        targets
    }

    /// In how many runs each contested place has been held, at least.
    pub fn least_holds(&self) -> u32 {
        self.targets.values().map(|target| target.holds).min().unwrap_or(u32::MAX)
    }
}
