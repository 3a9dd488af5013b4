//! Finds what an instruction promises of its addresses, beyond staying inside their objects.
//!
//! An index can leave its array and stay inside a structure, or go on into the next row. A last member is
//! left alone, since programs allocate more of it than they declare.

mod pointers;

use super::constants::constant_offset;
use super::symbols::as_function;
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};
pub use pointers::{Bounds, Duty, MemberPointers};

/// The size of an SSE register, in bytes.
pub(super) const VECTOR: u64 = 16;

/// The addresses that must be multiples of 16. x86 moves a vector that is declared as aligned by an
/// instruction that faults if it is not, and a copy or fill of constant size is made of such moves.
pub fn aligned_pointers(module: Module, instruction: Value) -> Vec<Value> {
    let is_aligned_vector = |ty: Type| {
        matches!(ty.kind(), TypeKind::Vector(..))
            && u64::from(instruction.alignment()).min(module.store_size(ty)) >= VECTOR
    };
    let has_vectors =
        || instruction.operand(2).as_integer().is_some_and(|own| own as u64 >= VECTOR);
    let is_aligned =
        |&at: &u32| instruction.argument_alignment(at).is_some_and(|own| u64::from(own) >= VECTOR);
    let operands = match instruction.opcode() {
        Opcode::LLVMLoad if is_aligned_vector(instruction.ty()) => vec![0],
        Opcode::LLVMStore if is_aligned_vector(instruction.operand(0).ty()) => vec![1],
        _ if is_copy_or_fill(instruction) && has_vectors() => (0..2).filter(is_aligned).collect(),
        _ => Vec::new(),
    };
    let pointers = operands.into_iter().map(|at| instruction.operand(at));
    pointers.filter(|own| !own.is_constant() && !own.is_instruction(Opcode::LLVMAlloca)).collect()
}

/// The member arrays that a call of the library may write to and must not leave, with their sizes.
pub fn member_arrays(module: Module, call: Value) -> Vec<(Value, u64)> {
    let Some(extent) = extent_of(call) else { return Vec::new() };
    let pointers = call.arguments().take(2).filter(|own| own.ty().is_plain_pointer());
    pointers.filter_map(|own| Some((own, array_size(module, own, extent)?))).collect()
}

/// `None` unless it is a call of the library that could leave an array by mistake.
fn extent_of(call: Value) -> Option<Extent> {
    let name = library_function(call)?;
    // A size that is spelt out may be meant to cover several members.
    if name.starts_with("llvm.") && (!is_copy_or_fill(call) || call.operand(2).is_constant()) {
        return None;
    }
    let takes_text = name.starts_with("str") || name.ends_with("printf");
    let integers =
        || call.arguments().filter(|own| matches!(own.ty().kind(), TypeKind::Integer(32..)));
    let largest_constant = integers().filter_map(Value::as_integer).max().unwrap_or(0) as u64;
    Some(match integers().any(|own| !own.is_constant()) {
        _ if takes_text => Extent::Text,
        true => Extent::Varies { largest_constant },
        false => Extent::Fixed,
    })
}

fn library_function(call: Value) -> Option<String> {
    let callee = call.is_call().then(|| call.callee()).and_then(as_function)?;
    callee.is_declaration().then(|| callee.name())
}

fn is_copy_or_fill(call: Value) -> bool {
    let families = ["llvm.memcpy.", "llvm.memmove.", "llvm.memset."];
    library_function(call).is_some_and(|name| families.iter().any(|own| name.starts_with(own)))
}

/// The variable indices of an address that must be below a length, with those lengths.
pub fn bounded_indices(module: Module, gep: Value) -> Vec<(Value, u64)> {
    let is_address = gep.is_instruction(Opcode::LLVMGetElementPtr) && gep.ty().is_plain_pointer();
    if !is_address || !is_accessed(gep) {
        return Vec::new();
    }
    let (mut ty, mut bounded) = (gep.indexed_type(), Vec::new());
    let (base, first) = (gep.operand(0), gep.operand(1));
    let arrays = inner_arrays(module, base);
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
                is_followed |= has_member_after(module, ty, field as u32);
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

/// What decides how much a library call reads or writes.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Text,
    /// It has an integer argument that is no constant.
    Varies {
        largest_constant: u64,
    },
    Fixed,
}

