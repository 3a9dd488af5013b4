//! What a stretch does to the heap.
//!
//! A thread has a heap of its own, so the addresses of its blocks depend on nobody else. No other thread
//! can have used a block that a stretch both makes and frees. So of those there remain only the graves, and
//! of the graves only as many as the quarantine holds.

use std::collections::{BTreeMap, VecDeque};

use crate::access::Actor;
use crate::memory::layout::footprint;
use crate::memory::{Memory, Object};

#[derive(Default)]
pub(crate) struct Blocks {
    /// By their addresses, each with whoever made it.
    pub live: BTreeMap<u64, (Actor, Object)>,
    /// Those of the freed that have left the quarantine and are kept all the same, oldest first: all that
    /// are earlier, and the last. Burying that and the rest pushes out what burying all would have.
    evicted: Vec<Freed>,
    /// The rest of the freed, oldest first.
    buried: VecDeque<Freed>,
    /// How much of the heap's addresses all have taken, the forgotten ones too.
    pub room: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Freed {
    pub actor: Actor,
    pub block: Object,
    /// Whether it was there before the stretch.
    pub is_earlier: bool,
}

impl Blocks {
    pub fn allocate(&mut self, actor: Actor, block: Object) {
        self.live.insert(block.base, (actor, block));
        self.room += footprint(block.size);
    }

    pub fn free(&mut self, freed: Freed) {
        self.live.remove(&freed.block.base);
        self.buried.push_back(freed);
    }

    /// A block leaves the quarantine. Returns whether it is one of these.
    pub fn evict(&mut self, block: Object) -> bool {
        let Some(oldest) = self.buried.pop_front_if(|own| own.block == block) else { return false };
        self.evicted.pop_if(|last| !last.is_earlier);
        self.evicted.push(oldest);
        true
    }

    /// Oldest first.
    pub fn freed(&self) -> impl Iterator<Item = Freed> {
        self.evicted.iter().chain(&self.buried).copied()
    }

    /// Those of the [`Blocks::freed`] that have left the quarantine.
    pub fn evicted(&self) -> impl Iterator<Item = Object> {
        self.evicted.iter().map(|own| own.block)
    }

    /// Whether the earlier blocks that it frees are there to be freed.
    pub fn can_free_in(&self, memory: &Memory) -> bool {
        let mut earlier = self.freed().filter(|own| own.is_earlier);
        earlier.all(|own| memory.live_object_at(own.block.base) == Some(own.block))
    }

    /// The part of [`Blocks::room`] that no live block has.
    pub fn room_of_the_freed(&self) -> u64 {
        self.room - self.live.values().map(|own| footprint(own.1.size)).sum::<u64>()
    }

    pub fn is_empty(&self) -> bool {
        self.room == 0 && self.freed_count() == 0
    }

    pub fn has_live_at(&self, address: u64) -> bool {
        self.live.range(..=address).next_back().is_some_and(|own| own.1.1.contains(address))
    }

    /// About how many bytes an effect needs for them.
    pub fn size(&self) -> usize {
        let live: usize = self.live.values().map(|own| 256 + own.1.size as usize).sum();
        live + size_of::<Freed>() * self.freed_count()
    }

    /// What making and burying them costs, in IR instructions.
    pub fn cost(&self) -> u64 {
        self.size() as u64 / 8 + 48 * (self.live.len() + self.freed_count()) as u64
    }

    /// About what the calls that made and freed them have cost, in the same unit.
    pub fn cost_of_calls(&self) -> u64 {
        128 * (self.live.len() + 2 * self.freed_count()) as u64
    }

    /// Counts the steps from this one.
    pub fn start_at(&mut self, steps: u64) {
        let freers = self.evicted.iter_mut().chain(&mut self.buried).map(|own| &mut own.actor);
        let makers = self.live.values_mut().map(|own| &mut own.0);
        makers.chain(freers).for_each(|actor| actor.step -= steps);
    }

    fn freed_count(&self) -> usize {
        self.evicted.len() + self.buried.len()
    }
}
