//! `timerfd`. Nothing happens when a timer's time comes: those who wait for it have that time as
//! their deadline, and whoever looks next finds it expired.

use std::time::Duration;

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Time};

use super::channel::{self, Channel, Mode, events};
use super::ticket::Ticket;
use super::waiting::{self, notify, wait_for};
use super::{Network, Unhashed};
use crate::call_ext::{CallExt, bytes_of_words};
use crate::errno::EINVAL;
use crate::files::Target;
use crate::files::flags::O_RDWR;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};
use crate::time::Clock;

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("timerfd_create", create),
    ordered("timerfd_settime", set),
    ordered("timerfd_gettime", |posix, call| {
        let (id, result) = (argument(posix, call)?, call.word(1));
        tell(call, &posix.network.timers[id], result).and(returns(0))
    }),
];

#[derive(Clone, Hash)]
pub(super) struct Timer {
    is_monotonic: bool,
    /// The first expiry that has not been read, and the call that armed the timer.
    setting: Option<(Unhashed<Time>, Ticket)>,
    interval: Duration,
    has_expired: bool,
}

impl Timer {
    pub fn readiness(&self) -> u32 {
        if self.has_expired { events::IN } else { 0 }
    }

    pub fn observe(&self, call: &mut Call<'_>) {
        self.setting.inspect(|(_, ticket)| ticket.acquire(call));
    }

    fn pending_expiry(&self) -> Option<Time> {
        self.setting.filter(|_| !self.has_expired).map(|(expiry, _)| expiry.0)
    }

    /// How often it has expired by `now`, and when it next will.
    fn progress_at(&self, now: Time) -> (u64, Option<Time>) {
        let Some((Unhashed(first), _)) = self.setting else { return (0, None) };
        let Some(late) = now.checked_sub(first) else { return (0, Some(first)) };
        let (late, interval) = (late.as_nanos(), self.interval.as_nanos());
        let Some(rounds) = late.checked_div(interval) else { return (1, None) };
        (
            rounds as u64 + 1,
            Some(now.saturating_add(Duration::from_nanos_u128(interval - late % interval))),
        )
    }
}

/// Marks the timers whose time has come.
pub(super) fn expire(network: &mut Network, call: &mut Call<'_>) {
    let now = call.now();
    for id in
        network.timers.ids_where(|timer| timer.pending_expiry().is_some_and(|time| time <= now))
    {
        network.timers.edit(id, |timer| timer.has_expired = true);
        notify(network, call, Channel::Timer(id), events::IN);
    }
}

pub(super) fn next_expiry(network: &Network, watched: &[(Channel, u32)]) -> Option<Time> {
    let pending =
        network.timers.iter().filter_map(|(id, timer)| Some((id, timer.pending_expiry()?)));
    let awaited = pending.filter(|&(id, _)| waiting::covers(network, watched, Channel::Timer(id)));
    awaited.map(|(_, expiry)| expiry).min()
}

fn create(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const CLOCK_BOOTTIME: i32 = 7;
    let (clock, flags) = (call.int(0), call.int(1));
    require(matches!(clock, 0 | 1 | CLOCK_BOOTTIME), EINVAL)?;
    let timer = Timer {
        is_monotonic: clock != 0,
        setting: None,
        interval: Duration::ZERO,
        has_expired: false,
    };
    returns(channel::open(posix, O_RDWR, flags, |network| {
        Channel::Timer(network.timers.add(timer))
    })?)
}

fn argument(posix: &Posix, call: &mut Call<'_>) -> Result<u32> {
    match posix.descriptors.get(call.int(0))?.target {
        Target::Channel(Channel::Timer(id)) => Ok(id),
        _ => Err(EINVAL.into()),
    }
}

/// A `timespec`, or a `timeval` if its fraction counts `unit`s of 1000 nanoseconds.
pub(super) fn read_duration(call: &mut Call<'_>, at: u64, unit: u64) -> Result<Duration> {
    let (seconds, fraction) = (call.load_word(at, 8)?, call.load_word(at + 8, 8)?);
    let nanoseconds = fraction.saturating_mul(unit);
    // `select` takes microseconds that add up to seconds.
    let most = if unit == 1 { 999_999_999 } else { i64::MAX as u64 };
    require(seconds as i64 >= 0 && nanoseconds <= most, EINVAL)?;
    Ok(Duration::from_secs(seconds) + Duration::from_nanos(nanoseconds))
}

fn tell(call: &mut Call<'_>, timer: &Timer, result: u64) -> Result<()> {
    let now = call.read_clock();
    let left = timer.progress_at(now).1.map_or(Duration::ZERO, |next| next - now);
    let words = [timer.interval, left].map(|time| [time.as_secs(), time.subsec_nanos().into()]);
    Ok(call.store_words(result, words.as_flattened())?)
}

fn set(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const ABSOLUTE: i32 = 1;
    const CANCEL_ON_SET: i32 = 2;
    let (id, flags, new, old) = (argument(posix, call)?, call.int(1), call.word(2), call.word(3));
    require(flags & !(ABSOLUTE | CANCEL_ON_SET) == 0, EINVAL)?;
    let (interval, value) = (read_duration(call, new, 1)?, read_duration(call, new + 16, 1)?);
    let network = &mut posix.network;
    let timer = &network.timers[id];
    if old != 0 {
        tell(call, timer, old)?;
    }
    timer.setting.inspect(|(_, ticket)| ticket.discard(call));
    let clock = if timer.is_monotonic { Clock::Monotonic } else { Clock::Real };
    let expiry = if flags & ABSOLUTE == 0 {
        call.now().saturating_add(value)
    } else {
        clock.instant(value, call)
    };
    let setting = (!value.is_zero()).then(|| (Unhashed(expiry), Ticket::issue(network, call)));
    restart(network, call, id, setting, interval);
    returns(0)
}

fn restart(
    network: &mut Network,
    call: &mut Call<'_>,
    id: u32,
    setting: Option<(Unhashed<Time>, Ticket)>,
    interval: Duration,
) {
    network
        .timers
        .edit(id, |timer| *timer = Timer { setting, interval, has_expired: false, ..*timer });
    notify(network, call, Channel::Timer(id), 0);
    waiting::rouse(network, call, Channel::Timer(id));
}

pub(super) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: u32,
    size: u64,
    mode: Mode,
) -> Result<Bytes> {
    require(size >= 8, EINVAL)?;
    let network = &mut posix.network;
    expire(network, call);
    let timer = &network.timers[id];
    let Some((Unhashed(first), ticket)) = timer.setting.filter(|_| timer.has_expired) else {
        return wait_for(posix, call, Channel::Timer(id), events::IN, mode.timeout(None));
    };
    ticket.acquire(call);
    let now = if timer.interval.is_zero() { first } else { call.read_clock().max(first) };
    let ((count, next), interval) = (timer.progress_at(now), timer.interval);
    if next.is_none() {
        ticket.discard(call);
    }
    restart(network, call, id, next.map(|next| (Unhashed(next), ticket)), interval);
    Ok(bytes_of_words(&[count]))
}
