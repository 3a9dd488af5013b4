//! Floating point. `float` and `double` run on the host; other formats are emulated.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};
use serde::{Deserialize, Serialize};

use super::{mask, sign_extend};

/// How the bits of a float are laid out. Values are passed as those bits, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FloatFormat {
    /// IEEE binary16: `_Float16`.
    Half,
    /// The upper half of a `float`: `__bf16`.
    Brain,
    /// IEEE binary32: `float`.
    Single,
    /// IEEE binary64: `double`.
    Double,
    /// The 80 bits of x86's `long double`.
    X87,
    /// IEEE binary128: `__float128`.
    Quad,
}

/// Evaluates `$body` with `$name` standing for the emulated type of a format.
macro_rules! emulate {
    ($format:expr, $name:ident => $body:expr) => {
        match $format {
            FloatFormat::Half => emulate!(@ $name = Half, $body),
            FloatFormat::Brain => emulate!(@ $name = BFloat, $body),
            FloatFormat::Single => emulate!(@ $name = Single, $body),
            FloatFormat::Double => emulate!(@ $name = Double, $body),
            FloatFormat::X87 => emulate!(@ $name = X87DoubleExtended, $body),
            FloatFormat::Quad => emulate!(@ $name = Quad, $body),
        }
    };
    (@ $name:ident = $ty:ty, $body:expr) => {{
        type $name = $ty;
        $body
    }};
}

impl FloatFormat {
    /// Without the padding that it has in memory.
    pub fn bits(self) -> u32 {
        emulate!(self, F => F::BITS as u32)
    }

    /// How many slots a value takes.
    #[inline(always)]
    pub fn words(self) -> u32 {
        if matches!(self, Self::X87 | Self::Quad) { 2 } else { 1 }
    }

    #[inline]
    fn compare(self, a: u128, b: u128) -> Option<Ordering> {
        match self {
            Self::Single => single(a).partial_cmp(&single(b)),
            Self::Double => double(a).partial_cmp(&double(b)),
            _ => emulate!(self, F => F::from_bits(a).partial_cmp(&F::from_bits(b))),
        }
    }
}

fn single(bits: u128) -> f32 {
    f32::from_bits(bits as u32)
}

fn double(bits: u128) -> f64 {
    f64::from_bits(bits as u64)
}

/// An operation on two floats of one format. It rounds to the nearest, and never traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FloatOp {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// With the sign of `a`, as `fmod` does.
    Rem,
    /// Ignores a NaN operand, as `fmin` does.
    Min,
    /// Ignores a NaN operand, as `fmax` does.
    Max,
}

impl FloatOp {
    /// The bits of the result, from those of the operands.
    #[inline]
    pub fn apply(self, format: FloatFormat, a: u128, b: u128) -> u128 {
        let on_host = match format {
            FloatFormat::Single => self.on_host(single(a), single(b)).map(|r| r.to_bits().into()),
            FloatFormat::Double => self.on_host(double(a), double(b)).map(|r| r.to_bits().into()),
            _ => None,
        };
        on_host.unwrap_or_else(|| emulate!(format, F => self.emulated::<F>(a, b)))
    }

    #[inline(always)]
    fn on_host<F>(self, a: F, b: F) -> Option<F>
    where
        F: std::ops::Add<Output = F> + std::ops::Sub<Output = F>,
        F: std::ops::Mul<Output = F> + std::ops::Div<Output = F>,
    {
        match self {
            Self::Add => Some(a + b),
            Self::Sub => Some(a - b),
            Self::Mul => Some(a * b),
            Self::Div => Some(a / b),
            Self::Rem | Self::Min | Self::Max => None,
        }
    }

    #[inline(never)]
    fn emulated<F: Float>(self, a: u128, b: u128) -> u128 {
        let (a, b) = (F::from_bits(a), F::from_bits(b));
        let result = match self {
            Self::Add => (a + b).value,
            Self::Sub => (a - b).value,
            Self::Mul => (a * b).value,
            Self::Div => (a / b).value,
            Self::Rem => a.c_fmod(b).value,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        };
        // The NaN that x86 makes out of numbers is negative.
        let is_new_nan = result.is_nan() && !a.is_nan() && !b.is_nan();
        if is_new_nan { -F::NAN } else { result }.to_bits()
    }
}

/// LLVM's encoding: bits 0 to 3 accept equal, greater, less and unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatPredicate(pub u8);

impl FloatPredicate {
    /// Compares the floats that have these bits. The two zeros are equal, and a NaN is unordered.
    #[inline]
    pub fn holds(self, format: FloatFormat, a: u128, b: u128) -> bool {
        let bit = match format.compare(a, b) {
            Some(Ordering::Equal) => 1,
            Some(Ordering::Greater) => 2,
            Some(Ordering::Less) => 4,
            None => 8,
        };
        self.0 & bit != 0
    }
}

/// One side of a [`Conversion`]. Integers have at most 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Number {
    /// An integer in two's complement, with its width in bits.
    Signed(u8),
    /// With its width in bits.
    Unsigned(u8),
    /// Towards an integer, its fraction is cut off.
    Float(FloatFormat),
}

impl Number {
    /// How many slots a value takes.
    pub fn words(self) -> u32 {
        match self {
            Self::Signed(bits) | Self::Unsigned(bits) => u32::from(bits).div_ceil(64),
            Self::Float(format) => format.words(),
        }
    }
}

/// A conversion with a float on at least one side. Floats that are out of range saturate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversion {
    /// How the operand's bits are read.
    pub from: Number,
    /// How the result's are written.
    pub to: Number,
}

impl Conversion {
    /// The bits of the result, from those of the operand. Both are zero-extended.
    pub fn apply(self, value: u128) -> u128 {
        use FloatFormat::{Double, Single};
        match (self.from, self.to) {
            (Number::Signed(bits @ ..=64), Number::Float(Double)) => {
                (sign_extend(value as u64, bits) as f64).to_bits().into()
            }
            (Number::Float(Single), Number::Float(Double)) => {
                f64::from(single(value)).to_bits().into()
            }
            (Number::Float(Double), Number::Float(Single)) => {
                (double(value) as f32).to_bits().into()
            }
            (Number::Float(Double), Number::Signed(32)) => {
                (double(value) as i32 as u64 & mask(32)).into()
            }
            _ => self.emulated(value),
        }
    }

    fn emulated(self, value: u128) -> u128 {
        let unused = |bits: u8| 128 - u32::from(bits);
        match (self.from, self.to) {
            (Number::Signed(bits), Number::Float(to)) => {
                let value = (value << unused(bits)) as i128 >> unused(bits);
                emulate!(to, F => F::from_i128(value).value.to_bits())
            }
            (Number::Unsigned(_), Number::Float(to)) => {
                emulate!(to, F => F::from_u128(value).value.to_bits())
            }
            (Number::Float(from), to) => {
                // Every format widens to this one exactly, so there is only one rounding.
                let exact: Quad =
                    emulate!(from, F => F::from_bits(value).convert(&mut false).value);
                match to {
                    Number::Float(to) => emulate!(to, F => {
                        FloatConvert::<F>::convert(exact, &mut false).value.to_bits()
                    }),
                    Number::Signed(bits) => {
                        let whole = exact.to_i128_r(bits.into(), Round::TowardZero, &mut false);
                        whole.value as u128 & u128::MAX >> unused(bits)
                    }
                    Number::Unsigned(bits) => exact.to_u128(bits.into()).value,
                }
            }
            (_, Number::Signed(_) | Number::Unsigned(_)) => value,
        }
    }
}
