//! What compiled code shares with the engine: its guards, its notes, and its windows on guest memory.
//!
//! A *window* says where the host keeps the bytes of one guest page, and how many of them may be
//! read and written. Compiled code reaches guest memory through nothing else, so a wild pointer
//! finds no window, and is left to the interpreter. Windows outlast a run of compiled code. They
//! are held under a [`super::Lease`], by which the page table says which must be closed before the next.

use std::cell::RefCell;
use std::ptr::{null, null_mut};

use fixedbitset::FixedBitSet;

use super::lease::{LeaseId, Renewal};
use crate::access::AccessKind;
use crate::batch::PageBits;
use crate::memory::Memory;
use crate::memory::layout::PAGE_SIZE;
use crate::program::quick::Weight;

/// The most instructions of one unit. It takes at most one note for each between two edges back.
pub(crate) const MAX_UNIT_SIZE: usize = 8192;
/// With more notes than this, compiled code exits at the next edge back.
pub(crate) const BATCH: usize = 1024;

const WINDOWS: usize = 1 << 14;
/// For how many pages at once an observer can say what it knows.
const MEMOS: usize = 1 << 12;

/// There is one for each of the host's threads.
#[repr(C)]
pub(crate) struct Workspace {
    pub done: Weight,
    pub most: Weight,
    pub watched: Bits,
    pub anchors: Bits,
    /// Stands for the words that lie beyond those of some [`Bits`].
    pub zero: u64,
    /// The first and last sites that the frame may come to.
    pub enclosure: [u64; 2],
    /// The address of the thread's block of those.
    pub thread_locals: u64,
    pub has_script: u64,
    /// All ones if the memos count, and zero if each access is to be noted.
    pub heeds_memos: u64,
    /// Where the bytes are that [`open`] was last asked for, or null if it has refused.
    pub granted: *mut u8,
    pub end_of_notes: *const Note,
    /// Borrowed while compiled code runs.
    memory: *mut Memory,
    lease: LeaseId,

    pub notes: [Note; BATCH + MAX_UNIT_SIZE],
    pub windows: Windows,
}

#[repr(C)]
pub(crate) struct Windows {
    pub all: [Window; WINDOWS],
    /// The first is always empty. The next `memo_count` are in use, by the windows in `memo_owners`.
    pub memos: [Memo; MEMOS],
    memo_owners: [u16; MEMOS],
    memo_count: usize,
    /// The first `open_count` are those that may be open.
    opened: [u16; WINDOWS],
    open_count: usize,
    /// The [`crate::Observer::knowledge`] that the memos rest on.
    pub knowledge: u64,
    /// Names the unit, with the site that it was charged to, in whose batch one was last written.
    pub trusted_unit: usize,
}

/// For reads and for writes, the bytes of a page at which they need no note.
pub(crate) type Memo = [PageBits; 2];

/// A set of sites.
#[repr(C)]
pub(crate) struct Bits {
    pub words: *const usize,
    pub count: usize,
}

impl Bits {
    /// How many sites a word has.
    pub const WORD: u32 = 64;

    #[inline]
    pub fn of(sites: &FixedBitSet) -> Bits {
        Bits { words: sites.as_slice().as_ptr(), count: sites.as_slice().len() }
    }
}

/// An access or a call that the observer is yet to be told of.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Note {
    pub address: u64,
    /// Counted from when the thread's counts were last brought up to date.
    pub step: u32,
    /// Its place among the topics of its unit.
    pub topic: u32,
}

/// Closed if both its lengths are zero.
///
/// Compiled code checks only that the last byte of an access is in the window that the first
/// selects. That is enough because neighbouring pages never select the same window.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(crate) struct Window {
    /// The guest address of the page.
    pub start: u64,
    pub bytes: *mut u8,
    pub readable: u32,
    pub writable: u32,
    /// Where its memo begins among all, in bytes.
    pub memo: u32,
}

const _: () = assert!(size_of::<Window>().is_power_of_two());
const _: () = assert!(1 < Window::MULTIPLIER >> Window::SHIFT);
const _: () = assert!(1 < Window::MULTIPLIER.wrapping_neg() >> Window::SHIFT);

impl Window {
    pub const MULTIPLIER: u32 = 0x9e37_79b1;
    pub const SHIFT: u32 = 32 - WINDOWS.ilog2();
    const CLOSED: Window =
        Window { start: 0, bytes: null_mut(), readable: 0, writable: 0, memo: 0 };

    #[inline]
    fn index(address: u64) -> usize {
        (((address / PAGE_SIZE) as u32).wrapping_mul(Self::MULTIPLIER) >> Self::SHIFT) as usize
    }
}

impl Workspace {
    /// Lends out the one of this thread of the host.
    #[inline]
    pub fn with<T>(task: impl FnOnce(&mut Workspace) -> T) -> T {
        thread_local! {
            // SAFETY: all its fields are numbers and raw pointers, for which zero is a value.
            static OWN: RefCell<Box<Workspace>> = RefCell::new(unsafe { Box::new_zeroed().assume_init() });
        }
        OWN.with_borrow_mut(|workspace| task(workspace))
    }

