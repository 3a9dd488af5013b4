//! Machine code for the operations of [`crate::number`]. Where those are unusual, as for a division
//! by zero or the bits of a NaN, the code exits, and leaves the answer to the interpreter.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::FunctionBuilder;

use super::path::{add, constant};
use crate::number::wide::WideKind;
use crate::number::{
    BitOp, Conversion, FloatFormat, FloatOp, FloatPredicate, IntOp, Number, Predicate, mask,
};
use crate::program::{Address, Op, Slot, Wide};

/// The frame in which an operation is compiled.
pub(super) trait Operands<'f> {
    fn code(&mut self) -> &mut FunctionBuilder<'f>;

    /// The slot's bits, as a word or as a float.
    fn get(&mut self, slot: Slot, ty: Type) -> Value;

    fn constant(&self, slot: Slot) -> Option<u64>;

    fn set(&mut self, slot: Slot, value: Value);

    /// The operation has changed nothing yet.
    fn exit_if(&mut self, condition: Value);
}

/// Whether [`compile`] knows it.
pub(super) fn is_compiled(op: &Op) -> bool {
    match *op {
        Op::Add { .. } | Op::Binary { .. } | Op::Bits { .. } | Op::Compare { .. } => true,
        Op::Select { .. } | Op::SignExtend { .. } | Op::Address { .. } => true,
        Op::Float { op, format, .. } => {
            matches!(op, FloatOp::Add | FloatOp::Sub | FloatOp::Mul | FloatOp::Div)
                && host_type(format).is_some()
        }
        Op::FloatCompare { format, .. } => host_type(format).is_some(),
        Op::Convert { conversion: Conversion { from, to }, .. } => match (from, to) {
            (Number::Float(from), Number::Float(to)) => {
                from != to && host_type(from).and(host_type(to)).is_some()
            }
            (Number::Signed(..=64) | Number::Unsigned(..=64), Number::Float(format))
            | (Number::Float(format), Number::Signed(32 | 64) | Number::Unsigned(32 | 64)) => {
                host_type(format).is_some()
            }
            _ => false,
        },
        Op::Wide(ref wide) => {
            wide.bits == 128 && matches!(wide.kind, WideKind::Binary(op) if !op.divides())
        }
        _ => false,
    }
}

pub(super) fn compile<'f>(frame: &mut impl Operands<'f>, op: &Op) {
    let (dst, result) = match *op {
        Op::Add { bits, dst, a, b } => (dst, binary(frame, IntOp::Add, bits, [a, b])),
        Op::Binary { op, bits, dst, a, b } if op.divides() => {
            (dst, division(frame, op, bits, [a, b]))
        }
        Op::Binary { op, bits, dst, a, b } => (dst, binary(frame, op, bits, [a, b])),
        Op::Bits { op, bits, dst, src } => {
            let value = frame.get(src, I64);
            (dst, bit_operation(frame.code(), op, bits, value))
        }
        Op::Compare { predicate, bits, dst, a, b } => {
            let holds = comparison(frame, predicate, bits, [a, b]);
            (dst, frame.code().ins().uextend(I64, holds))
        }
        Op::Select { dst, condition, then, otherwise } => {
            let [condition, then, otherwise] =
                [condition, then, otherwise].map(|own| frame.get(own, I64));
            (dst, frame.code().ins().select(condition, then, otherwise))
        }
        Op::SignExtend { from, to, dst, src } => {
            let value = frame.get(src, I64);
            let extended = sign_extended(frame.code(), value, from);
            (dst, cut(frame.code(), extended, to))
        }
        Op::Address { dst, at } => (dst, address(frame, at)),
        Op::Float { op, format, dst, a, b } => (dst, float_operation(frame, op, format, [a, b])),
        Op::FloatCompare { predicate, format, dst, a, b } => {
            (dst, float_comparison(frame, predicate, format, [a, b]))
        }
        Op::Convert { conversion, dst, src } => (dst, convert(frame, conversion, src)),
        Op::Wide(ref wide) => return double_word(frame, wide),
        _ => unreachable!("the plan has only what is compiled"),
    };
    frame.set(dst, result);
}

