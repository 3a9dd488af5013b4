//! `wait` and its kin. All that a child has done is ordered before their return.

use forebode_engine::{Call, SyncEvent, Wait, WaitKey};

use super::{End, Life, Member, ProcessId};
use crate::call_ext::CallExt;
use crate::errno::{ECHILD, EINVAL};
use crate::posix::Posix;
use crate::signals::Info;
use crate::table::{Function, Outcome, Result, Stop, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("wait", |posix, call| {
        let status = call.word(0);
        wait(posix, call, -1, [status, 0, 0])
    }),
    ordered("wait3", |posix, call| {
        let rest = call.words();
        wait(posix, call, -1, rest)
    }),
    ordered("waitpid", |posix, call| {
        let [child, status, options] = call.words();
        wait(posix, call, child as i32, [status, options, 0])
    }),
    ordered("wait4", |posix, call| {
        let [child, rest @ ..] = call.words::<4>();
        wait(posix, call, child as i32, rest)
    }),
    ordered("waitid", waitid),
];

pub(super) const CHILD_ENDS: WaitKey = WaitKey::Channel(u64::MAX - 2);

const WNOHANG: u64 = 1;
const WEXITED: u64 = 4;
const WNOWAIT: u64 = 1 << 24;
/// A `struct rusage`.
const USAGE_WORDS: usize = 18;

/// The `si_code` and the `si_status` that tell of this end.
pub(super) fn code_and_value(end: End) -> (i32, u64) {
    const CLD_EXITED: i32 = 1;
    const CLD_KILLED: i32 = 2;
    match end {
        End::Exited(status) => (CLD_EXITED, status.into()),
        End::Killed(signal) => (CLD_KILLED, signal.number()),
    }
}

/// A child that has ended, among those that `selector` names as `waitpid` takes it. Which of
/// several is a recorded choice. `None` if there is none yet, and the caller will not wait.
fn reap(
    posix: &mut Posix,
    call: &mut Call<'_>,
    selector: i32,
    options: u64,
) -> Result<Option<(ProcessId, End)>> {
    let (own, family) = (posix.process.id, &mut posix.family);
    let is_selected = |&(id, member): &(&ProcessId, &Member)| {
        member.parent == own
            && match selector {
                -1 => true,
                0 => member.group == family.group_of(own),
                1.. => id.0 == selector as u64,
                _ => member.group.0 == u64::from(selector.unsigned_abs()),
            }
    };
    let mut children = family.members.iter().filter(is_selected).peekable();
    children.peek().ok_or(ECHILD)?;
    let ended = Vec::from_iter(children.filter_map(|(&id, member)| match member.life {
        Life::Ended(end) => Some((id, end)),
        Life::Running(_) => None,
    }));
    let Some(&(id, end)) = ended.get(call.choose(ended.len())) else {
        let wait = Stop::Wait(Wait { key: CHILD_ENDS, deadline: None });
        return if options & WNOHANG != 0 { Ok(None) } else { Err(wait) };
    };
    family.members[&id].past_threads.iter().for_each(|&it| call.synchronise(SyncEvent::Join(it)));
    if options & WNOWAIT == 0 {
        family.members.remove(&id);
    }
    Ok(Some((id, end)))
}

fn wait(
    posix: &mut Posix,
    call: &mut Call<'_>,
    selector: i32,
    [status, options, usage]: [u64; 3],
) -> Outcome {
    let Some((child, end)) = reap(posix, call, selector, options)? else { return returns(0) };
    let encoded = match end {
        End::Exited(status) => u64::from(status) << 8,
        End::Killed(signal) => signal.number(),
    };
    call.store_if_wanted(status, 4, encoded)?;
    if usage != 0 {
        call.store_words(usage, &[0; USAGE_WORDS])?;
    }
    returns(child.0)
}

fn waitid(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (kind, id, [_, _, result, options]) = (call.int(0), call.int(1), call.words());
    let selector = match kind {
        0 => -1,
        1 => require(id > 0, EINVAL).and(Ok(id))?,
        2 => require(id >= 0, EINVAL).map(|()| -id)?,
        _ => return Err(not_modelled("waiting for a process by a descriptor")),
    };
    if options & WEXITED == 0 {
        return Err(not_modelled("waiting for a process to stop or to continue"));
    }
    let info = reap(posix, call, selector, options)?;
    let info = info.map(|(child, end)| Info::of_child(child, code_and_value(end)).words());
    if result != 0 {
        call.store_words(result, &info.unwrap_or_default())?;
    }
    returns(0)
}
