//! The functions that change no module.

use inkwell::llvm_sys::debuginfo::LLVMMetadataKind;
use inkwell::llvm_sys::*;

use super::handles::*;
use super::{is, sys};

// Modules.
bind! {
    LLVMGetModuleContext(module: Module) -> Context;
    LLVMGetModuleDataLayout(module: Module) -> Layout;
    LLVMGetFirstFunction(module: Module) -> Option<Value>;
    LLVMGetFirstGlobal(module: Module) -> Option<Value>;
    LLVMGetFirstGlobalAlias(module: Module) -> Option<Value>;
    LLVMGetFirstGlobalIFunc(module: Module) -> Option<Value>;
    LLVMGetNextFunction(last: Value = function) -> Option<Value>;
    LLVMGetNextGlobal(last: Value = variable) -> Option<Value>;
    LLVMGetNextGlobalAlias(last: Value = alias) -> Option<Value>;
    LLVMGetNextGlobalIFunc(last: Value = ifunc) -> Option<Value>;
    LLVMGetNamedFunctionWithLength(module: Module, name: &str) -> Option<Value>
        => (module.raw(), name.as_ptr().cast(), name.len());
    LLVMGetNamedGlobalWithLength(module: Module, name: &str) -> Option<Value>
        => (module.raw(), name.as_ptr().cast(), name.len());
    LLVMGetNamedGlobalAlias(module: Module, name: &str) -> Option<Value>
        => (module.raw(), name.as_ptr().cast(), name.len());
    LLVMGetNamedGlobalIFunc(module: Module, name: &str) -> Option<Value>
        => (module.raw(), name.as_ptr().cast(), name.len());
    LLVMGetNamedMetadata(module: Module, name: &str) -> Option<NamedNode>
        => (module.raw(), name.as_ptr().cast(), name.len());
}

// Types.
bind! {
    LLVMGetTypeKind(ty: Type) -> LLVMTypeKind;
    LLVMGetTypeContext(ty: Type) -> Context;
    LLVMTypeIsSized(ty: Type) -> bool;
    LLVMGetIntTypeWidth(ty: Type = integer_type) -> u32;
    #[cfg(feature = "llvm23")]
    LLVMGetByteTypeWidth(ty: Type) -> u32
        where LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMByteTypeKind;
    LLVMGetPointerAddressSpace(ty: Type = pointer_type) -> u32;
    LLVMGetElementType(ty: Type = sequence_type) -> Type;
    LLVMGetVectorSize(ty: Type = vector_type) -> u32;
    LLVMGetArrayLength2(ty: Type = array_type) -> u64;
    LLVMCountStructElementTypes(ty: Type = structure) -> u32;
    LLVMStructGetTypeAtIndex(ty: Type, index: u32) -> Type
        where index < LLVMCountStructElementTypes(ty);
    LLVMCountParamTypes(ty: Type = signature) -> u32;
    LLVMIsFunctionVarArg(ty: Type = signature) -> bool;
    LLVMGetReturnType(ty: Type = signature) -> Type;
    LLVMABISizeOfType(layout: Layout, ty: Type = sized) -> u64;
    LLVMStoreSizeOfType(layout: Layout, ty: Type = sized) -> u64;
    LLVMABIAlignmentOfType(layout: Layout, ty: Type = sized) -> u32;
    LLVMOffsetOfElement(layout: Layout, ty: Type = sized, index: u32) -> u64
        where index < LLVMCountStructElementTypes(ty);
}

// All values, and constants.
bind! {
    LLVMGetValueKind(value: Value) -> LLVMValueKind;
    LLVMTypeOf(value: Value) -> Type;
    LLVMIsConstant(value: Value) -> bool;
    LLVMIsNull(value: Value) -> bool;
    LLVMIsUndef(value: Value) -> bool;
    LLVMIsATerminatorInst(value: Value) -> Option<Value>;
    LLVMGetNumOperands(value: Value = user) -> i32;
    LLVMGetOperand(value: Value, index: u32) -> Value
        where index < LLVMGetNumOperands(value) as u32;
    LLVMGetFirstUse(value: Value) -> Option<Use>;
    LLVMGetNextUse(last: Use) -> Option<Use>;
    LLVMGetUser(link: Use) -> Value;
    LLVMGetConstOpcode(value: Value = expression) -> LLVMOpcode;
    LLVMConstIntGetSExtValue(value: Value = integer) -> i64
        where LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64;
    #[cfg(feature = "llvm23")]
    LLVMConstByteGetSExtValue(value: Value) -> i64
        where LLVMGetValueKind(value) == LLVMValueKind::LLVMConstantByteValueKind;
    LLVMIsConstantString(value: Value = data_array) -> bool;
    LLVMGetAggregateElement(value: Value = constant, index: u32) -> Option<Value>;
    LLVMGetBlockAddressBasicBlock(value: Value = block_address) -> Block;
    LLVMGetInlineAsmDialect(value: Value = assembly) -> LLVMInlineAsmDialect;
}

