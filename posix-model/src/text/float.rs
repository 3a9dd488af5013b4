//! `strtod` and its kin, correctly rounded. They pin the bytes that they read.

use forebode_engine::symbolic::Value;
use forebode_engine::{Call, Reply};
use rustc_apfloat::ieee::{Double, Single, X87DoubleExtended};
use rustc_apfloat::{Float, Round, Status, StatusAnd};

use super::integer::is_space;
use crate::call_ext::CallExt;
use crate::errno::ERANGE;
use crate::posix::Posix;
use crate::table::{Function, Outcome, local};

pub(super) const FUNCTIONS: &[Function] = &[
    local("atof", |posix, call| convert::<Double>(posix, call, &0.into())),
    local("strtod", |posix, call| convert::<Double>(posix, call, &call.value(1))),
    local("strtof", |posix, call| convert::<Single>(posix, call, &call.value(1))),
    local("strtold", |posix, call| convert::<X87DoubleExtended>(posix, call, &call.value(1))),
];

/// Later digits matter only in whether they are all zero: no tie between two `long double`s has
/// this many.
const MAX_DIGITS: usize = 12_000;
/// Far beyond where every format overflows or underflows, whatever the digits.
const MAX_EXPONENT: i64 = 20_000;

fn convert<F: Float>(posix: &Posix, call: &mut Call<'_>, end_pointer: &Value) -> Outcome {
    let (string, end_pointer) = (call.word(0), call.pin(end_pointer));
    let byte = |at: u64| call.memory().load(string.wrapping_add(at), 1).unwrap_or(0) as u8;
    let mut parser = Parser { byte, at: 0, read: 0 };
    let number = parser.number::<F>();
    let (end, read) = (if number.is_some() { parser.at } else { 0 }, parser.read);

    let bytes = call.read_data(string, read)?;
    call.pin_bytes(bytes);
    call.store_if_wanted(end_pointer, 8, string + end)?;
    let StatusAnd { status, value } = number.unwrap_or(Status::OK.and(F::ZERO));
    if status.intersects(Status::OVERFLOW | Status::UNDERFLOW) {
        ERANGE.set(posix, call)?;
    }
    Ok(Reply::ReturnPair(value.to_bits() as u64, (value.to_bits() >> 64) as u64))
}

struct Parser<B> {
    byte: B,
    at: u64,
    /// How many bytes have been looked at.
    read: u64,
}

impl<B: Fn(u64) -> u8> Parser<B> {
    fn number<F: Float>(&mut self) -> Option<StatusAnd<F>> {
        self.take_while(is_space);
        let is_negative = self.sign();
        let magnitude = if self.word("inf") {
            self.word("inity");
            Status::OK.and(F::INFINITY)
        } else if self.word("nan") {
            self.attempt(Self::payload);
            Status::OK.and(F::NAN)
        } else {
            let hexadecimal =
                self.attempt(|parser| parser.word("0x").then(|| parser.finite(16))?);
            F::from_str_r(&hexadecimal.or_else(|| self.finite(10))?, Round::NearestTiesToEven)
                .ok()?
        };
        Some(magnitude.map(|number| if is_negative { -number } else { number }))
    }

    fn payload(&mut self) -> Option<()> {
        self.word("(").then_some(())?;
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.word(")").then_some(())
    }

    /// Digits and an exponent, spelled again in a form of bounded size.
    fn finite(&mut self, base: u32) -> Option<String> {
        let is_digit = |byte| char::from(byte).is_digit(base);
        let whole = self.take_while(is_digit);
        let fraction = if self.word(".") { self.take_while(is_digit) } else { String::new() };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let (prefix, marker, per_digit) = if base == 16 { ("0x", "p", 4) } else { ("", "e", 1) };
        let exponent = self.attempt(|parser| parser.word(marker).then(|| parser.exponent())?);

        let all = whole + &fraction;
        let significant = all.trim_start_matches('0');
        let point = significant.len() as i64 - fraction.len() as i64;
        let exponent = exponent.unwrap_or(0).saturating_add(point * per_digit);
        let exponent = exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT);
        let (kept, dropped) = significant.split_at(significant.len().min(MAX_DIGITS));
        let sticky = u8::from(dropped.bytes().any(|digit| digit != b'0'));
        Some(format!("{prefix}0.{kept}{sticky}{marker}{exponent}"))
    }

    fn exponent(&mut self) -> Option<i64> {
        let is_negative = self.sign();
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let magnitude = digits.parse().unwrap_or(i64::MAX);
        (!digits.is_empty()).then_some(if is_negative { -magnitude } else { magnitude })
    }

    /// Whether it is a minus.
    fn sign(&mut self) -> bool {
        !self.word("+") && self.word("-")
    }

    /// Takes a word, in any case, if all of it is there.
    fn word(&mut self, word: &str) -> bool {
        let letter =
            |parser: &mut Self, wanted| parser.take(|byte| byte.eq_ignore_ascii_case(&wanted));
        let all = |parser: &mut Self| {
            word.bytes().try_for_each(|wanted| letter(parser, wanted).map(drop))
        };
        self.attempt(all).is_some()
    }

    /// Goes back if `parse` fails.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let result = parse(self);
        if result.is_none() {
            self.at = start;
        }
        result
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> String {
        std::iter::from_fn(|| self.take(&accepts)).map(char::from).collect()
    }

    fn take(&mut self, accepts: impl Fn(u8) -> bool) -> Option<u8> {
        self.read = self.read.max(self.at + 1);
        let byte = Some((self.byte)(self.at)).filter(|&byte| accepts(byte))?;
        self.at += 1;
        Some(byte)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The number, and how many bytes spell it.
    fn parse(text: &str) -> Option<(f64, u64)> {
        let byte = |at| text.as_bytes().get(at as usize).copied().unwrap_or(0);
        let mut parser = Parser { byte, at: 0, read: 0 };
        let bits = parser.number::<Double>()?.value.to_bits();
        Some((f64::from_bits(bits as u64), parser.at))
    }

    proptest! {
        #[test]
        fn decimals_agree_with_rust(text in "-?[0-9]{1,30}(\\.[0-9]{0,30})?(e-?[0-9]{1,3})?") {
            prop_assert_eq!(parse(&text), Some((text.parse().unwrap(), text.len() as u64)));
        }

        #[test]
        fn no_text_is_overrun(text in "[0-9a-fxp.+infaty() -]{0,12}") {
            prop_assert!(parse(&text).is_none_or(|(_, end)| end <= text.len() as u64));
        }
    }

    #[test]
    fn extreme_spellings_are_read_exactly() {
        let zeros = "0".repeat(50_000);
        let value = |text: &str| parse(text).unwrap().0;
        assert_eq!(value(&format!("0.{zeros}1e50001")), 1.0);
        assert_eq!(value(&format!("9007199254740993.{zeros}1")), 9_007_199_254_740_994.0);
        assert_eq!(value("1e99999999999999999999"), f64::INFINITY);
        assert_eq!(value("0x1p-99999999999999999999"), 0.0);
        assert_eq!(parse("0x.8p1x"), Some((1.0, 6)));
        assert_eq!(parse("0xg"), Some((0.0, 1)));
    }
}
