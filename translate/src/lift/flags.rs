//! The status flags, and the conditions that read them.

use std::rc::Rc;

use iced_x86::ConditionCode;

use super::Lifter;
use crate::block::{Block, Held};
use crate::ir::{BOOL, Type, Value};
use crate::registers::{ADJUST, CARRY, FLAGS, OVERFLOW, PARITY, Register, SIGN, Set, ZERO};

/// Each flag's place in `rflags`.
const PLACES: [(Register, u32); 6] =
    [(CARRY, 0), (PARITY, 2), (ADJUST, 4), (ZERO, 6), (SIGN, 7), (OVERFLOW, 11)];
/// The reserved bit, and the one that allows interrupts.
const ALWAYS_SET: u64 = 0x202;

/// A flag that follows from the result alone. The others are clear.
pub(super) fn of_result(block: &Block, flag: Register, result: Value) -> Value {
    match flag {
        ZERO => block.is("eq", result, 0),
        SIGN => block.is("slt", result, 0),
        PARITY => block.not(block.resize(block.intrinsic("ctpop", &[block.resize(result, 8)]), 1)),
        _ => Value::zero(BOOL),
    }
}

/// An addition or a subtraction.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub subtracts: bool,
    pub a: Value,
    pub b: Value,
    pub carry: Option<Value>,
    pub result: Value,
}

impl Sum {
    fn flag(self, block: &Block, flag: Register) -> Value {
        let Sum { subtracts, a, b, carry, result } = self;
        let xor = |x, y| block.binary("xor", x, y);
        match flag {
            CARRY => {
                let (low, high) = if subtracts { (a, b) } else { (result, a) };
                let wraps = block.compare("ult", low, high);
                carry.map_or(wraps, |own| block.select(own, block.compare("ule", low, high), wraps))
            }
            OVERFLOW => {
                let other = if subtracts { xor(a, b) } else { xor(b, result) };
                block.is("slt", block.binary("and", xor(a, result), other), 0)
            }
            ADJUST => block.field(xor(xor(a, b), result), 4, 1),
            _ => of_result(block, flag, result),
        }
    }
}

impl Lifter<'_, '_> {
    pub(super) fn set_flags(
        &self,
        flags: Set,
        recipe: impl Fn(&Block, Register) -> Value + 'static,
    ) {
        let recipe = Held::Later(Rc::new(recipe));
        flags.iter().for_each(|flag| self.hold(flag, recipe.clone()));
    }

    /// The same, unless `count` is zero.
    pub(super) fn set_flags_if(
        &self,
        count: Value,
        flags: Set,
        recipe: impl Fn(&Block, Register) -> Value + 'static,
    ) {
        match count.as_constant() {
            Some(0) => {}
            Some(_) => self.set_flags(flags, recipe),
            None => {
                let earlier = FLAGS.map(|flag| self.held(flag));
                let either = Held::Later(Rc::new(move |block, flag| {
                    let old = block.work_out(&earlier[flag.index() - CARRY.index()], flag);
                    block.select(block.is("eq", count, 0), old, recipe(block, flag))
                }));
                flags.iter().for_each(|flag| self.amend(flag, either.clone()));
            }
        }
    }

    pub(super) fn set_flags_of_sum(&self, flags: Set, sum: Sum) {
        self.set_flags(flags, move |block, flag| sum.flag(block, flag));
        if sum.subtracts && sum.carry.is_none() && flags == Set::FLAGS {
            self.comparison.set(Some((sum.a, sum.b)));
        }
    }

    pub(super) fn set_flags_of_logic(&self, result: Value) {
        self.set_flags(Set::FLAGS, move |block, flag| of_result(block, flag, result));
        self.comparison.set(Some((result, result.like(0))));
    }

    /// As `ucomisd` and `fucomi` set them.
    pub(super) fn set_flags_of_floats(&self, a: Value, b: Value) {
        self.set_flags(Set::FLAGS, move |block, flag| match flag {
            ZERO => block.compare("ueq", a, b),
            PARITY => block.compare("uno", a, b),
            CARRY => block.compare("ult", a, b),
            _ => Value::zero(BOOL),
        });
        self.comparison.set(Some((a, b)));
    }

    /// The low `bits` of `rflags`.
    pub(super) fn flags_word(&self, bits: u32) -> Value {
        let start = Value::constant(Type::Int(bits), ALWAYS_SET);
        let places = PLACES.iter().filter(|own| own.1 < bits);
        places.fold(start, |word, &(flag, place)| self.deposit(word, self.read(flag), place))
    }

    pub(super) fn set_flags_word(&self, word: Value) {
        for &(flag, place) in PLACES.iter().filter(|own| own.1 < word.bits()) {
            self.write(flag, self.field(word, place, 1));
        }
    }

    pub(super) fn condition(&self, code: ConditionCode) -> Option<Value> {
        use ConditionCode as C;
        if let Some((a, b)) = self.comparison.get()
            && let Some(predicate) = predicate_of(code, a.ty, b.as_constant() == Some(0))
        {
            return Some(self.compare(predicate, a, b));
        }
        let is_less = || self.binary("xor", self.read(SIGN), self.read(OVERFLOW));
        let holds = match code {
            C::o | C::no => self.read(OVERFLOW),
            C::b | C::ae => self.read(CARRY),
            C::e | C::ne => self.read(ZERO),
            C::be | C::a => self.binary("or", self.read(CARRY), self.read(ZERO)),
            C::s | C::ns => self.read(SIGN),
            C::p | C::np => self.read(PARITY),
            C::l | C::ge => is_less(),
            C::le | C::g => self.binary("or", is_less(), self.read(ZERO)),
            _ => return None,
        };
        let is_negated =
            matches!(code, C::no | C::ae | C::ne | C::a | C::ns | C::np | C::ge | C::g);
        Some(if is_negated { self.is("eq", holds, 0) } else { holds })
    }
}

/// The comparison that a condition stands for, right after its operands were compared.
fn predicate_of(code: ConditionCode, ty: Type, is_with_zero: bool) -> Option<&'static str> {
    use ConditionCode as C;
    Some(match (code, matches!(ty, Type::Float(_))) {
        (C::b, _) => "ult",
        (C::be, _) => "ule",
        (C::a, true) => "ogt",
        (C::ae, true) => "oge",
        (_, true) => return None,
        (C::a, _) => "ugt",
        (C::ae, _) => "uge",
        (C::e, _) => "eq",
        (C::ne, _) => "ne",
        (C::l, _) => "slt",
        (C::le, _) => "sle",
        (C::g, _) => "sgt",
        (C::ge, _) => "sge",
        (C::s, _) if is_with_zero => "slt",
        (C::ns, _) if is_with_zero => "sge",
        _ => return None,
    })
}
