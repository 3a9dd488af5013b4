//! `c11`: RC11, built on the store and load buffers of tsan11 (sections 4 and 5). Racing plain
//! accesses count as relaxed, and release sequences are C++20's.
//!
//! We depart from the paper in two ways. A write may go anywhere in the modification order that
//! coherence and atomicity allow, not only last. And sequentially consistent events need not be
//! ordered as they ran: [`sequential`] checks RC11's own condition. Reads still see only writes that
//! have been made, which rules out load buffering.
//!
//! `weak` is the same but for what a plain read may see, which [`weak`] decides.

mod sequential;
mod view;
mod weak;

use std::ops::Range;
use std::sync::Arc;

use forebode_engine::consistency::{Effect, Location, MemoryModel, Operation, Version};
use forebode_engine::program::MemoryOrder;
use forebode_engine::{SyncEvent, SyncKey, ThreadId, fingerprint_of};

use crate::history::{Histories, MAX_WRITES, Write, versions};
pub(crate) use sequential::MAX_EVENTS;
use sequential::{Event, Log, Rank};
use view::{Tick, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlainReads {
    Coherent,
    Unhidden,
}

impl PlainReads {
    pub fn model_name(self) -> &'static str {
        match self {
            Self::Coherent => "c11",
            Self::Unhidden => "weak",
        }
    }
}

/// What is known of a write.
#[derive(Clone, Debug, Default)]
struct Tag {
    rank: Rank,
    /// Nothing may come between it and the write before it.
    is_update: bool,
    /// The event that made it, and those that made the writes which it has pushed out.
    made: View,
    /// Each thread's first read of it: the paper's load buffer.
    read: View,
    /// What happens before it.
    after: View,
    /// What an acquiring read of it gets.
    released: View,
}

/// A rank depends on the order in which writes ran, which the model does not.
impl std::hash::Hash for Tag {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.is_update, &self.made, &self.read, &self.after, &self.released).hash(hasher);
    }
}

#[derive(Clone, Debug, Default, Hash)]
struct ThreadViews {
    seen: View,
    /// What a relaxed store releases, and what an acquire fence acquires.
    fence_release: View,
    fence_acquire: View,
}

#[derive(Clone, Debug)]
pub(crate) struct C11 {
    plain_reads: PlainReads,
    histories: Histories<Tag>,
    threads: Vec<Arc<ThreadViews>>,
    /// What was released through the library.
    channels: im::OrdMap<SyncKey, View>,
    /// The sum of their fingerprints.
    channels_fingerprint: u64,
    log: Log,
}

impl C11 {
    pub fn new(plain_reads: PlainReads) -> C11 {
        let (histories, threads, channels, log) = Default::default();
        C11 { plain_reads, histories, threads, channels, channels_fingerprint: 0, log }
    }

    fn seen(&self, thread: ThreadId) -> View {
        self.threads.get(thread.index()).map(|own| own.seen.clone()).unwrap_or_default()
    }

    fn views(&mut self, thread: ThreadId) -> &mut ThreadViews {
        self.threads.resize_with(self.threads.len().max(thread.index() + 1), Arc::default);
        Arc::make_mut(&mut self.threads[thread.index()])
    }

    fn tick(&mut self, thread: ThreadId) -> Tick {
        let seen = &mut self.views(thread).seen;
        seen.set(thread, seen.get(thread) + 1);
        seen.get(thread)
    }

    /// The thread turns to an event at this address, or to one that has none.
    fn turn_to(&mut self, thread: ThreadId, address: Option<u64>) {
        if self.log.is_departure(thread, address) {
            let tick = self.tick(thread);
            self.log.depart(thread, tick);
        }
        let seen = self.seen(thread);
        self.log.approach(thread, address, seen);
    }

