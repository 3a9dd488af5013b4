//! Lets another thread overtake a call as it reads a string, under [`Habit::ReadsSlowly`].
//!
//! A real `strlen` reads a vector at a time. It can pass the place where a new terminator is about to
//! be written, and then find the old one gone. So the call is entered once for each piece but the
//! last, and keeps what it has read. Its handler then runs with those bytes put back for a moment.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Reply};

use super::reading::{End, Reading};
use crate::call_ext::{CallExt, NO_LIMIT};
use crate::format::Format;
use crate::habits::Habit;
use crate::posix::Posix;
use crate::table::{Outcome, Result};

/// No handler uses this phase.
const READING: u32 = u32::MAX - 3;

/// How a function goes through the bytes that it reads. The numbers are those of its arguments.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    One {
        operand: usize,
        limit: Option<usize>,
        stop: Stop,
    },
    /// The first two, side by side, up to their first difference.
    Two {
        limit: Option<usize>,
        stop: Stop,
    },
    /// The strings that a format asks for, one after another.
    Printed(Format),
}

/// What ends the reading. All but `Never` and `Byte` stop at a terminator too.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    Never,
    Byte(usize),
    Zero,
    Character(usize),
    Member(usize),
    Stranger(usize),
    Text(usize),
    AfterNumber,
}

impl Reader {
    pub fn of(function: &str) -> Option<Reader> {
        let first = |stop| Reader::One { operand: 0, limit: None, stop };
        let string = |operand, limit| Reader::One { operand, limit, stop: Stop::Zero };
        Some(match function {
            "strlen" | "strrchr" | "rindex" | "strdup" | "__strdup" => first(Stop::Zero),
            "puts" | "fputs" | "perror" => first(Stop::Zero),
            "strnlen" | "strndup" | "__strndup" => string(0, Some(1)),
            "strchr" | "index" | "strchrnul" => first(Stop::Character(1)),
            "strcspn" | "strpbrk" | "strtok" | "strtok_r" | "__strtok_r" => first(Stop::Member(1)),
            "strspn" => first(Stop::Stranger(1)),
            "strstr" | "strcasestr" => first(Stop::Text(1)),
            "atoi" | "atol" | "atoll" | "atof" | "strtod" | "strtof" | "strtold" | "strtol"
            | "strtoll" | "strtoul" | "strtoull" | "__isoc23_strtol" | "__isoc23_strtoll"
            | "__isoc23_strtoul" | "__isoc23_strtoull" => first(Stop::AfterNumber),
            "strcpy" | "stpcpy" | "strcat" | "strlcpy" => string(1, None),
            "strncpy" | "stpncpy" | "strncat" => string(1, Some(2)),
            "strcmp" | "strcoll" | "strcasecmp" => Reader::Two { limit: None, stop: Stop::Zero },
            "strncmp" | "strncasecmp" => Reader::Two { limit: Some(2), stop: Stop::Zero },
            "memcmp" | "bcmp" | "__memcmpeq" => Reader::Two { limit: Some(2), stop: Stop::Never },
            "memchr" => Reader::One { operand: 0, limit: Some(2), stop: Stop::Byte(1) },
            "rawmemchr" => first(Stop::Byte(1)),
            _ => Reader::Printed(Format::of(function)?),
        })
    }

    /// Reads the next piece or, if that is the last, has `finish` answer the call.
    pub fn enter(
        self,
        posix: &mut Posix,
        call: &mut Call<'_>,
        finish: impl FnOnce(&mut Posix, &mut Call<'_>) -> Outcome,
    ) -> Outcome {
        posix.habits.has_read_string = true;
        if !posix.world.has_habit(Habit::ReadsSlowly) {
            return finish(posix, call);
        }
        // A signal handler may have jumped out of an earlier call at this depth.
        let key = (call.thread(), call.depth());
        let mut readings = match (posix.habits.readings.remove(&key), call.phase()) {
            (Some(earlier), READING) => earlier,
            (_, 0) if call.saved() == 0 && call.interruption() == 0 => self.readings(call),
            // The call has read its operands, and waited since.
            _ => return finish(posix, call),
        };
        let last = readings.len().saturating_sub(1);
        let mut each = readings.iter_mut().enumerate();
        if each.any(|(index, reading)| reading.read_on(call, index < last)) {
            posix.habits.readings.insert(key, readings);
            call.remember(READING, 0);
            return Ok(Reply::Continue);
        }
        call.remember(0, 0);
        let seen = readings.into_iter().flat_map(Reading::into_seen);
        with_bytes_put_back(call, seen, |call| finish(posix, call))
    }

    /// None if an argument is bad, which the handler then finds.
    fn readings(self, call: &mut Call<'_>) -> Vec<Reading> {
        let (starts, limit, stop) = match self {
            Reader::One { operand, limit, stop } => (vec![call.word(operand)], limit, stop),
            Reader::Two { limit, stop } => (call.words::<2>().into(), limit, stop),
            Reader::Printed(format) => {
                let strings = format.strings(call).unwrap_or_default().into_iter();
                let read = |(start, limit)| Reading::new(vec![start], limit, End::at(&[0]));
                return strings.map(read).collect();
            }
        };
        let limit = limit.map_or(NO_LIMIT, |index| call.word(index));
        Vec::from_iter(stop.end(call).ok().map(|end| Reading::new(starts, limit, end)))
    }
}

impl Stop {
    fn end(self, call: &mut Call<'_>) -> Result<End> {
        Ok(match self {
            Stop::Never => End::at(&[]),
            Stop::Byte(byte) => End::at(&[call.word(byte) as u8]),
            Stop::Zero => End::at(&[0]),
            Stop::Character(byte) => End::at(&[0, call.word(byte) as u8]),
            Stop::Member(set) => End::at(&[call.string(set)?.data, vec![0]].concat()),
            Stop::Stranger(set) => End::Outside(call.string(set)?.data),
            Stop::Text(needle) => End::AfterText(call.string(needle)?.data),
            Stop::AfterNumber => End::AfterNumber,
        })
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
