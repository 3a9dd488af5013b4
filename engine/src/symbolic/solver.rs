//! Finds inputs. Z3 is asked last: after slicing, a cache, and a local search.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Term;
use super::tape::Tape;
use super::z3_worker::Z3Worker;
use crate::number::{IntOp, sign_extend};

/// The most subterm evaluations that are spent on changes of one byte.
const MAX_MUTATION_WORK: usize = 1 << 19;
const MAX_CLIMB: usize = 8;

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
        if let Some(truth) = goal.as_constant() {
            return (truth == 1).then(|| input.to_vec());
        }
        let conditions = self.slice(goal, context);
        if self.hopeless.contains(&conditions) {
            return None;
        }
        let tape = Tape::of(&conditions);
        let bytes = tape.inputs().count();
        let can_mutate = bytes * 256 * tape.entries.len() <= MAX_MUTATION_WORK;
        let mut solution = if can_mutate { self.climb(&conditions, input) } else { None };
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

    /// Tries each change of one byte. If the goal, which is the first condition, is a comparison,
    /// goes on from the change that brings its sides nearest. That solves most checksums.
    fn climb(&mut self, conditions: &[Term], input: &[u8]) -> Option<Vec<u8>> {
        let sides = conditions[0].as_comparison().map(|(_, a, b, _)| a.binary(IntOp::Sub, b));
        let gap = sides.unwrap_or_else(|| Term::constant(1, 0));
        let tape = Tape::of([&gap].into_iter().chain(conditions));
        let bytes: Vec<(usize, bool)> = tape.inputs().filter(|byte| byte.0 < input.len()).collect();
        let mut by_readability: Vec<u8> = (0..=u8::MAX).collect();
        by_readability.sort_by_key(|&byte| (!byte.is_ascii_alphanumeric(), !is_printable(byte)));

        let (mut candidate, mut scratch) = (input.to_vec(), Vec::new());
        let mut nearest = u64::MAX;
        for _ in 0..bytes.len().min(MAX_CLIMB) {
            let mut best_change = None;
            for (&byte, &(index, is_nonzero)) in
                by_readability.iter().flat_map(|byte| bytes.iter().map(move |b| (byte, b)))
            {
                let old = std::mem::replace(&mut candidate[index], byte);
                self.effort += tape.entries.len() as u64 / 2;
                let mut roots = tape.evaluate(&candidate, &mut scratch);
                let distance = sign_extend(roots.next()?, gap.bits()).unsigned_abs();
                let meets_goal = roots.next()? == 1;
                if (byte != 0 || !is_nonzero) && roots.all(|truth| truth == 1) {
                    if meets_goal {
                        return Some(candidate);
                    }
                    if distance < nearest && is_printable(byte) && gap.as_constant().is_none() {
                        (nearest, best_change) = (distance, Some((index, byte)));
                    }
                }
                candidate[index] = old;
            }
            let (index, byte) = best_change?;
            candidate[index] = byte;
        }
        None
    }
}

pub(super) fn is_printable(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte)
}
