//! Checks for the faults that AddressSanitizer does not look for, as other sanitizers would make them.
//!
//! Programs carry on after these, so only the kind at which the trace ends is checked, and the runtime
//! ignores what it finds earlier.

use forebode_engine::ViolationKind::{MisalignedAccess, OverlappingCopy};
use forebode_frontend::executable::checks;
use forebode_frontend::llvm::{Editor, Opcode, Value};

use crate::ir;
use crate::reproducer::plan::Plan;

const CHECK_ALIGNMENT: &str = "__forebode_check_alignment";
const CHECK_OVERLAP: &str = "__forebode_check_overlap";

/// Adds them just before the instruction.
pub fn add(editor: &Editor<'_>, instruction: Value, plan: &Plan) {
    let module = editor.before(instruction).module;
    match plan.failure {
        Some(MisalignedAccess) => {
            for pointer in checks::aligned_pointers(module, instruction) {
                editor.call_named(CHECK_ALIGNMENT, editor.void(), &[pointer]);
            }
        }
        // AddressSanitizer sees it in copies of strings, but takes a call of `memcpy` for one of `memmove`.
        Some(OverlappingCopy)
            if ir::declared_callee(instruction).is_some_and(|own| own.contains("memcpy")) =>
        {
            let [to, from, size] = [0, 1, 2].map(|at| instruction.operand(at));
            editor.call_named(CHECK_OVERLAP, editor.void(), &[to, from, editor.resize(size, 64)]);
        }
        _ => {}
    }
}

/// Makes a local inaccessible at the end of its block, and accessible at the start.
pub fn mark_scope(editor: &Editor<'_>, marker: Value, is_end: bool) {
    let Some(local) = marker.arguments().find(|own| own.is_instruction(Opcode::LLVMAlloca)) else {
        return;
    };
    let size = editor.integer(64, editor.module.stride(local.allocated_type()));
    let name = if is_end { "__asan_poison_memory_region" } else { "__asan_unpoison_memory_region" };
    editor.before(marker).call_named(name, editor.void(), &[local, size]);
}
