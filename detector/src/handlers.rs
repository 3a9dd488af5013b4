//! Conflicts between a signal handler and the thread that it runs on.
//!
//! Happens-before orders them, since they are one thread's. They are only suspects: whether the
//! signal could have come on the other side of the access is for an experiment to find out.

use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::Site;
use forebode_engine::{Access, AccessKind, ThreadId};

use crate::cell::WORD;
use crate::race::{Instance, Sightings};
use crate::shadow::Shadow;

/// Of a longer access by a handler, later accesses are compared with this much at each end.
const MAX_EDGE: u64 = 32 * WORD;

#[derive(Clone, Debug, Default)]
pub(crate) struct Handlers {
    /// The threads that are in one.
    pub running: im::OrdSet<ThreadId>,
    /// What handlers have accessed, by word.
    touched: im::OrdMap<Key, Access>,
    pub suspects: Sightings,
}

impl Handlers {
    /// The `shadow` does not have this access yet.
    #[cold]
    #[inline(never)]
    pub fn note(&mut self, later: Access, shadow: &Shadow, memory: &Memory) {
        let origin = || memory.object_at(later.address).map_or(Origin::Library, |own| own.origin);
        self.compare(later, shadow, origin);
    }

    /// The same, for an access to an object that `origin` describes.
    pub fn compare(&mut self, later: Access, shadow: &Shadow, origin: impl Fn() -> Origin) {
        let thread = later.actor.thread;
        let mut conflicts = Vec::new();
        if self.running.contains(&thread) {
            for word in edges(later) {
                let is_foreign = |own: &Access| !self.touched.contains_key(&key(word, *own));
                conflicts.extend(shadow.accesses_to(word).filter(is_foreign));
                let known = self.touched.entry(key(word, later)).or_insert(later);
                let (address, end) =
                    (known.address.min(later.address), known.end().max(later.end()));
                (known.address, known.size) = (address, end - address);
            }
        } else {
            conflicts.extend(self.within(later.address, later.end()).map(|(_, own)| *own));
        }
        conflicts.retain(|own| own.actor.thread == thread && own.conflicts_with(&later));
        for earlier in conflicts {
            self.suspects.add(Instance { earlier, later, origin: origin() });
        }
    }

    pub fn forget(&mut self, object: Object) {
        let keys = Vec::from_iter(self.within(object.base, object.end()).map(|(key, _)| *key));
        keys.iter().for_each(|key| _ = self.touched.remove(key));
    }

    fn within(&self, start: u64, end: u64) -> impl Iterator<Item = (&Key, &Access)> {
        let first = (start / WORD * WORD, ThreadId::MAIN, Site(0), AccessKind::Read);
        self.touched.range(first..).take_while(move |(key, _)| key.0 < end)
    }
}

type Key = (u64, ThreadId, Site, AccessKind);

fn key(word: u64, access: Access) -> Key {
    (word, access.actor.thread, access.actor.site, access.kind)
}

/// The words of an access that are remembered.
fn edges(access: Access) -> impl Iterator<Item = u64> {
    let (start, end) = (access.address / WORD * WORD, access.end());
    let middle = end.min(start + MAX_EDGE);
    let last = middle.max(end.saturating_sub(MAX_EDGE) / WORD * WORD);
    (start..middle).step_by(WORD as usize).chain((last..end).step_by(WORD as usize))
}
