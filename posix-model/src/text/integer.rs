//! `strtol` and its kin.
//!
//! The result always comes from the present bytes. If some are symbolic, a state machine without
//! branches adds a term, so that one solver query can ask for any number that fits their count.

use forebode_engine::Call;
use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::symbolic::{Bytes, Value};

use super::ctype::{SPACE, to_lower};
use super::truth::{both, either};
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, ERANGE};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("atoi atol atoll", |posix, call| convert(posix, call, SIGNED, 10, 0)),
    local("strtol strtoll strtoq strtoimax", |posix, call| strtol(posix, call, SIGNED)).or_null(),
    local("strtoul strtoull strtouq strtoumax", |posix, call| strtol(posix, call, UNSIGNED))
        .or_null(),
    local("__isoc23_strtol __isoc23_strtoll __isoc23_strtoimax", |posix, call| {
        strtol(posix, call, Dialect { has_binary_prefix: true, ..SIGNED })
    })
    .or_null(),
    local("__isoc23_strtoul __isoc23_strtoull __isoc23_strtoumax", |posix, call| {
        strtol(posix, call, Dialect { has_binary_prefix: true, ..UNSIGNED })
    })
    .or_null(),
];

#[derive(Clone, Copy)]
struct Dialect {
    is_signed: bool,
    has_binary_prefix: bool,
}

const SIGNED: Dialect = Dialect { is_signed: true, has_binary_prefix: false };
const UNSIGNED: Dialect = Dialect { is_signed: false, has_binary_prefix: false };

/// A number as the present bytes spell it. Positions count from the start of the string.
struct Numeral {
    base: u64,
    is_negative: bool,
    /// `None` if it takes more than 64 bits.
    magnitude: Option<u64>,
    /// Where white space, sign and prefix end.
    first_digit: u64,
    /// Zero if there are no digits.
    end: u64,
    /// How many bytes had to be looked at.
    read: u64,
}

impl Numeral {
    fn parse(call: &Call<'_>, string: u64, base: u64, dialect: Dialect) -> Numeral {
        let byte = |at: u64| call.memory().load(string.wrapping_add(at), 1).unwrap_or(0) as u8;
        let digit = |at, base: u64| char::from(byte(at)).to_digit(base as u32);
        let mut at = call.scan(string, u64::MAX, |byte| !is_space(byte));
        let is_negative = byte(at) == b'-';
        at += u64::from(is_negative || byte(at) == b'+');

        let prefixed = match (byte(at), byte(at + 1).to_ascii_lowercase()) {
            (b'0', b'x') => Some(16),
            (b'0', b'b') if dialect.has_binary_prefix => Some(2),
            _ => None,
        };
        let prefixed = prefixed.filter(|&prefixed| base == 0 || base == prefixed);
        let read_for_prefix = prefixed.map_or(0, |_| at + 3);
        let (base, first_digit) = match prefixed {
            Some(base) if digit(at + 2, base).is_some() => (base, at + 2),
            _ if base == 0 => (if byte(at) == b'0' { 8 } else { 10 }, at),
            _ => (base, at),
        };

        let (mut at, mut magnitude) = (first_digit, Some(0u64));
        while let Some(digit) = digit(at, base) {
            magnitude = magnitude.and_then(|sum| sum.checked_mul(base)?.checked_add(digit.into()));
            at += 1;
        }
        let end = if at == first_digit { 0 } else { at };
        Numeral {
            base,
            is_negative,
            magnitude,
            first_digit,
            end,
            read: read_for_prefix.max(at + 1),
        }
    }

    /// The value, or else the nearest that there is.
    fn value(&self, dialect: Dialect) -> Result<u64, u64> {
        let limit = match dialect.is_signed {
            true => i64::MAX as u64 + u64::from(self.is_negative),
            false => u64::MAX,
        };
        let magnitude = self.magnitude.filter(|&magnitude| magnitude <= limit).ok_or(limit)?;
        Ok(if self.is_negative { magnitude.wrapping_neg() } else { magnitude })
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    SPACE.contains(&u64::from(byte).into(), 8).word != 0
}

fn strtol(posix: &Posix, call: &mut Call<'_>, dialect: Dialect) -> Outcome {
    let (end_pointer, base) = (call.word(1), call.int(2));
    require(base == 0 || (2..=36).contains(&base), EINVAL)?;
    convert(posix, call, dialect, base as u64, end_pointer)
}

fn convert(
    posix: &Posix,
    call: &mut Call<'_>,
    dialect: Dialect,
    base: u64,
    end_pointer: u64,
) -> Outcome {
    let string = call.word(0);
    let numeral = Numeral::parse(call, string, base, dialect);
    let bytes = call.read_data(string, numeral.read)?;
    let (mut value, mut end) = match numeral.value(dialect) {
        Ok(value) => (Value::from(value), Value::from(numeral.end)),
        Err(nearest) => {
            ERANGE.set(posix, call)?;
            (nearest.into(), numeral.end.into())
        }
    };
    if bytes.is_symbolic() {
        let may_have_prefix = base == 0 || base == 16 || (base == 2 && dialect.has_binary_prefix);
        match with_terms(call, string, &numeral, may_have_prefix)? {
            Some(terms) if (terms.0.word, terms.1.word) == (value.word, end.word) => {
                (value, end) = terms;
            }
            _ => _ = call.pin_bytes(bytes),
        }
    }
    if end_pointer != 0 {
        call.store(end_pointer, 8, &end.binary(IntOp::Add, 64, &string.into()))?;
    }
    returns(value)
}

/// The value and its end as expressions, over as many bytes as cannot overflow.
fn with_terms(
    call: &mut Call<'_>,
    string: u64,
    numeral: &Numeral,
    may_have_prefix: bool,
) -> Result<Option<(Value, Value)>> {
    let mut machine = Machine::new(numeral.base);
    if may_have_prefix {
        // What precedes the digits selects the base, so it has to stay as it is.
        let lead = call.peek(string, numeral.first_digit)?;
        call.pin_bytes(lead);
        let first = call.peek(string + numeral.first_digit, 1)?.value(0);
        call.decide(&first.equals(b'0'.into()));
        machine.start_at_digits(numeral);
    }
    let start = string + machine.position;
    let window = u64::from((i64::MAX as u64).ilog(numeral.base)).min(call.room_at(start));
    if numeral.end > machine.position + window {
        return Ok(None);
    }
    Ok(Some(machine.run(&call.peek(start, window)?)))
}

/// Reads white space, a sign and digits. Its truth values may be symbolic.
struct Machine {
    base: u64,
    position: u64,
    is_leading: Value,
    accepts_digit: Value,
    is_negative: Value,
    magnitude: Value,
    /// What the magnitude is below, which keeps its term narrow.
    bound: u64,
    end: Value,
}

impl Machine {
    fn new(base: u64) -> Machine {
        Machine {
            base,
            position: 0,
            is_leading: 1.into(),
            accepts_digit: 1.into(),
            is_negative: 0.into(),
            magnitude: 0.into(),
            bound: 1,
            end: 0.into(),
        }
    }

