//! Updates the terms for an instruction that is about to run.

use super::{Bytes, Reason, Shadow, Term, Value};
use crate::memory::Memory;
use crate::number::{BitOp, IntOp, Predicate, mask};
use crate::program::{Address, Atomic, AtomicKind, Op, Site, Slot, Update};

/// A read at a symbolic index of a table up to this long becomes a choice among its entries. That
/// covers the `<ctype.h>` tables and small automata. A run that follows many values has the second limit.
const MAX_TABLE_ENTRIES: [u64; 2] = [4096, 64];
/// Looking at this many of them costs about as much as one symbolic instruction.
const ENTRIES_PER_OPERATION: u64 = 8;

pub(crate) struct Tracker<'a> {
    pub slots: &'a [u64],
    pub terms: &'a mut [Option<Term>],
    pub shadow: &'a mut Shadow,
    pub memory: &'a Memory,
    pub site: Site,
}

impl Tracker<'_> {
    /// Calls and returns pass their terms on as they move words between frames.
    pub fn track(&mut self, op: &Op) {
        let mut is_symbolic = false;
        op.for_each_use(|slot| is_symbolic |= self.terms[slot.index()].is_some());
        let result = match *op {
            Op::Call(_) | Op::Return { .. } => return,
            _ if self.shadow.throttle.is_muted(self.site) => self.forget(op),
            Op::Load { size, at, .. } => self.load(&self.address(at), size),
            Op::Store { size, src, at } => return self.store(&self.address(at), size, src),
            Op::LoadWide { size, dst, address } => return self.load_wide(address, size, dst),
            Op::StoreWide { size, src, address } => return self.store_wide(address, size, src),
            Op::Atomic(ref atomic) => self.atomic(op, atomic),
            _ if !is_symbolic => Value::default(),
            _ => self.compute(op),
        };
        if is_symbolic || result.is_symbolic() {
            self.shadow.throttle.count(self.site, 1);
        }
        let (dst, words) = op.definition();
        dst.span(words).for_each(|slot| self.terms[slot.index()] = result.term.clone());
    }

    /// Treats the instruction as if its operands were concrete.
    fn forget(&mut self, op: &Op) -> Value {
        let word = |slot: Slot| self.slots[slot.index()];
        match *op {
            Op::Store { size, at, .. } => self.shadow.clear(at.resolve(self.slots), size.into()),
            Op::StoreWide { size, address, .. } => self.shadow.clear(word(address), size.into()),
            Op::Atomic(ref atomic) if !matches!(atomic.kind, AtomicKind::Load) => {
                self.shadow.clear(word(atomic.address), atomic.size.into());
            }
            _ => {}
        }
        Value::default()
    }

    fn compute(&mut self, op: &Op) -> Value {
        match *op {
            Op::Move { src, .. } => self.get(src),
            Op::Add { bits, a, b, .. } => self.get(a).binary(IntOp::Add, bits, &self.get(b)),
            Op::Binary { op, bits, a, b, .. } => {
                let (a, b) = (self.get(a), self.get(b));
                if op.divides() {
                    self.shadow.observe(&b.equals(0), self.site, Reason::Safety);
                }
                if matches!(op, IntOp::SignedDiv | IntOp::SignedRem) {
                    self.shadow.observe(
                        &division_overflows(bits, &a, &b),
                        self.site,
                        Reason::Safety,
                    );
                }
                a.binary(op, bits, &b)
            }
            Op::Bits { op: BitOp::SwapBytes, bits, src, .. } => {
                Bytes::of_value(&self.get(src), bits / 8)
                    .values()
                    .rev()
                    .collect::<Bytes>()
                    .to_value()
            }
            Op::Compare { predicate, bits, a, b, .. } => {
                self.get(a).compare(predicate, bits, &self.get(b))
            }
            Op::Select { condition, then, otherwise, .. } => {
                let condition = self.get(condition);
                self.branch(&condition);
                condition.select(&self.get(then), &self.get(otherwise))
            }
            Op::SignExtend { from, to, src, .. } => self.get(src).sign_extend(from, to),
            Op::Address { at, .. } => self.address(at),
            Op::CheckIndex { index, length, .. } => {
                let is_inside = self.get(index).compare(Predicate::Below, 64, &self.get(length));
                self.shadow.observe(&is_inside, self.site, Reason::Safety);
                Value::default()
            }
            Op::CheckWritten { .. } | Op::CheckAligned { .. } => Value::default(),
            Op::Branch { predicate, bits, a, b, .. } => {
                self.branch(&self.get(a).compare(predicate, bits, &self.get(b)));
                Value::default()
            }
            Op::Switch(ref switch) => {
                let value = self.get(switch.value);
                let mut arms: Vec<_> = (0..).zip(&switch.cases).collect();
                // The arm that was taken goes last, since it rules out all the others.
                arms.sort_by_key(|(_, case)| case.0 == value.word);
                for (arm, case) in arms {
                    let matches = value.equals(case.0);
                    let reason = Reason::Branch(2 * arm + matches.word as u32);
                    self.shadow.observe(&matches, self.site, reason);
                }
                Value::default()
            }
            _ => self.pin_operands(op),
        }
    }

    /// Returns the old value.
    fn atomic(&mut self, op: &Op, atomic: &Atomic) -> Value {
        let (size, operand) = (atomic.size, self.get(atomic.operand));
        let address = self.resolve(&self.get(atomic.address), size.into());
        let old = self.entry(address, size.min(8));
        let new = match atomic.kind {
            AtomicKind::Load if size <= 8 => return old,
            AtomicKind::Store | AtomicKind::Update(Update::Exchange) if size <= 8 => operand,
            AtomicKind::Update(Update::Int(op)) if size <= 8 => old.binary(op, 8 * size, &operand),
            _ => {
                self.shadow.pin(&old, self.site);
                self.shadow.clear(address, size.into());
                return self.pin_operands(op);
            }
        };
        self.shadow.store(address, size, &new);
        old
    }

    fn get(&self, slot: Slot) -> Value {
        Value { word: self.slots[slot.index()], term: self.terms[slot.index()].clone() }
    }

    fn branch(&mut self, truth: &Value) {
        self.shadow.observe(truth, self.site, Reason::Branch(truth.word as u32));
    }

    fn pin_operands(&mut self, op: &Op) -> Value {
        op.for_each_use(|slot| self.shadow.pin(&self.get(slot), self.site));
        Value::default()
    }

    fn address(&self, at: Address) -> Value {
        let scaled = self.get(at.index).binary(IntOp::Mul, 64, &u64::from(at.scale).into());
        let offset = (i64::from(at.offset) as u64).into();
        self.get(at.base).binary(IntOp::Add, 64, &scaled).binary(IntOp::Add, 64, &offset)
    }

    fn keep_in_bounds(&mut self, address: &Value, size: u64) {
        if address.is_symbolic() {
            self.shadow.keep_in_bounds(address, &size.into(), self.memory, self.site);
        }
    }

    fn resolve(&mut self, address: &Value, size: u64) -> u64 {
        self.keep_in_bounds(address, size);
        self.shadow.pin(address, self.site);
        address.word
    }

    fn entry(&self, address: u64, size: u8) -> Value {
        self.shadow.load(address, size, self.memory.load(address, size).unwrap_or(0))
    }

    fn load(&mut self, address: &Value, size: u8) -> Value {
        let table = address.term.as_ref().and_then(|_| self.memory.live_object_at(address.word));
        let stride = u64::from(size);
        let most = MAX_TABLE_ENTRIES[usize::from(self.shadow.follows_many_values)];
        let Some(table) = table.filter(|table| table.size / stride <= most) else {
            let address = self.resolve(address, stride);
            return self.entry(address, size);
        };
        self.keep_in_bounds(address, stride);
        self.shadow.throttle.count(self.site, table.size / stride / ENTRIES_PER_OPERATION);
        let offset = address.binary(IntOp::Sub, 64, &table.base.into()).truncate(16);
        let first = (address.word - table.base) % stride;
        let mut previous = self.entry(table.base + first, size);
        let mut result = previous.clone();
        for start in (first..(table.size + 1).saturating_sub(stride)).step_by(size.into()) {
            let entry = self.entry(table.base + start, size);
            if entry != previous {
                result =
                    offset.compare(Predicate::Below, 16, &start.into()).select(&result, &entry);
                previous = entry;
            }
        }
        result
    }

    fn store(&mut self, address: &Value, size: u8, src: Slot) {
        let address = self.resolve(address, size.into());
        self.shadow.store(address, size, &self.get(src));
    }

    fn load_wide(&mut self, address: Slot, size: u32, dst: Slot) {
        for (word, address, size) in self.words(address, size) {
            let term = self.entry(address, size).term;
            self.shadow.throttle.count(self.site, term.is_some().into());
            self.terms[dst.plus(word).index()] = term;
        }
    }

    fn store_wide(&mut self, address: Slot, size: u32, src: Slot) {
        for (word, address, size) in self.words(address, size) {
            self.shadow.store(address, size, &self.get(src.plus(word)));
        }
    }

    /// The index, address and size of each word of a wide access.
    fn words(&mut self, address: Slot, size: u32) -> impl Iterator<Item = (u32, u64, u8)> + use<> {
        let address = self.resolve(&self.get(address), size.into());
        (0..size.div_ceil(8)).map(move |word| {
            (word, address.wrapping_add(u64::from(8 * word)), (size - 8 * word).min(8) as u8)
        })
    }
}

/// Whether the least integer is divided by -1. It is no condition on the input if either operand
/// is known not to be that, as with most divisions.
fn division_overflows(bits: u8, dividend: &Value, divisor: &Value) -> Value {
    let needs = [dividend.equals(1 << (bits - 1)), divisor.equals(mask(bits))];
    if needs.iter().any(|need| !need.is_symbolic() && need.word == 0) {
        return Value::default();
    }
    needs[0].binary(IntOp::And, 1, &needs[1])
}
