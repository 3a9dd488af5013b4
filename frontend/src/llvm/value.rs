//! Values: globals, constants, instructions, and the blocks that hold those.

use std::iter::successors;

use inkwell::llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMInlineAsmDialect, LLVMLinkage, LLVMTailCallKind,
};
use num_bigint::BigInt;

use super::api::{self, Attribute, is};
use super::versions::usual_opcode;
use super::{
    AtomicOp, AtomicOrdering, Block, IntPredicate, Opcode, Type, TypeKind, Value, ValueKind,
    attribute_kind,
};

/// Declares methods that each call one getter on the value.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $getter:ident;)*) => {
        $($(#[$doc])* #[track_caller] pub fn $name(self) -> $result { api::$getter(self) })*
    };
}

impl Value {
    getters! {
        /// Which of LLVM's classes it belongs to, and so which other methods apply.
        kind -> ValueKind = LLVMGetValueKind;
        /// Of a global this is a pointer. See [`Value::value_type`].
        ty -> Type = LLVMTypeOf;
        /// The address of a global counts as one.
        is_constant -> bool = LLVMIsConstant;
        /// Whether it is a constant whose bits are all zero.
        is_zero -> bool = LLVMIsNull;
        /// Whether it is `undef` or `poison`.
        is_undefined -> bool = LLVMIsUndef;
        /// As in a `.ll` file, with its type.
        printed -> String = print_value;

        /// Of a variable: whether each thread has its own.
        is_thread_local -> bool = LLVMIsThreadLocal;
        /// Of a variable: whether it is declared `constant`.
        is_read_only -> bool = LLVMIsGlobalConstant;
        /// The type of a global's contents, or of a function.
        value_type -> Type = LLVMGlobalGetValueType;
        /// Of a variable. A declaration has none.
        initializer -> Option<Value> = LLVMGetInitializer;
        /// Of an alias: a symbol, or a constant expression over one.
        aliasee -> Value = LLVMAliasGetAliasee;
        /// Of a global, an `alloca` or an access, in bytes. Zero if a global states none.
        alignment -> u32 = LLVMGetAlignment;
        /// Of a `blockaddress`.
        addressed_block -> Block = LLVMGetBlockAddressBasicBlock;

        /// Of an instruction: the block that holds it.
        block -> Block = LLVMGetInstructionParent;
        /// The instruction after this one in its block.
        next -> Option<Value> = LLVMGetNextInstruction;
        /// The instruction before this one in its block.
        previous -> Option<Value> = LLVMGetPreviousInstruction;
        /// Of an `alloca`: the type of one element.
        allocated_type -> Type = LLVMGetAllocatedType;
        /// Of a `getelementptr`: the type that its first index counts in.
        indexed_type -> Type = LLVMGetGEPSourceElementType;
        /// Of an `icmp`.
        int_predicate -> IntPredicate = LLVMGetICmpPredicate;
        /// Of a load, a store, an `atomicrmw` or a fence.
        ordering -> AtomicOrdering = LLVMGetOrdering;
        /// Of a `cmpxchg`, if it writes.
        success_ordering -> AtomicOrdering = LLVMGetCmpXchgSuccessOrdering;
        /// Of a `cmpxchg`, if it only reads.
        failure_ordering -> AtomicOrdering = LLVMGetCmpXchgFailureOrdering;
        /// Of a `cmpxchg`: whether it may fail although the values are equal.
        is_weak -> bool = LLVMGetWeak;
        /// Of a load, a store or an atomic update.
        is_volatile -> bool = LLVMGetVolatile;
        /// Of a fence: whether it only orders a thread with its signal handlers.
        is_single_threaded -> bool = LLVMIsAtomicSingleThread;
        /// Of an `atomicrmw`.
        atomic_op -> AtomicOp = LLVMGetAtomicRMWBinOp;
        /// Of a landing pad: whether it is entered even if no clause matches.
        is_cleanup -> bool = LLVMIsCleanup;
        /// Of a branch that has two successors.
        condition -> Value = LLVMGetCondition;
        /// Of a call: a function, assembly or any pointer.
        callee -> Value = LLVMGetCalledValue;
        /// The signature that a call assumes, which need not be its callee's.
        call_type -> Type = LLVMGetCalledFunctionType;
    }

