//! Notices threads that come back to where they were with nothing changed.
//!
//! A worker in a pool also comes back to the same state, after each job. So a thread counts as
//! spinning only if no other has got anywhere during its lap.

use rustc_hash::FxHashMap;

use crate::environment::Environment;
use crate::fingerprint::fingerprint_of;
use crate::machine::Machine;
use crate::observer::Observer;
use crate::position::ThreadId;

/// Fingerprints are sampled, and more sparsely the longer they show nothing. A cycle repeats under
/// any fixed sampling interval, so this delays the discovery but does not prevent it.
const MAX_INTERVAL: u32 = 64;
const SAMPLES_PER_INTERVAL: u32 = 16;
const MAX_REMEMBERED: usize = 1 << 14;
pub(super) const SAMPLE_WORK: u64 = 60;

/// The number of a move.
type Moment = u64;

#[derive(Clone, Debug, Default)]
pub(super) struct SpinWatch {
    /// When each state was last sampled.
    seen: FxHashMap<u64, Moment>,
    spinning: Vec<ThreadId>,
    fruitless_samples: u32,
    /// For each thread, how many of its moves are still to be skipped.
    countdowns: Vec<u32>,
    now: Moment,
    /// The last two threads to come to a new state, the latest first, and when they did. A move that
    /// is not sampled may have.
    advances: [Option<(ThreadId, Moment)>; 2],
}

impl SpinWatch {
    pub fn forget_states(&mut self) {
        self.seen = FxHashMap::default();
    }

    #[inline]
    pub fn is_spinning(&self, thread: ThreadId) -> bool {
        !self.spinning.is_empty() && self.spinning.contains(&thread)
    }

    pub fn mark(&mut self, thread: ThreadId) {
        if !self.is_spinning(thread) {
            self.spinning.push(thread);
        }
    }

    /// Gives all spinning threads another chance.
    pub fn pardon(&mut self) {
        self.spinning.clear();
    }

    /// Returns whether a sample was taken.
    pub fn after_move<E: Environment, O: Observer>(
        &mut self,
        machine: &Machine<E, O>,
        thread: ThreadId,
    ) -> bool {
        self.now += 1;
        self.countdowns.resize(self.countdowns.len().max(thread.index() + 1), 0);
        if self.countdowns[thread.index()] > 0 && self.spinning.is_empty() {
            self.countdowns[thread.index()] -= 1;
            self.note_advance(thread);
            return false;
        }
        if self.seen.len() > MAX_REMEMBERED {
            self.seen.clear();
        }
        // Memory is dear to fingerprint, and matters only if the thread itself is where it was.
        let own = fingerprint_of((thread, machine.thread_fingerprint(thread)));
        let last_time = self.seen.insert(own, self.now).and_then(|_| {
            self.seen.insert(fingerprint_of((own, machine.shared_fingerprint())), self.now)
        });
        match last_time {
            None => {
                self.fruitless_samples += 1;
                self.countdowns[thread.index()] =
                    (self.fruitless_samples / SAMPLES_PER_INTERVAL).min(MAX_INTERVAL);
                self.note_advance(thread);
                self.pardon();
            }
            Some(then)
                if machine.status(thread).due().is_none()
                    || self.has_another_advanced(thread, then) => {}
            Some(_) => {
                // A timer's signal takes a thread through a handler and back, which is no lap of that thread's.
                if machine.is_agent(thread) {
                    self.note_advance(thread);
                }
                self.fruitless_samples /= 2;
                self.mark(thread);
            }
        }
        true
    }

    fn note_advance(&mut self, thread: ThreadId) {
        let latest = self.advances[0].replace((thread, self.now));
        if latest.is_some_and(|latest| latest.0 != thread) {
            self.advances[1] = latest;
        }
    }

    fn has_another_advanced(&self, thread: ThreadId, since: Moment) -> bool {
        self.advances.iter().flatten().any(|&(other, moment)| other != thread && moment > since)
    }
}
