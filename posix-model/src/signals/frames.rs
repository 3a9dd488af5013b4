//! The handlers that a thread is in.

use forebode_engine::Call;

use crate::posix::Posix;

/// A handler that has not returned.
#[derive(Clone, Copy, Hash)]
pub(super) struct Frame {
    pub mask_before: u64,
    pub is_on_alternate_stack: bool,
    /// Another thread or a timer sent the signal, so it could have come at another time.
    pub is_sudden: bool,
}

/// Changes which handlers the caller is in, and tells those who watch the run.
pub(super) fn update_handlers<R>(
    posix: &mut Posix,
    call: &mut Call<'_>,
    change: impl FnOnce(&mut Vec<Frame>) -> R,
) -> Option<R> {
    let result = posix.signals.update_own(call, |own| change(&mut own.handlers));
    call.set_in_handler(posix.signals.own(call).handlers.iter().any(|frame| frame.is_sudden));
    result
}
