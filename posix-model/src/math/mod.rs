//! Arithmetic. Floating-point arguments are pinned: the solver is asked only about integers.

mod complex;
mod integer;
mod long_double;
mod processor;
mod random;
mod real;

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    complex::FUNCTIONS,
    integer::FUNCTIONS,
    long_double::FUNCTIONS,
    processor::FUNCTIONS,
    random::FUNCTIONS,
    real::UNARY,
    real::BINARY,
    real::OTHERS,
];

/// Those that change nothing but `errno`.
pub(crate) const PURE: &[&[Function]] = &[real::UNARY, real::BINARY];
