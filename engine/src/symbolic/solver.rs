//! Finds inputs. Z3 is asked last: after slicing, a cache, and a local search.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::local::Trial;
use super::nearness::Numbers;
use super::tape::Tape;
use super::z3_worker::Z3Worker;
use super::{Term, circuit};

/// No more queries are made to bring one answer nearer once they have taken this much effort.
const MAX_APPROACH_EFFORT: u64 = 8_000_000;
/// How many interpreted instructions take as long as putting one subterm on a tape.
const EFFORT_PER_SUBTERM: u64 = 10;

/// What the solver says to a question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// An input under which all conditions hold.
    Found(Vec<u8>),
    /// There is proof that no input of this length has them hold.
    Impossible,
    /// Nothing is known: the question was too large or too hard, or the solver was stopped.
    GaveUp,
}

impl Answer {
    /// The input, for a caller to whom it is all one why there is none.
    pub fn found(self) -> Option<Vec<u8>> {
        match self {
            Answer::Found(input) => Some(input),
            Answer::Impossible | Answer::GaveUp => None,
        }
    }
}

/// Every question takes bounded time. The same sequence of questions always gets the same answers,
/// until the solver is stopped.
#[derive(Default)]
pub struct Solver {
    inputs_of: FxHashMap<Term, FixedBitSet>,
    /// The answers that have no input.
    hopeless: FxHashMap<Vec<Term>, Answer>,
    z3: Option<Z3Worker>,
    effort: u64,
    stop: Arc<AtomicBool>,
}

impl Solver {
    /// One that gives every question up once `stop` is set, even in the middle.
    pub fn until(stop: Arc<AtomicBool>) -> Solver {
        Solver { stop, ..Solver::default() }
    }

    /// Whether the flag of [`Solver::until`] is set.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// The input nearest to `input` under which `goal` holds and `context`, which holds now, still
    /// does. Text stays printable if it can.
    ///
    /// Nearness is that of the integers and numerals which the conditions read, so a count of 0
    /// that has to be positive becomes 1. A small change of one number is preferred to changing
    /// several, and where proof that there is nothing nearer is dear, the best so far stands.
    pub fn solve(&mut self, goal: &Term, context: &[Term], input: &[u8]) -> Answer {
        self.answer(goal, context, input, true)
    }

    /// The same for a caller that can use any such input, which takes fewer queries.
    pub fn satisfy(&mut self, goal: &Term, context: &[Term], input: &[u8]) -> Answer {
        self.answer(goal, context, input, false)
    }

    /// What has been spent so far, in units that take about as long as an interpreted instruction.
    pub fn effort(&self) -> u64 {
        self.effort
    }

    fn answer(
        &mut self,
        goal: &Term,
        context: &[Term],
        input: &[u8],
        wants_nearest: bool,
    ) -> Answer {
        match goal.as_constant() {
            Some(1) => return Answer::Found(input.to_vec()),
            Some(_) => return Answer::Impossible,
            None if self.is_stopped() => return Answer::GaveUp,
            None => {}
        }
        let conditions = self.slice(goal, context);
        if let Some(known) = self.hopeless.get(&conditions) {
            return known.clone();
        }
        let tape = self.tape_of(&conditions);
        let numbers = Numbers::of(&tape, input);
        let mut trial = Trial::new(&tape, &numbers);
        let is_met = trial.holds(input).then(|| input.to_vec());
        let answer = match is_met.or_else(|| trial.walk(input)) {
            Some(near) => Answer::Found(near),
            None => match self.search(&conditions, &numbers, &mut trial, input) {
                Answer::Found(far) if wants_nearest => {
                    Answer::Found(self.approach(&conditions, &numbers, &mut trial, input, far))
                }
                other => other,
            },
        };
        self.effort += trial.work as u64 / 2;
        if !matches!(answer, Answer::Found(_)) {
            self.hopeless.insert(conditions, answer.clone());
        }
        answer
    }

    /// Any solution, and a readable one if there is one.
    fn search(
        &mut self,
        conditions: &[Term],
        numbers: &Numbers<'_>,
        trial: &mut Trial<'_>,
        input: &[u8],
    ) -> Answer {
        let can_climb = trial.can_try_all_bytes();
        let climbed = can_climb.then(|| trial.climb(input)).flatten();
        if can_climb && numbers.all.len() == 1 && numbers.all[0].bytes_in(input).len() == 1 {
            return climbed.map_or(Answer::Impossible, Answer::Found);
        }
        match climbed.map_or_else(|| self.ask_z3(conditions, input), Answer::Found) {
            Answer::Found(found) if !numbers.is_readable(&found) => {
                let readable = conditions.iter().cloned().chain(numbers.readability());
                Answer::Found(
                    self.ask_z3(&Vec::from_iter(readable), input).found().unwrap_or(found),
                )
            }
            answer => answer,
        }
    }

    /// Trying values mostly finds the nearest solution, so Z3 is first asked whether there is any
    /// nearer. If there is, the distance is bisected.
    fn approach(
        &mut self,
        conditions: &[Term],
        numbers: &Numbers<'_>,
        trial: &mut Trial<'_>,
        input: &[u8],
        solution: Vec<u8>,
    ) -> Vec<u8> {
        let mut best = trial.retreat(solution);
        let mut conditions = conditions.to_vec();
        if numbers.is_readable(&best) {
            conditions.extend(numbers.readability());
        }
        let (limit, mut least, mut is_first) = (self.effort + MAX_APPROACH_EFFORT, 1, true);
        while numbers.has_wide() && least < numbers.distance(&best) && self.effort < limit {
            let most = numbers.distance(&best) - 1;
            let bound = match std::mem::take(&mut is_first) {
                true => most,
                // Far from the answer it is quicker to bisect the number of digits.
                false if most / 4 > least => (u128::from(least) * u128::from(most)).isqrt() as u64,
                false => least.midpoint(most),
            };
            let nearer = conditions.iter().cloned().chain(numbers.within(bound));
            match self.ask_z3(&Vec::from_iter(nearer), input) {
                Answer::Found(found) => best = trial.retreat(found),
                Answer::Impossible => least = bound + 1,
                Answer::GaveUp => break,
            }
        }
        best
    }

    /// Z3 sees as many of the conditions as it can take, and its answer is tried on the rest.
    fn ask_z3(&mut self, conditions: &[Term], input: &[u8]) -> Answer {
        let all = self.tape_of(conditions);
        let Some(query) = circuit::affordable(&all).filter(|_| !self.is_stopped()) else {
            return Answer::GaveUp;
        };
        let z3 = self.z3.get_or_insert_with(|| Z3Worker::start(self.stop.clone()));
        let (answer, effort) = z3.solve(query, input);
        self.effort += effort;
        match answer {
            Answer::Found(found)
                if all.evaluate(&found, &mut Vec::new()).any(|truth| truth == 0) =>
            {
                Answer::GaveUp
            }
            answer => answer,
        }
    }

    fn tape_of(&mut self, conditions: &[Term]) -> Tape {
        let tape = Tape::of(conditions);
        self.effort += tape.entries.len() as u64 * EFFORT_PER_SUBTERM;
        tape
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
}