    fn start_at_digits(&mut self, numeral: &Numeral) {
        self.position = numeral.first_digit;
        self.is_leading = 0.into();
        self.is_negative = u64::from(numeral.is_negative).into();
    }

    fn run(mut self, bytes: &Bytes) -> (Value, Value) {
        for byte in bytes.values() {
            self.step(&byte);
            if self.accepts_digit == 0.into() {
                break;
            }
        }
        let negated = Value::from(0).binary(IntOp::Sub, 64, &self.magnitude);
        (self.is_negative.select(&negated, &self.magnitude).as_numeral(self.base as u8), self.end)
    }

    fn step(&mut self, byte: &Value) {
        self.position += 1;
        self.bound *= self.base;
        let bits = (self.bound.ilog2() as u8 + 1).max(8);
        let (is_digit, digit) = self.digit(byte);
        let takes_digit = both(&self.accepts_digit, &is_digit);
        let shifted = self.magnitude.binary(IntOp::Mul, bits, &self.base.into());
        let longer = shifted.binary(IntOp::Add, bits, &digit);
        self.magnitude = takes_digit.select(&longer, &self.magnitude);
        self.end = takes_digit.select(&self.position.into(), &self.end);

        let takes_minus = both(&self.is_leading, &byte.equals(b'-'.into()));
        let takes_sign = either(&takes_minus, &both(&self.is_leading, &byte.equals(b'+'.into())));
        self.is_negative = either(&self.is_negative, &takes_minus);
        self.is_leading = both(&self.is_leading, &SPACE.contains(byte, 8));
        self.accepts_digit = either(&takes_digit, &either(&takes_sign, &self.is_leading));
    }

    /// Whether a byte is a digit, and if so which.
    fn digit(&self, byte: &Value) -> (Value, Value) {
        let minus = |value: &Value, byte: u8| value.binary(IntOp::Sub, 8, &u64::from(byte).into());
        let below = |value: &Value, bound: u64| value.compare(Predicate::Below, 8, &bound.into());
        let decimal = minus(byte, b'0');
        let is_decimal = below(&decimal, self.base.min(10));
        if self.base <= 10 {
            return (is_decimal, decimal);
        }
        let letter = to_lower(byte, 8);
        let is_letter = below(&minus(&letter, b'a'), self.base - 10);
        (either(&is_decimal, &is_letter), is_decimal.select(&decimal, &minus(&letter, b'a' - 10)))
    }
}

#[cfg(test)]
mod tests {
    use forebode_engine::symbolic::Term;
    use proptest::prelude::*;

    use super::*;

    fn symbolic(text: &str) -> Bytes {
        let byte = |(index, byte)| Value::symbolic(u64::from(byte), Term::input(index, false));
        (0..).zip(text.bytes()).map(byte).collect()
    }

    proptest! {
        #[test]
        fn the_machine_reads_what_was_printed(
            number: i32,
            lead in "[ \t]{0,2}",
            tail in "[ +x-][0-9]?",
        ) {
            let text = format!("{lead}{number}");
            let (value, end) = Machine::new(10).run(&symbolic(&format!("{text}{tail}")));
            prop_assert_eq!((value.word as i64, end.word), (number.into(), text.len() as u64));
            prop_assert!(value.is_symbolic());
        }

        #[test]
        fn the_machine_reads_letters_in_either_case(number: u32) {
            for text in [format!("{number:x}g"), format!("+{number:X}")] {
                prop_assert_eq!(Machine::new(16).run(&symbolic(&text)).0.word, u64::from(number));
            }
        }
    }

    #[test]
    fn without_digits_nothing_is_consumed() {
        for text in ["", " ", "-", "+-1", "- 1", "x1"] {
            let (value, end) = Machine::new(10).run(&symbolic(text));
            assert_eq!((value.word, end.word), (0, 0), "{text:?}");
        }
    }
}
