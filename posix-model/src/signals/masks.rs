//! Which signals each thread blocks.

use forebode_engine::Call;

use super::frames::update_handlers;
use super::pending;
use super::set::{self, BLOCKABLE, Signal};
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("sigprocmask", change),
    ordered("pthread_sigmask", change).or_code(),
    ordered("sighold", |posix, call| change_one(posix, call, |mask, member| mask | member)),
    ordered("sigrelse", |posix, call| change_one(posix, call, |mask, member| mask & !member)),
    ordered("sigpending", |posix, call| {
        let blocked = posix.signals.pending_for(call.thread()) & posix.signals.own(call).mask;
        set::write(call, 0, blocked).and(returns(0))
    }),
];

/// No thread can have this mask.
const NOT_SAVED: u64 = u64::MAX;

/// What a jump must put back: how many handlers the thread is in, and perhaps its mask.
pub(crate) fn save_context(posix: &Posix, call: &Call<'_>, saves_mask: bool) -> [u64; 2] {
    let own = posix.signals.own(call);
    [own.handlers.len() as u64, if saves_mask { own.mask } else { NOT_SAVED }]
}

pub(crate) fn restore_context(posix: &mut Posix, call: &mut Call<'_>, [depth, mask]: [u64; 2]) {
    update_handlers(posix, call, |all| all.truncate(depth as usize));
    if mask != NOT_SAVED {
        set_mask(posix, call, mask);
    }
}

/// What this unblocks is taken before the thread's next action.
pub(super) fn set_mask(posix: &mut Posix, call: &mut Call<'_>, mask: u64) {
    let mask = mask & BLOCKABLE;
    let old = posix.signals.update_own(call, |own| std::mem::replace(&mut own.mask, mask));
    pending::hand_over(posix, call, mask & !old.unwrap_or(mask));
    if pending::is_pending(posix, call, !mask) {
        call.interrupt(call.thread());
    }
}

/// Has the call wait under the mask that an argument points to, unless that is null.
pub(crate) fn wait_with_mask(
    posix: &mut Posix,
    call: &mut Call<'_>,
    argument: usize,
) -> Result<()> {
    if call.word(argument) != 0 {
        let mask = set::read(call, argument)?;
        swap_mask(posix, call, mask);
    }
    Ok(())
}

pub(super) fn swap_mask(posix: &mut Posix, call: &mut Call<'_>, mask: u64) {
    if !posix.signals.usual_masks.contains_key(&call.thread()) {
        let usual = posix.signals.own(call).mask;
        posix.signals.usual_masks.insert(call.thread(), usual);
    }
    set_mask(posix, call, mask);
}

/// Follows every call that does not block.
#[inline]
pub(crate) fn restore_mask_after_wait(posix: &mut Posix, call: &mut Call<'_>) {
    if !posix.signals.usual_masks.is_empty()
        && let Some(usual) = posix.signals.usual_masks.remove(&call.thread())
    {
        set_mask(posix, call, usual);
    }
}

fn change(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const SIG_BLOCK: i32 = 0;
    const SIG_UNBLOCK: i32 = 1;
    const SIG_SETMASK: i32 = 2;
    let (old, [_, given, wanted]) = (posix.signals.own(call).mask, call.words());
    if given != 0 {
        let given = set::read(call, 1)?;
        let new = match call.int(0) {
            SIG_BLOCK => old | given,
            SIG_UNBLOCK => old & !given,
            SIG_SETMASK => given,
            _ => return Err(EINVAL.into()),
        };
        set_mask(posix, call, new);
    }
    call.store_if_wanted(wanted, 8, old)?;
    returns(0)
}

fn change_one(posix: &mut Posix, call: &mut Call<'_>, change: fn(u64, u64) -> u64) -> Outcome {
    let mask = change(posix.signals.own(call).mask, Signal::argument(call, 0)?.bit());
    set_mask(posix, call, mask);
    returns(0)
}
