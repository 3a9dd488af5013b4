//! Races as the detector sees them: pairs of accesses, gathered by where they are in the code.

use std::sync::Arc;

use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_engine::{Access, AccessKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// One time that a race happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance {
    /// Its range is only the bytes of one word that the two have in common. Its step is the first
    /// at which its site touched that word since the thread's last release.
    pub earlier: Access,
    /// The access at which it shows, with all its bytes.
    pub later: Access,
    /// What made the object that the two touch.
    pub origin: Origin,
}

/// What instances of one race have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SitePair {
    /// In ascending order.
    pub sides: [(Site, AccessKind); 2],
    /// So one function that races on two variables has two races.
    pub origin: Origin,
}

impl Instance {
    /// Leaves out what differs from run to run: threads, steps, addresses, and which side came
    /// first.
    pub fn pair(&self) -> SitePair {
        let mut sides = [self.earlier, self.later].map(|access| (access.actor.site, access.kind));
        sides.sort_unstable();
        SitePair { sides, origin: self.origin }
    }
}

/// Those of one run. A copy of the run shares them until it sees another.
#[derive(Clone, Debug, Default)]
pub struct Sightings(Option<Arc<FxHashMap<SitePair, Seen>>>);

#[derive(Clone, Debug, Default)]
struct Seen {
    count: u64,
    /// The instances whose numbers are powers of two, and then the latest.
    samples: SmallVec<[Instance; 1]>,
}

impl Sightings {
    /// Counts it, and keeps it if it is among the samples of its pair.
    #[cold]
    #[inline(never)]
    pub fn add(&mut self, instance: Instance) {
        let seen =
            Arc::make_mut(self.0.get_or_insert_default()).entry(instance.pair()).or_default();
        // A long access meets the same one in word after word.
        let is_repeat = |last: &Instance| {
            last.later.actor == instance.later.actor && last.earlier.actor == instance.earlier.actor
        };
        if seen.samples.last().is_some_and(is_repeat) {
            return;
        }
        if !seen.count.is_power_of_two() {
            seen.samples.pop();
        }
        seen.samples.push(instance);
        seen.count += 1;
    }

    /// Each pair in order, how often it was seen, and some instances: the first, the last and a few between.
    pub fn iter(&self) -> impl Iterator<Item = (SitePair, u64, &[Instance])> {
        let mut all = Vec::from_iter(self.0.iter().flat_map(|own| own.iter()));
        all.sort_unstable_by_key(|own| *own.0);
        all.into_iter().map(|(&pair, seen)| (pair, seen.count, seen.samples.as_slice()))
    }
}
