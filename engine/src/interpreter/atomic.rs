//! Atomic accesses. Each acts on the newest value; its ordering matters to the observer.

use super::{Interpreter, get_double_word, set_double_word};
use crate::fault::Fault;
use crate::number::{IntOp, wide};
use crate::observer::{Access, AccessKind, Observer, SyncEvent};
use crate::program::{Atomic, AtomicKind, Slot, Update, WideKind};

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    pub(super) fn atomic(&mut self, atomic: &Atomic) -> Result<(), Fault> {
        let (actor, address, size) = (self.actor(), self.get(atomic.address), atomic.size.into());
        let first = self.thread.locate(Slot::ZERO);
        let operand = |slot| get_double_word(&self.thread.slots[first..], slot, atomic.words());
        let read = Access { actor, kind: AccessKind::AtomicRead, address, size: size as u64 };

        let mut old = [0; 16];
        if self.bus.memory.read(address, &mut old[..size]).is_none() {
            let is_load = matches!(atomic.kind, AtomicKind::Load);
            let kind = if is_load { read.kind } else { AccessKind::AtomicWrite };
            return Err(self.bus.refuse(Access { kind, ..read }));
        }
        let old = u128::from_le_bytes(old);
        let (new, read_order) = match atomic.kind {
            AtomicKind::Load => (None, Some(atomic.order)),
            AtomicKind::Store => (Some(operand(atomic.operand)), None),
            AtomicKind::Update(update) => {
                let new = apply(update, 8 * atomic.size, old, operand(atomic.operand));
                (Some(new), Some(atomic.order))
            }
            AtomicKind::CompareExchange { expected, .. } if operand(expected) == old => {
                (Some(operand(atomic.operand)), Some(atomic.order))
            }
            AtomicKind::CompareExchange { failure, .. } => (None, Some(failure)),
        };

        // What an access acquires is ordered before that access, and what it releases includes it.
        if let Some(order) = read_order {
            self.bus.observer.synchronise(actor, SyncEvent::AtomicLoad(address, order));
            set_double_word(&mut self.thread.slots[first..], atomic.dst, atomic.words(), old);
        }
        if let AtomicKind::CompareExchange { .. } = atomic.kind {
            self.set(atomic.dst.plus(atomic.words()), new.is_some().into());
        }
        let Some(new) = new else { return self.bus.announce(read) };
        self.overwrite(AccessKind::AtomicWrite, address, &new.to_le_bytes()[..size])?;
        let event =
            if read_order.is_some() { SyncEvent::AtomicUpdate } else { SyncEvent::AtomicStore };
        self.bus.observer.synchronise(actor, event(address, atomic.order));
        Ok(())
    }
}

fn apply(update: Update, bits: u8, old: u128, operand: u128) -> u128 {
    let compute = |kind| {
        let [a, b] = [old, operand].map(|value| [value as u64, (value >> 64) as u64]);
        let words = wide::apply(kind, bits.into(), &a, &b).unwrap_or_default();
        words.iter().rev().fold(0, |value: u128, &word| value << 64 | u128::from(word))
    };
    match update {
        Update::Exchange => operand,
        Update::Int(IntOp::Add) => old.wrapping_add(operand),
        Update::Int(IntOp::Sub) => old.wrapping_sub(operand),
        Update::Int(op) => compute(WideKind::Binary(op)),
        Update::Nand => !(old & operand),
        Update::KeepIf { predicate, keep } => {
            if compute(WideKind::Compare(predicate)) == keep.into() { old } else { operand }
        }
        Update::Float(op, format) => op.apply(format, old, operand),
    }
}
