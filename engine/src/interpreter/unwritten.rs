//! Follows unwritten bits from memory through slots, as Memcheck's validity bits do.
//!
//! Copying them is no fault, since every copy of a structure moves its padding. It is a lapse once
//! they decide a branch, an address or a call. Only a frame that has such bits in a live slot comes
//! here, so all others run at full speed.

use smallvec::SmallVec;

use super::Interpreter;
use crate::fault::{Fault, ViolationKind};
use crate::number::{IntOp, Predicate, mask, sign_extend};
use crate::observer::Observer;
use crate::program::{CallSite, Callee, Op, Site, Slot, WideKind};

/// A word, and which of its bits are unwritten.
#[derive(Clone, Copy)]
struct Doubtful {
    word: u64,
    unwritten: u64,
}

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    /// As [`Interpreter::execute`], for a frame that has unwritten slots.
    #[inline(never)]
    pub(super) fn execute_with_unwritten(&mut self, op: &Op) -> Result<Option<Site>, Fault> {
        if let Some(what) = self.decided_by_unwritten(op) {
            self.lapse_on_unwritten(what)?;
        }
        let (site, (first, words)) = (self.site(), op.definition());
        let defined: SmallVec<[Slot; 4]> = first.span(words).collect();
        let results: SmallVec<[u64; 4]> =
            (0..words).map(|word| self.result_bits(op, word)).collect();
        let stored = match *op {
            Op::Store { size, src, at } => {
                let slots = &self.thread.slots[self.thread.locate(Slot::ZERO)..];
                Some((at.resolve(slots), self.unwritten_bytes(src, size.into())))
            }
            Op::StoreWide { size, src, address } => {
                Some((self.get(address), self.unwritten_bytes(src, size)))
            }
            _ => None,
        };
        // A load adds those of memory to these.
        for (&slot, bits) in defined.iter().zip(results) {
            self.thread.set_unwritten_bits(slot, bits);
        }
        let target = self.execute(op)?;
        if let Some((address, bits)) = stored.filter(|own| own.1.iter().any(|&bits| bits != 0)) {
            self.bus.memory.set_unwritten_bits(address, &bits);
        }
        self.thread.forget_dead_unwritten(self.bus.program, site, &defined);
        Ok(target)
    }

    /// For a load into `first`, with a byte of `bits` for each that it has read.
    pub(super) fn load_unwritten(&mut self, first: Slot, bits: &[u8]) {
        for (slot, bits) in first.span(bits.len().div_ceil(8) as u32).zip(bits.chunks(8)) {
            let bits = bits.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            self.thread.set_unwritten_bits(slot, bits);
        }
    }

    /// Before a call of a function that has so many `parameters`. Returns their unwritten bits.
    #[cold]
    pub(super) fn pass_unwritten(
        &mut self,
        call: &CallSite,
        parameters: u32,
    ) -> Result<Vec<u64>, Fault> {
        let mut bits =
            Vec::from_iter(call.arguments.iter().map(|&own| self.thread.unwritten_bits(own)));
        if matches!(call.callee, Callee::Pointer(slot) if self.thread.unwritten_bits(slot) != 0) {
            self.lapse_on_unwritten("the target of a call")?;
        }
        if bits.iter().skip(parameters as usize).any(|&bits| bits != 0) {
            self.lapse_on_unwritten("a variadic argument")?;
        }
        self.thread.forget_dead_unwritten(self.bus.program, self.site(), &[]);
        bits.truncate(parameters as usize);
        Ok(bits)
    }

    /// Before a return of `value`. What `main` returns leaves the process, as a byte.
    #[cold]
    pub(super) fn return_unwritten(&mut self, value: Slot) -> Result<(), Fault> {
        match self.thread.is_in_main() && self.thread.unwritten_bits(value) as u8 != 0 {
            true => self.lapse_on_unwritten("the exit status"),
            false => Ok(()),
        }
    }

    fn lapse_on_unwritten(&mut self, what: &str) -> Result<(), Fault> {
        let detail = || format!("{what} depends on bytes that were never written");
        self.bus.lapses.note(
            self.bus.program,
            ViolationKind::UninitialisedRead,
            self.actor(),
            detail,
        )
    }

    fn doubtful(&self, slot: Slot) -> Doubtful {
        Doubtful { word: self.get(slot), unwritten: self.thread.unwritten_bits(slot) }
    }

    fn unwritten_bytes(&self, first: Slot, size: u32) -> SmallVec<[u8; 16]> {
        let words = first.span(size.div_ceil(8)).map(|slot| self.thread.unwritten_bits(slot));
        words.flat_map(u64::to_le_bytes).take(size as usize).collect()
    }

    fn decided_by_unwritten(&self, op: &Op) -> Option<&'static str> {
        let any = |slots: &[Slot]| slots.iter().any(|&own| self.thread.unwritten_bits(own) != 0);
        let (is_decided, what) = match *op {
            Op::Branch { predicate, a, b, .. } => {
                (is_open(predicate, self.doubtful(a), self.doubtful(b)), "a branch")
            }
            Op::Switch(ref switch) => (any(&[switch.value]), "a branch"),
            Op::Load { at, .. } | Op::Store { at, .. } => (any(&[at.base, at.index]), "an address"),
            Op::LoadWide { address, .. } | Op::StoreWide { address, .. } => {
                (any(&[address]), "an address")
            }
            Op::Atomic(ref atomic) => (any(&[atomic.address]), "an address"),
            Op::Binary { op, b, .. } => (op.divides() && any(&[b]), "a divisor"),
            Op::Alloca { size, .. } => (any(&[size]), "the size of an array"),
            _ => return None,
        };
        is_decided.then_some(what)
    }

    /// The unwritten bits of one word of the result.
    fn result_bits(&self, op: &Op, word: u32) -> u64 {
        let of = |slot| self.thread.unwritten_bits(slot);
        let mut any = 0;
        op.for_each_use(|slot| any |= of(slot));
        let all = |bits: u32| if any == 0 { 0 } else { mask((bits - 64 * word).min(64) as u8) };
        match *op {
            Op::Move { src, .. } => of(src),
            Op::Add { bits, .. } => upwards(any) & mask(bits),
            Op::Address { .. } => upwards(any),
            Op::Binary { op, bits, a, b, .. } => {
                binary(op, bits, self.doubtful(a), self.doubtful(b))
            }
            Op::Bits { bits, .. } => all(bits.into()),
            Op::Compare { predicate, a, b, .. } => {
                is_open(predicate, self.doubtful(a), self.doubtful(b)).into()
            }
            Op::Select { condition, then, otherwise, .. } if of(condition) != 0 => {
                of(then) | of(otherwise) | (self.get(then) ^ self.get(otherwise))
            }
            Op::Select { condition, then, otherwise, .. } => {
                of(if self.get(condition) != 0 { then } else { otherwise })
            }
            Op::SignExtend { from, to, src, .. } => sign_extend(of(src), from) as u64 & mask(to),
            Op::Wide(ref wide) => match wide.kind {
                WideKind::Binary(op @ (IntOp::And | IntOp::Or | IntOp::Xor)) => binary(
                    op,
                    64,
                    self.doubtful(wide.a.plus(word)),
                    self.doubtful(wide.b.plus(word)),
                ),
                WideKind::Binary(op) if shifts(op) && of(wide.b) == 0 => {
                    let words = wide.bits.div_ceil(64);
                    let bits = Vec::from_iter(wide.a.span(words).map(of));
                    let by = Vec::from_iter(wide.b.span(words).map(|slot| self.get(slot)));
                    let shifted = crate::number::wide::apply(wide.kind, wide.bits, &bits, &by);
                    shifted.and_then(|own| own.get(word as usize).copied()).unwrap_or(0)
                }
                _ => all(wide.result_bits()),
            },
            Op::FloatCompare { .. } => all(1),
            Op::Float { format, .. } => all(format.bits()),
            Op::Convert { conversion, .. } => all(64 * conversion.to.words()),
            _ => 0,
        }
    }
}

