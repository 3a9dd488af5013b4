//! Takes the values of chosen reads for inputs, to learn what each decides, however much later, and
//! which other values would decide otherwise.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use super::tape::Tape;
use super::term::Kind;
use super::{Bytes, Constraint, Reason, Term, Value};
use crate::access::Access;
use crate::environment::Environment;
use crate::fingerprint;
use crate::machine::Machine;
use crate::observer::Observer;
use crate::program::Site;

/// The reads count as input from this byte on, beyond any that a program has. Each has a word.
const FIRST_BYTE: usize = 1 << 30;
/// A test of more reads than this is one of a sum, which no single value is likely to turn.
const MAX_READS_PER_TEST: usize = 2;

/// A way that a branch has gone, or a check that an instruction has passed.
pub type Test = (Site, Reason);

/// Follows the reads of one run, which are known by their numbers from zero on.
pub struct Labels {
    reads: Vec<Read>,
    /// Whether the last of them is yet to be made.
    is_pending: bool,
    deciding: BTreeSet<usize>,
    /// What the run's terms had cost at the last move.
    effort: u64,
}

struct Read {
    access: Access,
    word: u64,
    constraints: Vec<Constraint>,
}

/// What a run has relied on, of the value of one read.
pub struct Reliance<'a> {
    /// That read.
    pub read: Access,
    /// In the order in which they were made.
    pub tests: Vec<Test>,
    labels: &'a Labels,
    number: usize,
    /// With a root for each test.
    conditions: Tape,
}

impl Labels {
    /// Makes the run a symbolic one.
    pub fn of<E: Environment, O: Observer>(run: &mut Machine<E, O>) -> Labels {
        run.track_symbols();
        run.state.shadow.iter_mut().for_each(|shadow| shadow.follows_many_values = true);
        Labels { reads: Vec::new(), is_pending: false, deciding: BTreeSet::new(), effort: 0 }
    }

    /// Labels the `read` with which the next move begins, and returns its number. `None` unless it is
    /// of one word that is there.
    pub fn add<E: Environment, O: Observer>(
        &mut self,
        run: &mut Machine<E, O>,
        read: Access,
    ) -> Option<usize> {
        run.enter_space_of(read.actor.thread);
        let size = u8::try_from(read.size).ok().filter(|&size| size <= 8)?;
        let (word, number) = (run.memory().load(read.address, size)?, self.reads.len());
        let first = u32::try_from(FIRST_BYTE + 8 * number).ok()?;
        let byte =
            |at: u32| Value::symbolic(word >> (8 * at) & 0xff, Term::input(first + at, false));
        run.state
            .shadow
            .as_mut()?
            .write(read.address, &Bytes::from_iter((0..size.into()).map(byte)));
        self.reads.push(Read { access: read, word, constraints: Vec::new() });
        self.is_pending = true;
        Some(number)
    }

    /// To be called after each move. It empties the run's path, which so can be of any length, and
    /// returns what following the values has cost.
    pub fn take_in<E: Environment, O: Observer>(&mut self, run: &mut Machine<E, O>) -> u64 {
        let shadow = run.state.shadow.as_mut().expect("the run was made symbolic");
        if let Some(read) = self.reads.last().filter(|_| std::mem::take(&mut self.is_pending)) {
            shadow.clear(read.access.address, read.access.size);
        }
        let mut work = shadow.effort() - std::mem::replace(&mut self.effort, shadow.effort());
        for constraint in std::mem::take(&mut shadow.path) {
            let tape = Tape::of([&constraint.condition]);
            work += 4 * tape.entries.len() as u64;
            let numbers = BTreeSet::from_iter(tape.inputs().map(|own| number_of(own.0)));
            let is_of_few = numbers.len() <= MAX_READS_PER_TEST && !numbers.contains(&None);
            if is_of_few && constraint.reason < Reason::Library {
                for &number in numbers.iter().flatten() {
                    self.reads[number].constraints.push(constraint.clone());
                }
            }
            if numbers.iter().any(Option::is_some) {
                self.deciding = numbers.into_iter().flatten().collect();
            }
        }
        work
    }

    /// The reads that came to the last test which depended on any, the latest first.
    pub fn deciding(&self) -> impl Iterator<Item = usize> {
        self.deciding.iter().rev().copied()
    }

    /// Of each read that has been tested.
    pub fn reliances(&self) -> impl Iterator<Item = Reliance<'_>> {
        let tested = self.reads.iter().enumerate().filter(|own| !own.1.constraints.is_empty());
        tested.map(|(number, Read { access, constraints, .. })| Reliance {
            read: *access,
            tests: constraints.iter().map(|own| (own.site, own.reason)).collect(),
            labels: self,
            number,
            conditions: Tape::of(constraints.iter().map(|own| &own.condition)),
        })
    }
}

impl Reliance<'_> {
    /// The first test that would go another way, had the read got this value.
    pub fn broken_by(&self, value: u64, work: &mut u64) -> Option<Test> {
        *work += self.conditions.entries.len() as u64;
        let mut scratch = Vec::new();
        let mut truths = self.conditions.evaluate_with(&|at| self.byte(at, value), &mut scratch);
        truths.position(|truth| truth == 0).map(|at| self.tests[at])
    }

    /// Equal where the same values would pass the same tests, as in most rounds of a loop.
    pub fn key(&self) -> u64 {
        let mut hasher = fingerprint::hasher();
        self.tests.hash(&mut hasher);
        for entry in &self.conditions.entries {
            (entry.term.bits(), entry.operands).hash(&mut hasher);
            match *entry.term.kind() {
                // Its own bytes differ from each other, and the other's are as they were read.
                Kind::Input { index, .. } => {
                    self.byte(index as usize, 0x0807_0605_0403_0201).hash(&mut hasher)
                }
                Kind::Constant(value) => value.hash(&mut hasher),
                Kind::Binary(op, ..) => op.hash(&mut hasher),
                Kind::Compare(predicate, ..) => predicate.hash(&mut hasher),
                Kind::Extract { low, .. } => low.hash(&mut hasher),
                ref kind => std::mem::discriminant(kind).hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    fn byte(&self, index: usize, own_value: u64) -> u8 {
        let number = number_of(index).expect("only tests of reads alone are kept");
        let word = if number == self.number { own_value } else { self.labels.reads[number].word };
        word.to_le_bytes()[index % 8]
    }
}

/// `None` for a byte of the program's own input.
fn number_of(index: usize) -> Option<usize> {
    Some(index.checked_sub(FIRST_BYTE)? / 8)
}
