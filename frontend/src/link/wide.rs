//! Splits each plain access to a number of more than 64 bits into one for each word, as the code
//! generator does. Another thread can then come between them.

use crate::llvm::{AtomicOrdering, Editor, Opcode, Type, TypeKind, Value};
use crate::lower::is_promotable;

pub(super) fn split_accesses(editor: &Editor<'_>) {
    let instructions = editor.module.functions().flat_map(Value::instructions);
    let wide = Vec::from_iter(instructions.filter_map(|own| Some((own, width_of(own)?))));
    for (access, bits) in wide {
        let is_load = access.opcode() == Opcode::LLVMLoad;
        let (address, whole) = (access.operand((!is_load).into()), editor.int(bits));
        editor.before(access);
        let mut number =
            if is_load { editor.zero(whole) } else { editor.bit_cast(access.operand(0), whole) };
        for low in (0..bits).step_by(64) {
            let at = editor.advance(address, editor.integer(64, (low / 8).into()));
            let (size, shift) = ((bits - low).min(64), editor.integer(bits, low.into()));
            if is_load {
                let word = editor.load_unaligned(editor.int(size), at);
                let placed = editor.binary(Opcode::LLVMShl, editor.resize(word, bits), shift);
                number = editor.binary(Opcode::LLVMOr, number, placed);
            } else {
                editor
                    .store(editor.resize(editor.binary(Opcode::LLVMLShr, number, shift), size), at);
            }
        }
        if is_load {
            editor.replace(access, editor.bit_cast(number, access.ty()));
        }
        editor.remove(access);
    }
}

/// In bits, if the instruction is such an access and another thread could see it.
fn width_of(access: Value) -> Option<u32> {
    let (ty, address): (Type, Value) = match access.opcode() {
        Opcode::LLVMLoad => (access.ty(), access.operand(0)),
        Opcode::LLVMStore => (access.operand(0).ty(), access.operand(1)),
        _ => return None,
    };
    let bits = match ty.kind() {
        TypeKind::Integer(bits) => bits,
        TypeKind::Float(format) => format.bits(),
        _ => return None,
    };
    let is_plain = access.ordering() == AtomicOrdering::LLVMAtomicOrderingNotAtomic;
    let is_in_slots = || address.is_instruction(Opcode::LLVMAlloca) && is_promotable(address);
    (bits > 64 && bits % 8 == 0 && is_plain && !is_in_slots()).then_some(bits)
}
