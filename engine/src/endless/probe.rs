//! Runs one thread alone round its loop, to learn what the places that change in a lap can decide.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::access::Access;
use crate::environment::Environment;
use crate::machine::Machine;
use crate::number::IntOp;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::status::Status;
use crate::stretch::innermost_loop;
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::{Answer, Bytes, Reason, Solver, Term, Value};

/// How often a thread may pause in one lap of its loop.
const MAX_LAP_PAUSES: usize = 100;
/// How often the set of changing places may grow before the proof is given up.
const MAX_WIDENINGS: usize = 4;
/// How many laps a proof may make that follows each way round a loop.
const MAX_LAPS: usize = 48;

/// Pauses at every loop edge and call.
pub(super) const FINEST: Stride<'static> = Stride { fuel: 0, ..Stride::new(Watch::Nothing) };

#[derive(Default)]
struct Places {
    slots: BTreeSet<usize>,
    bytes: BTreeSet<u64>,
}

impl Places {
    /// Returns whether any was new.
    fn add(&mut self, other: Places) -> bool {
        let known = self.slots.len() + self.bytes.len();
        self.slots.extend(other.slots);
        self.bytes.extend(other.bytes);
        self.slots.len() + self.bytes.len() > known
    }
}

/// Runs one thread alone on a fork.
pub(super) struct Probe<'a, E> {
    machine: Machine<E, Vec<Access>>,
    thread: ThreadId,
    work: &'a mut u64,
}

impl<'a, E: Environment> Probe<'a, E> {
    const MAX_WRITTEN: u64 = 256;

    /// At the first place that the thread comes back to.
    pub fn in_loop<O: Observer>(
        start: &Machine<E, O>,
        thread: ThreadId,
        work: &'a mut u64,
    ) -> Option<Self> {
        let mut probe = Probe { machine: start.settled(Vec::new()), thread, work };
        probe.machine.track_symbols();
        let mut visited = FxHashSet::default();
        while visited.insert(probe.place()) {
            (visited.len() <= MAX_LAP_PAUSES).then(|| probe.advance())??;
        }
        Some(probe)
    }

    /// All that it has accessed and will access, unless it may leave the loop.
    pub fn accesses_for_ever(mut self) -> Option<Vec<Access>> {
        let mut changing = Places::default();
        for _ in 0..MAX_WIDENINGS {
            self.make_symbolic(&changing);
            let (changed, _) = self.lap().filter(|(_, branches)| branches.is_empty())?;
            if !changing.add(changed) {
                return Some(self.machine.observer);
            }
        }
        None
    }

    /// `Some` if it stays in the loop whatever values the places that change come to have. They may
    /// decide which way it goes round, as in a wait that yields in each hundredth round.
    pub fn stays_on_every_way(mut self) -> Option<()> {
        // Only the head is sure to lie on every way.
        let head = innermost_loop(&self.machine.program, self.machine.state.thread(self.thread))?;
        for _ in 0..MAX_LAP_PAUSES {
            if self.machine.next_instruction(self.thread) != head {
                self.advance()?;
            }
        }
        let (start, mut solver) = (self.machine.clone(), Solver::default());
        let (mut changing, mut values, mut untaken) = (Places::default(), Vec::new(), Vec::new());
        for _ in 0..MAX_LAPS {
            self.machine = start.clone();
            self.set_values(&changing, &values)?;
            self.make_symbolic(&changing);
            let (changed, branches) = self.lap()?;
            if changing.add(changed) {
                (values, untaken) = (self.values(&start, &changing)?, Vec::new());
                continue;
            }
            let way =
                branches.iter().fold(Term::constant(1, 1), |all, own| all.binary(IntOp::And, own));
            // Otherwise the terms do not say what the thread has done.
            (way.evaluate(&values) == 1).then_some(())?;
            let effort = solver.effort();
            let answer = solver.satisfy(&way.negated(), &untaken, &values);
            *self.work += solver.effort() - effort;
            let Answer::Found(next) = answer else {
                return (answer == Answer::Impossible).then_some(());
            };
            untaken.push(way.negated());
            values = next;
        }
        None
    }

    /// In the order of [`Probe::make_symbolic`].
    fn values(&self, state: &Machine<E, Vec<Access>>, places: &Places) -> Option<Vec<u8>> {
        let slots = &state.state.thread(self.thread).slots;
        let words = places.slots.iter().flat_map(|&slot| slots[slot].to_le_bytes().map(Some));
        let bytes = places.bytes.iter().map(|&at| state.memory().load(at, 1).map(|own| own as u8));
        words.chain(bytes).collect()
    }

