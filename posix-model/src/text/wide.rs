//! Strings and arrays of wide characters. Symbolic ones are pinned.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call};

use crate::call_ext::{CallExt, NO_LIMIT};
use crate::heap;
use crate::table::{Function, Outcome, Result, copies, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("wcslen", |_, call| returns(string(call, 0, NO_LIMIT)?.len() as u64)),
    local("wcsnlen", |_, call| returns(limited(call, 0, 1)?.len() as u64)),
    local("wcscmp wcscoll", |_, call| compare(call, None, true, |c| c)),
    local("wcsncmp", |_, call| compare(call, Some(2), true, |c| c)),
    local("wcscasecmp", |_, call| compare(call, None, true, fold_case)),
    local("wcsncasecmp", |_, call| compare(call, Some(2), true, fold_case)),
    local("wmemcmp", |_, call| compare(call, Some(2), false, |c| c)),
    local("wcscpy", |_, call| copy(call, None, false)),
    local("wcpcpy", |_, call| copy(call, None, true)),
    local("wcsncpy", |_, call| copy(call, Some(2), false)),
    local("wcpncpy", |_, call| copy(call, Some(2), true)),
    local("wcscat", |_, call| append(call, NO_LIMIT)),
    local("wcsncat", |_, call| {
        let limit = call.word(2);
        append(call, limit)
    }),
    local("wcsdup", |_, call| {
        let copy = encode(&[string(call, 0, NO_LIMIT)?, vec![0]].concat());
        returns(heap::duplicate(call, &copy)?)
    })
    .or_null(),
    local("wmemcpy wmemmove", |_, call| move_array(call, false)),
    local("wmempcpy", |_, call| move_array(call, true)),
    local("wmemset", |_, call| {
        let [to, character, count] = call.words();
        check_room(call, to, count)?;
        copies(to, encode(&vec![character as u32; count as usize]), to)
    }),
    local("wmemchr", |_, call| {
        let [start, wanted, count] = call.words();
        let before = until(call, start, count, |c| c == wanted as u32)?.len() as u64;
        returns(if before < count { start + SIZE * before } else { 0 })
    }),
    local("wcschr", |_, call| {
        let [start, wanted] = call.words();
        let end = start
            + SIZE * until(call, start, NO_LIMIT, |c| c == 0 || c == wanted as u32)?.len() as u64;
        returns(if call.peek_word(end, 4)? == wanted { end } else { 0 })
    }),
    local("wcsrchr", |_, call| {
        let (whole, wanted) = ([string(call, 0, NO_LIMIT)?, vec![0]].concat(), call.int(1) as u32);
        found_at(call, whole.iter().rposition(|&c| c == wanted))
    }),
    local("wcsstr", |_, call| {
        let (whole, part) = (string(call, 0, NO_LIMIT)?, string(call, 1, NO_LIMIT)?);
        found_at(call, (0..=whole.len()).find(|&start| whole[start..].starts_with(&part)))
    }),
    local("wcsspn", |_, call| returns(span(call, true)?)),
    local("wcscspn", |_, call| returns(span(call, false)?)),
    local("wcspbrk", |_, call| {
        let end = call.word(0).wrapping_add(SIZE * span(call, false)?);
        returns(if call.peek_word(end, 4)? == 0 { 0 } else { end })
    }),
];

pub(super) const SIZE: u64 = 4;

/// The characters before the first that `stops`, but at most `limit`.
fn until(
    call: &mut Call<'_>,
    start: u64,
    limit: u64,
    stops: impl Fn(u32) -> bool,
) -> Result<Vec<u32>> {
    let mut characters = Vec::new();
    for index in 0..limit {
        match call.load_word(start.wrapping_add(SIZE * index), 4)? as u32 {
            character if stops(character) => break,
            character => characters.push(character),
        }
    }
    Ok(characters)
}

/// The string that an argument points to, without its terminator.
pub(super) fn string(call: &mut Call<'_>, argument: usize, limit: u64) -> Result<Vec<u32>> {
    let start = call.word(argument);
    until(call, start, limit, |character| character == 0)
}

fn limited(call: &mut Call<'_>, argument: usize, limit: usize) -> Result<Vec<u32>> {
    let limit = call.word(limit);
    string(call, argument, limit)
}

pub(super) fn encode(characters: &[u32]) -> Bytes {
    characters.iter().flat_map(|character| character.to_le_bytes()).collect::<Vec<u8>>().into()
}

/// Fails before contents that could be of any size are made.
fn check_room(call: &mut Call<'_>, to: u64, count: u64) -> Result<()> {
    let size = count.saturating_mul(SIZE);
    if size > call.room_at(to) {
        call.touch(AccessKind::Write, to, size)?;
    }
    Ok(())
}

fn fold_case(character: u32) -> u32 {
    u8::try_from(character).map_or(character, |byte| byte.to_ascii_lowercase().into())
}

/// `limit` is the number of the argument that has it.
fn compare(
    call: &mut Call<'_>,
    limit: Option<usize>,
    ends_at_zero: bool,
    key: fn(u32) -> u32,
) -> Outcome {
    let (starts, limit) = (call.words::<2>(), limit.map_or(NO_LIMIT, |limit| call.word(limit)));
    for index in 0..limit {
        let [left, right] = starts.map(|start| call.load_word(start.wrapping_add(SIZE * index), 4));
        let [left, right] = [left?, right?].map(|character| key(character as u32) as i32);
        if left != right || ends_at_zero && left == 0 {
            return returns(left.cmp(&right) as i64 as u64);
        }
    }
    returns(0)
}

/// With a `size`, which is the number of an argument, the copy is padded to it.
fn copy(call: &mut Call<'_>, size: Option<usize>, returns_end: bool) -> Outcome {
    let (to, size) = (call.word(0), size.map(|size| call.word(size)));
    let mut characters = string(call, 1, size.unwrap_or(NO_LIMIT))?;
    let end = to.wrapping_add(SIZE * characters.len() as u64);
    check_room(call, to, size.unwrap_or(0))?;
    characters.resize(size.map_or(characters.len() + 1, |size| size as usize), 0);
    copies(to, encode(&characters), if returns_end { end } else { to })
}

fn append(call: &mut Call<'_>, limit: u64) -> Outcome {
    let (start, length) = (call.word(0), string(call, 0, NO_LIMIT)?.len() as u64);
    copies(start + SIZE * length, encode(&[string(call, 1, limit)?, vec![0]].concat()), start)
}

fn move_array(call: &mut Call<'_>, returns_end: bool) -> Outcome {
    let [to, from, count] = call.words();
    let bytes = call.read(from, count.saturating_mul(SIZE))?;
    let end = to.wrapping_add(bytes.len() as u64);
    copies(to, bytes, if returns_end { end } else { to })
}

fn found_at(call: &mut Call<'_>, index: Option<usize>) -> Outcome {
    returns(index.map_or(0, |index| call.word(0) + SIZE * index as u64))
}

/// How many characters at the start are in the set, or are not.
fn span(call: &mut Call<'_>, are_members: bool) -> Result<u64> {
    let (start, set) = (call.word(0), string(call, 1, NO_LIMIT)?);
    let stops = |character| character == 0 || set.contains(&character) != are_members;
    Ok(until(call, start, NO_LIMIT, stops)?.len() as u64)
}
