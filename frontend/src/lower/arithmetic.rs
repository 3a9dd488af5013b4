//! Instructions that only compute: arithmetic, comparisons, casts, and vector and aggregate moves.

use forebode_engine::number::{Conversion, FloatOp, FloatPredicate, IntOp, Number, Predicate};
use forebode_engine::program::{Op, Slot};

use super::emit::Emitter;
use super::function::FunctionLowering;
use super::shape::{self, Lanes};
use super::{Lowered, unsupported};
use crate::llvm::{IntPredicate, Opcode, TypeKind, Value};

/// Our predicate for an `icmp`, and whether its operands must be swapped.
pub(super) fn predicate_of(compare: Value) -> (Predicate, bool) {
    use IntPredicate::*;
    match compare.int_predicate() {
        LLVMIntEQ => (Predicate::Equal, false),
        LLVMIntNE => (Predicate::NotEqual, false),
        LLVMIntULT => (Predicate::Below, false),
        LLVMIntUGT => (Predicate::Below, true),
        LLVMIntULE => (Predicate::BelowOrEqual, false),
        LLVMIntUGE => (Predicate::BelowOrEqual, true),
        LLVMIntSLT => (Predicate::Less, false),
        LLVMIntSGT => (Predicate::Less, true),
        LLVMIntSLE => (Predicate::LessOrEqual, false),
        LLVMIntSGE => (Predicate::LessOrEqual, true),
    }
}

pub(super) fn is_fused_with_branch(lowering: &FunctionLowering<'_>, compare: Value) -> bool {
    compare.is_instruction(Opcode::LLVMICmp)
        && lowering.is_short_lived(compare)
        && matches!(compare.operand(0).ty().kind(), TypeKind::Integer(..=64))
        && compare
            .next()
            .is_some_and(|branch| branch.is_branch() && lowering.on_same_line(compare, branch))
}

fn int_op(opcode: Opcode) -> Option<IntOp> {
    Some(match opcode {
        Opcode::LLVMAdd => IntOp::Add,
        Opcode::LLVMSub => IntOp::Sub,
        Opcode::LLVMMul => IntOp::Mul,
        Opcode::LLVMUDiv => IntOp::UnsignedDiv,
        Opcode::LLVMSDiv => IntOp::SignedDiv,
        Opcode::LLVMURem => IntOp::UnsignedRem,
        Opcode::LLVMSRem => IntOp::SignedRem,
        Opcode::LLVMAnd => IntOp::And,
        Opcode::LLVMOr => IntOp::Or,
        Opcode::LLVMXor => IntOp::Xor,
        Opcode::LLVMShl => IntOp::ShiftLeft,
        Opcode::LLVMLShr => IntOp::LogicalShiftRight,
        Opcode::LLVMAShr => IntOp::ArithmeticShiftRight,
        _ => return None,
    })
}

fn float_op(opcode: Opcode) -> Option<FloatOp> {
    Some(match opcode {
        Opcode::LLVMFAdd => FloatOp::Add,
        Opcode::LLVMFSub => FloatOp::Sub,
        Opcode::LLVMFMul => FloatOp::Mul,
        Opcode::LLVMFDiv => FloatOp::Div,
        Opcode::LLVMFRem => FloatOp::Rem,
        _ => return None,
    })
}

