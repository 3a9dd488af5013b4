//! The seam between the engine and a weak memory model.
//!
//! [`crate::memory::Memory`] always holds the last value in each location's modification order. A
//! model remembers older ones, and may let an access come before some of them: a read is then
//! *stale*, and a write is *overtaken*. Both are [`Deviation`]s, chosen by [`crate::Move::choice`].
//!
//! A model is told of atomics and of the plain accesses at watched sites. Threads that communicate
//! in any other way make it [`MemoryModel::settle`], so it may miss a behaviour but invents none.

mod accesses;
mod deviation;
mod machine;
mod relaxed;

use std::ops::Range;

pub use deviation::{Deviation, WriteId};
pub(crate) use relaxed::{Relaxed, Resolution};

use crate::access::Actor;
use crate::memory::Object;
use crate::observer::SyncEvent;
use crate::position::ThreadId;
use crate::program::MemoryOrder;

/// At most 16 bytes that have one history. The first access to them gives it its extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// Of its first byte. A model knows a location by this.
    pub address: u64,
    /// In bytes.
    pub size: u64,
}

impl Location {
    /// The address just past it.
    pub fn end(self) -> u64 {
        self.address + self.size
    }
}

/// What an operation does to its location. A value is the location's bytes, little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A load, atomic or plain.
    Read,
    /// A store of this value, which does not depend on the old one.
    Write(u128),
    /// A read-modify-write.
    Update(u128),
    /// A compare-and-swap that fails, and the order that it would have had.
    FailedUpdate(MemoryOrder),
}

impl Effect {
    /// Whether the old value matters, as it does to all but a store.
    pub fn reads(self) -> bool {
        !matches!(self, Effect::Write(_))
    }

    /// The new value, unless the operation leaves the location as it is.
    pub fn written(self) -> Option<u128> {
        match self {
            Effect::Write(value) | Effect::Update(value) => Some(value),
            Effect::Read | Effect::FailedUpdate(_) => None,
        }
    }
}

/// One access to one location, as a model is asked about it.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// Who makes it, and at which step.
    pub actor: Actor,
    /// All of it, even if the access touches only a part.
    pub location: Location,
    /// What memory holds. If the model knows another value, it was not told of a write.
    pub newest: u128,
    /// `None` for a plain access.
    pub order: Option<MemoryOrder>,
    /// A write to a part has the other bytes from `newest`.
    pub effect: Effect,
}

impl Operation {
    /// That of its actor.
    pub fn thread(&self) -> ThreadId {
        self.actor.thread
    }
}

/// A write that an operation may come directly after.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    /// How many writes follow it in modification order.
    pub age: usize,
    /// The bytes of the whole location after it, little-endian.
    pub value: u128,
    /// `None` for what the location held when its history began.
    pub writer: Option<Actor>,
}

/// Part of the state, and cloned with it. A machine that has none is sequentially consistent.
pub trait MemoryModel: std::fmt::Debug + Send + Sync {
    /// As `--memory-model` and traces spell it.
    fn name(&self) -> &'static str;

    /// A copy for a fork of the run. Searches make very many, so it should share what it can.
    fn fork(&self) -> Box<dyn MemoryModel>;

    /// The location that holds the first of these bytes, or else a new one that ends with them or
    /// where the next begins.
    fn location_at(&self, bytes: Range<u64>) -> Location;

    /// The writes that are not hidden from `operation`, newest first. Fewer than two leave no choice.
    fn versions(&self, operation: &Operation) -> Vec<Version>;

    /// Whether `operation` may follow the version of this age. The newest is never asked about.
    fn admits(&self, operation: &Operation, age: usize) -> bool;

    /// Takes in an operation that follows the version of this age, where zero is the newest. The
    /// engine then updates memory itself.
    fn perform(&mut self, operation: &Operation, age: usize);

    /// A fence, or synchronisation in the library.
    fn synchronise(&mut self, thread: ThreadId, event: SyncEvent);

    /// These bytes are gone.
    fn forget(&mut self, bytes: Range<u64>);

    /// All writes so far reach all threads.
    fn settle(&mut self);

    /// A sleep or a timeout has ended. A model of a language has no notion of that.
    fn pass_time(&mut self) {}

    /// Another process is about to move, in which only the `shared` objects are at the same addresses.
    fn switch_space(&mut self, _shared: &[Object]) {
        self.settle();
    }

    /// Equal for models that allow the same futures.
    fn fingerprint(&self) -> u64;
}

impl Clone for Box<dyn MemoryModel> {
    fn clone(&self) -> Self {
        self.fork()
    }
}
