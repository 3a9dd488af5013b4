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
    ((1u32.wrapping_shl(size as u32).wrapping_sub(1)) << (start % WORD)) as u8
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
    /// From the lowest bit: one for each byte, the [`AccessKind`], two flags, and in the upper half
    /// the site. Separate fields would be stored apart and loaded together, which stalls the processor.
    what: u64,
}

impl Entry {
    const BYTES: u64 = 0xff;
    const WRITES: u64 = (AccessKind::Write as u64) << 8;
    const ATOMIC: u64 = (AccessKind::AtomicRead as u64) << 8;
    /// It gives way to the first write to its word, which then has all the races that matter.
    const ALLOCATION: u64 = 1 << 10;
    /// It is no access: see [`Cell`].
    const LIST: u64 = 1 << 11;

    /// With no bytes, it races with nothing, and its place can be used again.
    const VACANT: Entry = Entry { epoch: Epoch(0), what: 0 };

    /// The part of `access` that covers `size` bytes at `start`, within one word.
    #[inline(always)]
    pub fn new(access: Access, start: u64, size: u64) -> Entry {
        let Actor { thread, step, site } = access.actor;
        let what =
            u64::from(site.0) << 32 | (access.kind as u64) << 8 | u64::from(bytes_of(start, size));
        Entry { epoch: Epoch::new(thread, step), what }
    }

    /// For any word of the block that `access` makes.
    pub fn of_allocation(access: Access) -> Entry {
        let entry = Entry::new(access, 0, WORD);
        Entry { what: entry.what | Self::ALLOCATION, ..entry }
    }

    #[inline(always)]
    fn has(self, flags: u64) -> bool {
        self.what & flags != 0
    }

    #[inline(always)]
    fn bytes(self) -> u64 {
        self.what & Self::BYTES
    }

    #[inline(always)]
    fn site(self) -> Site {
        Site((self.what >> 32) as u32)
    }

    #[inline(always)]
    fn thread(self) -> ThreadId {
        self.epoch.thread()
    }

    #[inline(always)]
    pub fn is_vacant(self) -> bool {
        self.bytes() == 0
    }

    /// The first run of its bytes, in the word at `word`.
    pub fn to_access(self, word: u64) -> Access {
        use AccessKind::*;
        let offset = self.bytes().trailing_zeros();
        Access {
            actor: Actor { thread: self.thread(), step: self.epoch.step(), site: self.site() },
            kind: [Read, Write, AtomicRead, AtomicWrite][(self.what as usize >> 8) & 3],
            address: word + u64::from(offset),
            size: (self.bytes() >> offset).trailing_ones().into(),
        }
    }

    #[inline(always)]
    fn is_in(self, past: Past<'_>) -> bool {
        past.has(self.thread(), self.epoch.step())
            || self.has(Self::ATOMIC) && past.has_atomic(self.thread(), self.epoch.step())
    }

    #[inline(always)]
    fn conflicts_with(self, other: Entry) -> bool {
        self.has(other.bytes())
            && (self.what | other.what) & Self::WRITES != 0
            && !self.has(other.what & Self::ATOMIC)
    }

    /// `past` is that of this access.
    #[inline(always)]
    fn races_with(self, older: Entry, past: Past<'_>) -> bool {
        self.conflicts_with(older) && !older.is_in(past)
    }

    /// Whether every later access that races with `older` would race with this one too. Where
    /// writes can be missed, one that is overwritten still decides what a read may see.
    #[inline(always)]
    fn stands_in_for(self, older: Entry, past: Past<'_>) -> bool {
        let may_replace_write = || !past.can_miss_writes || self.site() == older.site();
        (!older.has(Self::WRITES) || self.has(Self::WRITES) && may_replace_write())
            && (!self.has(Self::ATOMIC) || older.has(Self::ATOMIC))
    }

    /// Whether no other thread can tell the two apart, but for their bytes.
    #[inline(always)]
    fn repeats(self, older: Entry, past: Past<'_>) -> bool {
        self.what ^ older.what <= Self::BYTES
            && self.thread() == older.thread()
            && !older.is_vacant()
            && older.epoch.step() > past.last_release
            && !self.has(Self::ATOMIC)
    }

    /// The place of a write that this one's thread has overwritten more often than a memory model
    /// remembers. No access can see it any more.
    fn unmissable_write(self, entries: &[Entry]) -> Option<usize> {
        let is_own_write = |old: Entry| {
            old.what & (Self::WRITES | Self::ATOMIC | Self::BYTES) == Self::WRITES | self.bytes()
                && old.thread() == self.thread()
        };
        let own = (0..entries.len()).filter(|&place| is_own_write(entries[place]));
        let is_too_many = own.clone().count() > MAX_WRITES;
        own.min_by_key(|&place| entries[place].epoch.step()).filter(|_| is_too_many)
    }

