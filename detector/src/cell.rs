//! The history of one 8-byte word.

use forebode_engine::memory::layout::PAGE_SIZE;
use forebode_engine::program::Site;
use forebode_engine::{Access, AccessKind, Actor, MOST_THREADS, ThreadId};
use forebode_smcm::{MAX_WRITES, Past};

pub(crate) const WORD: u64 = 8;

/// The place of an address's word in its page.
#[inline(always)]
pub(crate) fn index_of(address: u64) -> usize {
    (address % PAGE_SIZE / WORD) as usize
}

/// One bit for each of `size` bytes at `start`, within one word.
#[inline(always)]
pub(crate) fn bytes_of(start: u64, size: u64) -> u8 {
    (((1u32 << size) - 1) << (start % WORD)) as u8
}

/// A thread and one of its steps in one word, which keeps a cell at 32 bytes. The 47 bits of the
/// step last for days of running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Epoch(u64);

impl Epoch {
    /// The thread that breaks the limit has an id too.
    const THREAD_BITS: u32 = MOST_THREADS.ilog2() + 1;

    #[inline(always)]
    fn new(thread: ThreadId, step: u64) -> Epoch {
        debug_assert!(
            thread.0 >> Self::THREAD_BITS == 0 && step.leading_zeros() >= Self::THREAD_BITS
        );
        Epoch(step << Self::THREAD_BITS | u64::from(thread.0))
    }

    #[inline(always)]
    fn thread(self) -> ThreadId {
        ThreadId(self.0 as u32 & ((1 << Self::THREAD_BITS) - 1))
    }

    #[inline(always)]
    fn step(self) -> u64 {
        self.0 >> Self::THREAD_BITS
    }
}

const _: () = assert!(size_of::<Cell>() == 32);

/// An access to some bytes of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    epoch: Epoch,
    site: Site,
    /// One bit for each byte.
    bytes: u8,
    kind: AccessKind,
    /// It gives way to the first write to its word, which then has all the races that matter.
    is_allocation: bool,
}

impl Entry {
    /// With no bytes, it races with nothing, and its place can be used again.
    const VACANT: Entry = Entry {
        epoch: Epoch(0),
        site: Site(0),
        bytes: 0,
        kind: AccessKind::Read,
        is_allocation: false,
    };

    /// The part of `access` that covers `size` bytes at `start`, within one word.
    #[inline(always)]
    pub fn new(access: Access, start: u64, size: u64) -> Entry {
        let Actor { thread, step, site } = access.actor;
        let bytes = bytes_of(start, size);
        Entry {
            epoch: Epoch::new(thread, step),
            site,
            bytes,
            kind: access.kind,
            is_allocation: false,
        }
    }

    /// For any word of the block that `access` makes.
    pub fn of_allocation(access: Access) -> Entry {
        Entry { is_allocation: true, ..Entry::new(access, 0, WORD) }
    }

    #[inline(always)]
    fn thread(self) -> ThreadId {
        self.epoch.thread()
    }

    pub fn is_vacant(self) -> bool {
        self.bytes == 0
    }

    /// The first run of its bytes, in the word at `word`.
    pub fn to_access(self, word: u64) -> Access {
        let offset = self.bytes.trailing_zeros();
        Access {
            actor: Actor { thread: self.thread(), step: self.epoch.step(), site: self.site },
            kind: self.kind,
            address: word + u64::from(offset),
            size: (self.bytes >> offset).trailing_ones().into(),
        }
    }

    #[inline(always)]
    fn is_in(self, past: Past<'_>) -> bool {
        past.has(self.thread(), self.epoch.step())
            || self.kind.is_atomic() && past.has_atomic(self.thread(), self.epoch.step())
    }

    /// `past` is that of this access.
    #[inline(always)]
    fn races_with(self, older: Entry, past: Past<'_>) -> bool {
        self.bytes & older.bytes != 0 && self.kind.conflicts_with(older.kind) && !older.is_in(past)
    }

    /// Whether every later access that races with `older` would race with this one too. Where
    /// writes can be missed, one that is overwritten still decides what a read may see.
    #[inline(always)]
    fn stands_in_for(self, older: Entry, past: Past<'_>) -> bool {
        let may_replace_write = || !past.can_miss_writes || self.site == older.site;
        (!older.kind.writes() || self.kind.writes() && may_replace_write())
            && (!self.kind.is_atomic() || older.kind.is_atomic())
    }

    /// Whether no other thread can tell the two apart, but for their bytes.
    #[inline(always)]
    fn repeats(self, older: Entry, past: Past<'_>) -> bool {
        (self.site, self.thread(), self.kind) == (older.site, older.thread(), older.kind)
            && older.bytes != 0
            && older.epoch.step() > past.last_release
            && !self.kind.is_atomic()
    }

