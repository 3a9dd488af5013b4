//! Finds inputs. Z3 is asked last: after slicing, a cache, and trying each change of one byte.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Term;
use super::tape::Tape;
use super::z3_worker::Z3Worker;

/// The most subterm evaluations that are spent on changes of one byte.
const MAX_MUTATION_WORK: usize = 1 << 20;

/// The same sequence of questions always gets the same answers.
#[derive(Default)]
pub struct Solver {
    inputs_of: FxHashMap<Term, FixedBitSet>,
    hopeless: FxHashSet<Vec<Term>>,
    z3: Option<Z3Worker>,
    effort: u64,
}

impl Solver {
    /// A copy of `input`, changed so that `goal` holds and `context`, which holds now, still does.
    /// Printable bytes are preferred. `None` if there is no such input, or it is too hard to find.
    pub fn solve(&mut self, goal: &Term, context: &[Term], input: &[u8]) -> Option<Vec<u8>> {
        if goal.as_constant() == Some(0) {
            return None;
        }
        let conditions = self.slice(goal, context);
        if self.hopeless.contains(&conditions) {
            return None;
        }
        let tape = Tape::of(&conditions);
        let bytes = tape.inputs().count();
        let can_mutate = bytes * 256 * tape.entries.len() <= MAX_MUTATION_WORK;
        let mut solution = if can_mutate { self.mutate(&tape, input) } else { None };
        let is_readable = |found: &Vec<u8>| {
            found.iter().zip(input).all(|(new, old)| new == old || is_printable(*new))
        };
        if (!can_mutate || bytes > 1) && !solution.as_ref().is_some_and(is_readable) {
            let answer = self.z3.get_or_insert_with(Z3Worker::start).solve(tape, input);
            self.effort += answer.effort;
            solution = answer.input.or(solution);
        }
        if solution.is_none() {
            self.hopeless.insert(conditions);
        }
        solution
    }

    /// What has been spent so far, in units that take about as long as an interpreted instruction.
    pub fn effort(&self) -> u64 {
        self.effort
    }

    /// The goal, and the conditions that share input bytes with it, directly or through others.
    fn slice(&mut self, goal: &Term, context: &[Term]) -> Vec<Term> {
        let mut relevant = self.inputs(goal).clone();
        let mut slice = vec![goal.clone()];
        let mut rest: Vec<&Term> = context.iter().collect();
        loop {
            let before = slice.len();
            self.effort += rest.len() as u64;
            rest.retain(|&condition| {
                let inputs = self.inputs(condition);
                let is_apart = inputs.is_disjoint(&relevant);
                if !is_apart {
                    relevant.union_with(inputs);
                    slice.push(condition.clone());
                }
                is_apart
            });
            if slice.len() == before {
                return slice;
            }
        }
    }

    fn inputs(&mut self, term: &Term) -> &FixedBitSet {
        let collect = || Tape::of([term]).inputs().map(|(index, _)| index).collect();
        self.inputs_of.entry(term.clone()).or_insert_with(collect)
    }

    fn mutate(&mut self, tape: &Tape, input: &[u8]) -> Option<Vec<u8>> {
        let mut by_readability: Vec<u8> = (0..=u8::MAX).collect();
        by_readability.sort_by_key(|&byte| (!byte.is_ascii_alphanumeric(), !is_printable(byte)));
        let (mut candidate, mut scratch) = (input.to_vec(), Vec::new());
        for byte in by_readability {
            for (index, is_nonzero) in tape.inputs().filter(|&(index, _)| index < input.len()) {
                candidate[index] = byte;
                self.effort += tape.entries.len() as u64;
                let is_allowed = byte != 0 || !is_nonzero;
                if is_allowed && tape.evaluate(&candidate, &mut scratch).all(|truth| truth == 1) {
                    return Some(candidate);
                }
                candidate[index] = input[index];
            }
        }
        None
    }
}

pub(super) fn is_printable(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte)
}
