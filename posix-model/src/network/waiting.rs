//! Blocking on descriptors, and waking those whom an event concerns.

use std::sync::Arc;
use std::time::Duration;

use forebode_engine::{Call, ThreadId, Time, Wait, WaitKey};

use super::channel::{Channel, events};
use super::{Network, clients, epoll, signal_reader, timer};
use crate::errno::EAGAIN;
use crate::posix::Posix;
use crate::signals;
use crate::table::{Result, Stop};

/// Bits of a call's phase: it has a deadline, and it has moved the bytes that it has saved.
const TIMED: u32 = 1;
const UNDER_WAY: u32 = 2;

/// An entry may outlive its wait, which costs a needless wake-up at worst.
#[derive(Clone, Default)]
pub(super) struct Waiters {
    watches: im::OrdMap<ThreadId, Watch>,
    /// Kept here so that a timeout neither restarts with each attempt nor counts as a change.
    deadlines: im::OrdMap<ThreadId, Time>,
}

#[derive(Clone)]
struct Watch {
    key: WaitKey,
    events: Arc<[(Channel, u32)]>,
}

/// Blocks until one of the events happens, or returns if the call has waited for `timeout`.
pub(super) fn wait(
    posix: &mut Posix,
    call: &mut Call<'_>,
    watched: &[(Channel, u32)],
    timeout: Option<Duration>,
) -> Result<()> {
    clients::note_wait(posix, call, watched)?;
    let (network, thread) = (&mut posix.network, call.thread());
    let expiry = timer::next_expiry(network, watched);
    let deadline = match timeout.map(|timeout| time_left(network, call, timeout)) {
        Some(Duration::ZERO) => {
            // A loop that only looks at a timer must bring it closer.
            expiry.inspect(|_| _ = call.read_clock());
            return Ok(());
        }
        left => left.map(|left| call.now().saturating_add(left)),
    };
    if let Some(deadline) = deadline {
        network.waiters.0.deadlines.insert(thread, deadline);
        call.remember(call.phase() | TIMED, call.saved());
    }
    let key = match signal_reader::is_among(network, watched) {
        true => signals::ARRIVAL,
        false => WaitKey::Channel(1 << 62 | u64::from(thread.0)),
    };
    network.waiters.0.watches.insert(thread, Watch { key, events: watched.into() });
    Err(Stop::Wait(Wait { key, deadline: deadline.into_iter().chain(expiry).min() }))
}

/// For a call that fails with `EAGAIN` when its time is up.
pub(super) fn wait_for<T>(
    posix: &mut Posix,
    call: &mut Call<'_>,
    channel: Channel,
    wanted: u32,
    timeout: Option<Duration>,
) -> Result<T> {
    wait(posix, call, &[(channel, wanted)], timeout)?;
    Err(EAGAIN.into())
}

/// What is left of the `timeout` that the call began with.
pub(super) fn time_left(network: &Network, call: &Call<'_>, timeout: Duration) -> Duration {
    let deadline = network.waiters.0.deadlines.get(&call.thread());
    let deadline = deadline.filter(|_| call.phase() & TIMED != 0);
    deadline.map_or(timeout, |deadline| deadline.saturating_sub(call.now()))
}

/// How many bytes earlier attempts of this call have moved.
pub(super) fn progress(call: &Call<'_>) -> u64 {
    if call.phase() & UNDER_WAY == 0 { 0 } else { call.saved() }
}

/// The result of a call that has moved `done` bytes and then met `stop`. An error or a signal
/// only cuts it short.
pub(super) fn stop_after(call: &mut Call<'_>, done: u64, stop: Stop) -> Result<u64> {
    match stop {
        _ if done == 0 => Err(stop),
        Stop::Error(_) => Ok(done),
        Stop::Wait(_) if call.interruption() != 0 => Ok(done),
        _ => {
            call.remember(call.phase() | UNDER_WAY, done);
            Err(stop)
        }
    }
}

/// Timers and signals tell no channel when they come, so a call that polls looks at them first.
pub(super) fn refresh(posix: &mut Posix, call: &mut Call<'_>) {
    timer::expire(&mut posix.network, call);
    signal_reader::refresh(posix, call);
}

/// A channel has changed. `happened` has the events that this brought about, if any.
pub(super) fn notify(network: &mut Network, call: &mut Call<'_>, channel: Channel, happened: u32) {
    if happened != 0 {
        wake(network, call, channel, happened);
    }
    epoll::update(network, call, channel, happened);
}

pub(super) fn wake(network: &mut Network, call: &mut Call<'_>, channel: Channel, happened: u32) {
    let is_concerned = |&(own, wanted): &(Channel, u32)| {
        own == channel && (wanted | events::ALWAYS) & happened != 0
    };
    let watches = &mut network.waiters.0.watches;
    let concerned = watches.iter().filter(|(_, watch)| watch.events.iter().any(is_concerned));
    for thread in concerned.map(|(&thread, _)| thread).collect::<Vec<_>>() {
        watches.remove(&thread).inspect(|watch| call.wake(watch.key));
    }
}

/// Makes all who wait for a channel, even by way of an epoll instance, work out their waits anew.
pub(super) fn rouse(network: &mut Network, call: &mut Call<'_>, channel: Channel) {
    for channel in epoll::with_containers(network, channel) {
        wake(network, call, channel, events::ALL);
    }
}

/// Whether a wait for `watched` is one for `channel`, directly or not.
pub(super) fn covers(network: &Network, watched: &[(Channel, u32)], channel: Channel) -> bool {
    let channels = epoll::with_containers(network, channel);
    watched.iter().any(|(own, _)| channels.contains(own))
}
