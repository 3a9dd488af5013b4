//! Lets another thread overtake a call as it reads a string, under [`Habit::ReadsSlowly`].
//!
//! A real `strlen` reads a vector at a time. It can pass the place where a new terminator is about to
//! be written, and then find the old one gone. So the call is entered once for each piece but the
//! last, and keeps what it has read. Its handler then runs with those bytes put back for a moment.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Reply};

use crate::call_ext::{CallExt, NO_LIMIT};
use crate::habits::Habit;
use crate::posix::Posix;
use crate::table::{Outcome, Result};

/// The narrowest vector that glibc reads at once.
const VECTOR: u64 = 16;
/// A piece is at least this fraction of what came before it, so that a long string has few.
const GROWTH: u64 = 16;

/// How a function goes through the bytes that it reads.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    /// The arguments that point to them. Two are compared, and read up to their first difference.
    operands: &'static [usize],
    /// The argument that limits their number.
    limit: Option<usize>,
    /// The argument that holds a byte at which it stops.
    sought: Option<usize>,
    stops_at_zero: bool,
}

impl Reader {
    pub fn of(function: &str) -> Option<Reader> {
        let string = Reader { operands: &[0], limit: None, sought: None, stops_at_zero: true };
        let memory = Reader { limit: Some(2), stops_at_zero: false, ..string };
        Some(match function {
            "strlen" | "strrchr" | "rindex" | "strdup" | "__strdup" => string,
            "strnlen" | "strndup" | "__strndup" => Reader { limit: Some(1), ..string },
            "strchr" | "index" | "strchrnul" => Reader { sought: Some(1), ..string },
            "strcpy" | "stpcpy" | "strcat" | "strlcpy" => Reader { operands: &[1], ..string },
            "strncpy" | "stpncpy" | "strncat" => {
                Reader { operands: &[1], limit: Some(2), ..string }
            }
            "strcmp" | "strcoll" | "strcasecmp" => Reader { operands: &[0, 1], ..string },
            "strncmp" | "strncasecmp" => Reader { operands: &[0, 1], limit: Some(2), ..string },
            "memcmp" | "bcmp" | "__memcmpeq" => Reader { operands: &[0, 1], ..memory },
            "memchr" => Reader { sought: Some(1), ..memory },
            _ => return None,
        })
    }

    /// Reads the next piece or, if that is the last, has the `handler` finish the call.
    pub fn enter(
        self,
        posix: &mut Posix,
        call: &mut Call<'_>,
        handler: fn(&mut Posix, &mut Call<'_>) -> Outcome,
    ) -> Outcome {
        posix.habits.has_read_string = true;
        if !posix.world.has_habit(Habit::ReadsSlowly) {
            return handler(posix, call);
        }
        let key = (call.thread(), call.depth());
        // A signal handler may have jumped out of an earlier call at this depth.
        let earlier = posix.habits.read_so_far.remove(&key).filter(|_| call.phase() > 0);
        let mut seen = earlier.unwrap_or_default();
        let starts = Vec::from_iter(self.operands.iter().map(|&index| call.word(index)));
        let done = seen[0].len() as u64;
        let Some(size) = self.next_piece(call, &starts, done) else {
            return with_bytes_put_back(call, starts.into_iter().zip(seen), |call| {
                handler(posix, call)
            });
        };
        for (start, seen) in starts.into_iter().zip(&mut seen) {
            seen.extend(call.read_data(start + done, size)?.data);
        }
        posix.habits.read_so_far.insert(key, seen);
        call.remember(1, 0);
        Ok(Reply::Continue)
    }

    /// The size of the piece after so many bytes, unless the call may end in it.
    fn next_piece(self, call: &mut Call<'_>, starts: &[u64], done: u64) -> Option<u64> {
        let from = starts[0].checked_add(done)?;
        let size = from.checked_add(1 + done / GROWTH)?.checked_next_multiple_of(VECTOR)? - from;
        let limit = self.limit.map_or(NO_LIMIT, |index| call.word(index));
        let has_room = |&start: &u64| call.room_at(start) > done + size;
        (done + size < limit && starts.iter().all(has_room)).then_some(())?;
        let piece =
            |call: &mut Call<'_>, start: u64| Some(call.peek(start + done, size).ok()?.data);
        let (first, last) = (piece(call, starts[0])?, piece(call, *starts.last()?)?);
        let sought = self.sought.map(|index| call.word(index) as u8);
        let stops = |&byte: &u8| Some(byte) == sought || byte == 0 && self.stops_at_zero;
        (first == last && !first.iter().any(stops)).then_some(size)
    }
}

/// Does an `action` while each address holds the bytes that were seen there.
fn with_bytes_put_back(
    call: &mut Call<'_>,
    seen: impl Iterator<Item = (u64, Vec<u8>)>,
    action: impl FnOnce(&mut Call<'_>) -> Outcome,
) -> Outcome {
    let mut present = Vec::new();
    for (start, bytes) in seen.filter(|own| !own.1.is_empty()) {
        present.extend(put_back(call, start, bytes)?.map(|now| (start, now)));
    }
    let outcome = action(call);
    for (start, now) in present.iter().rev() {
        call.poke(*start, now)?;
    }
    outcome
}

/// Returns what was there, if that was anything else.
fn put_back(call: &mut Call<'_>, start: u64, bytes: Vec<u8>) -> Result<Option<Bytes>> {
    let now = call.peek(start, bytes.len() as u64)?;
    if now.data == bytes {
        return Ok(None);
    }
    call.poke(start, &Bytes::from(bytes.as_slice()))?;
    Ok(Some(now))
}