/// A carry can take doubt to every higher bit.
fn upwards(unwritten: u64) -> u64 {
    unwritten | unwritten.wrapping_neg()
}

fn shifts(op: IntOp) -> bool {
    matches!(op, IntOp::ShiftLeft | IntOp::LogicalShiftRight | IntOp::ArithmeticShiftRight)
}

/// The unwritten bits of the result.
fn binary(op: IntOp, bits: u8, a: Doubtful, b: Doubtful) -> u64 {
    let (any, both) = (a.unwritten | b.unwritten, a.unwritten & b.unwritten);
    let unwritten = match op {
        _ if any == 0 => 0,
        IntOp::And => both | a.unwritten & b.word | b.unwritten & a.word,
        IntOp::Or => both | a.unwritten & !b.word | b.unwritten & !a.word,
        IntOp::Xor => any,
        IntOp::Add | IntOp::Sub | IntOp::Mul => upwards(any),
        _ if shifts(op) && b.unwritten == 0 => {
            op.apply(bits, a.unwritten & mask(bits), b.word).unwrap_or(u64::MAX)
        }
        _ => u64::MAX,
    };
    unwritten & mask(bits)
}

/// Whether unwritten bits could turn a comparison either way.
fn is_open(predicate: Predicate, a: Doubtful, b: Doubtful) -> bool {
    let any = a.unwritten | b.unwritten;
    let differing = (a.word ^ b.word) & !any;
    match predicate {
        Predicate::Equal | Predicate::NotEqual => any != 0 && differing == 0,
        // The highest bit that differs decides.
        _ => any != 0 && differing.leading_zeros() > any.leading_zeros(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OPS: [IntOp; 10] = {
        use IntOp::*;
        [
            Add,
            Sub,
            Mul,
            UnsignedDiv,
            And,
            Or,
            Xor,
            ShiftLeft,
            LogicalShiftRight,
            ArithmeticShiftRight,
        ]
    };

    /// A byte with few unwritten bits, and another value that it could have.
    fn byte([word, some, others, filler]: [u8; 4]) -> (Doubtful, u64) {
        let unwritten = some & others & (some >> 1);
        (
            Doubtful { word: word.into(), unwritten: unwritten.into() },
            (word ^ filler & unwritten).into(),
        )
    }

    proptest! {
        #[test]
        fn whatever_unwritten_bits_can_change_is_unwritten(a: [u8; 4], b: [u8; 4]) {
            let ((a, other_a), (b, other_b)) = (byte(a), byte(b));
            for op in OPS {
                let results = op.apply(8, a.word, b.word).zip(op.apply(8, other_a, other_b));
                let changed = results.map_or(0, |(one, other)| one ^ other);
                prop_assert_eq!(changed & !binary(op, 8, a, b), 0, "{:?}", op);
            }
            for predicate in [Predicate::Equal, Predicate::Below, Predicate::LessOrEqual] {
                let turns = predicate.holds(8, a.word, b.word) != predicate.holds(8, other_a, other_b);
                prop_assert!(!turns || is_open(predicate, a, b));
            }
        }
    }
}
