//! The functions that make types, constants and instructions, or change a module.

use std::ffi::{CStr, c_char};

use inkwell::llvm_sys::*;

use super::handles::*;
use super::reading::*;
use super::resources::Builder;
use super::{is, sys};

const UNNAMED: *const c_char = c"".as_ptr();

fn are_constants(values: &[Value]) -> bool {
    values.iter().all(|&value| is::constant(value))
}

// Types and constants.
bind! {
    LLVMVoidTypeInContext(context: Context) -> Type;
    LLVMIntTypeInContext(context: Context, bits: u32) -> Type where bits > 0;
    LLVMPointerTypeInContext(context: Context, address_space: u32) -> Type;
    LLVMArrayType2(element: Type = sized, length: u64) -> Type;
    LLVMFunctionType(result: Type, parameters: &[Type], is_variadic: bool) -> Type
        => (result.raw(), parameters.raw(), parameters.len() as u32, is_variadic.raw());
    LLVMConstInt(ty: Type = integer_type, bits: u64, is_signed: bool) -> Value;
    LLVMConstNull(ty: Type = sized) -> Value;
    LLVMConstBitCast(value: Value = constant, ty: Type) -> Value;
    /// Adds no terminator.
    LLVMConstStringInContext2(context: Context, bytes: &[u8]) -> Value
        => (context.raw(), bytes.as_ptr().cast(), bytes.len(), 1);
    LLVMConstArray2(element: Type, values: &[Value]) -> Value where are_constants(values)
        => (element.raw(), values.raw(), values.len() as u64);
    LLVMConstStructInContext(context: Context, fields: &[Value]) -> Value where are_constants(fields)
        => (context.raw(), fields.raw(), fields.len() as u32, 0);
    LLVMConstNamedStruct(ty: Type = structure, fields: &[Value]) -> Value where are_constants(fields)
        => (ty.raw(), fields.raw(), fields.len() as u32);
    LLVMConstGEP2(ty: Type, base: Value = constant, indices: &[Value]) -> Value
        where are_constants(indices) => (ty.raw(), base.raw(), indices.raw(), indices.len() as u32);
}

// Functions and variables.
bind! {
    LLVMAddFunction(module: Module, name: &CStr, ty: Type = signature) -> Value;
    LLVMAddGlobal(module: Module, ty: Type, name: &CStr) -> Value;
    LLVMAddAlias2(module: Module, ty: Type, target: Value = constant) -> Value
        => (module.raw(), ty.raw(), 0, target.raw(), UNNAMED);
    LLVMAppendBasicBlockInContext(context: Context, value: Value = function) -> Block
        => (context.raw(), value.raw(), UNNAMED);
    LLVMSetValueName2(value: Value, name: &str) => (value.raw(), name.as_ptr().cast(), name.len());
    LLVMSetLinkage(value: Value = symbol, linkage: LLVMLinkage);
    LLVMSetVisibility(value: Value = symbol, visibility: LLVMVisibility);
    LLVMSetSection(value: Value = object, name: &CStr);
    /// Takes it out of its group.
    LLVMSetComdat(value: Value = object) => (value.raw(), std::ptr::null_mut());
    LLVMSetInitializer(value: Value = variable, contents: Value = constant);
    LLVMSetGlobalConstant(value: Value = variable, is_read_only: bool);
    LLVMSetThreadLocalMode(value: Value = variable, mode: LLVMThreadLocalMode);
    LLVMSetPersonalityFn(value: Value = function, personality: Value = constant);
    LLVMCreateEnumAttribute(context: Context, kind: u32, value: u64) -> Attribute where kind != 0;
    LLVMAddAttributeAtIndex(value: Value = function, index: u32, attribute: Attribute);
    LLVMAddCallSiteAttribute(value: Value = call, index: u32, attribute: Attribute);
    LLVMRemoveEnumAttributeAtIndex(value: Value = function, index: u32, kind: u32);
    LLVMRemoveCallSiteEnumAttribute(value: Value = call, index: u32, kind: u32);
}

