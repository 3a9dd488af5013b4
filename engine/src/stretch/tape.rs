//! Gathers what a stretch does to memory.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::memory::layout::{PAGE_SIZE, split_at_pages};
use crate::memory::{Memory, Object, Origin};
use crate::observer::{Access, AccessKind, Actor, Observer, Release};
use crate::program::Site;
use crate::thread::ThreadId;

/// What a stretch did to memory, with each byte listed once for each site that touched it.
#[derive(Default)]
pub struct Trail {
    /// The bytes that it read before it wrote them, by their addresses.
    pub(super) inputs: Vec<Input>,
    pub(super) written: Vec<Range<u64>>,
    /// Each has the first step at which its site touched its page, counted from the stretch's start.
    pub(super) accesses: Vec<Access>,
    /// Where it would pause, were they watched.
    pub(super) sites: BTreeSet<(Site, Origin)>,
    pub(crate) calls: BTreeSet<Site>,
}

pub(super) struct Input {
    pub address: u64,
    pub values: Vec<u8>,
    /// As [`Memory::unwritten_bits`].
    pub unwritten: Vec<u8>,
}

impl Trail {
    /// As `thread` makes them, if it has `steps` behind it when the stretch begins.
    pub fn accesses(&self, thread: ThreadId, steps: u64) -> impl Iterator<Item = Access> {
        self.accesses.iter().map(move |&access| Access {
            actor: Actor { thread, step: steps + access.actor.step, site: access.actor.site },
            ..access
        })
    }
}

/// One bit for each byte of a page.
#[derive(Clone, Copy, Default)]
struct Bits([u64; PAGE_SIZE as usize / 64]);

impl Bits {
    #[inline]
    fn has(&self, byte: usize) -> bool {
        self.0[byte / 64] >> (byte % 64) & 1 != 0
    }

    /// Returns whether any was new.
    #[inline]
    fn add(&mut self, bytes: Range<usize>) -> bool {
        let (mut start, mut is_new) = (bytes.start, false);
        while start < bytes.end {
            let count = (bytes.end - start).min(64 - start % 64);
            let mask = u64::MAX >> (64 - count) << (start % 64);
            is_new |= mask & !self.0[start / 64] != 0;
            self.0[start / 64] |= mask;
            start += count;
        }
        is_new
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
    inputs: Bits,
    /// What the `inputs` held, by their places in the page.
    initial: Vec<u8>,
    /// And which of their bits were unwritten. It ends with the last that had any.
    unwritten: Vec<u8>,
    written: Bits,
    /// For each site and kind, its first actor and all its bytes.
    touches: Vec<(Actor, AccessKind, Bits)>,
}

impl Page {
    fn input(&self, base: u64, run: Range<usize>) -> Input {
        let bits = run.clone().map(|byte| self.unwritten.get(byte).copied().unwrap_or(0));
        let unwritten = if bits.clone().any(|own| own != 0) { bits.collect() } else { Vec::new() };
        Input { address: base + run.start as u64, values: self.initial[run].to_vec(), unwritten }
    }

    fn note_read(&mut self, start: usize, values: &[u8], unwritten: &[u8]) {
        self.initial.resize(self.initial.len().max(start + values.len()), 0);
        for (byte, &value) in (start..).zip(values) {
            if !self.written.has(byte) && self.inputs.add(byte..byte + 1) {
                self.initial[byte] = value;
                if let Some(&bits) = unwritten.get(byte - start) {
                    self.unwritten.resize(self.unwritten.len().max(byte + 1), 0);
                    self.unwritten[byte] = bits;
                }
            }
        }
    }
}

/// The observer of a recording. Locals that end within it leave no trace but their sites.
#[derive(Default)]
pub(super) struct Tape {
    pages: FxHashMap<u64, Page>,
    sites: FxHashSet<(Site, Origin)>,
    calls: FxHashSet<Site>,
}

/// The page of these bytes, which lie in one, and their places in it.
#[inline]
fn locate(address: u64, size: usize) -> (u64, Range<usize>) {
    let offset = address % PAGE_SIZE;
    (address - offset, offset as usize..offset as usize + size)
}

impl Tape {
    /// The recording began when its thread had made so many `steps`.
    pub fn into_trail(self, steps: u64) -> Trail {
        let (sites, calls) = (self.sites.into_iter().collect(), self.calls.into_iter().collect());
        let mut trail = Trail { sites, calls, ..Trail::default() };
        let mut pages = Vec::from_iter(self.pages);
        pages.sort_unstable_by_key(|(base, _)| *base);
        for (base, page) in pages {
            let at = |byte: usize| base + byte as u64;
            trail.inputs.extend(page.inputs.runs().map(|run| page.input(base, run)));
            trail.written.extend(page.written.runs().map(|run| at(run.start)..at(run.end)));
            for (actor, kind, bytes) in page.touches {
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

    #[inline]
    fn touch(&mut self, access: Access, (address, size): (u64, usize), memory: &Memory) {
        let (Access { actor, kind, .. }, (base, bytes)) = (access, locate(address, size));
        let page = self.pages.entry(base).or_default();
        let known = page.touches.iter().position(|own| own.0.site == actor.site && own.1 == kind);
        let index = known.unwrap_or_else(|| {
            self.sites.extend(memory.object_at(address).map(|object| (actor.site, object.origin)));
            page.touches.push((actor, kind, Bits::default()));
            page.touches.len() - 1
        });
        if !page.touches[index].2.add(bytes.clone()) {
            return;
        }
        if kind.writes() {
            page.written.add(bytes);
        } else if let Some(values) = memory.readable_from(address).and_then(|all| all.get(..size)) {
            page.note_read(bytes.start, values, &memory.unwritten_bits(address, size as u64));
        }
    }
}

impl Observer for Tape {
    #[inline(never)]
    fn access(&mut self, access: Access, memory: &Memory) {
        if access.address % PAGE_SIZE + access.size <= PAGE_SIZE {
            return self.touch(access, (access.address, access.size as usize), memory);
        }
        split_at_pages(access.address, access.size).for_each(|at| self.touch(access, at, memory));
    }

    fn call(&mut self, site: Site) {
        self.calls.insert(site);
    }

    fn release(&mut self, actor: Actor, object: Object, _how: Release) {
        self.sites.insert((actor.site, object.origin));
        split_at_pages(object.base, object.size).for_each(|(base, _)| _ = self.pages.remove(&base));
    }

    fn poked(&mut self, address: u64, size: u64) {
        for (base, bytes) in split_at_pages(address, size).map(|(at, size)| locate(at, size)) {
            self.pages.entry(base).or_default().written.add(bytes);
        }
    }

    /// Memory has changed already, so the inputs come from the trail.
    fn stretch(&mut self, trail: &Trail, thread: ThreadId, steps: u64, memory: &Memory) {
        for Input { address, values, unwritten } in &trail.inputs {
            let (base, bytes) = locate(*address, values.len());
            self.pages.entry(base).or_default().note_read(bytes.start, values, unwritten);
        }
        trail.written.iter().for_each(|bytes| self.poked(bytes.start, bytes.end - bytes.start));
        trail.accesses(thread, steps).for_each(|access| self.access(access, memory));
        self.sites.extend(&trail.sites);
        self.calls.extend(&trail.calls);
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
