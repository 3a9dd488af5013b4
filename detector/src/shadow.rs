//! Shadow memory: a cell for each word that threads have touched, in copy-on-write pages.

use forebode_engine::Access;
use forebode_engine::memory::layout::{PAGE_SIZE, split_at_pages};
use forebode_engine::memory::{Object, PageTable};
use forebode_smcm::HappensBefore;
use smallvec::SmallVec;

use crate::cell::{Cell, Entry, WORD};

#[derive(Clone, Debug, Default)]
pub(crate) struct Shadow {
    pages: PageTable<Page>,
}

#[derive(Clone, Debug, Default)]
struct Page {
    /// Inline for small objects, where another indirection would be another cache miss.
    first_words: SmallVec<[Cell; 3]>,
    /// Stands for each word after those, so that a page that was only touched whole is one cell.
    other_words: Cell,
}

impl Page {
    #[inline(always)]
    fn cell(&mut self, address: u64) -> &mut Cell {
        let index = (address % PAGE_SIZE / WORD) as usize;
        if index >= self.first_words.len() {
            self.grow(index + 1);
        }
        &mut self.first_words[index]
    }

    #[cold]
    fn grow(&mut self, words: usize) {
        self.first_words.resize(words, self.other_words.clone());
    }
}

impl Shadow {
    /// Remembers an access, and calls `report` with each earlier one that races with it.
    #[inline(always)]
    pub fn record(
        &mut self,
        access: Access,
        order: &HappensBefore,
        mut report: impl FnMut(Access),
    ) {
        let Access { address, size, .. } = access;
        if address % WORD + size <= WORD
            && let Some(page) = self.pages.get_mut(address)
        {
            let report = |old: Entry| report(old.to_access(address / WORD * WORD));
            page.cell(address).record(Entry::new(access, address, size), order, report);
        } else {
            self.record_range(access, order, &mut report);
        }
    }

    #[inline(never)]
    fn record_range(
        &mut self,
        access: Access,
        order: &HappensBefore,
        report: &mut dyn FnMut(Access),
    ) {
        for (start, size) in split_at_pages(access.address, access.size) {
            if self.pages.get(start).is_none() {
                self.pages.fill(start, 1, Page::default());
            }
            let Some(page) = self.pages.get_mut(start) else { continue };
            let mut end = start + size as u64;
            if size as u64 == PAGE_SIZE {
                end = start + page.first_words.len() as u64 * WORD;
                if end < start + PAGE_SIZE {
                    let entry = Entry::new(access, 0, WORD);
                    page.other_words.record(entry, order, |old| report(old.to_access(end)));
                }
            } else {
                page.cell(end - 1);
            }
            for word in (start / WORD * WORD..end).step_by(WORD as usize) {
                let from = word.max(start);
                let entry = Entry::new(access, from, (word + WORD).min(end) - from);
                page.cell(word).record(entry, order, |old| report(old.to_access(word)));
            }
        }
    }

    /// Calls `report` with each earlier access that races with one to a whole object.
    pub fn check(&self, access: Access, order: &HappensBefore, mut report: impl FnMut(Access)) {
        let entry = Entry::new(access, 0, WORD);
        for (start, size) in split_at_pages(access.address, access.size) {
            let Some(page) = self.pages.get(start) else { continue };
            let words = (start..start + size as u64).step_by(WORD as usize);
            for (word, cell) in words.zip(page.first_words.iter().chain([&page.other_words])) {
                cell.check(entry, order, |old| report(old.to_access(word)));
            }
        }
    }

    /// Makes an access to a whole object all that is known of it.
    pub fn replace_with(&mut self, access: Access) {
        let other_words = Cell::holding(Entry::new(access, 0, WORD));
        self.pages.fill(
            access.address,
            access.size,
            Page { first_words: SmallVec::new(), other_words },
        );
    }

    pub fn clear(&mut self, object: Object) {
        self.pages.clear(object.base, object.size);
    }
}
