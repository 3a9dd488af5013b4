//! What differs between the releases of LLVM that we can be built with. `records` has more.

use super::api::{self, is};
use super::{Opcode, Value, ValueKind};

pub const MAJOR: u32 = cfg_select! {
    feature = "llvm20" => 20,
    feature = "llvm21" => 21,
    feature = "llvm22" => 22,
    feature = "llvm23" => 23,
};

/// Where the operands that only some kinds of type have begin. LLVM 21 put the size and the offset
/// before them.
pub(super) const TYPE_OPERANDS: usize = if MAJOR < 21 { 3 } else { 5 };

/// `ptrtoaddr` differs from `ptrtoint` only in provenance, which we do not track.
pub(super) fn usual_opcode(opcode: Opcode) -> Opcode {
    match opcode {
        #[cfg(any(feature = "llvm22", feature = "llvm23"))]
        Opcode::LLVMPtrToAddr => Opcode::LLVMPtrToInt,
        other => other,
    }
}

impl Value {
    /// Of an instruction: whether it is a `br`, with a condition or without.
    pub(crate) fn is_branch(self) -> bool {
        is::branch(self)
    }

    /// The value that leads a switch to this successor, which is not the first.
    pub(crate) fn case_value(self, successor: u32) -> Value {
        cfg_select! {
            any(feature = "llvm20", feature = "llvm21") => self.operand(2 * successor),
            _ => api::LLVMGetSwitchCaseValue(self, successor),
        }
    }

    /// Of a value of at most 64 bits: its sign extension, if it is a plain number.
    pub(super) fn as_number(self) -> Option<i64> {
        match self.kind() {
            ValueKind::LLVMConstantIntValueKind => Some(api::LLVMConstIntGetSExtValue(self)),
            #[cfg(feature = "llvm23")]
            ValueKind::LLVMConstantByteValueKind => Some(api::LLVMConstByteGetSExtValue(self)),
            _ => None,
        }
    }
}
