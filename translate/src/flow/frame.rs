//! What a function needs of the stack.
//!
//! Each frame is an object of its own, which ends when its function returns. Arguments on the stack
//! stay in the caller's, and the callee is told where they are.

use iced_x86::{
    Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register as Named,
};
use rustc_hash::FxHashSet;

use super::{Exit, Fact, Node, Nodes, whole_register};
use crate::image::Image;
use crate::registers::{R9, RSP, Register, Set};

/// What a function may use below its stack pointer.
const RED_ZONE: u64 = 128;
/// Room for what is only computed as the function runs.
const DYNAMIC_ROOM: u64 = 1 << 12;
/// The same for a function that touches each page on its way, and so cannot be given more later.
const PROBED_ROOM: u64 = 1 << 16;
/// Where the first argument on the stack is.
const ARGUMENTS: i64 = 8;

#[derive(Default)]
pub(crate) struct Frame {
    /// The bytes below the return address.
    pub size: u64,
    /// The offset at which its object ends. Where that is known, the saved registers and the return
    /// address are left out, so that an overflow into them is seen.
    pub end: i64,
    /// How far its stack pointer is known to go below that.
    pub depth: u64,
    /// How much must be left below a stack pointer that is computed.
    pub margin: u64,
    /// The callee-saved registers that it gives back as it got them. Saving them is left out.
    pub preserved: Set,
    /// It calls something that returns twice, so its locals must be in memory.
    pub is_reentered: bool,
    /// It changes the x87's rounding.
    pub sets_rounding: bool,
    /// It may find its return address again from the address of its arguments, as gcc's code does
    /// that aligns the stack and also calls `alloca`.
    pub realigns_from_arguments: bool,
    /// Whether an address above the frame is that of an argument. Otherwise it only ends a loop.
    has_arguments: bool,
    /// The offsets that it writes to, or takes the address of.
    filled: FxHashSet<i64>,
    /// Those that it writes to.
    stored: FxHashSet<i64>,
}

impl Frame {
    pub(super) fn of(image: &Image, nodes: &Nodes, info: &mut InstructionInfoFactory) -> Frame {
        let mut frame = Frame { margin: RED_ZONE, ..Frame::default() };
        let (mut lowest, mut lowest_taken, mut room, mut spoiled) = (0, 0, 0, Set::NONE);
        for node @ Node { instruction, facts, exit } in nodes.values() {
            frame.note_operands(node);
            spoiled |= inputs_of(node, info);
            frame.sets_rounding |= instruction.mnemonic() == Mnemonic::Fldcw;
            lowest = lowest.min(facts.stack_pointer().unwrap_or(0));
            lowest_taken = lowest_taken.min(facts.exact_offset(instruction).unwrap_or(0));
            if facts.stack_pointer().is_none() {
                frame.margin += descent(node);
                let is_probe = instruction.mnemonic() == Mnemonic::Cmp
                    && (0..2).any(|operand| whole_register(instruction, operand) == Some(RSP));
                room = room.max(if is_probe { PROBED_ROOM } else { DYNAMIC_ROOM });
            } else if matches!(exit, Exit::Return | Exit::TailCall(_)) {
                let all = Set::CALLEE_SAVED.iter();
                spoiled |= Set::from_iter(all.filter(|&own| facts.of(own) != Fact::Incoming(own)));
            }
            if let Exit::Call { callee: Some(callee), .. } = exit {
                let name = image.imported_name(*callee).unwrap_or_default();
                frame.is_reentered |= name.ends_with("setjmp") || name.ends_with("context");
            }
        }
        let is_leaf = !nodes.values().any(|node| matches!(node.exit, Exit::Call { .. }));
        let size = match room {
            0 => lowest.unsigned_abs() + if is_leaf { RED_ZONE } else { 0 },
            _ => lowest.min(lowest_taken).unsigned_abs() + room + 2 * frame.margin,
        };
        let size = size.max(lowest_taken.unsigned_abs().min(lowest.unsigned_abs() + RED_ZONE));
        // The stack pointer is aligned before the call pushes the return address.
        frame.size = size.next_multiple_of(16) + 8;
        (frame.depth, frame.preserved) = (lowest.unsigned_abs(), frame.preserved - spoiled);
        frame.end = if room == 0 { frame.start_of_saved(nodes) } else { ARGUMENTS };
        frame.has_arguments |= frame.filled.iter().all(|&offset| offset >= 0);
        frame
    }

