//! `setjmp` and `longjmp`.

use forebode_engine::program::Site;
use forebode_engine::{AccessKind, Call, Continuation, Reply, ViolationKind};

use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::signals;
use crate::table::{Function, Outcome, Result, local, not_modelled, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("_setjmp __builtin_setjmp", |posix, call| set(posix, call, false)),
    // The macro of this name stands for `_setjmp`.
    local("setjmp", |posix, call| set(posix, call, true)),
    local("sigsetjmp __sigsetjmp", |posix, call| {
        let saves_mask = call.int(1) != 0;
        set(posix, call, saves_mask)
    }),
    local("longjmp _longjmp siglongjmp __longjmp_chk", |posix, call| {
        let (buffer, value) = (call.word(0), call.int(1));
        jump(posix, call, buffer, if value == 0 { 1 } else { value })
    }),
    local("__builtin_longjmp", |posix, call| {
        let buffer = call.word(0);
        jump(posix, call, buffer, 1)
    }),
];

/// A buffer's third word has the stack's number above this many bits for the running handlers.
const HANDLER_BITS: u32 = 12;

/// It is never zero, so a buffer that was not set has none.
fn owner_id(call: &Call<'_>) -> u64 {
    u64::from(call.owner_of_frames()) + 1
}

fn set(posix: &Posix, call: &mut Call<'_>, saves_mask: bool) -> Outcome {
    let buffer = call.word(0);
    fill(posix, call, buffer, saves_mask).and(returns(0))
}

/// The buffer's first four words are all that is used.
pub(super) fn fill(
    posix: &Posix,
    call: &mut Call<'_>,
    buffer: u64,
    saves_mask: bool,
) -> Result<()> {
    let Continuation { stack, depth, site, locals } = call.continuation();
    let place = u64::from(depth) << 32 | u64::from(site.0);
    call.store_words(buffer, &[place, owner_id(call) << 32 | u64::from(locals)])?;
    let [handlers, mask] = signals::save_context(posix, call, saves_mask);
    Ok(call.store_words(buffer + 16, &[stack << HANDLER_BITS | handlers, mask])?)
}

pub(super) fn continuation_in(call: &mut Call<'_>, buffer: u64) -> Result<Continuation> {
    let (place, rest) = (call.load_word(buffer, 8)?, call.load_word(buffer + 8, 8)?);
    let (depth, site) = ((place >> 32) as u32, Site(place as u32));
    let stack = call.peek_word(buffer + 16, 8)? >> HANDLER_BITS;
    let at = Continuation { stack, depth, site, locals: rest as u32 };
    let has_contexts = || call.program().externals.iter().any(|name| name == "getcontext");
    if rest >> 32 != owner_id(call) && has_contexts() {
        return Err(not_modelled("moving a context to another thread"));
    }
    if rest >> 32 != owner_id(call) || !call.can_resume(at) {
        let detail = "a jump to a `setjmp` that is not in one of this thread's live frames";
        return Err(ViolationKind::InvalidCall.with(detail).into());
    }
    Ok(at)
}

pub(super) fn jump(posix: &mut Posix, call: &mut Call<'_>, buffer: u64, value: i32) -> Outcome {
    let at = continuation_in(call, buffer)?;
    match at.stack == call.continuation().stack {
        true => posix.onces.abandon(call, at.depth as usize)?,
        false => leave_for(posix, call, at.stack)?,
    }
    let handlers = call.load_word(buffer + 16, 8)? % (1 << HANDLER_BITS);
    let mask = call.load_word(buffer + 24, 8)?;
    signals::restore_context(posix, call, [handlers, mask]);
    Ok(Reply::Resume { at, result: (value as u32).into() })
}

/// A stack of the program's is numbered by its last byte, which any code that runs on it uses.
pub(super) fn leave_for(posix: &Posix, call: &mut Call<'_>, stack: u64) -> Result<()> {
    if signals::save_context(posix, call, false)[0] != 0 {
        return Err(not_modelled("leaving a signal handler for another stack"));
    }
    if stack != 0 {
        call.touch(AccessKind::Write, stack, 1)?;
    }
    Ok(())
}
