//! What a symbolic run knows beyond a concrete one.

use super::nearness::Numbers;
use super::tape::Tape;
use super::throttle::Throttle;
use super::{Bytes, Term, Value};
use crate::memory::Memory;
use crate::number::{IntOp, Predicate};
use crate::output::Stream;
use crate::program::Site;

/// Later constraints are dropped: an input that is found for the earlier ones is run for real.
const MAX_CONSTRAINTS: usize = 2000;

/// Why a path has a constraint, in the order in which breaking it is likely to be interesting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// An access was in bounds, or a divisor was not zero.
    Safety,
    /// The program took this arm of a branch.
    Branch(u32),
    /// A library call looked at the data.
    Library,
    /// A value was too hard to keep symbolic, and is fixed at what it was.
    Pin,
}

/// Something about the input that a run has relied on. An input that breaks it takes another path.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// True for this run's input.
    pub condition: Term,
    /// Where the run first relied on it.
    pub site: Site,
    /// Ranks it among those to break.
    pub reason: Reason,
}

/// A piece of output that is a function of the input: one byte, or one formatted number.
#[derive(Clone, Debug)]
pub struct Printed {
    /// Where it was printed.
    pub stream: Stream,
    /// Of its first byte in that stream.
    pub offset: usize,
    /// The byte itself, or the number before it was spelled.
    pub value: Value,
    /// Equal for pieces that spell equal values alike.
    pub format: u64,
}

/// The symbolic bytes of one address space.
pub(crate) type Terms = im::OrdMap<u64, Term>;

/// The terms that follow a concrete run. They never change what that run does.
#[derive(Clone, Debug, Default)]
pub struct Shadow {
    bytes: Terms,
    known: im::HashSet<Term>,
    pub(super) throttle: Throttle,
    has_dropped_constraints: bool,
    /// Whether it has [labels](super::Labels), of which a loop gives thousands.
    pub(super) follows_many_values: bool,
    /// In the order of the run, each once. A long run keeps only its first.
    pub path: im::Vector<Constraint>,
    /// In the order of the run.
    pub printed: im::Vector<Printed>,
}

impl Shadow {
    /// Notes which way a truth value came out.
    pub(crate) fn observe(&mut self, truth: &Value, site: Site, reason: Reason) {
        let Some(term) = &truth.term else { return };
        let condition = term.equals(truth.word);
        if self.path.len() >= MAX_CONSTRAINTS {
            self.has_dropped_constraints |= !self.known.contains(&condition);
        } else if self.known.insert(condition.clone()).is_none() {
            self.path.push_back(Constraint { condition, site, reason });
        }
    }

    /// What keeping terms has cost, in units that take about as long as an interpreted instruction.
    pub fn effort(&self) -> u64 {
        self.throttle.effort()
    }

    /// Whether the run was too long to follow in full, so that the path lacks constraints.
    pub fn is_partial(&self) -> bool {
        self.has_dropped_constraints || self.throttle.has_muted()
    }

    /// Takes on the constraints that a fork has added, as conditions for not failing.
    pub(crate) fn require_all_of(&mut self, fork: &Shadow) {
        let added = fork.path.iter().skip(self.path.len());
        self.path.extend(added.map(|added| Constraint { reason: Reason::Safety, ..added.clone() }));
        self.known = fork.known.clone();
    }

    pub(crate) fn pin(&mut self, value: &Value, site: Site) {
        self.observe(&value.equals(value.word), site, Reason::Pin);
    }

    /// Notes that `size` bytes at `address` lie in the object that they lie in now.
    pub(crate) fn keep_in_bounds(
        &mut self,
        address: &Value,
        size: &Value,
        memory: &Memory,
        site: Site,
    ) {
        let Some(object) = memory.live_object_at(address.word) else { return };
        let offset = address.binary(IntOp::Sub, 64, &object.base.into());
        let room = Value::from(object.size).binary(IntOp::Sub, 64, size);
        let fits = size.compare(Predicate::BelowOrEqual, 64, &object.size.into());
        let inside = offset.compare(Predicate::BelowOrEqual, 64, &room);
        self.observe(&inside.binary(IntOp::And, 1, &fits), site, Reason::Safety);
    }

    pub(crate) fn covers_any(&self, address: u64, size: u64) -> bool {
        self.bytes.range(address..address.saturating_add(size)).next().is_some()
    }

    /// For each number that the run has read from the `given` input: where it starts, and inputs in
    /// which it is a little different. Those that have reached these `addresses` come first.
    pub fn nearby_inputs(
        &self,
        addresses: impl Iterator<Item = u64>,
        given: &[u8],
        max_numbers: usize,
    ) -> Vec<(usize, Vec<Vec<u8>>)> {
        let stored = Tape::of(addresses.filter_map(|address| self.bytes.get(&address)));
        let printed = self.printed.iter().filter_map(|piece| piece.value.term.as_ref());
        let tested = Tape::of(printed.chain(self.path.iter().map(|own| &own.condition)));
        let mut found: Vec<(usize, _)> = Vec::new();
        for tape in [stored, tested] {
            let numbers = Numbers::of(&tape, given);
            for number in &numbers.all {
                if found.len() < max_numbers && found.iter().all(|own| own.0 != number.start()) {
                    found.push((number.start(), numbers.around(number)));
                }
            }
        }
        found
    }

    pub(crate) fn terms(&self) -> &Terms {
        &self.bytes
    }

    pub(crate) fn swap_terms(&mut self, other: &mut Terms) {
        std::mem::swap(&mut self.bytes, other);
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = u64> {
        self.bytes.keys().copied()
    }

    /// Adds the terms to `bytes`, which were read at `address`.
    pub(crate) fn annotate(&self, address: u64, bytes: &mut Bytes) {
        for (at, term) in self.bytes.range(address..address.saturating_add(bytes.len() as u64)) {
            bytes.set_term((at - address) as usize, term.clone());
        }
    }

    pub(crate) fn clear(&mut self, address: u64, size: u64) {
        let range = address..address.saturating_add(size);
        while let Some((&at, _)) = self.bytes.range(range.clone()).next() {
            self.bytes.remove(&at);
        }
    }

    pub(crate) fn write(&mut self, address: u64, bytes: &Bytes) {
        self.clear(address, bytes.len() as u64);
        for (index, term) in bytes.terms() {
            self.bytes.insert(address.wrapping_add(index as u64), term.clone());
        }
    }

    /// `word` is what memory holds there.
    pub(crate) fn load(&self, address: u64, size: u8, word: u64) -> Value {
        if !self.covers_any(address, size.into()) {
            return word.into();
        }
        let mut bytes = Bytes::from(&word.to_le_bytes()[..size.into()]);
        self.annotate(address, &mut bytes);
        bytes.to_value()
    }

    pub(crate) fn store(&mut self, address: u64, size: u8, value: &Value) {
        if value.is_symbolic() {
            self.write(address, &Bytes::of_value(value, size));
        } else {
            self.clear(address, size.into());
        }
    }
}
