//! Makes each temporary only on the paths that use it, such as those that build a panic's message.
//! It still lives until its function returns.

use super::{fixed_locals, variables};
use crate::llvm::{Editor, Flow, Opcode, Value};
use crate::lower::is_promotable;

pub(super) fn sink_temporaries(editor: &Editor<'_>, function: Value) {
    let is_in_memory = |&own: &Value| !is_promotable(own);
    let mut temporaries = Vec::from_iter(fixed_locals(function).filter(is_in_memory));
    if temporaries.is_empty() || function.instructions().any(resets_stack) {
        return;
    }
    let named = variables(editor.module, function, |_| true);
    temporaries.retain(|own| !named.contains(own));
    let flow = Flow::of(function);
    for temporary in temporaries {
        let is_opening =
            |own: &Value| matches!(own.opcode(), Opcode::LLVMPHI | Opcode::LLVMLandingPad);
        let block = flow.latest_block_for(temporary).filter(|&own| own != temporary.block());
        if let Some(first) = block.and_then(|own| own.instructions().find(|own| !is_opening(own))) {
            let (ty, align) = (temporary.allocated_type(), temporary.alignment());
            editor.replace(temporary, editor.before(first).alloca(ty, align));
            editor.remove(temporary);
        }
    }
}

/// Such a call ends the locals that are made after it.
fn resets_stack(call: Value) -> bool {
    let callee = call.is_call().then(|| call.callee().name());
    callee.is_some_and(|name| {
        name.starts_with("llvm.stacksave") || crate::lower::returns_twice(&name)
    })
}
