//! Finds the heap blocks that nothing points to when a process exits.
//!
//! As in a conservative collector, every aligned word that holds an address within a block keeps
//! that block. The roots are all other objects, the threads' live slots, and the environment's.
//! A child process answers only for what it has allocated, since `fork` leaves behind the threads that
//! hold the rest.

use std::collections::BTreeMap;

use crate::access::Actor;
use crate::environment::Environment;
use crate::fault::{Violation, ViolationKind};
use crate::lapse::{Lapse, Place};
use crate::machine::Machine;
use crate::memory::{Memory, Object, Origin, layout};
use crate::observer::Observer;
use crate::status::Status;

/// Programs keep tags in the bits above these.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

impl<E: Environment, O: Observer> Machine<E, O> {
    /// Notes a lapse for each caller that has lost a block, and returns the fatal one.
    pub(crate) fn note_leaks(&mut self, exiting: Actor) -> Option<Violation> {
        if !self.state.memory.has_blocks() {
            return None;
        }
        let mut by_caller = BTreeMap::new();
        let threads = self.state.threads_of_current_space();
        let heaps = threads.map(|id| layout::heap_of(self.state.thread(id).region));
        let ends = BTreeMap::from_iter(heaps.map(|heap| (heap.start, heap.end)));
        let is_own = |block: &Object| {
            ends.range(..=block.base).next_back().is_some_and(|(_, &end)| block.base < end)
        };
        for block in lost_blocks(&self.state.memory, self.roots(), is_own) {
            if let Origin::Heap(site) = block.origin {
                by_caller.entry((site, self.state.memory.birthplace(block))).or_insert(block);
            }
        }
        let mut ranks = BTreeMap::new();
        by_caller.into_iter().find_map(|((site, _), block)| {
            let place = Place::of(&self.program, site);
            let rank = *ranks.entry(place).and_modify(|rank| *rank += 1).or_insert(0);
            let lapse = Lapse { kind: ViolationKind::Leak, place, rank };
            self.state.lapses.add(lapse, exiting).then(|| {
                let block = block.describe(&self.program);
                let detail = format!("nothing points to {block} when the program exits");
                Violation::new(lapse.kind, detail, exiting.thread, vec![site])
            })
        })
    }

    fn roots(&self) -> Vec<u64> {
        let mut roots = self.environment.roots();
        for id in
            self.state.threads_of_current_space().filter(|&id| self.status(id) != Status::Finished)
        {
            let thread = self.state.thread(id);
            for stack in thread.stacks.parked().chain([thread]) {
                for frame in 0..stack.frames.len() {
                    stack
                        .for_each_live_slot(&self.program, frame, |at| roots.push(stack.slots[at]));
                }
                roots.extend(stack.pending.iter().flat_map(|call| [call.saved, call.returned]));
            }
        }
        roots
    }
}

fn lost_blocks(
    memory: &Memory,
    roots: Vec<u64>,
    is_own: impl Fn(&Object) -> bool,
) -> impl Iterator<Item = Object> {
    let (blocks, mut reached): (Vec<Object>, Vec<Object>) = memory
        .objects()
        .into_iter()
        .partition(|own| matches!(own.origin, Origin::Heap(_)) && is_own(own));
    let mut is_reached = vec![false; blocks.len()];
    let mut follow = |word: u64, reached: &mut Vec<Object>| {
        let address = word & ADDRESS_BITS;
        if address >= layout::heap_of(0).start
            && let Some(index) = blocks.partition_point(|own| own.base <= address).checked_sub(1)
            && address <= blocks[index].end()
            && !std::mem::replace(&mut is_reached[index], true)
        {
            reached.push(blocks[index]);
        }
    };
    roots.into_iter().for_each(|word| follow(word, &mut reached));
    while let Some(object) = reached.pop() {
        for bytes in memory.distinct_pages(object) {
            for word in bytes.as_chunks().0 {
                follow(u64::from_le_bytes(*word), &mut reached);
            }
        }
    }
    blocks.into_iter().zip(is_reached).filter(|own| !own.1).map(|own| own.0)
}
