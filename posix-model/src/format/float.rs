//! Spells floating-point numbers exactly, rounding ties to even as glibc does.

use num_bigint::BigUint;

/// No `long double` has a digit other than zero this far after its point.
const MAX_EXACT_PLACES: i64 = 16_500;
const DEFAULT_PRECISION: usize = 6;

pub(super) struct Float {
    pub is_negative: bool,
    magnitude: Magnitude,
}

enum Magnitude {
    Finite(Finite),
    Infinite,
    NotANumber,
}

/// `significand * 2^exponent`.
struct Finite {
    significand: u64,
    exponent: i64,
    /// How many of the significand's hexadecimal digits `%a` puts after the point.
    fraction_digits: usize,
}

impl Float {
    pub fn of_double(bits: u64) -> Float {
        let (biased, fraction) = ((bits >> 52 & 0x7ff) as i64, bits & ((1 << 52) - 1));
        let magnitude = match (biased, fraction) {
            (0x7ff, 0) => Magnitude::Infinite,
            (0x7ff, _) => Magnitude::NotANumber,
            _ => Magnitude::Finite(Finite {
                significand: fraction | u64::from(biased != 0) << 52,
                exponent: biased.max(1) - 1023 - 52,
                fraction_digits: 13,
            }),
        };
        Float { is_negative: bits >> 63 != 0, magnitude }
    }

    pub fn of_x87(significand: u64, sign_and_exponent: u16) -> Float {
        let magnitude = match i64::from(sign_and_exponent & 0x7fff) {
            0x7fff if significand << 1 == 0 => Magnitude::Infinite,
            0x7fff => Magnitude::NotANumber,
            biased => {
                let exponent = biased.max(1) - 16383 - 63;
                Magnitude::Finite(Finite { significand, exponent, fraction_digits: 15 })
            }
        };
        Float { is_negative: sign_and_exponent >> 15 != 0, magnitude }
    }

    pub fn is_finite(&self) -> bool {
        matches!(self.magnitude, Magnitude::Finite(_))
    }

    /// In the style `a`, `e`, `f` or `g`, without sign or `0x`.
    pub fn spell(&self, style: u8, precision: Option<usize>, is_alternative: bool) -> String {
        let number = match &self.magnitude {
            Magnitude::Infinite => return "inf".to_owned(),
            Magnitude::NotANumber => return "nan".to_owned(),
            Magnitude::Finite(number) => number,
        };
        let places = precision.unwrap_or(DEFAULT_PRECISION);
        let Spelling { whole, mut fraction, suffix } = match style {
            b'a' => number.hexadecimal(precision),
            b'e' => number.scientific(places),
            b'f' => number.fixed(places),
            _ => number.general(places.max(1)),
        };
        if (style == b'g' && !is_alternative) || (style == b'a' && precision.is_none()) {
            fraction.truncate(fraction.trim_end_matches('0').len());
        }
        let point = if fraction.is_empty() && !is_alternative { "" } else { "." };
        format!("{whole}{point}{fraction}{suffix}")
    }
}

struct Spelling {
    whole: String,
    fraction: String,
    suffix: String,
}

impl Spelling {
    /// Puts the point before the last `places` digits.
    fn new(digits: String, places: usize, suffix: String) -> Spelling {
        let mut whole = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
        let fraction = whole.split_off(whole.len() - places);
        Spelling { whole, fraction, suffix }
    }
}

impl Finite {
    fn fixed(&self, places: usize) -> Spelling {
        Spelling::new(self.scaled(places as i64), places, String::new())
    }

    fn scientific(&self, places: usize) -> Spelling {
        let (digits, exponent) = self.significant(places + 1);
        Spelling::new(digits, places, format!("e{exponent:+03}"))
    }

    fn general(&self, count: usize) -> Spelling {
        match self.significant(count).1 {
            exponent @ -4.. if exponent < count as i64 => {
                self.fixed((count as i64 - 1 - exponent) as usize)
            }
            _ => self.scientific(count - 1),
        }
    }

    fn hexadecimal(&self, precision: Option<usize>) -> Spelling {
        let places = precision.unwrap_or(self.fraction_digits);
        let kept = places.min(self.fraction_digits);
        let dropped = BigUint::from(1u8) << (4 * (self.fraction_digits - kept));
        let mut digits = divide_to_even(self.significand.into(), &dropped).to_str_radix(16);
        let mut exponent = match self.significand {
            0 => 0,
            _ => self.exponent + 4 * self.fraction_digits as i64,
        };
        if digits.len() > kept + 1 {
            digits.pop();
            exponent += 4;
        }
        Spelling::new(digits + &"0".repeat(places - kept), places, format!("p{exponent:+}"))
    }

    /// The first `count` digits, and the power of ten that the first stands for.
    fn significant(&self, count: usize) -> (String, i64) {
        let Some(top_bit) = self.significand.checked_ilog2() else { return ("0".to_owned(), 0) };
        // An estimate that is never too high.
        let binary_exponent = (self.exponent + i64::from(top_bit)) as f64;
        let mut exponent = (binary_exponent * std::f64::consts::LOG10_2).floor() as i64;
        loop {
            let digits = self.scaled(count as i64 - 1 - exponent);
            if digits.len() <= count {
                return (digits, exponent);
            }
            exponent += 1;
        }
    }

    /// The digits of the integer nearest to this number times `10^power`.
    fn scaled(&self, power: i64) -> String {
        let exact_power = power.min(MAX_EXACT_PLACES);
        let scale =
            |twos: i64, tens: i64| BigUint::from(10u8).pow(tens.max(0) as u32) << twos.max(0);
        let numerator = scale(self.exponent, exact_power) * self.significand;
        let digits = divide_to_even(numerator, &scale(-self.exponent, -exact_power)).to_string();
        digits + &"0".repeat((power - exact_power) as usize)
    }
}

fn divide_to_even(numerator: BigUint, denominator: &BigUint) -> BigUint {
    let quotient = &numerator / denominator;
    let twice_remainder = (numerator - &quotient * denominator) << 1u8;
    let is_tie = twice_remainder == *denominator;
    let rounds_up = twice_remainder > *denominator || (is_tie && quotient.bit(0));
    quotient + u8::from(rounds_up)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spell(number: f64, style: u8, precision: Option<usize>) -> String {
        Float::of_double(number.to_bits()).spell(style, precision, false)
    }

    proptest! {
        #[test]
        fn fixed_notation_agrees_with_rust(number: f64, places in 0usize..40) {
            let number = number.abs();
            prop_assert_eq!(spell(number, b'f', Some(places)), format!("{number:.places$}"));
        }

        #[test]
        fn seventeen_digits_identify_a_double(number: f64) {
            for (style, precision) in [(b'e', 16), (b'g', 17)] {
                prop_assert_eq!(spell(number, style, Some(precision)).parse(), Ok(number.abs()));
            }
        }
    }

    #[test]
    fn rounding_may_carry_into_the_exponent() {
        assert_eq!(spell(9.9999999, b'e', None), "1.000000e+01");
        assert_eq!(spell(999_999.5, b'g', None), "1e+06");
        assert_eq!(spell(1.999, b'a', Some(1)), "2.0p+0");
        assert_eq!(Float::of_x87(u64::MAX, 16383).spell(b'a', Some(1), false), "1.0p+1");
    }
}
