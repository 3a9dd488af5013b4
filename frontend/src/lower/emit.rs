//! Collects the code and the slots of one function, and spells out operations of any width.

use forebode_engine::number::{BitOp, IntOp, Predicate, mask};
use forebode_engine::program::{Instruction, LocationId, Op, Slot, Trap, Wide, WideKind};
use rustc_hash::FxHashMap;

use super::shape::Field;

#[derive(Default)]
pub(super) struct Emitter {
    pub code: Vec<Instruction>,
    pub locations: Vec<Option<LocationId>>,
    pub location: Option<LocationId>,
    /// The weight of the bitcode that has given no operation yet.
    pub steps: u32,
    pub work: u32,
    /// The bitcode being lowered is a step, whose action has not been emitted yet.
    pub is_step: bool,
    /// Slots that are made on demand start here, and are preset.
    pub first_preset: u32,
    pub preset: Vec<u64>,
    constants: FxHashMap<Vec<u64>, Slot>,
    /// For values that live within one block, and within one instruction.
    pub block_pool: Pool,
    pub scratch_pool: Pool,
    /// Holds what `llvm.frameaddress` gives.
    pub frame_record: Option<Slot>,
    /// By their places in `code`.
    pub volatile_accesses: Vec<usize>,
    pub has_barrier: bool,
    /// The instructions that stand for each piece of inline assembly.
    pub assembly: Vec<std::ops::Range<usize>>,
}

/// A point to which an [`Emitter`] can go back.
pub(super) struct Mark {
    length: usize,
    is_step: bool,
    steps: u32,
    work: u32,
}

/// Runs of slots that are all given back at once.
#[derive(Default)]
pub(super) struct Pool {
    free: FxHashMap<u32, Vec<Slot>>,
    taken: Vec<(u32, Slot)>,
}

impl Pool {
    pub fn reset(&mut self) {
        for (words, slot) in self.taken.drain(..) {
            self.free.entry(words).or_default().push(slot);
        }
    }

    fn take(&mut self, words: u32, make: impl FnOnce() -> Slot) -> Slot {
        let slot = self.free.get_mut(&words).and_then(Vec::pop).unwrap_or_else(make);
        self.taken.push((words, slot));
        slot
    }
}

fn grow(preset: &mut Vec<u64>, first: u32, words: u32) -> Slot {
    let slot = Slot(first + preset.len() as u32);
    preset.resize(preset.len() + words as usize, 0);
    slot
}

impl Emitter {
    pub fn emit(&mut self, op: Op) {
        // A thread can pause before an action, and must not have counted that action by then.
        let is_action = matches!(
            op,
            Op::Load { .. }
                | Op::Store { .. }
                | Op::LoadWide { .. }
                | Op::StoreWide { .. }
                | Op::Atomic(_)
                | Op::EndScope { .. }
                | Op::Fence(_)
                | Op::Call(_)
        );
        let held_back = if is_action { 0 } else { u32::from(self.is_step) };
        self.is_step &= !is_action;
        let steps = std::mem::replace(&mut self.steps, held_back) - held_back;
        let work = std::mem::replace(&mut self.work, held_back).saturating_sub(held_back);
        let work = work.max(is_action.into());
        self.code.push(Instruction { op, steps, work });
        self.locations.push(self.location);
    }

    pub fn begin_step(&mut self) {
        self.steps += 1;
        self.is_step = true;
    }

    /// For bitcode that makes several accesses or calls: each is a step, so that a trace can tell
    /// them apart.
    pub fn ensure_step(&mut self) {
        if !self.is_step {
            self.begin_step();
        }
    }

    pub fn emit_action(&mut self, op: Op) {
        self.ensure_step();
        self.emit(op);
    }

    pub fn mark(&self) -> Mark {
        Mark { length: self.code.len(), is_step: self.is_step, steps: self.steps, work: self.work }
    }

