//! Shadow memory: a cell for each word that threads have touched, in copy-on-write pages.

use forebode_engine::memory::layout::{PAGE_SIZE, split_at_pages};
use forebode_engine::memory::{Object, PageTable};
use forebode_engine::{Access, AccessKind, Actor, Known};
use forebode_smcm::Past;
use smallvec::SmallVec;

use crate::cell::{Cell, Entry, Lists, WORD, index_of};
use crate::streak::{Breaks, Streak};

/// Marking a page's bytes as known costs as much as several repeated accesses. The number is odd, so
/// that it does not always fall on the same access of a loop.
const REPEATS_PER_MARK: u32 = 13;

#[derive(Clone, Debug, Default)]
pub(crate) struct Shadow {
    pages: PageTable<Page>,
    /// For each page of a block, its allocation or its `free`, which its cells start from.
    untouched: PageTable<Entry>,
    pub breaks: Breaks,
}

#[derive(Debug, Default)]
#[repr(C)]
struct Page {
    streak: Streak,
    /// Inline for small objects, where another indirection would be another cache miss.
    first_words: SmallVec<[Cell; 3]>,
    /// Stands for each word after those, so that a page that was only touched whole is one cell.
    other_words: Cell,
    lists: Lists,
}

/// `SmallVec` clones element by element.
impl Clone for Page {
    fn clone(&self) -> Page {
        let first_words = SmallVec::from_slice(&self.first_words);
        Page { first_words, lists: self.lists.clone(), streak: self.streak.clone(), ..*self }
    }
}

impl Page {
    fn grow(&mut self, words: usize) {
        let Page { first_words, other_words, lists, .. } = self;
        let added = words.saturating_sub(first_words.len());
        first_words.extend((0..added).map(|_| other_words.duplicate(lists)));
    }
}

impl Shadow {
    /// Remembers an access within one word that has a cell, if it races with nothing.
    #[inline(always)]
    pub fn try_record(&mut self, access: Access, past: Past<'_>) -> bool {
        self.try_record_noting(access, past, |_| {})
    }

    /// The same. `on_repeat` is given the page's streak if that has seen the access.
    #[inline(always)]
    fn try_record_noting(
        &mut self,
        access: Access,
        past: Past<'_>,
        on_repeat: impl FnOnce(&Streak),
    ) -> bool {
        let Access { address, size, kind, .. } = access;
        if address % WORD + size > WORD {
            return false;
        }
        let Some(page) = self.pages.get_mut(address) else { return false };
        if !kind.is_atomic() && page.streak.has_seen(access, past) {
            on_repeat(&page.streak);
            return true;
        }
        page.streak.extend(access, past, &mut self.breaks);
        let Some(cell) = page.first_words.get_mut(index_of(address)) else { return false };
        let is_recorded = cell.try_record(&mut page.lists, Entry::new(access, address, size), past);
        if is_recorded && !kind.is_atomic() {
            page.streak.remember(access);
        }
        is_recorded
    }

    /// As [`Shadow::record`], for plain accesses of one thread. `report` is given the later access too.
    #[inline(always)]
    pub fn record_all(
        &mut self,
        accesses: impl Iterator<Item = Access>,
        past: Past<'_>,
        mut known: Option<Known<'_>>,
        mut report: impl FnMut(Access, Access),
    ) {
        let mut repeats = 0u32;
        for Access { actor: Actor { thread, step, site }, kind, address, size } in accesses {
            // Only the rare path is to build one in memory.
            let access = |kind| Access { actor: Actor { thread, step, site }, kind, address, size };
            let on_repeat = |streak: &Streak| {
                repeats = repeats.wrapping_add(1);
                if repeats.is_multiple_of(REPEATS_PER_MARK)
                    && let Some((known, seen)) = known.as_mut().zip(streak.seen(kind.writes()))
                {
                    known.mark(address, kind.writes(), seen);
                }
            };
            // Each kind gets code of its own, without the other's tests.
            let is_done = match kind.writes() {
                true => self.try_record_noting(access(AccessKind::Write), past, on_repeat),
                false => self.try_record_noting(access(AccessKind::Read), past, on_repeat),
            };
            if !is_done {
                std::hint::cold_path();
                let later = access(kind);
                self.record(later, past, |earlier| report(earlier, later));
            }
        }
    }

