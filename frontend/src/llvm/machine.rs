//! What linking translated machine code needs of the C API.

use std::ptr::NonNull;

use inkwell::llvm_sys::LLVMAttributeFunctionIndex;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMAttributeRef;
use inkwell::values::AsValueRef;

use super::{Module, Type, Value, ValueKind, attribute_kind, edit};

/// Turns the variables of registers into values, and then each frame whose address goes nowhere.
/// None of these passes moves, merges or drops a volatile access.
pub(crate) fn promote_registers(module: &inkwell::module::Module<'_>) {
    edit::run_passes(module.as_mut_ptr(), c"function(mem2reg,adce,sroa<preserve-cfg>,adce)");
}

/// The function of this name, or the one that an alias of this name stands for.
pub(crate) fn function_named(module: &inkwell::module::Module<'_>, name: &str) -> Option<Value> {
    let symbol = Value(edit::symbol_named(module, name)?.as_value_ref());
    let is_alias = symbol.kind() == ValueKind::LLVMGlobalAliasValueKind;
    let function = if is_alias { symbol.aliasee() } else { symbol };
    (function.kind() == ValueKind::LLVMFunctionValueKind).then_some(function)
}

impl Module {
    /// Adds a constant array of pointers to these functions of the module.
    pub(crate) fn add_list(self, name: &str, functions: &[Value]) {
        let mut pointers = Vec::from_iter(functions.iter().map(|function| function.0));
        // SAFETY: functions are constants of the pointer type, and the name is given with its length.
        unsafe {
            let ty = LLVMPointerTypeInContext(self.context, 0);
            let list = LLVMConstArray2(ty, pointers.as_mut_ptr(), pointers.len() as u64);
            let global = LLVMAddGlobal(self.raw, LLVMTypeOf(list), c"".as_ptr());
            LLVMSetValueName2(global, name.as_ptr().cast(), name.len());
            LLVMSetInitializer(global, list);
            LLVMSetGlobalConstant(global, 1);
        }
    }
}

impl Value {
    /// Of a function's parameter, or of a call's argument.
    fn attribute_at(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        let get = match self.is_call() {
            true => LLVMGetCallSiteEnumAttribute,
            false => LLVMGetEnumAttributeAtIndex,
        };
        // SAFETY: the value is a call or a function, and each getter is for its kind.
        let attribute = unsafe { get(self.0, index + 1, attribute_kind(name)) };
        (!attribute.is_null()).then_some(attribute)
    }

    /// The value of an attribute of a function, if it is a number.
    pub(crate) fn number_in_attribute(self, name: &str) -> Option<u64> {
        let (index, mut length) = (LLVMAttributeFunctionIndex, name.len() as u32);
        // SAFETY: the value is a function, and an attribute's text lives as long as its context.
        let text = unsafe {
            let attribute =
                LLVMGetStringAttributeAtIndex(self.0, index, name.as_ptr().cast(), length);
            let start = LLVMGetStringAttributeValue(NonNull::new(attribute)?.as_ptr(), &mut length);
            std::slice::from_raw_parts(
                NonNull::new(start.cast_mut())?.as_ptr().cast(),
                length as usize,
            )
        };
        str::from_utf8(text).ok()?.parse().ok()
    }

    /// Whether a call extends the sign of this argument.
    pub(crate) fn extends_sign_of(self, index: u32) -> bool {
        self.is_call() && self.attribute_at(index, "signext").is_some()
    }

    /// The type and alignment of the copy, if a call or a function has this one `byval`.
    pub(crate) fn copy_at(self, index: u32) -> Option<(Type, u64)> {
        // SAFETY: `byval` carries a type, and `align` a number.
        unsafe {
            let ty = Type(LLVMGetTypeAttributeValue(self.attribute_at(index, "byval")?));
            let align = self.attribute_at(index, "align");
            Some((ty, align.map_or(8, |own| LLVMGetEnumAttributeValue(own))))
        }
    }
}
