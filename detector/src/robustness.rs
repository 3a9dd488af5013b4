//! RSan's location clocks for SC-happens-before (section 3.2): for each thread and atomic location,
//! the last write that every sequentially consistent run with this execution graph makes first.
//!
//! An access violates robustness if the memory model lets it come before that write. The paper
//! decides this with more clocks, for happens-before, read-modify-writes and awaited values. We ask
//! the `c11` model instead, which knows those, and sequentially consistent accesses too.

use std::sync::Arc;

use forebode_engine::memory::Object;
use forebode_engine::{Actor, Observer, Release, SyncEvent, SyncKey, ThreadId, fingerprint_of};

/// The channel of an atomic location, apart from any that the environment uses.
const ATOMIC: u8 = u8::MAX;
/// A clock with more locations keeps this many of the last written, so that a join stays cheap.
const MAX_LOCATIONS: usize = 64;

#[derive(Clone, Copy, Debug)]
struct Epoch {
    address: u64,
    /// Counts all atomic writes of the run, so it orders those of each location.
    time: u64,
    /// Counts those of its location, so it is the same in runs that have the same graph.
    turn: u64,
    writer: Actor,
}

/// Sorted by address.
#[derive(Clone, Debug, Default)]
struct LocationClock(Arc<[Epoch]>);

impl LocationClock {
    fn get(&self, address: u64) -> Option<&Epoch> {
        self.0.binary_search_by_key(&address, |epoch| epoch.address).ok().map(|at| &self.0[at])
    }

    fn join(&mut self, other: &LocationClock) {
        if self.0.is_empty() {
            *self = other.clone();
        } else if !Arc::ptr_eq(&self.0, &other.0) {
            self.add(&other.0);
        }
    }

    fn add(&mut self, epochs: &[Epoch]) {
        let is_known = |new: &Epoch| self.get(new.address).is_some_and(|own| own.time >= new.time);
        if epochs.iter().all(is_known) {
            return;
        }
        let mut all = [&self.0, epochs].concat();
        all.sort_by(|a, b| a.address.cmp(&b.address).then(b.time.cmp(&a.time)));
        all.dedup_by_key(|epoch| epoch.address);
        if all.len() > MAX_LOCATIONS {
            all.select_nth_unstable_by(MAX_LOCATIONS, |a, b| b.time.cmp(&a.time));
            all.truncate(MAX_LOCATIONS);
            all.sort_unstable_by_key(|epoch| epoch.address);
        }
        self.0 = all.into();
    }

    fn fingerprint(&self) -> u64 {
        self.0.iter().fold(0, |hash, epoch| fingerprint_of((hash, epoch.address, epoch.turn)))
    }
}

#[derive(Clone, Debug, Default)]
struct Channel {
    /// What precedes its last write, and what precedes any access: the paper's W and M.
    written: LocationClock,
    accessed: LocationClock,
    writes: u64,
}

/// Watches a sequentially consistent run.
#[derive(Clone, Debug, Default)]
pub struct Robustness {
    threads: Vec<LocationClock>,
    channels: im::OrdMap<SyncKey, Channel>,
    time: u64,
}

impl Robustness {
    /// The last write to `address` that the thread's next access must follow.
    pub fn last_preceding_write(&self, thread: ThreadId, address: u64) -> Option<Actor> {
        Some(self.threads.get(thread.index())?.get(address)?.writer)
    }

    /// How many atomic writes the run has made.
    pub fn write_count(&self) -> u64 {
        self.time
    }

    /// Equal for runs that have made the same execution graph, in whatever order.
    pub fn fingerprint(&self) -> u64 {
        let threads = self.threads.iter().enumerate().filter(|(_, clock)| !clock.0.is_empty());
        let hash = threads.fold(0, |hash, (id, own)| fingerprint_of((hash, id, own.fingerprint())));
        self.channels.iter().fold(hash, |hash, (key, own)| {
            fingerprint_of((hash, key, own.written.fingerprint(), own.accessed.fingerprint()))
        })
    }

    fn clock(&mut self, thread: ThreadId) -> &mut LocationClock {
        self.threads.resize(self.threads.len().max(thread.index() + 1), LocationClock::default());
        &mut self.threads[thread.index()]
    }

    fn read(&mut self, thread: ThreadId, key: SyncKey) {
        let mut clock = self.clock(thread).clone();
        let channel = self.channels.entry(key).or_default();
        clock.join(&channel.written);
        channel.accessed.join(&clock);
        *self.clock(thread) = clock;
    }

    fn write(&mut self, writer: Actor, key: SyncKey) {
        let mut clock = self.clock(writer.thread).clone();
        let channel = self.channels.entry(key).or_default();
        clock.join(&channel.accessed);
        (self.time, channel.writes) = (self.time + 1, channel.writes + 1);
        clock.add(&[Epoch { address: key.0, time: self.time, turn: channel.writes, writer }]);
        (channel.written, channel.accessed) = (clock.clone(), clock.clone());
        *self.clock(writer.thread) = clock;
    }
}

impl Observer for Robustness {
    fn release(&mut self, _actor: Actor, object: Object, _how: Release) {
        while let Some((&key, _)) = self.channels.get_next(&SyncKey(object.base, 0))
            && key.0 < object.end()
        {
            self.channels.remove(&key);
        }
    }

    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        let thread = actor.thread;
        match event {
            SyncEvent::AtomicLoad(address, ..) => self.read(thread, SyncKey(address, ATOMIC)),
            SyncEvent::AtomicStore(address, ..) | SyncEvent::AtomicUpdate(address, ..) => {
                self.write(actor, SyncKey(address, ATOMIC));
            }
            // No order has passed anywhere yet.
            _ if self.time == 0 => {}
            SyncEvent::Spawn(child) => *self.clock(child) = self.clock(thread).clone(),
            SyncEvent::Join(other) => {
                let finished = self.clock(other).clone();
                self.clock(thread).join(&finished);
            }
            SyncEvent::Acquire(key) => {
                let released = self.channels.get(&key).map(|channel| channel.written.clone());
                released.into_iter().for_each(|released| self.clock(thread).join(&released));
            }
            SyncEvent::Release(key) => {
                let clock = self.clock(thread).clone();
                self.channels.entry(key).or_default().written.join(&clock);
            }
            SyncEvent::Reset(key) => _ = self.channels.remove(&key),
            SyncEvent::Fence(_) => {}
        }
    }
}