    /// Remembers any access, and calls `report` with each earlier one that races with it.
    #[inline(never)]
    pub fn record(&mut self, access: Access, past: Past<'_>, mut report: impl FnMut(Access)) {
        for (start, size) in split_at_pages(access.address, access.size) {
            let page = self.pages.get_or_insert_with(start, || {
                let other_words = self.untouched.get(start).copied().map(Cell::holding);
                Page { other_words: other_words.unwrap_or_default(), ..Page::default() }
            });
            page.streak.extend(access, past, &mut self.breaks);
            let mut end = start + size as u64;
            if size as u64 == PAGE_SIZE {
                end = start + page.first_words.len() as u64 * WORD;
                if end < start + PAGE_SIZE {
                    let (entry, report) =
                        (Entry::new(access, 0, WORD), |old: Entry| report(old.to_access(end)));
                    page.other_words.record(&mut page.lists, entry, past, report);
                }
            } else {
                page.grow(index_of(end - 1) + 1);
            }
            let words = (start / WORD * WORD..end).step_by(WORD as usize);
            for (word, cell) in words.zip(&mut page.first_words[index_of(start)..]) {
                let from = word.max(start);
                let entry = Entry::new(access, from, (word + WORD).min(end) - from);
                cell.record(&mut page.lists, entry, past, |old| report(old.to_access(word)));
            }
        }
    }

    /// Calls `report` with each earlier access that races with one to a whole object.
    pub fn check(&self, access: Access, past: Past<'_>, mut report: impl FnMut(Access)) {
        let entry = Entry::new(access, 0, WORD);
        for (start, size) in split_at_pages(access.address, access.size) {
            let Some(page) = self.pages.get(start) else {
                let cell =
                    self.untouched.get(start).copied().map(Cell::holding).unwrap_or_default();
                cell.check(&Lists::new(), entry, past, |old| report(old.to_access(start)));
                continue;
            };
            let words = (start..start + size as u64).step_by(WORD as usize);
            for (word, cell) in words.zip(page.first_words.iter().chain([&page.other_words])) {
                cell.check(&page.lists, entry, past, |old| report(old.to_access(word)));
            }
        }
    }

    /// What is remembered of the word at this address.
    pub fn accesses_to(&self, word: u64) -> impl Iterator<Item = Access> {
        let entries = self.pages.get(word).into_iter().flat_map(move |page| {
            page.first_words.get(index_of(word)).unwrap_or(&page.other_words).entries(&page.lists)
        });
        entries.filter(|entry| !entry.is_vacant()).map(move |entry| entry.to_access(word))
    }

    /// Remembers the write that a new block counts as.
    pub fn allocate(&mut self, access: Access) {
        self.untouched.fill(access.address, access.size, Entry::of_allocation(access));
    }

    /// Makes the write that frees an object all that is known of it.
    pub fn free(&mut self, access: Access) {
        self.pages.clear(access.address, access.size);
        self.untouched.fill(access.address, access.size, Entry::new(access, 0, WORD));
    }

    pub fn move_to(&mut self, other: &mut Shadow, object: Object) {
        self.pages.move_to(&mut other.pages, object.base, object.size);
    }

    /// As [`Shadow::clear`], for an object whose memory may live on.
    pub fn forget(&mut self, object: Object) {
        if split_at_pages(object.base, object.size)
            .any(|(start, _)| self.pages.get(start).is_some())
        {
            self.breaks.add_for_all();
        }
        self.clear(object);
    }

    pub fn clear(&mut self, object: Object) {
        self.pages.clear(object.base, object.size);
        self.untouched.clear(object.base, object.size);
    }
}
