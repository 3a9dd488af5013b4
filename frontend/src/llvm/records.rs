//! Debug records, which say where a variable or its value is from an instruction on.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::{Metadata, Module, Value};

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
    pub variable: Metadata,
    pub value: Value,
    pub is_address: bool,
    /// The address is of a pointer to the variable, as for an argument that was passed by one.
    pub is_indirect: bool,
}

impl Module {
    pub(crate) fn variable_records_before(self, at: Value) -> impl Iterator<Item = VariableRecord> {
        let present = |record: LLVMDbgRecordRef| (!record.is_null()).then_some(record);
        let next = move |&record: &_| present(unsafe { LLVMGetNextDbgRecord(record) });
        successors(present(reading::first_before(at)), next)
            .filter_map(move |record| reading::read(self, record))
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
mod reading {
    use inkwell::llvm_sys::LLVMDbgRecordKind::*;

    use super::*;

    pub fn first_before(instruction: Value) -> LLVMDbgRecordRef {
        unsafe { LLVMGetFirstDbgRecord(instruction.0) }
    }

    pub fn read(module: Module, record: LLVMDbgRecordRef) -> Option<VariableRecord> {
        unsafe {
            Some(VariableRecord {
                kind: match LLVMDbgRecordGetKind(record) {
                    LLVMDbgRecordLabel => return None,
                    LLVMDbgRecordDeclare => RecordKind::Declare,
                    LLVMDbgRecordValue => RecordKind::Value,
                    LLVMDbgRecordAssign => RecordKind::Assign,
                },
                variable: module.metadata(LLVMDbgVariableRecordGetVariable(record))?,
                location: module.metadata(LLVMDbgRecordGetDebugLoc(record))?,
                value: Value::new(LLVMDbgVariableRecordGetValue(record, 0)),
                expression: module.metadata(LLVMDbgVariableRecordGetExpression(record))?,
            })
        }
    }
}

/// Before LLVM 22 the C API cannot look inside a record. So C++ methods, which these finished
/// releases export, turn it into the call of `llvm.dbg.*` that it stands for.
#[cfg(any(feature = "llvm20", feature = "llvm21"))]
mod reading {
    use std::ptr::null_mut;

    use super::*;

    unsafe extern "C" {
        #[link_name = "_ZNK4llvm11Instruction13hasDbgRecordsEv"]
        fn has_records(instruction: LLVMValueRef) -> bool;
        #[link_name = "_ZNK4llvm9DbgRecord20createDebugIntrinsicEPNS_6ModuleEPNS_11InstructionE"]
        fn as_call(of: LLVMDbgRecordRef, module: LLVMModuleRef, at: LLVMValueRef) -> LLVMValueRef;
    }

    /// The C getter crashes on an instruction that never had a record.
    pub fn first_before(instruction: Value) -> LLVMDbgRecordRef {
        unsafe {
            if has_records(instruction.0) {
                LLVMGetFirstDbgRecord(instruction.0)
            } else {
                null_mut()
            }
        }
    }

    pub fn read(module: Module, record: LLVMDbgRecordRef) -> Option<VariableRecord> {
        let call = Value(unsafe { as_call(record, module.raw, null_mut()) });
        let found = read_call(module, call);
        unsafe { LLVMDeleteInstruction(call.0) };
        found
    }

    fn read_call(module: Module, call: Value) -> Option<VariableRecord> {
        let node = |index| module.metadata(unsafe { LLVMValueAsMetadata(call.operand(index).0) });
        Some(VariableRecord {
            kind: match call.callee().name().as_str() {
                "llvm.dbg.declare" => RecordKind::Declare,
                "llvm.dbg.value" => RecordKind::Value,
                "llvm.dbg.assign" => RecordKind::Assign,
                _ => return None,
            },
            variable: node(1)?,
            location: module.location_of(call)?,
            value: Value::new(unsafe { LLVMIsAValueAsMetadata(call.operand(0).0) })
                .map(|wrapped| wrapped.operand(0)),
            expression: node(2)?,
        })
    }
}
