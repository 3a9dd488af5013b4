//! Proves that a run can never end. Portend+ (section 4.6) looks for loops whose exit condition
//! cannot change; we have two proofs of that, and never go by a timeout.
//!
//! - The states that any schedule can reach are few, and none of them ends the run.
//! - Or each thread that can move goes round a loop in which whatever changes, a counter say,
//!   decides nothing, and writes nothing that another reads. What changes is made symbolic, and
//!   the loop is run again to see that no constraint comes of it. If there are several, none may
//!   change the library's state on its way to its loop.

mod count;
mod probe;
mod rounds;

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::access::Access;
use crate::environment::Environment;
use crate::fault::{Violation, ViolationKind};
use crate::fingerprint::fingerprint_of;
use crate::machine::Machine;
use crate::moves::Move;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::stretch::{innermost_loop, outermost_loop};
use crate::stride::{Pause, Stride, Watch};
use probe::{FINEST, Probe};
use rounds::Rounds;

const MAX_STATES: usize = 1500;
/// Each move copies its thread, so a proof in a deep recursion is given up after fewer states.
const MAX_COPIED_FRAMES: usize = 400 * MAX_STATES;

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
            places: fingerprint_of(BTreeSet::from_iter(loops)),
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

    /// Whether the same is proved of a loop that can be gone round in several ways. It may ask the solver.
    pub fn stays_in_loop(&self, thread: ThreadId, work: &mut u64) -> bool {
        Probe::in_loop(self, thread, work).and_then(Probe::stays_on_every_way).is_some()
    }

    /// If the thread counts the rounds of its loops, about how many instructions it runs alone until it
    /// leaves them. A count that ends only as it overflows has no such end.
    pub fn instructions_until_count_ends(&self, thread: ThreadId, work: &mut u64) -> Option<u64> {
        let head = innermost_loop(&self.program, self.state.thread(thread))?;
        let head = FixedBitSet::from_iter([head.index()]);
        count::time_left(Rounds::at(&head, self, thread, work)?, work)
    }
}