    /// Of an instruction. `ptrtoaddr` is given as `ptrtoint`.
    #[track_caller]
    pub fn opcode(self) -> Opcode {
        usual_opcode(api::LLVMGetInstructionOpcode(self))
    }

    /// The same for a constant expression.
    pub fn constant_opcode(self) -> Opcode {
        usual_opcode(api::LLVMGetConstOpcode(self))
    }

    /// Of an `fcmp`: a bit each for equal, greater, less and unordered, from the lowest.
    pub fn float_predicate(self) -> u8 {
        api::LLVMGetFCmpPredicate(self) as u8
    }

    /// Whether it is a symbol that the module does not define.
    pub fn is_declaration(self) -> bool {
        is::symbol(self) && api::LLVMIsDeclaration(self)
    }

    /// Of a symbol, it is mangled. Empty if the value has none.
    pub fn name(self) -> String {
        api::LLVMGetValueName2(self)
    }

    /// Of a global. Empty if it names none.
    pub fn section(self) -> String {
        api::section(self).unwrap_or_default()
    }

    /// Of a symbol: whether it is null if nothing defines it.
    pub fn is_weak_reference(self) -> bool {
        api::LLVMGetLinkage(self) == LLVMLinkage::LLVMExternalWeakLinkage
    }

    /// Whether only its own module can name it.
    pub fn is_local(self) -> bool {
        let linkage = api::LLVMGetLinkage(self);
        matches!(linkage, LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage)
    }

    /// Whether its body is only there to be inlined.
    pub fn is_defined_elsewhere(self) -> bool {
        api::LLVMGetLinkage(self) == LLVMLinkage::LLVMAvailableExternallyLinkage
    }

    /// As an instruction or as a constant.
    pub fn is_element_pointer(self) -> bool {
        is::element_pointer(self)
    }

    /// Whether it is an instruction, and has this opcode.
    pub fn is_instruction(self, opcode: Opcode) -> bool {
        self.kind() == ValueKind::LLVMInstructionValueKind && self.opcode() == opcode
    }

    /// Whether it is a `call`, an `invoke` or a `callbr`.
    pub fn is_call(self) -> bool {
        is::call(self)
    }

