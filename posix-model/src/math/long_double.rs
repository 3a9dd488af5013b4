//! The `long double` functions whose results are exactly defined.

use forebode_engine::{Call, Reply};
use rustc_apfloat::ieee::X87DoubleExtended as LongDouble;
use rustc_apfloat::{Float, Round, Status};

use super::real::power;
use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("fabsl", |_, call| result(argument(call, 0).abs())),
    local("sqrtl", |_, call| result(square_root(argument(call, 0)))),
    local("floorl", |_, call| round(call, Round::TowardNegative)),
    local("ceill", |_, call| round(call, Round::TowardPositive)),
    local("truncl", |_, call| round(call, Round::TowardZero)),
    local("roundl", |_, call| round(call, Round::NearestTiesToAway)),
    local("rintl nearbyintl roundevenl", |_, call| round(call, Round::NearestTiesToEven)),
    local("lroundl llroundl", |_, call| to_long(call, Round::NearestTiesToAway)),
    local("lrintl llrintl", |_, call| to_long(call, Round::NearestTiesToEven)),
    local("copysignl", |_, call| binary(call, LongDouble::copy_sign)),
    local("fminl", |_, call| binary(call, LongDouble::min)),
    local("fmaxl", |_, call| binary(call, LongDouble::max)),
    local("fmodl", |_, call| binary(call, |x, y| x.c_fmod(y).value)),
    local("fmal", |_, call| {
        result(argument(call, 0).mul_add(argument(call, 2), argument(call, 4)).value)
    }),
    local("ldexpl scalbnl", |_, call| result(argument(call, 0).scalbn(call.int(2)))),
    local("__powixf2", |_, call| result(power(argument(call, 0), call.int(2)))),
    local("frexpl", frexp),
    local("modfl", modf),
];

/// It takes this word and the next.
fn argument(call: &mut Call<'_>, index: usize) -> LongDouble {
    let (low, high) = (call.word(index), call.word(index + 1) as u16);
    LongDouble::from_bits(u128::from(high) << 64 | u128::from(low))
}

fn result(number: LongDouble) -> Outcome {
    Ok(Reply::ReturnPair(number.to_bits() as u64, (number.to_bits() >> 64) as u64))
}

fn binary(call: &mut Call<'_>, function: fn(LongDouble, LongDouble) -> LongDouble) -> Outcome {
    result(function(argument(call, 0), argument(call, 2)))
}

fn round(call: &mut Call<'_>, direction: Round) -> Outcome {
    result(argument(call, 0).round_to_integral(direction).value)
}

fn to_long(call: &mut Call<'_>, direction: Round) -> Outcome {
    let whole = argument(call, 0).to_i128_r(64, direction, &mut false);
    returns(if whole.status.contains(Status::INVALID_OP) { 1 << 63 } else { whole.value as u64 })
}

fn frexp(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, address, mut exponent) = (argument(call, 0), call.word(2), 0);
    let fraction = if number.is_finite() { number.frexp(&mut exponent) } else { number };
    call.store(address, 4, &(exponent as u64).into())?;
    result(fraction)
}

fn modf(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, address) = (argument(call, 0), call.word(2));
    let whole = number.round_to_integral(Round::TowardZero).value;
    call.write(address, &whole.to_bits().to_le_bytes()[..10].into())?;
    let fraction = if number.is_infinite() { LongDouble::ZERO } else { (number - whole).value };
    result(fraction.copy_sign(number))
}

fn square_root(number: LongDouble) -> LongDouble {
    if number < LongDouble::ZERO {
        return -LongDouble::NAN;
    }
    if !number.is_finite_non_zero() {
        return number;
    }
    // An even shift that makes it an integer whose root has exactly 64 bits.
    let shift = (127 - number.ilogb()) & !1;
    let square = number.scalbn(shift).to_u128(128).value;
    let root = square.isqrt();
    let nearest = root + u128::from(square - root * root > root);
    LongDouble::from_u128(nearest).value.scalbn(-shift / 2)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_root_of_a_square_is_the_number(significand in 1u64.., exponent in -8000..8000) {
            let number = LongDouble::from_u128(significand.into()).value.scalbn(exponent);
            prop_assert_eq!(square_root((number * number).value).to_bits(), number.to_bits());
        }
    }
}
