//! A call that waits holds its open file, as on Linux. Closing the descriptor then neither wakes
//! the call nor ends the file, which is how a reader comes to hang at shutdown.

use forebode_engine::{Call, ThreadId};

use super::descriptors::OpenFile;
use crate::call_ext::CallExt;
use crate::network;
use crate::posix::Posix;
use crate::table::{Outcome, waits_for};

/// Makes an `attempt` at a call on the descriptor in its first argument.
pub(crate) fn holding_descriptor(
    posix: &mut Posix,
    call: &mut Call<'_>,
    attempt: impl FnOnce(&mut Posix, &mut Call<'_>) -> Outcome,
) -> Outcome {
    let (thread, number) = (call.thread(), call.int(0));
    let loan = posix.descriptors.lend(thread, number);
    let outcome = attempt(posix, call);
    let is_waiting = waits_for(&outcome).is_some();
    if is_waiting {
        posix.descriptors.hold(thread, number);
    }
    loan.into_iter().for_each(|loan| posix.descriptors.take_back(loan));
    if !is_waiting {
        let_go(posix, call);
    }
    outcome
}

/// The thread's wait is over, or a signal has cut it short.
pub(crate) fn let_go(posix: &mut Posix, call: &mut Call<'_>) {
    let_go_for(posix, call, call.thread());
}

/// The same for any thread.
pub(crate) fn let_go_for(posix: &mut Posix, call: &mut Call<'_>, thread: ThreadId) {
    if let Some(OpenFile { target, .. }) = posix.descriptors.release(thread) {
        network::close(posix, call, target);
    }
}