    fn set_values(&mut self, places: &Places, values: &[u8]) -> Option<()> {
        let (state, (words, bytes)) =
            (&mut self.machine.state, values.split_at(8 * places.slots.len()));
        for (&slot, &word) in places.slots.iter().zip(words.as_chunks().0) {
            state.thread_mut(self.thread).slots[slot] = u64::from_le_bytes(word);
        }
        let mut bytes = places.bytes.iter().zip(bytes);
        bytes.try_for_each(|(&address, &byte)| state.memory.store(address, 1, byte.into()))
    }

    fn place(&self) -> (u64, usize) {
        (self.machine.place(self.thread), self.machine.state.thread(self.thread).pending.len())
    }

    /// Takes the thread back to the place where it is.
    fn go_round(&mut self) -> Option<()> {
        let place = self.place();
        for _ in 0..MAX_LAP_PAUSES {
            self.advance()?;
            if self.place() == place {
                return Some(());
            }
        }
        None
    }

    /// Makes one move. `None` if the thread stops, wakes another or looks at the time.
    fn advance(&mut self) -> Option<()> {
        // One that waits with a deadline is a mover both before it is woken and after.
        let others = |m: &Machine<E, _>, own| {
            let is_ready = |thread| matches!(m.status(thread), Status::Ready { .. });
            Vec::from_iter(m.movers().filter(|&thread| thread != own).map(|it| (it, is_ready(it))))
        };
        let before = (others(&self.machine, self.thread), self.machine.state.clock.reading_count());
        let progress = self.machine.run(self.thread.into(), &FINEST);
        *self.work += progress.work + crate::schedule::FORK_WORK / 4;
        let after = (others(&self.machine, self.thread), self.machine.state.clock.reading_count());
        let goes_on = !matches!(progress.pause, Pause::Doomed | Pause::Ended)
            && self.machine.status(self.thread) != Status::Finished
            && self.machine.status(self.thread).due().is_some();
        (goes_on && before == after && progress.alternatives == 1).then_some(())
    }

    fn make_symbolic(&mut self, places: &Places) {
        // Distinct names, or the simplifier would see that two places are equal.
        let mut fresh = (0..).map(|index| Term::input(index, false));
        let state = &mut self.machine.state;
        for &slot in &places.slots {
            let word = fresh.by_ref().take(8).reduce(|low, high| high.concat(&low));
            state.thread_mut(self.thread).terms[slot] = word;
        }
        for (&address, term) in places.bytes.iter().zip(fresh) {
            let byte = Bytes::from_iter([Value::symbolic(0, term)]);
            state.shadow.iter_mut().for_each(|shadow| shadow.write(address, &byte));
        }
    }

    /// Goes once round the loop, and returns the places that differ or depend on symbols, and the
    /// branches that symbols have decided. `None` if they have decided anything else.
    fn lap(&mut self) -> Option<(Places, Vec<Term>)> {
        let (start, first_access) = (self.machine.observed_by(()), self.machine.observer.len());
        self.go_round()?;
        let end = &self.machine;
        let shadow = end.shadow().filter(|shadow| !shadow.is_partial())?;
        shadow.path.iter().all(|own| matches!(own.reason, Reason::Branch(_))).then_some(())?;
        let (before, after) = (start.state.thread(self.thread), end.state.thread(self.thread));
        // A slot of a parked stack could end the loop.
        after.stacks.fingerprint().is_none().then_some(())?;
        let mut changed = Places { bytes: shadow.addresses().collect(), ..Places::default() };
        for frame in 0..after.frames.len() {
            after.for_each_live_slot(&end.program, frame, |slot| {
                if before.slots[slot] != after.slots[slot] || after.terms[slot].is_some() {
                    changed.slots.insert(slot);
                }
            });
        }
        changed.bytes.extend(self.bytes_changed_since(&start, first_access)?);
        Some((changed, shadow.path.iter().map(|own| own.condition.clone()).collect()))
    }

    /// By the accesses from this one on. `None` if anything else that threads share has changed too.
    pub fn bytes_changed_since(
        &self,
        start: &Machine<E, ()>,
        first_access: usize,
    ) -> Option<Vec<u64>> {
        let (end, mut changed) = (&self.machine, Vec::new());
        let mut restored = end.observed_by(());
        for write in end.observer[first_access..].iter().filter(|access| access.kind.writes()) {
            if !end.memory().contains(write.address, write.size) {
                continue;
            }
            (write.size <= Self::MAX_WRITTEN).then_some(())?;
            for address in write.address..write.end() {
                let old = start.memory().load(address, 1)?;
                if Some(old) != end.memory().load(address, 1) {
                    changed.push(address);
                    restored.state.memory.store(address, 1, old)?;
                }
            }
        }
        (restored.shared_fingerprint() == start.shared_fingerprint()).then_some(changed)
    }
}
