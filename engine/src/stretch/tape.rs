//! Gathers what a stretch does to memory.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::blocks::{Blocks, Freed};
use crate::access::{Access, AccessKind, Actor};
use crate::batch::{Action, Batch, Known};
use crate::memory::layout::{PAGE_SIZE, split_at_pages};
use crate::memory::{Memory, Object, Origin};
use crate::observer::{Attention, Observer, Release};
use crate::position::ThreadId;
use crate::program::Site;

/// What a stretch did to memory, with each byte listed once for each site that touched it.
#[derive(Default)]
pub struct Trail {
    /// The bytes that it read before it wrote them, by their addresses.
    pub(super) inputs: Vec<Input>,
    /// Outside its own blocks.
    pub(super) written: Vec<Range<u64>>,
    /// Each has the first step at which its site touched its page, counted from the stretch's start.
    pub(super) accesses: Vec<Access>,
    /// Where it would pause, were they watched.
    pub(super) sites: BTreeSet<(Site, Origin)>,
    calls: BTreeSet<Site>,
    /// Their steps are counted from the stretch's start too.
    pub(super) blocks: Blocks,
}

pub(super) struct Input {
    pub address: u64,
    pub values: Vec<u8>,
    /// As [`Memory::unwritten_bits`].
    pub unwritten: Vec<u8>,
}

impl Trail {
    /// Tells an observer what `thread` does, if it has `steps` behind it when the stretch begins.
    pub(crate) fn tell<O: Observer + ?Sized>(
        &self,
        observer: &mut O,
        (thread, steps): (ThreadId, u64),
        memory: &Memory,
    ) {
        let actor = |own: Actor| Actor { thread, step: steps + own.step, site: own.site };
        self.calls.iter().for_each(|&site| observer.call(site));
        self.blocks.live.values().for_each(|&(own, block)| observer.allocated(actor(own), block));
        for &access in &self.accesses {
            observer.access(Access { actor: actor(access.actor), ..access }, memory);
        }
        for own in self.blocks.freed() {
            observer.release(actor(own.actor), own.block, Release::Free);
        }
    }
}

/// One bit for each byte of a page.
#[derive(Clone, Copy, Default)]
struct Bits([u64; PAGE_SIZE as usize / 64]);

impl Bits {
    /// The words that have these bytes, each with their bits in it.
    #[inline(always)]
    fn words(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
        let mut start = bytes.start;
        std::iter::from_fn(move || {
            let count = bytes.end.checked_sub(start + 1)?.min(63 - start % 64) + 1;
            let word = (start / 64, u64::MAX >> (64 - count) << (start % 64));
            start += count;
            Some(word)
        })
    }

    /// Returns whether any was new.
    #[inline(always)]
    fn add(&mut self, bytes: Range<usize>) -> bool {
        Bits::words(bytes).fold(false, |is_new, (word, mask)| {
            let known = self.0[word];
            self.0[word] |= mask;
            is_new || mask & !known != 0
        })
    }

    /// The first byte from `start` on whose bit is `wanted`, or the end of the page.
    fn find(&self, start: usize, wanted: bool) -> usize {
        let mut words = self.0.iter().enumerate().skip(start / 64);
        let found = words.find_map(|(index, &word)| {
            let passed = if index == start / 64 { start % 64 } else { 0 };
            let word = (if wanted { word } else { !word }) >> passed << passed;
            (word != 0).then(|| 64 * index + word.trailing_zeros() as usize)
        });
        found.unwrap_or(PAGE_SIZE as usize)
    }

    fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let run_from = |start| {
            let first = self.find(start, true);
            Some(first..self.find(first, false)).filter(|run| !run.is_empty())
        };
        std::iter::successors(run_from(0), move |last| run_from(last.end))
    }
}

#[derive(Default)]
struct Page {
    /// The bytes that were read before they were written.
    inputs: Bits,
    written: Bits,
    /// Places in [`Tape::touches`].
    touches: SmallVec<[u32; 4]>,
}

/// What one site has done to one page.
struct Touch {
    /// The page's address, or [`Touch::SPARE`].
    base: u64,
    /// The first to do so.
    actor: Actor,
    kind: AccessKind,
    bytes: Bits,
}

impl Touch {
    /// No page lies there.
    const SPARE: u64 = 1;

