//! A random walk that tends to stay with one thread.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Candidate, Scheduler};
use crate::moves::{Move, Progress};
use crate::position::ThreadId;
use crate::stride::Pause;

/// Draws a thread uniformly now and then, and whenever the present one blocks or yields.
#[derive(Clone, Debug)]
pub struct Random {
    rng: Xoshiro256PlusPlus,
    current: Option<ThreadId>,
    mean_streak: u32,
}

impl Random {
    /// A thread makes `mean_streak` moves on average before the next is drawn.
    pub fn new(seed: u64, mean_streak: u32) -> Random {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Random { rng, current: None, mean_streak: mean_streak.max(1) }
    }
}

impl Scheduler for Random {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        let stays = !self.rng.random_ratio(1, self.mean_streak);
        let thread = (self.current)
            .filter(|&current| stays && candidates.iter().any(|c| c.thread == current))
            .unwrap_or_else(|| candidates[self.rng.random_range(..candidates.len())].thread);
        self.current = Some(thread);
        Move { thread, choice: self.rng.random() }
    }

    fn moved(&mut self, _thread: ThreadId, progress: &Progress) {
        if matches!(progress.pause, Pause::Blocked | Pause::Yielded) {
            self.current = None;
        }
    }
}
