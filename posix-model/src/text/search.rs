//! Lengths, searches and tokens.

use forebode_engine::Call;
use forebode_engine::symbolic::{Bytes, Value};

use super::ctype::to_lower;
use super::truth::{both, either, same_byte};
use crate::call_ext::{CallExt, NO_LIMIT, terminated};
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, local, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("strlen", |_, call| length(call, &NO_LIMIT.into())),
    local("strnlen", |_, call| length(call, &call.value(1))),
    local("memchr", |_, call| memchr(call, &call.value(2))),
    local("rawmemchr", |_, call| memchr(call, &NO_LIMIT.into())),
    local("memrchr", memrchr),
    local("strchr index", |_, call| returns(find_character(call)?.if_wanted())),
    local("strchrnul", |_, call| returns(find_character(call)?.address)),
    local("strrchr rindex", strrchr),
    local("strspn", |_, call| returns(find_in_set(call, Wanted::Stranger)?.offset)),
    local("strcspn", |_, call| returns(find_in_set(call, Wanted::Member)?.offset)),
    local("strpbrk", |_, call| returns(find_in_set(call, Wanted::Member)?.if_wanted())),
    local("strstr", |_, call| strstr(call, Value::clone)),
    local("strcasestr", |_, call| strstr(call, |byte| to_lower(byte, 8))),
    local("memmem", memmem),
    ordered("strtok", |posix, call| next_token(call, &TOKEN_REST.address(posix).into()))
        .using(&TOKEN_REST),
    local("strtok_r __strtok_r", |_, call| next_token(call, &call.value(2))),
    local("strsep", strsep),
];

const TOKEN_REST: Storage = Storage::zeroed("strtok", 8);

/// Reads up to the first byte that `stops`, and says how many precede it: `limit` if none does.
fn count_until(
    call: &mut Call<'_>,
    address: u64,
    limit: u64,
    stops: impl Fn(&Value) -> Value,
) -> Result<u64> {
    let count = call.scan(address, limit, |byte| stops(&u64::from(byte).into()).word != 0);
    let bytes = call.read_data(address, limit.min(count + 1))?;
    if call.tracks_symbols() {
        bytes.values().for_each(|byte| _ = call.decide(&stops(&byte)));
    }
    Ok(count)
}

/// Where the search of a string stopped: at a byte that was wanted, or at the terminator.
struct Found {
    address: u64,
    offset: u64,
    is_wanted: bool,
}

impl Found {
    fn if_wanted(&self) -> u64 {
        if self.is_wanted { self.address } else { 0 }
    }
}

fn find(call: &mut Call<'_>, string: u64, is_wanted: impl Fn(&Value) -> Value) -> Result<Found> {
    let stops = |byte: &Value| either(&byte.equals(0), &is_wanted(byte));
    let offset = count_until(call, string, NO_LIMIT, stops)?;
    let last = call.peek(string + offset, 1)?.value(0);
    Ok(Found { address: string + offset, offset, is_wanted: call.decide(&is_wanted(&last)) })
}

#[derive(Clone, Copy)]
enum Wanted {
    Member,
    Stranger,
}

impl Wanted {
    fn find(self, call: &mut Call<'_>, string: u64, set: &Bytes) -> Result<Found> {
        find(call, string, |byte| {
            let is_member = match byte.is_symbolic() || set.is_symbolic() {
                true => set.values().fold(0.into(), |is, one| either(&is, &same_byte(byte, &one))),
                false => Value::from(u64::from(set.data.contains(&(byte.word as u8)))),
            };
            match self {
                Wanted::Member => is_member,
                Wanted::Stranger => is_member.negated(),
            }
        })
    }
}

fn length(call: &mut Call<'_>, limit: &Value) -> Outcome {
    let (string, limit) = (call.word(0), call.pin(limit));
    returns(call.read_string(string, limit)?.len() as u64)
}

fn memchr(call: &mut Call<'_>, limit: &Value) -> Outcome {
    let (start, wanted, limit) = (call.word(0), call.value(1), call.pin(limit));
    let offset = count_until(call, start, limit, |byte| same_byte(byte, &wanted))?;
    returns(if offset < limit { start + offset } else { 0 })
}

