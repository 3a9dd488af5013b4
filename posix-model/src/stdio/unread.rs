//! What a stream has taken from its descriptor, or been given back, and the program has yet to read.
//!
//! Only under [`Habit::BuffersStreams`] does a stream read more than it is asked for.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use forebode_engine::fingerprint_of;
use forebode_engine::symbolic::Bytes;

use crate::digest_map::DigestMap;
use crate::files::{self, Whence};
#[cfg(doc)]
use crate::habits::Habit;
use crate::posix::Posix;

/// That of one process's streams, by their addresses. None is empty.
#[derive(Clone, Default, Hash)]
pub(super) struct Unread(DigestMap<u64, Rest>);

#[derive(Clone)]
struct Rest {
    bytes: Arc<Bytes>,
    digest: u64,
    taken: usize,
}

impl Hash for Rest {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.digest, self.taken).hash(hasher);
    }
}

impl Unread {
    pub fn len(&self, stream: u64) -> usize {
        self.0.get(&stream).map_or(0, |rest| rest.bytes.len() - rest.taken)
    }

    pub fn streams(&self) -> Vec<u64> {
        self.0.keys().copied().collect()
    }

    /// The next bytes, but at most `size`.
    pub fn take(&mut self, stream: u64, size: usize) -> Bytes {
        let Some(rest) = self.0.remove(&stream) else { return Bytes::default() };
        let taken = rest.bytes.len().min(rest.taken.saturating_add(size));
        let bytes = rest.bytes.slice(rest.taken..taken);
        if taken < rest.bytes.len() {
            self.0.insert(stream, Rest { taken, ..rest });
        }
        bytes
    }

    /// Makes these the next bytes.
    pub fn put_back(&mut self, stream: u64, mut bytes: Bytes) {
        bytes.append(&self.take(stream, usize::MAX));
        if !bytes.is_empty() {
            let digest = fingerprint_of(&bytes);
            self.0.insert(stream, Rest { bytes: Arc::new(bytes), digest, taken: 0 });
        }
    }

    pub fn discard(&mut self, stream: u64) {
        self.0.remove(&stream);
    }
}

/// Moves the descriptor back to where the program takes the stream to be.
pub(super) fn give_up(posix: &mut Posix, stream: u64, descriptor: i32) {
    if let size @ 1.. = posix.buffers.unread.len(stream) {
        posix.buffers.unread.discard(stream);
        // A pipe cannot go back, nor a file to before its start.
        _ = files::seek(posix, descriptor, -(size as i64), Whence::Current);
    }
}

/// The same if the descriptor can seek, as a flush does.
pub(super) fn synchronise(posix: &mut Posix, stream: u64, descriptor: i32) {
    if !posix.world.edition.is_gentle()
        && files::seek(posix, descriptor, 0, Whence::Current).is_ok()
    {
        give_up(posix, stream, descriptor);
    }
}
