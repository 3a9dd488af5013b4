//! Remembers where a page table's recent pages are, as a processor's TLB does.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use triomphe::Arc;

use super::Lease;
use crate::memory::layout::PAGE_SIZE;
use crate::sharing::unshare;

const MIN_LINES: usize = 64;
const MAX_LINES: usize = 1 << 14;

const READ_ONLY: u64 = 0;
/// No line has this generation.
const REVOKED: u64 = PAGE_SIZE - 1;

/// It starts empty and grows with its misses, so a fork that hardly runs pays nothing.
///
/// The table that owns it keeps two rules, on which all here rests:
/// - before it lets go of a page, it calls [`PageCache::forget`] with that page's address;
/// - it calls [`PageCache::own`] only while no other table shares the nodes above the page, and
///   [`PageCache::revoke_writes`] before one comes to.
#[derive(Debug)]
pub(crate) struct PageCache<P> {
    /// A power of two of them, or none.
    lines: Vec<Line<P>>,
    /// Takes a hash to a line.
    shift: u32,
    /// Only the lines of this generation may be written through.
    writable: AtomicU64,
    generation: u64,
    misses: usize,
    /// The same rules keep it true.
    pub lease: Lease,
}

#[derive(Debug)]
struct Line<P> {
    /// The page's address, with a generation in its low bits.
    tag: u64,
    page: Option<NonNull<P>>,
}

// SAFETY: the pointers stand for `Arc<P>`s that the table holds, and change only through `&mut`.
unsafe impl<P: Send + Sync> Send for PageCache<P> {}
// SAFETY: as above.
unsafe impl<P: Send + Sync> Sync for PageCache<P> {}

impl<P> Default for PageCache<P> {
    fn default() -> Self {
        let writable = AtomicU64::new(REVOKED);
        PageCache {
            lines: Vec::new(),
            shift: 0,
            writable,
            generation: READ_ONLY,
            misses: 0,
            lease: Lease::default(),
        }
    }
}

impl<P> PageCache<P> {
    #[inline(always)]
    fn index(&self, address: u64) -> usize {
        ((address / PAGE_SIZE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    pub fn get(&self, address: u64) -> Option<&P> {
        let line = self.lines.get(self.index(address))?;
        let page = line.page.filter(|_| line.tag ^ address < PAGE_SIZE)?;
        // SAFETY: the page has not been forgotten, so the table still holds it.
        Some(unsafe { page.as_ref() })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, address: u64) -> Option<&mut P> {
        let tag = (address & !(PAGE_SIZE - 1)) | *self.writable.get_mut();
        let line = self.lines.get(self.index(address))?;
        let mut page = line.page.filter(|_| line.tag == tag)?;
        // SAFETY: the table still holds the page, and has not shared it since it was noted.
        Some(unsafe { page.as_mut() })
    }

    pub fn note(&mut self, address: u64, page: &Arc<P>) {
        self.put(address, page, READ_ONLY);
    }

    /// Copies the page if it is shared, and notes it as writable.
    pub fn own<'a>(&mut self, address: u64, page: &'a mut Arc<P>) -> &'a mut P
    where
        P: Clone,
    {
        if *self.writable.get_mut() == REVOKED {
            self.generation += 1;
            if self.generation == REVOKED {
                self.generation = READ_ONLY + 1;
                self.empty(self.lines.len());
            }
            *self.writable.get_mut() = self.generation;
        }
        if !page.is_unique() {
            self.lease.change(address);
        }
        unshare(page);
        self.put(address, page, self.generation);
        unshare(page)
    }

    fn put(&mut self, address: u64, page: &Arc<P>, generation: u64) {
        self.misses += 1;
        if self.misses > 2 * self.lines.len() + MIN_LINES / 4 && self.lines.len() < MAX_LINES {
            self.empty((4 * self.lines.len()).max(MIN_LINES));
        }
        let (index, tag) = (self.index(address), (address & !(PAGE_SIZE - 1)) | generation);
        if let Some(line) = self.lines.get_mut(index) {
            *line = Line { tag, page: NonNull::new(Arc::as_ptr(page).cast_mut()) };
        }
    }

    #[cold]
    fn empty(&mut self, lines: usize) {
        self.lines.clear();
        self.lines.resize_with(lines, || Line { tag: 0, page: None });
        (self.shift, self.misses) = ((lines as u64).leading_zeros().min(62) + 1, 0);
    }

    #[inline]
    pub fn forget(&mut self, address: u64) {
        self.lease.change(address);
        let index = self.index(address);
        if let Some(line) = self.lines.get_mut(index) {
            line.page = None;
        }
    }

    pub fn revoke_writes(&self) {
        self.lease.end();
        // Many jobs fork one state, and should not fight over its cache line.
        if self.writable.load(Ordering::Relaxed) != REVOKED {
            self.writable.store(REVOKED, Ordering::Relaxed);
        }
    }
}