// Functions and variables.
bind! {
    LLVMIsDeclaration(value: Value = symbol) -> bool;
    LLVMGetGlobalParent(value: Value = symbol) -> Module;
    LLVMGetLinkage(value: Value = symbol) -> LLVMLinkage;
    LLVMGlobalGetValueType(value: Value = symbol) -> Type;
    LLVMGetAlignment(value: Value = aligned) -> u32;
    LLVMIsThreadLocal(value: Value = variable) -> bool;
    LLVMIsGlobalConstant(value: Value = variable) -> bool;
    LLVMGetInitializer(value: Value = variable) -> Option<Value>;
    LLVMAliasGetAliasee(value: Value = alias) -> Value;
    LLVMCountParams(value: Value = function) -> u32;
    LLVMGetParam(function: Value, index: u32) -> Value where index < LLVMCountParams(function);
    LLVMGetFirstBasicBlock(value: Value = function) -> Option<Block>;
    LLVMGetNextBasicBlock(last: Block) -> Option<Block>;
    LLVMGetBasicBlockParent(block: Block) -> Value;
}

// Instructions.
bind! {
    LLVMGetFirstInstruction(block: Block) -> Option<Value>;
    LLVMGetNextInstruction(value: Value = instruction) -> Option<Value>;
    LLVMGetPreviousInstruction(value: Value = instruction) -> Option<Value>;
    LLVMGetInstructionParent(value: Value = instruction) -> Block;
    LLVMGetInstructionOpcode(value: Value = instruction) -> LLVMOpcode;
    LLVMGetAllocatedType(value: Value = alloca) -> Type;
    LLVMGetGEPSourceElementType(value: Value = element_pointer) -> Type;
    LLVMGetICmpPredicate(value: Value = integer_comparison) -> LLVMIntPredicate;
    LLVMGetFCmpPredicate(value: Value = float_comparison) -> LLVMRealPredicate;
    LLVMGetVolatile(value: Value = access) -> bool;
    LLVMGetOrdering(value: Value = ordered) -> LLVMAtomicOrdering;
    LLVMIsAtomicSingleThread(value: Value = ordered) -> bool;
    LLVMGetAtomicRMWBinOp(value: Value = update) -> LLVMAtomicRMWBinOp;
    LLVMGetCmpXchgSuccessOrdering(value: Value = compare_exchange) -> LLVMAtomicOrdering;
    LLVMGetCmpXchgFailureOrdering(value: Value = compare_exchange) -> LLVMAtomicOrdering;
    LLVMGetWeak(value: Value = compare_exchange) -> bool;
    LLVMIsCleanup(value: Value = landing_pad) -> bool;
    LLVMGetCalledValue(value: Value = call) -> Value;
    LLVMGetCalledFunctionType(value: Value = call) -> Type;
    LLVMGetNumArgOperands(value: Value = call) -> u32;
    LLVMGetTailCallKind(value: Value = plain_call) -> LLVMTailCallKind;
    LLVMGetCondition(value: Value = branch) -> Value where LLVMGetNumSuccessors(value) == 2;
    LLVMGetNumSuccessors(value: Value = terminator) -> u32;
    LLVMGetSuccessor(value: Value, index: u32) -> Block where index < LLVMGetNumSuccessors(value);
    #[cfg(any(feature = "llvm22", feature = "llvm23"))]
    LLVMGetSwitchCaseValue(value: Value = switch, index: u32) -> Value
        where (1..LLVMGetNumSuccessors(value)).contains(&index);
    LLVMCountIncoming(value: Value = phi) -> u32;
    LLVMGetIncomingBlock(phi: Value, index: u32) -> Block where index < LLVMCountIncoming(phi);
    LLVMGetIncomingValue(phi: Value, index: u32) -> Value where index < LLVMCountIncoming(phi);
    LLVMGetNumMaskElements(value: Value = shuffle) -> u32;
    LLVMGetMaskValue(shuffle: Value, lane: u32) -> i32 where lane < LLVMGetNumMaskElements(shuffle);
}

