//! The history of one 8-byte word.

use forebode_engine::program::Site;
use forebode_engine::{Access, AccessKind, Actor, ThreadId};
use forebode_smcm::HappensBefore;
use smallvec::SmallVec;

pub(crate) const WORD: u64 = 8;

/// An access to some bytes of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    step: u64,
    site: Site,
    thread: u16,
    /// One bit for each byte.
    bytes: u8,
    kind: AccessKind,
}

impl Entry {
    /// The part of `access` that covers `size` bytes at `start`, within one word.
    #[inline(always)]
    pub fn new(access: Access, start: u64, size: u64) -> Entry {
        let Actor { thread, step, site } = access.actor;
        let bytes = (((1u32 << size) - 1) << (start % WORD)) as u8;
        Entry { step, site, thread: thread.0 as u16, bytes, kind: access.kind }
    }

    #[inline(always)]
    fn thread(self) -> ThreadId {
        ThreadId(self.thread.into())
    }

    /// The first run of its bytes, in the word at `word`.
    pub fn to_access(self, word: u64) -> Access {
        let offset = self.bytes.trailing_zeros();
        Access {
            actor: Actor { thread: self.thread(), step: self.step, site: self.site },
            kind: self.kind,
            address: word + u64::from(offset),
            size: (self.bytes >> offset).trailing_ones().into(),
        }
    }

    #[inline(always)]
    fn is_before(self, later: Entry, order: &HappensBefore) -> bool {
        order.is_ordered(self.thread(), self.step, later.thread())
            || self.kind.is_atomic()
                && order.is_atomic_ordered(self.thread(), self.step, later.thread())
    }

    /// Whether every later access that races with `older` would race with this one too.
    #[inline(always)]
    fn stands_in_for(self, older: Entry) -> bool {
        (self.kind.writes() || !older.kind.writes())
            && (!self.kind.is_atomic() || older.kind.is_atomic())
    }

    /// Whether no other thread can tell the two apart, but for their bytes.
    #[inline(always)]
    fn repeats(self, older: Entry, order: &HappensBefore) -> bool {
        (self.site, self.thread, self.kind) == (older.site, older.thread, older.kind)
            && older.step > order.last_release(self.thread())
            && !self.kind.is_atomic()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cell(SmallVec<[Entry; 2]>);

impl Cell {
    pub fn holding(entry: Entry) -> Cell {
        Cell(SmallVec::from_slice(&[entry]))
    }

    /// Calls `report` with each access that races with `new`, cut to the bytes in common.
    pub fn check(&self, new: Entry, order: &HappensBefore, mut report: impl FnMut(Entry)) {
        for &old in &self.0 {
            let bytes = old.bytes & new.bytes;
            let conflicts = bytes != 0 && old.kind.conflicts_with(new.kind);
            if conflicts && !old.is_before(new, order) {
                report(Entry { bytes, ..old });
            }
        }
    }

    /// Like `check`, and then remembers `new`.
    #[inline(always)]
    pub fn record(&mut self, new: Entry, order: &HappensBefore, mut report: impl FnMut(Entry)) {
        let entries = self.0.as_mut_slice();
        let (mut is_merged, mut emptied) = (false, None);
        for (index, old) in entries.iter_mut().enumerate() {
            let bytes = old.bytes & new.bytes;
            if !is_merged && old.bytes != 0 && new.repeats(*old, order) {
                old.bytes |= new.bytes;
                is_merged = true;
            } else if bytes == 0 {
            } else if !old.is_before(new, order) {
                if old.kind.conflicts_with(new.kind) {
                    report(Entry { bytes, ..*old });
                }
            } else if new.stands_in_for(*old) {
                old.bytes &= !new.bytes;
            }
            // An entry with no bytes left is harmless, and is used again.
            if old.bytes == 0 {
                emptied = Some(index);
            }
        }
        match emptied {
            _ if is_merged => {}
            Some(index) => entries[index] = new,
            None => self.0.push(new),
        }
    }
}
