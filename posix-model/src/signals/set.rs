//! Signal numbers, what each does by default, and sets. A set is the first word of a `sigset_t`.

use forebode_engine::{Call, ViolationKind};

use crate::call_ext::{CallExt, terminated};
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, Stop, local, not_modelled, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("sigemptyset", |_, call| write(call, 0, 0).and(returns(0))),
    local("sigfillset", |_, call| write(call, 0, !RESERVED).and(returns(0))),
    local("sigaddset", |_, call| change(call, |set, member| set | member)),
    local("sigdelset", |_, call| change(call, |set, member| set & !member)),
    local("sigismember", |_, call| {
        let member = Signal::new(call.int(1))?.bit();
        returns(u64::from(read(call, 0)? & member != 0))
    }),
    local("sigisemptyset", |_, call| returns(u64::from(read(call, 0)? == 0))),
    local("sigandset", |_, call| combine(call, |left, right| left & right)),
    local("sigorset", |_, call| combine(call, |left, right| left | right)),
    local("__libc_current_sigrtmin", |_, _| returns(u64::from(SIGRTMIN.0))),
    local("__libc_current_sigrtmax", |_, _| returns(u64::from(COUNT))),
    local("strsignal", strsignal).using(&DESCRIPTIONS),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Signal(u8);

pub(super) const SIGABRT: Signal = Signal(6);
pub(crate) const SIGPIPE: Signal = Signal(13);
pub(super) const SIGALRM: Signal = Signal(14);
pub(super) const SIGVTALRM: Signal = Signal(26);
pub(super) const SIGPROF: Signal = Signal(27);
pub(super) const SIGCHLD: Signal = Signal(17);
const SIGFPE: Signal = Signal(8);
const SIGSEGV: Signal = Signal(11);
const SIGKILL: Signal = Signal(9);
const SIGSTOP: Signal = Signal(19);
const SIGRTMIN: Signal = Signal(34);
const COUNT: u8 = 64;

/// glibc keeps these two for itself.
const RESERVED: u64 = Signal(32).bit() | Signal(33).bit();
/// Also those that can be caught.
pub(super) const BLOCKABLE: u64 = !(RESERVED | SIGKILL.bit() | SIGSTOP.bit());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Nothing,
    End,
    Core,
    Suspend,
}

/// From signal 1 on.
const STANDARD: [(&str, Effect, &str); 31] = [
    ("SIGHUP", Effect::End, "Hangup"),
    ("SIGINT", Effect::End, "Interrupt"),
    ("SIGQUIT", Effect::Core, "Quit"),
    ("SIGILL", Effect::Core, "Illegal instruction"),
    ("SIGTRAP", Effect::Core, "Trace/breakpoint trap"),
    ("SIGABRT", Effect::Core, "Aborted"),
    ("SIGBUS", Effect::Core, "Bus error"),
    ("SIGFPE", Effect::Core, "Floating point exception"),
    ("SIGKILL", Effect::End, "Killed"),
    ("SIGUSR1", Effect::End, "User defined signal 1"),
    ("SIGSEGV", Effect::Core, "Segmentation fault"),
    ("SIGUSR2", Effect::End, "User defined signal 2"),
    ("SIGPIPE", Effect::End, "Broken pipe"),
    ("SIGALRM", Effect::End, "Alarm clock"),
    ("SIGTERM", Effect::End, "Terminated"),
    ("SIGSTKFLT", Effect::End, "Stack fault"),
    ("SIGCHLD", Effect::Nothing, "Child exited"),
    ("SIGCONT", Effect::Nothing, "Continued"),
    ("SIGSTOP", Effect::Suspend, "Stopped (signal)"),
    ("SIGTSTP", Effect::Suspend, "Stopped"),
    ("SIGTTIN", Effect::Suspend, "Stopped (tty input)"),
    ("SIGTTOU", Effect::Suspend, "Stopped (tty output)"),
    ("SIGURG", Effect::Nothing, "Urgent I/O condition"),
    ("SIGXCPU", Effect::Core, "CPU time limit exceeded"),
    ("SIGXFSZ", Effect::Core, "File size limit exceeded"),
    ("SIGVTALRM", Effect::End, "Virtual timer expired"),
    ("SIGPROF", Effect::End, "Profiling timer expired"),
    ("SIGWINCH", Effect::Nothing, "Window changed"),
    ("SIGIO", Effect::End, "I/O possible"),
    ("SIGPWR", Effect::End, "Power failure"),
    ("SIGSYS", Effect::Core, "Bad system call"),
];

