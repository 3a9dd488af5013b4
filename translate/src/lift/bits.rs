//! Tests, searches and counts of bits.

use iced_x86::{Mnemonic as M, OpKind};

use super::Lifter;
use super::operands::Place;
use crate::ir::{BOOL, Type, Value};
use crate::registers::{CARRY, Register, Set, ZERO};

impl Lifter<'_, '_> {
    pub(super) fn bits(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        match mnemonic {
            M::Bswap if self.bits_of(0) >= 32 => {
                self.update(|a| Some(self.intrinsic("bswap", &[a])))
            }
            M::Bsf | M::Bsr => {
                let a = self.get(1)?;
                let found = match mnemonic {
                    M::Bsf => self.count("cttz", a),
                    _ => self.with("xor", self.count("ctlz", a), u64::from(a.bits()) - 1),
                };
                // Processors leave the whole register alone if there is no such bit.
                let register = Register::of(self.instruction.op0_register())?;
                let before = self.read(register);
                self.set(0, found)?;
                self.write(register, self.select(self.is("eq", a, 0), before, self.read(register)));
                Some(self.set_flags_of_logic(a))
            }
            M::Tzcnt | M::Lzcnt | M::Popcnt => {
                let a = self.get(1)?;
                let count = match mnemonic {
                    M::Popcnt => self.intrinsic("ctpop", &[a]),
                    _ => self.count(if mnemonic == M::Tzcnt { "cttz" } else { "ctlz" }, a),
                };
                self.set_flags(Set::FLAGS, move |block, flag| match flag {
                    ZERO => block.is("eq", count, 0),
                    CARRY if mnemonic != M::Popcnt => block.is("eq", a, 0),
                    _ => Value::zero(BOOL),
                });
                self.set(0, count)
            }
            M::Bt | M::Bts | M::Btr | M::Btc => {
                let (place, mask) = self.chosen_bit()?;
                let old = place.map_or_else(|| self.get(0), |own| self.load_at(own, mask.ty))?;
                self.note_bit(old, mask);
                let Some((operator, operand)) = self.change_of_bit(mask) else { return Some(()) };
                let new = self.binary(operator, old, operand);
                place.map_or_else(|| self.set(0, new), |own| self.store_at(own, new))
            }
            _ => None,
        }
    }

    fn count(&self, intrinsic: &str, a: Value) -> Value {
        self.intrinsic(intrinsic, &[a, Value::zero(BOOL)])
    }

    /// The word in memory that `bt` and its kin work on, if it is there, and the mask of their bit.
    pub(super) fn chosen_bit(&self) -> Option<(Option<Place>, Value)> {
        let (number, bits) = (self.get(1)?, self.bits_of(0));
        let one = Value::constant(Type::Int(bits), 1);
        let mask = self.binary("shl", one, self.with("and", number, u64::from(bits) - 1));
        let place = if self.is_memory(0) { Some(self.operand_place()?) } else { None };
        // A number in a register can reach beyond the word.
        let Some(first) = place.filter(|_| self.instruction.op1_kind() == OpKind::Register) else {
            return Some((place, mask));
        };
        let bytes = self.with("ashr", self.sign_extend(number, 64), 3);
        let offset = self.with("and", bytes, u64::from(bits / 8).wrapping_neg());
        let address = self.binary("add", self.to_word(self.pointer_to(first)), offset);
        Some((Some(Place::Pointer(self.to_pointer(address))), mask))
    }

    pub(super) fn note_bit(&self, old: Value, mask: Value) {
        self.write(CARRY, self.is("ne", self.binary("and", old, mask), 0));
    }

    /// The operator and the operand that change the bit, unless it is only tested.
    pub(super) fn change_of_bit(&self, mask: Value) -> Option<(&'static str, Value)> {
        match self.instruction.mnemonic() {
            M::Bts => Some(("or", mask)),
            M::Btr => Some(("and", self.not(mask))),
            M::Btc => Some(("xor", mask)),
            _ => None,
        }
    }
}