    #[inline(always)]
    fn is_of(&self, base: u64, access: Access) -> bool {
        (self.base, self.actor.site, self.kind) == (base, access.actor.site, access.kind)
    }
}

/// The observer of a recording. What is done to objects that begin and end within it leaves no trace but
/// its sites.
pub(super) struct Tape {
    /// As it was when the recording began.
    before: Memory,
    pages: FxHashMap<u64, Page>,
    touches: Vec<Touch>,
    /// The places of those whose pages have ended.
    spare: Vec<u32>,
    /// By site, the touch that was last used there, which is likely to be the next.
    recent: [u32; 128],
    sites: FxHashSet<(Site, Origin)>,
    calls: FxHashSet<Site>,
    blocks: Blocks,
    /// The earlier blocks that its own have pushed out of the quarantine.
    evicted: Vec<Object>,
}

/// The page of these bytes, which lie in one, and their places in it.
#[inline]
fn locate(address: u64, size: usize) -> (u64, Range<usize>) {
    let offset = address % PAGE_SIZE;
    (address - offset, offset as usize..offset as usize + size)
}

impl Tape {
    pub fn new(before: Memory) -> Tape {
        let (pages, touches, spare, sites, calls, blocks, evicted) = Default::default();
        Tape { before, pages, touches, spare, recent: [0; _], sites, calls, blocks, evicted }
    }

    /// The blocks that have left the quarantine, of those that an observer of its trail knows.
    pub fn take_evicted(&mut self) -> Vec<Object> {
        let mut all = std::mem::take(&mut self.evicted);
        all.extend(self.blocks.evicted());
        all
    }

    /// The recording began when its thread had made so many `steps`.
    pub fn into_trail(self, steps: u64) -> Trail {
        let before = &self.before;
        let (sites, calls) = (self.sites.into_iter().collect(), self.calls.into_iter().collect());
        let mut trail = Trail { sites, calls, blocks: self.blocks, ..Trail::default() };
        trail.blocks.start_at(steps);
        let mut pages = Vec::from_iter(self.pages);
        pages.sort_unstable_by_key(|(base, _)| *base);
        for (base, page) in pages {
            let at = |byte: usize| base + byte as u64;
            // What was not there before is a local or a block of the recording's own.
            let input = |run: Range<usize>| {
                let (address, size) = (at(run.start), run.len());
                let values = before.readable_from(address)?.get(..size)?.to_vec();
                Some(Input {
                    address,
                    values,
                    unwritten: before.unwritten_bits(address, size as u64),
                })
            };
            trail.inputs.extend(page.inputs.runs().filter_map(input));
            if !trail.blocks.has_live_at(base) {
                trail.written.extend(page.written.runs().map(|run| at(run.start)..at(run.end)));
            }
            for index in page.touches {
                let Touch { actor, kind, bytes, .. } = self.touches[index as usize];
                let actor = Actor { step: actor.step - steps, ..actor };
                trail.accesses.extend(bytes.runs().map(|run| Access {
                    actor,
                    kind,
                    address: at(run.start),
                    size: run.len() as u64,
                }));
            }
        }
        trail.accesses.sort_by_key(|access| access.actor.step);
        trail
    }

    fn drop_touches(&mut self, places: SmallVec<[u32; 4]>) {
        for index in places {
            self.touches[index as usize].base = Touch::SPARE;
            self.spare.push(index);
        }
    }

    fn is_earlier(&self, object: Object) -> bool {
        self.before.live_object_at(object.base) == Some(object)
    }

    #[inline(always)]
    fn touch(&mut self, access: Access, (address, size): (u64, usize), memory: &Memory) {
        let ((base, bytes), recent) =
            (locate(address, size), access.actor.site.index() % self.recent.len());
        if !self
            .touches
            .get(self.recent[recent] as usize)
            .is_some_and(|own| own.is_of(base, access))
        {
            self.recent[recent] = self.find_touch(access, address, memory);
        }
        if self.touches[self.recent[recent] as usize].bytes.add(bytes.clone()) {
            let page = self.pages.get_mut(&base).expect("a touch has its page");
            if access.kind.writes() { _ = page.written.add(bytes) } else { page.note_read(bytes) }
        }
    }

