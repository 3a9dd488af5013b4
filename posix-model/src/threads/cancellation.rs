//! Cancellation. The dispatcher knows the cancellation points, and `unwind` does the rest.

use forebode_engine::{Call, SyncEvent, SyncKey, ThreadId};

use super::registry::handle_of;
use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_cancel", request).or_code(),
    ordered("pthread_testcancel", |_, _| returns(0)),
    ordered("pthread_setcancelstate", |posix, call| set(posix, call, |own| &mut own.is_disabled))
        .or_code(),
    ordered("pthread_setcanceltype", |posix, call| {
        set(posix, call, |own| &mut own.is_asynchronous)
    })
    .or_code(),
];

const PTHREAD_CANCELED: u64 = u64::MAX;
/// Our streams have no buffers. This many calls stand for filling one.
const CALLS_PER_BUFFER: u32 = 100;

#[derive(Clone, Default, Hash)]
pub(crate) struct Cancellation {
    /// Only those that differ from the default.
    settings: DigestMap<ThreadId, Settings>,
    /// Those not yet acted on, with the number of the thread's output calls since.
    requests: DigestMap<ThreadId, u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Settings {
    is_disabled: bool,
    is_asynchronous: bool,
    is_exiting: bool,
}

impl Cancellation {
    #[inline]
    pub fn is_requested_of_any(&self) -> bool {
        !self.requests.is_empty()
    }

    /// A thread that is on its way out cannot be cancelled.
    pub fn note_exiting(&mut self, thread: ThreadId) {
        self.settings.insert(thread, Settings { is_exiting: true, ..self.of(thread) });
        self.requests.remove(&thread);
    }

    pub(super) fn forget(&mut self, thread: ThreadId) {
        self.settings.remove(&thread);
        self.requests.remove(&thread);
    }

    fn of(&self, thread: ThreadId) -> Settings {
        self.settings.get(&thread).copied().unwrap_or_default()
    }
}

/// The request is ordered before the clean-up.
fn channel(call: &Call<'_>, thread: ThreadId) -> SyncKey {
    SyncKey(handle_of(call, thread), 1)
}

/// Whether the caller is cancelled at a cancellation point.
pub(crate) fn is_due(posix: &Posix, call: &Call<'_>) -> bool {
    let (cancellation, thread) = (&posix.cancellation, call.thread());
    cancellation.requests.contains_key(&thread) && !cancellation.of(thread).is_disabled
}

/// Whether it is cancelled wherever it is. A wait on a condition must first take its mutex again.
pub(crate) fn is_due_at_once(posix: &Posix, call: &Call<'_>) -> bool {
    let is_asynchronous = posix.cancellation.of(call.thread()).is_asynchronous;
    is_due(posix, call) && is_asynchronous && !posix.waiters.is_on_a_condition(call.thread())
}

pub(crate) fn fills_buffer(posix: &mut Posix, call: &Call<'_>) -> bool {
    let count = |calls: &mut u32| {
        *calls += 1;
        *calls
    };
    posix.cancellation.requests.update(&call.thread(), count) >= Some(CALLS_PER_BUFFER)
}

pub(crate) fn act(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    call.synchronise(SyncEvent::Acquire(channel(call, call.thread())));
    posix.waiters.forget(call.thread());
    posix.futexes.leave(call.thread());
    crate::unwind::exit_thread(posix, call, PTHREAD_CANCELED)
}

fn request(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let thread = posix.threads.behind_handle(call.word(0))?;
    let settings = posix.cancellation.of(thread);
    let is_news = !settings.is_exiting && !posix.cancellation.requests.contains_key(&thread);
    if is_news && !call.has_finished(thread) {
        posix.cancellation.requests.insert(thread, 0);
        call.synchronise(SyncEvent::Release(channel(call, thread)));
        if thread == call.thread() && is_due_at_once(posix, call) {
            return act(posix, call);
        }
        match settings {
            Settings { is_disabled: true, .. } => {}
            Settings { is_asynchronous: true, .. } => call.interrupt(thread),
            _ => call.wake_thread(thread),
        }
    }
    returns(0)
}

fn set(posix: &mut Posix, call: &mut Call<'_>, field: fn(&mut Settings) -> &mut bool) -> Outcome {
    let (thread, new, wanted) = (call.thread(), call.int(0), call.word(1));
    require(new == 0 || new == 1, EINVAL)?;
    let mut settings = posix.cancellation.of(thread);
    let old = std::mem::replace(field(&mut settings), new == 1);
    match settings == Settings::default() {
        true => _ = posix.cancellation.settings.remove(&thread),
        false => posix.cancellation.settings.insert(thread, settings),
    }
    call.store_if_wanted(wanted, 4, old.into())?;
    if is_due_at_once(posix, call) { act(posix, call) } else { returns(0) }
}