pub(super) fn address<'f>(frame: &mut impl Operands<'f>, at: Address) -> Value {
    let (mut sum, mut offset) = (frame.get(at.base, I64), i64::from(at.offset) as u64);
    if let Some(index) = frame.constant(at.index) {
        offset = offset.wrapping_add(index.wrapping_mul(at.scale.into()));
    } else {
        let (index, code) = (frame.get(at.index, I64), frame.code());
        let scaled = match at.scale.is_power_of_two() {
            true => code.ins().ishl_imm_s(index, i64::from(at.scale.ilog2())),
            false => code.ins().imul_imm_s(index, i64::from(at.scale)),
        };
        sum = code.ins().iadd(sum, scaled);
    }
    add(frame.code(), sum, offset)
}

pub(super) fn comparison<'f>(
    frame: &mut impl Operands<'f>,
    predicate: Predicate,
    bits: u8,
    operands: [Slot; 2],
) -> Value {
    let (operands, code) = (operands.map(|own| frame.get(own, I64)), frame.code());
    let [a, b] = operands.map(|own| match narrow_type(bits) {
        Some(ty) => code.ins().ireduce(ty, own),
        None if predicate.is_signed() => sign_extended(code, own, bits),
        None => own,
    });
    let condition = match predicate {
        Predicate::Equal => IntCC::Equal,
        Predicate::NotEqual => IntCC::NotEqual,
        Predicate::Below => IntCC::UnsignedLessThan,
        Predicate::BelowOrEqual => IntCC::UnsignedLessThanOrEqual,
        Predicate::Less => IntCC::SignedLessThan,
        Predicate::LessOrEqual => IntCC::SignedLessThanOrEqual,
    };
    code.ins().icmp(condition, a, b)
}

fn binary<'f>(frame: &mut impl Operands<'f>, op: IntOp, bits: u8, operands: [Slot; 2]) -> Value {
    let ([mut a, mut b], code) = (operands.map(|own| frame.get(own, I64)), frame.code());
    // At these two widths the processor wraps results and masks counts as the operation does.
    if bits == 32 {
        let [a, b] = [a, b].map(|own| code.ins().ireduce(I32, own));
        let result = native_binary(code, op, a, b);
        return code.ins().uextend(I64, result);
    } else if bits < 32 && op.shifts() {
        b = code.ins().band_imm_s(b, IntOp::count_mask(bits) as i64);
    }
    if op == IntOp::ArithmeticShiftRight {
        a = sign_extended(code, a, bits);
    }
    let result = native_binary(code, op, a, b);
    cut(code, result, bits)
}

fn native_binary(code: &mut FunctionBuilder<'_>, op: IntOp, a: Value, b: Value) -> Value {
    match op {
        IntOp::Add => code.ins().iadd(a, b),
        IntOp::Sub => code.ins().isub(a, b),
        IntOp::Mul => code.ins().imul(a, b),
        IntOp::UnsignedDiv => code.ins().udiv(a, b),
        IntOp::SignedDiv => code.ins().sdiv(a, b),
        IntOp::UnsignedRem => code.ins().urem(a, b),
        IntOp::SignedRem => code.ins().srem(a, b),
        IntOp::And => code.ins().band(a, b),
        IntOp::Or => code.ins().bor(a, b),
        IntOp::Xor => code.ins().bxor(a, b),
        IntOp::ShiftLeft => code.ins().ishl(a, b),
        IntOp::LogicalShiftRight => code.ins().ushr(a, b),
        IntOp::ArithmeticShiftRight => code.ins().sshr(a, b),
    }
}

