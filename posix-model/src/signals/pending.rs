//! Signals between being sent and being taken. Sending one is ordered before taking it.

use forebode_engine::{Call, SyncEvent, SyncKey, ThreadId, ViolationKind, WaitKey};

use super::actions::Disposition;
use super::set::{SIGCHLD, SIGPIPE, Signal};
use super::{Interruption, Signals, timers};
use crate::call_ext::CallExt;
use crate::errno::EAGAIN;
use crate::family::ProcessId;
use crate::posix::Posix;
use crate::system::USER_ID;
use crate::table::{Result, require};

/// Woken whenever a signal becomes pending.
pub(crate) const ARRIVAL: WaitKey = WaitKey::Channel(u64::MAX);
/// How often one real-time signal can be pending.
pub(crate) const MAX_QUEUED: usize = 1024;

pub(super) const SI_USER: i32 = 0;
pub(super) const SI_KERNEL: i32 = 128;
pub(super) const SI_QUEUE: i32 = -1;
pub(super) const SI_TIMER: i32 = -2;
pub(super) const SI_TKILL: i32 = -6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Target {
    Process,
    Thread(ThreadId),
}

/// What a `siginfo_t` tells.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Info {
    pub signal: Signal,
    pub code: i32,
    pub value: u64,
    pub(super) timer: Option<timers::TimerId>,
    pub(super) overruns: u64,
    pub(super) sender: Option<ThreadId>,
    /// The process that has sent it, or the child that it tells of.
    pub process: ProcessId,
}

impl Info {
    pub const WORDS: usize = 16;

    pub(super) fn new(signal: Signal, code: i32) -> Info {
        Info {
            signal,
            code,
            value: 0,
            timer: None,
            overruns: 0,
            sender: None,
            process: ProcessId::FIRST,
        }
    }

    /// The `SIGCHLD` that tells of a child's end.
    pub fn of_child(process: ProcessId, (code, value): (i32, u64)) -> Info {
        Info { process, value, ..Info::new(SIGCHLD, code) }
    }

    /// Whether it has a process to name.
    pub fn is_from_process(self) -> bool {
        !matches!(self.code, SI_TIMER | SI_KERNEL)
    }

    pub fn words(self) -> [u64; Info::WORDS] {
        let origin = match self.code {
            SI_TIMER => self.overruns << 32,
            SI_KERNEL => 0,
            _ => self.process.0 | USER_ID << 32,
        };
        let mut words = [0; Info::WORDS];
        let code = u64::from(self.code as u32);
        words[..4].copy_from_slice(&[self.signal.number(), code, origin, self.value]);
        words
    }

    pub(super) fn store_if_wanted(self, call: &mut Call<'_>, address: u64) -> Result<()> {
        if address == 0 { Ok(()) } else { Ok(call.store_words(address, &self.words())?) }
    }
}

impl Signals {
    pub(super) fn pending_for(&self, thread: ThreadId) -> u64 {
        self.pending_at(Target::Process) | self.pending_at(Target::Thread(thread))
    }

    fn pending_at(&self, target: Target) -> u64 {
        let keys = self.pending.keys().filter(|key| key.0 == target);
        keys.fold(0, |set, (_, signal)| set | signal.bit())
    }

    /// The threads that could take a signal now. Linux prefers the first, which is `main`.
    fn takers(&self, target: Target, signal: Signal) -> Vec<ThreadId> {
        let open = self.receivers.iter().filter(|(_, r)| (!r.mask | r.awaited) & signal.bit() != 0);
        let threads = open.map(|(&thread, _)| thread);
        threads.filter(|&t| target == Target::Process || target == Target::Thread(t)).collect()
    }
}

/// No object lies at these addresses.
fn channel(target: Target, signal: Signal) -> SyncKey {
    let queue = match target {
        Target::Process => 0,
        Target::Thread(thread) => u64::from(thread.0) + 1,
    };
    SyncKey(queue << 7 | signal.number(), 0)
}

/// Returns whether the signal is pending because of this call.
pub(super) fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    target: Target,
    info: Info,
) -> Result<bool> {
    send_to(&mut posix.signals, call, target, Info { process: posix.process.id, ..info }, true)
}

