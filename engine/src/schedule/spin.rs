//! Notices threads that come back to where they were with nothing changed.

use rustc_hash::FxHashSet;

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

#[derive(Clone, Debug, Default)]
pub(super) struct SpinWatch {
    seen: FxHashSet<u64>,
    spinning: Vec<ThreadId>,
    fruitless_samples: u32,
    /// For each thread, how many of its moves are still to be skipped.
    countdowns: Vec<u32>,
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
        self.countdowns.resize(self.countdowns.len().max(thread.index() + 1), 0);
        let countdown = &mut self.countdowns[thread.index()];
        if *countdown > 0 && self.spinning.is_empty() {
            *countdown -= 1;
            return false;
        }
        if self.seen.len() > MAX_REMEMBERED {
            self.seen.clear();
        }
        // Memory is dear to fingerprint, and matters only if the thread itself is where it was.
        let own = fingerprint_of((thread, machine.thread_fingerprint(thread)));
        if self.seen.insert(own)
            || self.seen.insert(fingerprint_of((own, machine.shared_fingerprint())))
        {
            self.fruitless_samples += 1;
            *countdown = (self.fruitless_samples / SAMPLES_PER_INTERVAL).min(MAX_INTERVAL);
            self.pardon();
        } else if machine.status(thread).due().is_some() {
            self.fruitless_samples /= 2;
            self.mark(thread);
        }
        true
    }
}