    #[inline(never)]
    fn find_touch(&mut self, access: Access, address: u64, memory: &Memory) -> u32 {
        let (Access { actor, kind, .. }, (base, _)) = (access, locate(address, 0));
        let page = self.pages.entry(base).or_default();
        if let Some(&known) =
            page.touches.iter().find(|&&own| self.touches[own as usize].is_of(base, access))
        {
            return known;
        }
        self.sites.extend(memory.object_at(address).map(|object| (actor.site, object.origin)));
        let touch = Touch { base, actor, kind, bytes: Bits::default() };
        let index = self.spare.pop().unwrap_or(self.touches.len() as u32);
        match self.touches.get_mut(index as usize) {
            Some(spare) => *spare = touch,
            None => self.touches.push(touch),
        }
        page.touches.push(index);
        index
    }

    #[inline(always)]
    fn note(&mut self, access: Access, memory: &Memory) {
        if access.address % PAGE_SIZE + access.size <= PAGE_SIZE {
            return self.touch(access, (access.address, access.size as usize), memory);
        }
        split_at_pages(access.address, access.size).for_each(|at| self.touch(access, at, memory));
    }
}

impl Page {
    #[inline(always)]
    fn note_read(&mut self, bytes: Range<usize>) {
        Bits::words(bytes)
            .for_each(|(word, mask)| self.inputs.0[word] |= mask & !self.written.0[word]);
    }
}

impl Observer for Tape {
    fn attention(&self) -> Attention {
        Attention::Batched
    }

    fn batch(&mut self, batch: Batch<'_>, memory: &Memory, _known: Known<'_>) {
        batch.actions().for_each(|action| match action {
            Action::Access(access) => self.note(access, memory),
            Action::Call(site) => self.call(site),
        });
    }

    #[inline(never)]
    fn access(&mut self, access: Access, memory: &Memory) {
        self.note(access, memory);
    }

    fn call(&mut self, site: Site) {
        self.calls.insert(site);
    }

    fn allocated(&mut self, actor: Actor, object: Object) {
        self.sites.insert((actor.site, object.origin));
        self.blocks.allocate(actor, object);
    }

    /// An observer could no longer tell what an access to the block was to. Any race of one is also a race of
    /// the `free`, which then becomes an event.
    fn forget(&mut self, object: Object) {
        if !self.blocks.evict(object) {
            return self.evicted.push(object);
        }
        for (base, _) in split_at_pages(object.base, object.size) {
            let touches = self.pages.get_mut(&base).map(|page| std::mem::take(&mut page.touches));
            self.drop_touches(touches.unwrap_or_default());
        }
    }

    fn release(&mut self, actor: Actor, object: Object, how: Release) {
        self.sites.insert((actor.site, object.origin));
        let is_earlier = how == Release::Free && self.is_earlier(object);
        if how == Release::Free {
            self.blocks.free(Freed { actor, block: object, is_earlier });
        }
        for (base, _) in split_at_pages(object.base, object.size) {
            if is_earlier {
                self.pages.entry(base).and_modify(|page| page.written = Bits::default());
            } else if let Some(page) = self.pages.remove(&base) {
                self.drop_touches(page.touches);
            }
        }
    }

    fn poked(&mut self, address: u64, size: u64) {
        for (base, bytes) in split_at_pages(address, size).map(|(at, size)| locate(at, size)) {
            self.pages.entry(base).or_default().written.add(bytes);
        }
    }

    /// The accesses do not say which came first on a byte, so the inputs come from the trail.
    fn stretch(&mut self, trail: &Trail, thread: ThreadId, steps: u64, memory: &Memory) {
        for Input { address, values, .. } in &trail.inputs {
            let (base, bytes) = locate(*address, values.len());
            self.pages.entry(base).or_default().note_read(bytes);
        }
        trail.written.iter().for_each(|bytes| self.poked(bytes.start, bytes.end - bytes.start));
        trail.tell(self, (thread, steps), memory);
        self.blocks.room += trail.blocks.room_of_the_freed();
        self.sites.extend(&trail.sites);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_the_added_bytes_merged() {
        let mut bits = Bits::default();
        for bytes in [3..5, 60..200, 200..201, 1000..1024, 4..6] {
            assert!(bits.add(bytes));
        }
        assert!(!bits.add(64..128));
        assert_eq!(Vec::from_iter(bits.runs()), [3..6, 60..201, 1000..1024]);
    }
}
