//! Lets no time pass while a thread can move without it.

use super::{Candidate, Scheduler};
use crate::machine::{Move, Progress};
use crate::thread::ThreadId;

/// The inner scheduler chooses among the sleepers only if all candidates sleep.
pub struct Brisk {
    inner: Box<dyn Scheduler>,
    awake: Vec<Candidate>,
}

impl Brisk {
    pub fn new(inner: Box<dyn Scheduler>) -> Brisk {
        Brisk { inner, awake: Vec::new() }
    }
}

impl Scheduler for Brisk {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        self.awake.clear();
        self.awake.extend(candidates.iter().filter(|candidate| candidate.delay.is_zero()));
        self.inner.choose(if self.awake.is_empty() { candidates } else { &self.awake })
    }

    fn moved(&mut self, thread: ThreadId, progress: &Progress) {
        self.inner.moved(thread, progress);
    }
}
