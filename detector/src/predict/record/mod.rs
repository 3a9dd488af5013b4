//! Makes a [`Trace`](super::Trace) of a run of the engine.
//!
//! As in section 7.1, an access is left out if its thread has made a like one since it last
//! synchronised. We also leave out the words that only one thread uses or that none writes.

mod dependence;
mod journal;
mod observed;
mod translate;
mod words;

use std::sync::Arc;

use forebode_engine::memory::layout::split_at_pages;
use forebode_engine::memory::{Memory, Object};
use forebode_engine::{
    Access, AccessKind, Actor, Observer, Program, Release, SyncEvent, SyncKey, ThreadId,
};
use rustc_hash::FxHashMap;

use dependence::Dependences;
use journal::{Journal, What};
pub use observed::{Goal, Observed, Script};
use words::{WORD, WordId, Words};

/// The channels by which the environment's locks order threads. Order on any other channel is
/// taken to hold in every run.
#[derive(Clone, Copy, Debug)]
pub struct LockChannels {
    /// Those of locks that one thread holds at a time, such as mutexes.
    pub exclusive: &'static [u8],
    /// Released by the writers of a read-write lock, and acquired by all who take it.
    pub after_writers: u8,
    /// Released by its readers, and acquired next by a writer.
    pub after_readers: u8,
}

/// An observer that notes what prediction needs of a run. Its memory is bounded, so it may keep
/// only the beginning.
pub struct Recorder {
    channels: LockChannels,
    dependences: Dependences,
    words: Words,
    journal: Journal,
    /// Numbers for locks and channels. One that is reset gets a new number.
    numbers: FxHashMap<SyncKey, u32>,
    next_number: u32,
    /// Names the stretch since the running thread last synchronised or got its turn.
    region: u32,
    running: ThreadId,
    /// For each thread, whether another has joined it.
    joined: Vec<bool>,
    /// Whether there is more than one thread.
    is_watching: bool,
    /// The next atomic access has read its location.
    is_loading: bool,
}

impl Recorder {
    /// For a run of `program` that has not started.
    pub fn new(program: Arc<Program>, channels: LockChannels) -> Recorder {
        Recorder {
            channels,
            words: Words::new(program.clone()),
            dependences: Dependences::new(program),
            journal: Journal::default(),
            numbers: FxHashMap::default(),
            next_number: 0,
            region: 1,
            running: ThreadId::MAIN,
            joined: vec![false],
            is_watching: false,
            is_loading: false,
        }
    }

    /// To be called before each move. Returns false once the rest of the run would not fit.
    pub fn begin_turn(&mut self, thread: ThreadId) -> bool {
        self.journal.turn += 1;
        if std::mem::replace(&mut self.running, thread) != thread {
            self.region += 1;
        }
        self.journal.is_full |= self.region.max(self.journal.turn) > u32::MAX / 2;
        self.journal.make_room(&mut self.words)
    }

    /// Drops what cannot race, and turns the rest into events.
    pub fn finish(mut self) -> Observed {
        let mut observed =
            translate::translate(&self.journal.entries, &self.words, &mut self.dependences);
        observed.is_whole &= !self.journal.is_full;
        observed
    }

    #[inline(never)]
    fn access_range(&mut self, access: Access, memory: &Memory) {
        let is_loading = access.kind.is_atomic() && std::mem::take(&mut self.is_loading);
        let what = match access.kind {
            AccessKind::Read => What::Read,
            AccessKind::Write => What::Write,
            AccessKind::AtomicRead if is_loading => What::Load,
            AccessKind::AtomicRead => What::Touch,
            AccessKind::AtomicWrite if is_loading => What::Update,
            AccessKind::AtomicWrite => What::Store,
        };
        for (start, size) in split_at_pages(access.address, access.size) {
            // One move can fill any amount of memory.
            if !self.journal.make_room(&mut self.words) {
                return;
            }
            let end = start + size as u64;
            for word in (start / WORD * WORD..end).step_by(WORD as usize) {
                let Some(id) = self.words.find(word, memory) else { break };
                let from = word.max(start);
                let bytes = byte_mask(from, (word + WORD).min(end) - from);
                self.access_word(access.actor, what, id, bytes);
            }
        }
    }

