//! What a stretch does to its thread's heap.
//!
//! A thread has a heap of its own, so the addresses of its blocks depend on nobody else. A stretch frees
//! only blocks that it has allocated itself. No other thread can have used those, so of them there remain
//! only the graves, and of the graves only as many as the quarantine holds.

use std::collections::{BTreeMap, VecDeque};

use crate::access::Actor;
use crate::memory::Object;
use crate::memory::layout::footprint;

/// Each block is listed with whoever made it, or freed it.
#[derive(Default)]
pub(crate) struct Blocks {
    /// By their addresses.
    pub live: BTreeMap<u64, (Actor, Object)>,
    /// Oldest first. If any have left the quarantine, the last of those is kept: burying it and the
    /// rest pushes out all that burying the earlier ones would have.
    pub freed: VecDeque<(Actor, Object)>,
    has_evicted_first: bool,
    /// How much of the heap's addresses all have taken, the forgotten ones too.
    pub room: u64,
}

impl Blocks {
    pub fn allocate(&mut self, actor: Actor, block: Object) {
        self.live.insert(block.base, (actor, block));
        self.room += footprint(block.size);
    }

    pub fn free(&mut self, actor: Actor, block: Object) {
        self.live.remove(&block.base);
        self.freed.push_back((actor, block));
    }

    /// A block leaves the quarantine. Returns whether it is one of these.
    pub fn evict(&mut self, block: Object) -> bool {
        let oldest = self.freed.get(self.has_evicted_first.into());
        let is_own = oldest.is_some_and(|own| own.1 == block);
        if is_own && std::mem::replace(&mut self.has_evicted_first, true) {
            self.freed.pop_front();
        }
        is_own
    }

    /// The one of the freed that has left the quarantine.
    pub fn evicted(&self) -> Option<Object> {
        self.freed.front().filter(|_| self.has_evicted_first).map(|own| own.1)
    }

    pub fn has_live_at(&self, address: u64) -> bool {
        self.live.range(..=address).next_back().is_some_and(|own| own.1.1.contains(address))
    }

    /// About how many bytes an effect needs for them.
    pub fn size(&self) -> usize {
        let live: usize = self.live.values().map(|own| 256 + own.1.size as usize).sum();
        live + 48 * self.freed.len()
    }

    /// What making and burying them costs, in IR instructions.
    pub fn cost(&self) -> u64 {
        self.size() as u64 / 8 + 48 * (self.live.len() + self.freed.len()) as u64
    }

    /// Counts the steps from this one.
    pub fn start_at(&mut self, steps: u64) {
        self.live.values_mut().chain(&mut self.freed).for_each(|own| own.0.step -= steps);
    }
}