fn memrchr(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ((start, size), wanted) = (call.range(0, &call.value(2)), call.value(1));
    for address in (0..size).rev().map(|offset| start.wrapping_add(offset)) {
        let byte = call.load(address, 1)?;
        if call.decide(&same_byte(&byte, &wanted)) {
            return returns(address);
        }
    }
    returns(0)
}

fn find_character(call: &mut Call<'_>) -> Result<Found> {
    let (string, wanted) = (call.word(0), call.value(1));
    find(call, string, |byte| same_byte(byte, &wanted))
}

fn strrchr(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (start, wanted) = (call.word(0), call.value(1));
    let string = terminated(call.string(0)?);
    let offset = string.values().rposition(|byte| call.decide(&same_byte(&byte, &wanted)));
    returns(offset.map_or(0, |offset| start + offset as u64))
}

fn find_in_set(call: &mut Call<'_>, wanted: Wanted) -> Result<Found> {
    let (string, set) = (call.word(0), call.string(1)?);
    wanted.find(call, string, &set)
}

fn strstr(call: &mut Call<'_>, fold: fn(&Value) -> Value) -> Outcome {
    let (haystack, needle) = (call.word(0), call.string(1)?);
    find_sequence(call, haystack, &needle, fold, |call, _, byte| call.decide(&byte.equals(0)))
}

fn memmem(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [haystack, size, needle, needle_size] = call.words();
    let needle = call.read_data(needle, needle_size)?;
    if size < needle_size {
        return returns(0);
    }
    find_sequence(call, haystack, &needle, Value::clone, |_, count, _| count == size)
}

/// Reads no further than the end of the first match. `is_last` gets each byte, and how many have
/// been read with it.
fn find_sequence(
    call: &mut Call<'_>,
    haystack: u64,
    needle: &Bytes,
    fold: fn(&Value) -> Value,
    is_last: impl Fn(&mut Call<'_>, u64, &Value) -> bool,
) -> Outcome {
    let needle: Vec<Value> = needle.values().map(|byte| fold(&byte)).collect();
    let (mut seen, mut has_ended) = (Vec::new(), false);
    loop {
        if let Some(start) = seen.len().checked_sub(needle.len())
            && call.decide(&all_same(&seen[start..], &needle))
        {
            return returns(haystack + start as u64);
        }
        if has_ended {
            return returns(0);
        }
        let byte = call.load(haystack + seen.len() as u64, 1)?;
        seen.push(fold(&byte));
        has_ended = is_last(call, seen.len() as u64, &byte);
    }
}

fn all_same(left: &[Value], right: &[Value]) -> Value {
    let mut all = Value::from(1);
    for (left, right) in left.iter().zip(right) {
        all = both(&all, &same_byte(left, right));
        if all == 0.into() {
            break;
        }
    }
    all
}

/// `rest` points to where the search goes on when the string is null.
fn next_token(call: &mut Call<'_>, rest: &Value) -> Outcome {
    let rest = call.pin(rest);
    let string = match call.word(0) {
        0 => call.load_word(rest, 8)?,
        string => string,
    };
    let delimiters = call.string(1)?;
    let start = Wanted::Stranger.find(call, string, &delimiters)?.address;
    let end = Wanted::Member.find(call, start, &delimiters)?;
    let next = cut(call, &end)?.unwrap_or(end.address);
    call.store_words(rest, &[next])?;
    returns(if end.offset == 0 { 0 } else { start })
}

fn strsep(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let rest = call.word(0);
    let start = call.load_word(rest, 8)?;
    if start != 0 {
        let delimiters = call.string(1)?;
        let end = Wanted::Member.find(call, start, &delimiters)?;
        let next = cut(call, &end)?.unwrap_or(0);
        call.store_words(rest, &[next])?;
    }
    returns(start)
}

/// Ends a token at its delimiter, if it has one, and says what follows that.
fn cut(call: &mut Call<'_>, end: &Found) -> Result<Option<u64>> {
    if end.is_wanted {
        call.store(end.address, 1, &0.into())?;
    }
    Ok(end.is_wanted.then_some(end.address + 1))
}
