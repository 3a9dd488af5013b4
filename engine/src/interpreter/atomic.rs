//! Atomic accesses. Each acts on the newest value, unless a memory model lets it follow an older one.

use super::{Interpreter, get_double_word, set_double_word};
use crate::access::{Access, AccessKind};
use crate::consistency::{Effect, Resolution};
use crate::fault::Fault;
use crate::number::{IntOp, wide};
use crate::observer::{Observer, SyncEvent};
use crate::program::{Atomic, AtomicKind, MemoryOrder, Slot, Update, WideKind};

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    pub(super) fn atomic(&mut self, atomic: &Atomic) -> Result<(), Fault> {
        let (actor, address, size) = (self.actor(), self.get(atomic.address), atomic.size.into());
        let first = self.thread.locate(Slot::ZERO);
        self.thread.atomics += 1;
        let slots = &self.thread.slots[first..];
        let read = Access { actor, kind: AccessKind::AtomicRead, address, size: size as u64 };

        let mut bytes = [0; 16];
        if self.bus.memory.read(address, &mut bytes[..size]).is_none() {
            let is_load = matches!(atomic.kind, AtomicKind::Load);
            let kind = if is_load { read.kind } else { AccessKind::AtomicWrite };
            return Err(self.bus.refuse(Access { kind, ..read }));
        }
        if !matches!(atomic.kind, AtomicKind::Store | AtomicKind::Update(Update::Exchange)) {
            self.bus.depend_on(actor, address, read.size)?;
        }
        let newest = u128::from_le_bytes(bytes);
        let (order, effect) = effect_of(atomic, slots, newest);
        let mut resolution = Resolution { seen: newest, order, effect, missed: None };
        let is_relaxed = self.bus.relaxed.is_some();
        if is_relaxed {
            let behaviour = |old| [Some(effect_of(atomic, slots, old)), spurious_failure(atomic)];
            resolution = self.bus.resolve(read, &behaviour).unwrap_or(resolution);
            self.bus.observer.enter_atomic(address, resolution.missed);
        }
        let Resolution { seen, order, effect, missed } = resolution;

        // What an access acquires is ordered before that access, and what it releases includes it.
        if let Some(order) = order.filter(|_| effect.reads()) {
            self.bus
                .observer
                .synchronise(actor, SyncEvent::AtomicLoad(address, order, atomic.size));
            set_double_word(&mut self.thread.slots[first..], atomic.dst, atomic.words(), seen);
            if missed.is_some() {
                self.thread.terms.get_mut(first + atomic.dst.index()).map(Option::take);
            }
        }
        if let AtomicKind::CompareExchange { .. } = atomic.kind {
            self.set(atomic.dst.plus(atomic.words()), effect.written().is_some().into());
        }
        if let Some(new) = effect.written() {
            let kept = if missed.is_some() { newest } else { new };
            self.overwrite(AccessKind::AtomicWrite, address, &kept.to_le_bytes()[..size])?;
            let event =
                if effect.reads() { SyncEvent::AtomicUpdate } else { SyncEvent::AtomicStore };
            self.bus.observer.synchronise(actor, event(address, atomic.order, atomic.size));
        } else {
            self.bus.announce(read)?;
        }
        if is_relaxed {
            self.bus.observer.leave_atomic(address, effect.written().map(|_| actor));
        }
        Ok(())
    }
}

/// What the access does if it finds `old`, and with which order.
fn effect_of(atomic: &Atomic, slots: &[u64], old: u128) -> (Option<MemoryOrder>, Effect) {
    let operand = |slot| get_double_word(slots, slot, atomic.words());
    let effect = match atomic.kind {
        AtomicKind::Load => Effect::Read,
        AtomicKind::Store => Effect::Write(operand(atomic.operand)),
        AtomicKind::Update(update) => {
            let bits = 8 * atomic.size;
            Effect::Update(
                apply(update, bits, old, operand(atomic.operand)) & u128::MAX >> (128 - bits),
            )
        }
        AtomicKind::CompareExchange { expected, .. } if operand(expected) == old => {
            Effect::Update(operand(atomic.operand))
        }
        AtomicKind::CompareExchange { failure, .. } => {
            return (Some(failure), Effect::FailedUpdate(atomic.order));
        }
    };
    (Some(atomic.order), effect)
}

fn spurious_failure(atomic: &Atomic) -> Option<(Option<MemoryOrder>, Effect)> {
    let AtomicKind::CompareExchange { failure, is_weak: true, .. } = atomic.kind else {
        return None;
    };
    Some((Some(failure), Effect::FailedUpdate(atomic.order)))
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
