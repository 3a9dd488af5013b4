//! The schedule of one idle processor: threads take turns, and sleepers wake in time order.

use std::time::Duration;

use super::{Candidate, Scheduler};
use crate::moves::{Move, Progress};
use crate::position::ThreadId;
use crate::stride::Pause;

/// The scheduler of `forebode run`, and of the first run of an analysis. It uses no randomness.
#[derive(Clone, Debug)]
pub struct Natural {
    current: ThreadId,
    /// What is left of the current thread's time slice.
    slice: u64,
    work_per_microsecond: u64,
    /// Work done since a sleeper last woke.
    busy: u64,
    last_woken: Option<ThreadId>,
}

impl Natural {
    const SLICE: u64 = 100_000;

    /// Instructions do not move the clock, yet threads that keep busy until a sleeper wakes must
    /// not keep it asleep. They get `work_per_microsecond` instructions of its sleep.
    pub fn new(work_per_microsecond: u64) -> Natural {
        Natural {
            current: ThreadId::MAIN,
            slice: Self::SLICE,
            work_per_microsecond,
            busy: 0,
            last_woken: None,
        }
    }
}

impl Scheduler for Natural {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        let awake = || candidates.iter().filter(|c| c.delay.is_zero()).map(|c| c.thread);
        let sleeper = candidates.iter().filter(|c| !c.delay.is_zero()).min_by_key(|c| c.delay);
        let waited = Duration::from_micros(self.busy / self.work_per_microsecond);
        let next = match sleeper {
            Some(sleeper) if sleeper.delay <= waited || awake().next().is_none() => {
                (self.busy, self.last_woken) = (0, Some(sleeper.thread));
                sleeper.thread
            }
            _ if self.slice > 0 && awake().any(|thread| thread == self.current) => {
                return self.current.into();
            }
            _ => {
                let in_turn = awake().find(|&thread| thread > self.current).or(awake().next());
                in_turn.unwrap_or(candidates[0].thread)
            }
        };
        if sleeper.is_none() {
            self.busy = 0;
        }
        (self.current, self.slice) = (next, Self::SLICE);
        next.into()
    }

    fn moved(&mut self, thread: ThreadId, progress: &Progress) {
        self.busy += progress.work;
        // Or a thread that polls would end each sleep with the work of its own last round.
        if progress.pause == Pause::Blocked
            && self.last_woken.take_if(|&mut t| t == thread).is_some()
        {
            self.busy = 0;
        }
        self.slice = match progress.pause {
            Pause::Yielded | Pause::Blocked => 0,
            _ => self.slice.saturating_sub(progress.work),
        };
    }
}
