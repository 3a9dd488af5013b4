//! One operand of a library call, or two that it compares, read in the pieces in which glibc reads.

use forebode_engine::Call;

use crate::call_ext::CallExt;

/// The narrowest vector that glibc reads at once.
const VECTOR: u64 = 16;
/// A piece is at least this fraction of what came before it, so that a long string has few.
const GROWTH: u64 = 16;

/// Where a call stops reading.
#[derive(Clone, Hash)]
pub(super) enum End {
    Among(Vec<u8>),
    Outside(Vec<u8>),
    /// Or at a terminator. Case is ignored, since ending early only makes the last piece longer.
    AfterText(Vec<u8>),
    AfterNumber,
}

impl End {
    pub fn at(bytes: &[u8]) -> End {
        End::Among(bytes.to_vec())
    }

    /// Whether it may come at the last of these bytes, if it has not before.
    fn is_at(&self, read: &[u8]) -> bool {
        let (last, before) = read.split_last().expect("a byte was read");
        match self {
            End::Among(bytes) => bytes.contains(last),
            End::Outside(bytes) => !bytes.contains(last),
            End::AfterText(text) => {
                let tail = &read[read.len().saturating_sub(text.len())..];
                *last == 0 || tail.eq_ignore_ascii_case(text)
            }
            End::AfterNumber => {
                let is_leading = before.last().is_none_or(u8::is_ascii_whitespace);
                let may_lead = last.is_ascii_whitespace() || b"+-".contains(last);
                !(last.is_ascii_digit() || is_leading && may_lead)
            }
        }
    }

    /// How many bytes are read at once.
    fn width(&self) -> u64 {
        if matches!(self, End::AfterNumber) { 1 } else { VECTOR }
    }
}

#[derive(Clone, Hash)]
pub(crate) struct Reading {
    starts: Vec<u64>,
    /// The same bytes were found at every start.
    seen: Vec<u8>,
    limit: u64,
    end: End,
}

impl Reading {
    pub(super) fn new(starts: Vec<u64>, limit: u64, end: End) -> Reading {
        Reading { starts, seen: Vec::new(), limit, end }
    }

    /// Reads a piece, and says whether it did. The one in which the end may come is left to the
    /// call's handler, unless another operand `follows`, which must not be read before it.
    pub(super) fn read_on(&mut self, call: &mut Call<'_>, follows: bool) -> bool {
        let done = self.seen.len();
        let Some(piece) = self.next_piece(call) else { return false };
        self.seen.extend(piece);
        let end = (done + 1..=self.seen.len()).find(|&count| self.end.is_at(&self.seen[..count]));
        let is_last = end.is_some() || self.seen.len() as u64 == self.limit;
        if is_last && !follows {
            self.seen.truncate(done);
            return false;
        }
        if let Some(end) = end {
            self.seen.truncate(end);
            self.limit = end as u64;
        }
        let size = (self.seen.len() - done) as u64;
        self.starts.iter().all(|start| call.read(start + done as u64, size).is_ok())
    }

    /// None if the operands differ in it, or if there is nothing more to read.
    fn next_piece(&self, call: &mut Call<'_>) -> Option<Vec<u8>> {
        let done = self.seen.len() as u64;
        let from = self.starts[0].checked_add(done)?;
        let to = from.checked_add(1 + done / GROWTH)?.checked_next_multiple_of(self.end.width())?;
        let rooms = self.starts.iter().map(|&start| call.room_at(start));
        let size = rooms.fold(self.limit, u64::min).checked_sub(done)?.min(to - from);
        (size > 0).then_some(())?;
        let mut piece = |start: &u64| Some(call.peek(start + done, size).ok()?.data);
        let (first, last) = (piece(self.starts.first()?)?, piece(self.starts.last()?)?);
        (first == last).then_some(first)
    }

    /// Each start, with the bytes that were there when they were read.
    pub(super) fn into_seen(self) -> impl Iterator<Item = (u64, Vec<u8>)> {
        self.starts.into_iter().map(move |start| (start, self.seen.clone()))
    }
}
