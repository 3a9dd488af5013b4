//! What the program wants done about each signal.

use forebode_engine::{Call, SyncEvent, SyncKey};

use super::Signals;
use super::set::{SIGCHLD, Signal};
use crate::table::Stop;

const SIG_DFL: u64 = 0;
pub(super) const SIG_IGN: u64 = 1;

const SA_NOCLDWAIT: u32 = 2;
pub(super) const SA_SIGINFO: u32 = 4;
pub(super) const SA_ONSTACK: u32 = 0x0800_0000;
pub(super) const SA_RESTART: u32 = 0x1000_0000;
pub(super) const SA_NODEFER: u32 = 0x4000_0000;
pub(super) const SA_RESETHAND: u32 = 0x8000_0000;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Action {
    pub handler: u64,
    pub mask: u64,
    pub flags: u32,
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
    pub(super) fn action(&self, signal: Signal) -> Action {
        self.actions.get(&signal).copied().unwrap_or_default()
    }

    pub(super) fn set_action(&mut self, signal: Signal, action: Action) {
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
pub(super) fn installation(signal: Signal) -> SyncKey {
    SyncKey(signal.number(), 1)
}
