//! Values: globals, constants, instructions, and the blocks that hold those.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMInlineAsmDialect, LLVMLinkage, LLVMTailCallKind,
};
use num_bigint::BigInt;

use super::versions::usual_opcode;
use super::{
    AtomicOp, AtomicOrdering, IntPredicate, Opcode, Type, TypeKind, ValueKind, attribute_kind,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(LLVMBasicBlockRef);

/// Declares methods that each call one getter on the value.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $wrap:expr, $getter:ident;)*) => {
        $($(#[$doc])* pub fn $name(self) -> $result { $wrap(unsafe { $getter(self.0) }) })*
    };
}

fn truth(flag: LLVMBool) -> bool {
    flag != 0
}

fn plain<T>(value: T) -> T {
    value
}

impl Value {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Value> {
        (!raw.is_null()).then_some(Value(raw))
    }

    getters! {
        kind -> ValueKind = plain, LLVMGetValueKind;
        ty -> Type = Type, LLVMTypeOf;
        is_constant -> bool = truth, LLVMIsConstant;
        is_zero -> bool = truth, LLVMIsNull;
        is_undefined -> bool = truth, LLVMIsUndef;
        constant_opcode -> Opcode = usual_opcode, LLVMGetConstOpcode;
        printed -> String = super::message, LLVMPrintValueToString;

        is_declaration -> bool = truth, LLVMIsDeclaration;
        is_thread_local -> bool = truth, LLVMIsThreadLocal;
        is_read_only -> bool = truth, LLVMIsGlobalConstant;
        /// The type of a global's contents, or of a function.
        value_type -> Type = Type, LLVMGlobalGetValueType;
        initializer -> Option<Value> = Value::new, LLVMGetInitializer;
        aliasee -> Value = Value, LLVMAliasGetAliasee;
        alignment -> u32 = plain, LLVMGetAlignment;
        addressed_block -> Block = Block, LLVMGetBlockAddressBasicBlock;

        opcode -> Opcode = usual_opcode, LLVMGetInstructionOpcode;
        block -> Block = Block, LLVMGetInstructionParent;
        next -> Option<Value> = Value::new, LLVMGetNextInstruction;
        previous -> Option<Value> = Value::new, LLVMGetPreviousInstruction;
        allocated_type -> Type = Type, LLVMGetAllocatedType;
        indexed_type -> Type = Type, LLVMGetGEPSourceElementType;
        int_predicate -> IntPredicate = plain, LLVMGetICmpPredicate;
        float_predicate -> u8 = |predicate| predicate as u8, LLVMGetFCmpPredicate;
        ordering -> AtomicOrdering = plain, LLVMGetOrdering;
        success_ordering -> AtomicOrdering = plain, LLVMGetCmpXchgSuccessOrdering;
        failure_ordering -> AtomicOrdering = plain, LLVMGetCmpXchgFailureOrdering;
        is_weak -> bool = truth, LLVMGetWeak;
        is_volatile -> bool = truth, LLVMGetVolatile;
        is_single_threaded -> bool = truth, LLVMIsAtomicSingleThread;
        atomic_op -> AtomicOp = plain, LLVMGetAtomicRMWBinOp;
        is_cleanup -> bool = truth, LLVMIsCleanup;
        condition -> Value = Value, LLVMGetCondition;
        callee -> Value = Value, LLVMGetCalledValue;
        call_type -> Type = Type, LLVMGetCalledFunctionType;
    }

    pub fn name(self) -> String {
        super::text(|length| unsafe { LLVMGetValueName2(self.0, length) })
    }

    /// Of a global. Empty if it names none.
    pub fn section(self) -> String {
        let name = unsafe { LLVMGetSection(self.0) };
        let name = (!name.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(name) });
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_weak_reference(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMExternalWeakLinkage }
    }

    /// Whether only its own module can name it.
    pub fn is_local(self) -> bool {
        let linkage = unsafe { LLVMGetLinkage(self.0) };
        matches!(linkage, LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    /// Whether its body is only there to be inlined.
    pub fn is_defined_elsewhere(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMAvailableExternallyLinkage }
    }

    /// As an instruction or as a constant.
    pub fn is_element_pointer(self) -> bool {
        self.is_instruction(Opcode::LLVMGetElementPtr)
            || self.kind() == ValueKind::LLVMConstantExprValueKind
                && self.constant_opcode() == Opcode::LLVMGetElementPtr
    }

    pub(crate) fn is_instruction(self, opcode: Opcode) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind && self.opcode() == opcode
    }

    pub fn is_call(self) -> bool {
        [Opcode::LLVMCall, Opcode::LLVMInvoke, Opcode::LLVMCallBr]
            .into_iter()
            .any(|opcode| self.is_instruction(opcode))
    }

    /// Whether a call must be followed at once by its function's return.
    pub fn is_forced_tail_call(self) -> bool {
        self.is_instruction(Opcode::LLVMCall)
            && unsafe { LLVMGetTailCallKind(self.0) } == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    pub fn operand(self, index: u32) -> Value {
        Value(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..unsafe { LLVMGetNumOperands(self.0) } as u32).map(move |index| self.operand(index))
    }

    pub fn arguments(self) -> impl Iterator<Item = Value> {
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.0) } as usize)
    }

    pub fn users(self) -> impl Iterator<Item = Value> {
        let present = |link: LLVMUseRef| (!link.is_null()).then_some(link);
        let first = present(unsafe { LLVMGetFirstUse(self.0) });
        successors(first, move |&link| present(unsafe { LLVMGetNextUse(link) }))
            .map(|link| Value(unsafe { LLVMGetUser(link) }))
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn as_integer(self) -> Option<i64> {
        matches!(self.ty().kind(), TypeKind::Integer(..=64)).then(|| self.as_number())?
    }

    /// An integer constant of any width, or the bits of a float constant.
    pub(crate) fn as_big_integer(self) -> Option<BigInt> {
        let integer = match self.ty().kind() {
            TypeKind::Float(format) => unsafe {
                let bits = LLVMIntTypeInContext(LLVMGetTypeContext(self.ty().0), format.bits());
                Value(LLVMConstBitCast(self.0, bits))
            },
            _ => self,
        };
        // The C API truncates wider constants.
        let parsed = || integer.printed().rsplit(' ').next()?.parse().ok();
        integer.as_integer().map(BigInt::from).or_else(parsed)
    }

    pub(crate) fn as_byte_string(self) -> Option<Vec<u8>> {
        let is_string = self.kind() == ValueKind::LLVMConstantDataArrayValueKind
            && unsafe { LLVMIsConstantString(self.0) != 0 };
        is_string.then(|| super::bytes(|length| unsafe { LLVMGetAsString(self.0, length) }))
    }

    /// Of a constant aggregate or vector.
    pub(crate) fn element(self, index: u32) -> Option<Value> {
        Value::new(unsafe { LLVMGetAggregateElement(self.0, index) })
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        (0..unsafe { LLVMCountParams(self.0) })
            .map(move |i| Value(unsafe { LLVMGetParam(self.0, i) }))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        let present = |block: LLVMBasicBlockRef| (!block.is_null()).then_some(Block(block));
        let first = present(unsafe { LLVMGetFirstBasicBlock(self.0) });
        successors(first, move |block| present(unsafe { LLVMGetNextBasicBlock(block.0) }))
    }

    /// Of a function.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub(crate) fn has_function_attribute(self, name: &str) -> bool {
        let (index, length) = (LLVMAttributeFunctionIndex, name.len() as u32);
        !unsafe { LLVMGetStringAttributeAtIndex(self.0, index, name.as_ptr().cast(), length) }
            .is_null()
    }

    /// Of a function: one that LLVM defines, such as `naked`.
    pub fn has_keyword_attribute(self, name: &str) -> bool {
        let (index, kind) = (LLVMAttributeFunctionIndex, attribute_kind(name));
        !unsafe { LLVMGetEnumAttributeAtIndex(self.0, index, kind) }.is_null()
    }

    fn argument_attribute(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        let attribute =
            unsafe { LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind(name)) };
        (!attribute.is_null()).then_some(attribute)
    }

    /// If a call passes this argument `byval`, the type and alignment of the copy.
    pub fn by_value_argument(self, index: u32) -> Option<(Type, u32)> {
        let ty = unsafe { LLVMGetTypeAttributeValue(self.argument_attribute(index, "byval")?) };
        let align = self.argument_attribute(index, "align");
        Some((Type(ty), align.map_or(8, |own| unsafe { LLVMGetEnumAttributeValue(own) } as u32)))
    }

    /// What an argument points to, if it is a memory operand of assembly.
    pub(crate) fn pointee_of_argument(self, index: u32) -> Option<Type> {
        let attribute = self.argument_attribute(index, "elementtype")?;
        Some(Type(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }

    /// The text and the constraints.
    pub(crate) fn assembly(self) -> (String, String) {
        let text = super::text(|length| unsafe { LLVMGetInlineAsmAsmString(self.0, length) });
        (text, super::text(|length| unsafe { LLVMGetInlineAsmConstraintString(self.0, length) }))
    }

    pub(crate) fn is_intel_syntax(self) -> bool {
        let dialect = unsafe { LLVMGetInlineAsmDialect(self.0) };
        matches!(dialect, LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel)
    }

    /// For a switch, the default comes first.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let count = unsafe { LLVMGetNumSuccessors(self.0) };
        (0..count).map(move |index| Block(unsafe { LLVMGetSuccessor(self.0, index) }))
    }

    pub(crate) fn incoming_from(self, block: Block) -> Option<Value> {
        let mut edges = 0..unsafe { LLVMCountIncoming(self.0) };
        let edge = edges.find(|&edge| unsafe { LLVMGetIncomingBlock(self.0, edge) } == block.0)?;
        Some(Value(unsafe { LLVMGetIncomingValue(self.0, edge) }))
    }

    /// Of `extractvalue` and `insertvalue`.
    pub(crate) fn indices(self) -> Vec<u32> {
        unsafe {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)
        }
        .to_vec()
    }

    /// `None` stands for a lane that may be anything.
    pub(crate) fn shuffle_mask(self) -> impl Iterator<Item = Option<u32>> {
        let lanes = 0..unsafe { LLVMGetNumMaskElements(self.0) };
        lanes.map(move |lane| unsafe { LLVMGetMaskValue(self.0, lane) }.try_into().ok())
    }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Value::new(unsafe { LLVMGetFirstInstruction(self.0) }), |value| value.next())
    }

    /// Its place in its function.
    pub fn number(self) -> usize {
        let function = Value(unsafe { LLVMGetBasicBlockParent(self.0) });
        function.blocks().take_while(|&block| block != self).count()
    }
}
