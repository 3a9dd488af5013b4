//! Locked instructions. Each is a sequentially consistent atomic, as it is on the processor.

use iced_x86::{Instruction, Mnemonic as M, OpKind};

use super::Lifter;
use super::operands::Place;
use crate::ir::{Type, Value, effect, value};
use crate::registers::{CARRY, RAX, RBX, RCX, RDX, RSP, Register, ZERO};

pub(super) fn is_locked(instruction: &Instruction) -> bool {
    instruction.has_lock_prefix()
        || instruction.mnemonic() == M::Xchg && instruction.op0_kind() == OpKind::Memory
}

impl Lifter<'_, '_> {
    pub(super) fn is_locked(&self) -> bool {
        is_locked(self.instruction)
    }

    pub(super) fn atomic(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        if self.is_fence() {
            effect!(self, "fence seq_cst");
            return Some(self.set_flags_of_logic(Value::word(0)));
        }
        if matches!(mnemonic, M::Bts | M::Btr | M::Btc) {
            let (place, mask) = self.chosen_bit()?;
            let ((operator, operand), at) = (self.change_of_bit(mask)?, self.pointer_to(place?));
            let old = self.modify(operator, at, operand);
            self.note_taken(at, old, self.binary(operator, old, operand));
            return Some(self.note_bit(old, mask));
        }
        let (at, ty) = (self.pointer_to(self.operand_place()?), Type::Int(self.bits_of(0)));
        let has_operand = self.instruction.op_count() > 1;
        let b = if has_operand { self.get(1)? } else { Value::constant(ty, 1) };
        let with_carry = || self.binary("add", b, self.resize(self.read(CARRY), b.bits()));
        let old = match mnemonic {
            M::Cmpxchg8b | M::Cmpxchg16b => return Some(self.exchange_pair(at, ty.bits() / 2)),
            M::Cmpxchg => {
                let old = self.exchange_if(at, self.low(RAX, b.bits()), b);
                self.note_taken(at, old, self.select(self.finish_comparing(old)?, b, old));
                return Some(());
            }
            M::Xchg => {
                let old = self.modify("xchg", at, b);
                self.note_taken(at, old, b);
                return self.set(1, old);
            }
            M::Add | M::Inc | M::Xadd => self.modify("add", at, b),
            M::Sub | M::Dec => self.modify("sub", at, b),
            M::Adc => self.modify("add", at, with_carry()),
            M::Sbb => self.modify("sub", at, with_carry()),
            M::And => self.modify("and", at, b),
            M::Or => self.modify("or", at, b),
            M::Xor => self.modify("xor", at, b),
            M::Not => self.modify("xor", at, b.like(u64::MAX)),
            _ => return None,
        };
        self.combine(mnemonic, old, b)?;
        if mnemonic == M::Xadd { self.set(1, old) } else { Some(()) }
    }

    /// Compilers add nothing to a word of the stack, which is faster than `mfence`.
    fn is_fence(&self) -> bool {
        let own = self.instruction;
        matches!(own.mnemonic(), M::Or | M::Add)
            && own.try_immediate(1).is_ok_and(|operand| operand == 0)
            && Register::of(own.memory_base()) == Some(RSP)
    }

    fn modify(&self, operator: &str, at: Value, operand: Value) -> Value {
        value!(self, operand.ty, "atomicrmw volatile {operator} {at:#}, {operand:#} seq_cst")
    }

    /// Returns what it found.
    fn exchange_if(&self, at: Value, expected: Value, new: Value) -> Value {
        let ty = new.ty;
        let both =
            value!(self, ty, "cmpxchg volatile {at:#}, {expected:#}, {new:#} seq_cst seq_cst");
        value!(self, ty, "extractvalue {{ {ty}, i1 }} {both}, 0")
    }

    fn exchange_pair(&self, at: Value, bits: u32) {
        let pair = |low, high| self.join(self.low(low, bits), self.low(high, bits));
        let expected = pair(RAX, RDX);
        let old = self.exchange_if(at, expected, pair(RBX, RCX));
        let is_equal = self.compare("eq", old, expected);
        for (register, low) in [(RAX, 0), (RDX, bits)] {
            let found = self.resize(self.field(old, low, bits), 64);
            self.write(register, self.select(is_equal, self.read(register), found));
        }
        self.write(ZERO, is_equal);
    }

    pub(super) fn store_releasing(&self, at: Value, value: Value) {
        effect!(
            self,
            "store atomic volatile {value:#}, {at:#} release, align {}",
            value.bits() / 8
        );
    }

    pub(super) fn load_acquiring(&self, place: Place, ty: Type) -> Value {
        let (at, size) = (self.pointer_to(place), ty.bits() / 8);
        value!(self, ty, "load atomic volatile {ty}, {at:#} acquire, align {size}")
    }
}
