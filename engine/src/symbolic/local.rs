//! Looks for inputs by trying them, which is far cheaper than Z3 where few tries are needed.

use super::Term;
use super::nearness::{Number, Numbers, is_printable};
use super::tape::Tape;
use crate::number::{IntOp, sign_extend};

/// The most subterm evaluations that one way of searching may spend.
const MAX_WORK: usize = 1 << 19;
/// How far a number is walked: across all values of a byte.
const MAX_WALK: usize = 255;
const MAX_CLIMB: usize = 8;

/// Tries inputs on the conditions of one query, of which the first is its goal.
pub(super) struct Trial<'a> {
    tape: &'a Tape,
    numbers: &'a Numbers<'a>,
    scratch: Vec<u64>,
    /// Subterm evaluations so far.
    pub work: usize,
}

impl<'a> Trial<'a> {
    pub fn new(tape: &'a Tape, numbers: &'a Numbers<'a>) -> Trial<'a> {
        Trial { tape, numbers, scratch: Vec::new(), work: 0 }
    }

    pub fn holds(&mut self, input: &[u8]) -> bool {
        self.work += self.tape.entries.len();
        self.tape.evaluate(input, &mut self.scratch).all(|truth| truth == 1)
    }

    /// Whether every change of one byte can be tried.
    pub fn can_try_all_bytes(&self) -> bool {
        self.tape.inputs().count() * 256 * self.tape.entries.len() <= MAX_WORK
    }

    /// The least change of one number that leaves text readable, upwards before downwards.
    pub fn walk(&mut self, given: &[u8]) -> Option<Vec<u8>> {
        let numbers = self.numbers;
        let reach = MAX_WORK / (2 * numbers.all.len() * self.tape.entries.len()).max(1);
        let mut input = given.to_vec();
        for offset in (1..=reach.min(MAX_WALK) as i128).flat_map(|distance| [distance, -distance]) {
            for number in &numbers.all {
                if numbers.set(number, offset, &mut input)
                    && numbers.is_readable(&input)
                    && self.holds(&input)
                {
                    return Some(input);
                }
                numbers.restore(number, &mut input);
            }
        }
        None
    }

    /// Tries each change of one byte. If the goal is a comparison, goes on from the change that
    /// brings its sides nearest. That solves most checksums.
    pub fn climb(&mut self, input: &[u8]) -> Option<Vec<u8>> {
        let conditions = self.tape.roots.iter().map(|&root| &self.tape.entries[root].term);
        let sides = conditions.clone().next()?.as_comparison();
        let gap = sides.map_or(Term::constant(1, 0), |(_, a, b, _)| a.binary(IntOp::Sub, b));
        let tape = Tape::of([&gap].into_iter().chain(conditions));
        let bytes: Vec<(usize, bool)> = tape.inputs().filter(|byte| byte.0 < input.len()).collect();
        let mut by_readability: Vec<u8> = (0..=u8::MAX).collect();
        by_readability.sort_by_key(|&byte| (!byte.is_ascii_alphanumeric(), !is_printable(byte)));

        let (mut candidate, mut nearest) = (input.to_vec(), u64::MAX);
        for _ in 0..bytes.len().min(MAX_CLIMB) {
            let mut best_change = None;
            for (&byte, &(index, is_nonzero)) in
                by_readability.iter().flat_map(|byte| bytes.iter().map(move |b| (byte, b)))
            {
                let old = std::mem::replace(&mut candidate[index], byte);
                self.work += tape.entries.len();
                let mut roots = tape.evaluate(&candidate, &mut self.scratch);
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

    /// Moves each number of a solution back towards its given value, for as long as it stays a
    /// solution. Where the conditions are thresholds, that ends at the threshold.
    pub fn retreat(&mut self, mut solution: Vec<u8>) -> Vec<u8> {
        let (numbers, limit) = (self.numbers, self.work + MAX_WORK);
        for number in &numbers.all {
            let mut good = number.offset(&solution);
            if self.work > limit || self.try_offset(number, 0, &mut solution) {
                continue;
            }
            // The same value may have a plainer spelling.
            self.try_offset(number, good, &mut solution);
            let mut bad = 0;
            while (good - bad).abs() > 1 && self.work <= limit {
                let middle = (good + bad) / 2;
                let is_good = self.try_offset(number, middle, &mut solution);
                *(if is_good { &mut good } else { &mut bad }) = middle;
            }
        }
        solution
    }

    /// Leaves `solution` as it is unless the changed one is as good, and no further off.
    fn try_offset(&mut self, number: &Number, offset: i128, solution: &mut [u8]) -> bool {
        let numbers = self.numbers;
        let (before, was_readable) = (number.bytes_in(solution), numbers.is_readable(solution));
        let distance = numbers.distance(solution);
        self.work += self.tape.entries.len();
        let is_good = numbers.set(number, offset, solution)
            && (!was_readable || numbers.is_readable(solution))
            && self.holds(solution)
            && numbers.distance(solution) <= distance;
        if !is_good {
            before.into_iter().for_each(|(index, byte)| solution[index] = byte);
        }
        is_good
    }
}
