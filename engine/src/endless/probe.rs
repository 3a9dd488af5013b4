//! Runs one thread alone round its loop, to learn what the places that change in a lap can decide.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::access::Access;
use crate::environment::Environment;
use crate::machine::{Machine, Turn};
use crate::number::{IntOp, Predicate};
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::Site;
use crate::status::Status;
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::{Bytes, Solver, Term, Value};

/// How often a thread may pause in one lap of its loop.
const MAX_LAP_PAUSES: usize = 100;
/// How often the set of changing places may grow before the proof is given up.
const MAX_WIDENINGS: usize = 4;

/// A count that goes on for more laps than this is taken to end by overflowing an `int`.
const MAX_COUNT: u64 = 2_100_000_000;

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
    outer: Option<OuterLoop>,
}

/// A loop whose laps pass through other loops, and so are made without pauses.
struct OuterLoop {
    head: FixedBitSet,
    max_lap: u64,
}

/// What becomes of a loop whose laps are alike.
pub(super) enum Count {
    /// It goes another way after so much work.
    Tells(u64),
    /// Nothing that it counts decides anything.
    Idle,
}

impl<'a, E: Environment> Probe<'a, E> {
    const MAX_WRITTEN: u64 = 256;

    /// At the first place that the thread comes back to.
    pub fn in_loop<O: Observer>(
        start: &Machine<E, O>,
        thread: ThreadId,
        work: &'a mut u64,
    ) -> Option<Self> {
        let mut probe = Probe { machine: start.settled(Vec::new()), thread, work, outer: None };
        probe.machine.track_symbols();
        let mut visited = FxHashSet::default();
        while visited.insert(probe.place()) {
            (visited.len() <= MAX_LAP_PAUSES).then(|| probe.advance())??;
        }
        Some(probe)
    }

    /// At the `head` of a loop that the thread is in, unless it takes more than `max_lap` to get there.
    pub fn in_outer_loop<O: Observer>(
        start: &Machine<E, O>,
        thread: ThreadId,
        (head, max_lap): (Site, u64),
        work: &'a mut u64,
    ) -> Option<Self> {
        let outer = Some(OuterLoop { head: FixedBitSet::from_iter([head.index()]), max_lap });
        let mut probe = Probe { machine: start.settled(Vec::new()), thread, work, outer };
        probe.go_until(|probe| probe.machine.next_instruction(thread) == head)?;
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

    /// Takes each word that a lap changes to change by as much in every lap, and has the solver find the
    /// first lap that goes another way. That is a guess, and proves nothing.
    pub fn count(mut self) -> Option<Count> {
        let lap_work = self.go_round()?;
        // A lap of another length has passed through an outer loop, and tells nothing of the rest.
        let go_round_alike = |probe: &mut Self| probe.go_round().filter(|&work| work == lap_work);
        let start = self.machine.observed_by(());
        self.machine.observer.clear();
        go_round_alike(&mut self)?;
        if self.machine.shadow().is_none() {
            self.machine.track_symbols();
        }
        let laps =
            (0..4).map(|index| Term::input(index, false)).reduce(|low, high| high.concat(&low))?;
        self.extrapolate(&start, &laps.resize(64));
        go_round_alike(&mut self)?;
        let path = self.machine.shadow()?.path.iter().map(|own| own.condition.clone());
        let Some(stays) = path.reduce(|all, next| all.binary(IntOp::And, &next)) else {
            return Some(Count::Idle);
        };
        let is_in_reach = laps.resize(64).compare(Predicate::Below, &Term::constant(64, MAX_COUNT));
        let mut solver = Solver::default();
        let found = solver.solve(&stays.negated(), &[is_in_reach], &[0; 4]).found();
        *self.work += solver.effort();
        let Some(laps) = found else { return Some(Count::Idle) };
        Some(Count::Tells((u64::from(u32::from_le_bytes(laps.try_into().ok()?)) + 2) * lap_work))
    }

    /// Gives each word that has changed since `start` the term that it would have after so many more `laps`.
    fn extrapolate(&mut self, start: &Machine<E, ()>, laps: &Term) {
        let later = |old: u64, new: u64| {
            let gain = laps.binary(IntOp::Mul, &Term::constant(64, new.wrapping_sub(old)));
            (old != new).then(|| gain.binary(IntOp::Add, &Term::constant(64, new)))
        };
        let (before, machine) = (start.state.thread(self.thread), &mut self.machine);
        let after = machine.state.thread_mut(self.thread);
        for ((&old, &new), term) in before.slots.iter().zip(&after.slots).zip(&mut after.terms) {
            *term = later(old, new);
        }
        let writes = machine.observer.drain(..).filter(|own| own.kind.writes());
        for (address, size) in BTreeSet::from_iter(writes.map(|own| (own.address, own.size))) {
            let Ok(size @ ..=8) = u8::try_from(size) else { continue };
            if let Some(old) = start.memory().load(address, size)
                && let Some(new) = machine.state.memory.load(address, size)
                && let Some(term) = later(old, new)
            {
                let bytes = Bytes::of_value(&Value::symbolic(new, term), size);
                machine.state.shadow.iter_mut().for_each(|own| own.write(address, &bytes));
            }
        }
    }

    fn place(&self) -> (u64, usize) {
        (self.machine.place(self.thread), self.machine.state.thread(self.thread).pending.len())
    }

    /// Takes the thread back to the place where it is, and returns the work that it has done.
    fn go_round(&mut self) -> Option<u64> {
        let place = self.place();
        self.go_until(|probe| probe.place() == place)
    }

    fn go_until(&mut self, has_arrived: impl Fn(&Self) -> bool) -> Option<u64> {
        let (mut pauses, mut work) = (0, 0);
        while self.outer.as_ref().map_or(pauses < MAX_LAP_PAUSES, |own| work < own.max_lap) {
            (pauses, work) = (pauses + 1, work + self.advance()?);
            if has_arrived(self) {
                return Some(work);
            }
        }
        None
    }

    /// The work of one move. `None` if the thread stops, wakes another or looks at the time.
    fn advance(&mut self) -> Option<u64> {
        // One that waits with a deadline is a mover both before it is woken and after.
        let others = |m: &Machine<E, _>, own| {
            let is_ready = |thread| matches!(m.status(thread), Status::Ready { .. });
            Vec::from_iter(m.movers().filter(|&thread| thread != own).map(|it| (it, is_ready(it))))
        };
        let before = (others(&self.machine, self.thread), self.machine.state.clock.reading_count());
        let mut turn = Turn::new(self.thread.into(), FINEST);
        // A head that is a call would hold the thread back.
        let site = self.machine.next_instruction(self.thread);
        if let Some(outer) = self.outer.as_ref().filter(|own| !own.head.contains(site.index())) {
            (turn.stride.fuel, turn.landmarks.anchors) = (outer.max_lap, &outer.head);
        }
        let progress = self.machine.make_move(turn, None);
        *self.work += progress.work + crate::schedule::FORK_WORK / 4;
        let after = (others(&self.machine, self.thread), self.machine.state.clock.reading_count());
        let goes_on = !matches!(progress.pause, Pause::Doomed | Pause::Ended)
            && self.machine.status(self.thread) != Status::Finished
            && self.machine.status(self.thread).due().is_some();
        (goes_on && before == after && progress.alternatives == 1).then_some(progress.work)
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
