//! Instructions.

use inkwell::llvm_sys::LLVMTailCallKind;

use super::Editor;
use crate::llvm::{Block, IntPredicate, Opcode, Type, Value, api};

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
        api::LLVMPositionBuilderBefore(&self.builder, before);
        api::LLVMSetCurrentDebugLocation2(
            &self.builder,
            api::LLVMInstructionGetDebugLoc(on_line_of),
        );
        self
    }

    /// The arguments must fit the function's own signature.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        api::LLVMBuildCall2(&self.builder, function.value_type(), function, arguments)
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
            api::LLVMSetTailCallKind(call, LLVMTailCallKind::LLVMTailCallKindMustTail)
        }
        self.finish_with((call.ty() != self.void()).then_some(call));
    }

    /// Ends the block with a `ret`.
    pub fn finish_with(&self, result: Option<Value>) {
        api::LLVMBuildRet(&self.builder, result);
    }

    /// In a new function with no result. New instructions then go where the condition holds.
    pub fn return_unless(&self, condition: Value) {
        let block = api::LLVMGetInsertBlock(&self.builder).expect("a function has been begun");
        let function = api::LLVMGetBasicBlockParent(block);
        let [then, otherwise] =
            [(); 2].map(|()| api::LLVMAppendBasicBlockInContext(self.module.context, function));
        api::LLVMBuildCondBr(&self.builder, condition, then, otherwise);
        api::LLVMPositionBuilderAtEnd(&self.builder, otherwise);
        self.finish_with(None);
        api::LLVMPositionBuilderAtEnd(&self.builder, then);
    }

    /// Ends the block with a jump to the one of the `targets` that a number of 32 bits counts to.
    pub(crate) fn switch(&self, number: Value, targets: &[Block]) {
        let switch = api::LLVMBuildSwitch(&self.builder, number, targets[0], targets.len() as u32);
        for (case, &target) in (0..).zip(targets).skip(1) {
            api::LLVMAddCase(switch, self.integer(32, case), target);
        }
    }

    /// Ends a block whose end control never comes to.
    pub fn unreachable(&self) {
        api::LLVMBuildUnreachable(&self.builder);
    }

    /// A local of the frame. `align` is in bytes.
    pub fn alloca(&self, ty: Type, align: u32) -> Value {
        let local = api::LLVMBuildAlloca(&self.builder, ty);
        api::LLVMSetAlignment(local, align);
        local
    }

    /// The address must be aligned as `ty` is.
    pub fn load(&self, ty: Type, address: Value) -> Value {
        api::LLVMBuildLoad2(&self.builder, ty, address)
    }

    pub(crate) fn load_unaligned(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address);
        api::LLVMSetAlignment(load, 1);
        load
    }

    pub(crate) fn bit_cast(&self, value: Value, ty: Type) -> Value {
        api::LLVMBuildBitCast(&self.builder, value, ty)
    }

    /// The address so many bytes on. They are a signed integer of any width.
    pub fn advance(&self, address: Value, bytes: Value) -> Value {
        api::LLVMBuildGEP2(&self.builder, self.int(8), address, &[bytes])
    }

    /// The address need not be aligned.
    pub fn store(&self, value: Value, address: Value) {
        api::LLVMSetAlignment(api::LLVMBuildStore(&self.builder, value, address), 1)
    }

    /// As `memset` does.
    pub fn fill(&self, address: Value, byte: u8, size: Value) {
        let byte = self.integer(8, byte.into());
        api::LLVMBuildMemSet(&self.builder, address, byte, size, 1);
    }

    /// Cuts an integer, or extends it with zeros.
    pub fn resize(&self, value: Value, bits: u32) -> Value {
        api::LLVMBuildIntCast2(&self.builder, value, self.int(bits), false)
    }

    /// `opcode` is one for two operands of one type, such as `LLVMAnd`.
    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        api::LLVMBuildBinOp(&self.builder, opcode, a, b)
    }

    /// Of integers or pointers. The result has one bit.
    pub fn compare(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        api::LLVMBuildICmp(&self.builder, predicate, a, b)
    }

    /// Chooses without a branch, so both values are computed.
    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        api::LLVMBuildSelect(&self.builder, condition, then, otherwise)
    }

    /// Takes one out of a structure that is a value, not in memory.
    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        api::LLVMBuildExtractValue(&self.builder, aggregate, index)
    }

    /// A structure that is a value. The fields that are not given are zero.
    pub fn aggregate(&self, ty: Type, fields: &[Value]) -> Value {
        (0..).zip(fields).fold(self.zero(ty), |whole, (index, &field)| {
            api::LLVMBuildInsertValue(&self.builder, whole, field, index)
        })
    }

    /// Makes every use of `old` one of `new`, which has its type. `old` itself stays.
    pub fn replace(&self, old: Value, new: Value) {
        api::LLVMReplaceAllUsesWith(old, new)
    }

    /// Deletes it, so the handle is dead afterwards. Panics if anything uses it.
    pub fn remove(&self, instruction: Value) {
        api::LLVMInstructionEraseFromParent(instruction)
    }

    /// Panics if the instruction has not so many.
    pub fn set_operand(&self, instruction: Value, index: u32, operand: Value) {
        api::LLVMSetOperand(instruction, index, operand)
    }

    /// The call keeps its signature and its attributes.
    pub fn set_callee(&self, call: Value, callee: Value) {
        self.set_operand(call, call.operands().count() as u32 - 1, callee);
    }

    /// No optimisation may then drop or merge the access.
    pub fn make_volatile(&self, access: Value) {
        api::LLVMSetVolatile(access, true)
    }

    /// The pad is then entered for every exception, whether or not a clause matches.
    pub fn make_cleanup(&self, landing_pad: Value) {
        api::LLVMSetCleanup(landing_pad, true)
    }
}