// Changes to instructions.
bind! {
    LLVMReplaceAllUsesWith(old: Value, new: Value);
    LLVMSetOperand(value: Value = instruction, index: u32, operand: Value)
        where index < LLVMGetNumOperands(value) as u32;
    LLVMSetAlignment(value: Value = aligned, bytes: u32);
    LLVMSetVolatile(value: Value = access, is_volatile: bool);
    LLVMSetCleanup(value: Value = landing_pad, is_cleanup: bool);
    LLVMSetTailCallKind(value: Value = plain_call, kind: LLVMTailCallKind);
    /// Removes the metadata of this kind.
    LLVMSetMetadata(value: Value = instruction, kind: u32) => (value.raw(), kind, std::ptr::null_mut());
    LLVMReplaceMDNodeOperandWith(node: Value = wrapped_metadata, index: u32, operand: Node)
        where index < LLVMGetNumOperands(node) as u32;
}

// Deletion. The handle must not be used again.
bind! {
    LLVMDeleteGlobal(value: Value = variable) where LLVMGetFirstUse(value).is_none();
    LLVMInstructionEraseFromParent(value: Value = instruction) where LLVMGetFirstUse(value).is_none();
}

// New instructions.
bind! {
    LLVMGetInsertBlock(builder: &Builder) -> Option<Block>;
    LLVMPositionBuilderBefore(builder: &Builder, value: Value = instruction);
    LLVMPositionBuilderAtEnd(builder: &Builder, block: Block);
    LLVMSetCurrentDebugLocation2(builder: &Builder, node: Option<Node>)
        where node.is_none_or(is::location);
    LLVMBuildRet(builder: &Builder = placed, result: Option<Value>) -> Value;
    LLVMBuildCondBr(builder: &Builder = placed, condition: Value, then: Block, otherwise: Block) -> Value;
    LLVMBuildSwitch(builder: &Builder = placed, value: Value, default: Block, cases: u32) -> Value;
    LLVMAddCase(switch: Value = instruction, case: Value = constant, target: Block)
        where LLVMGetInstructionOpcode(switch) == LLVMOpcode::LLVMSwitch
            && LLVMGetValueKind(case) == LLVMValueKind::LLVMConstantIntValueKind;
    LLVMBuildUnreachable(builder: &Builder = placed) -> Value;
    LLVMBuildCall2(builder: &Builder = placed, ty: Type = signature, callee: Value, arguments: &[Value]) -> Value
        => (builder.raw(), ty.raw(), callee.raw(), arguments.raw(), arguments.len() as u32, UNNAMED);
    LLVMBuildAlloca(builder: &Builder = placed, ty: Type = sized) -> Value
        => (builder.raw(), ty.raw(), UNNAMED);
    LLVMBuildLoad2(builder: &Builder = placed, ty: Type = sized, address: Value) -> Value
        => (builder.raw(), ty.raw(), address.raw(), UNNAMED);
    LLVMBuildStore(builder: &Builder = placed, value: Value, address: Value) -> Value;
    LLVMBuildMemSet(builder: &Builder = placed, address: Value, byte: Value, size: Value, align: u32) -> Value;
    LLVMBuildGEP2(builder: &Builder = placed, ty: Type, base: Value, indices: &[Value]) -> Value
        => (builder.raw(), ty.raw(), base.raw(), indices.raw(), indices.len() as u32, UNNAMED);
    LLVMBuildBitCast(builder: &Builder = placed, value: Value, ty: Type) -> Value
        => (builder.raw(), value.raw(), ty.raw(), UNNAMED);
    LLVMBuildIntCast2(builder: &Builder = placed, value: Value, ty: Type, is_signed: bool) -> Value
        => (builder.raw(), value.raw(), ty.raw(), is_signed.raw(), UNNAMED);
    LLVMBuildBinOp(builder: &Builder = placed, opcode: LLVMOpcode, a: Value, b: Value) -> Value
        => (builder.raw(), opcode, a.raw(), b.raw(), UNNAMED);
    LLVMBuildICmp(builder: &Builder = placed, predicate: LLVMIntPredicate, a: Value, b: Value) -> Value
        => (builder.raw(), predicate, a.raw(), b.raw(), UNNAMED);
    LLVMBuildSelect(builder: &Builder = placed, condition: Value, then: Value, otherwise: Value) -> Value
        => (builder.raw(), condition.raw(), then.raw(), otherwise.raw(), UNNAMED);
    LLVMBuildExtractValue(builder: &Builder = placed, whole: Value, index: u32) -> Value
        => (builder.raw(), whole.raw(), index, UNNAMED);
    LLVMBuildInsertValue(builder: &Builder = placed, whole: Value, field: Value, index: u32) -> Value
        => (builder.raw(), whole.raw(), field.raw(), index, UNNAMED);
}
