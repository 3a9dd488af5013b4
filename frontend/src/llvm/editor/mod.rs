//! Adds to a module, for the passes that instrument it. This file has types and constants.

mod instructions;
mod symbols;

use std::marker::PhantomData;

use super::api::{self, Builder};
use super::{Module, Type, Value};

/// Changes a module. New instructions go where [`Editor::before`] or the like last said.
pub struct Editor<'a> {
    /// For reading what is being changed.
    pub module: Module,
    builder: Builder,
    borrowed: PhantomData<&'a ()>,
}

impl<'a> Editor<'a> {
    pub(crate) fn new(owner: &'a inkwell::module::Module<'_>) -> Editor<'a> {
        let module = Module::new(owner);
        Editor { module, builder: Builder::new(module.context), borrowed: PhantomData }
    }

    /// The result type of a function that has no result.
    pub fn void(&self) -> Type {
        api::LLVMVoidTypeInContext(self.module.context)
    }

    /// An integer type. LLVM's have no sign.
    pub fn int(&self, bits: u32) -> Type {
        api::LLVMIntTypeInContext(self.module.context, bits)
    }

    /// The type of all pointers that are not relative to a segment.
    pub fn pointer(&self) -> Type {
        api::LLVMPointerTypeInContext(self.module.context, 0)
    }

    /// The type of a function that is not variadic.
    pub fn signature(&self, result: Type, parameters: &[Type]) -> Type {
        api::LLVMFunctionType(result, parameters, false)
    }

    /// Of a function with no result.
    pub fn variadic_signature(&self, parameters: &[Type]) -> Type {
        api::LLVMFunctionType(self.void(), parameters, true)
    }

    /// A constant, which is extended with zeros if it has more than 64 bits.
    pub fn integer(&self, bits: u32, value: u64) -> Value {
        api::LLVMConstInt(self.int(bits), value, false)
    }

    /// The constant of any sized type whose bits are all zero, such as a null pointer.
    pub fn zero(&self, ty: Type) -> Value {
        api::LLVMConstNull(ty)
    }

    /// A constant array of just these bytes, with no terminator.
    pub fn bytes(&self, bytes: &[u8]) -> Value {
        api::LLVMConstStringInContext2(self.module.context, bytes)
    }

    /// A constant array. `element` gives it a type even if it is empty.
    pub fn array(&self, element: Type, values: &[Value]) -> Value {
        api::LLVMConstArray2(element, values)
    }

    /// A constant structure, laid out as C would.
    pub fn record(&self, fields: &[Value]) -> Value {
        api::LLVMConstStructInContext(self.module.context, fields)
    }

    /// A constant address, so many bytes after a global.
    pub fn offset(&self, global: Value, bytes: u64) -> Value {
        api::LLVMConstGEP2(self.int(8), global, &[self.integer(64, bytes)])
    }

    /// The address of a new C string.
    pub fn string(&self, text: &str) -> Value {
        self.add_variable("", self.bytes(&[text.as_bytes(), &[0]].concat()))
    }
}
