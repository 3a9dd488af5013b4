//! Finds the indices that must stay inside a member array, or inside a row of a table.

use super::layouts::{Layouts, is_array};
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};

/// The variable indices of an address that must be below a length, with those lengths.
pub fn bounded_indices(layouts: &Layouts, gep: Value) -> Vec<(Value, u64)> {
    let module = layouts.module;
    let is_address = gep.is_instruction(Opcode::LLVMGetElementPtr) && gep.ty().is_plain_pointer();
    if !is_address || !is_accessed(gep) {
        return Vec::new();
    }
    let (mut ty, mut bounded) = (gep.indexed_type(), Vec::new());
    let (base, first) = (gep.operand(0), gep.operand(1));
    let arrays = layouts.inner_arrays(base);
    let is_row_of_pointer =
        base.is_element_pointer() && base.operands().count() == 2 && base.indexed_type() == ty;
    let is_inner = arrays.iter().any(|own| own.ty == ty) || is_row_of_pointer && is_array(ty);
    let mut is_followed = first.is_zero() && (is_inner || begins_larger_union(module, base, ty));
    // From optimised code, the array's own type may be gone, and its rows may be run through as one.
    if let Some(TypeKind::Array(element, length)) =
        arrays.iter().find(|own| !own.is_row).map(|own| own.ty.kind())
        && element == ty
        && module.stride(ty) > 1
        && !first.is_constant()
    {
        bounded.push((first, length));
    }
    for index in gep.operands().skip(2) {
        ty = match (ty.kind(), index.as_integer()) {
            (TypeKind::Array(element, length), constant) => {
                bounded.extend((is_followed && constant.is_none()).then_some((index, length)));
                element
            }
            (TypeKind::Struct(_), Some(field)) => {
                is_followed = is_followed || layouts.is_followed(ty, field as u32);
                ty.field(field as u32)
            }
            _ => break,
        };
    }
    bounded.retain(|&(_, length)| length > 0);
    bounded
}

/// The type of a union hides its other members, so there an array is known only by being indexed.
fn begins_larger_union(module: Module, base: Value, ty: Type) -> bool {
    let is_union = |own: Type| own.structure_name().is_some_and(|name| name.starts_with("union."));
    base.kind() == ValueKind::LLVMGlobalVariableValueKind
        && is_union(base.value_type())
        && matches!(ty.kind(), TypeKind::Array(_, 2..))
        && module.stride(ty) < module.stride(base.value_type())
}

/// An address just past an array is fine as long as it is only compared or passed on.
fn is_accessed(address: Value) -> bool {
    address.users().all(|user| match user.opcode() {
        Opcode::LLVMLoad => true,
        Opcode::LLVMStore | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => {
            (user.operand(0) == address) != (user.opcode() == Opcode::LLVMStore)
        }
        Opcode::LLVMGetElementPtr => {
            user.operand(0) == address && user.operand(1).is_zero() && is_accessed(user)
        }
        _ => false,
    } && user.block() == address.block())
}
