//! Locals start with known bytes: zeros, as in the interpreter, or dirt.

use forebode_frontend::executable::is_promotable;
use forebode_frontend::llvm::{Editor, Opcode, Value};

/// The locals that the interpreter keeps in slots, which no other thread can see.
pub fn in_slots(function: Value) -> impl Iterator<Item = Value> {
    let entry = function.blocks().take(1).flat_map(|block| block.instructions());
    entry.filter(|&instruction| is_promotable(instruction))
}

pub fn fill(editor: &Editor<'_>, local: Value, byte: u8, is_in_slot: bool) {
    let ty = local.allocated_type();
    editor.after(local);
    if is_in_slot && byte == 0 {
        // AddressSanitizer leaves a local alone as long as it is only loaded and stored.
        return editor.store(editor.zero(ty), local);
    }
    let stride = editor.integer(64, editor.module.stride(ty));
    let size = editor.binary(Opcode::LLVMMul, editor.resize(local.operand(0), 64), stride);
    editor.fill(local, byte, size);
}
