//! The one table from names to handlers, and what a handler can answer.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forebode_engine::symbolic::{Bytes, Value};
use forebode_engine::{Call, Fault, Reply, Source, Wait, WaitKey};

use crate::errno::Errno;
use crate::guest::GUEST_SOURCES;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::{
    annotations, backtrace, environ, errno, files, format, fortify, heap, kernel, loader, math,
    network, process, signals, stdio, system, text, threads, time, unwind,
};

const SUBSYSTEMS: &[&[&[Function]]] = &[
    &[environ::FUNCTIONS, errno::FUNCTIONS, heap::FUNCTIONS, process::FUNCTIONS],
    annotations::FUNCTIONS,
    &[crate::expectations::FUNCTIONS],
    crate::family::FUNCTIONS,
    files::FUNCTIONS,
    &[format::FUNCTIONS, format::DIAGNOSTICS, fortify::FUNCTIONS],
    crate::guest::FUNCTIONS,
    &[kernel::FUNCTIONS, loader::FUNCTIONS, backtrace::FUNCTIONS],
    math::FUNCTIONS,
    network::FUNCTIONS,
    signals::FUNCTIONS,
    stdio::FUNCTIONS,
    system::FUNCTIONS,
    text::FUNCTIONS,
    threads::FUNCTIONS,
    time::FUNCTIONS,
    unwind::FUNCTIONS,
];

/// Whether the model has a function or variable of this name.
pub fn is_modelled(name: &str) -> bool {
    find(name).is_some()
        || process::VARIABLES.iter().any(|variable| variable.0 == name)
        || process::TABLES.iter().any(|table| table.0 == name)
        || GUEST_SOURCES.iter().any(|source| source.defines.contains(&name))
}

/// Whether it is modelled, and more than a way to end the run as unsupported.
pub fn is_supported(name: &str) -> bool {
    is_modelled(name) && !loader::UNSUPPORTED.contains(&name)
}

/// Whether two calls of these functions can corrupt the library's state if they overlap. Here each
/// is one action, so that never shows.
pub fn can_interleave(first: &str, second: &str) -> bool {
    let takes_no_lock =
        |name: &str| name.ends_with("_unlocked") || matches!(name, "__overflow" | "__uflow");
    let is_on_stream = |name: &str| name != "fclose";
    (takes_no_lock(first) || takes_no_lock(second)) && is_on_stream(first) && is_on_stream(second)
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Function>> = LazyLock::new(|| entries().collect());
    BY_NAME.get(name).copied()
}

/// By its place among the [`entries`].
pub(crate) fn nth(index: usize) -> &'static Function {
    static ALL: LazyLock<Vec<&Function>> = LazyLock::new(|| entries().map(|e| e.1).collect());
    ALL[index]
}

pub(crate) fn entries() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let functions = SUBSYSTEMS.iter().copied().flatten().copied().flatten();
    functions.flat_map(|function| function.names().map(move |name| (name, function)))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_has_two_handlers() {
        let mut seen = std::collections::BTreeSet::new();
        for (name, _) in entries() {
            assert!(!name.is_empty() && seen.insert(name), "`{name}`");
        }
    }

    #[test]
    fn functions_variables_and_guest_code_count_as_modelled() {
        for name in [forebode_engine::Program::THREAD_START, "open64", "stderr", "qsort", "optind"]
        {
            assert!(is_modelled(name), "`{name}`");
        }
        assert!(!is_modelled("ptrace"));
    }
}