    /// Whether it only rewrites a value that nothing but such updates has touched since the thread's
    /// last event, which was one too. Those of a spin lock then take no room: Portend+'s compression.
    fn is_futile_retry(&self, operation: &Operation) -> bool {
        let (thread, writes) = (operation.thread(), self.histories.of(operation));
        let tick = self.seen(thread).get(thread);
        let alike = writes.iter().rev().take_while(|write| write.value == operation.newest);
        let mut retries = alike.take_while(|write| write.tag.is_update);
        operation.effect == Effect::Update(operation.newest)
            && retries.any(|write| write.tag.made.get(thread) == tick && tick > 0)
    }

    /// Returns the event, for the log.
    fn apply(&mut self, operation: &Operation, age: usize) -> Option<Event> {
        let (thread, address) = (operation.thread(), operation.location.address);
        let order = operation.order.unwrap_or(MemoryOrder::Relaxed);
        let is_futile = age == 0 && self.is_futile_retry(operation);
        self.turn_to(thread, Some(address));
        let writes = self.histories.at(address);
        let index = writes.len().checked_sub(age + 1)?;
        let (seen, next) =
            (writes[index].tag.clone(), writes.get(index + 1).map(|next| next.tag.rank));
        let written = operation.effect.written().filter(|_| !is_futile);
        let rank = if written.is_some() { seen.rank.before(next)? } else { seen.rank.of_read() };

        let is_first_read = written.is_none() && seen.read.get(thread) == 0;
        let is_first_sequential =
            order == MemoryOrder::Sequential && !self.log.has_sequential(thread, (address, rank));
        if written.is_some() || (is_first_read || is_first_sequential) && !is_futile {
            self.tick(thread);
        }
        let views = self.views(thread);
        if operation.effect.reads() {
            let acquirer =
                if order.acquires() { &mut views.seen } else { &mut views.fence_acquire };
            acquirer.join(&seen.released);
        }
        let after = views.seen.clone();
        let mut released = if order.releases() { &after } else { &views.fence_release }.clone();
        let mut own = View::default();
        own.set(thread, after.get(thread));

        if let Some(value) = written {
            let is_update = operation.effect.reads();
            if is_update {
                released.join(&seen.released);
            }
            let tag = Tag {
                rank,
                is_update,
                made: own,
                read: View::default(),
                after: after.clone(),
                released,
            };
            let write = Write { value, writer: Some(operation.actor), tag };
            self.histories.edit(address, |writes| insert(writes, index + 1, write));
        } else if is_first_read || is_futile {
            self.histories.edit(address, |writes| {
                writes[index].tag.read.keep_earliest(&own);
                if is_futile {
                    writes[index].tag.released.join(&released);
                }
            });
        }
        Some(self.log.event(thread, after, Some((address, rank)), order))
    }

    fn fence(&mut self, thread: ThreadId, order: MemoryOrder) {
        if order.acquires() {
            let views = self.views(thread);
            views.seen.join(&views.fence_acquire);
        }
        if order == MemoryOrder::Sequential {
            if !self.log.has_fence_at(thread, &self.seen(thread)) {
                self.tick(thread);
            }
            self.log.add(self.log.event(thread, self.seen(thread), None, order));
        }
        if order.releases() {
            let views = self.views(thread);
            views.fence_release = views.seen.clone();
        }
    }

    fn set_channel(&mut self, key: SyncKey, view: View) {
        let weight = |view: &View| if view.is_empty() { 0 } else { fingerprint_of((key, view)) };
        let added = self.channels_fingerprint.wrapping_add(weight(&view));
        let old = if view.is_empty() {
            self.channels.remove(&key)
        } else {
            self.channels.insert(key, view)
        };
        self.channels_fingerprint = added.wrapping_sub(old.as_ref().map_or(0, weight));
    }
}

fn insert(writes: &mut Vec<Write<Tag>>, index: usize, write: Write<Tag>) {
    writes.insert(index, write);
    if writes.len() > MAX_WRITES {
        let oldest = writes.remove(0).tag;
        writes[0].tag.made.keep_earliest(&oldest.made);
        writes[0].tag.made.keep_earliest(&oldest.read);
    }
}

