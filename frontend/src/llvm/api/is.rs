//! The classes that LLVM's functions cast their arguments to.

use inkwell::llvm_sys::LLVMOpcode::{self, *};
use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::LLVMValueKind::*;
use inkwell::llvm_sys::debuginfo::LLVMMetadataKind::*;

use super::*;

/// Declares a test for each class, by the kinds that belong to it.
macro_rules! classes {
    ($handle:ty, $kind_of:expr; $($name:ident: $kinds:pat,)*) => {$(
        pub fn $name(handle: $handle) -> bool {
            matches!($kind_of(handle), $kinds)
        }
    )*};
}

classes! {
    Value, LLVMGetValueKind;
    alias: LLVMGlobalAliasValueKind,
    assembly: LLVMInlineAsmValueKind,
    block_address: LLVMBlockAddressValueKind,
    data_array: LLVMConstantDataArrayValueKind,
    expression: LLVMConstantExprValueKind,
    function: LLVMFunctionValueKind,
    ifunc: LLVMGlobalIFuncValueKind,
    instruction: LLVMInstructionValueKind,
    integer: LLVMConstantIntValueKind,
    object: LLVMFunctionValueKind | LLVMGlobalVariableValueKind | LLVMGlobalIFuncValueKind,
    variable: LLVMGlobalVariableValueKind,
    wrapped_metadata: LLVMMetadataAsValueValueKind,
}

classes! {
    Value, opcode_of;
    alloca: Some(LLVMAlloca),
    access: Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg),
    call: Some(LLVMCall | LLVMInvoke | LLVMCallBr),
    compare_exchange: Some(LLVMAtomicCmpXchg),
    field_access: Some(LLVMExtractValue | LLVMInsertValue),
    float_comparison: Some(LLVMFCmp),
    integer_comparison: Some(LLVMICmp),
    landing_pad: Some(LLVMLandingPad),
    ordered: Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMFence),
    phi: Some(LLVMPHI),
    plain_call: Some(LLVMCall),
    shuffle: Some(LLVMShuffleVector),
    update: Some(LLVMAtomicRMW),
}

classes! {
    Type, LLVMGetTypeKind;
    array_type: LLVMArrayTypeKind,
    integer_type: LLVMIntegerTypeKind,
    pointer_type: LLVMPointerTypeKind,
    sequence_type: LLVMArrayTypeKind | LLVMVectorTypeKind,
    signature: LLVMFunctionTypeKind,
    structure: LLVMStructTypeKind,
    vector_type: LLVMVectorTypeKind,
}

classes! {
    Node, LLVMGetMetadataKind;
    file: LLVMDIFileMetadataKind,
    lexical_block: LLVMDILexicalBlockMetadataKind | LLVMDILexicalBlockFileMetadataKind,
    location: LLVMDILocationMetadataKind,
    source_type: LLVMDIBasicTypeMetadataKind
        | LLVMDIDerivedTypeMetadataKind
        | LLVMDICompositeTypeMetadataKind
        | LLVMDISubroutineTypeMetadataKind,
    source_variable: LLVMDIGlobalVariableMetadataKind | LLVMDILocalVariableMetadataKind,
    subprogram: LLVMDISubprogramMetadataKind,
    variable_expression: LLVMDIGlobalVariableExpressionMetadataKind,
}

fn opcode_of(value: Value) -> Option<LLVMOpcode> {
    instruction(value).then(|| LLVMGetInstructionOpcode(value))
}

pub fn aligned(value: Value) -> bool {
    object(value) || alloca(value) || access(value)
}

/// A `br`, with a condition or without.
pub fn branch(value: Value) -> bool {
    cfg_select! {
        feature = "llvm23" => matches!(opcode_of(value), Some(LLVMUncondBr | LLVMCondBr)),
        _ => opcode_of(value) == Some(LLVMBr),
    }
}

pub fn constant(value: Value) -> bool {
    LLVMIsConstant(value)
}

/// A `getelementptr`, as an instruction or as a constant.
pub fn element_pointer(value: Value) -> bool {
    opcode_of(value) == Some(LLVMGetElementPtr)
        || expression(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr
}

pub fn local_scope(node: Node) -> bool {
    subprogram(node) || lexical_block(node)
}

/// Whether new instructions have a place to go.
pub fn placed(builder: &Builder) -> bool {
    LLVMGetInsertBlock(builder).is_some()
}

pub fn sized(ty: Type) -> bool {
    LLVMTypeIsSized(ty)
}

pub fn symbol(value: Value) -> bool {
    object(value) || alias(value)
}

pub fn text_attribute(attribute: Attribute) -> bool {
    LLVMIsStringAttribute(attribute)
}

pub fn terminator(value: Value) -> bool {
    LLVMIsATerminatorInst(value).is_some()
}

#[cfg(any(feature = "llvm22", feature = "llvm23"))]
pub fn switch(value: Value) -> bool {
    opcode_of(value) == Some(LLVMSwitch)
}

#[cfg(any(feature = "llvm22", feature = "llvm23"))]
pub fn variable_record(record: Record) -> bool {
    use inkwell::llvm_sys::LLVMDbgRecordKind::LLVMDbgRecordLabel;
    !matches!(LLVMDbgRecordGetKind(record), LLVMDbgRecordLabel)
}

/// Whatever can have operands.
pub fn user(value: Value) -> bool {
    instruction(value) || constant(value) || wrapped_metadata(value)
}
