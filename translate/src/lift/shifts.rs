//! Shifts and rotations.

use iced_x86::Mnemonic as M;

use super::Lifter;
use super::flags::of_result;
use crate::block::Block;
use crate::ir::Value;
use crate::registers::{CARRY, OVERFLOW, Set};

fn highest(block: &Block, value: Value) -> Value {
    block.is("slt", value, 0)
}

/// Defined only for a count of 1, where it says whether the sign has changed.
fn overflow(block: &Block, before: Value, after: Value) -> Value {
    highest(block, block.binary("xor", before, after))
}

impl Lifter<'_, '_> {
    pub(super) fn shift(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        let apply: fn(&Self, M, Value, Value) -> Option<Value> = match mnemonic {
            M::Shl | M::Sal | M::Shr | M::Sar => Self::plain_shift,
            M::Rol | M::Ror => Self::rotate,
            M::Rcl | M::Rcr => Self::rotate_with_carry,
            M::Shld | M::Shrd => Self::double_shift,
            _ => return None,
        };
        // In at least 32 bits, so that a count is always less than the width.
        let bits = self.bits_of(0).max(32);
        let count = self.resize(self.get(self.instruction.op_count() - 1)?, bits);
        let count = match count.as_constant() {
            Some(known) => count.like(known % u64::from(bits)),
            None => self.with("and", count, u64::from(bits) - 1),
        };
        self.update(|a| apply(self, mnemonic, a, count))
    }

    fn plain_shift(&self, mnemonic: M, a: Value, count: Value) -> Option<Value> {
        let (operator, wide) = match mnemonic {
            M::Sar => ("ashr", self.sign_extend(a, count.bits())),
            M::Shr => ("lshr", self.resize(a, count.bits())),
            _ => ("shl", self.resize(a, count.bits())),
        };
        let result = self.resize(self.binary(operator, wide, count), a.bits());
        self.set_flags_if(count, Set::FLAGS, move |block, flag| match flag {
            CARRY => last_bit_out(block, operator, wide, count, a.bits()),
            OVERFLOW => overflow(block, a, result),
            _ => of_result(block, flag, result),
        });
        Some(result)
    }

    fn rotate(&self, mnemonic: M, a: Value, count: Value) -> Option<Value> {
        let name = if mnemonic == M::Rol { "fshl" } else { "fshr" };
        let result = match count.as_constant().map(|known| known % u64::from(a.bits())) {
            Some(0) => a,
            Some(by) => {
                let rest = u64::from(a.bits()) - by;
                let (left, right) = if mnemonic == M::Rol { (by, rest) } else { (rest, by) };
                self.binary("or", self.with("shl", a, left), self.with("lshr", a, right))
            }
            None => self.intrinsic(name, &[a, a, self.resize(count, a.bits())]),
        };
        self.set_flags_if(count, Set::of(&[CARRY, OVERFLOW]), move |block, flag| match flag {
            CARRY if mnemonic == M::Rol => block.resize(result, 1),
            CARRY => highest(block, result),
            _ => overflow(block, a, result),
        });
        Some(result)
    }

    /// The carry is one more bit above the operand.
    fn rotate_with_carry(&self, mnemonic: M, a: Value, count: Value) -> Option<Value> {
        let (bits, width) = (a.bits(), u64::from(a.bits()) + 1);
        let whole = self.join(a, self.resize(self.read(CARRY), bits));
        let by = self.resize(self.with("urem", count, width), 2 * bits);
        let rest = self.binary("sub", by.like(width), by);
        let (left, right) = if mnemonic == M::Rcl { (by, rest) } else { (rest, by) };
        let turned =
            self.binary("or", self.binary("shl", whole, left), self.binary("lshr", whole, right));
        let result = self.resize(turned, bits);
        self.set_flags_if(count, Set::of(&[CARRY, OVERFLOW]), move |block, flag| match flag {
            CARRY => block.field(turned, bits, 1),
            _ => overflow(block, a, result),
        });
        Some(result)
    }

    /// With 16 bits, a count above the width has no defined result, and no compiler emits these.
    fn double_shift(&self, mnemonic: M, a: Value, count: Value) -> Option<Value> {
        let b = self.get(1).filter(|b| b.bits() >= 32)?;
        let (operator, result) = match mnemonic {
            M::Shld => ("shl", self.intrinsic("fshl", &[a, b, count])),
            _ => ("lshr", self.intrinsic("fshr", &[b, a, count])),
        };
        self.set_flags_if(count, Set::FLAGS, move |block, flag| match flag {
            CARRY => last_bit_out(block, operator, a, count, a.bits()),
            OVERFLOW => overflow(block, a, result),
            _ => of_result(block, flag, result),
        });
        Some(result)
    }
}

/// `wide` is the operand of so many `bits`, extended to the width of `count`.
fn last_bit_out(block: &Block, operator: &str, wide: Value, count: Value, bits: u32) -> Value {
    let all_but_one = block.with("and", block.with("sub", count, 1), u64::from(count.bits()) - 1);
    let before = block.binary(operator, wide, all_but_one);
    block.field(before, if operator == "shl" { bits - 1 } else { 0 }, 1)
}