    #[inline(never)]
    fn access_word(&mut self, actor: Actor, what: What, id: WordId, bytes: u8) {
        let word = self.words.enter(id, actor.thread, self.region);
        let is_new = |seen: &mut u8| std::mem::replace(seen, *seen | bytes) & bytes != bytes;
        let is_new = match what {
            What::Read if self.dependences.of(actor.site).steers_after.is_some() => {
                word.read |= bytes;
                is_new(&mut word.steered)
            }
            What::Read => is_new(&mut word.read),
            What::Write if is_new(&mut word.written) => {
                // What the thread reads next has another last writer.
                word.read &= !bytes;
                word.steered &= !bytes;
                true
            }
            What::Write => false,
            _ => true,
        };
        word.is_written |= what.writes();
        if is_new {
            self.journal.add_access(actor, what, id, bytes);
        }
    }

    fn number(&mut self, key: SyncKey) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.next_number += 1;
            self.next_number - 1
        })
    }

    fn transfer(&mut self, actor: Actor, SyncKey(address, channel): SyncKey, is_acquire: bool) {
        let LockChannels { exclusive, after_writers, after_readers } = self.channels;
        let is_read_write = channel == after_writers || channel == after_readers;
        let what = match is_acquire {
            true if channel == after_readers => return self.journal.make_last_lock_exclusive(),
            true if is_read_write => What::LockShared,
            true if exclusive.contains(&channel) => What::Lock,
            true => What::Await,
            false if is_read_write || exclusive.contains(&channel) => What::Unlock,
            false => What::Post,
        };
        let number =
            self.number(SyncKey(address, if is_read_write { after_writers } else { channel }));
        self.journal.add(actor, what, number);
    }
}

#[inline(always)]
fn byte_mask(start: u64, size: u64) -> u8 {
    (((1u32 << size) - 1) << (start % WORD)) as u8
}

impl Observer for Recorder {
    #[inline(always)]
    fn access(&mut self, access: Access, memory: &Memory) {
        let Access { actor, kind, address, size } = access;
        if !self.is_watching {
            return;
        }
        if kind.is_atomic() || address % WORD + size > WORD {
            return self.access_range(access, memory);
        }
        let Some(id) = self.words.find(address, memory) else { return };
        let (word, bytes) = (self.words.get(id), byte_mask(address, size));
        let (what, seen) = match kind {
            AccessKind::Write => (What::Write, word.written),
            _ if self.dependences.is_known_not_to_steer(actor.site) => (What::Read, word.read),
            _ => (What::Read, word.steered),
        };
        if word.region != self.region || seen & bytes != bytes {
            self.access_word(actor, what, id, bytes);
        }
    }

    fn release(&mut self, actor: Actor, object: Object, how: Release) {
        if how == Release::Free && self.is_watching {
            for id in self.words.used_by_others(object, actor.thread) {
                self.access_word(actor, What::Write, id, u8::MAX);
            }
        }
        self.words.retire(object);
    }

    fn forget(&mut self, object: Object) {
        self.words.retire(object);
    }

    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.region += 1;
        match event {
            SyncEvent::Spawn(child) => {
                self.joined.push(false);
                self.is_watching = true;
                self.journal.add(actor, What::Spawn, child.0);
            }
            SyncEvent::Join(other) => {
                self.joined[other.index()] = true;
                self.is_watching = self.joined.iter().filter(|&&is_joined| !is_joined).count() > 1;
                self.journal.add(actor, What::Join, other.0);
            }
            SyncEvent::Acquire(key) => self.transfer(actor, key, true),
            SyncEvent::Release(key) => self.transfer(actor, key, false),
            SyncEvent::Reset(key) => _ = self.numbers.remove(&key),
            SyncEvent::AtomicLoad(..) => self.is_loading = self.is_watching,
            _ => {}
        }
    }

    fn wake(&mut self, actor: Actor, thread: ThreadId) {
        self.region += 1;
        self.journal.add(actor, What::Wake, thread.0);
    }
}
