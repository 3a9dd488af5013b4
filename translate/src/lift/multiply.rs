//! Products and quotients.

use std::rc::Rc;

use iced_x86::Mnemonic as M;

use super::Lifter;
use super::flags::of_result;
use crate::block::{Block, Held};
use crate::ir::Value;
use crate::registers::{CARRY, OVERFLOW, RAX, RDX, Set};

fn widen(block: &Block, value: Value, is_signed: bool) -> Value {
    let bits = 2 * value.bits();
    if is_signed { block.sign_extend(value, bits) } else { block.resize(value, bits) }
}

fn whole_product(block: &Block, a: Value, b: Value, is_signed: bool) -> Value {
    block.binary("mul", widen(block, a, is_signed), widen(block, b, is_signed))
}

impl Lifter<'_, '_> {
    pub(super) fn multiply(&self) -> Option<()> {
        match (self.instruction.mnemonic(), self.instruction.op_count()) {
            (M::Imul, count @ 2..) => {
                self.set(0, self.product(self.get(count - 2)?, self.get(count - 1)?, true))
            }
            (mnemonic @ (M::Mul | M::Imul), _) => {
                let (b, is_signed) = (self.get(0)?, mnemonic == M::Imul);
                let (a, bits) = (self.low(RAX, b.bits()), b.bits());
                let low = self.product(a, b, is_signed);
                let high = move |block: &Block, _| {
                    block.field(whole_product(block, a, b, is_signed), bits, bits)
                };
                match bits {
                    32.. => {
                        self.write(RAX, low);
                        self.hold(RDX, Held::Later(Rc::new(high)));
                    }
                    _ => self.set_pair(low, high(self, RDX)),
                }
                Some(())
            }
            (mnemonic @ (M::Div | M::Idiv), _) => {
                Some(self.divide(self.get(0)?, mnemonic == M::Idiv))
            }
            _ => None,
        }
    }

    /// Its low half.
    fn product(&self, a: Value, b: Value, is_signed: bool) -> Value {
        let low = self.binary("mul", a, b);
        self.set_flags(Set::FLAGS, move |block, flag| match flag {
            CARRY | OVERFLOW => {
                let whole = whole_product(block, a, b, is_signed);
                block.compare("ne", whole, widen(block, low, is_signed))
            }
            _ => of_result(block, flag, low),
        });
        low
    }

    fn set_pair(&self, low: Value, high: Value) {
        if low.bits() == 8 {
            return self.set_low(RAX, self.join(low, high));
        }
        self.set_low(RAX, low);
        self.set_low(RDX, high);
    }

    fn divide(&self, divisor: Value, is_signed: bool) {
        let bits = divisor.bits();
        let low = self.low(RAX, bits);
        let high = if bits == 8 { self.field(self.read(RAX), 8, 8) } else { self.low(RDX, bits) };
        let is_narrow = match is_signed {
            true => self.recent.extension.get() == Some((self.read_narrow(RAX), high)),
            false => high.as_constant() == Some(0),
        };
        let (a, b) = match is_narrow {
            true => (low, divisor),
            false => (self.join(low, high), widen(self, divisor, is_signed)),
        };
        let [over, modulo] = if is_signed { ["sdiv", "srem"] } else { ["udiv", "urem"] };
        let whole = self.binary(over, a, b);
        let quotient = self.resize(whole, bits);
        // A division faults whether or not its result is used.
        self.keep(quotient);
        if !is_narrow {
            self.stop_if(
                self.compare("ne", widen(self, quotient, is_signed), whole),
                "a division whose quotient does not fit",
            );
        }
        self.set_pair(quotient, self.resize(self.binary(modulo, a, b), bits));
        self.set_flags_of_logic(quotient);
    }
}