// Attributes.
bind! {
    LLVMGetEnumAttributeKindForName(name: &str) -> u32 => (name.as_ptr().cast(), name.len());
    LLVMGetEnumAttributeAtIndex(value: Value = function, index: u32, kind: u32) -> Option<Attribute>;
    LLVMGetStringAttributeAtIndex(value: Value = function, index: u32, name: &str) -> Option<Attribute>
        => (value.raw(), index, name.as_ptr().cast(), name.len() as u32);
    LLVMGetCallSiteEnumAttribute(value: Value = call, index: u32, kind: u32) -> Option<Attribute>;
    LLVMIsEnumAttribute(attribute: Attribute) -> bool;
    LLVMIsStringAttribute(attribute: Attribute) -> bool;
    LLVMIsTypeAttribute(attribute: Attribute) -> bool;
    LLVMGetEnumAttributeValue(attribute: Attribute) -> u64 where LLVMIsEnumAttribute(attribute);
    LLVMGetTypeAttributeValue(attribute: Attribute) -> Type where LLVMIsTypeAttribute(attribute);
}

// Metadata.
bind! {
    LLVMGetMDKindIDInContext(context: Context, name: &str) -> u32
        => (context.raw(), name.as_ptr().cast(), name.len() as u32);
    LLVMGetMetadata(value: Value = instruction, kind: u32) -> Option<Value>;
    LLVMMetadataAsValue(context: Context, node: Node) -> Value;
    LLVMValueAsMetadata(value: Value) -> Node;
    #[cfg(any(feature = "llvm20", feature = "llvm21"))]
    LLVMIsAValueAsMetadata(value: Value) -> Option<Value>;
    LLVMGetMetadataKind(node: Node) -> LLVMMetadataKind;
    LLVMInstructionGetDebugLoc(value: Value = instruction) -> Option<Node>;
    LLVMGetSubprogram(value: Value = function) -> Option<Node>;
    LLVMDIGlobalVariableExpressionGetVariable(node: Node = variable_expression) -> Option<Node>;
    LLVMDILocationGetLine(node: Node = location) -> u32;
    LLVMDILocationGetColumn(node: Node = location) -> u32;
    LLVMDILocationGetScope(node: Node = location) -> Node;
    LLVMDILocationGetInlinedAt(node: Node = location) -> Option<Node>;
    LLVMDIScopeGetFile(node: Node = local_scope) -> Option<Node>;
    LLVMDIVariableGetFile(node: Node = source_variable) -> Option<Node>;
    LLVMGetDINodeTag(node: Node = source_type) -> u16;
    LLVMDITypeGetSizeInBits(node: Node = source_type) -> u64;
    LLVMDITypeGetOffsetInBits(node: Node = source_type) -> u64;
    LLVMDITypeGetFlags(node: Node = source_type) -> i32;
    LLVMGetNextDbgRecord(last: Record) -> Option<Record>;
}

// Debug records, which older releases cannot look into. See `resources` for those.
#[cfg(any(feature = "llvm22", feature = "llvm23"))]
bind! {
    LLVMGetFirstDbgRecord(value: Value = instruction) -> Option<Record>;
    LLVMDbgRecordGetKind(record: Record) -> LLVMDbgRecordKind;
    LLVMDbgRecordGetDebugLoc(record: Record) -> Option<Node>;
    LLVMDbgVariableRecordGetVariable(record: Record = variable_record) -> Option<Node>;
    LLVMDbgVariableRecordGetExpression(record: Record = variable_record) -> Option<Node>;
    LLVMDbgVariableRecordGetValue(record: Record = variable_record) -> Option<Value>
        => (record.raw(), 0);
}

bind_bytes! {
    LLVMGetValueName2(value: Value) -> String;
    LLVMGetAsString(value: Value = data_array) -> Vec<u8>;
    LLVMGetInlineAsmAsmString(value: Value = assembly) -> String;
    LLVMGetInlineAsmConstraintString(value: Value = assembly) -> String;
    LLVMGetModuleInlineAsm(module: Module) -> String;
    LLVMGetStringAttributeValue(attribute: Attribute = text_attribute) -> String;
    LLVMGetMDString(value: Value) -> String;
    LLVMDIFileGetFilename(node: Node = file) -> String;
    LLVMDIFileGetDirectory(node: Node = file) -> String;
}
