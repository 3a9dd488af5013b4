//! What the engine and a native build both do to keep accesses inside member arrays.

use crate::llvm::{Value, ValueKind};

/// Where the bounds of a pointer are found.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    /// The pointer was taken from this array, in the same function.
    Array {
        /// Its address.
        start: Value,
        /// In bytes.
        size: u64,
    },
    /// A local or a parameter has them, if it has any just now.
    HeldBy(Value),
}

impl Bounds {
    /// How many slots a holder has.
    pub const WORDS: u32 = 2;
}

/// What is to be done before an instruction.
#[derive(Clone, Copy)]
pub enum Duty {
    /// This index of an address must be below this length.
    Index(Value, u64),
    /// A local that is stored to, or a parameter of the callee, gets these bounds or none.
    Give(Value, Option<Bounds>),
    /// The pointer is accessed, and must lie within the bounds.
    Check(Value, Bounds),
    /// A library call that begins to write within the bounds must not leave them.
    Guard(Bounds),
}

impl Bounds {
    /// Whether they are those of the array that a global begins with, which has the global's own address.
    pub(super) fn is_of_first_member(self) -> bool {
        matches!(self, Bounds::Array { start, .. } if start.kind() == ValueKind::LLVMGlobalVariableValueKind)
    }
}

impl Duty {
    pub(super) fn gift(self) -> Option<(Value, Bounds)> {
        let Duty::Give(to, bounds) = self else { return None };
        Some((to, bounds?))
    }

    /// Those that it reads.
    pub fn bounds(self) -> Option<Bounds> {
        match self {
            Duty::Index(..) => None,
            Duty::Give(_, bounds) => bounds,
            Duty::Check(_, bounds) | Duty::Guard(bounds) => Some(bounds),
        }
    }
}
