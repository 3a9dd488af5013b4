//! Spares a map by address the search for keys in memory that has never had one.
//!
//! Each local that ends must be forgotten, and few are locks or atomics.

use std::ops::Range;

use forebode_engine::memory::layout::PAGE_SIZE;

const BITS: u64 = 512;

/// A set of pages that only grows, and may seem to have pages that were never added.
#[derive(Clone, Debug, Default)]
pub(crate) struct PageFilter([u64; BITS as usize / 64]);

impl PageFilter {
    pub fn add(&mut self, address: u64) {
        let (word, bit) = place_of(address);
        self.0[word] |= bit;
    }

    #[inline]
    pub fn may_have_any(&self, bytes: &Range<u64>) -> bool {
        let (word, bit) = place_of(bytes.start);
        self.0[word] & bit != 0 || bytes.end > (bytes.start | (PAGE_SIZE - 1)).saturating_add(1)
    }
}

#[inline]
fn place_of(address: u64) -> (usize, u64) {
    let hash = (address / PAGE_SIZE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS.ilog2());
    (hash as usize / 64, 1 << (hash % 64))
}