    /// What is left of an older entry after this access, and whether the two race. The access becomes
    /// part of the first that it repeats, and `is_merged` then says so.
    #[inline(always)]
    fn follow(self, old: Entry, past: Past<'_>, is_merged: &mut bool) -> (Entry, bool) {
        if !*is_merged && self.repeats(old, past) {
            *is_merged = true;
            (Entry { what: old.what | self.what, ..old }, false)
        } else if !old.has(self.bytes()) {
            (old, false)
        } else if !old.is_in(past) {
            (old, self.conflicts_with(old))
        } else if old.has(Self::ALLOCATION) {
            (if self.has(Self::WRITES) { Entry::VACANT } else { old }, false)
        } else {
            let replaced = if self.stands_in_for(old, past) { self.bytes() } else { 0 };
            (Entry { what: old.what & !replaced, ..old }, false)
        }
    }

    /// Returns false if it needs a place of its own, and `entries` have none.
    #[inline(always)]
    fn join(self, entries: &mut [Entry], past: Past<'_>) -> bool {
        let mut is_merged = false;
        for old in &mut *entries {
            *old = self.follow(*old, past, &mut is_merged).0;
        }
        is_merged
            || entries.iter_mut().rfind(|old| old.is_vacant()).map(|old| *old = self).is_some()
    }
}

/// Two entries. If there are more, the first is marked [`Entry::LIST`], and has their place in the
/// page's [`Lists`] for its epoch.
///
/// It is `Copy`, so that a page of cells is made, forked and dropped as a block of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell([Entry; 2]);

/// The entries of a page's cells that have more than two.
pub(crate) type Lists = Vec<Vec<Entry>>;

impl Default for Cell {
    fn default() -> Cell {
        Cell::holding(Entry::VACANT)
    }
}

impl Cell {
    pub fn holding(entry: Entry) -> Cell {
        Cell([Entry::VACANT, entry])
    }

    fn listing(entries: Vec<Entry>, lists: &mut Lists) -> Cell {
        lists.push(entries);
        Cell([Entry { epoch: Epoch(lists.len() as u64 - 1), what: Entry::LIST }, Entry::VACANT])
    }

    #[inline(always)]
    fn list(&self) -> Option<usize> {
        self.0[0].has(Entry::LIST).then_some(self.0[0].epoch.0 as usize)
    }

    /// One that has the same history, and can go on to have another.
    #[inline]
    pub fn duplicate(self, lists: &mut Lists) -> Cell {
        self.list().map_or(self, |index| Cell::listing(lists[index].clone(), lists))
    }

    #[inline(always)]
    pub fn entries<'a>(&'a self, lists: &'a Lists) -> &'a [Entry] {
        self.list().map_or(&self.0, |index| &lists[index])
    }

    /// Calls `report` with each access that races with `new`, cut to the bytes in common.
    #[inline(always)]
    pub fn check(&self, lists: &Lists, new: Entry, past: Past<'_>, mut report: impl FnMut(Entry)) {
        for &old in self.entries(lists) {
            if new.races_with(old, past) {
                report(Entry { what: old.what & (new.what | !Entry::BYTES), ..old });
            }
        }
    }

    /// Remembers an access if it races with nothing and there is room, as nearly always.
    #[inline(always)]
    pub fn try_record(&mut self, lists: &mut Lists, new: Entry, past: Past<'_>) -> bool {
        #[inline(never)]
        fn try_in(entries: &mut [Entry], new: Entry, past: &Past<'_>) -> bool {
            !entries.iter().any(|&old| new.races_with(old, *past)) && new.join(entries, *past)
        }
        if let Some(index) = self.list() {
            return try_in(&mut lists[index], new, &{ past });
        }
        let mut is_merged = false;
        let (first, false) = new.follow(self.0[0], past, &mut is_merged) else { return false };
        let (second, false) = new.follow(self.0[1], past, &mut is_merged) else { return false };
        self.0 = match (is_merged, first.is_vacant(), second.is_vacant()) {
            (true, ..) => [first, second],
            (_, _, true) => [first, new],
            (_, true, _) => [new, second],
            _ => return false,
        };
        true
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
        let Some(list) = self.list().map(|index| &mut lists[index]) else {
            if !new.join(&mut self.0, past) {
                *self = Cell::listing(vec![self.0[0], self.0[1], new, Entry::VACANT], lists);
            }
            return;
        };
        if !new.join(list, past) {
            match new.unmissable_write(list) {
                Some(place) => list[place] = new,
                None => list.push(new),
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
