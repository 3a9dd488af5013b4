//! `tso` and `pso`: each thread's stores wait in a buffer before they reach memory.
//!
//! Buffers drain lazily, so draining needs no decisions of its own. A store takes its place in the
//! modification order at once, and is *committed* only when something needs that: another thread
//! reads it, its own thread passes a barrier, a store that must follow it is committed, or time passes.
//!
//! Atomics are mapped as compilers do for x86 and for SPARC's PSO. Loads and acquire fences cost
//! nothing. A sequentially consistent store or fence empties the buffer. So does a
//! read-modify-write, except that under `pso` one that does not release waits only for the stores
//! that it may not pass. Under `pso`, a release keeps later stores behind earlier ones.

use std::ops::Range;

use forebode_engine::consistency::{Effect, Location, MemoryModel, Operation, Version};
use forebode_engine::memory::Object;
use forebode_engine::program::MemoryOrder;
use forebode_engine::{SyncEvent, ThreadId, fingerprint_of};

use crate::history::{Histories, MAX_WRITES, Write, versions};

/// The oldest store of a longer buffer is committed. Real ones hold about as many.
const MAX_BUFFERED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Draining {
    InOrder,
    /// Stores to different locations may pass each other.
    ByLocation,
}

impl Draining {
    pub fn model_name(self) -> &'static str {
        match self {
            Self::InOrder => "tso",
            Self::ByLocation => "pso",
        }
    }
}

/// Whose buffer a write waits in, if it does.
type Owner = Option<ThreadId>;

#[derive(Clone, Copy, Debug, Hash)]
struct Store {
    address: u64,
    /// No later store may pass this one or an earlier one.
    ends_group: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct StoreBuffers {
    draining: Draining,
    /// For each location that has buffered writes: the committed one, and then those.
    histories: Histories<Owner>,
    /// Oldest first. A thread's stores to one location are in the same order here as in its history.
    buffers: Vec<Vec<Store>>,
}

impl StoreBuffers {
    pub fn new(draining: Draining) -> StoreBuffers {
        StoreBuffers { draining, histories: Histories::default(), buffers: Vec::new() }
    }

    fn buffer(&mut self, thread: ThreadId) -> &mut Vec<Store> {
        self.buffers.resize(self.buffers.len().max(thread.index() + 1), Vec::new());
        &mut self.buffers[thread.index()]
    }

    /// Commits the next write of a location, after all that it must follow.
    fn commit_next(&mut self, address: u64) {
        let Some(owner) = self.histories.at(address).get(1).and_then(|write| write.tag) else {
            return;
        };
        let position = |buffer: &[Store]| buffer.iter().position(|store| store.address == address);
        let place =
            position(self.buffer(owner)).expect("a write that waits is in its owner's buffer");
        self.drain_groups(owner, place);
        let buffer = self.buffer(owner);
        if let Some(place) = position(buffer) {
            let store = buffer.remove(place);
            buffer[..place]
                .last_mut()
                .into_iter()
                .for_each(|last| last.ends_group |= store.ends_group);
        }
        if self.histories.at(address).len() == 2 {
            return self.histories.remove(address);
        }
        self.histories.edit(address, |writes| {
            writes.remove(0);
            writes[0].tag = None;
        });
    }

    /// Commits the thread's `count` oldest stores.
    fn drain(&mut self, thread: ThreadId, count: usize) {
        let kept = self.buffer(thread).len().saturating_sub(count);
        while let Some(&Store { address, .. }) =
            self.buffer(thread).iter().rev().skip(kept).next_back()
        {
            self.commit_next(address);
        }
    }

    /// Commits the stores that one at this `place` in the buffer may not pass.
    fn drain_groups(&mut self, thread: ThreadId, place: usize) {
        let last = self.buffer(thread).iter().take(place).rposition(|store| store.ends_group);
        self.drain(thread, last.map_or(0, |last| last + 1));
    }

    /// Commits all but the `age` newest writes of a location.
    fn commit_all_but(&mut self, address: u64, age: usize) {
        while self.histories.at(address).len() > age + 1 {
            self.commit_next(address);
        }
    }

    fn end_group(&mut self, thread: ThreadId) {
        self.buffer(thread).last_mut().into_iter().for_each(|last| last.ends_group = true);
    }

