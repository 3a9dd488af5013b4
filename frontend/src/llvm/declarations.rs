//! The debug information that only a debugger needs. Some of it has no getter and is no operand,
//! so it is read from the printed node.

use std::str::FromStr;

use super::api::{self, is};
use super::metadata::{DISCRIMINANT, ELEMENTS, TEMPLATE_ARGUMENTS};
use super::{Metadata, Value};

impl Value {
    /// Whether it is an alloca whose variable is described by assignments.
    pub(crate) fn is_assigned_alloca(self) -> bool {
        let kind =
            || api::LLVMGetMDKindIDInContext(api::LLVMGetTypeContext(self.ty()), "DIAssignID");
        is::alloca(self) && api::LLVMGetMetadata(self, kind()).is_some()
    }
}

impl Metadata {
    fn printed(self) -> String {
        api::LLVMMetadataAsValue(self.context, self.raw).printed()
    }

    /// The last word after `key:` in the printed node.
    pub(crate) fn property<T: FromStr>(self, key: &str) -> Option<T> {
        // Quotation marks inside a name are escaped, so every other piece is outside all names.
        let bare: String = self.printed().split('"').step_by(2).collect();
        let mut properties = bare.split(['(', ',', ')']).map(str::trim);
        let value =
            properties.find_map(|property| property.strip_prefix(key)?.strip_prefix(':'))?;
        value.rsplit(' ').next()?.parse().ok()
    }

    /// Of an expression: its operators and their operands.
    pub(crate) fn operations(self) -> Vec<String> {
        let printed = self.printed();
        let words = printed.split(['(', ',', ')']).skip(1).map(str::trim);
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    /// Of a variable: its scope, if that is a function or lies in one.
    pub(crate) fn local_scope(self) -> Option<Metadata> {
        self.node_at(0).filter(|scope| is::local_scope(scope.raw))
    }

    /// Of a scope: the one around it in the same function.
    pub(crate) fn outer_scope(self) -> Option<Metadata> {
        is::lexical_block(self.raw).then(|| self.node_at(1))?
    }

    /// Of an enumeration, the names and values; `variable_name` does not fit them.
    pub(crate) fn enumerators(self) -> impl Iterator<Item = (String, i128)> {
        let enumerators = self.list_at(ELEMENTS).into_iter();
        enumerators.filter_map(|one| Some((one.string_at(0), one.property("value")?)))
    }

    /// Of an array: its lengths, outermost first.
    pub(crate) fn dimensions(self) -> Vec<Option<u64>> {
        self.list_at(ELEMENTS).into_iter().map(|range| range.property("count")).collect()
    }

    /// Of a record: the first type among its template arguments.
    pub(crate) fn first_type_argument(self) -> Option<Metadata> {
        self.list_at(TEMPLATE_ARGUMENTS).first()?.node_at(1).filter(|node| node.is_type())
    }

    /// Of the variant part of a record.
    pub(crate) fn discriminant(self) -> Option<Metadata> {
        self.node_at(DISCRIMINANT).filter(|node| node.is_type())
    }

    /// Of a type or member: LLVM's `DIFlags`.
    pub(crate) fn flags(self) -> i32 {
        api::LLVMDITypeGetFlags(self.raw)
    }
}
