//! Makes the program count its steps, and call the runtime wherever it would call a library.
//!
//! `runtime/reproducer/hooks.c` has the other side.

mod bounds;
mod calls;
mod checks;
mod locals;
mod steps;
mod symbols;
mod unwinding;

use forebode_engine::Program;
use forebode_frontend::llvm::Editor;

use super::plan::Plan;
use crate::ir;

pub fn instrument(editor: &Editor<'_>, plan: &Plan, program: &Program) {
    symbols::close_off(editor, plan, program);
    let mut unwinding = unwinding::Unwinding::default();
    let mut library = calls::Library::default();
    let mut holders = bounds::Holders::new(editor, plan);
    for function in ir::definitions(editor.module) {
        if function.name() == symbols::INVARIANTS {
            continue;
        }
        let instructions = Vec::from_iter(function.instructions());
        let mut hooks = steps::Hooks::of(editor, function, plan, &mut holders);
        for instruction in instructions {
            hooks.add(instruction, &mut library, &mut unwinding);
        }
        unwinding::prepare(editor, function);
        editor.add_attribute(function, "sanitize_address", 0);
        editor.remove_attribute(function, "memory");
    }
}