    /// Commits what a write or a locked instruction must follow.
    fn wait_for_predecessors(&mut self, operation: &Operation) {
        if releases(operation) || self.draining == Draining::InOrder {
            self.end_group(operation.thread());
        }
        self.drain_groups(operation.thread(), usize::MAX);
    }
}

fn releases(operation: &Operation) -> bool {
    match operation.effect {
        Effect::FailedUpdate(order) => order.releases(),
        _ => operation.order.is_some_and(MemoryOrder::releases),
    }
}

impl MemoryModel for StoreBuffers {
    fn name(&self) -> &'static str {
        self.draining.model_name()
    }

    fn fork(&self) -> Box<dyn MemoryModel> {
        Box::new(self.clone())
    }

    fn location_at(&self, bytes: Range<u64>) -> Location {
        self.histories.location_at(bytes)
    }

    fn versions(&self, operation: &Operation) -> Vec<Version> {
        let writes = self.histories.of(operation);
        let own = writes.iter().rposition(|write| write.tag == Some(operation.thread()));
        versions(writes, |index| Some(index) >= own)
    }

    fn admits(&self, operation: &Operation, age: usize) -> bool {
        operation.effect == Effect::Read || {
            let mut trial = self.clone();
            trial.wait_for_predecessors(operation);
            trial.histories.at(operation.location.address).len() > age
        }
    }

    fn perform(&mut self, operation: &Operation, age: usize) {
        let (thread, address) = (operation.thread(), operation.location.address);
        if self.histories.of(operation).is_empty() {
            self.commit_all_but(address, 0);
        }
        let is_locked = operation.order == Some(MemoryOrder::Sequential);
        match operation.effect {
            Effect::Read => {
                let seen = self.histories.at(address).iter().nth_back(age);
                if seen.is_some_and(|write| write.tag != Some(thread)) {
                    self.commit_all_but(address, age);
                }
            }
            Effect::Write(value) if !is_locked => {
                if releases(operation) {
                    self.end_group(thread);
                }
                if self.histories.at(address).is_empty() {
                    self.histories.begin(operation);
                }
                let write = Write { value, writer: Some(operation.actor), tag: Some(thread) };
                self.histories.edit(address, |writes| writes.insert(writes.len() - age, write));
                let ends_group = self.draining == Draining::InOrder;
                self.buffer(thread).push(Store { address, ends_group });
                self.commit_all_but(address, MAX_WRITES - 1);
                let excess = self.buffer(thread).len().saturating_sub(MAX_BUFFERED);
                self.drain(thread, excess);
            }
            effect => {
                self.wait_for_predecessors(operation);
                self.commit_all_but(address, age);
                if let Some(value) = effect.written() {
                    let write = Write { value, writer: Some(operation.actor), tag: None };
                    self.histories.edit(address, |writes| writes[0] = write);
                }
            }
        }
    }

    fn synchronise(&mut self, thread: ThreadId, event: SyncEvent) {
        match event {
            SyncEvent::Fence(order) if order != MemoryOrder::Sequential => {
                if order.releases() {
                    self.end_group(thread);
                }
            }
            SyncEvent::Reset(_) => {}
            SyncEvent::Join(other) => {
                [other, thread].into_iter().for_each(|t| self.drain(t, usize::MAX))
            }
            // The library synchronises with locked instructions or system calls.
            _ => self.drain(thread, usize::MAX),
        }
    }

    fn forget(&mut self, bytes: Range<u64>) {
        while let Some(address) = self.histories.first_in(&bytes) {
            self.commit_all_but(address, 0);
        }
    }

    fn settle(&mut self) {
        *self = StoreBuffers::new(self.draining);
    }

    /// A real buffer drains within nanoseconds, or else a stale flag would outlast any timeout.
    fn pass_time(&mut self) {
        self.settle();
    }

    /// A location is known by its address, so only stores to shared memory can go on waiting.
    fn switch_space(&mut self, shared: &[Object]) {
        let waiting = self.buffers.iter().flatten().map(|store| store.address);
        let is_private =
            |&address: &u64| !shared.iter().any(|own| (own.base..own.end()).contains(&address));
        for address in Vec::from_iter(waiting.filter(is_private)) {
            self.commit_all_but(address, 0);
        }
    }

    fn fingerprint(&self) -> u64 {
        let waiting = self.buffers.iter().enumerate().filter(|(_, buffer)| !buffer.is_empty());
        waiting.fold(self.histories.fingerprint(), |hash, buffer| fingerprint_of((hash, buffer)))
    }
}
