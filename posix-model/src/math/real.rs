//! `float` and `double` functions.
//!
//! They come from the `libm` crate and not from the host, so that a run is the same on every
//! machine. Those that are not exact may differ from glibc's in the last place.

use forebode_engine::{Call, Fault};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Single};

use crate::call_ext::CallExt;
use crate::errno::{EDOM, ERANGE};
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

macro_rules! from_libm {
    ($adapter:ident: $($name:ident)*) => {
        &[$(local(stringify!($name), |posix, call| $adapter(posix, call, libm::$name))),*]
    };
}

pub(super) const UNARY: &[Function] = from_libm! { unary:
    acos acosf acosh acoshf asin asinf asinh asinhf atan atanf atanh atanhf cbrt cbrtf ceil ceilf
    cos cosf cosh coshf erf erff erfc erfcf exp expf exp2 exp2f exp10 exp10f expm1 expm1f fabs fabsf
    floor floorf lgamma lgammaf log logf log10 log10f log1p log1pf log2 log2f rint rintf round
    roundf roundeven roundevenf sin sinf sinh sinhf sqrt sqrtf tan tanf tanh tanhf tgamma tgammaf
    trunc truncf
};

pub(super) const BINARY: &[Function] = from_libm! { binary:
    atan2 atan2f copysign copysignf fdim fdimf fmax fmaxf fmin fminf fmod fmodf hypot hypotf
    nextafter nextafterf pow powf remainder remainderf
};

pub(super) const OTHERS: &[Function] = &[
    local("nearbyint", |posix, call| unary(posix, call, libm::rint)),
    local("nearbyintf", |posix, call| unary(posix, call, libm::rintf)),
    local("fma", |_, call| ternary(call, libm::fma)),
    local("fmaf", |_, call| ternary(call, libm::fmaf)),
    local("lrint llrint", |_, call| to_long(call, libm::rint)),
    local("lrintf llrintf", |_, call| to_long(call, libm::rintf)),
    local("lround llround", |_, call| to_long(call, libm::round)),
    local("lroundf llroundf", |_, call| to_long(call, libm::roundf)),
    local("ldexp scalbn", |posix, call| with_int(posix, call, libm::ldexp)),
    local("ldexpf scalbnf", |posix, call| with_int(posix, call, libm::ldexpf)),
    local("__powidf2", |_, call| powi::<Double>(call)),
    local("__powisf2", |_, call| powi::<Single>(call)),
    local("ilogb", |_, call| returns(libm::ilogb(argument(call, 0)) as u64)),
    local("ilogbf", |_, call| returns(libm::ilogbf(argument(call, 0)) as u64)),
    local("frexp", |_, call| split(call, libm::frexp)),
    local("frexpf", |_, call| split(call, libm::frexpf)),
    local("modf", |_, call| split(call, libm::modf)),
    local("modff", |_, call| split(call, libm::modff)),
    local("sincos", |_, call| sincos(call, libm::sincos)),
    local("sincosf", |_, call| sincos(call, libm::sincosf)),
    local("nan", |_, _| returns(f64::NAN.word())),
    local("nanf", |_, _| returns(f32::NAN.word())),
];

/// A type that is passed as its bits.
pub(super) trait Scalar: Copy {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

impl Scalar for f64 {
    fn from_word(word: u64) -> f64 {
        f64::from_bits(word)
    }

    fn word(self) -> u64 {
        self.to_bits()
    }
}

impl Scalar for f32 {
    fn from_word(word: u64) -> f32 {
        f32::from_bits(word as u32)
    }

    fn word(self) -> u64 {
        self.to_bits().into()
    }
}

impl Scalar for i32 {
    fn from_word(word: u64) -> i32 {
        word as i32
    }

    fn word(self) -> u64 {
        (self as u32).into()
    }
}

fn argument<T: Scalar>(call: &mut Call<'_>, index: usize) -> T {
    T::from_word(call.word(index))
}

fn store<T: Scalar>(call: &mut Call<'_>, pointer: usize, value: T) -> Result<(), Fault> {
    let address = call.word(pointer);
    call.store(address, size_of::<T>() as u8, &value.word().into())
}

/// Returns `result`, and sets `errno` if it is NaN or infinite where the operands are not.
fn checked<F: Scalar + Into<f64>>(
    posix: &Posix,
    call: &mut Call<'_>,
    operands: &[F],
    result: F,
) -> Outcome {
    let all = |holds: fn(f64) -> bool| operands.iter().all(|&operand| holds(operand.into()));
    if result.into().is_nan() && all(|operand| !operand.is_nan()) {
        EDOM.set(posix, call)?;
    } else if result.into().is_infinite() && all(f64::is_finite) {
        ERANGE.set(posix, call)?;
    }
    returns(result.word())
}

fn unary<F: Scalar + Into<f64>>(
    posix: &Posix,
    call: &mut Call<'_>,
    function: fn(F) -> F,
) -> Outcome {
    let x = argument(call, 0);
    checked(posix, call, &[x], function(x))
}

fn binary<F: Scalar + Into<f64>>(
    posix: &Posix,
    call: &mut Call<'_>,
    function: fn(F, F) -> F,
) -> Outcome {
    let [x, y] = call.words().map(F::from_word);
    checked(posix, call, &[x, y], function(x, y))
}

fn with_int<F: Scalar + Into<f64>>(
    posix: &Posix,
    call: &mut Call<'_>,
    function: fn(F, i32) -> F,
) -> Outcome {
    let (x, n) = (argument(call, 0), call.int(1));
    checked(posix, call, &[x], function(x, n))
}

fn ternary<F: Scalar>(call: &mut Call<'_>, function: fn(F, F, F) -> F) -> Outcome {
    let [x, y, z] = call.words().map(F::from_word);
    returns(function(x, y, z).word())
}

/// What does not fit becomes the least `long`, as on x86-64.
fn to_long<F: Scalar + Into<f64>>(call: &mut Call<'_>, round: fn(F) -> F) -> Outcome {
    let whole: f64 = round(argument(call, 0)).into();
    returns(if whole.abs() < i64::MAX as f64 { whole as i64 } else { i64::MIN } as u64)
}

/// For a function that returns one part of a number and stores the other.
fn split<F: Scalar, T: Scalar>(call: &mut Call<'_>, function: fn(F) -> (F, T)) -> Outcome {
    let (returned, stored) = function(argument(call, 0));
    store(call, 1, stored)?;
    returns(returned.word())
}

fn sincos<F: Scalar>(call: &mut Call<'_>, function: fn(F) -> (F, F)) -> Outcome {
    let (sine, cosine) = function(argument(call, 0));
    store(call, 1, sine)?;
    store(call, 2, cosine)?;
    returns(0)
}

/// By squaring, and so with the roundings of the compiler's runtime library.
pub(super) fn power<F: Float>(mut base: F, exponent: i32) -> F {
    let one = F::from_u128(1).value;
    let (mut product, mut bits) = (one, exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 == 1 {
            product *= base;
        }
        (base, bits) = ((base * base).value, bits >> 1);
    }
    if exponent < 0 { (one / product).value } else { product }
}

fn powi<F: Float>(call: &mut Call<'_>) -> Outcome {
    returns(power(F::from_bits(call.word(0).into()), call.int(1)).to_bits() as u64)
}
