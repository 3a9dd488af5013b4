//! The Itanium ABI's unwinding interface, on which C++'s exceptions and Rust's panics stand.

use forebode_engine::{Call, Reply, ViolationKind};

use super::clauses::{ASKING, Goal, Search, search};
use super::{forced, panics};
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("_Unwind_RaiseException _Unwind_Resume_or_Rethrow", raise),
    local("_Unwind_Resume", resume),
    local("_Unwind_DeleteException", delete),
    // There are no machine frames to walk, as in a program without unwinding tables.
    local("_Unwind_Backtrace", |_, _| returns(END_OF_STACK)),
];

const FOREIGN_EXCEPTION_CAUGHT: u64 = 1;
const END_OF_STACK: u64 = 5;
/// Where an `_Unwind_Exception` has its destructor.
const CLEANUP: u64 = 8;

/// The phases of raising.
const SEARCHING: u32 = 0;
const UNWINDING: u32 = 1;

/// Nothing is unwound unless something will catch the exception.
fn raise(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let exception = call.word(0);
    if call.phase() & !ASKING == SEARCHING && !posix.unwinding.is_forced(call, exception) {
        match search(call, exception, Goal::Handler)? {
            Search::Asking(reply) => return Ok(reply),
            Search::Nothing => return returns(END_OF_STACK),
            Search::Found { depth, .. } => panics::check_is_survived(call, exception, depth)?,
        }
        call.remember(UNWINDING, 0);
    }
    resume(posix, call)
}

fn resume(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let exception = call.word(0);
    if posix.unwinding.is_forced(call, exception) {
        return forced::go_on(posix, call);
    }
    match search(call, exception, Goal::NextPad)? {
        Search::Asking(reply) => Ok(reply),
        Search::Found { depth, selector } => {
            posix.onces.abandon(call, depth)?;
            Ok(Reply::Land { depth, exception, selector })
        }
        Search::Nothing => {
            Err(ViolationKind::Abort.with("an exception has lost its handler").into())
        }
    }
}

fn delete(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let exception = call.word(0);
    if posix.unwinding.is_forced(call, exception) {
        let detail = "the exception that ends a thread is caught and not thrown again";
        return Err(ViolationKind::Abort.with(detail).into());
    }
    if call.phase() == 0
        && let function @ 1.. = call.peek_word(exception.wrapping_add(CLEANUP), 8)?
    {
        call.remember(1, 0);
        return Ok(Reply::Invoke {
            function,
            arguments: vec![FOREIGN_EXCEPTION_CAUGHT, exception],
        });
    }
    returns(0)
}
