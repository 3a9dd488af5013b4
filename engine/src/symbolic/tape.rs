//! Terms flattened for repeated evaluation.

use rustc_hash::FxHashMap;

use super::Term;
use super::term::Kind;
use crate::number::{mask, sign_extend};

/// Each distinct subterm once, operands first.
#[derive(Clone, Default)]
pub(super) struct Tape {
    pub entries: Vec<Entry>,
    pub roots: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub term: Term,
    /// Where the operands are on the tape.
    pub operands: [usize; 3],
}

impl Tape {
    pub fn of<'a>(roots: impl IntoIterator<Item = &'a Term>) -> Tape {
        let (mut tape, mut placed) = (Tape::default(), FxHashMap::default());
        for root in roots {
            let index = tape.place(root, &mut placed);
            tape.roots.push(index);
        }
        tape
    }

    fn place<'a>(&mut self, term: &'a Term, placed: &mut FxHashMap<&'a Term, usize>) -> usize {
        if let Some(&index) = placed.get(term) {
            return index;
        }
        let mut operands = [0; 3];
        for (index, operand) in operands.iter_mut().zip(term.kind().operands()) {
            *index = self.place(operand, placed);
        }
        placed.insert(term, self.entries.len());
        self.entries.push(Entry { term: term.clone(), operands });
        self.entries.len() - 1
    }

    /// The input bytes that occur, and whether each must not be zero.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, bool)> {
        self.entries.iter().filter_map(|entry| match *entry.term.kind() {
            Kind::Input { index, is_nonzero } => Some((index as usize, is_nonzero)),
            _ => None,
        })
    }

    /// The roots' values. `values` is scratch space.
    pub fn evaluate<'a>(
        &'a self,
        input: &[u8],
        values: &'a mut Vec<u64>,
    ) -> impl Iterator<Item = u64> + use<'a> {
        self.evaluate_with(&|index| input.get(index).copied().unwrap_or(0), values)
    }

    /// The same, for an input whose bytes are far apart.
    pub fn evaluate_with<'a>(
        &'a self,
        byte_at: &dyn Fn(usize) -> u8,
        values: &'a mut Vec<u64>,
    ) -> impl Iterator<Item = u64> + use<'a> {
        values.resize(self.entries.len(), 0);
        for (index, Entry { term, operands }) in self.entries.iter().enumerate() {
            let [a, b, c] = operands.map(|operand| values[operand]);
            let value = match term.kind() {
                Kind::Constant(value) => *value,
                Kind::Input { index, .. } => byte_at(*index as usize).into(),
                Kind::Binary(op, ..) => op.apply(term.bits(), a, b).unwrap_or(0),
                Kind::Compare(predicate, left, _) => predicate.holds(left.bits(), a, b).into(),
                Kind::Select(..) => [c, b][a as usize],
                Kind::Extract { low, .. } => a >> low,
                Kind::ZeroExtend(_) | Kind::Numeral { .. } => a,
                Kind::SignExtend(narrow) => sign_extend(a, narrow.bits()) as u64,
                Kind::Concat { low, .. } => a << low.bits() | b,
            };
            values[index] = value & mask(term.bits());
        }
        self.roots.iter().map(|&root| values[root])
    }
}

impl Term {
    /// Its value for this input, zero-extended. Missing bytes are zero, and so is a division by
    /// zero.
    pub fn evaluate(&self, input: &[u8]) -> u64 {
        Tape::of([self]).evaluate(input, &mut Vec::new()).sum()
    }
}
