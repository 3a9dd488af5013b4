//! Address spaces, of which a run has one for each process.
//!
//! Only the space of the thread that moves is in `State::memory`, so an access costs the same
//! however many there are. The others are parked, and a move by one of their threads first swaps
//! them. A shared object has one copy, which goes along into whichever space is entered. Observers
//! and the environment are told of each [`Switch`], and do the same with what they keep by address.

use std::ops::Range;
use std::sync::Arc;

use crate::fingerprint::fingerprint_of;
use crate::memory::{Memory, Object, layout};
use crate::program::index;
use crate::symbolic::{Shadow, Terms};

index!(
    /// An address space. It is named after its first thread, so the schedule does not decide it.
    SpaceId
);

/// A thread of another address space is about to move.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    /// The space that is left, unless it has ended.
    pub from: Option<SpaceId>,
    /// The space that is entered.
    pub to: SpaceId,
    /// The objects that all spaces have in common.
    pub shared: &'a [Object],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Spaces {
    current: SpaceId,
    /// Every other space that has an unfinished thread. None holds a shared object.
    parked: im::OrdMap<SpaceId, Arc<Parked>>,
    /// Whether there has ever been a second.
    pub are_several: bool,
}

#[derive(Clone, Debug)]
struct Parked {
    memory: Memory,
    terms: Terms,
}

impl Switch<'_> {
    /// The addresses that mean the same in every space: those of shared objects, and those outside
    /// memory, by which the environment names its own things.
    pub fn common_addresses(&self) -> impl Iterator<Item = Range<u64>> {
        let shared = self.shared.iter().map(|object| object.base..object.end());
        shared.chain([
            0..layout::FIXED.start,
            layout::FIXED.end..layout::GLOBALS,
            layout::END..u64::MAX,
        ])
    }

    /// Whether the address lies in a shared object.
    pub fn is_shared(&self, address: u64) -> bool {
        self.shared.iter().any(|object| object.contains(address))
    }
}

impl Spaces {
    pub fn add(&mut self, space: SpaceId, memory: Memory, terms: Terms) {
        self.parked.insert(space, Arc::new(Parked { memory, terms }));
        self.are_several = true;
    }

    /// Covers all but the current memory.
    pub fn fingerprint(&self) -> u64 {
        self.parked.iter().fold(self.current.0.into(), |hash, (space, parked)| {
            fingerprint_of((hash, space, parked.memory.fingerprint()))
        })
    }

    #[inline]
    pub fn current(&self) -> SpaceId {
        self.current
    }

    pub fn parked_memory(&self, space: SpaceId) -> Option<&Memory> {
        self.parked.get(&space).map(|parked| &parked.memory)
    }

    /// Swaps the contents of `to` into `memory` and `shadow`. Those of the current space are parked
    /// if it `is_live`.
    pub fn switch(
        &mut self,
        to: SpaceId,
        is_live: bool,
        memory: &mut Memory,
        shadow: Option<&mut Shadow>,
    ) {
        let entered = self.parked.remove(&to).expect("a thread that moves has a space");
        let mut other = Arc::unwrap_or_clone(entered);
        memory.move_shared_to(&mut other.memory);
        std::mem::swap(memory, &mut other.memory);
        if let Some(shadow) = shadow {
            shadow.swap_terms(&mut other.terms);
            memory.shared().iter().for_each(|own| shadow.clear(own.base, own.size));
        }
        let left = std::mem::replace(&mut self.current, to);
        if is_live {
            self.parked.insert(left, Arc::new(other));
        }
    }
}
