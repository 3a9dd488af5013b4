//! Takes the value of a read for an input, to learn what it decides and which other values would decide otherwise.

use super::tape::Tape;
use super::{Bytes, Reason, Term, Value};
use crate::access::Access;
use crate::environment::Environment;
use crate::fingerprint::fingerprint_of;
use crate::machine::Machine;
use crate::observer::Observer;
use crate::program::Site;
use crate::schedule::FORK_WORK;
use crate::stride::{Pause, Stride, Watch};

/// For how many instructions the value is followed.
const REACH: u64 = 128;
/// How many plain instructions take as long as one in a run that has terms.
const SLOWDOWN: u64 = 3;

/// A way that a branch has gone, or a check that an instruction has passed.
pub type Test = (Site, Reason);

/// What a thread relies on, of a value that it reads, in the instructions that follow.
pub struct Reliance {
    /// In the order in which they are made.
    pub tests: Vec<Test>,
    /// Equal where the same values pass the same tests.
    pub key: u64,
    /// With a root for each test, over the bytes of the value.
    conditions: Tape,
}

impl Reliance {
    /// The first test that would go another way, were this the value.
    pub fn broken_by(&self, value: u64, work: &mut u64) -> Option<Test> {
        *work += self.conditions.entries.len() as u64;
        let mut scratch = Vec::new();
        let mut truths = self.conditions.evaluate(&value.to_le_bytes(), &mut scratch);
        truths.position(|truth| truth == 0).map(|at| self.tests[at])
    }
}

/// The places of the input bytes that a term depends on.
pub fn inputs_of(term: &Term) -> Vec<usize> {
    Tape::of([term]).inputs().map(|own| own.0).collect()
}

impl<E: Environment, O: Observer> Machine<E, O> {
    /// In a symbolic run, makes the bytes that a `read` is about to get the input from byte `first` on.
    pub fn label(&mut self, read: Access, first: u32) -> Option<()> {
        self.enter_space_of(read.actor.thread);
        let word = self
            .memory()
            .load(read.address, u8::try_from(read.size).ok().filter(|&own| own <= 8)?)?;
        let byte =
            |at: u32| Value::symbolic(word >> (8 * at) & 0xff, Term::input(first + at, false));
        let bytes = Bytes::from_iter((0..read.size as u32).map(byte));
        self.state.shadow.as_mut().map(|shadow| shadow.write(read.address, &bytes))
    }

    /// For when that read has been made.
    pub fn unlabel(&mut self, read: Access) {
        self.state.shadow.iter_mut().for_each(|shadow| shadow.clear(read.address, read.size));
    }

    /// Empties the path of a symbolic run, which so can go on for any length. Returns its last condition.
    pub fn take_last_condition(&mut self) -> Option<Term> {
        let path = std::mem::take(&mut self.state.shadow.as_mut()?.path);
        path.last().map(|own| own.condition.clone())
    }

    /// For a `read` of at most 8 bytes, which its thread has paused before. `None` if nothing relies on it.
    pub fn reliance_on(&self, read: Access, work: &mut u64) -> Option<Reliance> {
        let (thread, mut probe) = (read.actor.thread, self.settled(()));
        probe.track_symbols();
        probe.label(read, 0)?;
        let first =
            probe.run(thread.into(), &Stride { fuel: REACH, ..Stride::new(Watch::Everything) });
        // The next round reads a value of its own.
        probe.unlabel(read);
        let rest = Stride { fuel: REACH, ..Stride::new(Watch::Nothing) };
        let rest = (first.pause == Pause::BeforeAction).then(|| probe.run(thread.into(), &rest));
        let shadow = probe.shadow()?;
        *work +=
            FORK_WORK + SLOWDOWN * (first.work + rest.map_or(0, |own| own.work)) + shadow.effort();

        let path = shadow.path.iter().filter(|own| own.reason < Reason::Library);
        let (tests, conditions): (Vec<Test>, Vec<&Term>) =
            path.map(|own| ((own.site, own.reason), &own.condition)).unzip();
        let key = fingerprint_of((&tests, &conditions));
        (!tests.is_empty()).then(|| Reliance { tests, key, conditions: Tape::of(conditions) })
    }
}
