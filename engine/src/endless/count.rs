//! Guesses how long a thread that counts the rounds of its loops goes on alone. It proves nothing.
//!
//! The rounds need not be alike. Words that keep moving one way are *counters*, and the solver finds
//! how much further one must be for a test to turn. A copy of the run with that value then shows whether
//! the loop ends there. If it goes on, that rare round may bring other tests and other counters to light.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::rounds::{Rounds, Word};
use crate::environment::Environment;
use crate::number::{IntOp, Predicate};
use crate::program::Site;
use crate::symbolic::{Solver, Term};

/// The run is sampled after spans of 2^9 to 2^18 instructions. They differ, so no cycle keeps step with them.
const SPAN_BITS: std::ops::RangeInclusive<u32> = 9..=18;
/// A word that has gone back is a counter again once it has moved on so many times.
const STEADY_MOVES: u32 = 5;
const MAX_COUNTERS: usize = 32;
/// Of the tests that the solver is asked about, in one search.
const MAX_TESTS: usize = 24;
/// A count beyond this is taken to end by overflowing an `int`, unless it has 64 bits.
const MAX_NARROW_COUNT: u64 = 2_100_000_000;
/// A multiple of 2^32, and so no change at all to a narrower count.
const MAX_WIDE_COUNT: u64 = 1 << 40;

/// How many instructions the thread has left until a count takes it out of its rounds. `None` if none does.
pub(super) fn time_left<E: Environment>(mut rounds: Rounds<'_, E>, work: &mut u64) -> Option<u64> {
    let mut trends = BTreeMap::<Word, Trend>::new();
    for bits in SPAN_BITS {
        let before = rounds.clone();
        if rounds.go(1 << bits, work).is_none() {
            return Some(rounds.instructions);
        }
        for (word, gain) in rounds.gains_since(&before) {
            trends.entry(word).or_default().add(gain, before.instructions);
        }
        if bits > *SPAN_BITS.start() && bits.is_multiple_of(3) {
            let counters =
                trends.iter().filter_map(|(&word, own)| own.counter(word, rounds.instructions));
            let counters = Vec::from_iter(counters.take(MAX_COUNTERS));
            let mut search = Search::new(1 << bits, trends.keys().copied().collect());
            let end =
                search.nearest_end(Prospect { rounds: rounds.clone(), counters, distance: 0 });
            *work += search.work + search.solver.effort();
            if let Some(end) = end {
                return Some(end.saturating_add(rounds.instructions));
            }
        }
    }
    None
}

/// How a word has moved since it last went back.
#[derive(Default)]
struct Trend {
    gain: i64,
    moves: u32,
    since: u64,
    has_gone_back: bool,
}

impl Trend {
    fn add(&mut self, gain: i64, since: u64) {
        if self.moves > 0 && (gain < 0) != (self.gain < 0) {
            *self = Trend { since, has_gone_back: true, ..Trend::default() };
        }
        (self.gain, self.moves) = (self.gain.saturating_add(gain), self.moves + 1);
    }

    fn counter(&self, word: Word, now: u64) -> Option<Counter> {
        let is_steady = self.moves >= if self.has_gone_back { STEADY_MOVES } else { 2 };
        is_steady.then(|| Counter::new(word, self.gain, now - self.since))
    }
}

#[derive(Clone, Copy)]
struct Counter {
    word: Word,
    /// Either 1 or -1.
    direction: i64,
    instructions_per_step: f64,
}

impl Counter {
    fn new(word: Word, gain: i64, instructions: u64) -> Counter {
        let instructions_per_step = instructions as f64 / gain.unsigned_abs() as f64;
        Counter { word, direction: gain.signum(), instructions_per_step }
    }
}

/// The solver's unknown: how many steps further the counter of this number is.
fn steps_of(counter: usize) -> Term {
    let byte = |index| Term::input(8 * counter as u32 + index, false);
    (1..8).fold(byte(0), |low, index| byte(index).concat(&low))
}

/// A state that the thread would come to after so many instructions, were only its counters to change.
#[derive(Clone)]
struct Prospect<'a, E> {
    rounds: Rounds<'a, E>,
    counters: Vec<Counter>,
    distance: u64,
}

