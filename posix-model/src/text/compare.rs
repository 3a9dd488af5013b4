//! Comparisons. Like glibc's, they return the difference of the first bytes that differ.

use forebode_engine::number::IntOp;
use forebode_engine::symbolic::{Bytes, Value};
use forebode_engine::{AccessKind, Call};

use super::ctype::to_lower;
use super::truth::same_byte;
use crate::call_ext::{CallExt, NO_LIMIT};
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("memcmp bcmp __memcmpeq", |_, call| compare_at_most(call, Kind::Memory)),
    local("strcmp strcoll", |_, call| compare(call, Kind::String, NO_LIMIT)),
    local("strncmp", |_, call| compare_at_most(call, Kind::String)),
    local("strcasecmp", |_, call| compare(call, Kind::AnyCase, NO_LIMIT)),
    local("strncasecmp", |_, call| compare_at_most(call, Kind::AnyCase)),
];

/// How many bytes an expression covers at most. The rest count as what they are now.
const MAX_SYMBOLIC: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Memory,
    String,
    AnyCase,
}

fn compare_at_most(call: &mut Call<'_>, kind: Kind) -> Outcome {
    let limit = call.word(2);
    compare(call, kind, limit)
}

fn compare(call: &mut Call<'_>, kind: Kind, limit: u64) -> Outcome {
    let [left, right] = call.words();
    let (length, difference) = compare_present_values(call, kind, left, right, limit);
    for start in [left, right] {
        call.touch(AccessKind::Read, start, length)?;
        call.depend_on(start, length)?;
    }
    if !call.tracks_symbols() {
        return returns(difference);
    }
    // Another input may get past the first difference.
    let window = limit.min(MAX_SYMBOLIC).min(call.room_at(left)).min(call.room_at(right));
    let (left, right) = (call.peek(left, window)?, call.peek(right, window)?);
    if !left.is_symbolic() && !right.is_symbolic() {
        return returns(difference);
    }
    returns(expression(kind, &left, &right, if length > window { difference } else { 0 }))
}

/// How many bytes decide the comparison, and its result. If an object ends before that, the count
/// includes the byte after it, so that reading them fails.
fn compare_present_values(
    call: &Call<'_>,
    kind: Kind,
    left: u64,
    right: u64,
    limit: u64,
) -> (u64, u64) {
    let fold = |byte: u8| if kind == Kind::AnyCase { byte.to_ascii_lowercase() } else { byte };
    let (mut next, mut difference) = (right, 0);
    let equal = call.scan(left, limit, |byte| {
        let Some(other) = call.memory().load(next, 1) else { return true };
        next += 1;
        difference = i32::from(fold(byte)) - i32::from(fold(other as u8));
        difference != 0 || (byte == 0 && kind != Kind::Memory)
    });
    (limit.min(equal + 1), u64::from(difference as u32))
}

/// A chain of selections, which yields `beyond` if all the bytes are equal.
fn expression(kind: Kind, left: &Bytes, right: &Bytes, beyond: u64) -> Value {
    let fold = |byte: Value| if kind == Kind::AnyCase { to_lower(&byte, 8) } else { byte };
    let pairs = left.values().map(fold).zip(right.values().map(fold));
    pairs.rev().fold(beyond.into(), |mut rest, (left, right)| {
        if kind != Kind::Memory {
            // Where they are equal either can tell whether both end, and a concrete one is free.
            let witness = if left.is_symbolic() { &right } else { &left };
            rest = witness.equals(0).select(&0.into(), &rest);
        }
        same_byte(&left, &right).select(&rest, &left.binary(IntOp::Sub, 32, &right))
    })
}
