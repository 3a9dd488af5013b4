//! What a module's table of functions is made of, and what a handler can answer.

use forebode_engine::symbolic::{Bytes, Value};
use forebode_engine::{Call, Fault, Reply, Source, Wait, WaitKey};

use crate::errno::Errno;
use crate::posix::Posix;
use crate::signals;
use crate::storage::Storage;

pub(crate) struct Function {
    /// Separated by spaces.
    names: &'static str,
    pub handler: Handler,
    pub is_scheduling_point: bool,
    pub on_error: OnError,
    pub storage: Option<&'static Storage>,
}

type Handler = fn(&mut Posix, &mut Call<'_>) -> Outcome;

/// How a function tells its caller of a [`Stop::Error`].
#[derive(Clone, Copy)]
pub(crate) enum OnError {
    /// It sets `errno` and returns this.
    SetErrno(u64),
    ReturnCode,
}

/// A function that reaches other threads only through the memory that it accesses.
pub(crate) const fn local(names: &'static str, handler: Handler) -> Function {
    let on_error = OnError::SetErrno(u64::MAX);
    Function { names, handler, is_scheduling_point: false, on_error, storage: None }
}

/// A function whose order among other threads' calls can matter.
pub(crate) const fn ordered(names: &'static str, handler: Handler) -> Function {
    Function { is_scheduling_point: true, ..local(names, handler) }
}

impl Function {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// It fails with zero, not with -1.
    pub const fn or_null(self) -> Function {
        Function { on_error: OnError::SetErrno(0), ..self }
    }

    /// It returns its error and leaves `errno` alone, as pthreads functions do.
    pub const fn or_code(self) -> Function {
        Function { on_error: OnError::ReturnCode, ..self }
    }

    pub const fn using(self, storage: &'static Storage) -> Function {
        Function { storage: Some(storage), ..self }
    }
}

/// Why a handler did not get to its end.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The run ends.
    Fault(Fault),
    /// The call fails, and the program goes on.
    Error(Errno),
    /// The call is entered again later.
    Wait(Wait),
    /// This signal ends the process.
    Killed(signals::Signal),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

impl From<Errno> for Stop {
    fn from(errno: Errno) -> Stop {
        Stop::Error(errno)
    }
}

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;
pub(crate) type Outcome = Result<Reply>;

pub(crate) fn returns(result: impl Into<Value>) -> Outcome {
    Ok(Reply::Return(result.into()))
}

/// Writes `bytes` in a way that can tear, and then returns `result`.
pub(crate) fn copies(to: u64, bytes: Bytes, result: u64) -> Outcome {
    let size = bytes.len() as u64;
    Ok(Reply::Copy { to, from: Source::Bytes(bytes), size, result: result.into() })
}

pub(crate) fn require(holds: bool, otherwise: Errno) -> Result<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(crate) fn not_modelled(what: impl std::fmt::Display) -> Stop {
    Fault::unsupported(format!("{what} is not modelled")).into()
}

pub(crate) fn waits_for(outcome: &Outcome) -> Option<WaitKey> {
    wait_of(outcome).map(|wait| wait.key)
}

pub(crate) fn wait_of(outcome: &Outcome) -> Option<Wait> {
    match *outcome {
        Ok(Reply::Block(wait)) | Err(Stop::Wait(wait)) => Some(wait),
        _ => None,
    }
}
