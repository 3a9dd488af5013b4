//! Guest memory: exact objects in copy-on-write pages. New memory reads as zero, even where
//! it counts as unwritten.

mod diagnose;
pub mod layout;
mod object;
mod table;
mod unwritten;

use std::ops::Range;

use layout::{PAGE_SIZE, footprint, split_at_pages};
use object::Page;
pub use object::{Object, Origin, Protection};
pub use table::PageTable;
use unwritten::Unwritten;

use crate::fingerprint::fingerprint_of;
use crate::program::Site;
use crate::unchecked::Lease;

/// How much freed address space is remembered, so that a late use can name the `free`.
const QUARANTINE: u64 = 256 << 20;

/// The objects of one address space and their bytes. A clone shares all pages until one is written.
///
/// Nothing that is read through here counts as an access.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pages: PageTable<Page>,
    /// The freed objects, apart from the live ones because they need so much less room.
    graves: PageTable<Grave>,
    /// Their addresses, oldest first.
    quarantine: im::Vector<u64>,
    quarantined: u64,
    /// How many live objects came from `malloc`.
    blocks: u64,
    /// The live objects that all address spaces have in common.
    shared: Vec<Object>,
}

#[derive(Clone, Copy, Debug)]
struct Grave {
    object: Object,
    freed_at: Site,
}

