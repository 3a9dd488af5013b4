//! The schedule under which rounds show: it is the same in each, and lets threads come to rest.

use forebode_engine::schedule::{Candidate, Scheduler};
use forebode_engine::{Move, ThreadId};

/// A thread that makes more moves without blocking may be polling.
const LONGEST_TURN: u32 = 256;

/// Runs each thread until it blocks, and then the one with the next number. Sleepers go last.
#[derive(Default)]
pub(super) struct Turns {
    current: usize,
    moves: u32,
}

impl Scheduler for Turns {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        let is_over = self.moves >= LONGEST_TURN;
        let first = self.current + usize::from(is_over);
        let rank = |own: &&Candidate| (own.delay, own.thread.index() < first, own.thread);
        let next: ThreadId = candidates.iter().min_by_key(rank).expect("there is one").thread;
        self.moves = if next.index() == self.current && !is_over { self.moves + 1 } else { 0 };
        self.current = next.index();
        next.into()
    }
}
