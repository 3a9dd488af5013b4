//! Integers of 1 to 64 bits, held zero-extended.

use serde::{Deserialize, Serialize};

/// A word whose lowest `bits` are set, for 1 to 64 of them.
#[inline(always)]
pub fn mask(bits: u8) -> u64 {
    u64::MAX.wrapping_shr(64 - u32::from(bits))
}

/// Reads the lowest `bits` of `value` in two's complement, and ignores the others.
#[inline(always)]
pub fn sign_extend(value: u64, bits: u8) -> i64 {
    let unused = 64 - u32::from(bits);
    (value.wrapping_shl(unused) as i64).wrapping_shr(unused)
}

/// An operation on two integers of one width, as x86 does it.
///
/// Results wrap, and a shift looks only at the low 5 or 6 bits of its count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum IntOp {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// The low half of `a * b`.
    Mul,
    /// `a / b`, rounded down.
    UnsignedDiv,
    /// `a / b`, rounded towards zero.
    SignedDiv,
    /// `a % b`
    UnsignedRem,
    /// `a % b`, with the sign of `a`.
    SignedRem,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a << b`
    ShiftLeft,
    /// `a >> b`, filled with zeros.
    LogicalShiftRight,
    /// `a >> b`, filled with the sign.
    ArithmeticShiftRight,
}

impl IntOp {
    /// Whether it is a division or a remainder, which are the only ones that can trap.
    pub fn divides(self) -> bool {
        matches!(self, Self::UnsignedDiv | Self::SignedDiv | Self::UnsignedRem | Self::SignedRem)
    }

    pub(crate) fn shifts(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::LogicalShiftRight | Self::ArithmeticShiftRight)
    }

    /// The bits of a shift's count that the processor looks at.
    #[inline(always)]
    pub(crate) fn count_mask(bits: u8) -> u64 {
        if bits > 32 { 63 } else { 31 }
    }

    /// `None` where the processor traps: on a zero divisor, and on the least integer over -1.
    #[inline(always)]
    pub fn apply(self, bits: u8, a: u64, b: u64) -> Option<u64> {
        let count = b & Self::count_mask(bits);
        let signed = || {
            let overflows = a == 1 << (bits - 1) && b == mask(bits);
            (b != 0 && !overflows).then(|| (sign_extend(a, bits), sign_extend(b, bits)))
        };
        let result = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::UnsignedDiv => a.checked_div(b)?,
            Self::UnsignedRem => a.checked_rem(b)?,
            Self::SignedDiv => signed().map(|(a, b)| a / b)? as u64,
            Self::SignedRem => signed().map(|(a, b)| a % b)? as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << count,
            Self::LogicalShiftRight => a >> count,
            Self::ArithmeticShiftRight => (sign_extend(a, bits) >> count) as u64,
        };
        Some(result & mask(bits))
    }
}

/// An operation on the bits of one integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BitOp {
    /// Of zero, this is the width.
    LeadingZeros,
    /// Of zero, this is the width too.
    TrailingZeros,
    /// The number of bits that are set.
    CountOnes,
    /// Changes the byte order. The width is a whole number of bytes.
    SwapBytes,
    /// The order of all bits.
    Reverse,
}

impl BitOp {
    /// `value` is zero-extended from `bits`, and so is the result.
    pub fn apply(self, bits: u8, value: u64) -> u64 {
        let unused = 64 - u32::from(bits);
        match self {
            Self::LeadingZeros => u64::from(value.leading_zeros() - unused),
            Self::TrailingZeros => u64::from(value.trailing_zeros().min(u32::from(bits))),
            Self::CountOnes => u64::from(value.count_ones()),
            Self::SwapBytes => value.swap_bytes() >> unused,
            Self::Reverse => value.reverse_bits() >> unused,
        }
    }
}

/// Bits 0 to 2 say whether less, equal and greater are accepted, and bit 3 whether the operands
/// are signed, so that a comparison takes no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum Predicate {
    /// `a == b`
    Equal = 0b0010,
    /// `a != b`
    NotEqual = 0b0101,
    /// `a < b`, unsigned. For "above", swap the operands.
    Below = 0b0001,
    /// `a <= b`, unsigned.
    BelowOrEqual = 0b0011,
    /// `a < b`, signed.
    Less = 0b1001,
    /// `a <= b`, signed.
    LessOrEqual = 0b1011,
}

impl Predicate {
    /// Equality counts as unsigned.
    pub fn is_signed(self) -> bool {
        self as u8 & 0b1000 != 0
    }

    /// Whether it holds of operands that compare like this.
    #[inline(always)]
    pub fn accepts(self, ordering: std::cmp::Ordering) -> bool {
        self as u8 >> (ordering as i8 + 1) & 1 != 0
    }

    /// The operands are zero-extended from `bits`, even for a signed comparison.
    #[inline(always)]
    pub fn holds(self, bits: u8, a: u64, b: u64) -> bool {
        let sign = u64::from(self as u8 >> 3).wrapping_shl(u32::from(bits) - 1);
        self.accepts((a ^ sign).cmp(&(b ^ sign)))
    }
}
