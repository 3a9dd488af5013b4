//! Debug information. Where the C API has no getter, operands are read by their place.

use std::iter::successors;

use super::api::{self, Context, Node, is};
use super::versions::TYPE_OPERANDS;
use super::{Module, Value};

/// Names the executable or shared library that a definition came from.
pub(super) const IMAGE_KIND: &str = "forebode.image";
/// In the type of a function, its signature stands here.
const BASE_TYPE: usize = TYPE_OPERANDS;
pub(super) const ELEMENTS: usize = TYPE_OPERANDS + 1;
pub(super) const TEMPLATE_ARGUMENTS: usize = TYPE_OPERANDS + 3;
pub(super) const DISCRIMINANT: usize = TYPE_OPERANDS + 5;

/// A node of debug information: a location, a scope, a variable or a type. Each method says which
/// it is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Metadata {
    pub(super) raw: Node,
    pub(super) context: Context,
}

impl Module {
    pub(super) fn metadata(self, raw: Option<Node>) -> Option<Metadata> {
        Some(Metadata { raw: raw?, context: self.context })
    }

    /// An instruction that a compiler made up may have none. See [`Metadata::position`].
    pub fn location_of(self, instruction: Value) -> Option<Metadata> {
        self.metadata(api::LLVMInstructionGetDebugLoc(instruction))
    }

    /// The outermost scope of a function that was compiled with `-g`.
    pub fn subprogram_of(self, function: Value) -> Option<Metadata> {
        self.metadata(api::LLVMGetSubprogram(function))
    }

    pub(crate) fn variable_of(self, global: Value) -> Option<Metadata> {
        const DEBUG_KIND: u32 = 0;
        let expression = api::attachment(global, DEBUG_KIND)?;
        self.metadata(api::LLVMDIGlobalVariableExpressionGetVariable(expression))
    }

    /// The path that [`super::edit::mark_image`] gave to a function or variable.
    pub(crate) fn image_of(self, symbol: Value) -> Option<String> {
        let kind = api::LLVMGetMDKindIDInContext(self.context, IMAGE_KIND);
        Some(self.metadata(api::attachment(symbol, kind))?.string_at(0))
    }
}

impl Metadata {
    fn sibling(self, raw: Option<Node>) -> Option<Metadata> {
        Some(Metadata { raw: raw?, ..self })
    }

    fn operands(self) -> Vec<Option<Value>> {
        api::node_operands(api::LLVMMetadataAsValue(self.context, self.raw))
    }

    fn node(self, operand: Option<Value>) -> Option<Metadata> {
        self.sibling(operand.map(api::LLVMValueAsMetadata))
    }

    pub(super) fn node_at(self, index: usize) -> Option<Metadata> {
        self.node(*self.operands().get(index)?)
    }

    /// The elements of the list that is this operand, without the absent ones.
    pub(super) fn list_at(self, index: usize) -> Vec<Metadata> {
        let list = self.node_at(index).map_or(Vec::new(), Metadata::operands);
        list.into_iter().filter_map(|element| self.node(element)).collect()
    }

    pub(super) fn string_at(self, index: usize) -> String {
        let operand = self.operands().get(index).copied().flatten();
        operand.map_or(String::new(), api::LLVMGetMDString)
    }

    /// Of a location: its line, column and scope, and where it was inlined.
    pub fn position(self) -> (u32, u32, Metadata, Option<Metadata>) {
        let scope = Metadata { raw: api::LLVMDILocationGetScope(self.raw), ..self };
        let inlined_at = self.sibling(api::LLVMDILocationGetInlinedAt(self.raw));
        (
            api::LLVMDILocationGetLine(self.raw),
            api::LLVMDILocationGetColumn(self.raw),
            scope,
            inlined_at,
        )
    }

    /// Of a scope: the path and directory of its file.
    pub fn file(self) -> (String, String) {
        Self::path_of(self.sibling(api::LLVMDIScopeGetFile(self.raw)))
    }

    /// Of a scope: that of its file's contents, if there is one.
    pub(crate) fn file_checksum(self) -> String {
        const CHECKSUM: usize = 2;
        let file = self.sibling(api::LLVMDIScopeGetFile(self.raw));
        file.map_or(String::new(), |file| file.string_at(CHECKSUM))
    }

    pub(crate) fn variable_file(self) -> (String, String) {
        Self::path_of(self.sibling(api::LLVMDIVariableGetFile(self.raw)))
    }

    fn path_of(file: Option<Metadata>) -> (String, String) {
        file.map_or_else(Default::default, |file| {
            let path = api::LLVMDIFileGetFilename(file.raw);
            (path, api::LLVMDIFileGetDirectory(file.raw))
        })
    }

    /// Of a scope: the function that it is in.
    pub(crate) fn subprogram(self) -> Option<Metadata> {
        let is_function = |scope: &Metadata| is::subprogram(scope.raw);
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
        is::source_type(self.raw)
    }

    /// The DWARF tag of a type or member.
    pub(crate) fn tag(self) -> u16 {
        api::LLVMGetDINodeTag(self.raw)
    }

    pub(crate) fn type_name(self) -> String {
        self.string_at(2)
    }

    pub(crate) fn bit_size(self) -> u64 {
        api::LLVMDITypeGetSizeInBits(self.raw)
    }

    pub(crate) fn bit_offset(self) -> u64 {
        api::LLVMDITypeGetOffsetInBits(self.raw)
    }

    pub(crate) fn base_type(self) -> Option<Metadata> {
        self.node_at(BASE_TYPE).filter(|node| node.is_type())
    }

    pub(crate) fn members(self) -> Vec<Metadata> {
        self.list_at(ELEMENTS).into_iter().filter(|node| node.is_type()).collect()
    }
}
