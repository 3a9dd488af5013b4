//! Keeps the pointers of a frame alive while it calls `exit`, so that their blocks are not lost.
//!
//! Nothing after such a call uses them, but a leak checker finds them on a native stack.

use forebode_engine::program::Slot;
use rustc_hash::FxHashSet;

use super::function::FunctionLowering;
use super::symbols::as_function;
use crate::llvm::{Block, Flow, Opcode, Value};

/// Whether an `unreachable` comes after a call that can end in `exit` or its kin.
pub(super) fn follows_exit(unreachable: Value) -> bool {
    const EXITS: [&str; 9] =
        ["exit", "_exit", "_Exit", "quick_exit", "err", "errx", "verr", "verrx", "error"];
    let last_callee = |block: Block| {
        let call = block.instructions().filter(|own| own.opcode() == Opcode::LLVMCall).last()?;
        let is_dead_end = call.next()?.opcode() == Opcode::LLVMUnreachable;
        as_function(call.callee()).filter(|_| is_dead_end)
    };
    let mut open = Vec::from_iter(last_callee(unreachable.block()));
    let mut seen = FxHashSet::from_iter(open.iter().copied());
    while let Some(function) = open.pop() {
        if EXITS.contains(&&*function.name()) {
            return true;
        }
        open.extend(function.blocks().filter_map(last_callee).filter(|own| seen.insert(*own)));
    }
    false
}

/// The slots of the pointers that a frame holds at the end of this block.
pub(super) fn held_pointers(lowering: &mut FunctionLowering<'_>, block: Block) -> Vec<Slot> {
    let flow = lowering.flow.get_or_insert_with(|| Flow::of(block.function()));
    let passed = FxHashSet::from_iter(flow.dominators_of(block));
    let is_made = |value: &Value| match value.opcode() {
        Opcode::LLVMAlloca => false,
        Opcode::LLVMInvoke => value.successors().next().is_some_and(|own| passed.contains(&own)),
        _ => true,
    };
    // Optimised code has no locals, so a value counts if the function would use it on another way.
    let is_held = |value: &Value| {
        value.ty().is_plain_pointer() && value.users().any(|own| !passed.contains(&own.block()))
    };
    let results = passed.iter().flat_map(|own| own.instructions()).filter(is_made);
    let values = Vec::from_iter(block.function().parameters().chain(results).filter(is_held));
    let locals = lowering.locals.iter().filter(|own| own.0.allocated_type().is_plain_pointer());
    let mut slots = Vec::from_iter(locals.map(|own| *own.1));
    slots.extend(values.into_iter().filter_map(|value| lowering.operand(value).ok()));
    slots.sort_unstable();
    slots
}
