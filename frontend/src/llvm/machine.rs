//! What linking translated machine code needs beyond the other views.

use inkwell::llvm_sys::LLVMAttributeFunctionIndex;

use super::api::{self, Attribute, is};
use super::{Module, Type, Value, attribute_kind, edit};

/// Turns the variables of registers into values, and then each frame whose address goes nowhere.
/// None of these passes moves, merges or drops a volatile access.
pub(crate) fn promote_registers(module: &inkwell::module::Module<'_>) {
    api::run_passes(api::Module::of(module), c"function(mem2reg,adce,sroa<preserve-cfg>,adce)");
}

/// The function of this name, or the one that an alias of this name stands for.
pub(crate) fn function_named(module: &inkwell::module::Module<'_>, name: &str) -> Option<Value> {
    let symbol = Value::of(edit::symbol_named(module, name)?);
    Some(if is::alias(symbol) { symbol.aliasee() } else { symbol }).filter(|&own| is::function(own))
}

impl Module {
    /// Adds a constant array of pointers to these functions of the module.
    pub(crate) fn add_list(self, name: &str, functions: &[Value]) {
        let list = api::LLVMConstArray2(api::LLVMPointerTypeInContext(self.context, 0), functions);
        let global = api::LLVMAddGlobal(self.raw, list.ty(), c"");
        api::LLVMSetValueName2(global, name);
        api::LLVMSetInitializer(global, list);
        api::LLVMSetGlobalConstant(global, true);
    }
}

impl Value {
    /// Of a function's parameter, or of a call's argument.
    fn attribute_at(self, index: u32, name: &str) -> Option<Attribute> {
        match self.is_call() {
            true => api::LLVMGetCallSiteEnumAttribute(self, index + 1, attribute_kind(name)),
            false => api::LLVMGetEnumAttributeAtIndex(self, index + 1, attribute_kind(name)),
        }
    }

    /// The value of an attribute of a function, if it is a number.
    pub(crate) fn number_in_attribute(self, name: &str) -> Option<u64> {
        let attribute = api::LLVMGetStringAttributeAtIndex(self, LLVMAttributeFunctionIndex, name)?;
        api::LLVMGetStringAttributeValue(attribute).parse().ok()
    }

    /// Whether a call extends the sign of this argument.
    pub(crate) fn extends_sign_of(self, index: u32) -> bool {
        self.is_call() && self.attribute_at(index, "signext").is_some()
    }

    /// The type and alignment of the copy, if a call or a function has this one `byval`.
    pub(crate) fn copy_at(self, index: u32) -> Option<(Type, u64)> {
        let ty = api::LLVMGetTypeAttributeValue(self.attribute_at(index, "byval")?);
        Some((ty, self.attribute_at(index, "align").map_or(8, api::LLVMGetEnumAttributeValue)))
    }
}
