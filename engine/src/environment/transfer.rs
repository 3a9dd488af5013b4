//! The writing part of a library call, during which other threads may run, so that it can tear.

use std::ops::Range;

use super::Call;
use crate::access::AccessKind;
use crate::fault::Fault;
use crate::symbolic::{Bytes, Term, Value};

/// Real copies of this size or more move at least this much at once.
const WORD: u64 = 8;
/// A copy tears at each word, or in about this many places if it is longer.
const MAX_TEARS: u64 = 32;
/// The most that is held on the host at once.
const MAX_CHUNK: u64 = 1 << 16;

/// Where the bytes of a [`Reply::Copy`](super::Reply::Copy) come from.
#[derive(Clone, Debug, Hash)]
pub enum Source {
    /// Read as the copy goes. What is unwritten there is unwritten in the copy.
    Memory(u64),
    /// At least as many bytes as are to be written.
    Bytes(Bytes),
    /// The same, for a call that makes its buffer an empty string before it writes them.
    AfterClearing(Bytes),
    /// The first of these bytes, again and again.
    Fill(Bytes),
}

impl Source {
    /// Whether the first byte of a copy is zero for as long as just that one is done.
    fn clears(&self, size: u64, is_downward: bool) -> bool {
        matches!(self, Source::AfterClearing(_)) && size > 1 && !is_downward
    }

    /// What a copy of `size` bytes writes to get from so many that are `done` to more: the part of its
    /// bytes, counted in the order of writing, or `None` for the zero that comes before them.
    pub fn piece(&self, size: u64, is_downward: bool, done: Range<u64>) -> Option<Range<u64>> {
        match (done.start, done.end) {
            _ if done.is_empty() || !self.clears(size, is_downward) => Some(done),
            (0, 1) => None,
            (1, end) => Some(0..end),
            _ => Some(done),
        }
    }
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Transfer {
    pub to: u64,
    pub from: Source,
    pub size: u64,
    pub done: u64,
    /// Whether the bytes that are `done` are the last ones.
    pub is_downward: bool,
    pub result: (u64, Option<Term>),
}

impl Transfer {
    /// The next place where a watched copy pauses: after the first word, before the last, and
    /// evenly in between. One that is too short for a word, and that no single store makes, is two
    /// stores.
    pub fn next_tear(&self) -> u64 {
        if self.clears() && self.done == 0 {
            return 1;
        }
        if self.size < WORD && !self.size.is_power_of_two() && self.done == self.clears().into() {
            return self.size.checked_ilog2().map_or(0, |log| 1 << log);
        }
        // Going down, it is as if the copy had begun at the end of the last word.
        let lead = if self.is_downward { self.size.wrapping_neg() % WORD } else { 0 };
        let (size, done) = (self.size.saturating_add(lead), self.done + lead);
        let last_word = size.saturating_sub(1) / WORD * WORD;
        let stride = size.div_ceil(MAX_TEARS).next_multiple_of(WORD);
        let tears = [WORD, (done + 1).next_multiple_of(stride.max(WORD)), last_word];
        tears.into_iter().filter(|&tear| tear > done).fold(size, u64::min) - lead
    }

    fn clears(&self) -> bool {
        self.from.clears(self.size, self.is_downward)
    }

    /// Copies until `until` bytes are done.
    pub fn advance(&mut self, until: u64, call: &mut Call<'_>) -> Result<(), Fault> {
        if until - self.done > MAX_CHUNK && !call.memory().contains(self.to, until) {
            return call.touch(AccessKind::Write, self.to, until);
        }
        let (actor, is_watched) = (call.actor, call.bus().is_call_watched());
        let write = |call: &mut Call<'_>, to, bytes: &Bytes| {
            call.bus().buffer(actor, to, &bytes.data, is_watched);
            call.write(to, bytes)
        };
        let Some(piece) = self.from.piece(self.size, self.is_downward, self.done..until) else {
            self.done = until;
            return write(call, self.to, &vec![0].into());
        };
        self.done = piece.start;
        while self.done < until {
            let size = (until - self.done).min(MAX_CHUNK);
            let offset = if self.is_downward { self.size - self.done - size } else { self.done };
            let to = self.to.wrapping_add(offset);
            let bytes = match &self.from {
                Source::Memory(from) => {
                    let from = from.wrapping_add(offset);
                    let mut bytes = call.read_in_passing(from, size)?;
                    call.bus().age(actor, from, &mut bytes, is_watched);
                    bytes
                }
                Source::Bytes(bytes) | Source::AfterClearing(bytes) => {
                    bytes.slice(offset as usize..(offset + size) as usize)
                }
                Source::Fill(byte) if byte.is_symbolic() => {
                    (0..size).map(|_| byte.value(0)).collect()
                }
                Source::Fill(byte) => vec![byte.data[0]; size as usize].into(),
            };
            write(call, to, &bytes)?;
            self.done += size;
        }
        Ok(())
    }

    pub fn result(self) -> Value {
        Value { word: self.result.0, term: self.result.1 }
    }
}