    /// Returns the number of the exit that the code has taken, and its notes.
    ///
    /// # Safety
    ///
    /// `code` is that of a unit which names no more slots than these, and the two [`Bits`] point to
    /// sets that are alive.
    #[inline]
    pub unsafe fn run(
        &mut self,
        code: &[u8],
        entry: u16,
        slots: &mut [u64],
        memory: &mut Memory,
    ) -> (usize, &[Note], &mut Windows) {
        type Code = unsafe extern "C" fn(*mut Workspace, *mut u64, u64) -> usize;
        self.close_stale_windows(memory);
        (self.memory, self.end_of_notes) = (memory, null());
        // SAFETY: a unit's code has this type. Its windows are those of `memory` as it is now, and
        // nothing else uses that or the workspace until it returns.
        let exit = unsafe {
            std::mem::transmute::<*const u8, Code>(code.as_ptr())(
                self,
                slots.as_mut_ptr(),
                entry.into(),
            )
        };
        self.memory = null_mut();
        let count = (self.end_of_notes.addr() - self.notes.as_ptr().addr()) / size_of::<Note>();
        (exit, &self.notes[..count], &mut self.windows)
    }

    #[inline]
    fn close_stale_windows(&mut self, memory: &mut Memory) {
        match memory.lease().renew(self.lease) {
            Renewal::Kept { changed } => {
                changed.for_each(|page| self.windows.all[Window::index(page)] = Window::CLOSED)
            }
            Renewal::New(lease) => {
                self.windows.close_all();
                self.lease = lease;
            }
        }
    }

    /// A window ends before the first byte that is unwritten, so that each access beyond is checked.
    #[inline]
    fn grant(
        &mut self,
        memory: &mut Memory,
        address: u64,
        size: usize,
        writes: bool,
    ) -> Option<*mut u8> {
        let (bytes, length, written) = match writes {
            true => memory
                .page_to_write(address, size)
                .map(|(own, written)| (own.as_mut_ptr(), own.len(), written)),
            false => memory
                .page_to_read(address, size)
                .map(|(own, written)| (own.as_ptr().cast_mut(), own.len(), written)),
        }
        .unwrap_or((null_mut(), 0, 0));
        // A write may have had to copy the page.
        self.close_stale_windows(memory);
        let offset = (address % PAGE_SIZE) as usize;
        if offset + size <= written {
            let (start, readable) = (address - offset as u64, written as u32);
            let writable = if writes { readable } else { 0 };
            self.windows.open(Window { start, bytes, readable, writable, memo: 0 });
        }
        (offset + size <= length).then(|| bytes.wrapping_add(offset))
    }
}

impl Windows {
    #[inline]
    fn open(&mut self, window: Window) {
        let index = Window::index(window.start);
        if self.all[index].bytes.is_null() {
            if self.open_count == WINDOWS {
                self.close_all();
            }
            self.opened[self.open_count] = index as u16;
            self.open_count += 1;
        }
        // A page that is first read and then written keeps what is known of it.
        let memo = if self.all[index].start == window.start { self.all[index].memo } else { 0 };
        self.all[index] = Window { memo, ..window };
    }

    fn close_all(&mut self) {
        for &index in &self.opened[..std::mem::take(&mut self.open_count)] {
            self.all[usize::from(index)] = Window::CLOSED;
        }
        (self.memo_count, self.trusted_unit) = (0, 0);
    }

    /// It does nothing for a page that has no window.
    #[inline]
    pub fn write_memo(&mut self, address: u64, writes: bool, bits: &PageBits) {
        let index = Window::index(address);
        if self.all[index].start != address - address % PAGE_SIZE {
            return;
        } else if self.all[index].memo == 0 {
            if self.memo_count + 1 == MEMOS {
                self.drop_memos();
            }
            self.memo_count += 1;
            (self.memos[self.memo_count], self.memo_owners[self.memo_count]) =
                ([[0; _]; _], index as u16);
            self.all[index].memo = (self.memo_count * size_of::<Memo>()) as u32;
        }
        self.memos[self.all[index].memo as usize / size_of::<Memo>()][usize::from(writes)] = *bits;
    }

    pub fn drop_memos(&mut self) {
        self.trusted_unit = 0;
        for &index in &self.memo_owners[1..=std::mem::take(&mut self.memo_count)] {
            self.all[usize::from(index)].memo = 0;
        }
    }
}

/// The last argument of [`open`].
pub(crate) fn request(kind: AccessKind, size: u32) -> u64 {
    u64::from(size) << 1 | u64::from(kind.writes())
}

/// What compiled code calls for an access that its window does not cover. It sets
/// [`Workspace::granted`], and opens a window if it can.
///
/// # Safety
///
/// Only the code that [`Workspace::run`] has called may call it, with that workspace.
pub(crate) unsafe extern "C" fn open(workspace: *mut Workspace, address: u64, request: u64) {
    // SAFETY: `run` has lent both to the compiled code, which waits for this call to return.
    let (workspace, memory) = unsafe { (&mut *workspace, &mut *(*workspace).memory) };
    let granted = workspace.grant(memory, address, (request >> 1) as usize, request & 1 != 0);
    workspace.granted = granted.unwrap_or(null_mut());
}
