//! Debug information. Where the C API has no getter, operands are read by their place.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMMetadataKind::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;

use super::versions::TYPE_OPERANDS;
use super::{Module, Value, text};

/// Names the executable or shared library that a definition came from.
pub(super) const IMAGE_KIND: &str = "forebode.image";
/// In the type of a function, its signature stands here.
const BASE_TYPE: usize = TYPE_OPERANDS;
pub(super) const ELEMENTS: usize = TYPE_OPERANDS + 1;
pub(super) const TEMPLATE_ARGUMENTS: usize = TYPE_OPERANDS + 3;
pub(super) const DISCRIMINANT: usize = TYPE_OPERANDS + 5;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Metadata {
    pub(super) raw: LLVMMetadataRef,
    pub(super) context: LLVMContextRef,
}

impl Module {
    pub(super) fn metadata(self, raw: LLVMMetadataRef) -> Option<Metadata> {
        (!raw.is_null()).then_some(Metadata { raw, context: self.context })
    }

    pub fn location_of(self, instruction: Value) -> Option<Metadata> {
        self.metadata(unsafe { LLVMInstructionGetDebugLoc(instruction.0) })
    }

    pub fn subprogram_of(self, function: Value) -> Option<Metadata> {
        self.metadata(unsafe { LLVMGetSubprogram(function.0) })
    }

    pub(crate) fn variable_of(self, global: Value) -> Option<Metadata> {
        const DEBUG_KIND: u32 = 0;
        let expression = self.attachment(global, DEBUG_KIND)?;
        self.metadata(unsafe { LLVMDIGlobalVariableExpressionGetVariable(expression.raw) })
    }

    /// The path that [`super::edit::mark_image`] gave to a function or variable.
    pub(crate) fn image_of(self, symbol: Value) -> Option<String> {
        let (name, length) = (IMAGE_KIND.as_ptr().cast(), IMAGE_KIND.len() as u32);
        let kind = unsafe { LLVMGetMDKindIDInContext(self.context, name, length) };
        Some(self.attachment(symbol, kind)?.string_at(0))
    }

    fn attachment(self, symbol: Value, kind: u32) -> Option<Metadata> {
        let mut count = 0;
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(symbol.0, &mut count);
            let entry =
                (0..count as u32).find(|&i| LLVMValueMetadataEntriesGetKind(entries, i) == kind);
            let node = entry.map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            self.metadata(node?)
        }
    }
}

impl Metadata {
    fn sibling(self, raw: LLVMMetadataRef) -> Option<Metadata> {
        (!raw.is_null()).then_some(Metadata { raw, ..self })
    }

    pub(super) fn operands(self) -> Vec<LLVMValueRef> {
        unsafe {
            let node = LLVMMetadataAsValue(self.context, self.raw);
            if LLVMIsAMDNode(node).is_null() {
                return Vec::new();
            }
            let mut operands = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            operands
        }
    }

    pub(super) fn node(self, operand: LLVMValueRef) -> Option<Metadata> {
        self.sibling(unsafe { LLVMValueAsMetadata(Value::new(operand)?.0) })
    }

    pub(super) fn node_at(self, index: usize) -> Option<Metadata> {
        self.node(*self.operands().get(index)?)
    }

    pub(super) fn string_at(self, index: usize) -> String {
        let operand = self.operands().get(index).copied().and_then(Value::new);
        operand.map_or(String::new(), |string| {
            text(|length| unsafe { LLVMGetMDString(string.0, length) })
        })
    }

    /// Of a location: its line, column and scope, and where it was inlined.
    pub fn position(self) -> (u32, u32, Metadata, Option<Metadata>) {
        unsafe {
            let scope = Metadata { raw: LLVMDILocationGetScope(self.raw), ..self };
            let inlined_at = self.sibling(LLVMDILocationGetInlinedAt(self.raw));
            (LLVMDILocationGetLine(self.raw), LLVMDILocationGetColumn(self.raw), scope, inlined_at)
        }
    }

    /// Of a scope: the path and directory of its file.
    pub fn file(self) -> (String, String) {
        Self::path_of(self.sibling(unsafe { LLVMDIScopeGetFile(self.raw) }))
    }

    /// Of a scope: that of its file's contents, if there is one.
    pub(crate) fn file_checksum(self) -> String {
        const CHECKSUM: usize = 2;
        let file = self.sibling(unsafe { LLVMDIScopeGetFile(self.raw) });
        file.map_or(String::new(), |file| file.string_at(CHECKSUM))
    }

    pub(crate) fn variable_file(self) -> (String, String) {
        Self::path_of(self.sibling(unsafe { LLVMDIVariableGetFile(self.raw) }))
    }

    fn path_of(file: Option<Metadata>) -> (String, String) {
        file.map_or_else(Default::default, |file| {
            let path = text(|length| unsafe { LLVMDIFileGetFilename(file.raw, length) });
            (path, text(|length| unsafe { LLVMDIFileGetDirectory(file.raw, length) }))
        })
    }

    /// Of a scope: the function that it is in.
    pub(crate) fn subprogram(self) -> Option<Metadata> {
        let is_function = |scope: &Metadata| {
            matches!(unsafe { LLVMGetMetadataKind(scope.raw) }, LLVMDISubprogramMetadataKind)
        };
        successors(Some(self), |scope| scope.node_at(1)).take(256).find(is_function)
    }

    /// Of a function: its plain name and its symbol. Either may be empty.
    pub(crate) fn subprogram_names(self) -> [String; 2] {
        [self.string_at(2), self.string_at(3)]
    }

    /// Of a scope: the name of the function that it is in, mangled if that says more.
    pub fn function_name(self) -> String {
        let [plain, mangled] = self.subprogram().map(Self::subprogram_names).unwrap_or_default();
        if mangled.starts_with("_Z") || mangled.starts_with("_R") { mangled } else { plain }
    }

    /// Of a function.
    pub(crate) fn result_type(self) -> Option<Metadata> {
        self.node_at(4)?.node_at(BASE_TYPE)?.node_at(0).filter(|node| node.is_type())
    }

    pub(crate) fn variable_name(self) -> String {
        self.string_at(1)
    }

    pub(crate) fn variable_type(self) -> Option<Metadata> {
        self.node_at(3).filter(|node| node.is_type())
    }

    pub(super) fn is_type(self) -> bool {
        matches!(
            unsafe { LLVMGetMetadataKind(self.raw) },
            LLVMDIBasicTypeMetadataKind
                | LLVMDIDerivedTypeMetadataKind
                | LLVMDICompositeTypeMetadataKind
                | LLVMDISubroutineTypeMetadataKind
        )
    }

    /// The DWARF tag of a type or member.
    pub(crate) fn tag(self) -> u16 {
        unsafe { LLVMGetDINodeTag(self.raw) }
    }

    pub(crate) fn type_name(self) -> String {
        self.string_at(2)
    }

    pub(crate) fn bit_size(self) -> u64 {
        unsafe { LLVMDITypeGetSizeInBits(self.raw) }
    }

    pub(crate) fn bit_offset(self) -> u64 {
        unsafe { LLVMDITypeGetOffsetInBits(self.raw) }
    }

    pub(crate) fn base_type(self) -> Option<Metadata> {
        self.node_at(BASE_TYPE).filter(|node| node.is_type())
    }

    pub(crate) fn members(self) -> Vec<Metadata> {
        let list = self.node_at(ELEMENTS).map_or(Vec::new(), Metadata::operands);
        list.into_iter()
            .filter_map(|member| self.node(member))
            .filter(|node| node.is_type())
            .collect()
    }
}
