//! An access to memory, and who makes it.

use crate::memory::Object;
use crate::position::ThreadId;
use crate::program::Site;

/// Who does something, when and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Actor {
    /// The number that it has in this run. Another schedule may give it another.
    pub thread: ThreadId,
    /// How many steps the thread has begun, this one included.
    pub step: u64,
    /// Inside the library, the call that entered it.
    pub site: Site,
}

/// Whether an access writes, in bit 0, and whether it is atomic, in bit 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum AccessKind {
    /// A plain load, volatile or not.
    Read = 0b00,
    /// A plain store. The end of an object counts as one too.
    Write = 0b01,
    /// An atomic load, of any order.
    AtomicRead = 0b10,
    /// An atomic store or read-modify-write, of any order.
    AtomicWrite = 0b11,
}

impl AccessKind {
    /// Atomically or not.
    #[inline(always)]
    pub fn writes(self) -> bool {
        self as u8 & 0b01 != 0
    }

    /// Two atomic accesses never race with each other.
    #[inline(always)]
    pub fn is_atomic(self) -> bool {
        self as u8 & 0b10 != 0
    }

    /// Whether accesses of these kinds to the same byte need to be ordered.
    #[inline(always)]
    pub fn conflicts_with(self, other: AccessKind) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }

    /// `read` or `write`, as reports have it, whether or not it is atomic.
    pub fn name(self) -> &'static str {
        if self.writes() { "write" } else { "read" }
    }
}

/// A read or write of one range of bytes, by an instruction or by a library call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Who makes it, and where.
    pub actor: Actor,
    /// Decides which other accesses it can race with.
    pub kind: AccessKind,
    /// Of its first byte, in the address space of the actor.
    pub address: u64,
    /// In bytes. That of a library call can be a whole buffer.
    pub size: u64,
}

impl Access {
    /// The write that making or ending an object counts as.
    #[inline]
    pub fn to_whole(actor: Actor, object: Object) -> Access {
        Access { actor, kind: AccessKind::Write, address: object.base, size: object.size }
    }

    /// The address just past it. A wild access saturates instead of wrapping.
    #[inline]
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Access) -> bool {
        self.address < other.end() && other.address < self.end()
    }

    /// Whether the two race unless something orders them. Their threads are not compared.
    pub fn conflicts_with(&self, other: &Access) -> bool {
        self.kind.conflicts_with(other.kind) && self.overlaps(other)
    }
}