/// The host must never trap, so a divisor of zero or of -1 is an exit.
fn division<'f>(frame: &mut impl Operands<'f>, op: IntOp, bits: u8, operands: [Slot; 2]) -> Value {
    let (is_signed, known) =
        (matches!(op, IntOp::SignedDiv | IntOp::SignedRem), frame.constant(operands[1]));
    let (words, code) = (operands.map(|own| frame.get(own, I64)), frame.code());
    if let Some(divisor) = known.filter(|own| own.is_power_of_two() && !is_signed) {
        return match op {
            IntOp::UnsignedDiv => code.ins().ushr_imm_s(words[0], i64::from(divisor.ilog2())),
            _ => code.ins().band_imm_s(words[0], (divisor - 1) as i64),
        };
    }
    let [a, b] = words.map(|own| match is_signed {
        true => sign_extended(code, own, bits),
        false => cut(code, own, bits),
    });
    if known.is_none_or(|own| own & mask(bits) == 0 || own & mask(bits) == mask(bits)) {
        let above = add(code, b, is_signed.into());
        let may_trap =
            code.ins().icmp_imm_s(IntCC::UnsignedLessThanOrEqual, above, i64::from(is_signed));
        frame.exit_if(may_trap);
    }
    let code = frame.code();
    let [a, b] = [a, b].map(|own| if bits <= 32 { code.ins().ireduce(I32, own) } else { own });
    let result = native_binary(code, op, a, b);
    let result = if bits <= 32 { code.ins().uextend(I64, result) } else { result };
    cut(code, result, bits)
}

fn double_word<'f>(frame: &mut impl Operands<'f>, &Wide { kind, dst, a, b, .. }: &Wide) {
    let WideKind::Binary(op) = kind else { unreachable!("the plan has only what is compiled") };
    let ([a, b], code) =
        ([a, b].map(|own| [frame.get(own, I64), frame.get(own.plus(1), I64)]), frame.code());
    let a = code.ins().iconcat(a[0], a[1]);
    let b = if op.shifts() { b[0] } else { code.ins().iconcat(b[0], b[1]) };
    let result = native_binary(code, op, a, b);

    let (low, high) = code.ins().isplit(result);
    frame.set(dst, low);
    frame.set(dst.plus(1), high);
}

fn bit_operation(code: &mut FunctionBuilder<'_>, op: BitOp, bits: u8, value: Value) -> Value {
    let unused = 64 - i64::from(bits);
    match op {
        BitOp::LeadingZeros => {
            let zeros = code.ins().clz(value);
            code.ins().iadd_imm_s(zeros, -unused)
        }
        BitOp::TrailingZeros => {
            let bounded = code.ins().bor_imm_s(value, !mask(bits) as i64);
            code.ins().ctz(bounded)
        }
        BitOp::CountOnes => code.ins().popcnt(value),
        BitOp::SwapBytes | BitOp::Reverse => {
            let turned = if op == BitOp::Reverse {
                code.ins().bitrev(value)
            } else {
                code.ins().bswap(value)
            };
            code.ins().ushr_imm_s(turned, unused)
        }
    }
}

fn float_operation<'f>(
    frame: &mut impl Operands<'f>,
    op: FloatOp,
    format: FloatFormat,
    operands: [Slot; 2],
) -> Value {
    let ([a, b], code) = (operands.map(|own| get_float(frame, own, format)), frame.code());
    let result = match op {
        FloatOp::Add => code.ins().fadd(a, b),
        FloatOp::Sub => code.ins().fsub(a, b),
        FloatOp::Mul => code.ins().fmul(a, b),
        FloatOp::Div => code.ins().fdiv(a, b),
        _ => unreachable!("the plan has only what is compiled"),
    };
    exit_if_nan(frame, result)
}

