//! What the compiler knows along one path through a unit.
//!
//! Slots live in memory, as they do for the interpreter. Between two places where paths join, their
//! values stay in registers, and only those that are still needed at the end are stored.

use std::collections::BTreeMap;

use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;

use crate::program::quick::Weight;
use crate::unchecked::workspace::Note;

/// What a slot holds.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Constant(u64),
    /// A word of 64 bits, or a float of either size.
    Computed(Value),
}

#[derive(Clone)]
pub(super) struct Path {
    /// By their places among the unit's slots, each with whether memory lacks it.
    slots: BTreeMap<u32, (Content, bool)>,
    /// The weight of all that had run at the last join, and of what has since.
    pub done: (Value, Weight),
    /// Where the next note went at the last join, and how many have been taken since.
    pub notes: (Value, u32),
    /// The sites that have been found not to be watched.
    pub unwatched: Vec<std::ops::RangeInclusive<u32>>,
}

impl Path {
    /// At a join, where only memory is known.
    pub fn new(done: Value, next_note: Value) -> Path {
        let (slots, unwatched) = (BTreeMap::new(), Vec::new());
        Path { slots, done: (done, Weight::default()), notes: (next_note, 0), unwatched }
    }

    /// `slots` holds the address of the first. One that is not yet in a register is loaded as `ty`.
    pub fn get(
        &mut self,
        code: &mut FunctionBuilder<'_>,
        slots: Value,
        slot: u32,
        ty: Type,
    ) -> Content {
        // A `float` is only part of its slot.
        let ty = if ty == F32 { I64 } else { ty };
        let mut load = || code.ins().load(ty, MemFlagsData::trusted(), slots, offset_of(slot));
        self.slots.entry(slot).or_insert_with(|| (Content::Computed(load()), false)).0
    }

    pub fn set(&mut self, slot: u32, content: Content) {
        self.slots.insert(slot, (content, true));
    }

    /// For the slots of an inlined call that has returned.
    pub fn forget_from(&mut self, slot: u32) {
        self.slots.split_off(&slot);
    }

    /// Brings memory up to date, for a path that ends here. Returns the two counts.
    pub fn settle(
        &self,
        code: &mut FunctionBuilder<'_>,
        slots: Value,
        is_needed: impl Fn(u32) -> bool,
    ) -> [Value; 2] {
        for (&slot, &(content, is_unsaved)) in &self.slots {
            if is_unsaved && is_needed(slot) {
                let is_double = matches!(content, Content::Computed(own) if code.func.dfg.value_type(own) == F64);
                let value = content.as_type(code, if is_double { F64 } else { I64 });
                code.ins().store(MemFlagsData::trusted(), value, slots, offset_of(slot));
            }
        }
        let notes = u64::from(self.notes.1) * size_of::<Note>() as u64;
        [add(code, self.done.0, self.done.1.bits()), add(code, self.notes.0, notes)]
    }
}

impl Content {
    /// Its bits, as a word or as a float.
    pub fn as_type(self, code: &mut FunctionBuilder<'_>, ty: Type) -> Value {
        let mut value = match self {
            Content::Constant(bits) if ty == F64 => {
                return code.ins().f64const(f64::from_bits(bits));
            }
            Content::Constant(bits) => constant(code, bits),
            Content::Computed(value) => value,
        };
        let (own, flags) = (code.func.dfg.value_type(value), MemFlagsData::new());
        if own == ty {
            return value;
        } else if own == F64 {
            value = code.ins().bitcast(I64, flags, value);
        } else if own == F32 {
            let bits = code.ins().bitcast(I32, flags, value);
            value = code.ins().uextend(I64, bits);
        }
        if ty == F32 {
            value = code.ins().ireduce(I32, value);
        }
        if ty == I64 { value } else { code.ins().bitcast(ty, flags, value) }
    }
}

fn offset_of(slot: u32) -> i32 {
    i32::try_from(8 * u64::from(slot)).expect("a unit with so many slots is refused")
}

pub(super) fn constant(code: &mut FunctionBuilder<'_>, word: u64) -> Value {
    code.ins().iconst(I64, word as i64)
}

pub(super) fn add(code: &mut FunctionBuilder<'_>, value: Value, amount: u64) -> Value {
    if amount == 0 { value } else { code.ins().iadd_imm_s(value, amount as i64) }
}
