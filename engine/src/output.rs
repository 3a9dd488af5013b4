//! What the program has printed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub const ALL: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

    pub fn name(self) -> &'static str {
        match self {
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        }
    }
}

/// The bytes of each stream, whichever calls wrote them.
#[derive(Clone, Debug, Default)]
pub struct Output {
    streams: [Printed; 2],
}

#[derive(Clone, Debug, Default)]
struct Printed {
    bytes: im::Vector<u8>,
    digest: u64,
}

impl Output {
    pub(crate) fn append(&mut self, stream: Stream, bytes: &[u8]) {
        let printed = &mut self.streams[stream as usize];
        for &byte in bytes {
            printed.bytes.push_back(byte);
            printed.digest = crate::fingerprint_of((printed.digest, byte));
        }
    }

    pub fn len(&self, stream: Stream) -> usize {
        self.streams[stream as usize].bytes.len()
    }

    pub fn bytes(&self, stream: Stream) -> Vec<u8> {
        self.streams[stream as usize].bytes.iter().copied().collect()
    }

    /// Removes and returns what is held, for a caller that passes it on as it comes.
    pub(crate) fn take(&mut self, stream: Stream) -> Vec<u8> {
        std::mem::take(&mut self.streams[stream as usize].bytes).into_iter().collect()
    }

    /// Equal for equal bytes.
    pub fn digest(&self) -> [u64; 2] {
        [self.streams[0].digest, self.streams[1].digest]
    }

    /// Whether the two can never become equal, whatever is appended.
    pub fn contradicts(&self, other: &Output) -> bool {
        self.streams.iter().zip(&other.streams).any(|(ours, theirs)| {
            ours.digest != theirs.digest
                && ours.bytes.iter().zip(&theirs.bytes).any(|(a, b)| a != b)
        })
    }

    pub fn is_prefix_of(&self, other: &Output) -> bool {
        Stream::ALL.iter().all(|&stream| self.len(stream) <= other.len(stream))
            && !self.contradicts(other)
    }
}
