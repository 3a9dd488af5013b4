//! Moves, sums, logic and conditional moves of integers.

use iced_x86::{ConditionCode, Mnemonic as M};

use super::Lifter;
use super::flags::Sum;
use super::operands::Place;
use crate::ir::{BOOL, Type, Value};
use crate::registers::{CARRY, RAX, RDX, Register, Set, ZERO};

impl Lifter<'_, '_> {
    pub(super) fn integer(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        match mnemonic {
            M::Mov | M::Movnti if self.is_memory(0) => self.store_shared(self.get(1)?),
            M::Mov | M::Movzx => self.set(0, self.resize(self.get(1)?, self.bits_of(0))),
            M::Movsx | M::Movsxd => self.set(0, self.sign_extend(self.get(1)?, self.bits_of(0))),
            M::Lea => {
                self.set(0, self.resize(self.to_word(self.taken_address()?), self.bits_of(0)))
            }
            M::Xchg => {
                let (a, b) = (self.get(0)?, self.get(1)?);
                self.set(0, b).and_then(|()| self.set(1, a))
            }
            M::Cbw | M::Cwde | M::Cdqe => {
                let bits =
                    16 << [M::Cbw, M::Cwde, M::Cdqe].iter().position(|&own| own == mnemonic)?;
                Some(self.set_low(RAX, self.sign_extend(self.low(RAX, bits / 2), bits)))
            }
            M::Cwd | M::Cdq | M::Cqo => {
                let bits =
                    16 << [M::Cwd, M::Cdq, M::Cqo].iter().position(|&own| own == mnemonic)?;
                let sign = self.with("ashr", self.low(RAX, bits), u64::from(bits) - 1);
                self.recent.extension.set(Some((self.read_narrow(RAX), sign)));
                Some(self.set_low(RDX, sign))
            }
            // These do not depend on their operand, which may be unwritten.
            M::Xor | M::Sub | M::Sbb if self.has_one_operand_twice() => {
                let zero = Value::zero(Type::Int(self.bits_of(0)));
                self.set(0, self.combine(mnemonic, zero, zero)?)
            }
            M::Cmp => self.combine(mnemonic, self.get(0)?, self.comparable(self.get(1)?)).map(drop),
            M::Test => self.combine(mnemonic, self.get(0)?, self.get(1)?).map(drop),
            M::Add | M::Adc | M::Sub | M::Sbb | M::And | M::Or | M::Xor => {
                let b = self.get(1)?;
                self.update(|a| self.combine(mnemonic, a, b))
            }
            M::Inc | M::Dec | M::Neg | M::Not => {
                self.update(|a| self.combine(mnemonic, a, a.like(1)))
            }
            M::Xadd | M::Cmpxchg => self.exchange(),
            M::Clc | M::Stc => {
                Some(self.write(CARRY, Value::constant(BOOL, (mnemonic == M::Stc).into())))
            }
            M::Cmc => Some(self.write(CARRY, self.not(self.read(CARRY)))),
            M::Lahf => self.set_general(iced_x86::Register::AH, self.flags_word(8)),
            M::Sahf => Some(self.set_flags_word(self.general(iced_x86::Register::AH)?)),
            _ => None,
        }
    }

    fn taken_address(&self) -> Option<Value> {
        Some(match self.operand_place()? {
            Place::Fixed(address) => self.address_of(self.function.image.address_taken(address)),
            place => self.pointer_to(place),
        })
    }

    /// The result of an operation, which also sets its flags. With one operand, `b` is 1.
    pub(super) fn combine(&self, mnemonic: M, a: Value, b: Value) -> Option<Value> {
        let operator = match mnemonic {
            M::Not => return Some(self.not(a)),
            M::Neg => return self.combine(M::Sub, a.like(0), a),
            M::And | M::Test => "and",
            M::Or => "or",
            M::Xor => "xor",
            M::Add | M::Adc | M::Inc | M::Xadd => "add",
            M::Sub | M::Sbb | M::Dec | M::Cmp => "sub",
            _ => return None,
        };
        let mut result = match operator {
            "and" if a == b || self.has_one_operand_twice() => a,
            "xor" | "sub" if a == b => a.like(0),
            "or" if b == b.like(u64::MAX) => b,
            _ => self.binary(operator, a, b),
        };
        if !matches!(operator, "add" | "sub") {
            self.set_flags_of_logic(result);
            return Some(result);
        }
        let carry = matches!(mnemonic, M::Adc | M::Sbb).then(|| self.read(CARRY));
        if let Some(carry) = carry {
            result = self.binary(operator, result, self.resize(carry, a.bits()));
        }
        let flags =
            if matches!(mnemonic, M::Inc | M::Dec) { Set::FLAGS - CARRY } else { Set::FLAGS };
        self.set_flags_of_sum(flags, Sum { subtracts: operator == "sub", a, b, carry, result });
        Some(result)
    }

    /// `xadd` and `cmpxchg` without a lock.
    fn exchange(&self) -> Option<()> {
        let (given, is_sum) = (self.get(1)?, self.instruction.mnemonic() == M::Xadd);
        let whole = Register::of(self.instruction.op0_register());
        let before =
            whole.filter(|_| !is_sum && given.bits() == 32).map(|own| (own, self.read(own)));
        self.update(|old| {
            if is_sum {
                self.set(1, old)?;
                return self.combine(M::Xadd, old, given);
            }
            Some(self.select(self.finish_comparing(old)?, given, old))
        })?;
        // A register that is not replaced keeps its high half.
        if let Some((register, before)) = before {
            let is_replaced = self.read(ZERO);
            self.write(register, self.select(is_replaced, self.read(register), before));
        }
        Some(())
    }

    /// What `cmpxchg` does to the flags and to `rax` when it finds `old`. Returns whether it writes.
    pub(super) fn finish_comparing(&self, old: Value) -> Option<Value> {
        let (before, expected) = (self.read(RAX), self.low(RAX, old.bits()));
        self.combine(M::Cmp, expected, old)?;
        let is_equal = self.compare("eq", expected, old);
        self.set_low(RAX, old);
        self.write(RAX, self.select(is_equal, before, self.read(RAX)));
        Some(is_equal)
    }

    /// `setcc` and `cmovcc`, which are the only others that have a condition.
    pub(super) fn conditional(&self) -> Option<()> {
        let code = self.instruction.condition_code();
        (code != ConditionCode::None).then_some(())?;
        match self.instruction.op_count() {
            1 => self.set(0, self.resize(self.condition(code)?, 8)),
            _ => {
                let (then, otherwise) = (self.get(1)?, self.get(0)?);
                self.set(0, self.select(self.condition(code)?, then, otherwise))
            }
        }
    }
}