const DESCRIPTION_SIZE: u64 = 32;
/// One for each signal, and the first for all other numbers.
const DESCRIPTIONS: Storage =
    Storage::zeroed("strsignal", (COUNT as usize + 1) * DESCRIPTION_SIZE as usize);

impl Signal {
    pub(super) fn new(number: i32) -> Result<Signal> {
        require((1..=COUNT.into()).contains(&number), EINVAL)?;
        Ok(Signal(number as u8))
    }

    /// One that a program may use.
    pub(super) fn argument(call: &mut Call<'_>, index: usize) -> Result<Signal> {
        let signal = Signal::new(call.int(index))?;
        require(signal.bit() & RESERVED == 0, EINVAL)?;
        Ok(signal)
    }

    /// Lowest first.
    pub(super) fn all_in(set: u64) -> impl Iterator<Item = Signal> {
        (1..=COUNT).map(Signal).filter(move |signal| signal.bit() & set != 0)
    }

    pub fn number(self) -> u64 {
        self.0.into()
    }

    pub(super) const fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }

    /// Whether it can be pending more than once.
    pub(super) fn queues(self) -> bool {
        self.standard().is_none()
    }

    fn standard(self) -> Option<(&'static str, Effect, &'static str)> {
        STANDARD.get(usize::from(self.0) - 1).copied()
    }

    /// What stops the process if the signal is neither caught nor ignored, or `None` if it goes on.
    pub(super) fn default_ending(self) -> Option<Stop> {
        match self.standard() {
            Some((_, Effect::Nothing, _)) => None,
            Some((name, Effect::Suspend, _)) => {
                Some(not_modelled(format!("stopping the process with `{name}`")))
            }
            _ => Some(Stop::Killed(self)),
        }
    }

    /// The violation that it is to die of this signal, if that would dump core.
    pub fn as_crash(self) -> Option<(ViolationKind, String)> {
        let kind = if self == SIGABRT { ViolationKind::Abort } else { ViolationKind::FatalSignal };
        let (name, ..) = self.standard().filter(|own| own.1 == Effect::Core)?;
        Some((kind, format!("`{name}` is sent and not caught")))
    }

    /// The signal of which a process would die natively, if it is certain that it would.
    pub fn raised_by(fault: ViolationKind) -> Option<Signal> {
        use ViolationKind::*;
        match fault {
            Abort | AssertionFailure | Panic => Some(SIGABRT),
            NullDereference | ReadOnlyWrite | StackOverflow => Some(SIGSEGV),
            DivisionByZero | DivisionOverflow => Some(SIGFPE),
            _ => None,
        }
    }
}

/// The set that an argument points to.
pub(super) fn read(call: &mut Call<'_>, argument: usize) -> Result<u64> {
    let address = call.word(argument);
    require(address != 0, EINVAL)?;
    Ok(call.load_word(address, 8)?)
}

pub(super) fn write(call: &mut Call<'_>, argument: usize, set: u64) -> Result<()> {
    let address = call.word(argument);
    require(address != 0, EINVAL)?;
    Ok(call.store_words(address, &[set])?)
}

fn change(call: &mut Call<'_>, change: fn(u64, u64) -> u64) -> Outcome {
    let (member, set) = (Signal::argument(call, 1)?.bit(), read(call, 0)?);
    write(call, 0, change(set, member)).and(returns(0))
}

fn combine(call: &mut Call<'_>, combine: fn(u64, u64) -> u64) -> Outcome {
    let set = combine(read(call, 1)?, read(call, 2)?);
    write(call, 0, set).and(returns(0))
}

fn strsignal(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (slot, text) = match Signal::argument(call, 0) {
        Ok(signal) => match signal.standard() {
            Some((.., description)) => (signal.number(), description.to_owned()),
            None => (signal.number(), format!("Real-time signal {}", signal.0 - SIGRTMIN.0)),
        },
        Err(_) => (0, format!("Unknown signal {}", call.int(0))),
    };
    let buffer = DESCRIPTIONS.address(posix) + slot * DESCRIPTION_SIZE;
    call.poke(buffer, &terminated(text.into_bytes()))?;
    returns(buffer)
}