    pub fn rewind(&mut self, to: Mark) {
        self.is_step = to.is_step;
        self.code.truncate(to.length);
        self.locations.truncate(to.length);
        (self.steps, self.work) = (to.steps, to.work);
    }

    /// Slots that start as zero in each frame.
    pub fn local(&mut self, words: u32) -> Slot {
        grow(&mut self.preset, self.first_preset, words)
    }

    pub fn block_temporary(&mut self, words: u32) -> Slot {
        self.block_pool.take(words, || grow(&mut self.preset, self.first_preset, words))
    }

    pub fn scratch(&mut self, words: u32) -> Slot {
        self.scratch_pool.take(words, || grow(&mut self.preset, self.first_preset, words))
    }

    pub fn constant(&mut self, words: &[u64]) -> Slot {
        if let [] | [0] = words {
            return Slot::ZERO;
        }
        if let Some(&slot) = self.constants.get(words) {
            return slot;
        }
        let slot = Slot(self.first_preset + self.preset.len() as u32);
        self.preset.extend(words);
        self.constants.insert(words.to_vec(), slot);
        slot
    }

    /// What a slot holds, if it is a one-word constant.
    pub fn value_of(&self, slot: Slot) -> Option<u64> {
        let preset = || self.preset.get(slot.0.checked_sub(self.first_preset)? as usize).copied();
        let is_constant = |word: &u64| self.constants.get([*word].as_slice()) == Some(&slot);
        if slot == Slot::ZERO { Some(0) } else { preset().filter(is_constant) }
    }

    /// A small number, in any width.
    pub fn integer(&mut self, bits: u32, value: i64) -> Slot {
        self.pattern(bits, |bit| value >> bit.min(63) & 1 == 1)
    }

    /// The constant that has the bits for which `is_set`.
    pub fn pattern(&mut self, bits: u32, is_set: impl Fn(u32) -> bool) -> Slot {
        let mut words = vec![0; bits.div_ceil(64) as usize];
        (0..bits)
            .filter(|&bit| is_set(bit))
            .for_each(|bit| words[bit as usize / 64] |= 1 << (bit % 64));
        self.constant(&words)
    }

    pub fn copy(&mut self, dst: Slot, src: Slot, words: u32) {
        if dst != src {
            dst.span(words)
                .zip(src.span(words))
                .for_each(|(dst, src)| self.emit(Op::Move { dst, src }));
        }
    }

    fn wide(&mut self, kind: WideKind, bits: u32, dst: Slot, a: Slot, b: Slot) {
        self.emit(Op::Wide(Box::new(Wide { kind, bits, dst, a, b })));
    }

    pub fn binary_to(&mut self, dst: Slot, op: IntOp, bits: u32, a: Slot, b: Slot) {
        match (op, bits) {
            (_, 65..) => self.wide(WideKind::Binary(op), bits, dst, a, b),
            (IntOp::Add, _) => self.emit(Op::Add { bits: bits as u8, dst, a, b }),
            _ => self.emit(Op::Binary { op, bits: bits as u8, dst, a, b }),
        }
    }

    pub fn binary(&mut self, op: IntOp, bits: u32, a: Slot, b: Slot) -> Slot {
        let dst = self.scratch(bits.div_ceil(64));
        self.binary_to(dst, op, bits, a, b);
        dst
    }

    pub fn binary_with(&mut self, op: IntOp, bits: u32, a: Slot, constant: i64) -> Slot {
        let b = self.integer(bits, constant);
        self.binary(op, bits, a, b)
    }

    pub fn bit_op_to(&mut self, dst: Slot, op: BitOp, bits: u32, src: Slot) {
        match bits {
            65.. => self.wide(WideKind::Bits(op), bits, dst, src, src),
            _ => self.emit(Op::Bits { op, bits: bits as u8, dst, src }),
        }
    }

    pub fn compare_to(&mut self, dst: Slot, predicate: Predicate, bits: u32, a: Slot, b: Slot) {
        match bits {
            65.. => self.wide(WideKind::Compare(predicate), bits, dst, a, b),
            _ => self.emit(Op::Compare { predicate, bits: bits as u8, dst, a, b }),
        }
    }