/// A copy of one object's pages.
pub(crate) struct Snapshot(Box<[Page]>);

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

    /// The addresses from where it is to where a `later` one is. They are none if that has wrapped.
    pub(crate) fn up_to(&self, later: &Ring) -> Range<u64> {
        self.next..later.next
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

    /// `None` also if the size is odd, or the bytes straddle two pages or are not all written.
    #[inline(always)]
    pub(crate) fn load_usual(&mut self, address: u64, size: u8) -> Option<u64> {
        let (bytes, _) = self.page_to_read(address, size.into())?;
        word_at(bytes.get((address % PAGE_SIZE) as usize..)?, size)
    }

    /// The bytes of the page at `address`, and how many at their start are all written. `None` if
    /// any of the `size` from there is not.
    #[inline(always)]
    pub(crate) fn page_to_read(&mut self, address: u64, size: usize) -> Option<(&[u8], usize)> {
        let Page { bytes, unwritten, .. } = self.pages.visit(address)?;
        (unwritten.is_none() || !unwritten.has_any((address % PAGE_SIZE) as usize, size))
            .then_some((bytes, unwritten.written_prefix(bytes.len())))
    }

    /// The same for a write. If the page has all `size` bytes, they count as written from now on.
    #[inline(always)]
    pub(crate) fn page_to_write(
        &mut self,
        address: u64,
        size: usize,
    ) -> Option<(&mut [u8], usize)> {
        let Page { bytes, unwritten, .. } = self.writable_page(address)?;
        if !unwritten.is_none() {
            if unwritten.is_out_of_scope {
                return None;
            }
            unwritten.clear((address % PAGE_SIZE) as usize, size);
        }
        let written = unwritten.written_prefix(bytes.len());
        Some((bytes, written))
    }

    /// By this, compiled code learns which pages are no longer what those two have given it.
    #[inline]
    pub(crate) fn lease(&mut self) -> &mut Lease {
        self.pages.lease()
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
        let (bytes, _) = self.page_to_write(address, size.into())?;
        let bytes = bytes.get_mut((address % PAGE_SIZE) as usize..)?;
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
    fn writable_page(&mut self, address: u64) -> Option<&mut Page> {
        let page = self.pages.get_mut(address)?;
        page.fingerprint.clear();
        (page.protection == Protection::ReadWrite).then_some(page)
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

    /// Fills `into`, or returns `None` if not all of those bytes are readable.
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
            let (page, offset) = (self.writable_page(start)?, (start % PAGE_SIZE) as usize);
            page.bytes.get_mut(offset..offset + size)?.copy_from_slice(bytes.split_off(..size)?);
            if !page.unwritten.is_none() {
                page.unwritten.clear(offset, size);
            }
        }
        bytes.is_empty().then_some(())
    }

    /// Which bits of each of these bytes were never written, or nothing if all were.
    pub(crate) fn unwritten_bits(&self, address: u64, size: u64) -> Vec<u8> {
        let mut all = Vec::new();
        for (start, bits) in self.unwritten_pieces(address, size) {
            all.resize(size as usize, 0);
            all[(start - address) as usize..][..bits.len()].copy_from_slice(bits);
        }
        all
    }

    /// The object of the first of these bytes that was not written whole, and its offset there.
    #[inline]
    pub(crate) fn first_unwritten(&self, address: u64, size: u64) -> Option<(Object, u64)> {
        let (start, bits) = self.unwritten_pieces(address, size).next()?;
        let (object, index) = (self.live_object_at(start)?, bits.iter().position(|&own| own != 0)?);
        Some((object, start + index as u64 - object.base))
    }

    /// What is out of scope is a lapse already, and is left out.
    #[inline]
    fn unwritten_pieces(&self, address: u64, size: u64) -> impl Iterator<Item = (u64, &[u8])> {
        let pages = split_at_pages(address, size)
            .map_while(|(start, size)| Some((start, size, &self.pages.get(start)?.unwritten)));
        pages
            .filter(|(.., unwritten)| !unwritten.is_none() && !unwritten.is_out_of_scope)
            .map(|(start, size, own)| (start, own.within((start % PAGE_SIZE) as usize, size)))
            .filter(|(_, bits)| !bits.is_empty())
    }

    /// For bytes that have just been written with what was partly unwritten.
    pub(crate) fn set_unwritten_bits(&mut self, address: u64, mut bits: &[u8]) {
        for (start, size) in split_at_pages(address, bits.len() as u64) {
            let piece = bits.split_off(..size).expect("the pieces add up");
            self.lease().change(start);
            if let Some(page) =
                self.writable_page(start).filter(|own| !own.unwritten.is_out_of_scope)
            {
                page.unwritten.set((start % PAGE_SIZE) as usize, piece, page.bytes.len());
            }
        }
    }

    /// For an object that has just been made. Its pages stay shared.
    pub(crate) fn leave_unwritten(&mut self, object: Object) {
        let whole = object.size.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
        if whole > PAGE_SIZE {
            let unwritten = Unwritten::all(PAGE_SIZE as usize, false);
            let page = Page { unwritten, ..Page::zeroed(object, PAGE_SIZE) };
            self.pages.fill(object.base + PAGE_SIZE, whole - PAGE_SIZE, page);
        }
        if whole > 0 {
            self.set_scope(object.base + whole, true);
        }
        self.set_scope(object.base, true);
    }

    /// The block of the local that has this page begins or ends. Either leaves the page unwritten.
    pub(crate) fn set_scope(&mut self, address: u64, is_in_scope: bool) {
        self.lease().change(address);
        if let Some(page) = self.writable_page(address) {
            page.unwritten = Unwritten::all(page.bytes.len(), !is_in_scope);
        }
    }

    /// The local at this address, if its block has ended.
    #[inline]
    pub(crate) fn out_of_scope_at(&self, address: u64) -> Option<Object> {
        self.pages
            .get(address)
            .filter(|page| page.unwritten.is_out_of_scope)
            .map(|page| page.object)
    }

    pub(crate) fn note_birthplace(&mut self, object: Object, place: u64) {
        if let (Origin::Heap(_), Some(page)) = (object.origin, self.pages.get_mut(object.base)) {
            page.birthplace = (place >> 32) as u32;
            self.blocks += 1;
        }
    }

    /// Equal for the blocks that the same calls have made.
    pub(crate) fn birthplace(&self, block: Object) -> u32 {
        self.pages.get(block.base).map_or(0, |page| page.birthplace)
    }

    pub(crate) fn has_blocks(&self) -> bool {
        self.blocks > 0
    }

    /// The live objects, by their addresses.
    pub(crate) fn objects(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        self.pages
            .for_each(|at, page| objects.extend((at == page.object.base).then_some(page.object)));
        objects
    }

    /// The bytes of an object's pages. Neighbours that still share one page count once.
    pub(crate) fn distinct_pages(&self, object: Object) -> impl Iterator<Item = &[u8]> {
        let pages =
            split_at_pages(object.base, object.size).filter_map(|own| self.pages.get(own.0));
        let mut last = None::<&Page>;
        pages
            .filter(move |&page| last.replace(page).is_none_or(|last| !std::ptr::eq(last, page)))
            .map(|page| page.hidden.as_deref().unwrap_or(&page.bytes))
    }

    /// The object whose pages hold `address`, even if it is freed or ends before it.
    #[inline]
    pub fn object_at(&self, address: u64) -> Option<Object> {
        self.live_object_at(address).or_else(|| Some(self.graves.get(address)?.object))
    }

    /// As [`Memory::object_at`], but `None` for one that is freed.
    #[inline]
    pub fn live_object_at(&self, address: u64) -> Option<Object> {
        self.pages.get(address).map(|page| page.object)
    }

    pub(crate) fn freed_at(&self, address: u64) -> Option<Site> {
        Some(self.graves.get(address)?.freed_at)
    }

    /// Creates an object at a fixed address, starting with `image`.
    pub(crate) fn map(&mut self, object: Object, image: &[u8]) {
        debug_assert!(object.base.is_multiple_of(PAGE_SIZE), "an address must find its object");
        let whole = object.size.saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
        if whole > 0 {
            self.pages.fill(object.base, whole, Page::zeroed(object, PAGE_SIZE));
        }
        self.pages.fill(object.base + whole, 1, Page::zeroed(object, object.size - whole));
        self.write(object.base, &image[..image.len().min(object.size as usize)]);
    }

    pub(crate) fn protect(&mut self, object: Object, protection: Protection) {
        for (start, _) in split_at_pages(object.base, object.size) {
            self.lease().change(start);
            if let Some(page) = self.pages.get_mut(start) {
                page.protect(protection);
            }
        }
    }

    /// `None` where no live object has a page.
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
        let object = Object { base: self.find_room(ring, size, align)?, size, origin };
        self.map(object, &[]);
        Some(object)
    }

    /// The same for a local, which is left unwritten.
    pub(crate) fn allocate_local(
        &mut self,
        ring: &mut Ring,
        size: u64,
        align: u64,
        site: Site,
    ) -> Option<Object> {
        let object =
            Object { base: self.find_room(ring, size, align)?, size, origin: Origin::Stack(site) };
        self.map_local(object);
        Some(object)
    }

    pub(crate) fn map_local(&mut self, local: Object) {
        if local.size <= PAGE_SIZE {
            let unwritten = Unwritten::all(local.size as usize, false);
            return self.pages.fill(
                local.base,
                1,
                Page { unwritten, ..Page::zeroed(local, local.size) },
            );
        }
        self.map(local, &[]);
        self.leave_unwritten(local);
    }

    fn find_room(&self, ring: &mut Ring, size: u64, align: u64) -> Option<u64> {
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
            return Some(base);
        }
    }

    pub(crate) fn unmap(&mut self, object: Object) {
        self.pages.clear(object.base, object.size);
    }

    /// Moves an object to the quarantine, and tells `evicted` of those that this pushes out.
    pub(crate) fn free(&mut self, object: Object, site: Site, evicted: impl FnMut(Object)) {
        self.unmap(object);
        self.shared.retain(|own| own.base != object.base);
        self.blocks -= u64::from(matches!(object.origin, Origin::Heap(_)));
        self.bury(object, site, evicted);
    }

    /// The same for one that is not there.
    pub(crate) fn bury(&mut self, object: Object, site: Site, mut evicted: impl FnMut(Object)) {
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

    /// Takes the freed object at `base` out of the quarantine, if one of this size takes the same room.
    pub(crate) fn exhume(&mut self, base: u64, size: u64) -> Option<Object> {
        let Grave { object, .. } = *self.graves.get(base)?;
        (object.base == base && footprint(object.size) == footprint(size)).then_some(())?;
        let from_end = self.quarantine.iter().rev().position(|&own| own == base)?;
        self.quarantine.remove(self.quarantine.len() - 1 - from_end);
        self.quarantined -= footprint(object.size);
        self.graves.clear(base, object.size);
        Some(object)
    }

    /// Whether no object, live or freed, has any of these pages.
    pub(crate) fn is_vacant(&self, pages: Range<u64>) -> bool {
        pages.step_by(PAGE_SIZE as usize).all(|page| self.object_at(page).is_none())
    }

    pub(crate) fn snapshot(&self, object: Object) -> Snapshot {
        let page = |(start, _)| self.pages.get(start).expect("the object is live").clone();
        Snapshot(split_at_pages(object.base, object.size.max(1)).map(page).collect())
    }

    /// Creates an object as it was elsewhere.
    pub(crate) fn restore(&mut self, Snapshot(pages): &Snapshot) {
        let object = pages[0].object;
        let starts = (object.base..).step_by(PAGE_SIZE as usize);
        starts.zip(pages).for_each(|(start, page)| self.pages.fill(start, 1, page.clone()));
        self.blocks += u64::from(matches!(object.origin, Origin::Heap(_)));
    }

    pub(crate) fn share(&mut self, object: Object) {
        self.shared.push(object);
    }

    pub(crate) fn shared(&self) -> &[Object] {
        &self.shared
    }

    /// Whether the address lies in an object that all address spaces have in common.
    pub fn is_shared(&self, address: u64) -> bool {
        self.shared.iter().any(|object| object.contains(address))
    }

    pub(crate) fn move_shared_to(&mut self, other: &mut Memory) {
        assert!(other.shared.is_empty(), "only one memory holds the shared objects");
        other.shared = std::mem::take(&mut self.shared);
        other
            .shared
            .iter()
            .for_each(|own| self.pages.move_to(&mut other.pages, own.base, own.size));
    }

    /// A copy without the shared objects.
    pub(crate) fn private_copy(&self) -> Memory {
        let mut copy = self.clone();
        std::mem::take(&mut copy.shared).into_iter().for_each(|object| copy.unmap(object));
        copy
    }

    /// Covers the live objects only.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.pages.fingerprint(|page| {
            let bytes = || page.hidden.as_deref().unwrap_or(&page.bytes);
            let of_contents = || fingerprint_of((bytes(), page.protection, &page.unwritten));
            page.fingerprint.get_or(of_contents)
        })
    }
}
