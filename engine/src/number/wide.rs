//! Integers of any width, held as little-endian words.

use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};

use super::{BitOp, IntOp, Predicate};

/// The operations that wide integers have.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum WideKind {
    /// As [`Op::Binary`](crate::program::Op::Binary).
    Binary(IntOp),
    /// As [`Op::Bits`](crate::program::Op::Bits).
    Bits(BitOp),
    /// As [`Op::Compare`](crate::program::Op::Compare).
    Compare(Predicate),
    /// As [`Op::SignExtend`](crate::program::Op::SignExtend).
    SignExtend {
        /// The width of the result, in bits.
        to: u32,
    },
}

/// The result's words, less leading zeros, or `None` for a zero divisor.
pub(crate) fn apply(kind: WideKind, bits: u32, a: &[u64], b: &[u64]) -> Option<Vec<u64>> {
    let (a, b) = (from_words(a), from_words(b));
    let result = match kind {
        WideKind::Binary(op) => wrap(binary(op, bits, a, b)?, bits),
        WideKind::Bits(op) => count_or_permute(op, bits, &a),
        WideKind::SignExtend { to } => wrap(signed(a, bits), to),
        WideKind::Compare(predicate) if predicate.is_signed() => {
            predicate.accepts(signed(a, bits).cmp(&signed(b, bits))).into()
        }
        WideKind::Compare(predicate) => predicate.accepts(a.cmp(&b)).into(),
    };
    Some(result.to_u64_digits())
}

fn from_words(words: &[u64]) -> BigUint {
    BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect())
}

fn signed(value: BigUint, bits: u32) -> BigInt {
    let is_negative = value.bit(u64::from(bits) - 1);
    BigInt::from(value) - (BigInt::from(is_negative) << bits)
}

fn wrap(value: BigInt, bits: u32) -> BigUint {
    (value & ((BigInt::from(1) << bits) - BigInt::from(1))).into_parts().1
}

fn binary(op: IntOp, bits: u32, a: BigUint, b: BigUint) -> Option<BigInt> {
    if op.divides() && b == BigUint::ZERO {
        return None;
    }
    let count = b.iter_u32_digits().next().unwrap_or(0) % bits.next_power_of_two();
    let (a, b) = match op {
        IntOp::SignedDiv | IntOp::SignedRem | IntOp::ArithmeticShiftRight => {
            (signed(a, bits), signed(b, bits))
        }
        _ => (a.into(), b.into()),
    };
    Some(match op {
        IntOp::Add => a + b,
        IntOp::Sub => a - b,
        IntOp::Mul => a * b,
        IntOp::UnsignedDiv | IntOp::SignedDiv => a / b,
        IntOp::UnsignedRem | IntOp::SignedRem => a % b,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::ShiftLeft => a << count,
        IntOp::LogicalShiftRight | IntOp::ArithmeticShiftRight => a >> count,
    })
}

fn count_or_permute(op: BitOp, bits: u32, value: &BigUint) -> BigUint {
    let bits = u64::from(bits);
    let permute = |source_of: &dyn Fn(u64) -> u64| {
        let mut result = BigUint::ZERO;
        (0..bits).for_each(|bit| result.set_bit(bit, value.bit(source_of(bit))));
        result
    };
    match op {
        BitOp::LeadingZeros => (bits - value.bits()).into(),
        BitOp::TrailingZeros => value.trailing_zeros().unwrap_or(bits).into(),
        BitOp::CountOnes => value.count_ones().into(),
        BitOp::SwapBytes => permute(&|bit| bits - 8 - bit / 8 * 8 + bit % 8),
        BitOp::Reverse => permute(&|bit| bits - 1 - bit),
    }
}
