//! How far one input is from another, and steps from the one towards the other.
//!
//! Bytes are the wrong measure: a count of 0 is one byte away from 805,306,368, and "9" is two
//! away from "10". So an input is taken to consist of the *numbers* that the conditions read from
//! it, and its distance is that of the number which has changed most.

use rustc_hash::FxHashSet;

use super::Term;
use super::tape::Tape;
use super::term::Kind;
use crate::number::{IntOp, Predicate, mask, sign_extend};

/// Counts, modes and thresholds are mostly among these.
const SMALL: std::ops::RangeInclusive<i128> = 0..=9;

/// The numbers of a query, and the input that is to be stayed near.
pub(super) struct Numbers<'a> {
    given: &'a [u8],
    pub all: Vec<Number>,
}

pub(super) struct Number {
    term: Term,
    tape: Tape,
    /// Its input bytes, least significant first or as they are written.
    bytes: Vec<(usize, bool)>,
    /// For text. Otherwise the bytes are the number's own.
    base: Option<u8>,
    /// Whether its bytes are best kept printable.
    is_text: bool,
    given: i128,
}

impl<'a> Numbers<'a> {
    /// Numerals, integers whose bytes are all input, and each input byte that is in neither.
    pub fn of(tape: &Tape, given: &'a [u8]) -> Numbers<'a> {
        let mut is_integer: Vec<bool> = Vec::with_capacity(tape.entries.len());
        let mut candidates = Vec::new();
        for entry in &tape.entries {
            let (is_own, base) = match *entry.term.kind() {
                Kind::Input { .. } => (true, None),
                Kind::Concat { .. } => (entry.operands[..2].iter().all(|&at| is_integer[at]), None),
                Kind::Numeral { base, .. } => (false, Some(base)),
                _ => (false, None),
            };
            is_integer.push(is_own);
            candidates.extend((is_own || base.is_some()).then_some((&entry.term, base)));
        }
        candidates.sort_by_key(|(term, base)| (base.is_none(), std::cmp::Reverse(term.bits())));

        let mut claimed = FxHashSet::default();
        let numbers = candidates.into_iter().filter_map(|(term, base)| {
            let number = Number::new(term, base, given)?;
            // A numeral's term takes in the text after it, which may be another numeral.
            let is_new = base.is_some() || number.bytes.iter().all(|own| !claimed.contains(&own.0));
            is_new.then(|| claimed.extend(number.bytes.iter().map(|own| own.0))).map(|()| number)
        });
        Numbers { given, all: numbers.collect() }
    }

    pub fn distance(&self, input: &[u8]) -> u64 {
        self.all.iter().map(|number| number.offset(input).unsigned_abs() as u64).max().unwrap_or(0)
    }

    /// Whether any is more than a byte, and so can be further off than local search reaches.
    pub fn has_wide(&self) -> bool {
        self.all.iter().any(|number| number.term.bits() > 8)
    }

    /// Conditions that hold if the distance is at most this.
    pub fn within(&self, distance: u64) -> impl Iterator<Item = Term> {
        self.all.iter().flat_map(move |number| {
            let (term, (least, most)) = (&number.term, number.limits());
            let predicate =
                if least < 0 { Predicate::LessOrEqual } else { Predicate::BelowOrEqual };
            let bound = |offset: i128| {
                Term::constant(term.bits(), (number.given + offset).clamp(least, most) as u64)
            };
            let distance = i128::from(distance);
            [bound(-distance).compare(predicate, term), term.compare(predicate, &bound(distance))]
        })
    }

    /// Whether each byte of text is printable, or as it was.
    pub fn is_readable(&self, input: &[u8]) -> bool {
        self.text()
            .all(|(index, _)| input[index] == self.given[index] || is_printable(input[index]))
    }

    /// The same, as conditions.
    pub fn readability(&self) -> impl Iterator<Item = Term> {
        self.text().map(|(index, is_nonzero)| {
            let (byte, constant) =
                (Term::input(index as u32, is_nonzero), |c: u8| Term::constant(8, c.into()));
            let rank = byte.binary(IntOp::Sub, &constant(b' '));
            let is_printable = rank.compare(Predicate::BelowOrEqual, &constant(b'~' - b' '));
            is_printable.binary(IntOp::Or, &byte.equals(self.given[index].into()))
        })
    }

    fn text(&self) -> impl Iterator<Item = (usize, bool)> {
        self.all
            .iter()
            .filter(|number| number.is_text)
            .flat_map(|number| number.bytes.iter().copied())
    }

    /// Changes `input` so that `number` is `offset` away from its given value. Fails if the number
    /// cannot be that.
    pub fn set(&self, number: &Number, offset: i128, input: &mut [u8]) -> bool {
        let ((least, most), value) = (number.limits(), number.given + offset);
        let bytes = match number.base {
            _ if !(least..=most).contains(&value) => return false,
            None => value.to_le_bytes()[..number.bytes.len()].to_vec(),
            Some(base) => {
                let old: Vec<u8> = number.bytes.iter().map(|own| self.given[own.0]).collect();
                let width = numeral_length(&old, base);
                if offset == 0 { old[..width].to_vec() } else { spell(value, base, width) }
            }
        };
        let ends_string = number.bytes.iter().zip(&bytes).any(|(own, &byte)| own.1 && byte == 0);
        if bytes.len() > number.bytes.len() || ends_string {
            return false;
        }
        number.bytes.iter().zip(bytes).for_each(|(own, byte)| input[own.0] = byte);
        number.base.is_none() || number.offset(input) == offset
    }

    /// Inputs in which only this number differs, nearest first. A small one takes all small values.
    pub fn around(&self, number: &Number) -> Vec<Vec<u8>> {
        let is_digit = number.term.bits() == 8 && (number.given as u8).is_ascii_digit();
        let value = number.given - if is_digit { i128::from(b'0') } else { 0 };
        let values = if SMALL.contains(&value) { SMALL } else { value - 2..=value + 2 };
        let mut offsets = Vec::from_iter(values.map(|own| own - value).filter(|&own| own != 0));
        offsets.sort_by_key(|offset| offset.abs());
        let changed = |offset| {
            let mut input = self.given.to_vec();
            self.set(number, offset, &mut input).then_some(input)
        };
        offsets.into_iter().filter_map(changed).collect()
    }

    /// Puts all of the number's bytes back as they were given.
    pub fn restore(&self, number: &Number, input: &mut [u8]) {
        number.bytes.iter().for_each(|&(index, _)| input[index] = self.given[index]);
    }
}

impl Number {
    /// `None` if it depends on bytes that the input does not have.
    fn new(term: &Term, base: Option<u8>, given: &[u8]) -> Option<Number> {
        let tape = Tape::of([term]);
        let mut bytes: Vec<(usize, bool)> = tape.inputs().collect();
        match base {
            Some(_) => bytes.sort_unstable(),
            None => bytes.reverse(),
        }
        let is_repeating = base.is_none() && bytes.len() * 8 != usize::from(term.bits());
        if is_repeating || bytes.iter().any(|own| own.0 >= given.len()) {
            return None;
        }
        let looks_like_text = |&(index, is_in_string): &(usize, bool)| {
            is_in_string || is_printable(given[index]) || given[index].is_ascii_whitespace()
        };
        let is_text = base.is_some() || bytes.iter().all(looks_like_text);
        let number = Number { term: term.clone(), tape, bytes, base, is_text, given: 0 };
        Some(Number { given: number.offset(given), ..number })
    }