/// The size of the array that a library call is given. A structure has the address of its first
/// member, and a table is often copied as one row. So only a call that takes text surely means those.
/// Of a global, clang spells both addresses alike, and a size that varies is seldom that of the whole.
fn array_size(module: Module, pointer: Value, extent: Extent) -> Option<u64> {
    let takes_text = extent == Extent::Text;
    let may_mean_first = |array: Type| {
        pointer.is_constant()
            && matches!(extent, Extent::Varies { largest_constant } if largest_constant <= module.stride(array))
    };
    let has_decayed = pointer.is_instruction(Opcode::LLVMGetElementPtr)
        && is_array(pointer.indexed_type())
        && pointer.operands().skip(1).all(Value::is_zero);
    let mut arrays = inner_arrays(module, if has_decayed { pointer.operand(0) } else { pointer });
    arrays.retain(|own| match has_decayed {
        true => own.ty == pointer.indexed_type() && (takes_text || !own.is_row),
        false => takes_text || !own.is_row && (!own.is_first || may_mean_first(own.ty)),
    });
    Some(module.stride(arrays.last()?.ty)).filter(|&size| size > 0)
}

fn is_array(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Array(..))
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

/// Clang ends a structure with an array of bytes where it needs padding. It does so in a class, which it
/// then calls packed, and in a structure that asks for an alignment. That looks like any other, so
/// there only a member that is too short to be meant as it is declared counts as the last.
fn has_member_after(module: Module, structure: Type, field: u32) -> bool {
    let TypeKind::Struct(count) = structure.kind() else { return false };
    let could_be_padding = match structure.field(count - 1).kind() {
        TypeKind::Array(element, length) if matches!(element.kind(), TypeKind::Integer(8)) => {
            module.stride(structure).is_multiple_of((length + 1).next_power_of_two())
        }
        _ => false,
    };
    let is_short = !matches!(structure.field(field).kind(), TypeKind::Array(_, 2..));
    field + 1 + u32::from(could_be_padding && (structure.is_packed() || is_short)) < count
}

/// An array inside a larger object, which is not the last member of a structure.
struct InnerArray {
    ty: Type,
    /// Whether it is an element of another array.
    is_row: bool,
    /// Whether it begins its structure.
    is_first: bool,
}

/// Those that start at an address, outermost first.
fn inner_arrays(module: Module, address: Value) -> Vec<InnerArray> {
    let Some((mut ty, mut offset)) = surroundings(module, address) else { return Vec::new() };
    let (mut arrays, mut is_followed, mut is_row, mut is_first) = (Vec::new(), false, false, true);
    while offset < module.stride(ty) {
        match ty.kind() {
            TypeKind::Struct(count) if is_named(ty) => {
                let starts_before = |&field: &u32| module.field_offset(ty, field) <= offset;
                let Some(field) = (0..count).rfind(starts_before) else { break };
                is_followed |= has_member_after(module, ty, field);
                (is_row, is_first) = (false, field == 0);
                (offset, ty) = (offset - module.field_offset(ty, field), ty.field(field));
            }
            TypeKind::Array(element, _) => {
                if offset == 0 && (is_followed || is_row) {
                    arrays.push(InnerArray { ty, is_row, is_first });
                }
                (offset, ty, is_row) = (offset % module.stride(element), element, true);
            }
            _ => break,
        }
    }
    arrays
}

/// A type that the code says lies around an address, and the address's offset in it.
fn surroundings(module: Module, address: Value) -> Option<(Type, u64)> {
    if address.kind() == ValueKind::LLVMGlobalVariableValueKind {
        return Some((address.value_type(), 0));
    } else if !address.is_element_pointer() {
        return address.is_instruction(Opcode::LLVMAlloca).then(|| (address.allocated_type(), 0));
    }
    let ty = address.indexed_type();
    let is_element =
        address.operands().count() == 3 && is_array(ty) && address.operand(1).is_zero();
    match constant_offset(module, address) {
        Some(offset) if is_named(ty) || is_element => Some((ty, offset as u64)),
        Some(offset) => {
            let (outer, start) = surroundings(module, address.operand(0))?;
            Some((outer, start.wrapping_add_signed(offset)))
        }
        // Any element is like the second, which does not begin the whole array.
        None => match ty.kind() {
            TypeKind::Array(element, _) if is_element => Some((ty, module.stride(element))),
            _ => None,
        },
    }
}

/// The type of a union is that of one member, and the literal type of a constant follows its values.
fn is_named(ty: Type) -> bool {
    ty.structure_name()
        .is_some_and(|name| name.starts_with("struct.") || name.starts_with("class."))
}
