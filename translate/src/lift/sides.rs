//! Pointers that cross between a frame and the arguments above it.
//!
//! Natively the two are one stretch of memory, and here they are two objects. An optimiser may end
//! a loop over one at an address that lies in the other, or reach into one from the other.

use super::Lifter;
use crate::block::TOP;
use crate::flow::whole_register;
use crate::ir::Value;
use crate::registers::{ARGUMENTS, Register};

impl Lifter<'_, '_> {
    fn is_argument(&self, offset: i64) -> bool {
        self.function.frame.among_arguments(offset).is_some()
    }

    /// A pointer that was made from the offset `from`, as if it had been made from `to`.
    fn carried(&self, pointer: Value, from: i64, to: i64) -> Value {
        if self.is_argument(from) == self.is_argument(to) {
            return pointer;
        }
        let gap = self.binary("sub", self.with("sub", self.read(ARGUMENTS), 8), self.to_word(TOP));
        self.binary(if self.is_argument(to) { "add" } else { "sub" }, pointer, gap)
    }

    /// The base of a memory operand, for the object that the operand lies in.
    pub(super) fn reaching(&self, base: Register, displacement: i64) -> Value {
        let is_access = self.instruction.mnemonic() != iced_x86::Mnemonic::Lea;
        match self.facts.of(base).steps().filter(|_| is_access) {
            Some((origin, first)) => self.carried(
                self.read(base),
                origin.into(),
                displacement.saturating_add(first.into()),
            ),
            None => self.read(base),
        }
    }

    /// What stands for the return address in an operand that adds an index to an `offset` above it. Only
    /// the sum tells whether it is an argument or a local.
    pub(super) fn indexed_from_above(&self, offset: i64) -> Option<Value> {
        let index = self.read(Register::of(self.instruction.memory_index())?);
        let scaled = self.with("mul", index, self.instruction.memory_index_scale().into());
        let is_argument = self.is("sge", self.with("add", scaled, offset as u64), 8);
        Some(self.select(is_argument, self.with("sub", self.read(ARGUMENTS), 8), self.to_word(TOP)))
    }

    /// The second operand of a comparison, for the object that the first was made from.
    pub(super) fn comparable(&self, second: Value) -> Value {
        let origin =
            |operand| Some(self.facts.of(whole_register(self.instruction, operand)?).steps()?.0);
        origin(1)
            .zip(origin(0))
            .map_or(second, |(from, to)| self.carried(second, from.into(), to.into()))
    }
}
