//! Signals, as Linux has them.
//!
//! Sending one queues it and interrupts a thread that can take it. That thread then calls
//! `Program::INTERRUPT`, which runs the handlers. Faults raise no signals: they stay violations.

mod action_calls;
mod actions;
mod delivery;
mod frames;
mod masks;
mod pending;
mod reentry;
mod senders;
mod set;
mod stacks;
mod timer_calls;
mod timers;
mod waiting;

pub(crate) use delivery::{Interruption, abort, is_in_any_handler};
use forebode_engine::{Call, ThreadId};
pub(crate) use masks::{restore_context, restore_mask_after_wait, save_context, wait_with_mask};
pub(crate) use pending::{ARRIVAL, Info, MAX_QUEUED, is_deliverable, is_pending, take};
pub(crate) use reentry::LibraryLock;
pub(crate) use senders::{raise_in_caller, tell_of_child};
pub(crate) use set::{SIGPIPE, Signal};

use crate::digest_map::DigestMap;
use crate::posix::Posix;
use crate::table::{Function, Result};

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    action_calls::FUNCTIONS,
    delivery::FUNCTIONS,
    masks::FUNCTIONS,
    senders::FUNCTIONS,
    set::FUNCTIONS,
    stacks::FUNCTIONS,
    timer_calls::FUNCTIONS,
    timers::FUNCTIONS,
    waiting::FUNCTIONS,
];

/// Those that can interrupt a thread.
pub(crate) const SENDING: &[&[Function]] =
    &[delivery::FUNCTIONS, senders::FUNCTIONS, timers::FUNCTIONS];

#[derive(Clone, Default, Hash)]
pub(crate) struct Signals {
    /// Only those that differ from the default.
    actions: DigestMap<Signal, actions::Action>,
    /// The program's threads that have not ended.
    receivers: DigestMap<ThreadId, Receiver>,
    /// Oldest first, and never empty.
    pending: DigestMap<(pending::Target, Signal), Vec<Info>>,
    /// The usual masks of the threads that wait under another.
    usual_masks: DigestMap<ThreadId, u64>,
    timers: timers::Timers,
    pub history: History,
}

/// It changes no answer, so fingerprints leave it out.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// Whether a handler has run for a signal that its thread did not send itself.
    pub has_interrupted: bool,
}

impl std::hash::Hash for History {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Default, Hash)]
struct Receiver {
    mask: u64,
    /// What it waits for in `sigwait`.
    awaited: u64,
    alternate_stack: Option<stacks::Stack>,
    /// The handlers that it is in, outermost first.
    handlers: Vec<frames::Frame>,
    /// Room for what handlers are told, by depth. It is kept, so that states can repeat.
    records: Vec<u64>,
    /// Set from when a signal ends a wait until the thread notices.
    cut_short: Option<Interruption>,
}

impl Signals {
    /// An agent takes no signals.
    fn own(&self, call: &Call<'_>) -> &Receiver {
        const DEAF: &Receiver = &Receiver {
            mask: u64::MAX,
            awaited: 0,
            alternate_stack: None,
            handlers: Vec::new(),
            records: Vec::new(),
            cut_short: None,
        };
        self.receivers.get(&call.thread()).unwrap_or(DEAF)
    }

    fn update_own<R>(
        &mut self,
        call: &Call<'_>,
        change: impl FnOnce(&mut Receiver) -> R,
    ) -> Option<R> {
        self.receivers.update(&call.thread(), change)
    }

    /// Those of a child process, whose one `thread` is a copy of the caller.
    pub fn for_child(&self, call: &Call<'_>, thread: ThreadId) -> Signals {
        let mut signals = Signals { actions: self.actions.clone(), ..Signals::default() };
        signals.receivers.insert(thread, self.own(call).clone());
        signals
    }

    /// Those of a new program. It keeps the caller's mask, what is ignored or pending for the
    /// process, and the interval timers.
    pub fn after_exec(&self, call: &Call<'_>, main: ThreadId) -> Signals {
        let mut signals = Signals { timers: self.timers.after_exec(), ..self.clone() };
        signals.actions.remove_where(|&signal| !self.is_set_to_ignore(signal));
        signals.pending.remove_where(|key| key.0 != pending::Target::Process);
        (signals.receivers, signals.usual_masks) = Default::default();
        signals
            .receivers
            .insert(main, Receiver { mask: self.own(call).mask, ..Receiver::default() });
        signals
    }

    /// Whether this is one of the process's threads, and has not ended.
    pub fn has_thread(&self, thread: ThreadId) -> bool {
        self.receivers.contains_key(&thread)
    }

    /// How many agents serve its timers.
    pub fn agent_count(&self) -> usize {
        self.timers.has_agent.into()
    }

    /// It inherits the caller's mask.
    pub fn add_thread(&mut self, call: &Call<'_>, thread: ThreadId) {
        let mask = self.own(call).mask & set::BLOCKABLE;
        self.receivers.insert(thread, Receiver { mask, ..Receiver::default() });
    }
}

/// The caller is the main thread of a program that starts.
pub(crate) fn begin_program(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    if !posix.signals.has_thread(call.thread()) {
        posix.signals.receivers.insert(call.thread(), Receiver::default());
    }
    if posix.signals.timers.all.is_empty() { Ok(()) } else { timers::start_agent(posix, call) }
}

/// The calling thread ends. What was sent to it alone is lost.
pub(crate) fn remove_thread(posix: &mut Posix, call: &mut Call<'_>) {
    let thread = call.thread();
    posix.signals.receivers.remove(&thread);
    posix.signals.pending.remove_where(|key| key.0 == pending::Target::Thread(thread));
    pending::hand_over(posix, call, u64::MAX);
}