impl FunctionLowering<'_> {
    pub fn arithmetic(&mut self, instruction: Value) -> Lowered {
        use Opcode::*;
        let opcode = instruction.opcode();
        let source = || Lanes::of(instruction.operand(0).ty());
        if let Some(op) = int_op(opcode) {
            let bits = source()?.bits;
            return self
                .lanewise(instruction, |out, dst, [a, b]| out.binary_to(dst, op, bits, a, b));
        }
        if let Some(op) = float_op(opcode) {
            return self.float_lanewise(instruction, op);
        }
        match opcode {
            LLVMICmp if is_fused_with_branch(self, instruction) => Ok(()),
            LLVMICmp => {
                let ((predicate, is_swapped), bits) = (predicate_of(instruction), source()?.bits);
                self.lanewise(instruction, |out, dst, [a, b]| {
                    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
                    out.compare_to(dst, predicate, bits, a, b);
                })
            }
            LLVMFCmp => {
                let (predicate, format) =
                    (FloatPredicate(instruction.float_predicate()), source()?.format()?);
                self.lanewise(instruction, |out, dst, [a, b]| {
                    out.emit(Op::FloatCompare { predicate, format, dst, a, b });
                })
            }
            LLVMFNeg => {
                let bits = source()?.bits;
                let sign = self.out.pattern(bits, |bit| bit == bits - 1);
                self.lanewise(instruction, |out, dst, [a]| {
                    out.binary_to(dst, IntOp::Xor, bits, a, sign)
                })
            }
            LLVMSelect => self.select(instruction),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMIntToPtr => {
                let (from, to, is_signed) =
                    (source()?.bits, Lanes::of(instruction.ty())?.bits, opcode == LLVMSExt);
                if !is_signed && from <= to && from.div_ceil(64) == to.div_ceil(64) {
                    return self.pass_through(instruction);
                }
                self.lanewise(instruction, |out, dst, [src]| {
                    out.resize_to(dst, src, from, to, is_signed)
                })
            }
            LLVMFPTrunc | LLVMFPExt | LLVMFPToSI | LLVMSIToFP => {
                self.convert(instruction, Number::Signed)
            }
            LLVMFPToUI | LLVMUIToFP => self.convert(instruction, Number::Unsigned),
            LLVMFreeze | LLVMAddrSpaceCast => self.pass_through(instruction),
            LLVMBitCast => self.bit_cast(instruction),
            LLVMExtractValue => {
                let (start, _) = shape::member(instruction.operand(0).ty(), &instruction.indices());
                let [aggregate] = self.operands(instruction)?;
                self.alias(instruction, aggregate.plus(start));
                Ok(())
            }
            LLVMInsertValue => {
                let (start, ty) = shape::member(instruction.ty(), &instruction.indices());
                self.insert(instruction, start, shape::words(ty))
            }
            LLVMExtractElement => self.extract_element(instruction),
            LLVMInsertElement => self.insert_element(instruction),
            LLVMShuffleVector => self.shuffle(instruction),
            _ => unsupported(format!("the instruction `{}`", instruction.printed().trim())),
        }
    }

    /// Calls `each` with the slots of the result and of the first `N` operands, for each lane. A
    /// scalar operand serves for all lanes.
    pub fn lanewise<const N: usize>(
        &mut self,
        instruction: Value,
        mut each: impl FnMut(&mut Emitter, Slot, [Slot; N]),
    ) -> Lowered {
        let (lanes, sources) = (Lanes::of(instruction.ty())?, self.operands::<N>(instruction)?);
        let mut strides = [0; N];
        for (stride, operand) in strides.iter_mut().zip(instruction.operands()) {
            let own = Lanes::of(operand.ty())?;
            *stride = if own.count > 1 { own.words() } else { 0 };
        }
        let result = self.result(instruction);
        for lane in 0..lanes.count {
            let sources = std::array::from_fn(|index| sources[index].plus(lane * strides[index]));
            each(&mut self.out, result.plus(lane * lanes.words()), sources);
        }
        Ok(())
    }

    pub fn float_lanewise(&mut self, instruction: Value, op: FloatOp) -> Lowered {
        let format = Lanes::of(instruction.ty())?.format()?;
        self.lanewise(instruction, |out, dst, [a, b]| out.emit(Op::Float { op, format, dst, a, b }))
    }

    /// The result is the first operand.
    pub fn pass_through(&mut self, instruction: Value) -> Lowered {
        let [source] = self.operands(instruction)?;
        self.alias(instruction, source);
        Ok(())
    }

    pub fn convert(&mut self, instruction: Value, integer: fn(u8) -> Number) -> Lowered {
        let number = |value: Value| match Lanes::of(value.ty())? {
            Lanes { float: Some(format), .. } => Ok(Number::Float(format)),
            Lanes { bits: bits @ ..=128, .. } => Ok(integer(bits as u8)),
            Lanes { bits, .. } => {
                unsupported(format!("conversion between a float and a {bits}-bit integer"))
            }
        };
        let conversion =
            Conversion { from: number(instruction.operand(0))?, to: number(instruction)? };
        self.lanewise(instruction, |out, dst, [src]| out.emit(Op::Convert { conversion, dst, src }))
    }

    fn select(&mut self, instruction: Value) -> Lowered {
        if let Ok(lanes) = Lanes::of(instruction.ty()) {
            return self.lanewise(instruction, |out, dst, [condition, then, otherwise]| {
                out.select_to(dst, lanes.words(), condition, then, otherwise);
            });
        }
        let [condition, then, otherwise] = self.operands(instruction)?;
        let dst = self.result(instruction);
        self.out.select_to(dst, shape::words(instruction.ty()), condition, then, otherwise);
        Ok(())
    }

    fn bit_cast(&mut self, instruction: Value) -> Lowered {
        let [from, to] =
            [instruction.operand(0), instruction].map(|v| shape::fields(self.module, v.ty()));
        if from == to {
            return self.pass_through(instruction);
        }
        let [source] = self.operands(instruction)?;
        let words = self.module.store_size(instruction.ty()).div_ceil(8) as u32;
        let packed = self.out.pack(source, &from, words);
        let dst = self.result(instruction);
        self.out.unpack_to(dst, packed, &to);
        Ok(())
    }

    /// The first operand, with the second in place of some of its words.
    fn insert(&mut self, instruction: Value, start: u32, words: u32) -> Lowered {
        let [whole, part] = self.operands(instruction)?;
        let dst = self.result(instruction);
        for word in 0..shape::words(instruction.ty()) {
            let is_replaced = (start..start + words).contains(&word);
            let src = if is_replaced { part.plus(word - start) } else { whole.plus(word) };
            self.out.copy(dst.plus(word), src, 1);
        }
        Ok(())
    }

    fn is_lane(&mut self, index: Slot, lane: u32) -> Slot {
        let lane = self.out.constant(&[lane.into()]);
        self.out.compare(Predicate::Equal, 64, index, lane)
    }

    fn extract_element(&mut self, instruction: Value) -> Lowered {
        let lanes = Lanes::of(instruction.operand(0).ty())?;
        let [vector, index] = self.operands(instruction)?;
        if let Some(lane) = constant_lane(instruction.operand(1), lanes) {
            self.alias(instruction, vector.plus(lane * lanes.words()));
            return Ok(());
        }
        let chosen = self.out.scratch(lanes.words());
        self.out.copy(chosen, vector, lanes.words());
        for lane in 1..lanes.count {
            let is_it = self.is_lane(index, lane);
            self.out.select_to(
                chosen,
                lanes.words(),
                is_it,
                vector.plus(lane * lanes.words()),
                chosen,
            );
        }
        let dst = self.result(instruction);
        self.out.copy(dst, chosen, lanes.words());
        Ok(())
    }

    fn insert_element(&mut self, instruction: Value) -> Lowered {
        let lanes = Lanes::of(instruction.ty())?;
        if let Some(lane) = constant_lane(instruction.operand(2), lanes) {
            return self.insert(instruction, lane * lanes.words(), lanes.words());
        }
        let [vector, element, index] = self.operands(instruction)?;
        let dst = self.result(instruction);
        for lane in 0..lanes.count {
            let (is_it, start) = (self.is_lane(index, lane), lane * lanes.words());
            self.out.select_to(dst.plus(start), lanes.words(), is_it, element, vector.plus(start));
        }
        Ok(())
    }

    fn shuffle(&mut self, instruction: Value) -> Lowered {
        let lanes = Lanes::of(instruction.operand(0).ty())?;
        let sources: [Slot; 2] = self.operands(instruction)?;
        let dst = self.result(instruction);
        for (lane, chosen) in (0..).zip(instruction.shuffle_mask()) {
            let chosen = chosen.unwrap_or(0);
            let src =
                sources[(chosen / lanes.count) as usize].plus(chosen % lanes.count * lanes.words());
            self.out.copy(dst.plus(lane * lanes.words()), src, lanes.words());
        }
        Ok(())
    }
}

fn constant_lane(index: Value, lanes: Lanes) -> Option<u32> {
    u32::try_from(index.as_integer()?).ok().filter(|&lane| lane < lanes.count)
}
