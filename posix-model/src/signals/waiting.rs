//! Waiting for signals.

use forebode_engine::{Call, Time, Wait};

use super::masks::{swap_mask, wait_with_mask};
use super::pending::{self, ARRIVAL, Info, SI_TKILL, SI_USER};
use super::set::{self, BLOCKABLE, Signal};
use crate::errno::EAGAIN;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, require, returns};
use crate::time::read_interval;

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("sigwait", |posix, call| {
        let (info, result) = (accept(posix, call, None, false)?, call.word(1));
        call.store(result, 4, &info.signal.number().into())?;
        returns(0)
    })
    .or_code(),
    ordered("sigwaitinfo", |posix, call| accept_with_info(posix, call, None)),
    ordered("sigtimedwait", |posix, call| {
        let timeout = (call.word(2) != 0).then(|| read_interval(call, 2)).transpose()?;
        accept_with_info(posix, call, timeout)
    }),
    ordered("pause", |_, _| Err(until_caught())),
    ordered("sigsuspend", |posix, call| wait_with_mask(posix, call, 0).and(Err(until_caught()))),
    ordered("sigpause __xpg_sigpause", |posix, call| {
        let mask = posix.signals.own(call).mask & !Signal::argument(call, 0)?.bit();
        swap_mask(posix, call, mask);
        Err(until_caught())
    }),
];

/// The dispatcher ends such a wait with `EINTR`.
fn until_caught() -> Stop {
    Stop::Wait(Wait { key: ARRIVAL, deadline: None })
}

fn accept(
    posix: &mut Posix,
    call: &mut Call<'_>,
    timeout: Option<Time>,
    is_interrupted: bool,
) -> Result<Info> {
    let set = set::read(call, 0)? & BLOCKABLE;
    let taken = pending::take(posix, call, set);
    let goes_on = taken.is_none() && !call.timed_out() && timeout != Some(Time::ZERO);
    let awaited = if goes_on && !is_interrupted { set } else { 0 };
    posix.signals.update_own(call, |own| own.awaited = awaited);
    if let Some(info) = taken {
        pending::hand_over(posix, call, set);
        return Ok(info);
    }
    require(goes_on, EAGAIN)?;
    let deadline = timeout.map(|timeout| call.now().saturating_add(timeout));
    Err(Stop::Wait(Wait { key: ARRIVAL, deadline }))
}

fn accept_with_info(posix: &mut Posix, call: &mut Call<'_>, timeout: Option<Time>) -> Outcome {
    let is_interrupted = call.interruption() != 0;
    let (mut info, wanted) = (accept(posix, call, timeout, is_interrupted)?, call.word(1));
    // glibc hides that `raise` is no `kill`.
    if info.code == SI_TKILL {
        info.code = SI_USER;
    }
    info.store_if_wanted(call, wanted).and(returns(info.signal.number()))
}