    /// The place of a write that this one's thread has overwritten more often than a memory model
    /// remembers. No access can see it any more.
    fn unmissable_write(self, entries: &[Entry]) -> Option<usize> {
        let is_own_write = |old: Entry| {
            (old.kind, old.thread(), old.bytes) == (AccessKind::Write, self.thread(), self.bytes)
        };
        let own = (0..entries.len()).filter(|&place| is_own_write(entries[place]));
        let is_too_many = own.clone().count() > MAX_WRITES;
        own.min_by_key(|&place| entries[place].epoch.step()).filter(|_| is_too_many)
    }

    /// Returns false if it needs a place of its own, and `entries` have none.
    #[inline(always)]
    fn join(self, entries: &mut [Entry], past: Past<'_>) -> bool {
        let mut is_merged = false;
        for old in &mut *entries {
            if old.is_allocation {
                if self.kind.writes() && old.is_in(past) {
                    *old = Entry::VACANT;
                }
            } else if !is_merged && self.repeats(*old, past) {
                old.bytes |= self.bytes;
                is_merged = true;
            } else if self.stands_in_for(*old, past) && old.is_in(past) {
                old.bytes &= !self.bytes;
            }
        }
        is_merged || entries.iter_mut().rfind(|old| old.bytes == 0).map(|old| *old = self).is_some()
    }
}

/// It is `Copy`, so that a page of cells is made, forked and dropped as a block of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cell {
    Short([Entry; 2]),
    /// By its place in the page's [`Lists`].
    Long(usize),
}

/// The entries of a page's cells that have more than two.
pub(crate) type Lists = Vec<Vec<Entry>>;

impl Default for Cell {
    fn default() -> Cell {
        Cell::holding(Entry::VACANT)
    }
}

impl Cell {
    pub fn holding(entry: Entry) -> Cell {
        Cell::Short([Entry::VACANT, entry])
    }

    /// One that has the same history, and can go on to have another.
    pub fn duplicate(self, lists: &mut Lists) -> Cell {
        let Cell::Long(index) = self else { return self };
        lists.push(lists[index].clone());
        Cell::Long(lists.len() - 1)
    }

    #[inline(always)]
    pub fn entries<'a>(&'a self, lists: &'a Lists) -> &'a [Entry] {
        match self {
            Cell::Short(entries) => entries,
            Cell::Long(index) => &lists[*index],
        }
    }

    /// Calls `report` with each access that races with `new`, cut to the bytes in common.
    #[inline(always)]
    pub fn check(&self, lists: &Lists, new: Entry, past: Past<'_>, mut report: impl FnMut(Entry)) {
        for &old in self.entries(lists).iter().filter(|&&old| new.races_with(old, past)) {
            report(Entry { bytes: old.bytes & new.bytes, ..old });
        }
    }

    /// Remembers an access if it races with nothing and there is room, as nearly always.
    #[inline(always)]
    pub fn try_record(&mut self, lists: &mut Lists, new: Entry, past: Past<'_>) -> bool {
        #[inline(always)]
        fn try_in(entries: &mut [Entry], new: Entry, past: Past<'_>) -> bool {
            !entries.iter().any(|&old| new.races_with(old, past)) && new.join(entries, past)
        }
        match self {
            Cell::Short(entries) => try_in(entries, new, past),
            Cell::Long(index) => try_in(&mut lists[*index], new, past),
        }
    }

    /// Like `check`, and then remembers `new`.
    #[inline(always)]
    pub fn record(
        &mut self,
        lists: &mut Lists,
        new: Entry,
        past: Past<'_>,
        report: impl FnMut(Entry),
    ) {
        if self.try_record(lists, new, past) {
            return;
        }
        self.check(lists, new, past, report);
        match self {
            Cell::Short(entries) => {
                if !new.join(entries, past) {
                    lists.push(vec![entries[0], entries[1], new, Entry::VACANT]);
                    *self = Cell::Long(lists.len() - 1);
                }
            }
            Cell::Long(index) => {
                let list = &mut lists[*index];
                if !new.join(list, past) {
                    match new.unmissable_write(list) {
                        Some(place) => list[place] = new,
                        None => list.push(new),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_tells_all_threads_apart() {
        for thread in [0, 65_535, 65_536, 65_537, MOST_THREADS as u32].map(ThreadId) {
            let actor = Actor { thread, step: (1 << 46) + 5, site: Site(7) };
            let access = Access { actor, kind: AccessKind::Write, address: 68, size: 4 };
            assert_eq!(Entry::new(access, 68, 4).to_access(64), access);
        }
    }
}
