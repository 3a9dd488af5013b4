//! Adds symbols and instructions to a module, for the passes that instrument it.

use std::ffi::CString;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMLinkage, LLVMTailCallKind};

use super::{IntPredicate, Module, Opcode, Type, Value, edit};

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

fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// Types and constants.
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
        let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.0).collect();
        let count = parameters.len() as u32;
        Type(unsafe { LLVMFunctionType(result.0, parameters.as_mut_ptr(), count, 0) })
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

/// Symbols.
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
}

/// Instructions.
impl Editor<'_> {
    /// On the same source line.
    pub fn before(&self, instruction: Value) -> &Self {
        self.place(instruction, instruction)
    }

    /// On the same source line. It must not end its block.
    pub fn after(&self, instruction: Value) -> &Self {
        self.place(instruction.next().unwrap_or(instruction), instruction)
    }

    fn place(&self, before: Value, on_line_of: Value) -> &Self {
        unsafe {
            LLVMPositionBuilderBefore(self.builder, before.0);
            LLVMSetCurrentDebugLocation2(self.builder, LLVMInstructionGetDebugLoc(on_line_of.0));
        }
        self
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.value_type().0, arguments.len() as u32);
        let arguments = &mut raw(arguments);
        Value(unsafe {
            LLVMBuildCall2(self.builder, ty, function.0, arguments.as_mut_ptr(), count, UNNAMED)
        })
    }

    /// Calls the function of this name, whose signature is what the arguments make it.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let parameters: Vec<Type> = arguments.iter().map(|value| value.ty()).collect();
        self.call(self.declare(name, self.signature(result, &parameters)), arguments)
    }

    /// Ends `from` by passing all its arguments, variadic ones too, to a function of its type.
    pub fn forward(&self, from: Value, to: Value) {
        let call = self.call(to, &from.parameters().collect::<Vec<_>>());
        if to.value_type().is_variadic() {
            unsafe { LLVMSetTailCallKind(call.0, LLVMTailCallKind::LLVMTailCallKindMustTail) }
        }
        self.finish_with((call.ty() != self.void()).then_some(call));
    }

    pub fn finish_with(&self, result: Option<Value>) {
        unsafe { LLVMBuildRet(self.builder, result.map_or(null_mut(), |value| value.0)) };
    }

    pub fn unreachable(&self) {
        unsafe { LLVMBuildUnreachable(self.builder) };
    }

    pub fn alloca(&self, ty: Type, align: u32) -> Value {
        unsafe {
            let local = LLVMBuildAlloca(self.builder, ty.0, UNNAMED);
            LLVMSetAlignment(local, align);
            Value(local)
        }
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(unsafe { LLVMBuildLoad2(self.builder, ty.0, address.0, UNNAMED) })
    }

    /// The address need not be aligned.
    pub fn store(&self, value: Value, address: Value) {
        unsafe { LLVMSetAlignment(LLVMBuildStore(self.builder, value.0, address.0), 1) }
    }

    pub fn fill_with_zeros(&self, address: Value, size: Value) {
        unsafe { LLVMBuildMemSet(self.builder, address.0, self.integer(8, 0).0, size.0, 1) };
    }

    /// Cuts an integer, or extends it with zeros.
    pub fn resize(&self, value: Value, bits: u32) -> Value {
        Value(unsafe { LLVMBuildIntCast2(self.builder, value.0, self.int(bits).0, 0, UNNAMED) })
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        Value(unsafe { LLVMBuildBinOp(self.builder, opcode, a.0, b.0, UNNAMED) })
    }

    pub fn compare(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        Value(unsafe { LLVMBuildICmp(self.builder, predicate, a.0, b.0, UNNAMED) })
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(unsafe { LLVMBuildSelect(self.builder, condition.0, then.0, otherwise.0, UNNAMED) })
    }

    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        Value(unsafe { LLVMBuildExtractValue(self.builder, aggregate.0, index, UNNAMED) })
    }

    pub fn aggregate(&self, ty: Type, fields: &[Value]) -> Value {
        (0..).zip(fields).fold(self.zero(ty), |whole, (index, field)| {
            Value(unsafe { LLVMBuildInsertValue(self.builder, whole.0, field.0, index, UNNAMED) })
        })
    }

    pub fn replace(&self, old: Value, new: Value) {
        unsafe { LLVMReplaceAllUsesWith(old.0, new.0) }
    }

    /// Nothing may use it.
    pub fn remove(&self, instruction: Value) {
        unsafe { LLVMInstructionEraseFromParent(instruction.0) }
    }

    pub fn set_operand(&self, instruction: Value, index: u32, operand: Value) {
        unsafe { LLVMSetOperand(instruction.0, index, operand.0) }
    }

    pub fn set_callee(&self, call: Value, callee: Value) {
        self.set_operand(call, call.operands().count() as u32 - 1, callee);
    }

    pub fn make_volatile(&self, access: Value) {
        unsafe { LLVMSetVolatile(access.0, 1) }
    }

    pub fn make_cleanup(&self, landing_pad: Value) {
        unsafe { LLVMSetCleanup(landing_pad.0, 1) }
    }
}
