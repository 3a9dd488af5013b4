//! The x87's arithmetic. Its transcendental functions differ between processors, and are left out.

use iced_x86::Mnemonic as M;

use super::Lifter;
use crate::ir::{EXTENDED, value};

/// Each operator, whether its operands are swapped, and its plain, popping and integer forms.
const OPERATIONS: [(&str, bool, [M; 3]); 6] = [
    ("fadd", false, [M::Fadd, M::Faddp, M::Fiadd]),
    ("fmul", false, [M::Fmul, M::Fmulp, M::Fimul]),
    ("fsub", false, [M::Fsub, M::Fsubp, M::Fisub]),
    ("fsub", true, [M::Fsubr, M::Fsubrp, M::Fisubr]),
    ("fdiv", false, [M::Fdiv, M::Fdivp, M::Fidiv]),
    ("fdiv", true, [M::Fdivr, M::Fdivrp, M::Fidivr]),
];

impl Lifter<'_, '_> {
    pub(super) fn x87_arithmetic(&self) -> Option<()> {
        let mnemonic = self.instruction.mnemonic();
        let result = match mnemonic {
            M::Fchs => value!(self, EXTENDED, "fneg {:#}", self.st(0)),
            M::Fabs => self.intrinsic("fabs", &[self.st(0)]),
            M::Frndint => self.rounded(self.st(0)),
            M::Fsqrt => {
                self.check_rounding();
                self.square_root(self.st(0))
            }
            _ => {
                let (operator, is_swapped, forms) =
                    OPERATIONS.iter().find(|own| own.2.contains(&mnemonic))?;
                let to = if self.is_memory(0) { 0 } else { self.st_number(0) };
                let (a, b) = (self.st(to), self.last_float_operand()?);
                let (a, b) = if *is_swapped { (b, a) } else { (a, b) };
                self.check_rounding();
                self.set_st(to, self.binary(operator, a, b));
                return Some(self.pop_floats((mnemonic == forms[1]).into()));
            }
        };
        Some(self.set_st(0, result))
    }
}
