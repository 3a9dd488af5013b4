//! Logic without branches, on values that may be symbolic.

use std::ops::RangeInclusive;

use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::symbolic::Value;

pub(super) fn both(a: &Value, b: &Value) -> Value {
    a.binary(IntOp::And, 1, b)
}

pub(super) fn either(a: &Value, b: &Value) -> Value {
    a.binary(IntOp::Or, 1, b)
}

pub(super) fn same_byte(a: &Value, b: &Value) -> Value {
    a.compare(Predicate::Equal, 8, b)
}

/// Whether a value of `bits` bits lies in one of the ranges.
pub(super) fn is_in(value: &Value, bits: u8, ranges: &[RangeInclusive<u8>]) -> Value {
    ranges.iter().fold(0.into(), |found, range| {
        let (start, end) = (u64::from(*range.start()), u64::from(*range.end()));
        let offset = value.binary(IntOp::Sub, bits, &start.into());
        either(&found, &offset.compare(Predicate::BelowOrEqual, bits, &(end - start).into()))
    })
}
