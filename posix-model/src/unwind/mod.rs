//! Leaving frames other than by returning: exceptions, the end of a thread, and `longjmp`.

mod clauses;
mod exceptions;
mod forced;
mod jumps;
mod panics;

pub(crate) use forced::{Unwinding, exit_thread};

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] =
    &[exceptions::FUNCTIONS, forced::FUNCTIONS, jumps::FUNCTIONS];
