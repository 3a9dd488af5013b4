//! Virtual time. It moves by sleeps and by a tick at each reading, never by instructions.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::thread::ThreadId;

/// How long after the start of the run.
pub type Time = Duration;

/// Coarse, so that a loop that waits by reading the clock soon ends.
const TICK: Duration = Duration::from_micros(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    pub thread: ThreadId,
    pub nanoseconds: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    pub now: Time,
    pub readings: im::Vector<Reading>,
    /// For each thread, the readings that it is to get.
    script: Arc<[Vec<Time>]>,
}

impl Clock {
    /// What `thread` gets for its reading number `turn`.
    pub fn read(&mut self, thread: ThreadId, turn: usize) -> Time {
        let scripted = self.script.get(thread.index()).and_then(|times| times.get(turn));
        let latest = Duration::from_nanos(self.readings.last().map_or(0, |last| last.nanoseconds));
        // Even under a script, time never runs backwards.
        let time = scripted.map_or(self.now.saturating_add(TICK), |&time| time.max(latest));
        self.now = self.now.max(time);
        let nanoseconds = time.as_nanos().try_into().unwrap_or(u64::MAX);
        self.readings.push_back(Reading { thread, nanoseconds });
        time
    }

    pub fn follow(&mut self, readings: &[Reading], threads: usize) {
        let mut script: Vec<Vec<Time>> = Vec::new();
        for reading in readings.iter().filter(|reading| reading.thread.index() < threads) {
            let thread = reading.thread.index();
            script.resize(script.len().max(thread + 1), Vec::new());
            script[thread].push(Duration::from_nanos(reading.nanoseconds));
        }
        self.script = script.into();
    }
}
