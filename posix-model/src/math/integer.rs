//! Integer functions. They keep symbolic values symbolic, except for division.

use forebode_engine::number::{IntOp, Predicate, mask};
use forebode_engine::symbolic::Value;
use forebode_engine::{Call, Reply, ViolationKind};

use crate::table::{Function, Outcome, Result, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("abs", |_, call| absolute(&call.value(0), 32)),
    local("labs llabs imaxabs", |_, call| absolute(&call.value(0), 64)),
    local("div", |_, call| divide(call, 32).and_then(|(whole, rest)| returns(rest << 32 | whole))),
    local("ldiv lldiv imaxdiv", |_, call| {
        divide(call, 64).map(|(whole, rest)| Reply::ReturnPair(whole, rest))
    }),
    local("ffs", |_, call| first_set_bit(&call.value(0), 32)),
    local("ffsl ffsll", |_, call| first_set_bit(&call.value(0), 64)),
];

fn absolute(value: &Value, bits: u8) -> Outcome {
    let zero = Value::from(0);
    let negated = zero.binary(IntOp::Sub, bits, value);
    returns(value.compare(Predicate::Less, bits, &zero).select(&negated, value))
}

/// The quotient and the remainder.
fn divide(call: &mut Call<'_>, bits: u8) -> Result<(u64, u64)> {
    if call.decide(&call.value(1).truncate(bits).equals(0)) {
        return Err(ViolationKind::DivisionByZero.with("the divisor is zero").into());
    }
    let [dividend, divisor] = call.words().map(|word| word & mask(bits));
    let apply = |operation: IntOp| operation.apply(bits, dividend, divisor);
    let overflow = || ViolationKind::DivisionOverflow.with("the least integer is divided by -1");
    Ok(apply(IntOp::SignedDiv).zip(apply(IntOp::SignedRem)).ok_or_else(overflow)?)
}

fn first_set_bit(value: &Value, bits: u8) -> Outcome {
    returns((0..u64::from(bits)).rev().fold(Value::from(0), |higher, bit| {
        let is_clear = value.binary(IntOp::And, bits, &(1 << bit).into()).equals(0);
        is_clear.select(&higher, &(bit + 1).into())
    }))
}
