//! The calls that send signals. Beside the run's own processes there is only `init`.

use forebode_engine::Call;

use super::Signals;
use super::pending::{self, Info, SI_QUEUE, SI_TKILL, SI_USER, Target};
use super::set::Signal;
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, EPERM, ESRCH};
use crate::family::ProcessId;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("raise gsignal", |posix, call| {
        send(posix, call, Target::Thread(call.thread()), 0, SI_TKILL)
    }),
    ordered("kill", |posix, call| {
        let selector = call.int(0);
        send_to_processes(posix, call, selector, SI_USER)
    }),
    ordered("killpg", |posix, call| {
        let group = call.int(0);
        require(group >= 0, EINVAL)?;
        send_to_processes(posix, call, -group, SI_USER)
    }),
    ordered("sigqueue", |posix, call| {
        let process = call.int(0);
        require(process > 0, ESRCH)?;
        send_to_processes(posix, call, process, SI_QUEUE)
    }),
    ordered("pthread_kill", |posix, call| send_to_handle(posix, call, SI_TKILL)).or_code(),
    ordered("pthread_sigqueue", |posix, call| send_to_handle(posix, call, SI_QUEUE)).or_code(),
    ordered("tgkill", |posix, call| {
        if call.word(0) != posix.process.id.0 && posix.family.has_others() {
            return Err(not_modelled("`tgkill` of a thread of another process"));
        }
        require(call.word(0) == posix.process.id.0, ESRCH)?;
        let id = call.int(1);
        let thread = posix.threads.with_kernel_id(call, id)?;
        send(posix, call, Target::Thread(thread), 2, SI_TKILL)
    }),
];

/// A signal that the kernel sends because of the present call, such as `SIGPIPE`. Its handler runs
/// once the call has returned.
pub(crate) fn raise_in_caller(
    posix: &mut Posix,
    call: &mut Call<'_>,
    signal: Signal,
) -> Result<()> {
    pending::send(posix, call, Target::Thread(call.thread()), Info::new(signal, SI_USER)).map(drop)
}

/// Sends `SIGCHLD` to a parent, and returns whether that may wait for the child.
pub(crate) fn tell_of_child(
    parent: &mut Signals,
    call: &mut Call<'_>,
    child: ProcessId,
    code_and_value: (i32, u64),
) -> Result<bool> {
    pending::send_to(parent, call, Target::Process, Info::of_child(child, code_and_value), false)?;
    Ok(parent.keeps_children())
}

/// To those that `selector` names, as `kill` takes it. The signal is the second argument.
fn send_to_processes(posix: &mut Posix, call: &mut Call<'_>, selector: i32, code: i32) -> Outcome {
    let own = posix.process.id;
    let is_selected = |&(id, group): &(ProcessId, ProcessId)| match selector {
        -1 => id != own,
        0 => group == posix.family.group_of(own),
        1.. => id.0 == selector as u64,
        _ => group.0 == u64::from(selector.unsigned_abs()),
    };
    let selected = Vec::from_iter(posix.family.ids().filter(is_selected).map(|(id, _)| id));
    require(selector as u64 != ProcessId::INIT.0, EPERM)?;
    require(!selected.is_empty(), ESRCH)?;
    let Some(info) = info_of(call, 1, code)? else { return returns(0) };
    for &other in selected.iter().filter(|&&id| id != own) {
        let info = Info { process: own, ..info };
        let send = |signals: &mut _| pending::send_to(signals, call, Target::Process, info, false);
        posix.family.update_signals(other, send).transpose()?;
    }
    if selected.contains(&own) {
        pending::send(posix, call, Target::Process, info)?;
    }
    returns(0)
}

/// For the signal that an argument names. Zero only asks whether the target exists.
fn info_of(call: &mut Call<'_>, argument: usize, code: i32) -> Result<Option<Info>> {
    if call.int(argument) == 0 {
        return Ok(None);
    }
    let value = if code == SI_QUEUE { call.word(argument + 1) } else { 0 };
    Ok(Some(Info { value, ..Info::new(Signal::argument(call, argument)?, code) }))
}

fn send_to_handle(posix: &mut Posix, call: &mut Call<'_>, code: i32) -> Outcome {
    let thread = posix.threads.behind_handle(call.word(0))?;
    send(posix, call, Target::Thread(thread), 1, code)
}

/// Sends the signal that an argument names.
fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    target: Target,
    argument: usize,
    code: i32,
) -> Outcome {
    if let Some(info) = info_of(call, argument, code)? {
        pending::send(posix, call, target, info)?;
    }
    returns(0)
}
