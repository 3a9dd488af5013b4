//! Moves, sums, logic and conditional moves of integers.

use iced_x86::{ConditionCode, Mnemonic as M};

use super::Lifter;
use super::flags::Sum;
use super::held;
use super::operands::Place;
use super::sides;
use crate::ir::{BOOL, Type, Value};
use crate::registers::{CARRY, RAX, RDX, Register, Set, ZERO};

pub(super) fn lift(lifter: &Lifter<'_, '_>) -> Option<()> {
    let mnemonic = lifter.instruction.mnemonic();
    match mnemonic {
        M::Mov | M::Movnti if lifter.is_memory(0) => held::store_shared(lifter, lifter.get(1)?),
        M::Mov | M::Movzx => lifter.set(0, lifter.resize(lifter.get(1)?, lifter.bits_of(0))),
        M::Movsx | M::Movsxd => {
            lifter.set(0, lifter.sign_extend(lifter.get(1)?, lifter.bits_of(0)))
        }
        M::Lea => {
            lifter.set(0, lifter.resize(lifter.to_word(taken_address(lifter)?), lifter.bits_of(0)))
        }
        M::Xchg => {
            let (a, b) = (lifter.get(0)?, lifter.get(1)?);
            lifter.set(0, b).and_then(|()| lifter.set(1, a))
        }
        M::Cbw | M::Cwde | M::Cdqe => {
            let bits = 16 << [M::Cbw, M::Cwde, M::Cdqe].iter().position(|&own| own == mnemonic)?;
            Some(lifter.set_low(RAX, lifter.sign_extend(lifter.low(RAX, bits / 2), bits)))
        }
        M::Cwd | M::Cdq | M::Cqo => {
            let bits = 16 << [M::Cwd, M::Cdq, M::Cqo].iter().position(|&own| own == mnemonic)?;
            let sign = lifter.with("ashr", lifter.low(RAX, bits), u64::from(bits) - 1);
            lifter.recent.extension.set(Some((lifter.read_narrow(RAX), sign)));
            Some(lifter.set_low(RDX, sign))
        }
        // These do not depend on their operand, which may be unwritten.
        M::Xor | M::Sub | M::Sbb if lifter.has_one_operand_twice() => {
            let zero = Value::zero(Type::Int(lifter.bits_of(0)));
            lifter.set(0, combine(lifter, mnemonic, zero, zero)?)
        }
        M::Cmp => {
            combine(lifter, mnemonic, lifter.get(0)?, sides::comparable(lifter, lifter.get(1)?))
                .map(drop)
        }
        M::Test => combine(lifter, mnemonic, lifter.get(0)?, lifter.get(1)?).map(drop),
        M::Add | M::Adc | M::Sub | M::Sbb | M::And | M::Or | M::Xor => {
            let b = lifter.get(1)?;
            lifter.update(|a| combine(lifter, mnemonic, a, b))
        }
        M::Inc | M::Dec | M::Neg | M::Not => {
            lifter.update(|a| combine(lifter, mnemonic, a, a.like(1)))
        }
        M::Xadd | M::Cmpxchg => exchange(lifter),
        M::Clc | M::Stc => {
            Some(lifter.write(CARRY, Value::constant(BOOL, (mnemonic == M::Stc).into())))
        }
        M::Cmc => Some(lifter.write(CARRY, lifter.not(lifter.read(CARRY)))),
        M::Lahf => lifter.set_general(iced_x86::Register::AH, lifter.flags_word(8)),
        M::Sahf => Some(lifter.set_flags_word(lifter.general(iced_x86::Register::AH)?)),
        _ => None,
    }
}

fn taken_address(lifter: &Lifter<'_, '_>) -> Option<Value> {
    Some(match lifter.operand_place()? {
        Place::Fixed(address) => lifter.address_of(lifter.function.image.address_taken(address)),
        place => lifter.pointer_to(place),
    })
}

/// The result of an operation, which also sets its flags. With one operand, `b` is 1.
pub(super) fn combine(lifter: &Lifter<'_, '_>, mnemonic: M, a: Value, b: Value) -> Option<Value> {
    let operator = match mnemonic {
        M::Not => return Some(lifter.not(a)),
        M::Neg => return combine(lifter, M::Sub, a.like(0), a),
        M::And | M::Test => "and",
        M::Or => "or",
        M::Xor => "xor",
        M::Add | M::Adc | M::Inc | M::Xadd => "add",
        M::Sub | M::Sbb | M::Dec | M::Cmp => "sub",
        _ => return None,
    };
    let mut result = match operator {
        "and" if a == b || lifter.has_one_operand_twice() => a,
        "xor" | "sub" if a == b => a.like(0),
        "or" if b == b.like(u64::MAX) => b,
        _ => lifter.binary(operator, a, b),
    };
    if !matches!(operator, "add" | "sub") {
        lifter.set_flags_of_logic(result);
        return Some(result);
    }
    let carry = matches!(mnemonic, M::Adc | M::Sbb).then(|| lifter.read(CARRY));
    if let Some(carry) = carry {
        result = lifter.binary(operator, result, lifter.resize(carry, a.bits()));
    }
    let flags = if matches!(mnemonic, M::Inc | M::Dec) { Set::FLAGS - CARRY } else { Set::FLAGS };
    lifter.set_flags_of_sum(flags, Sum { subtracts: operator == "sub", a, b, carry, result });
    Some(result)
}

/// `xadd` and `cmpxchg` without a lock.
fn exchange(lifter: &Lifter<'_, '_>) -> Option<()> {
    let (given, is_sum) = (lifter.get(1)?, lifter.instruction.mnemonic() == M::Xadd);
    let whole = Register::of(lifter.instruction.op0_register());
    let before = whole.filter(|_| !is_sum && given.bits() == 32).map(|own| (own, lifter.read(own)));
    lifter.update(|old| {
        if is_sum {
            lifter.set(1, old)?;
            return combine(lifter, M::Xadd, old, given);
        }
        Some(lifter.select(finish_comparing(lifter, old)?, given, old))
    })?;
    // A register that is not replaced keeps its high half.
    if let Some((register, before)) = before {
        let is_replaced = lifter.read(ZERO);
        lifter.write(register, lifter.select(is_replaced, lifter.read(register), before));
    }
    Some(())
}

/// What `cmpxchg` does to the flags and to `rax` when it finds `old`. Returns whether it writes.
pub(super) fn finish_comparing(lifter: &Lifter<'_, '_>, old: Value) -> Option<Value> {
    let (before, expected) = (lifter.read(RAX), lifter.low(RAX, old.bits()));
    combine(lifter, M::Cmp, expected, old)?;
    let is_equal = lifter.compare("eq", expected, old);
    lifter.set_low(RAX, old);
    lifter.write(RAX, lifter.select(is_equal, before, lifter.read(RAX)));
    Some(is_equal)
}

/// `setcc` and `cmovcc`, which are the only others that have a condition.
pub(super) fn conditional(lifter: &Lifter<'_, '_>) -> Option<()> {
    let code = lifter.instruction.condition_code();
    (code != ConditionCode::None).then_some(())?;
    match lifter.instruction.op_count() {
        1 => lifter.set(0, lifter.resize(lifter.condition(code)?, 8)),
        _ => {
            let (then, otherwise) = (lifter.get(1)?, lifter.get(0)?);
            lifter.set(0, lifter.select(lifter.condition(code)?, then, otherwise))
        }
    }
}
