//! Guest memory: exact objects in copy-on-write pages. New memory reads as zero.

mod diagnose;
pub mod layout;
mod object;
mod table;

use std::ops::Range;

use layout::{PAGE_SIZE, footprint, split_at_pages};
use object::Page;
pub use object::{Object, Origin, Protection};
pub use table::PageTable;

use crate::fingerprint::fingerprint_of;
use crate::program::Site;

/// How much freed address space is remembered, so that a late use can name the `free`.
const QUARANTINE: u64 = 256 << 20;

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pages: PageTable<Page>,
    /// The freed objects, apart from the live ones because they need so much less room.
    graves: PageTable<Grave>,
    /// Their addresses, oldest first.
    quarantine: im::Vector<u64>,
    quarantined: u64,
}

#[derive(Clone, Copy, Debug)]
struct Grave {
    object: Object,
    freed_at: Site,
}

/// Hands out the addresses of a range in a ring, so that each is reused as late as possible.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ring {
    range: Range<u64>,
    next: u64,
}

impl Ring {
    pub(crate) fn new(range: Range<u64>) -> Ring {
        Ring { next: range.start, range }
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], size: u8) -> Option<u64> {
    Some(match size {
        8 => u64::from_le_bytes(*bytes.first_chunk()?),
        4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
        2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
        1 => (*bytes.first()?).into(),
        _ => return None,
    })
}

impl Memory {
    /// Reads up to 8 bytes, or returns `None` if they are not all readable.
    #[inline]
    pub fn load(&self, address: u64, size: u8) -> Option<u64> {
        word_at(self.readable_from(address)?, size).or_else(|| self.load_unusual(address, size))
    }

    /// `None` also if the size is odd, or the bytes straddle two pages.
    #[inline(always)]
    pub(crate) fn load_usual(&mut self, address: u64, size: u8) -> Option<u64> {
        word_at(self.pages.visit(address)?.bytes.get((address % PAGE_SIZE) as usize..)?, size)
    }

