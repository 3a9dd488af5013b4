//! The unwinding that ends a thread. It passes C++'s landing pads, and the clean-up handlers of C,
//! which `pthread_cleanup_push` spells as a `sigsetjmp` and a registration of its buffer.

use forebode_engine::{Call, Reply, ThreadId};

use super::clauses::{Goal, Search, search};
use super::jumps;
use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__pthread_register_cancel", register),
    local("__pthread_unregister_cancel", unregister),
    local("__pthread_unwind_next", go_on),
];

const EXCEPTION_SIZE: usize = 32;

#[derive(Clone, Default, Hash)]
pub(crate) struct Unwinding {
    /// The jump buffers of each thread's clean-up handlers, numbered from the oldest.
    handlers: DigestMap<(ThreadId, u32), u64>,
    /// Of each thread that is ending: its exception, and its result.
    exits: DigestMap<ThreadId, (u64, u64)>,
}

impl Unwinding {
    pub(super) fn is_forced(&self, call: &Call<'_>, exception: u64) -> bool {
        self.exits.get(&call.thread()).is_some_and(|exit| exit.0 == exception)
    }

    fn newest_handler(&self, thread: ThreadId) -> Option<((ThreadId, u32), u64)> {
        let newest = self.handlers.range((thread, 0)..(thread, u32::MAX)).next_back();
        newest.map(|(&key, &buffer)| (key, buffer))
    }
}

fn register(Posix { unwinding, .. }: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let number = unwinding.newest_handler(call.thread()).map_or(0, |((_, newest), _)| newest + 1);
    unwinding.handlers.insert((call.thread(), number), call.word(0));
    returns(0)
}

fn unregister(Posix { unwinding, .. }: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if let Some((key, _)) = unwinding.newest_handler(call.thread()) {
        unwinding.handlers.remove(&key);
    }
    returns(0)
}

/// Unwinds the calling thread, as if in the end its function had returned `result`.
pub(crate) fn exit_thread(posix: &mut Posix, call: &mut Call<'_>, result: u64) -> Outcome {
    let exception = call.library_object(&vec![0; EXCEPTION_SIZE].into())?;
    posix.threads.set_result(call, result);
    posix.cancellation.note_exiting(call.thread());
    posix.unwinding.exits.insert(call.thread(), (exception, result));
    go_on(posix, call)
}

/// To the innermost handler or landing pad that is left.
pub(super) fn go_on(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (exception, result) =
        posix.unwinding.exits.get(&call.thread()).copied().unwrap_or_default();
    let (depth, reply) = match search(call, exception, Goal::NextPadForced)? {
        Search::Asking(reply) => return Ok(reply),
        Search::Found { depth, selector } => (depth, Reply::Land { depth, exception, selector }),
        Search::Nothing => (1, Reply::Unwind(result)),
    };
    if let Some((key, buffer)) = posix.unwinding.newest_handler(call.thread())
        && jumps::continuation_in(call, buffer)?.depth as usize >= depth
    {
        posix.unwinding.handlers.remove(&key);
        return jumps::jump(posix, call, buffer, 1);
    }
    posix.onces.abandon(call, depth)?;
    Ok(reply)
}
