//! Locked instructions. Each is a sequentially consistent atomic, as it is on the processor.

use iced_x86::Mnemonic as M;

use super::Lifter;
use super::bits;
use super::held;
use super::integer;
use crate::ir::{Type, Value, effect, value};
use crate::registers::{CARRY, RAX, RBX, RCX, RDX, RSP, Register, ZERO};

pub(super) fn lift(lifter: &Lifter<'_, '_>) -> Option<()> {
    let mnemonic = lifter.instruction.mnemonic();
    if is_fence(lifter) {
        effect!(lifter, "fence seq_cst");
        return Some(lifter.set_flags_of_logic(Value::word(0)));
    }
    if matches!(mnemonic, M::Bts | M::Btr | M::Btc) {
        let (place, mask) = bits::chosen_bit(lifter)?;
        let ((operator, operand), at) =
            (bits::change_of_bit(lifter, mask)?, lifter.pointer_to(place?));
        let old = modify(lifter, operator, at, operand);
        held::note_taken(lifter, at, old, lifter.binary(operator, old, operand));
        return Some(bits::note_bit(lifter, old, mask));
    }
    let (at, ty) = (lifter.pointer_to(lifter.operand_place()?), Type::Int(lifter.bits_of(0)));
    let has_operand = lifter.instruction.op_count() > 1;
    let b = if has_operand { lifter.get(1)? } else { Value::constant(ty, 1) };
    let with_carry = || lifter.binary("add", b, lifter.resize(lifter.read(CARRY), b.bits()));
    let old = match mnemonic {
        M::Cmpxchg8b | M::Cmpxchg16b => return Some(exchange_pair(lifter, at, ty.bits() / 2)),
        M::Cmpxchg => {
            let old = exchange_if(lifter, at, lifter.low(RAX, b.bits()), b);
            held::note_taken(
                lifter,
                at,
                old,
                lifter.select(integer::finish_comparing(lifter, old)?, b, old),
            );
            return Some(());
        }
        M::Xchg => {
            let old = modify(lifter, "xchg", at, b);
            held::note_taken(lifter, at, old, b);
            return lifter.set(1, old);
        }
        M::Add | M::Inc | M::Xadd => modify(lifter, "add", at, b),
        M::Sub | M::Dec => modify(lifter, "sub", at, b),
        M::Adc => modify(lifter, "add", at, with_carry()),
        M::Sbb => modify(lifter, "sub", at, with_carry()),
        M::And => modify(lifter, "and", at, b),
        M::Or => modify(lifter, "or", at, b),
        M::Xor => modify(lifter, "xor", at, b),
        M::Not => modify(lifter, "xor", at, b.like(u64::MAX)),
        _ => return None,
    };
    integer::combine(lifter, mnemonic, old, b)?;
    if mnemonic == M::Xadd { lifter.set(1, old) } else { Some(()) }
}

/// Compilers add nothing to a word of the stack, which is faster than `mfence`.
fn is_fence(lifter: &Lifter<'_, '_>) -> bool {
    let own = lifter.instruction;
    matches!(own.mnemonic(), M::Or | M::Add)
        && own.try_immediate(1).is_ok_and(|operand| operand == 0)
        && Register::of(own.memory_base()) == Some(RSP)
}

fn modify(lifter: &Lifter<'_, '_>, operator: &str, at: Value, operand: Value) -> Value {
    value!(lifter, operand.ty, "atomicrmw volatile {operator} {at:#}, {operand:#} seq_cst")
}

/// Returns what it found.
fn exchange_if(lifter: &Lifter<'_, '_>, at: Value, expected: Value, new: Value) -> Value {
    let ty = new.ty;
    let both = value!(lifter, ty, "cmpxchg volatile {at:#}, {expected:#}, {new:#} seq_cst seq_cst");
    value!(lifter, ty, "extractvalue {{ {ty}, i1 }} {both}, 0")
}

fn exchange_pair(lifter: &Lifter<'_, '_>, at: Value, bits: u32) {
    let pair = |low, high| lifter.join(lifter.low(low, bits), lifter.low(high, bits));
    let expected = pair(RAX, RDX);
    let old = exchange_if(lifter, at, expected, pair(RBX, RCX));
    let is_equal = lifter.compare("eq", old, expected);
    for (register, low) in [(RAX, 0), (RDX, bits)] {
        let found = lifter.resize(lifter.field(old, low, bits), 64);
        lifter.write(register, lifter.select(is_equal, lifter.read(register), found));
    }
    lifter.write(ZERO, is_equal);
}
