//! What a run did that sequential consistency would not have. It replays without the model.

use serde::{Deserialize, Serialize};

use crate::access::Actor;
use crate::position::ThreadId;
use crate::program::Site;

/// An access that comes, in modification order, before a write that was made earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deviation {
    /// Who makes the access.
    pub thread: ThreadId,
    /// The step that makes the access. A copy can have several deviations.
    pub step: u64,
    /// The first byte that deviates.
    pub address: u64,
    /// In bytes, at most 16.
    pub size: u64,
    /// What a stale read returns. A store has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<u128>,
    /// It writes, and memory keeps what it held.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overtaken: bool,
    /// The write that it comes directly after, unless that is older than the model's history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saw: Option<WriteId>,
    /// The first write that it comes before.
    pub missed: WriteId,
    /// Sites depend on the lowering, so they are not stored.
    #[serde(skip)]
    pub site: Option<Site>,
}

/// Names a write in a way that a trace can store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteId {
    /// Who made it.
    pub thread: ThreadId,
    /// The step of that thread which made it.
    pub step: u64,
    /// Unknown once it has been read from a trace, since sites depend on the lowering.
    #[serde(skip)]
    pub site: Option<Site>,
}

impl WriteId {
    /// Whether this is the write that `actor` makes. The site is not compared.
    pub fn is_by(self, actor: Actor) -> bool {
        (self.thread, self.step) == (actor.thread, actor.step)
    }
}

impl From<Actor> for WriteId {
    fn from(Actor { thread, step, site }: Actor) -> WriteId {
        WriteId { thread, step, site: Some(site) }
    }
}

impl Deviation {
    /// Puts the stale bytes into `bytes`, which were read at `start`. Returns whether there are any.
    pub fn overlay(&self, start: u64, bytes: &mut [u8]) -> bool {
        let Some(value) = self.value else { return false };
        let mut overlaps = false;
        for (offset, stale) in (0..self.size).zip(value.to_le_bytes()) {
            let index = self.address.wrapping_add(offset).wrapping_sub(start);
            if let Some(byte) = bytes.get_mut(index as usize) {
                (*byte, overlaps) = (stale, true);
            }
        }
        overlaps
    }
}
