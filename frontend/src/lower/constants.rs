//! Evaluates constants, into words for slots and into bytes for globals.

use forebode_engine::number::mask;
use num_bigint::BigInt;

use super::shape::{self, Lanes};
use super::{Lowered, Lowering, unsupported};
use crate::llvm::{Module, Opcode, TypeKind, Value, ValueKind};

/// A `getelementptr`, less its base.
#[derive(Default)]
pub(super) struct Displacement {
    pub constant: u64,
    /// Indices that are not plain constants, with their strides.
    pub scaled: Vec<(Value, u64)>,
}

impl Displacement {
    pub fn of(module: Module, gep: Value) -> Lowered<Displacement> {
        let mut displacement = Displacement::default();
        let mut ty = gep.indexed_type();
        for (depth, index) in gep.operands().skip(1).enumerate() {
            if depth > 0 {
                ty = match ty.kind() {
                    TypeKind::Array(element, _) | TypeKind::Vector(element, _) => element,
                    _ => {
                        let field = index.as_integer().or_else(|| index.element(0)?.as_integer());
                        let Some(field) = field else {
                            return unsupported("a variable field number");
                        };
                        displacement.add(module.field_offset(ty, field as u32));
                        ty = ty.field(field as u32);
                        continue;
                    }
                };
            }
            match index.as_integer() {
                Some(index) => displacement.add((index as u64).wrapping_mul(module.stride(ty))),
                None => displacement.scaled.push((index, module.stride(ty))),
            }
        }
        Ok(displacement)
    }

    fn add(&mut self, bytes: u64) {
        self.constant = self.constant.wrapping_add(bytes);
    }
}

/// What a `getelementptr` adds to its base, if it is one and that is fixed.
pub fn constant_offset(module: Module, address: Value) -> Option<i64> {
    let displacement = address.is_element_pointer().then(|| Displacement::of(module, address))?;
    displacement.ok().filter(|own| own.scaled.is_empty()).map(|own| own.constant as i64)
}

/// Whether the constant is an address within a thread-local, and so only an offset.
pub(super) fn is_thread_local(constant: Value) -> bool {
    match constant.kind() {
        ValueKind::LLVMGlobalVariableValueKind => constant.is_thread_local(),
        ValueKind::LLVMGlobalAliasValueKind => is_thread_local(constant.aliasee()),
        ValueKind::LLVMConstantExprValueKind => is_thread_local(constant.operand(0)),
        _ => false,
    }
}

impl Lowering {
    /// The contents of the slots that hold the constant. Undefined values are zero.
    pub fn constant_words(&mut self, constant: Value) -> Lowered<Vec<u64>> {
        let ty = constant.ty();
        if constant.is_zero() || constant.is_undefined() {
            return Ok(vec![0; shape::words(ty) as usize]);
        }
        match ty.kind() {
            TypeKind::Integer(bits @ ..=64) => Ok(vec![self.word(constant)? & mask(bits as u8)]),
            TypeKind::Integer(_) | TypeKind::Float(_) => {
                let Some(value) = constant.as_big_integer() else { return refuse(constant) };
                let all_ones = (BigInt::from(1) << Lanes::of(ty)?.bits) - 1;
                let mut words = BigInt::to_u64_digits(&(value & all_ones)).1;
                words.resize(shape::words(ty) as usize, 0);
                Ok(words)
            }
            TypeKind::Vector(_, lanes)
                if constant.kind() == ValueKind::LLVMConstantExprValueKind =>
            {
                (0..lanes as usize).map(|lane| self.expression(constant, lane)).collect()
            }
            _ => {
                let mut words = Vec::new();
                for element in (0..).map_while(|index| constant.element(index)) {
                    words.extend(self.constant_words(element)?);
                }
                if words.len() == shape::words(ty) as usize { Ok(words) } else { refuse(constant) }
            }
        }
    }

    fn word(&mut self, constant: Value) -> Lowered<u64> {
        match constant.kind() {
            ValueKind::LLVMFunctionValueKind | ValueKind::LLVMGlobalVariableValueKind => {
                self.address_of(constant)
            }
            ValueKind::LLVMGlobalAliasValueKind => self.word(constant.aliasee()),
            ValueKind::LLVMBlockAddressValueKind => Ok(constant.addressed_block().number() as u64),
            ValueKind::LLVMConstantExprValueKind => self.expression(constant, 0),
            _ => constant.as_integer().map_or_else(|| refuse(constant), |value| Ok(value as u64)),
        }
    }

    /// One lane of it. A scalar operand serves for all lanes.
    fn expression(&mut self, constant: Value, lane: usize) -> Lowered<u64> {
        let module = self.module;
        let is_vector = |value: Value| matches!(value.ty().kind(), TypeKind::Vector(..));
        if is_vector(constant) && constant.constant_opcode() != Opcode::LLVMGetElementPtr {
            return refuse(constant);
        }
        let mut low_word = |value| {
            Ok(self
                .constant_words(value)?
                .get(if is_vector(value) { lane } else { 0 })
                .copied()
                .unwrap_or(0))
        };
        let first = low_word(constant.operand(0))?;
        Ok(match constant.constant_opcode() {
            Opcode::LLVMTrunc
            | Opcode::LLVMPtrToInt
            | Opcode::LLVMIntToPtr
            | Opcode::LLVMAddrSpaceCast => first,
            Opcode::LLVMAdd => first.wrapping_add(low_word(constant.operand(1))?),
            Opcode::LLVMSub => first.wrapping_sub(low_word(constant.operand(1))?),
            Opcode::LLVMXor => first ^ low_word(constant.operand(1))?,
            Opcode::LLVMGetElementPtr => {
                let mut displacement = Displacement::of(module, constant)?;
                for (index, stride) in std::mem::take(&mut displacement.scaled) {
                    displacement.add(low_word(index)?.wrapping_mul(stride));
                }
                first.wrapping_add(displacement.constant)
            }
            _ => return refuse(constant),
        })
    }

    /// Puts the constant into `image` at `offset`. The image grows only as far as it must.
    pub fn write_image(&mut self, constant: Value, offset: usize, image: &mut Vec<u8>) -> Lowered {
        let ty = constant.ty();
        if constant.is_zero() || constant.is_undefined() {
            return Ok(());
        }
        let bytes = if let Some(bytes) = constant.as_byte_string() {
            bytes
        } else if matches!(ty.kind(), TypeKind::Array(..) | TypeKind::Struct(_)) {
            for (index, (_, start)) in (0..).zip(shape::members(self.module, ty)) {
                let Some(member) = constant.element(index) else { return refuse(constant) };
                self.write_image(member, offset + start as usize, image)?;
            }
            return Ok(());
        } else {
            let mut bytes = vec![0; self.module.store_size(ty) as usize];
            for (word, field) in
                self.constant_words(constant)?.into_iter().zip(shape::fields(self.module, ty))
            {
                let shifted = (u128::from(word) << (field.offset % 8)).to_le_bytes();
                let place = bytes.iter_mut().skip(field.offset as usize / 8);
                place.zip(shifted).for_each(|(byte, bits)| *byte |= bits);
            }
            bytes
        };
        image.resize(image.len().max(offset + bytes.len()), 0);
        image[offset..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }
}

fn refuse<T>(constant: Value) -> Lowered<T> {
    unsupported(format!("the constant `{}`", constant.printed()))
}
