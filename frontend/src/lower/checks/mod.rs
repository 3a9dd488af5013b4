//! Finds what an instruction promises of its addresses, beyond staying inside their objects.
//!
//! An index can leave its array and stay inside a structure, or go on into the next row. A last member is
//! left alone, since programs allocate more of it than they declare.

mod calls;
mod duty;
mod indices;
mod layouts;
mod members;
mod pointers;

use crate::llvm::{Module, Opcode, Type, TypeKind, Value};
use calls::is_copy_or_fill;
pub use duty::{Bounds, Duty};
pub use members::MemberChecks;

/// The size of an SSE register, in bytes.
pub(super) const VECTOR: u64 = 16;

/// The addresses that must be multiples of 16. x86 moves a vector that is declared as aligned by an
/// instruction that faults if it is not, and a copy or fill of constant size is made of such moves.
pub fn aligned_pointers(module: Module, instruction: Value) -> Vec<Value> {
    let is_aligned_vector = |ty: Type| {
        matches!(ty.kind(), TypeKind::Vector(..))
            && u64::from(instruction.alignment()).min(module.store_size(ty)) >= VECTOR
    };
    let has_vectors =
        || instruction.operand(2).as_integer().is_some_and(|own| own as u64 >= VECTOR);
    let is_aligned =
        |&at: &u32| instruction.argument_alignment(at).is_some_and(|own| u64::from(own) >= VECTOR);
    let operands = match instruction.opcode() {
        Opcode::LLVMLoad if is_aligned_vector(instruction.ty()) => vec![0],
        Opcode::LLVMStore if is_aligned_vector(instruction.operand(0).ty()) => vec![1],
        _ if is_copy_or_fill(instruction) && has_vectors() => (0..2).filter(is_aligned).collect(),
        _ => Vec::new(),
    };
    let pointers = operands.into_iter().map(|at| instruction.operand(at));
    pointers.filter(|own| !own.is_constant() && !own.is_instruction(Opcode::LLVMAlloca)).collect()
}