/// The same for any process. Another than the caller's own ends only once it takes the signal.
pub(super) fn send_to(
    signals: &mut Signals,
    call: &mut Call<'_>,
    target: Target,
    info: Info,
    is_own: bool,
) -> Result<bool> {
    let signal = info.signal;
    if matches!(target, Target::Thread(thread) if !signals.receivers.contains_key(&thread)) {
        return Ok(false);
    }
    let takers = signals.takers(target, signal);
    let taker = takers.get(call.choose(takers.len())).copied();
    let catcher = taker.filter(|taker| signals.receivers[taker].awaited & signal.bit() == 0);
    match signals.disposition(signal) {
        Disposition::Ignore if catcher.is_some() => return Ok(false),
        Disposition::End(ending) if catcher.is_some() && is_own => {
            // A filter is meant to end so, but a program that does in only some schedules has crashed.
            if signal == SIGPIPE {
                call.lapse(ViolationKind::FatalSignal, || "`SIGPIPE` ends the process".to_owned())?;
            }
            return Err(ending);
        }
        _ => {}
    }
    let mut queue = signals.pending.get(&(target, signal)).cloned().unwrap_or_default();
    require(queue.len() < MAX_QUEUED || info.timer.is_some(), EAGAIN)?;
    call.synchronise(SyncEvent::Release(channel(target, signal)));
    let is_new = queue.is_empty() || signal.queues() || info.code == SI_TIMER;
    if is_new {
        queue.push(Info { sender: Some(call.thread()), ..info });
        signals.pending.insert((target, signal), queue);
    }
    if let Some(catcher) = catcher {
        interrupt(signals, call, catcher);
    }
    call.wake(ARRIVAL);
    Ok(is_new)
}

fn interrupt(signals: &mut Signals, call: &mut Call<'_>, thread: ThreadId) {
    if let Some(wait) = call.wait_of(thread).filter(|_| thread != call.thread()) {
        let left = wait.deadline.unwrap_or_default().saturating_sub(call.now());
        signals.receivers.update(&thread, |r| r.cut_short = Some(Interruption::of_wait(left)));
    }
    call.interrupt(thread);
}

/// Finds other threads for those of the process's signals that the caller no longer takes.
pub(super) fn hand_over(posix: &mut Posix, call: &mut Call<'_>, refused: u64) {
    if posix.signals.pending.is_empty() {
        return;
    }
    for signal in Signal::all_in(refused & posix.signals.pending_at(Target::Process)) {
        let takers = posix.signals.takers(Target::Process, signal);
        if let Some(&taker) = takers.get(call.choose(takers.len()))
            && posix.signals.receivers[&taker].awaited & signal.bit() == 0
        {
            interrupt(&mut posix.signals, call, taker);
        }
    }
}

pub(crate) fn is_pending(posix: &Posix, call: &Call<'_>, set: u64) -> bool {
    !posix.signals.pending.is_empty() && posix.signals.pending_for(call.thread()) & set != 0
}

pub(crate) fn is_deliverable(posix: &Posix, call: &Call<'_>) -> bool {
    is_pending(posix, call, !posix.signals.own(call).mask)
}

/// The next signal of `set` for the calling thread: its own before the process's, lowest first.
pub(crate) fn take(posix: &mut Posix, call: &mut Call<'_>, set: u64) -> Option<Info> {
    let signals = &mut posix.signals;
    let lowest = |target| Some((target, Signal::all_in(signals.pending_at(target) & set).next()?));
    let key = lowest(Target::Thread(call.thread())).or_else(|| lowest(Target::Process))?;
    let mut info = signals.pending.update(&key, |queue| queue.remove(0))?;
    call.synchronise(SyncEvent::Acquire(channel(key.0, key.1)));
    if signals.pending[&key].is_empty() {
        signals.pending.remove(&key);
        call.synchronise(SyncEvent::Reset(channel(key.0, key.1)));
    }
    if let Some(timer) = info.timer {
        info.overruns = timers::note_taken(posix, call, timer);
    }
    Some(info)
}

/// Drops a signal that has come to be ignored, wherever it is pending.
pub(super) fn discard(posix: &mut Posix, call: &mut Call<'_>, signal: Signal) {
    let keys: Vec<_> = posix.signals.pending.keys().filter(|k| k.1 == signal).copied().collect();
    for key in keys {
        call.synchronise(SyncEvent::Reset(channel(key.0, key.1)));
        let queue = posix.signals.pending.remove(&key).unwrap_or_default();
        for timer in queue.iter().filter_map(|info| info.timer) {
            timers::note_taken(posix, call, timer);
        }
    }
}
