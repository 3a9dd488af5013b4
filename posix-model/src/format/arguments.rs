//! Fetches the values that a format asks for.

use forebode_engine::Call;
use forebode_engine::symbolic::Value;

use super::directive::{Count, Piece};
use crate::call_ext::CallExt;
use crate::table::Result;

/// Where the values are.
#[derive(Clone, Copy)]
pub(super) enum Arguments {
    /// After the format.
    Inline,
    /// In the `va_list` after the format.
    InList,
}

/// The engine passes everything in a `va_list`'s overflow area, which this field points into.
const OVERFLOW_AREA: u64 = 8;

#[derive(Default)]
pub(super) struct Argument {
    pub value: Value,
    /// The sign and exponent of a `long double`.
    pub high: u64,
}

impl Arguments {
    /// `first` is the number of the call's argument that follows the format.
    pub fn fetch(
        self,
        call: &mut Call<'_>,
        first: usize,
        pieces: &[Piece<'_>],
    ) -> Result<Vec<Argument>> {
        let are_long = long_doubles(pieces);
        match self {
            Arguments::Inline => Ok(inline(call, first, &are_long)),
            Arguments::InList => in_list(call, first, &are_long),
        }
    }
}

/// For each argument, whether it is a `long double`. With positions, all must be known before any
/// can be found.
fn long_doubles(pieces: &[Piece<'_>]) -> Vec<bool> {
    let mut are_long = Vec::new();
    let mut note = |index: usize, is_long| {
        are_long.resize(are_long.len().max(index + 1), false);
        are_long[index] = is_long;
    };
    for piece in pieces {
        let Piece::Directive(directive) = piece else { continue };
        for count in [directive.width, directive.precision] {
            if let Some(Count::InArgument(index)) = count {
                note(index, false);
            }
        }
        if let Some(index) = directive.argument {
            note(index, directive.takes_long_double());
        }
    }
    are_long
}

fn inline(call: &mut Call<'_>, mut next: usize, are_long: &[bool]) -> Vec<Argument> {
    let fetch = |&is_long: &bool| {
        let value = call.value(next);
        let high = if is_long { call.word(next + 1) } else { 0 };
        next += 1 + usize::from(is_long);
        Argument { value, high }
    };
    are_long.iter().map(fetch).collect()
}

fn in_list(call: &mut Call<'_>, list: usize, are_long: &[bool]) -> Result<Vec<Argument>> {
    let cursor = call.word(list).wrapping_add(OVERFLOW_AREA);
    let mut next = call.load_word(cursor, 8)?;
    let mut arguments = Vec::new();
    for &is_long in are_long {
        if is_long {
            next = next.wrapping_add(15) & !15;
        }
        let value = call.load(next, 8)?;
        let high = if is_long { call.load_word(next + 8, 2)? } else { 0 };
        next += if is_long { 16 } else { 8 };
        arguments.push(Argument { value, high });
    }
    call.store_words(cursor, &[next])?;
    Ok(arguments)
}
