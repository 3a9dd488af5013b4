//! Finds the member arrays that a call of the library is given by name.

use super::layouts::{InnerArray, Layouts, is_array};
use crate::llvm::{Opcode, TypeKind, Value, ValueKind};
use crate::lower::symbols::as_function;

/// What decides how much a library call reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Text,
    /// It has an integer argument that is no constant.
    Varies {
        largest_constant: u64,
    },
    Fixed,
}

/// `None` unless it is a call of the library that could leave an array by mistake.
pub fn extent_of(call: Value) -> Option<Extent> {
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

pub fn is_copy_or_fill(call: Value) -> bool {
    let families = ["llvm.memcpy.", "llvm.memmove.", "llvm.memset."];
    library_function(call).is_some_and(|name| families.iter().any(|own| name.starts_with(own)))
}

/// The size of the member array that a call is given as this `pointer`. A structure has the address of its
/// first member, and a table is often copied as one row. So only a call that takes text surely means those.
pub fn array_size(
    layouts: &mut Layouts,
    call: Value,
    pointer: Value,
    extent: Extent,
) -> Option<u64> {
    let (module, takes_text) = (layouts.module, extent == Extent::Text);
    let has_decayed = pointer.is_instruction(Opcode::LLVMGetElementPtr)
        && is_array(pointer.indexed_type())
        && pointer.operands().skip(1).all(Value::is_zero);
    let mut arrays = layouts.inner_arrays(if has_decayed { pointer.operand(0) } else { pointer });
    // Of a global, clang spells both addresses alike, and a size that varies is seldom that of the whole.
    let mut may_mean_first = |&InnerArray { ty, .. }: &InnerArray| {
        let is_global = pointer.kind() == ValueKind::LLVMGlobalVariableValueKind;
        pointer.is_constant()
            && matches!(extent, Extent::Varies { largest_constant } if largest_constant <= module.stride(ty))
            && !(is_global && layouts.may_mean_whole(call.block().function(), pointer, ty))
    };
    arrays.retain(|own| match has_decayed {
        true => own.ty == pointer.indexed_type() && (takes_text || !own.is_row),
        false => takes_text || !own.is_row && (!own.is_first || may_mean_first(own)),
    });
    Some(module.stride(arrays.last()?.ty)).filter(|&size| size > 0)
}
