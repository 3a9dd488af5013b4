//! Functions and variables.

use std::ffi::{CStr, CString};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMLinkage, LLVMThreadLocalMode, LLVMVisibility,
};

use super::{Editor, UNNAMED};
use crate::llvm::{Type, Value, attribute_kind, edit};

fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

impl Editor<'_> {
    /// The function of this name, which is declared if it is new.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.module.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    pub fn declare_variable(&self, name: &str, ty: Type) -> Value {
        let add = || unsafe { LLVMAddGlobal(self.module.raw, ty.0, c_string(name).as_ptr()) };
        self.module.global(name).unwrap_or_else(|| Value(add()))
    }

    /// One with no name is private.
    pub fn add_variable(&self, name: &str, contents: Value) -> Value {
        unsafe {
            let global = LLVMAddGlobal(self.module.raw, contents.ty().0, c_string(name).as_ptr());
            LLVMSetInitializer(global, contents.0);
            if name.is_empty() {
                LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
            }
            Value(global)
        }
    }

    fn add_function(&self, name: &str, signature: Type) -> Value {
        Value(unsafe { LLVMAddFunction(self.module.raw, c_string(name).as_ptr(), signature.0) })
    }

    /// New instructions go into its body.
    pub fn begin_function(&self, name: &str, signature: Type) -> Value {
        let function = self.add_function(name, signature);
        unsafe {
            let block = LLVMAppendBasicBlockInContext(self.module.context, function.0, UNNAMED);
            LLVMPositionBuilderAtEnd(self.builder, block);
            LLVMSetCurrentDebugLocation2(self.builder, null_mut());
        }
        function
    }

    /// Turns the declaration of a variable into a definition that is writable and all zeros.
    pub fn define_as_zero(&self, variable: Value) {
        let ty = variable.value_type();
        if self.module.stride(ty) == 0 {
            return self.replace(variable, self.add_variable("", self.integer(64, 0)));
        }
        unsafe {
            LLVMSetInitializer(variable.0, self.zero(ty).0);
            LLVMSetGlobalConstant(variable.0, 0);
        }
    }

    pub fn remove_variable(&self, variable: Value) {
        self.replace(variable, self.zero(self.pointer()));
        unsafe { LLVMDeleteGlobal(variable.0) }
    }

    /// Hides the definitions from the linker, but for those that are `kept`, and removes the
    /// ones that nothing then needs.
    pub fn export_only(&self, kept: impl Fn(&str) -> bool) {
        let module = ManuallyDrop::new(unsafe { inkwell::module::Module::new(self.module.raw) });
        for symbol in edit::symbols(&module) {
            let name = symbol.get_name().to_string_lossy();
            if !symbol.is_declaration() && !name.starts_with("llvm.") && !kept(&name) {
                edit::make_internal(symbol);
            }
        }
        edit::remove_unreachable(&module);
    }

    pub fn set_personality(&self, function: Value, personality: Value) {
        unsafe { LLVMSetPersonalityFn(function.0, personality.0) }
    }

    pub fn add_attribute(&self, function: Value, name: &str, value: u64) {
        unsafe {
            let new = LLVMCreateEnumAttribute(self.module.context, attribute_kind(name), value);
            LLVMAddAttributeAtIndex(function.0, LLVMAttributeFunctionIndex, new);
        }
    }

    /// From a function or a call.
    pub fn remove_attribute(&self, owner: Value, name: &str) {
        let remove = match owner.is_call() {
            true => LLVMRemoveCallSiteEnumAttribute,
            false => LLVMRemoveEnumAttributeAtIndex,
        };
        unsafe { remove(owner.0, LLVMAttributeFunctionIndex, attribute_kind(name)) }
    }

    /// Promises that the executable itself defines a variable, which makes it cheap to reach.
    pub fn set_in_executable(&self, variable: Value, is_thread_local: bool) {
        use LLVMThreadLocalMode::*;
        let mode = if is_thread_local { LLVMLocalExecTLSModel } else { LLVMNotThreadLocal };
        unsafe {
            LLVMSetThreadLocalMode(variable.0, mode);
            LLVMSetVisibility(variable.0, LLVMVisibility::LLVMHiddenVisibility);
        }
    }

    pub fn set_section(&self, function: Value, name: &str) {
        unsafe { LLVMSetSection(function.0, c_string(name).as_ptr()) }
    }

    /// The pass `always-inline` then leaves nothing of the function.
    pub fn make_inline_only(&self, function: Value) {
        self.add_attribute(function, "alwaysinline", 0);
        unsafe { LLVMSetLinkage(function.0, LLVMLinkage::LLVMInternalLinkage) }
    }

    /// As `opt -passes` does. No value from before may be used afterwards, unless they keep it.
    pub fn run_passes(&self, passes: &CStr) {
        edit::run_passes(self.module.raw, passes);
    }
}
