//! The calls that send signals. The program is alone in its process group, and sees only `init`
//! beside itself.

use forebode_engine::Call;

use super::pending::{self, Info, SI_QUEUE, SI_TKILL, SI_USER, Target};
use super::set::Signal;
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, EPERM, ESRCH};
use crate::posix::Posix;
use crate::system::{PARENT_ID, PROCESS_ID};
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("raise gsignal", |posix, call| {
        send(posix, call, Target::Thread(call.thread()), 0, SI_TKILL)
    }),
    ordered("kill", |posix, call| {
        let is_own_group = call.int(0) == 0 || call.int(0) == -(PROCESS_ID as i32);
        let target = if is_own_group { Target::Process } else { process(call)? };
        send(posix, call, target, 1, SI_USER)
    }),
    ordered("killpg", |posix, call| {
        require(call.int(0) >= 0, EINVAL)?;
        let target = if call.int(0) == 0 { Target::Process } else { process(call)? };
        send(posix, call, target, 1, SI_USER)
    }),
    ordered("sigqueue", |posix, call| {
        let target = process(call)?;
        send(posix, call, target, 1, SI_QUEUE)
    }),
    ordered("pthread_kill", |posix, call| send_to_handle(posix, call, SI_TKILL)).or_code(),
    ordered("pthread_sigqueue", |posix, call| send_to_handle(posix, call, SI_QUEUE)).or_code(),
    ordered("tgkill", |posix, call| {
        process(call)?;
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

/// The process that the first argument names.
fn process(call: &mut Call<'_>) -> Result<Target> {
    match call.int(0) as u64 {
        PROCESS_ID => Ok(Target::Process),
        PARENT_ID => Err(EPERM.into()),
        _ => Err(ESRCH.into()),
    }
}

fn send_to_handle(posix: &mut Posix, call: &mut Call<'_>, code: i32) -> Outcome {
    let thread = posix.threads.behind_handle(call.word(0))?;
    send(posix, call, Target::Thread(thread), 1, code)
}

/// Sends the signal that an argument names. Zero only asks whether the target exists.
fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    target: Target,
    argument: usize,
    code: i32,
) -> Outcome {
    if call.int(argument) != 0 {
        let mut info = Info::new(Signal::argument(call, argument)?, code);
        if code == SI_QUEUE {
            info.value = call.word(argument + 1);
        }
        pending::send(posix, call, target, info)?;
    }
    returns(0)
}
