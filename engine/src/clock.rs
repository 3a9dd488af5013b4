//! Virtual time. It moves by sleeps and by a tick at each reading, never by instructions.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fingerprint::fingerprint_of;
use crate::position::ThreadId;

/// How long after the start of the run.
pub type Time = Duration;

/// Any machine keeps threads waiting for this long, so a smaller difference in time means nothing.
pub const JITTER: Duration = Duration::from_millis(1);

/// Coarse, so that a loop that waits by reading the clock soon ends.
const TICK: Duration = Duration::from_micros(10);

/// One look at the clock by the program. A trace records each, so that a replay sees the same
/// times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// Who looked.
    pub thread: ThreadId,
    /// What it saw, counted from the start of the run.
    pub nanoseconds: u64,
}

/// With a fingerprint of the stack, since most programs read the clock through a wrapper.
pub(crate) type Reader = (ThreadId, u64);

#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    pub now: Time,
    /// The longest that a thread which could run has been passed over by a sleep that ended.
    pub starvation: Time,
    /// While there is one, readings go there and then all but stand still.
    pub pin: Option<Time>,
    readings: im::Vector<(Reader, Time)>,
    /// How often each has read.
    turns: im::OrdMap<Reader, usize>,
    script: Option<Arc<Script>>,
}

#[derive(Debug)]
enum Script {
    /// The readings of this very run, in their order.
    Replay(Vec<Reading>),
    /// Those of a similar run.
    Similar { times: BTreeMap<Reader, Vec<Time>>, imitation: Imitation },
}

/// How a run takes the readings of another.
#[derive(Clone, Copy, Debug)]
pub enum Imitation {
    /// As far as a real run could have them. It may be held up for this long, but cannot be quicker
    /// than its own sleeps allow.
    Plausible(Duration),
    /// All of them, with the time from now on multiplied by the first number and divided by the second.
    Scaled(u32, u32),
    /// All of them, with one to three hours more between each and the next, as this seed has it.
    Scattered(u64),
}

impl Imitation {
    /// The time to give for the other run's reading of this number.
    fn warp(self, theirs: Time, number: usize, now: Time) -> Time {
        const HOUR: u64 = 3_600_000_000_000;
        match self {
            Imitation::Plausible(_) => theirs,
            Imitation::Scaled(times, over) => theirs
                .min(now)
                .saturating_add(theirs.saturating_sub(now).saturating_mul(times) / over),
            Imitation::Scattered(seed) => {
                let jitter = fingerprint_of((seed, number)) % HOUR;
                let delay = (2 * HOUR).saturating_mul(number as u64).saturating_add(jitter);
                theirs.saturating_add(Duration::from_nanos(delay))
            }
        }
    }

    fn allows(self, time: Time, now: Time) -> bool {
        let Imitation::Plausible(delay) = self else { return true };
        (now.saturating_sub(JITTER)..=now.saturating_add(delay)).contains(&time)
    }
}

impl Clock {
    /// Whether the reader has not read before, and another thread has read last.
    pub fn is_newcomer(&self, reader: Reader) -> bool {
        self.readings.last().is_some_and(|(last, _)| last.0 != reader.0)
            && !self.turns.contains_key(&reader)
    }

    /// Unless a script says otherwise, the reading is at the `earliest` time or later.
    pub fn read(&mut self, reader: Reader, earliest: Time) -> Time {
        let turn = *self.turns.entry(reader).and_modify(|turn| *turn += 1).or_insert(0);
        let scripted = match self.script.as_deref() {
            None => None,
            Some(Script::Replay(readings)) => readings
                .get(self.readings.len())
                .map(|reading| Duration::from_nanos(reading.nanoseconds)),
            Some(Script::Similar { times, imitation }) => match times.get(&reader) {
                Some(times) => {
                    times.get(turn).copied().filter(|&time| imitation.allows(time, self.now))
                }
                // A reading that the other run never made must not push the later ones along.
                None => (turn == 0).then_some(self.now),
            },
        };
        let unscripted = match self.pin {
            Some(pin) => self.now.saturating_add(Duration::from_nanos(1)).max(pin),
            None => self.now.saturating_add(TICK),
        };
        // Even under a script, time never runs backwards.
        let time = scripted.map_or(unscripted.max(earliest), |time| time.max(self.latest()));
        self.now = self.now.max(time);
        self.readings.push_back((reader, time));
        time
    }

    fn latest(&self) -> Time {
        self.readings.last().map_or(Time::ZERO, |(_, time)| *time)
    }

    pub fn reading_count(&self) -> usize {
        self.readings.len()
    }

    pub fn readings(&self) -> Vec<Reading> {
        let nanoseconds = |time: &Time| time.as_nanos().try_into().unwrap_or(u64::MAX);
        self.readings
            .iter()
            .map(|((thread, _), time)| Reading { thread: *thread, nanoseconds: nanoseconds(time) })
            .collect()
    }

    pub fn replay(&mut self, readings: &[Reading]) {
        self.script = (!readings.is_empty()).then(|| Arc::new(Script::Replay(readings.to_vec())));
    }

    pub fn imitate(&mut self, other: &Clock, imitation: Imitation) {
        let mut times: BTreeMap<Reader, Vec<Time>> = BTreeMap::new();
        for (number, &(reader, time)) in other.readings.iter().enumerate() {
            times.entry(reader).or_default().push(imitation.warp(time, number, self.now));
        }
        self.script = (!times.is_empty()).then(|| Arc::new(Script::Similar { times, imitation }));
    }
}