    #[cold]
    fn load_unusual(&self, address: u64, size: u8) -> Option<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes[..size.into()])?;
        Some(u64::from_le_bytes(bytes))
    }

    #[inline]
    pub(crate) fn store(&mut self, address: u64, size: u8, value: u64) -> Option<()> {
        (self.store_usual(address, size, value))
            .or_else(|| self.write(address, &value.to_le_bytes()[..size.into()]))
    }

    /// As [`Memory::load_usual`].
    #[inline(always)]
    pub(crate) fn store_usual(&mut self, address: u64, size: u8, value: u64) -> Option<()> {
        let bytes = self.writable_from(address)?;
        match size {
            8 => *bytes.first_chunk_mut()? = value.to_le_bytes(),
            4 => *bytes.first_chunk_mut()? = (value as u32).to_le_bytes(),
            2 => *bytes.first_chunk_mut()? = (value as u16).to_le_bytes(),
            1 => *bytes.first_mut()? = value as u8,
            _ => return None,
        }
        Some(())
    }

    /// The bytes from `address` to the end of its page or object.
    #[inline]
    pub(crate) fn readable_from(&self, address: u64) -> Option<&[u8]> {
        self.pages.get(address)?.bytes.get((address % PAGE_SIZE) as usize..)
    }

    #[inline(always)]
    fn writable_from(&mut self, address: u64) -> Option<&mut [u8]> {
        let page = self.pages.get_mut(address)?;
        page.fingerprint.clear();
        let is_writable = page.protection == Protection::ReadWrite;
        page.bytes.get_mut((address % PAGE_SIZE) as usize..).filter(|_| is_writable)
    }

    /// Whether these bytes all lie in one live object.
    pub fn contains(&self, address: u64, size: u64) -> bool {
        size == 0
            || self.live_object_at(address).is_some_and(|object| {
                address.checked_add(size).is_some_and(|end| end <= object.end())
            })
    }

    /// The same, for bytes that are about to be used.
    #[inline(always)]
    pub(crate) fn visit(&mut self, address: u64, size: u64) -> bool {
        let end = (address % PAGE_SIZE).saturating_add(size);
        self.pages.visit(address).is_some_and(|page| end <= page.bytes.len() as u64)
            || self.contains(address, size)
    }

    pub fn read(&self, address: u64, mut into: &mut [u8]) -> Option<()> {
        if let Some(bytes) = self.readable_from(address).and_then(|bytes| bytes.get(..into.len())) {
            into.copy_from_slice(bytes);
            return Some(());
        }
        for (start, size) in split_at_pages(address, into.len() as u64) {
            let piece = into.split_off_mut(..size)?;
            piece.copy_from_slice(self.readable_from(start)?.get(..size)?);
        }
        into.is_empty().then_some(())
    }

    #[inline(never)]
    pub(crate) fn write(&mut self, address: u64, mut bytes: &[u8]) -> Option<()> {
        for (start, size) in split_at_pages(address, bytes.len() as u64) {
            self.writable_from(start)?.get_mut(..size)?.copy_from_slice(bytes.split_off(..size)?);
        }
        bytes.is_empty().then_some(())
    }

    /// The object whose pages hold `address`, even if it is freed or ends before it.
    pub fn object_at(&self, address: u64) -> Option<Object> {
        self.live_object_at(address).or_else(|| Some(self.graves.get(address)?.object))
    }

    pub fn live_object_at(&self, address: u64) -> Option<Object> {
        self.pages.get(address).map(|page| page.object)
    }

    pub(crate) fn freed_at(&self, address: u64) -> Option<Site> {
        Some(self.graves.get(address)?.freed_at)
    }

    /// Creates an object at a fixed address, starting with `image`.
    pub(crate) fn map(&mut self, object: Object, image: &[u8]) {
        let whole = object.size.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
        if whole > 0 {
            self.pages.fill(object.base, whole, Page::zeroed(object, PAGE_SIZE));
        }
        self.pages.fill(object.base + whole, 1, Page::zeroed(object, object.size - whole));
        self.write(object.base, &image[..image.len().min(object.size as usize)]);
    }

    pub(crate) fn protect(&mut self, object: Object, protection: Protection) {
        for (start, _) in split_at_pages(object.base, object.size) {
            if let Some(page) = self.pages.get_mut(start) {
                page.protect(protection);
            }
        }
    }

    pub fn protection_at(&self, address: u64) -> Option<Protection> {
        self.pages.get(address).map(|page| page.protection)
    }

    /// Creates an object in the next free part of `ring`, or returns `None` if there is none.
    pub(crate) fn allocate(
        &mut self,
        ring: &mut Ring,
        size: u64,
        align: u64,
        origin: Origin,
    ) -> Option<Object> {
        if size.max(align) > ring.range.end - ring.range.start {
            return None;
        }
        let (room, mut has_wrapped) = (footprint(size), false);
        loop {
            let base = ring.next.next_multiple_of(align.max(1));
            if base + room > ring.range.end {
                if std::mem::replace(&mut has_wrapped, true) {
                    return None;
                }
                ring.next = ring.range.start;
                continue;
            }
            let mut pages = (base..base + room).step_by(PAGE_SIZE as usize);
            if let Some(obstacle) = pages.find_map(|page| self.object_at(page)) {
                ring.next = obstacle.base + footprint(obstacle.size);
                continue;
            }
            ring.next = base + room;
            let object = Object { base, size, origin };
            self.map(object, &[]);
            return Some(object);
        }
    }

    pub(crate) fn unmap(&mut self, object: Object) {
        self.pages.clear(object.base, object.size);
    }

    /// Moves an object to the quarantine, and tells `evicted` of those that this pushes out.
    pub(crate) fn free(&mut self, object: Object, site: Site, mut evicted: impl FnMut(Object)) {
        self.unmap(object);
        self.graves.fill(object.base, object.size, Grave { object, freed_at: site });
        while self.quarantined > QUARANTINE
            && let Some(oldest) = self.quarantine.pop_front()
            && let Some(&Grave { object: oldest, .. }) = self.graves.get(oldest)
        {
            self.quarantined -= footprint(oldest.size);
            self.graves.clear(oldest.base, oldest.size);
            evicted(oldest);
        }
        self.quarantine.push_back(object.base);
        self.quarantined += footprint(object.size);
    }

    /// Covers the live objects only.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.pages.fingerprint(|page| {
            let of_contents =
                || fingerprint_of((page.hidden.as_deref().unwrap_or(&page.bytes), page.protection));
            page.fingerprint.get_or(of_contents)
        })
    }
}
