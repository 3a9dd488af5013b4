//! Complex multiplication and division, which the compiler leaves to its runtime library.
//! Infinities are treated as Annex G of the C standard asks.

use forebode_engine::{Call, Reply};

use super::real::Scalar;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__muldc3", |_, call| of_doubles(call, multiply)),
    local("__divdc3", |_, call| of_doubles(call, divide)),
    local("__mulsc3", |_, call| of_floats(call, multiply)),
    local("__divsc3", |_, call| of_floats(call, divide)),
];

/// The real and the imaginary part.
type Complex = [f64; 2];

fn of_doubles(call: &mut Call<'_>, operation: fn(Complex, Complex) -> Complex) -> Outcome {
    let [a, b, c, d] = call.words().map(f64::from_word);
    let [real, imaginary] = operation([a, b], [c, d]);
    Ok(Reply::ReturnPair(real.word(), imaginary.word()))
}

fn of_floats(call: &mut Call<'_>, operation: fn(Complex, Complex) -> Complex) -> Outcome {
    let [a, b, c, d] = call.words().map(|word| f32::from_word(word).into());
    let [real, imaginary] = operation([a, b], [c, d]).map(|part| (part as f32).word());
    returns(imaginary << 32 | real)
}

fn product([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

fn is_infinite(number: Complex) -> bool {
    number.iter().any(|part| part.is_infinite())
}

fn is_lost(number: Complex) -> bool {
    number.iter().all(|part| part.is_nan())
}

/// A finite number that points the same way.
fn direction(number: Complex) -> Complex {
    number.map(|part| match part {
        _ if part.is_infinite() => part.signum(),
        _ if part.is_nan() || is_infinite(number) => 0f64.copysign(part),
        _ => part,
    })
}

fn multiply(x: Complex, y: Complex) -> Complex {
    match product(x, y) {
        plain if is_lost(plain) && (is_infinite(x) || is_infinite(y)) => {
            product(direction(x), direction(y)).map(|part| part * f64::INFINITY)
        }
        plain => plain,
    }
}

/// By Smith's method, which does not square the divisor.
fn divide(x @ [a, b]: Complex, y @ [c, d]: Complex) -> Complex {
    let quotient = if c.abs() < d.abs() {
        let ratio = c / d;
        [a * ratio + b, b * ratio - a].map(|part| part / (c * ratio + d))
    } else {
        let ratio = d / c;
        [b * ratio + a, b - a * ratio].map(|part| part / (d * ratio + c))
    };
    let is_finite = |number: Complex| number.iter().all(|part| part.is_finite());
    let scaled = |factor: f64| product(direction(x), direction([c, -d])).map(|part| part * factor);
    match quotient {
        _ if !is_lost(quotient) => quotient,
        _ if y == [0.0, 0.0] => x.map(|part| part * f64::INFINITY.copysign(c)),
        _ if is_infinite(x) && is_finite(y) => scaled(f64::INFINITY),
        _ if is_finite(x) && is_infinite(y) => scaled(0.0),
        _ => quotient,
    }
}
