//! What linking the guest library needs of the C API.

use std::ptr::null_mut;

use inkwell::context::{AsContextRef, Context};
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::comdat::LLVMSetComdat;
use inkwell::llvm_sys::core::*;
use inkwell::module::Module;
use inkwell::values::{AsValueRef, GlobalValue};

/// Reads the symbols only. The linker reads a function's body when it takes the function.
pub fn read_lazily<'c>(context: &'c Context, bitcode: &[u8]) -> Option<Module<'c>> {
    let mut module = null_mut();
    unsafe {
        let (start, name) = (bitcode.as_ptr().cast(), c"".as_ptr());
        let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bitcode.len(), name);
        // The module owns the buffer, if there is a module.
        if LLVMGetBitcodeModuleInContext2(context.as_ctx_ref(), buffer, &mut module) != 0 {
            LLVMDisposeMemoryBuffer(buffer);
            return None;
        }
        Some(Module::new(module))
    }
}

/// The linker then takes the definition only if it is used and there is no other, and on its own.
pub fn make_optional(definition: GlobalValue<'_>) {
    let raw = definition.as_value_ref();
    unsafe {
        LLVMSetLinkage(raw, LLVMLinkage::LLVMLinkOnceAnyLinkage);
        if !LLVMIsAGlobalObject(raw).is_null() {
            LLVMSetComdat(raw, null_mut());
        }
    }
}
