//! Leaving frames other than by returning: exceptions, the end of a thread, `longjmp` and contexts.

mod clauses;
mod contexts;
mod exceptions;
mod forced;
mod jumps;
mod panics;

pub(crate) use forced::{Unwinding, exit_thread};

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] =
    &[contexts::FUNCTIONS, exceptions::FUNCTIONS, forced::FUNCTIONS, jumps::FUNCTIONS];
