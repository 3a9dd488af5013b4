//! Moves and bitwise logic, which work on whole words.

use iced_x86::Mnemonic as M;

use super::Lifter;
use crate::ir::{Type, Value, WORD};

impl Lifter<'_, '_> {
    pub(super) fn vector_move(&self) -> Option<()> {
        use M::*;
        let (mnemonic, zero) = (self.instruction.mnemonic(), Value::word(0));
        match mnemonic {
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Lddqu | Movntps | Movntpd
            | Movntdq => self.set_halves(0, self.halves(1)?),
            Movd | Movq | Movss | Movsd => {
                let value = self
                    .scalar(1, Type::Int(if matches!(mnemonic, Movd | Movss) { 32 } else { 64 }))?;
                match self.registers_of(0) {
                    None => self.set(0, value),
                    Some(_) if matches!(mnemonic, Movss | Movsd) && !self.is_memory(1) => {
                        self.set_scalar(value)
                    }
                    Some(_) => self.set_halves(0, [value, zero]),
                }
            }
            Movlps | Movlpd => self.set_half(0, 0, self.half(1, 0)?),
            Movhps | Movhpd if self.is_memory(0) => self.set_half(0, 0, self.half(1, 1)?),
            Movhps | Movhpd | Movlhps => self.set_half(0, 1, self.half(1, 0)?),
            Movhlps => self.set_half(0, 0, self.half(1, 1)?),
            Movddup => self.set_halves(0, [self.scalar(1, WORD)?; 2]),
            // These do not depend on their operand, which may be unwritten.
            Pxor | Xorps | Xorpd if self.has_one_operand_twice() => self.set_halves(0, [zero; 2]),
            Pcmpeqb | Pcmpeqw | Pcmpeqd if self.has_one_operand_twice() => {
                self.set_halves(0, [Value::word(u64::MAX); 2])
            }
            Pxor | Xorps | Xorpd => self.by_halves(|a, b| self.binary("xor", a, b)),
            Por | Orps | Orpd => self.by_halves(|a, b| self.binary("or", a, b)),
            Pand | Andps | Andpd => self.by_halves(|a, b| self.binary("and", a, b)),
            Pandn | Andnps | Andnpd => self.by_halves(|a, b| self.binary("and", self.not(a), b)),
            Pextrb | Pextrw | Pextrd | Pextrq => {
                let (register, low, bits) = self.chosen_lane(1)?;
                self.set(
                    0,
                    self.resize(self.field(self.read(register), low, bits), self.bits_of(0)),
                )
            }
            Pinsrb | Pinsrw | Pinsrd | Pinsrq => {
                let (register, low, bits) = self.chosen_lane(0)?;
                let lane = self.resize(self.get(1)?, bits);
                Some(self.write(register, self.deposit(self.read(register), lane, low)))
            }
            _ => None,
        }
    }

    pub(super) fn by_halves(&self, combine: impl Fn(Value, Value) -> Value) -> Option<()> {
        let (a, b) = (self.halves(0)?, self.halves(1)?);
        self.set_halves(0, [0, 1].map(|half| combine(a[half], b[half])))
    }

    /// The half that it is in, its first bit there, and its width.
    fn chosen_lane(&self, operand: u32) -> Option<(crate::registers::Register, u32, u32)> {
        let bits = match self.instruction.mnemonic() {
            M::Pextrb | M::Pinsrb => 8,
            M::Pextrw | M::Pinsrw => 16,
            M::Pextrd | M::Pinsrd => 32,
            _ => 64,
        };
        let low = self.selector() * bits % 128;
        Some((self.registers_of(operand)?[low as usize / 64], low % 64, bits))
    }
}
