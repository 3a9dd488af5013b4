//! Debug records, which say where a variable or its value is from an instruction on.

use std::iter::successors;

use super::api::{self, Record};
use super::{Metadata, Module, Value};

/// What the value in a debug record is to its variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordKind {
    /// The value is the variable's address, for as long as it lives.
    Declare,
    /// The value is the variable's, from here on.
    Value,
    /// The same, for a variable that may also be in memory.
    Assign,
}

/// Any debug record of a variable.
pub struct VariableRecord {
    pub kind: RecordKind,
    pub variable: Metadata,
    pub location: Metadata,
    pub value: Option<Value>,
    pub expression: Metadata,
}

/// Says that a value is a whole variable, or its address, with no arithmetic.
pub struct PlainRecord {
    /// As the source declares it.
    pub variable: Metadata,
    /// What holds it, from the record on.
    pub value: Value,
    /// Whether `value` points to the variable, for as long as that lives.
    pub is_address: bool,
    /// The address is of a pointer to the variable, as for an argument that was passed by one.
    pub is_indirect: bool,
}

impl Module {
    pub(crate) fn variable_records_before(self, at: Value) -> impl Iterator<Item = VariableRecord> {
        successors(api::LLVMGetFirstDbgRecord(at), |&last| api::LLVMGetNextDbgRecord(last))
            .filter_map(move |record| read(self, record))
    }

    pub(crate) fn plain_records_before(self, at: Value) -> impl Iterator<Item = PlainRecord> {
        self.variable_records_before(at).filter_map(move |record| {
            let is_address = record.kind == RecordKind::Declare;
            let is_indirect = is_address && record.expression.raw == self.dereference;
            (is_indirect || record.expression.raw == self.empty_expression).then_some(())?;
            let (variable, value) = (record.variable, record.value?);
            Some(PlainRecord { variable, value, is_address, is_indirect })
        })
    }
}

#[cfg(any(feature = "llvm22", feature = "llvm23"))]
fn read(module: Module, record: Record) -> Option<VariableRecord> {
    use inkwell::llvm_sys::LLVMDbgRecordKind::*;
    Some(VariableRecord {
        kind: match api::LLVMDbgRecordGetKind(record) {
            LLVMDbgRecordLabel => return None,
            LLVMDbgRecordDeclare => RecordKind::Declare,
            LLVMDbgRecordValue => RecordKind::Value,
            LLVMDbgRecordAssign => RecordKind::Assign,
        },
        variable: module.metadata(api::LLVMDbgVariableRecordGetVariable(record))?,
        location: module.metadata(api::LLVMDbgRecordGetDebugLoc(record))?,
        value: api::LLVMDbgVariableRecordGetValue(record),
        expression: module.metadata(api::LLVMDbgVariableRecordGetExpression(record))?,
    })
}

/// These releases only show a record as the call of `llvm.dbg.*` that it stands for.
#[cfg(any(feature = "llvm20", feature = "llvm21"))]
fn read(module: Module, record: Record) -> Option<VariableRecord> {
    api::with_call(record, module.raw, |call| {
        let node = |index| module.metadata(Some(api::LLVMValueAsMetadata(call.operand(index))));
        Some(VariableRecord {
            kind: match call.callee().name().as_str() {
                "llvm.dbg.declare" => RecordKind::Declare,
                "llvm.dbg.value" => RecordKind::Value,
                "llvm.dbg.assign" => RecordKind::Assign,
                _ => return None,
            },
            variable: node(1)?,
            location: module.location_of(call)?,
            value: api::LLVMIsAValueAsMetadata(call.operand(0)).map(|wrapped| wrapped.operand(0)),
            expression: node(2)?,
        })
    })
}
