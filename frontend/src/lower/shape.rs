//! How values of LLVM's types lie in slots.
//!
//! A scalar takes one slot for each 64 bits. A vector or aggregate takes those of its elements, one
//! after another. In memory, and across a `bitcast`, the same value is *packed*.

use forebode_engine::number::FloatFormat;

use super::{Lowered, unsupported};
use crate::llvm::{Module, Type, TypeKind};

/// Larger values are not supported. Compilers copy such things in memory.
pub(super) const MAX_WORDS: u32 = 1 << 16;

/// A vector, or a scalar as a vector of one.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub count: u32,
    pub bits: u32,
    pub float: Option<FloatFormat>,
}

impl Lanes {
    pub fn of(ty: Type) -> Lowered<Lanes> {
        match ty.kind() {
            TypeKind::Integer(bits) => Ok(Lanes { count: 1, bits, float: None }),
            TypeKind::Float(format) => {
                Ok(Lanes { count: 1, bits: format.bits(), float: Some(format) })
            }
            TypeKind::Vector(element, count) => Ok(Lanes { count, ..Lanes::of(element)? }),
            _ => unsupported(format!("arithmetic on the type `{ty}`")),
        }
    }

    /// Of one lane.
    pub fn words(self) -> u32 {
        self.bits.div_ceil(64)
    }

    pub fn format(self) -> Lowered<FloatFormat> {
        self.float.map_or_else(|| unsupported("floating-point arithmetic on integers"), Ok)
    }
}

/// Where the contents of one slot lie in the packed value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    pub offset: u32,
    pub bits: u32,
}

/// Anything above `MAX_WORDS` is cut to one more than that.
pub(super) fn words(ty: Type) -> u32 {
    let words = match ty.kind() {
        TypeKind::Integer(bits) => bits.div_ceil(64).into(),
        TypeKind::Float(format) => format.words().into(),
        TypeKind::Vector(element, count) => u64::from(words(element)) * u64::from(count),
        TypeKind::Array(element, count) => u64::from(words(element)).saturating_mul(count),
        TypeKind::Struct(count) => (0..count).map(|index| u64::from(words(ty.field(index)))).sum(),
        TypeKind::Empty | TypeKind::Unsupported => 0,
    };
    words.min(u64::from(MAX_WORDS) + 1) as u32
}

/// The bits that the first slot uses, if the type is a scalar.
pub(super) fn word_bits(ty: Type) -> u8 {
    Lanes::of(ty).ok().filter(|lanes| lanes.count == 1).map_or(64, |lanes| lanes.bits.min(64) as u8)
}

/// The first slot and the type of the member that `extractvalue` would take.
pub(super) fn member(aggregate: Type, indices: &[u32]) -> (u32, Type) {
    indices.iter().fold((0, aggregate), |(start, ty), &index| match ty.kind() {
        TypeKind::Array(element, _) => (start + index * words(element), element),
        _ => (start + (0..index).map(|field| words(ty.field(field))).sum::<u32>(), ty.field(index)),
    })
}

/// The type and byte offset of each member of an array or struct.
pub(super) fn members(module: Module, ty: Type) -> impl Iterator<Item = (Type, u64)> {
    let (count, element) = match ty.kind() {
        TypeKind::Array(element, count) => (count, Some((element, module.stride(element)))),
        TypeKind::Struct(count) => (count.into(), None),
        _ => (0, None),
    };
    (0..count).map(move |index| match element {
        Some((element, stride)) => (element, index * stride),
        None => (ty.field(index as u32), module.field_offset(ty, index as u32)),
    })
}

/// One for each slot.
pub(super) fn fields(module: Module, ty: Type) -> Vec<Field> {
    match Lanes::of(ty) {
        Ok(lanes) => (0..lanes.count)
            .flat_map(|lane| (0..lanes.words()).map(move |word| (lane, 64 * word)))
            .map(|(lane, low)| Field {
                offset: lane * lanes.bits + low,
                bits: (lanes.bits - low).min(64),
            })
            .collect(),
        Err(_) => members(module, ty)
            .flat_map(|(member, start)| {
                let shifted =
                    move |field: Field| Field { offset: field.offset + 8 * start as u32, ..field };
                fields(module, member).into_iter().map(shifted)
            })
            .collect(),
    }
}
