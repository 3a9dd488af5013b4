//! Tells whoever keeps pointers into a page table's pages which of those still hold.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::{Drain, SmallVec};

/// After so many changes, it is quicker to drop all pointers.
const MAX_CHANGES: usize = 64;

/// No two leases in a process have the same, and none has zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct LeaseId(u64);

/// The table calls [`Lease::change`] before it moves or drops a page, and [`Lease::end`] before its
/// pages become shared or are fingerprinted.
#[derive(Debug, Default)]
pub(crate) struct Lease {
    /// Zero while there is no holder.
    id: AtomicU64,
    /// Addresses in the pages that have changed since the holder last asked.
    changed: SmallVec<[u64; 2]>,
}

pub(crate) enum Renewal<'a> {
    /// The holder's pointers hold, but for those into the pages of these addresses.
    Kept { changed: Drain<'a, [u64; 2]> },
    /// None of them does.
    New(LeaseId),
}

impl Lease {
    #[inline]
    pub fn renew(&mut self, held: LeaseId) -> Renewal<'_> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        if held.0 != 0 && held.0 == *self.id.get_mut() {
            return Renewal::Kept { changed: self.changed.drain(..) };
        }
        self.changed.clear();
        *self.id.get_mut() = LAST.fetch_add(1, Relaxed) + 1;
        Renewal::New(LeaseId(*self.id.get_mut()))
    }

    #[inline]
    pub fn change(&mut self, address: u64) {
        if self.changed.len() >= MAX_CHANGES {
            *self.id.get_mut() = 0;
        } else if *self.id.get_mut() != 0 {
            self.changed.push(address);
        }
    }

    pub fn end(&self) {
        // Many jobs fork one state, and should not fight over its cache line.
        if self.id.load(Relaxed) != 0 {
            self.id.store(0, Relaxed);
        }
    }
}
