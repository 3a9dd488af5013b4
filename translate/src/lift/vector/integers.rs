//! Arithmetic on vectors of integers.

use iced_x86::{Mnemonic as M, OpKind};

use super::{Lifter, ints};
use crate::ir::{Type, Value, value};

enum Operation {
    Plain(&'static str),
    Intrinsic(&'static str),
    Comparison(&'static str),
    Shift(&'static str),
}

/// Each for lanes of 8, 16, 32 and 64 bits.
const LANEWISE: [(Operation, [M; 4]); 16] = {
    use M::*;
    use Operation::*;
    [
        (Plain("add"), [Paddb, Paddw, Paddd, Paddq]),
        (Plain("sub"), [Psubb, Psubw, Psubd, Psubq]),
        (Plain("mul"), [INVALID, Pmullw, Pmulld, INVALID]),
        (Intrinsic("sadd.sat"), [Paddsb, Paddsw, INVALID, INVALID]),
        (Intrinsic("uadd.sat"), [Paddusb, Paddusw, INVALID, INVALID]),
        (Intrinsic("ssub.sat"), [Psubsb, Psubsw, INVALID, INVALID]),
        (Intrinsic("usub.sat"), [Psubusb, Psubusw, INVALID, INVALID]),
        (Intrinsic("smin"), [Pminsb, Pminsw, Pminsd, INVALID]),
        (Intrinsic("smax"), [Pmaxsb, Pmaxsw, Pmaxsd, INVALID]),
        (Intrinsic("umin"), [Pminub, Pminuw, Pminud, INVALID]),
        (Intrinsic("umax"), [Pmaxub, Pmaxuw, Pmaxud, INVALID]),
        (Comparison("eq"), [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq]),
        (Comparison("sgt"), [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]),
        (Shift("psll"), [INVALID, Psllw, Pslld, Psllq]),
        (Shift("psrl"), [INVALID, Psrlw, Psrld, Psrlq]),
        (Shift("psra"), [INVALID, Psraw, Psrad, INVALID]),
    ]
};

impl Lifter<'_, '_> {
    pub(super) fn packed_integers(&self) -> Option<()> {
        use M::*;
        let signs = |name, ty| {
            let mask = self.call(Type::Int(32), name, &[self.lanes(1, ty)?]);
            self.set(0, mask)
        };
        match self.instruction.mnemonic() {
            Pmuludq => self.by_halves(|a, b| {
                let [a, b] = [a, b].map(|half| self.with("and", half, u32::MAX.into()));
                self.binary("mul", a, b)
            }),
            Pmulhw => self.x86_intrinsic("sse2.pmulh.w", ints(16), ints(16)),
            Pmulhuw => self.x86_intrinsic("sse2.pmulhu.w", ints(16), ints(16)),
            Pmaddwd => self.x86_intrinsic("sse2.pmadd.wd", ints(16), ints(32)),
            Psadbw => self.x86_intrinsic("sse2.psad.bw", ints(8), ints(64)),
            Pavgb => self.x86_intrinsic("sse2.pavg.b", ints(8), ints(8)),
            Pavgw => self.x86_intrinsic("sse2.pavg.w", ints(16), ints(16)),
            Packsswb => self.x86_intrinsic("sse2.packsswb.128", ints(16), ints(8)),
            Packuswb => self.x86_intrinsic("sse2.packuswb.128", ints(16), ints(8)),
            Packssdw => self.x86_intrinsic("sse2.packssdw.128", ints(32), ints(16)),
            Pmovmskb => signs("llvm.x86.sse2.pmovmskb.128", ints(8)),
            Movmskps => signs("llvm.x86.sse.movmsk.ps", Type::Floats(4, 32)),
            Movmskpd => signs("llvm.x86.sse2.movmsk.pd", Type::Floats(2, 64)),
            mnemonic => {
                let (operation, bits) = LANEWISE.iter().find_map(|(operation, forms)| {
                    Some((operation, 8 << forms.iter().position(|&form| form == mnemonic)?))
                })?;
                self.lanewise(operation, bits)
            }
        }
    }

    fn lanewise(&self, operation: &Operation, bits: u32) -> Option<()> {
        let ty = ints(bits);
        let both = || Some([self.lanes(0, ty)?, self.lanes(1, ty)?]);
        let result = match *operation {
            Operation::Plain(operator) => both().map(|[a, b]| self.binary(operator, a, b))?,
            Operation::Intrinsic(name) => self.intrinsic(name, &both()?),
            Operation::Comparison(predicate) => {
                both().map(|[a, b]| self.cast("sext", self.compare(predicate, a, b), ty))?
            }
            Operation::Shift(name) if self.instruction.op1_kind() == OpKind::Immediate8 => {
                self.shift_lanes(name, self.lanes(0, ty)?, bits)
            }
            Operation::Shift(name) => {
                let letter = ["w", "d", "q"][bits as usize / 32];
                return self.x86_intrinsic(&format!("sse2.{name}.{letter}"), ty, ty);
            }
        };
        self.set_lanes(result)
    }

    fn shift_lanes(&self, name: &str, a: Value, bits: u32) -> Value {
        let (operator, count) = match name {
            "psra" => ("ashr", self.selector().min(bits - 1)),
            _ if self.selector() >= bits => return Value::zero(a.ty),
            _ => (if name == "psll" { "shl" } else { "lshr" }, self.selector()),
        };
        value!(self, a.ty, "{operator} {a:#}, splat (i{bits} {count})")
    }

    /// One that takes the destination and the source.
    pub(super) fn x86_intrinsic(&self, name: &str, from: Type, to: Type) -> Option<()> {
        let arguments = [self.lanes(0, from)?, self.lanes(1, from)?];
        self.set_lanes(self.call(to, &format!("llvm.x86.{name}"), &arguments))
    }
}
