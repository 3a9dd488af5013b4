//! Functions and variables.

use std::ffi::{CStr, CString};

use inkwell::llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMLinkage, LLVMThreadLocalMode, LLVMVisibility,
};

use rustc_hash::FxHashSet;

use super::Editor;
use crate::llvm::{Type, Value, api, attribute_kind, edit};

fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

impl Editor<'_> {
    /// The function of this name, which is declared if it is new.
    pub fn declare(&self, name: &str, signature: Type) -> Value {
        self.module.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// The variable of this name, which is declared if it is new.
    pub fn declare_variable(&self, name: &str, ty: Type) -> Value {
        let add = || api::LLVMAddGlobal(self.module.raw, ty, &c_string(name));
        self.module.global(name).unwrap_or_else(add)
    }

    /// One with no name is private.
    pub fn add_variable(&self, name: &str, contents: Value) -> Value {
        let global = api::LLVMAddGlobal(self.module.raw, contents.ty(), &c_string(name));
        api::LLVMSetInitializer(global, contents);
        if name.is_empty() {
            api::LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
        }
        global
    }

    fn add_function(&self, name: &str, signature: Type) -> Value {
        api::LLVMAddFunction(self.module.raw, &c_string(name), signature)
    }

    /// New instructions go into its body.
    pub fn begin_function(&self, name: &str, signature: Type) -> Value {
        let function = self.add_function(name, signature);
        let block = api::LLVMAppendBasicBlockInContext(self.module.context, function);
        api::LLVMPositionBuilderAtEnd(&self.builder, block);
        api::LLVMSetCurrentDebugLocation2(&self.builder, None);
        function
    }

    /// Turns the declaration of a variable into a definition that is writable and all zeros.
    pub fn define_as_zero(&self, variable: Value) {
        let ty = variable.value_type();
        if self.module.stride(ty) == 0 {
            return self.replace(variable, self.add_variable("", self.integer(64, 0)));
        }
        api::LLVMSetInitializer(variable, self.zero(ty));
        api::LLVMSetGlobalConstant(variable, false);
    }

    /// Its uses become null pointers, and the handle is dead afterwards.
    pub fn remove_variable(&self, variable: Value) {
        self.replace(variable, self.zero(self.pointer()));
        api::LLVMDeleteGlobal(variable)
    }

    /// Hides the definitions from the linker, but for those that are `kept`, and removes the
    /// ones that nothing then needs.
    pub fn export_only(&self, kept: impl Fn(&str) -> bool) {
        for symbol in edit::symbols_of(self.module.raw) {
            let name = symbol.name();
            if !symbol.is_declaration() && !name.starts_with("llvm.") && !kept(&name) {
                edit::hide(symbol);
            }
        }
        self.run_passes(c"globaldce");
    }

    /// Names the routine that decides which landing pads of `function` an exception enters.
    pub fn set_personality(&self, function: Value, personality: Value) {
        api::LLVMSetPersonalityFn(function, personality)
    }

    /// To a function or a call. It is one that LLVM defines, such as `cold`, and `value` is zero for
    /// those that take none.
    pub fn add_attribute(&self, owner: Value, name: &str, value: u64) {
        let new = api::LLVMCreateEnumAttribute(self.module.context, attribute_kind(name), value);
        let add = match owner.is_call() {
            true => api::LLVMAddCallSiteAttribute,
            false => api::LLVMAddAttributeAtIndex,
        };
        add(owner, LLVMAttributeFunctionIndex, new);
    }

    /// From a function or a call.
    pub fn remove_attribute(&self, owner: Value, name: &str) {
        let remove = match owner.is_call() {
            true => api::LLVMRemoveCallSiteEnumAttribute,
            false => api::LLVMRemoveEnumAttributeAtIndex,
        };
        remove(owner, LLVMAttributeFunctionIndex, attribute_kind(name))
    }

    /// Promises that the executable itself defines a variable, which makes it cheap to reach.
    pub fn set_in_executable(&self, variable: Value, is_thread_local: bool) {
        use LLVMThreadLocalMode::*;
        let mode = if is_thread_local { LLVMLocalExecTLSModel } else { LLVMNotThreadLocal };
        api::LLVMSetThreadLocalMode(variable, mode);
        api::LLVMSetVisibility(variable, LLVMVisibility::LLVMHiddenVisibility);
    }

    /// The linker puts the code of all functions of one section together.
    pub fn set_section(&self, function: Value, name: &str) {
        api::LLVMSetSection(function, &c_string(name))
    }

    /// The pass `always-inline` then leaves nothing of the function.
    pub fn make_inline_only(&self, function: Value) {
        self.add_attribute(function, "alwaysinline", 0);
        api::LLVMSetLinkage(function, LLVMLinkage::LLVMInternalLinkage)
    }

    /// As `opt -passes` does. No value from before may be used afterwards, unless they keep it.
    pub fn run_passes(&self, passes: &CStr) {
        api::run_passes(self.module.raw, passes);
    }

    /// The same for passes that each work on one function, and only on these, optimised or not.
    pub(crate) fn run_passes_on(&self, functions: &[Value], passes: &CStr) {
        // Passes skip the functions that have this.
        const SKIPPED: &str = "optnone";
        let chosen = FxHashSet::from_iter(functions);
        let is_wrong = |own: &Value| own.has_keyword_attribute(SKIPPED) == chosen.contains(own);
        let wrong = Vec::from_iter(self.module.functions().filter(is_wrong));
        let toggle = |&function: &Value| match function.has_keyword_attribute(SKIPPED) {
            true => self.remove_attribute(function, SKIPPED),
            false => self.add_attribute(function, SKIPPED, 0),
        };
        wrong.iter().for_each(toggle);
        self.run_passes(passes);
        wrong.iter().for_each(toggle);
    }
}