    /// The lowest of the words below the return address that only ever hold preserved registers.
    fn start_of_saved(&self, nodes: &Nodes) -> i64 {
        let saves = nodes.values().filter_map(|node| node.facts.saved_by(&node.instruction));
        let (kept, stored): (Vec<_>, Vec<_>) = saves.partition(|own| self.preserved.has(own.0));
        let is_free = |word: &i64| {
            kept.iter().any(|own| own.1 == *word)
                && stored.iter().all(|own| own.1 != *word)
                && !self.stored.iter().any(|own| (*word..word + 8).contains(own))
        };
        (1..).map(|count| -8 * count).take_while(is_free).last().unwrap_or(0)
    }

    fn note_operands(&mut self, Node { instruction, facts, .. }: &Node) {
        if let Some((register, _)) = facts.saved_by(instruction) {
            self.preserved |= register;
            return;
        }
        let is_address = instruction.mnemonic() == Mnemonic::Lea;
        if let Some(offset) = facts.operand_offset(instruction) {
            let is_access = !is_address && instruction.memory_index() == Named::None;
            self.has_arguments |= offset == ARGUMENTS || offset > ARGUMENTS && is_access;
            self.realigns_from_arguments |= is_address && offset == ARGUMENTS;
            self.has_arguments |= begins_list(instruction);
            let is_filled = is_address || instruction.op0_kind() == OpKind::Memory;
            self.filled.extend(is_filled.then_some(offset));
            self.stored.extend((is_filled && is_access).then_some(offset));
        }
        if matches!(instruction.mnemonic(), Mnemonic::Push | Mnemonic::Pushfq) {
            let word = facts.stack_pointer().map(|top| top - 8);
            self.filled.extend(word);
            self.stored.extend(word);
        } else if whole_register(instruction, 1) == Some(RSP) {
            self.filled.extend(facts.stack_pointer());
        }
    }

    /// How far among the arguments on the stack this offset is, if it is there.
    pub fn among_arguments(&self, offset: i64) -> Option<i64> {
        (self.has_arguments && offset >= ARGUMENTS).then(|| offset - ARGUMENTS)
    }

    /// Whether a call with this stack pointer can have arguments on the stack.
    pub fn can_pass_arguments_at(&self, top: Option<i64>) -> bool {
        top.is_none_or(|top| self.filled.contains(&top))
    }
}

/// By how much the instruction lowers the stack pointer, if it says so itself.
fn descent(Node { instruction, .. }: &Node) -> u64 {
    let immediate = (whole_register(instruction, 0) == Some(RSP))
        .then(|| instruction.try_immediate(1).ok())
        .flatten();
    match (instruction.mnemonic(), immediate) {
        (Mnemonic::Push | Mnemonic::Pushfq, _) => 8,
        (Mnemonic::Sub, Some(bytes)) if (bytes as i64) > 0 => bytes,
        (Mnemonic::Add | Mnemonic::And, Some(bytes)) if (bytes as i64) < 0 => bytes.wrapping_neg(),
        _ => 0,
    }
}

/// The callee-saved registers whose incoming values the instruction uses, as hand-written code may.
fn inputs_of(Node { instruction, facts, .. }: &Node, info: &mut InstructionInfoFactory) -> Set {
    if facts.saved_by(instruction).is_some() {
        return Set::NONE;
    }
    let used = info.info(instruction).used_registers().iter();
    let read = used.filter(|used| !matches!(used.access(), OpAccess::Write | OpAccess::CondWrite));
    let inputs = read.filter_map(|used| match facts.of(Register::of(used.register())?) {
        Fact::Incoming(register) => Some(register),
        _ => None,
    });
    inputs.collect()
}

/// Whether a store to the frame looks like one of `va_start`, which saves the last register for
/// integers or else says that none is left.
fn begins_list(store: &Instruction) -> bool {
    const NO_INTEGERS_LEFT: u64 = 48;
    let says_so = store.memory_size().size() == 4
        && store.try_immediate(1).is_ok_and(|own| own == NO_INTEGERS_LEFT);
    store.mnemonic() == Mnemonic::Mov && (whole_register(store, 1) == Some(R9) || says_so)
}
