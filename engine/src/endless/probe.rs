//! Runs one thread alone round its loop, to learn what the places that change in a lap can decide.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::access::Access;
use crate::environment::Environment;
use crate::machine::Machine;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::status::Status;
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::{Bytes, Term, Value};

/// How often a thread may pause in one lap of its loop.
const MAX_LAP_PAUSES: usize = 100;
/// How often the set of changing places may grow before the proof is given up.
const MAX_WIDENINGS: usize = 4;

/// Pauses at every loop edge and call.
pub(super) const FINEST: Stride<'static> = Stride { fuel: 0, ..Stride::new(Watch::Nothing) };

#[derive(Default)]
struct Places {
    slots: BTreeSet<usize>,
    bytes: BTreeSet<u64>,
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
            let changed = self.lap()?;
            if changed.slots.is_subset(&changing.slots) && changed.bytes.is_subset(&changing.bytes)
            {
                return Some(self.machine.observer);
            }
            changing.slots.extend(changed.slots);
            changing.bytes.extend(changed.bytes);
        }
        None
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

    /// Goes once round the loop, and returns the places that differ or depend on symbols. `None`
    /// if a symbol decided anything.
    fn lap(&mut self) -> Option<Places> {
        let (start, first_access) = (self.machine.observed_by(()), self.machine.observer.len());
        self.go_round()?;
        let end = &self.machine;
        let shadow = end.shadow().filter(|shadow| shadow.path.is_empty())?;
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
        Some(changed)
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
