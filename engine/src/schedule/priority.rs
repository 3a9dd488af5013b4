//! Probabilistic concurrency testing (PCT): the thread with the highest priority runs, and at a few
//! random points the running thread drops to the lowest.
//!
//! Unlike plain PCT, a thread also drops when it yields, sleeps again and again, or has run for
//! very long, since a thread that polls would otherwise starve the one it waits for.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Candidate, Scheduler};
use crate::moves::{Move, Progress};
use crate::position::ThreadId;
use crate::stride::Pause;

/// The PCT scheduler. It is good at bugs that need one thread to be held back for a long time.
#[derive(Clone, Debug)]
pub struct Priority {
    rng: Xoshiro256PlusPlus,
    priorities: Vec<i64>,
    lowest: i64,
    /// The moves at which the running thread drops, latest first.
    change_points: Vec<u64>,
    moves: u64,
    max_streak: u64,
    streak: Streak,
    /// Whether another thread could have made the last move. If not, it starved nobody.
    had_rivals: bool,
}

#[derive(Clone, Debug, Default)]
struct Streak {
    thread: ThreadId,
    moves: u64,
    pauses: u32,
}

impl Priority {
    const MAX_PAUSES: u32 = 3;

    /// `expected_moves` is about how long the run will be.
    pub fn new(seed: u64, changes: u32, expected_moves: u64) -> Priority {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut change_points: Vec<u64> =
            (0..changes).map(|_| rng.random_range(0..=expected_moves)).collect();
        change_points.sort_unstable_by(|a, b| b.cmp(a));
        Priority {
            rng,
            priorities: Vec::new(),
            lowest: 0,
            change_points,
            moves: 0,
            max_streak: expected_moves.max(50),
            streak: Streak::default(),
            had_rivals: false,
        }
    }

    /// Moves its points of change into the first so many moves.
    pub fn changing_within(mut self, moves: u64) -> Priority {
        self.change_points.iter_mut().for_each(|point| *point %= moves + 1);
        self.change_points.sort_unstable_by(|a, b| b.cmp(a));
        self
    }

    /// Lets this thread run whenever it can, until it drops.
    pub fn with_highest(mut self, thread: ThreadId) -> Priority {
        *self.priority(thread) = i64::MAX;
        self
    }

    /// Lets this thread run only when no other can, until another drops below it.
    pub fn with_lowest(mut self, thread: ThreadId) -> Priority {
        self.drop_to_lowest(thread);
        self
    }

    fn priority(&mut self, thread: ThreadId) -> &mut i64 {
        while self.priorities.len() <= thread.index() {
            self.priorities.push(self.rng.random_range(1..i64::MAX));
        }
        &mut self.priorities[thread.index()]
    }

    fn drop_to_lowest(&mut self, thread: ThreadId) {
        self.lowest -= 1;
        *self.priority(thread) = self.lowest;
        self.streak = Streak::default();
    }
}

impl Scheduler for Priority {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        self.had_rivals = candidates.len() > 1;
        let highest = candidates.iter().map(|c| c.thread).max_by_key(|&t| *self.priority(t));
        Move { thread: highest.unwrap_or_default(), choice: self.rng.random() }
    }

    fn moved(&mut self, thread: ThreadId, progress: &Progress) {
        if self.streak.thread != thread {
            self.streak = Streak { thread, ..Streak::default() };
        }
        self.moves += 1;
        self.streak.moves += u64::from(self.had_rivals);
        let has_paused =
            matches!(progress.pause, Pause::Blocked | Pause::Yielded | Pause::OutOfFuel);
        self.streak.pauses += u32::from(has_paused && self.had_rivals);
        let is_change_point = self.change_points.pop_if(|point| *point <= self.moves).is_some();
        if is_change_point
            || self.streak.moves > self.max_streak
            || self.streak.pauses > Self::MAX_PAUSES
        {
            self.drop_to_lowest(thread);
        }
    }
}
