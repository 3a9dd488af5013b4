//! Between bytes and wide characters. In the C locale only ASCII converts, and there is no state.

use forebode_engine::Call;
use forebode_engine::symbolic::{Bytes, Value};

use super::truth::is_in;
use super::wide;
use crate::call_ext::{CallExt, NO_LIMIT};
use crate::errno::EILSEQ;
use crate::table::{Function, Outcome, Result, copies, local, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__ctype_get_mb_cur_max mbsinit", |_, _| returns(1)),
    local("btowc wctob", |_, call| {
        let character = call.value(0);
        returns(is_ascii(&character).select(&character, &u64::from(u32::MAX).into()))
    }),
    local("mbrtowc mbrtoc32", |_, call| read_character(call, true, INCOMPLETE)),
    local("mbtowc", |_, call| read_character(call, true, u64::MAX)),
    local("mbrlen __mbrlen", |_, call| read_character(call, false, INCOMPLETE)),
    local("mblen", |_, call| read_character(call, false, u64::MAX)),
    local("wcrtomb c32rtomb", |_, call| write_character(call, 1)),
    local("wctomb", |_, call| write_character(call, 0)),
    local("mbstowcs", |_, call| convert(call, Direction::Widen, Source::Plain)),
    local("mbsrtowcs", |_, call| convert(call, Direction::Widen, Source::Cursor)),
    local("mbsnrtowcs", |_, call| convert(call, Direction::Widen, Source::Bounded)),
    local("wcstombs", |_, call| convert(call, Direction::Narrow, Source::Plain)),
    local("wcsrtombs", |_, call| convert(call, Direction::Narrow, Source::Cursor)),
    local("wcsnrtombs", |_, call| convert(call, Direction::Narrow, Source::Bounded)),
    local("wcwidth", |_, call| returns(width(call.int(0) as u32).unwrap_or(u64::MAX))),
    local("wcswidth", |_, call| {
        let limit = call.word(1);
        let total: Option<u64> = wide::string(call, 0, limit)?.into_iter().map(width).sum();
        returns(total.unwrap_or(u64::MAX))
    }),
];

const INCOMPLETE: u64 = -2_i64 as u64;

#[derive(Clone, Copy)]
enum Direction {
    Widen,
    Narrow,
}

/// What the second argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Plain,
    /// It points to the pointer, which is moved on.
    Cursor,
    /// The same, and the third argument says how much may be read.
    Bounded,
}

fn is_ascii(character: &Value) -> Value {
    is_in(character, 32, &[0..=127])
}

fn width(character: u32) -> Option<u64> {
    (character == 0 || (0x20..0x7f).contains(&character)).then_some((character != 0).into())
}

fn read_character(call: &mut Call<'_>, has_result: bool, if_empty: u64) -> Outcome {
    let first = usize::from(has_result);
    let (from, size) = (call.word(first), call.word(first + 1));
    if from == 0 || size == 0 {
        return returns(if from == 0 { 0 } else { if_empty });
    }
    let byte = call.load(from, 1)?;
    require(call.decide(&is_ascii(&byte)), EILSEQ)?;
    if has_result && let result @ 1.. = call.word(0) {
        call.store(result, 4, &byte)?;
    }
    returns(byte.equals(0).select(&0.into(), &1.into()))
}

fn write_character(call: &mut Call<'_>, if_null: u64) -> Outcome {
    let (to @ 1.., character) = (call.word(0), call.value(1)) else { return returns(if_null) };
    require(call.decide(&is_ascii(&character)), EILSEQ)?;
    copies(to, Bytes::of_value(&character, 1), 1)
}

/// With no destination, this only counts.
fn convert(call: &mut Call<'_>, direction: Direction, source: Source) -> Outcome {
    let [to, given, third, fourth] = call.words();
    let (most, room) = if source == Source::Bounded { (third, fourth) } else { (NO_LIMIT, third) };
    let limit = if to == 0 { most } else { most.min(room) };
    let mut next = if source == Source::Plain { given } else { call.load_word(given, 8)? };
    let size = if matches!(direction, Direction::Widen) { 1 } else { wide::SIZE };
    let (mut characters, mut is_valid) = (Vec::new(), true);
    while (characters.len() as u64) < limit && characters.last() != Some(&0) {
        let character = call.load_word(next, size as u8)? as u32;
        is_valid = character < 0x80;
        if !is_valid {
            break;
        }
        characters.push(character);
        next += size;
    }
    let has_ended = characters.last() == Some(&0);
    if to != 0 && source != Source::Plain {
        call.store_words(given, &[if has_ended { 0 } else { next }])?;
    }
    store(call, to, &characters, direction)?;
    require(is_valid, EILSEQ).and(returns(characters.len() as u64 - u64::from(has_ended)))
}

fn store(call: &mut Call<'_>, to: u64, characters: &[u32], direction: Direction) -> Result<()> {
    let bytes = match direction {
        Direction::Widen => wide::encode(characters),
        Direction::Narrow => characters.iter().map(|&c| c as u8).collect::<Vec<u8>>().into(),
    };
    if to == 0 { Ok(()) } else { Ok(call.write(to, &bytes)?) }
}
