//! Notices threads that come back to where they were with nothing changed.
//!
//! A worker in a pool also comes back to the same state, after each job. It differs from a thread
//! that spins in that it has been blocked meanwhile, and the run as a whole has got further.

use rustc_hash::FxHashMap;

use crate::environment::Environment;
use crate::fingerprint::fingerprint_of;
use crate::machine::Machine;
use crate::observer::Observer;
use crate::thread::ThreadId;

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
    threads: Vec<Watched>,
    now: Moment,
    /// The last move that came to a new state, or that may have since it was not sampled.
    last_advance: Moment,
    last_stall: Moment,
}

#[derive(Clone, Copy, Debug, Default)]
struct Watched {
    /// How many of its moves are still to be skipped.
    countdown: u32,
    last_block: Moment,
}

impl SpinWatch {
    #[inline]
    pub fn is_spinning(&self, thread: ThreadId) -> bool {
        !self.spinning.is_empty() && self.spinning.contains(&thread)
    }

    pub fn mark(&mut self, thread: ThreadId) {
        if !self.is_spinning(thread) {
            self.spinning.push(thread);
        }
    }

    /// Notes that all threads seem to spin, and says whether the run has got nowhere since they last did.
    pub fn is_stalled_again(&mut self) -> bool {
        self.last_advance < std::mem::replace(&mut self.last_stall, self.now)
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
        self.threads.resize(self.threads.len().max(thread.index() + 1), Watched::default());
        let watched = &mut self.threads[thread.index()];
        let is_blocked = machine.status(thread).due().is_none();
        if is_blocked {
            watched.last_block = self.now;
        }
        if watched.countdown > 0 && self.spinning.is_empty() {
            watched.countdown -= 1;
            self.last_advance = self.now;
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
                watched.countdown =
                    (self.fruitless_samples / SAMPLES_PER_INTERVAL).min(MAX_INTERVAL);
                self.last_advance = self.now;
                self.pardon();
            }
            Some(then) if is_blocked || then < watched.last_block.min(self.last_advance) => {}
            Some(_) => {
                self.fruitless_samples /= 2;
                self.mark(thread);
            }
        }
        true
    }
}
