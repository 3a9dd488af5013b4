//! Arithmetic and comparisons of `float` and `double`.

use iced_x86::Mnemonic as M;

use super::Lifter;
use crate::ir::{Type, Value, value};

/// Each operation, for one `float`, one `double`, four and two.
const OPERATIONS: [(&str, [M; 4]); 8] = [
    ("fadd", [M::Addss, M::Addsd, M::Addps, M::Addpd]),
    ("fsub", [M::Subss, M::Subsd, M::Subps, M::Subpd]),
    ("fmul", [M::Mulss, M::Mulsd, M::Mulps, M::Mulpd]),
    ("fdiv", [M::Divss, M::Divsd, M::Divps, M::Divpd]),
    ("min", [M::Minss, M::Minsd, M::Minps, M::Minpd]),
    ("max", [M::Maxss, M::Maxsd, M::Maxps, M::Maxpd]),
    ("sqrt", [M::Sqrtss, M::Sqrtsd, M::Sqrtps, M::Sqrtpd]),
    ("cmp", [M::Cmpss, M::Cmpsd, M::Cmpps, M::Cmppd]),
];
const TYPES: [Type; 4] =
    [Type::Float(32), Type::Float(64), Type::Floats(4, 32), Type::Floats(2, 64)];
/// By the low bits of the immediate.
const PREDICATES: [&str; 8] = ["oeq", "olt", "ole", "uno", "une", "uge", "ugt", "ord"];

impl Lifter<'_, '_> {
    pub(super) fn float_arithmetic(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        if let M::Comiss | M::Ucomiss | M::Comisd | M::Ucomisd = mnemonic {
            let ty = Type::Float(if matches!(mnemonic, M::Comiss | M::Ucomiss) { 32 } else { 64 });
            return Some(self.set_flags_of_floats(self.scalar(0, ty)?, self.scalar(1, ty)?));
        }
        let (operation, ty) = OPERATIONS.iter().find_map(|(operation, forms)| {
            Some((*operation, TYPES[forms.iter().position(|&form| form == mnemonic)?]))
        })?;
        let is_scalar = matches!(ty, Type::Float(_));
        let get =
            |operand| if is_scalar { self.scalar(operand, ty) } else { self.lanes(operand, ty) };
        let b = get(1)?;
        let result = match operation {
            "sqrt" => self.square_root(b),
            "min" | "max" => {
                let a = get(0)?;
                self.select(
                    self.compare(if operation == "min" { "olt" } else { "ogt" }, a, b),
                    a,
                    b,
                )
            }
            "cmp" => {
                let holds = self.compare(PREDICATES[self.selector() as usize % 8], get(0)?, b);
                let mask = match ty {
                    Type::Floats(lanes, bits) => Type::Ints(lanes, bits),
                    _ => Type::Int(ty.bits()),
                };
                self.cast("sext", holds, mask)
            }
            _ => self.binary(operation, get(0)?, b),
        };
        if is_scalar { self.set_scalar(result) } else { self.set_lanes(result) }
    }

    /// The model's function would set `errno` for a negative number, so it is never given one.
    pub(in crate::lift) fn square_root(&self, a: Value) -> Value {
        let zero = Value::zero(a.ty);
        let is_negative = self.compare("olt", a, zero);
        let root = self.intrinsic("sqrt", &[self.select(is_negative, zero, a)]);
        let invalid = value!(self, a.ty, "fdiv {root:#}, {root}");
        self.select(is_negative, invalid, root)
    }
}