fn float_comparison<'f>(
    frame: &mut impl Operands<'f>,
    FloatPredicate(accepted): FloatPredicate,
    format: FloatFormat,
    operands: [Slot; 2],
) -> Value {
    use FloatCC::*;
    /// By the predicate's bits, from 1 to 14.
    const CONDITIONS: [FloatCC; 14] = [
        Equal,
        GreaterThan,
        GreaterThanOrEqual,
        LessThan,
        LessThanOrEqual,
        OrderedNotEqual,
        Ordered,
        Unordered,
        UnorderedOrEqual,
        UnorderedOrGreaterThan,
        UnorderedOrGreaterThanOrEqual,
        UnorderedOrLessThan,
        UnorderedOrLessThanOrEqual,
        NotEqual,
    ];
    let ([a, b], code) = (operands.map(|own| get_float(frame, own, format)), frame.code());
    let Some(&condition) = CONDITIONS.get(usize::from(accepted & 15).wrapping_sub(1)) else {
        return constant(code, (accepted & 1).into());
    };
    let holds = code.ins().fcmp(condition, a, b);
    code.ins().uextend(I64, holds)
}

fn convert<'f>(
    frame: &mut impl Operands<'f>,
    Conversion { from, to }: Conversion,
    src: Slot,
) -> Value {
    let value = match from {
        Number::Float(format) => {
            let value = get_float(frame, src, format);
            exit_if_nan(frame, value)
        }
        _ => frame.get(src, I64),
    };
    let code = frame.code();
    let (Number::Signed(bits) | Number::Unsigned(bits)) = to else {
        let ty = if to == Number::Float(FloatFormat::Single) { F32 } else { F64 };
        return match from {
            Number::Signed(bits) => {
                let value = sign_extended(code, value, bits);
                code.ins().fcvt_from_sint(ty, value)
            }
            Number::Unsigned(64) => code.ins().fcvt_from_uint(ty, value),
            Number::Unsigned(_) => code.ins().fcvt_from_sint(ty, value),
            Number::Float(_) if ty == F32 => code.ins().fdemote(ty, value),
            Number::Float(_) => code.ins().fpromote(ty, value),
        };
    };
    let ty = narrow_type(bits).unwrap_or(I64);
    let whole = match to {
        Number::Signed(_) => code.ins().fcvt_to_sint_sat(ty, value),
        _ => code.ins().fcvt_to_uint_sat(ty, value),
    };
    if ty == I64 { whole } else { code.ins().uextend(I64, whole) }
}

fn get_float<'f>(frame: &mut impl Operands<'f>, slot: Slot, format: FloatFormat) -> Value {
    frame.get(slot, host_type(format).expect("the plan has only what is compiled"))
}

/// Which of two NaNs a result takes its bits from depends on the order of the operands, which a
/// compiler may change.
fn exit_if_nan<'f>(frame: &mut impl Operands<'f>, value: Value) -> Value {
    let is_nan = frame.code().ins().fcmp(FloatCC::Unordered, value, value);
    frame.exit_if(is_nan);
    value
}

fn host_type(format: FloatFormat) -> Option<Type> {
    match format {
        FloatFormat::Single => Some(F32),
        FloatFormat::Double => Some(F64),
        _ => None,
    }
}

/// The processor's own type of so many bits, if it has one that is narrower than a word.
pub(super) fn narrow_type(bits: u8) -> Option<Type> {
    Type::int(bits.into()).filter(|_| bits < 64)
}

/// Clears all but the lowest `bits`.
fn cut(code: &mut FunctionBuilder<'_>, value: Value, bits: u8) -> Value {
    match narrow_type(bits) {
        Some(ty) => {
            let narrow = code.ins().ireduce(ty, value);
            code.ins().uextend(I64, narrow)
        }
        None if bits == 64 => value,
        None => code.ins().band_imm_s(value, mask(bits) as i64),
    }
}

fn sign_extended(code: &mut FunctionBuilder<'_>, value: Value, bits: u8) -> Value {
    match narrow_type(bits) {
        Some(ty) => {
            let narrow = code.ins().ireduce(ty, value);
            code.ins().sextend(I64, narrow)
        }
        None if bits == 64 => value,
        None => {
            let raised = code.ins().ishl_imm_s(value, 64 - i64::from(bits));
            code.ins().sshr_imm_s(raised, 64 - i64::from(bits))
        }
    }
}