impl<E: Environment> Prospect<'_, E> {
    /// The first test of a counter at each site, with the test that led to it.
    fn tests(&self, span: u64, work: &mut u64) -> BTreeMap<Site, (Term, Option<Term>)> {
        let offsets = self.counters.iter().enumerate().map(|(number, own)| {
            let direction = Term::constant(64, own.direction as u64);
            (own.word, steps_of(number).binary(IntOp::Mul, &direction))
        });
        self.rounds.clone().tests_with(offsets, span, work)
    }

    /// The nearest in which the test comes out the other way.
    fn turning(&self, (test, guard): (Term, Option<Term>), solver: &mut Solver) -> Option<Self> {
        let count = self.counters.len();
        let is_wide = test.evaluate(&MAX_WIDE_COUNT.to_le_bytes().repeat(count)) == 0;
        let in_reach = self.counters.iter().enumerate().map(|(number, own)| {
            let so_far =
                (own.direction * i64::from(self.rounds.value(own.word) as i32)).max(0) as u64;
            let reach =
                if is_wide { MAX_WIDE_COUNT } else { MAX_NARROW_COUNT.saturating_sub(so_far) };
            steps_of(number).compare(Predicate::BelowOrEqual, &Term::constant(64, reach))
        });
        let context = Vec::from_iter(in_reach.chain(guard));
        let found = solver.solve(&test.negated(), &context, &vec![0; 8 * count]).found()?;
        let mut ahead = self.clone();
        for (counter, &steps) in self.counters.iter().zip(found.as_chunks().0) {
            let steps = u64::from_le_bytes(steps);
            ahead.rounds.add(counter.word, counter.direction * steps as i64);
            let distance = (steps as f64 * counter.instructions_per_step) as u64;
            ahead.distance = ahead.distance.max(self.distance.saturating_add(distance));
        }
        Some(ahead)
    }
}

/// Looks at the rounds that come after each turn of a test, for so many instructions.
struct Search {
    span: u64,
    /// The words that ordinary rounds change.
    busy: BTreeSet<Word>,
    solver: Solver,
    work: u64,
}

impl Search {
    fn new(span: u64, busy: BTreeSet<Word>) -> Search {
        Search { span, busy, solver: Solver::default(), work: 0 }
    }

    fn nearest_end<E: Environment>(&mut self, start: Prospect<'_, E>) -> Option<u64> {
        let (mut open, mut ends) = (VecDeque::from([start]), Vec::new());
        let (mut turned, mut asked) = (BTreeSet::new(), 0);
        while let Some(prospect) = open.pop_front().filter(|own| !own.counters.is_empty()) {
            for (site, test) in prospect.tests(self.span, &mut self.work) {
                if turned.contains(&site) || asked == MAX_TESTS {
                    continue;
                }
                asked += 1;
                let Some(mut ahead) = prospect.turning(test, &mut self.solver) else { continue };
                turned.insert(site);
                let mut past = ahead.clone();
                if past.rounds.go(self.span, &mut self.work).is_none() {
                    ends.push(ahead.distance.saturating_add(self.span));
                } else if ahead.distance - prospect.distance > self.span {
                    ahead.counters.extend(self.rare_counters(&ahead, &past, site));
                    open.push_back(ahead);
                }
            }
        }
        ends.into_iter().min()
    }

    /// The words that only a turn of the test at `site` has changed. They do so again at its next turn.
    fn rare_counters<E: Environment>(
        &mut self,
        before: &Prospect<'_, E>,
        past: &Prospect<'_, E>,
        site: Site,
    ) -> Vec<Counter> {
        let mut gains = past.rounds.gains_since(&before.rounds);
        gains.retain(|own| self.busy.insert(own.0));
        gains.truncate(MAX_COUNTERS.saturating_sub(before.counters.len()));
        let test = (!gains.is_empty()).then(|| past.tests(self.span, &mut self.work).remove(&site));
        let again = test.flatten().and_then(|test| past.turning(test, &mut self.solver));
        let Some(again) = again else { return Vec::new() };
        let period = (again.distance - past.distance).saturating_add(self.span);
        gains.into_iter().map(|(word, gain)| Counter::new(word, gain, period)).collect()
    }
}