impl MemoryModel for C11 {
    fn name(&self) -> &'static str {
        self.plain_reads.model_name()
    }

    fn fork(&self) -> Box<dyn MemoryModel> {
        Box::new(self.clone())
    }

    fn location_at(&self, bytes: Range<u64>) -> Location {
        self.histories.location_at(bytes)
    }

    fn versions(&self, operation: &Operation) -> Vec<Version> {
        let (writes, seen) = (self.histories.of(operation), self.seen(operation.thread()));
        let is_plain_read = operation.order.is_none() && operation.effect == Effect::Read;
        if is_plain_read && self.plain_reads == PlainReads::Unhidden {
            return versions(writes, |index| {
                !weak::is_hidden(writes, index, operation.thread(), &seen)
            });
        }
        let is_known =
            |write: &Write<Tag>| seen.has_any(&write.tag.made) || seen.has_any(&write.tag.read);
        let floor = writes.iter().rposition(is_known);
        versions(writes, |index| Some(index) >= floor)
    }

    fn admits(&self, operation: &Operation, age: usize) -> bool {
        let next =
            age.checked_sub(1).and_then(|age| self.histories.of(operation).iter().nth_back(age));
        if operation.effect.written().is_some() && next.is_some_and(|next| next.tag.is_update) {
            return false;
        }
        let mut trial = self.clone();
        trial.apply(operation, age).is_some_and(|event| trial.log.admits(event, &trial.histories))
    }

    fn perform(&mut self, operation: &Operation, age: usize) {
        if self.histories.of(operation).is_empty() {
            self.log.forget(operation.location.address..operation.location.end());
            self.histories.begin(operation);
        }
        self.apply(operation, age).into_iter().for_each(|event| self.log.add(event));
        if self.histories.is_full() || self.log.is_full() {
            self.settle();
        }
    }

    fn synchronise(&mut self, thread: ThreadId, event: SyncEvent) {
        // There is nothing to order yet, unless a later access is to follow this fence.
        if self.threads.is_empty() && event != SyncEvent::Fence(MemoryOrder::Sequential) {
            return;
        }
        self.turn_to(thread, None);
        match event {
            SyncEvent::Spawn(child) => self.views(child).seen = self.seen(thread),
            SyncEvent::Join(other) => {
                self.turn_to(other, None);
                let finished = self.seen(other);
                self.views(thread).seen.join(&finished);
            }
            SyncEvent::Acquire(key) => {
                let released = self.channels.get(&key).cloned().unwrap_or_default();
                self.views(thread).seen.join(&released);
            }
            SyncEvent::Release(key) => {
                let mut released = self.seen(thread);
                self.channels.get(&key).into_iter().for_each(|earlier| released.join(earlier));
                self.set_channel(key, released);
            }
            SyncEvent::Reset(key) => self.set_channel(key, View::default()),
            SyncEvent::Fence(order) => self.fence(thread, order),
            _ => {}
        }
        if self.log.is_full() {
            self.settle();
        }
    }

    fn forget(&mut self, bytes: Range<u64>) {
        while let Some(address) = self.histories.first_in(&bytes) {
            self.histories.remove(address);
            self.log.forget(address..address + 1);
        }
        while let Some((&key, _)) = self.channels.get_next(&SyncKey(bytes.start, 0))
            && key.0 < bytes.end
        {
            self.set_channel(key, View::default());
        }
    }

    fn settle(&mut self) {
        if !self.threads.is_empty() || !self.histories.is_empty() {
            *self = C11::new(self.plain_reads);
        }
    }

    fn fingerprint(&self) -> u64 {
        let shared =
            (self.histories.fingerprint(), self.channels_fingerprint, self.log.fingerprint());
        let known = self.threads.iter().enumerate().filter(|(_, own)| !own.seen.is_empty());
        known.fold(fingerprint_of(shared), |hash, thread| fingerprint_of((hash, thread)))
    }
}
