//! Adds to a module, for the passes that instrument it. This file has types and constants.

mod instructions;
mod symbols;

use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::{Module, Type, Value};

const UNNAMED: *const std::ffi::c_char = c"".as_ptr();

/// New instructions go where [`Editor::before`] or the like last said.
pub struct Editor<'a> {
    pub module: Module,
    builder: LLVMBuilderRef,
    borrowed: PhantomData<&'a ()>,
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.builder) }
    }
}

fn raw(values: &[Value]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.0).collect()
}

impl<'a> Editor<'a> {
    pub(crate) fn new(owner: &'a inkwell::module::Module<'_>) -> Editor<'a> {
        let module = Module::new(owner);
        let builder = unsafe { LLVMCreateBuilderInContext(module.context) };
        Editor { module, builder, borrowed: PhantomData }
    }

    pub fn void(&self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.module.context) })
    }

    pub fn int(&self, bits: u32) -> Type {
        Type(unsafe { LLVMIntTypeInContext(self.module.context, bits) })
    }

    pub fn pointer(&self) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.module.context, 0) })
    }

    pub fn signature(&self, result: Type, parameters: &[Type]) -> Type {
        Self::function_type(result, parameters, false)
    }

    /// Of a function with no result.
    pub fn variadic_signature(&self, parameters: &[Type]) -> Type {
        Self::function_type(self.void(), parameters, true)
    }

    fn function_type(result: Type, parameters: &[Type], is_variadic: bool) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.0).collect();
        let count = parameters.len() as u32;
        Type(unsafe {
            LLVMFunctionType(result.0, parameters.as_mut_ptr(), count, is_variadic.into())
        })
    }

    pub fn integer(&self, bits: u32, value: u64) -> Value {
        Value(unsafe { LLVMConstInt(self.int(bits).0, value, 0) })
    }

    pub fn zero(&self, ty: Type) -> Value {
        Value(unsafe { LLVMConstNull(ty.0) })
    }

    pub fn bytes(&self, bytes: &[u8]) -> Value {
        let context = self.module.context;
        Value(unsafe { LLVMConstStringInContext2(context, bytes.as_ptr().cast(), bytes.len(), 1) })
    }

    pub fn array(&self, element: Type, values: &[Value]) -> Value {
        Value(unsafe { LLVMConstArray2(element.0, raw(values).as_mut_ptr(), values.len() as u64) })
    }

    pub fn record(&self, fields: &[Value]) -> Value {
        let (context, count) = (self.module.context, fields.len() as u32);
        Value(unsafe { LLVMConstStructInContext(context, raw(fields).as_mut_ptr(), count, 0) })
    }

    /// A constant address, so many bytes after a global.
    pub fn offset(&self, global: Value, bytes: u64) -> Value {
        let index = &mut self.integer(64, bytes).0;
        Value(unsafe { LLVMConstGEP2(self.int(8).0, global.0, index, 1) })
    }

    /// The address of a new C string.
    pub fn string(&self, text: &str) -> Value {
        self.add_variable("", self.bytes(&[text.as_bytes(), &[0]].concat()))
    }
}
