//! What the recorder knows of each word of memory.

use std::sync::Arc;

use forebode_engine::memory::layout::{PAGE_SIZE, split_at_pages};
use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::Storage;
use forebode_engine::{Program, ThreadId};
use rustc_hash::FxHashMap;

pub(super) const WORD: u64 = 8;
const PAGE_WORDS: usize = (PAGE_SIZE / WORD) as usize;
const CACHED_PAGES: usize = 1 << 12;

pub(super) type WordId = u32;

#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    /// The last in which it was accessed, or zero.
    pub region: u32,
    thread: u32,
    /// The bytes that this region has read, read for a branch, and written.
    pub read: u8,
    pub steered: u8,
    pub written: u8,
    pub is_written: bool,
    pub is_shared: bool,
    /// For thinning the journal: the bytes whose earlier reads, and writes, are of no more use.
    pub spent: [u8; 2],
}

/// The words of one page of an object.
#[derive(Clone, Copy, Default)]
struct Span {
    first: WordId,
    count: u32,
}

impl Span {
    fn ids(self) -> std::ops::Range<WordId> {
        self.first..self.first + self.count
    }
}

pub(super) struct Words {
    program: Arc<Program>,
    words: Vec<Word>,
    pages: FxHashMap<u64, Span>,
    cache: Box<[(u64, Span); CACHED_PAGES]>,
    /// By the first word of each span, in ascending order.
    origins: Vec<(WordId, Origin)>,
    /// Spans that one thread had to itself. The journal still mentions them.
    retired: Vec<Span>,
    /// Those that it no longer does, by their lengths.
    spare: Vec<Vec<Span>>,
}

impl Words {
    pub fn new(program: Arc<Program>) -> Words {
        Words {
            program,
            words: Vec::new(),
            pages: FxHashMap::default(),
            cache: Box::new([(0, Span::default()); CACHED_PAGES]),
            origins: Vec::new(),
            retired: Vec::new(),
            spare: vec![Vec::new(); PAGE_WORDS + 1],
        }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub fn get(&self, id: WordId) -> &Word {
        &self.words[id as usize]
    }

    pub fn get_mut(&mut self, id: WordId) -> &mut Word {
        &mut self.words[id as usize]
    }

    /// `None` for a constant.
    #[inline(always)]
    pub fn find(&mut self, address: u64, memory: &Memory) -> Option<WordId> {
        let page = address / PAGE_SIZE;
        let (cached, span) = self.cache[cache_slot(page)];
        let span = if cached == page { span } else { self.load(page, memory) };
        let index = (address % PAGE_SIZE / WORD) as u32;
        (index < span.count).then_some(span.first + index)
    }

    #[inline(never)]
    fn load(&mut self, page: u64, memory: &Memory) -> Span {
        let span = self.pages.get(&page).copied().unwrap_or_else(|| {
            let span = self.allocate(page * PAGE_SIZE, memory).unwrap_or_default();
            self.pages.insert(page, span);
            span
        });
        self.cache[cache_slot(page)] = (page, span);
        span
    }

    fn allocate(&mut self, start: u64, memory: &Memory) -> Option<Span> {
        let object = memory.object_at(start)?;
        if let Origin::Global(id) = object.origin
            && self.program.globals[id.index()].storage == Storage::Constant
        {
            return None;
        }
        let count = object.end().saturating_sub(start).clamp(1, PAGE_SIZE).div_ceil(WORD) as u32;
        if let Some(span) = self.spare[count as usize].pop() {
            let place = self.place_of(span.first);
            self.origins[place].1 = object.origin;
            return Some(span);
        }
        let first = self.words.len() as WordId;
        self.words.resize((first + count) as usize, Word::default());
        self.origins.push((first, object.origin));
        Some(Span { first, count })
    }

    fn place_of(&self, id: WordId) -> usize {
        self.origins.partition_point(|&(first, _)| first <= id) - 1
    }

    pub fn origin(&self, id: WordId) -> Origin {
        self.origins[self.place_of(id)].1
    }

    /// The word, once it is noted that `thread` accesses it in `region`.
    #[inline(always)]
    pub fn enter(&mut self, id: WordId, thread: ThreadId, region: u32) -> &mut Word {
        let (word, thread) = (&mut self.words[id as usize], thread.0);
        if word.region != region {
            let is_shared = word.is_shared || (word.region != 0 && word.thread != thread);
            *word =
                Word { region, thread, is_shared, is_written: word.is_written, ..Word::default() };
        }
        word
    }

    pub fn used_by_others(&self, object: Object, thread: ThreadId) -> Vec<WordId> {
        let is_used = |&id: &WordId| {
            let word = self.get(id);
            word.is_shared || (word.region != 0 && word.thread != thread.0)
        };
        let spans = pages_of(object).filter_map(|page| self.pages.get(&page));
        spans.flat_map(|span| span.ids()).filter(is_used).collect()
    }

    /// Later accesses to the object's addresses are to other words.
    pub fn retire(&mut self, object: Object) {
        for page in pages_of(object) {
            let Some(span) = self.pages.remove(&page) else { continue };
            self.cache[cache_slot(page)] = Default::default();
            if span.ids().all(|id| !self.get(id).is_shared) {
                self.retired.push(span);
            }
        }
    }

    /// Makes the retired words spent and spare. The journal must then drop them.
    pub fn recycle(&mut self) {
        self.words.iter_mut().for_each(|word| word.spent = [0; 2]);
        for span in std::mem::take(&mut self.retired) {
            span.ids()
                .for_each(|id| *self.get_mut(id) = Word { spent: [!0; 2], ..Word::default() });
            self.spare[span.count as usize].push(span);
        }
    }
}

/// The heaps of all threads start at like addresses, so the high bits must count.
#[inline(always)]
fn cache_slot(page: u64) -> usize {
    (page + (page >> 23) * 397) as usize % CACHED_PAGES
}

fn pages_of(object: Object) -> impl Iterator<Item = u64> {
    split_at_pages(object.base, object.size.max(1)).map(|(start, _)| start / PAGE_SIZE)
}
