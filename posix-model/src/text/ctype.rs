//! Character classes, as functions and as the tables that glibc's macros index.

use std::ops::RangeInclusive;

use forebode_engine::Call;
use forebode_engine::number::IntOp;
use forebode_engine::symbolic::Value;

use super::truth::is_in;
use crate::storage::Storage;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("isupper iswupper", |_, call| UPPER.test(call)),
    local("islower iswlower", |_, call| LOWER.test(call)),
    local("isalpha iswalpha", |_, call| ALPHA.test(call)),
    local("isdigit iswdigit", |_, call| DIGIT.test(call)),
    local("isxdigit iswxdigit", |_, call| XDIGIT.test(call)),
    local("isspace iswspace", |_, call| SPACE.test(call)),
    local("isprint iswprint", |_, call| PRINT.test(call)),
    local("isgraph iswgraph", |_, call| GRAPH.test(call)),
    local("isblank iswblank", |_, call| BLANK.test(call)),
    local("iscntrl iswcntrl", |_, call| CNTRL.test(call)),
    local("ispunct iswpunct", |_, call| PUNCT.test(call)),
    local("isalnum iswalnum", |_, call| ALNUM.test(call)),
    local("isascii", |_, call| returns(is_in(&call.value(0), 32, &[0..=127]))),
    local("toascii", |_, call| returns(call.value(0).truncate(7))),
    local("tolower towlower", |_, call| returns(to_lower(&call.value(0), 32))),
    local("toupper towupper", |_, call| returns(to_upper(&call.value(0), 32))),
    local("__ctype_b_loc", |posix, _| returns(CLASS_TABLE.address(posix))).using(&CLASS_TABLE),
    local("__ctype_tolower_loc", |posix, _| returns(LOWER_TABLE.address(posix)))
        .using(&LOWER_TABLE),
    local("__ctype_toupper_loc", |posix, _| returns(UPPER_TABLE.address(posix)))
        .using(&UPPER_TABLE),
];

pub(super) struct Class {
    /// In the table. The function returns it too.
    bit: u64,
    members: &'static [RangeInclusive<u8>],
}

const UPPER: Class = Class { bit: 0x100, members: &[b'A'..=b'Z'] };
const LOWER: Class = Class { bit: 0x200, members: &[b'a'..=b'z'] };
const ALPHA: Class = Class { bit: 0x400, members: &[b'A'..=b'Z', b'a'..=b'z'] };
const DIGIT: Class = Class { bit: 0x800, members: &[b'0'..=b'9'] };
const XDIGIT: Class = Class { bit: 0x1000, members: &[b'0'..=b'9', b'A'..=b'F', b'a'..=b'f'] };
pub(super) const SPACE: Class = Class { bit: 0x2000, members: &[b'\t'..=b'\r', b' '..=b' '] };
const PRINT: Class = Class { bit: 0x4000, members: &[b' '..=b'~'] };
const GRAPH: Class = Class { bit: 0x8000, members: &[b'!'..=b'~'] };
const BLANK: Class = Class { bit: 0x1, members: &[b'\t'..=b'\t', b' '..=b' '] };
const CNTRL: Class = Class { bit: 0x2, members: &[0..=0x1f, 0x7f..=0x7f] };
const PUNCT: Class =
    Class { bit: 0x4, members: &[b'!'..=b'/', b':'..=b'@', b'['..=b'`', b'{'..=b'~'] };
const ALNUM: Class = Class { bit: 0x8, members: &[b'0'..=b'9', b'A'..=b'Z', b'a'..=b'z'] };
const CLASSES: [Class; 12] =
    [UPPER, LOWER, ALPHA, DIGIT, XDIGIT, SPACE, PRINT, GRAPH, BLANK, CNTRL, PUNCT, ALNUM];

impl Class {
    pub fn contains(&self, character: &Value, bits: u8) -> Value {
        is_in(character, bits, self.members)
    }

    fn test(&self, call: &Call<'_>) -> Outcome {
        returns(self.contains(&call.value(0), 32).select(&self.bit.into(), &0.into()))
    }
}

pub(super) fn to_lower(character: &Value, bits: u8) -> Value {
    flip_case(&UPPER, character, bits)
}

fn to_upper(character: &Value, bits: u8) -> Value {
    flip_case(&LOWER, character, bits)
}

fn flip_case(of: &Class, character: &Value, bits: u8) -> Value {
    let flipped = character.binary(IntOp::Xor, bits, &0x20.into());
    of.contains(character, bits).select(&flipped, character)
}

/// Tables take a signed or an unsigned `char`, or `EOF`.
const ENTRIES: usize = 384;

const CLASS_TABLE: Storage = Storage {
    name: "character classes",
    size: 8 + 2 * ENTRIES,
    image: |address| table(address, 2, class_bits),
};
const LOWER_TABLE: Storage = Storage {
    name: "lower case",
    size: 8 + 4 * ENTRIES,
    image: |address| table(address, 4, |character| to_lower(character, 32).word),
};
const UPPER_TABLE: Storage = Storage {
    name: "upper case",
    size: 8 + 4 * ENTRIES,
    image: |address| table(address, 4, |character| to_upper(character, 32).word),
};

fn class_bits(character: &Value) -> u64 {
    CLASSES.iter().map(|class| class.bit * class.contains(character, 32).word).sum()
}

/// A pointer to the entry for zero, and then the entries.
fn table(address: u64, entry_size: usize, entry: fn(&Value) -> u64) -> Vec<u8> {
    let mut image = (address + 8 + 128 * entry_size as u64).to_le_bytes().to_vec();
    for index in -128..256 {
        let character = if index == -1 { u32::MAX } else { u32::from(index as u8) };
        image.extend(&entry(&u64::from(character).into()).to_le_bytes()[..entry_size]);
    }
    image
}
