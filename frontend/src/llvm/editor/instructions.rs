//! Instructions.

use std::ptr::null_mut;

use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;

use super::{Editor, UNNAMED, raw};
use crate::llvm::{IntPredicate, Opcode, Type, Value};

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

    /// In a new function with no result. New instructions then go where the condition holds.
    pub fn return_unless(&self, condition: Value) {
        unsafe {
            let function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(self.builder));
            let [then, otherwise] = [(); 2]
                .map(|()| LLVMAppendBasicBlockInContext(self.module.context, function, UNNAMED));
            LLVMBuildCondBr(self.builder, condition.0, then, otherwise);
            LLVMPositionBuilderAtEnd(self.builder, otherwise);
            self.finish_with(None);
            LLVMPositionBuilderAtEnd(self.builder, then);
        }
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

    pub(crate) fn load_unaligned(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address);
        unsafe { LLVMSetAlignment(load.0, 1) };
        load
    }

    pub(crate) fn bit_cast(&self, value: Value, ty: Type) -> Value {
        Value(unsafe { LLVMBuildBitCast(self.builder, value.0, ty.0, UNNAMED) })
    }

    pub fn advance(&self, address: Value, bytes: Value) -> Value {
        Value(unsafe {
            LLVMBuildGEP2(self.builder, self.int(8).0, address.0, &mut { bytes.0 }, 1, UNNAMED)
        })
    }

    /// The address need not be aligned.
    pub fn store(&self, value: Value, address: Value) {
        unsafe { LLVMSetAlignment(LLVMBuildStore(self.builder, value.0, address.0), 1) }
    }

    pub fn fill(&self, address: Value, byte: u8, size: Value) {
        let byte = self.integer(8, byte.into());
        unsafe { LLVMBuildMemSet(self.builder, address.0, byte.0, size.0, 1) };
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
