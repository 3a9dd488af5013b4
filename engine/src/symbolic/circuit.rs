//! Keeps queries small enough for Z3.
//!
//! Z3 turns a query into a Boolean circuit before it searches. Its resource limit hardly counts
//! that part, and 400 divisions take it minutes, so we count the gates beforehand.

use super::Term;
use super::tape::{Entry, Tape};
use super::term::Kind;
use crate::number::IntOp;

/// About four divisions of 64 bits, which Z3 translates in some tenths of a second.
const MAX_GATES: u64 = 50_000;

/// As many conditions as Z3 can take: the first, and then the simplest. `None` if the first alone
/// is too much. What is impossible under some of the conditions is impossible under all.
pub(super) fn affordable(all: &Tape) -> Option<Tape> {
    if all.entries.iter().map(gates).sum::<u64>() <= MAX_GATES {
        return Some(all.clone());
    }
    // The gates on the dearest way from each subterm to the input, which orders them well enough.
    let mut weights: Vec<u64> = Vec::with_capacity(all.entries.len());
    for entry in &all.entries {
        let below = operands(entry).map(|operand| weights[operand]).max();
        weights.push(gates(entry) + below.unwrap_or(0));
    }
    let mut roots = all.roots.clone();
    roots[1..].sort_by_key(|&root| weights[root]);

    let (mut is_counted, mut total) = (vec![false; all.entries.len()], 0);
    let fits = |&root: &usize| {
        let mut pending = vec![root];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_counted[index], true) {
                total += gates(&all.entries[index]);
                pending.extend(operands(&all.entries[index]));
            }
        }
        total <= MAX_GATES
    };
    let kept: Vec<&Term> =
        roots.into_iter().take_while(fits).map(|root| &all.entries[root].term).collect();
    (!kept.is_empty()).then(|| Tape::of(kept))
}

fn operands(entry: &Entry) -> impl Iterator<Item = usize> {
    entry.operands.into_iter().take(entry.term.kind().operands().count())
}

/// A rough count, in full adders.
fn gates(Entry { term, .. }: &Entry) -> u64 {
    let bits = u64::from(term.bits());
    match term.kind() {
        Kind::Binary(op, ..) if op.divides() => 3 * bits * bits,
        Kind::Binary(IntOp::Mul, _, factor) => {
            bits * factor.as_constant().map_or(bits, |factor| factor.count_ones().into()) / 2
        }
        Kind::Binary(op, _, count) if op.shifts() => count.as_constant().map_or(2 * bits, |_| 0),
        Kind::Binary(IntOp::Add | IntOp::Sub, ..) => bits,
        Kind::Binary(..) | Kind::Select(..) => bits.div_ceil(4),
        Kind::Compare(_, operand, _) => u64::from(operand.bits()).div_ceil(4),
        _ => 0,
    }
}
