//! The calls that say what is to be done about a signal.

use forebode_engine::{Call, SyncEvent};

use super::actions::{
    Action, Disposition, SA_NODEFER, SA_RESETHAND, SA_RESTART, SIG_IGN, installation,
};
use super::set::{BLOCKABLE, Signal};
use super::{masks, pending};
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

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

const SIG_HOLD: u64 = 2;
const SIG_ERR: u64 = u64::MAX;

/// Offsets into a `struct sigaction`.
const MASK: u64 = 8;
const FLAGS: u64 = 136;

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
