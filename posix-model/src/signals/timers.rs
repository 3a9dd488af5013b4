//! Timers. One agent sleeps until the next is due, and sends its signal.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use forebode_engine::{Call, SyncEvent, SyncKey, Time, Wait, WaitKey};

use super::pending::{self, Info, Target};
use crate::digest_map::DigestMap;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered};
use crate::time::Clock;
use crate::{agent, threads};

pub(super) const FUNCTIONS: &[Function] = &[ordered(AGENT, keep_time)];

const AGENT: &str = "forebode.timers";
const CHANGE: WaitKey = WaitKey::Channel(u64::MAX - 1);
const MAX_OVERRUNS: u64 = i32::MAX as u64;

pub(super) type TimerId = u64;

#[derive(Clone, Default, Hash)]
pub(super) struct Timers {
    pub all: DigestMap<TimerId, Timer>,
    pub has_agent: bool,
}

impl Timers {
    /// Only the interval timers outlast an `exec`.
    pub fn after_exec(&self) -> Timers {
        const INTERVAL_TIMERS: TimerId = 3;
        let mut all = self.all.clone();
        all.remove_where(|&id| id >= INTERVAL_TIMERS);
        Timers { all, has_agent: false }
    }
}

#[derive(Clone, Copy, Hash)]
pub(super) struct Timer {
    pub clock: Clock,
    notice: Notice,
    pub interval: Duration,
    due: Option<Due>,
    /// Its signal is pending. Until that is taken, further expiries only count as overruns.
    is_signalled: bool,
    pub overruns: u64,
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Notice {
    None,
    Signal(Target, Info),
    Thread { function: u64, argument: u64 },
}

/// Like every other deadline, it is left out of fingerprints.
#[derive(Clone, Copy)]
struct Due(Time);

impl Hash for Due {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Timer {
    pub fn new(clock: Clock, notice: Notice) -> Timer {
        let interval = Duration::ZERO;
        Timer { clock, notice, interval, due: None, is_signalled: false, overruns: 0 }
    }

    /// Zero if it will not expire again.
    pub fn time_left(mut self, call: &mut Call<'_>) -> Duration {
        if self.due.is_none() {
            return Duration::ZERO;
        }
        let now = call.read_clock();
        if self.wake_up().is_none() {
            self.skip_to(now);
        }
        self.due
            .map_or(Duration::ZERO, |due| due.0.saturating_sub(now).max(Duration::from_nanos(1)))
    }

    /// When the agent must act.
    fn wake_up(&self) -> Option<Time> {
        let is_silent = self.is_signalled || matches!(self.notice, Notice::None);
        self.due.filter(|_| !is_silent).map(|due| due.0)
    }

    /// Passes over the expiries up to `now`, and counts them.
    fn skip_to(&mut self, now: Time) -> u64 {
        let Some(late) = self.due.and_then(|due| now.checked_sub(due.0)) else { return 0 };
        let (late, interval) = (late.as_nanos(), self.interval.as_nanos());
        let into_period = late.checked_rem(interval).map(|part| Duration::from_nanos(part as u64));
        self.due = into_period.map(|part| Due((now - part).saturating_add(self.interval)));
        (late.checked_div(interval).unwrap_or(0) + 1).min(MAX_OVERRUNS.into()) as u64
    }
}

/// Setting a timer is ordered before its expiry. No object lies at these addresses.
fn setting(id: TimerId) -> SyncKey {
    SyncKey(1 << 60 | id, 1)
}

/// Arms a timer that exists, or disarms it.
pub(super) fn set(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: TimerId,
    due: Option<Time>,
    interval: Duration,
) -> Result<()> {
    let timers = &mut posix.signals.timers;
    timers.all.update(&id, |timer| {
        (timer.due, timer.overruns) = (due.map(Due), 0);
        timer.interval = if due.is_some() { interval } else { Duration::ZERO };
    });
    if due.is_some() {
        call.synchronise(SyncEvent::Release(setting(id)));
        start_agent(posix, call)?;
    }
    call.wake(CHANGE);
    Ok(())
}

pub(super) fn start_agent(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    if !std::mem::replace(&mut posix.signals.timers.has_agent, true) {
        agent::spawn(call, AGENT, 0)?;
    }
    Ok(())
}

pub(super) fn delete(posix: &mut Posix, call: &mut Call<'_>, id: TimerId) {
    posix.signals.timers.all.remove(&id);
    call.wake(CHANGE);
}

/// The timer's signal is no longer pending. Returns how many expiries it stood for beside its own.
pub(super) fn note_taken(posix: &mut Posix, call: &mut Call<'_>, id: TimerId) -> u64 {
    let now = call.now();
    call.wake(CHANGE);
    let rearm = |timer: &mut Timer| {
        timer.is_signalled = false;
        if !timer.interval.is_zero() {
            timer.overruns = (timer.overruns + timer.skip_to(now)).min(MAX_OVERRUNS);
        }
        timer.overruns
    };
    posix.signals.timers.all.update(&id, rearm).unwrap_or(0)
}

fn next_due(posix: &Posix) -> Option<(Time, TimerId)> {
    let timers = posix.signals.timers.all.iter();
    timers.filter_map(|(&id, timer)| Some((timer.wake_up()?, id))).min()
}

fn keep_time(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if let Some((_, id)) = next_due(posix).filter(|_| call.timed_out()) {
        expire(posix, call, id)?;
    }
    Err(Stop::Wait(Wait { key: CHANGE, deadline: next_due(posix).map(|next| next.0) }))
}

fn expire(posix: &mut Posix, call: &mut Call<'_>, id: TimerId) -> Result<()> {
    call.synchronise(SyncEvent::Acquire(setting(id)));
    let mut timer = posix.signals.timers.all[&id];
    timer.overruns = timer.skip_to(call.now()).saturating_sub(1);
    match timer.notice {
        Notice::Signal(target, info) => {
            let info = Info { timer: Some(id), ..info };
            timer.is_signalled = pending::send(posix, call, target, info)?;
        }
        Notice::Thread { function, argument } => {
            threads::spawn_detached(posix, call, function, argument)?;
        }
        Notice::None => {}
    }
    posix.signals.timers.all.insert(id, timer);
    Ok(())
}
