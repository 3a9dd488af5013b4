//! Conversions between integers, `float` and `double`.

use iced_x86::Mnemonic as M;

use super::{Lifter, ints};
use crate::ir::{Type, Value, value};

const SINGLE: Type = Type::Float(32);
const DOUBLE: Type = Type::Float(64);
const SINGLES: Type = Type::Floats(4, 32);
const DOUBLES: Type = Type::Floats(2, 64);

impl Lifter<'_, '_> {
    pub(super) fn conversion(&self) -> Option<()> {
        use M::*;
        let low_two = |ty| self.lanes(1, ty).map(|all| self.pick(all, all, 0..2));
        let packed = |name, from, to| {
            let name = format!("llvm.x86.sse2.{name}");
            self.set_lanes(self.call(to, &name, &[self.lanes(1, from)?]))
        };
        match self.instruction.mnemonic() {
            Cvtsi2ss => self.set_scalar(self.cast("sitofp", self.get(1)?, SINGLE)),
            Cvtsi2sd => self.set_scalar(self.cast("sitofp", self.get(1)?, DOUBLE)),
            Cvtss2sd => self.set_scalar(self.cast("fpext", self.scalar(1, SINGLE)?, DOUBLE)),
            Cvtsd2ss => self.set_scalar(self.cast("fptrunc", self.scalar(1, DOUBLE)?, SINGLE)),
            Cvttss2si => self.set_integer(self.scalar(1, SINGLE)?),
            Cvttsd2si => self.set_integer(self.scalar(1, DOUBLE)?),
            Cvtss2si => self.set_integer(self.intrinsic("rint", &[self.scalar(1, SINGLE)?])),
            Cvtsd2si => self.set_integer(self.intrinsic("rint", &[self.scalar(1, DOUBLE)?])),
            Cvtdq2ps => self.set_lanes(self.cast("sitofp", self.lanes(1, ints(32))?, SINGLES)),
            Cvtdq2pd => self.set_lanes(self.cast("sitofp", low_two(ints(32))?, DOUBLES)),
            Cvtps2pd => self.set_lanes(self.cast("fpext", low_two(SINGLES)?, DOUBLES)),
            Cvtpd2ps => packed("cvtpd2ps", DOUBLES, SINGLES),
            Cvtps2dq => packed("cvtps2dq", SINGLES, ints(32)),
            Cvttps2dq => packed("cvttps2dq", SINGLES, ints(32)),
            Cvtpd2dq => packed("cvtpd2dq", DOUBLES, ints(32)),
            Cvttpd2dq => packed("cvttpd2dq", DOUBLES, ints(32)),
            _ => None,
        }
    }

    fn set_integer(&self, number: Value) -> Option<()> {
        self.set(0, self.truncate(number, self.bits_of(0)))
    }

    /// What is out of range becomes the least integer.
    pub(in crate::lift) fn truncate(&self, number: Value, bits: u32) -> Value {
        let (ty, from) = (Type::Int(bits), number.bits());
        let least = Value::constant(ty, 1 << (bits - 1));
        // The conversion saturates, which is right only for what is too negative.
        let fits = self.compare(
            "olt",
            number,
            value!(self, number.ty, "uitofp {least:#} to {}", number.ty),
        );
        self.select(
            fits,
            self.call(ty, &format!("llvm.fptosi.sat.i{bits}.f{from}"), &[number]),
            least,
        )
    }
}