    /// Whether a call must be followed at once by its function's return.
    pub fn is_forced_tail_call(self) -> bool {
        self.is_instruction(Opcode::LLVMCall)
            && api::LLVMGetTailCallKind(self) == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    /// Panics if there are not so many.
    #[track_caller]
    pub fn operand(self, index: u32) -> Value {
        api::LLVMGetOperand(self, index)
    }

    /// Of an instruction or a constant. The last of a call is its callee.
    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..api::LLVMGetNumOperands(self) as u32).map(move |index| self.operand(index))
    }

    /// Of a call, variadic ones included.
    pub fn arguments(self) -> impl Iterator<Item = Value> {
        self.operands().take(api::LLVMGetNumArgOperands(self) as usize)
    }

    /// The instructions and constants that have it as an operand, once for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(api::LLVMGetFirstUse(self), |&last| api::LLVMGetNextUse(last))
            .map(api::LLVMGetUser)
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn as_integer(self) -> Option<i64> {
        matches!(self.ty().kind(), TypeKind::Integer(..=64)).then(|| self.as_number())?
    }

    /// An integer constant of any width, or the bits of a float constant.
    pub(crate) fn as_big_integer(self) -> Option<BigInt> {
        let integer = match self.ty().kind() {
            TypeKind::Float(format) => {
                let bits =
                    api::LLVMIntTypeInContext(api::LLVMGetTypeContext(self.ty()), format.bits());
                api::LLVMConstBitCast(self, bits)
            }
            _ => self,
        };
        // The C API truncates wider constants.
        let parsed = || integer.printed().rsplit(' ').next()?.parse().ok();
        integer.as_integer().map(BigInt::from).or_else(parsed)
    }

    pub(crate) fn as_byte_string(self) -> Option<Vec<u8>> {
        (is::data_array(self) && api::LLVMIsConstantString(self))
            .then(|| api::LLVMGetAsString(self))
    }

    /// Of a constant aggregate or vector.
    pub(crate) fn element(self, index: u32) -> Option<Value> {
        api::LLVMGetAggregateElement(self, index)
    }

    /// Of a function: those that it declares.
    pub fn parameters(self) -> impl Iterator<Item = Value> {
        (0..api::LLVMCountParams(self)).map(move |i| api::LLVMGetParam(self, i))
    }

    /// Of a function, with the entry first. A declaration has none.
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(api::LLVMGetFirstBasicBlock(self), |&last| api::LLVMGetNextBasicBlock(last))
    }

    /// Of a function.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub(crate) fn has_function_attribute(self, name: &str) -> bool {
        api::LLVMGetStringAttributeAtIndex(self, LLVMAttributeFunctionIndex, name).is_some()
    }

    /// Of a function: one that LLVM defines, such as `naked`.
    pub fn has_keyword_attribute(self, name: &str) -> bool {
        let (index, kind) = (LLVMAttributeFunctionIndex, attribute_kind(name));
        api::LLVMGetEnumAttributeAtIndex(self, index, kind).is_some()
    }

    fn argument_attribute(self, index: u32, name: &str) -> Option<Attribute> {
        api::LLVMGetCallSiteEnumAttribute(self, index + 1, attribute_kind(name))
    }

    /// If a call passes this argument `byval`, the type and alignment of the copy.
    pub fn by_value_argument(self, index: u32) -> Option<(Type, u32)> {
        let ty = api::LLVMGetTypeAttributeValue(self.argument_attribute(index, "byval")?);
        Some((ty, self.argument_alignment(index).unwrap_or(8)))
    }

    /// Whether a call passes this argument as C++ passes `this` or a reference.
    pub(crate) fn passes_reference(self, index: u32) -> bool {
        self.argument_attribute(index, "dereferenceable").is_some()
    }

    /// What a call declares of a pointer that it passes.
    pub(crate) fn argument_alignment(self, index: u32) -> Option<u32> {
        self.argument_attribute(index, "align")
            .map(|own| api::LLVMGetEnumAttributeValue(own) as u32)
    }

    /// What an argument points to, if it is a memory operand of assembly.
    pub(crate) fn pointee_of_argument(self, index: u32) -> Option<Type> {
        let attribute = self.argument_attribute(index, "elementtype")?;
        Some(api::LLVMGetTypeAttributeValue(attribute))
    }

    /// The text and the constraints.
    pub(crate) fn assembly(self) -> (String, String) {
        let text = api::LLVMGetInlineAsmAsmString(self);
        (text, api::LLVMGetInlineAsmConstraintString(self))
    }

    pub(crate) fn is_intel_syntax(self) -> bool {
        let dialect = api::LLVMGetInlineAsmDialect(self);
        matches!(dialect, LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel)
    }

    /// For a switch, the default comes first.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let count = api::LLVMGetNumSuccessors(self);
        (0..count).map(move |index| api::LLVMGetSuccessor(self, index))
    }

    pub(crate) fn incoming_from(self, block: Block) -> Option<Value> {
        let mut edges = 0..api::LLVMCountIncoming(self);
        let edge = edges.find(|&edge| api::LLVMGetIncomingBlock(self, edge) == block)?;
        Some(api::LLVMGetIncomingValue(self, edge))
    }

    /// Of `extractvalue` and `insertvalue`.
    pub(crate) fn indices(self) -> Vec<u32> {
        api::indices(self)
    }

    /// `None` stands for a lane that may be anything.
    pub(crate) fn shuffle_mask(self) -> impl Iterator<Item = Option<u32>> {
        let lanes = 0..api::LLVMGetNumMaskElements(self);
        lanes.map(move |lane| api::LLVMGetMaskValue(self, lane).try_into().ok())
    }
}

impl Block {
    /// From its phis to its terminator.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(api::LLVMGetFirstInstruction(self), |value| value.next())
    }

    /// The one that it is part of.
    pub fn function(self) -> Value {
        api::LLVMGetBasicBlockParent(self)
    }

    /// Its place in its function.
    pub fn number(self) -> usize {
        self.function().blocks().take_while(|&block| block != self).count()
    }
}