    pub fn compare(&mut self, predicate: Predicate, bits: u32, a: Slot, b: Slot) -> Slot {
        let dst = self.scratch(1);
        self.compare_to(dst, predicate, bits, a, b);
        dst
    }

    pub fn select_to(
        &mut self,
        dst: Slot,
        words: u32,
        condition: Slot,
        then: Slot,
        otherwise: Slot,
    ) {
        for word in 0..words {
            let [dst, then, otherwise] = [dst, then, otherwise].map(|slot| slot.plus(word));
            self.emit(Op::Select { dst, condition, then, otherwise });
        }
    }

    /// Truncates or extends.
    pub fn resize_to(&mut self, dst: Slot, src: Slot, from: u32, to: u32, is_signed: bool) {
        if is_signed && to > from {
            return match to {
                65.. => self.wide(WideKind::SignExtend { to }, from, dst, src, src),
                _ => self.emit(Op::SignExtend { from: from as u8, to: to as u8, dst, src }),
            };
        }
        for word in 0..to.div_ceil(64) {
            let (dst, kept) = (dst.plus(word), to - 64 * word);
            if 64 * word >= from {
                self.copy(dst, Slot::ZERO, 1);
            } else if kept < 64 && to < from {
                let low_bits = self.constant(&[mask(kept as u8)]);
                self.binary_to(dst, IntOp::And, 64, src.plus(word), low_bits);
            } else {
                self.copy(dst, src.plus(word), 1);
            }
        }
    }

    pub fn resize(&mut self, src: Slot, from: u32, to: u32, is_signed: bool) -> Slot {
        if from == to {
            return src;
        }
        let dst = self.scratch(to.div_ceil(64));
        self.resize_to(dst, src, from, to, is_signed);
        dst
    }

    /// The value in `src`, laid out as in memory in `words` slots.
    pub fn pack(&mut self, src: Slot, fields: &[Field], words: u32) -> Slot {
        if is_packed(fields) && fields.len() == words as usize {
            return src;
        }
        let packed = self.scratch(words);
        packed.span(words).for_each(|word| self.copy(word, Slot::ZERO, 1));
        for (slot, field) in src.span(fields.len() as u32).zip(fields) {
            let (word, shift) = (packed.plus(field.offset / 64), i64::from(field.offset % 64));
            let low = self.binary_with(IntOp::ShiftLeft, 64, slot, shift);
            self.binary_to(word, IntOp::Or, 64, word, low);
            if shift + i64::from(field.bits) > 64 {
                let high = self.binary_with(IntOp::LogicalShiftRight, 64, slot, 64 - shift);
                self.binary_to(word.plus(1), IntOp::Or, 64, word.plus(1), high);
            }
        }
        packed
    }

    pub fn unpack_to(&mut self, dst: Slot, packed: Slot, fields: &[Field]) {
        for (slot, field) in dst.span(fields.len() as u32).zip(fields) {
            let (word, shift) = (packed.plus(field.offset / 64), i64::from(field.offset % 64));
            let mut value = word;
            if shift > 0 {
                value = self.binary_with(IntOp::LogicalShiftRight, 64, word, shift);
            }
            if shift + i64::from(field.bits) > 64 {
                let high = self.binary_with(IntOp::ShiftLeft, 64, word.plus(1), 64 - shift);
                value = self.binary(IntOp::Or, 64, value, high);
            }
            self.resize_to(slot, value, 64, field.bits, false);
        }
    }

    pub fn unreachable(&mut self) {
        self.emit(Op::Trap(Box::new(Trap::Unreachable)));
    }
}

/// Whether each slot is a word of the packed value as it is.
pub(super) fn is_packed(fields: &[Field]) -> bool {
    (0..).zip(fields).all(|(word, field)| field.offset == 64 * word)
}
