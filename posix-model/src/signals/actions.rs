//! What the program wants done about each signal.

use forebode_engine::{Call, SyncEvent, SyncKey};

use super::set::{BLOCKABLE, SIGCHLD, Signal};
use super::{Signals, masks, pending};
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("sigaction __sigaction", sigaction),
    ordered("signal bsd_signal ssignal", |posix, call| signal(posix, call, SA_RESTART)),
    ordered("sysv_signal __sysv_signal", |posix, call| {
        signal(posix, call, SA_RESETHAND | SA_NODEFER)
    }),
    ordered("sigset", sigset),
    ordered("sigignore", |posix, call| {
        let signal = Signal::argument(call, 0)?;
        install(posix, call, signal, Action { handler: SIG_IGN, ..Action::default() })?;
        returns(0)
    }),
    ordered("siginterrupt", siginterrupt),
];

const SIG_DFL: u64 = 0;
const SIG_IGN: u64 = 1;
const SIG_HOLD: u64 = 2;
const SIG_ERR: u64 = u64::MAX;

const SA_NOCLDWAIT: u32 = 2;
pub(super) const SA_SIGINFO: u32 = 4;
pub(super) const SA_ONSTACK: u32 = 0x0800_0000;
pub(super) const SA_RESTART: u32 = 0x1000_0000;
pub(super) const SA_NODEFER: u32 = 0x4000_0000;
const SA_RESETHAND: u32 = 0x8000_0000;

/// Offsets into a `struct sigaction`.
const MASK: u64 = 8;
const FLAGS: u64 = 136;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Action {
    pub handler: u64,
    pub mask: u64,
    flags: u32,
}

/// What taking a signal comes to.
pub(super) enum Disposition {
    Ignore,
    End(Stop),
    Catch(Action),
}

impl Action {
    pub fn has(self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

impl Signals {
    fn action(&self, signal: Signal) -> Action {
        self.actions.get(&signal).copied().unwrap_or_default()
    }

    fn set_action(&mut self, signal: Signal, action: Action) {
        match action == Action::default() {
            true => _ = self.actions.remove(&signal),
            false => self.actions.insert(signal, action),
        }
    }

    pub(super) fn disposition(&self, signal: Signal) -> Disposition {
        let action = self.action(signal);
        match action.handler {
            SIG_DFL => signal.default_ending().map_or(Disposition::Ignore, Disposition::End),
            SIG_IGN => Disposition::Ignore,
            _ => Disposition::Catch(action),
        }
    }

    pub(super) fn is_set_to_ignore(&self, signal: Signal) -> bool {
        self.action(signal).handler == SIG_IGN
    }

    /// Whether a child that has ended stays until the process waits for it.
    pub(super) fn keeps_children(&self) -> bool {
        !self.is_set_to_ignore(SIGCHLD) && !self.action(SIGCHLD).has(SA_NOCLDWAIT)
    }

    /// The signal's handler is about to run.
    pub(super) fn note_caught(&mut self, call: &mut Call<'_>, signal: Signal) {
        call.synchronise(SyncEvent::Acquire(installation(signal)));
        let action = self.action(signal);
        if action.has(SA_RESETHAND) {
            self.set_action(signal, Action { handler: SIG_DFL, ..action });
        }
    }
}

/// A handler cannot run before it is installed. No object lies at these addresses.
fn installation(signal: Signal) -> SyncKey {
    SyncKey(signal.number(), 1)
}

/// Returns the action that it replaces.
fn install(posix: &mut Posix, call: &mut Call<'_>, signal: Signal, new: Action) -> Result<Action> {
    require(signal.bit() & BLOCKABLE != 0, EINVAL)?;
    let old = posix.signals.action(signal);
    posix.signals.set_action(signal, Action { mask: new.mask & BLOCKABLE, ..new });
    match posix.signals.disposition(signal) {
        Disposition::Ignore => pending::discard(posix, call, signal),
        Disposition::Catch(_) => call.synchronise(SyncEvent::Release(installation(signal))),
        Disposition::End(_) => {}
    }
    Ok(old)
}

fn sigaction(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (signal, [_, new, wanted]) = (Signal::argument(call, 0)?, call.words());
    let old = posix.signals.action(signal);
    if new != 0 {
        let action = Action {
            handler: call.load_word(new, 8)?,
            mask: call.load_word(new + MASK, 8)?,
            flags: call.load_word(new + FLAGS, 4)? as u32,
        };
        install(posix, call, signal, action)?;
    }
    if wanted != 0 {
        call.store_words(wanted, &[old.handler, old.mask])?;
        call.store_words(wanted + FLAGS, &[old.flags.into(), 0])?;
    }
    returns(0)
}

fn signal(posix: &mut Posix, call: &mut Call<'_>, flags: u32) -> Outcome {
    let (signal, handler) = (Signal::argument(call, 0)?, call.word(1));
    require(handler != SIG_ERR, EINVAL)?;
    let mask = if flags & SA_NODEFER == 0 { signal.bit() } else { 0 };
    returns(install(posix, call, signal, Action { handler, mask, flags })?.handler)
}

fn sigset(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (signal, handler) = (Signal::argument(call, 0)?, call.word(1));
    let (mask, old) = (posix.signals.own(call).mask, posix.signals.action(signal));
    if handler == SIG_HOLD {
        masks::set_mask(posix, call, mask | signal.bit());
    } else {
        install(posix, call, signal, Action { handler, ..Action::default() })?;
        masks::set_mask(posix, call, mask & !signal.bit());
    }
    returns(if mask & signal.bit() != 0 { SIG_HOLD } else { old.handler })
}

fn siginterrupt(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let signal = Signal::argument(call, 0)?;
    let action = posix.signals.action(signal);
    let flags = action.flags & !SA_RESTART | if call.int(1) == 0 { SA_RESTART } else { 0 };
    install(posix, call, signal, Action { flags, ..action }).and(returns(0))
}
