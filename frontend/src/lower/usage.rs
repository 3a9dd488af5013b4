//! What must be known about a function's values before it is lowered.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ownership::is_library_file;
use super::shape;
use crate::llvm::{AtomicOrdering, Module, Opcode, PlainRecord, Value, ValueKind};

pub(super) const BUILTIN_SETJMP: &str = "__builtin_setjmp";
const RETURNING_TWICE: [&str; 8] = [
    "getcontext",
    "swapcontext",
    "setjmp",
    "_setjmp",
    "sigsetjmp",
    "__sigsetjmp",
    BUILTIN_SETJMP,
    "llvm.eh.sjlj.setjmp",
];

#[derive(Default)]
pub(super) struct Usage {
    /// For each value that only its own block uses, the place of the last use in that block.
    pub last_use: FxHashMap<Value, usize>,
    /// The values that need a slot for the whole function: those that other blocks or phis use, and
    /// those that are source variables.
    pub lasting: Vec<Value>,
    /// The allocas that can be slots, since nothing but plain loads and stores sees their address.
    pub promoted: Vec<Value>,
    pub records: Vec<PlainRecord>,
}

impl Usage {
    pub fn of(module: Module, function: Value) -> Usage {
        let mut usage = Usage::default();
        let mut lasting = FxHashSet::default();
        for (number, block) in function.blocks().enumerate() {
            for (place, instruction) in block.instructions().enumerate() {
                let is_phi = instruction.opcode() == Opcode::LLVMPHI;
                let is_instruction =
                    |value: &Value| value.kind() == ValueKind::LLVMInstructionValueKind;
                for operand in instruction.operands().filter(is_instruction) {
                    if is_phi || operand.block() != block {
                        lasting.insert(operand);
                    } else {
                        usage.last_use.insert(operand, place);
                    }
                }
                if is_phi {
                    lasting.insert(instruction);
                }
                if number == 0 && is_promotable(instruction) {
                    usage.promoted.push(instruction);
                }
                usage
                    .records
                    .extend(module.plain_records_before(instruction).filter(is_of_own_variable));
            }
        }
        // The rest of a block can run again after `setjmp`, when others have used its temporaries.
        for block in function.blocks().filter(|block| block.instructions().any(can_return_twice)) {
            lasting.extend(block.instructions());
        }
        lasting.extend(usage.records.iter().map(|record| record.value));
        usage.promoted.iter().for_each(|local| _ = lasting.remove(local));
        let instructions = function.blocks().flat_map(|block| block.instructions());
        usage.lasting = instructions.filter(|value| lasting.contains(value)).collect();
        usage
    }

    /// Makes these values last too.
    pub fn keep(&mut self, values: impl Iterator<Item = Value>) {
        let mut kept: FxHashSet<_> = self.lasting.iter().chain(&self.promoted).copied().collect();
        let instructions = values.filter(|v| v.kind() == ValueKind::LLVMInstructionValueKind);
        self.lasting.extend(instructions.filter(|&value| kept.insert(value)));
    }
}

/// Not the library's, nor one that the compiler made up for a range `for`.
fn is_of_own_variable(record: &PlainRecord) -> bool {
    let (path, directory) = record.variable.variable_file();
    !record.value.is_constant()
        && !is_library_file(&path, &directory)
        && !record.variable.variable_name().starts_with("__")
}

pub(crate) fn returns_twice(callee: &str) -> bool {
    RETURNING_TWICE.contains(&callee)
}

fn can_return_twice(call: Value) -> bool {
    matches!(call.opcode(), Opcode::LLVMCall | Opcode::LLVMInvoke)
        && call.callee().kind() == ValueKind::LLVMFunctionValueKind
        && call.callee().is_declaration()
        && returns_twice(&call.callee().name())
}

/// Whether nothing but plain loads and stores of its own type sees the address of a local.
pub fn is_promotable(alloca: Value) -> bool {
    if alloca.opcode() != Opcode::LLVMAlloca || alloca.operand(0).as_integer() != Some(1) {
        return false;
    }
    let ty = alloca.allocated_type();
    let is_plain = |user: Value| user.ordering() == AtomicOrdering::LLVMAtomicOrderingNotAtomic;
    shape::words(ty) <= 64
        && alloca.users().all(|user| match user.opcode() {
            Opcode::LLVMLoad => user.ty() == ty && is_plain(user),
            Opcode::LLVMStore => {
                user.operand(0) != alloca && user.operand(0).ty() == ty && is_plain(user)
            }
            Opcode::LLVMCall => user.callee().name().starts_with("llvm.lifetime."),
            _ => false,
        })
}
