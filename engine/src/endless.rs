//! Proves that a run can never end. Portend+ (section 4.6) looks for loops whose exit condition
//! cannot change; we have two proofs of that, and never go by a timeout.
//!
//! - The states that any schedule can reach are few, and none of them ends the run.
//! - Or each thread that can move goes round a loop in which whatever changes, a counter say,
//!   decides nothing, and writes nothing that another reads. What changes is made symbolic, and
//!   the loop is run again to see that no constraint comes of it. If there are several, none may
//!   change the library's state on its way to its loop.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::environment::Environment;
use crate::fault::{Violation, ViolationKind};
use crate::fingerprint::fingerprint_of;
use crate::machine::{Machine, Move};
use crate::observer::{Access, Observer};
use crate::position::ThreadId;
use crate::status::Status;
use crate::stretch::outermost_loop;
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::{Bytes, Term, Value};

const MAX_STATES: usize = 1500;
/// Each move copies its thread, so a proof in a deep recursion is given up after fewer states.
const MAX_COPIED_FRAMES: usize = 400 * MAX_STATES;
/// How often a thread may pause in one lap of its loop.
const MAX_LAP_PAUSES: usize = 100;
/// How often the set of changing places may grow before the proof is given up.
const MAX_WIDENINGS: usize = 4;

/// Pauses at every loop edge and call.
const FINEST: Stride<'static> = Stride { fuel: 0, ..Stride::new(Watch::Nothing) };

impl<E: Environment, O: Observer> Machine<E, O> {
    /// The endless loop that every continuation is caught in, if that can be proved. What the
    /// attempt costs is added to `work`.
    pub fn prove_endless(&self, work: &mut u64) -> Option<Violation> {
        let movers: Vec<ThreadId> = self.movers().collect();
        if !self.loops_independently(&movers, work) && !self.is_closed(work) {
            return None;
        }
        let thread = *movers.first()?;
        let places: Vec<String> = (movers.iter())
            .map(|&t| format!("thread {t} at {}", self.program.source_frame(self.site(t))))
            .collect();
        let detail = format!("nothing can end the loop of {}", places.join(" and of "));
        let loops = self
            .unfinished()
            .filter_map(|own| outermost_loop(&self.program, self.state.thread(own)));
        Some(Violation {
            loops: fingerprint_of(BTreeSet::from_iter(loops)),
            kind: ViolationKind::EndlessLoop,
            detail,
            thread,
            stack: self.stack(thread),
        })
    }

    fn movers(&self) -> impl Iterator<Item = ThreadId> {
        self.unfinished().filter(|&thread| self.status(thread).due().is_some())
    }

    fn is_closed(&self, work: &mut u64) -> bool {
        let stride = Stride { fuel: 256, ..Stride::new(Watch::Everything) };
        let mut seen = FxHashSet::from_iter([self.settled(()).fingerprint()]);
        let (mut frontier, mut copied_frames) = (vec![self.settled(())], 0);
        while let Some(machine) = frontier.pop() {
            for thread in machine.movers() {
                let (mut choice, mut alternatives) = (0, 1);
                while choice < alternatives {
                    let mut next = machine.clone();
                    let progress = next.run(Move { thread, choice }, &stride);
                    *work +=
                        progress.work + crate::schedule::FORK_WORK + machine.depth(thread) as u64;
                    copied_frames += machine.depth(thread);
                    if matches!(progress.pause, Pause::Ended | Pause::Doomed)
                        || seen.len() > MAX_STATES
                        || copied_frames > MAX_COPIED_FRAMES
                    {
                        return false;
                    }
                    if seen.insert(next.fingerprint()) {
                        frontier.push(next);
                    }
                    (choice, alternatives) = (choice + 1, progress.alternatives);
                }
            }
        }
        true
    }

    fn loops_independently(&self, movers: &[ThreadId], work: &mut u64) -> bool {
        // A lock that one of them holds now might be what another keeps trying for.
        if movers.len() > 1 && movers.iter().any(|&t| !self.environment.locks_held(t).is_empty()) {
            return false;
        }
        // On its way to its loop, one might take what only one can have, such as a byte of a pipe.
        let lap_of = |&thread: &ThreadId| {
            let probe = Probe::in_loop(self, thread, work)?;
            let is_seen_whole = || probe.bytes_changed_since(&self.settled(()), 0).is_some();
            (movers.len() == 1 || is_seen_whole()).then(|| probe.accesses_for_ever())?
        };
        let laps: Option<Vec<_>> = movers.iter().map(lap_of).collect();
        laps.is_some_and(|laps| {
            let accesses = || laps.iter().flatten();
            !accesses().filter(|access| access.kind.writes()).any(|write| {
                accesses().any(|read| {
                    read.actor.thread != write.actor.thread
                        && !read.kind.writes()
                        && read.overlaps(write)
                }) || (write.kind.is_atomic() && movers.len() > 1)
            })
        })
    }

    /// Whether the thread, running alone, is back in this state within so many edges and calls.
    pub(crate) fn comes_back(&self, thread: ThreadId, pauses: u64, work: &mut u64) -> bool {
        let (mut probe, own) = (self.settled(()), self.thread_fingerprint(thread));
        for _ in 0..pauses {
            let progress = probe.run(thread.into(), &FINEST);
            *work += progress.work;
            if progress.pause != Pause::OutOfFuel {
                return false;
            }
            if probe.thread_fingerprint(thread) == own
                && probe.shared_fingerprint() == self.shared_fingerprint()
            {
                return true;
            }
        }
        false
    }

    /// If the thread would never leave its loop unless another helped, what it accesses from now on.
    pub fn lone_loop(&self, thread: ThreadId, work: &mut u64) -> Option<Vec<Access>> {
        Probe::in_loop(self, thread, work)?.accesses_for_ever()
    }
}

#[derive(Default)]
struct Places {
    slots: BTreeSet<usize>,
    bytes: BTreeSet<u64>,
}

/// Runs one thread alone on a fork.
struct Probe<'a, E> {
    machine: Machine<E, Vec<Access>>,
    thread: ThreadId,
    work: &'a mut u64,
}

impl<'a, E: Environment> Probe<'a, E> {
    const MAX_WRITTEN: u64 = 256;

    /// At the first place that the thread comes back to.
    fn in_loop<O: Observer>(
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
    fn accesses_for_ever(mut self) -> Option<Vec<Access>> {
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

    /// `None` if the thread stops, wakes another or looks at the time.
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
        let (start, place) = (self.machine.observed_by(()), self.place());
        let first_access = self.machine.observer.len();
        for pauses in 0.. {
            (pauses < MAX_LAP_PAUSES).then(|| self.advance())??;
            if self.place() == place {
                break;
            }
        }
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
    fn bytes_changed_since(&self, start: &Machine<E, ()>, first_access: usize) -> Option<Vec<u64>> {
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