    /// A byte is unsigned, and all else is signed.
    fn limits(&self) -> (i128, i128) {
        let most = i128::from(mask(self.term.bits()));
        if self.term.bits() == 8 { (0, most) } else { (-(most / 2) - 1, most / 2) }
    }

    /// The place of its first byte in the input.
    pub fn start(&self) -> usize {
        self.bytes.first().map_or(0, |own| own.0)
    }

    /// The places of its bytes, and what `input` has there.
    pub fn bytes_in(&self, input: &[u8]) -> Vec<(usize, u8)> {
        self.bytes.iter().map(|&(index, _)| (index, input[index])).collect()
    }

    /// How much greater it is under `input` than it was given.
    pub fn offset(&self, input: &[u8]) -> i128 {
        let (word, bits) = (self.tape.evaluate(input, &mut Vec::new()).sum(), self.term.bits());
        (if bits == 8 { i128::from(word) } else { sign_extend(word, bits).into() }) - self.given
    }
}

pub(super) fn is_printable(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte)
}

/// How much of `text` is white space, a sign and digits. Zero if there are no digits.
fn numeral_length(text: &[u8], base: u8) -> usize {
    let rest = text.trim_ascii_start();
    let rest = rest.strip_prefix(b"-").or(rest.strip_prefix(b"+")).unwrap_or(rest);
    let digits = rest.iter().take_while(|&&byte| char::from(byte).is_digit(base.into())).count();
    if digits == 0 { 0 } else { text.len() - rest.len() + digits }
}

/// With leading zeros, up to at least `width` bytes.
fn spell(value: i128, base: u8, width: usize) -> Vec<u8> {
    let (mut text, mut rest, sign) = (Vec::new(), value.unsigned_abs(), usize::from(value < 0));
    while rest > 0 || text.len() + sign < width.max(1) {
        text.push(b"0123456789abcdefghijklmnopqrstuvwxyz"[(rest % u128::from(base)) as usize]);
        rest /= u128::from(base);
    }
    text.extend(&b"-"[..sign]);
    text.reverse();
    text
}
