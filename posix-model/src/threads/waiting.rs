//! How long a call waits, and who waits to be picked by another thread.

use forebode_engine::{Call, ThreadId, Wait, WaitKey};

use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EBUSY, ETIMEDOUT};
use crate::table::{Result, Stop};
use crate::time::{Clock, read_timespec};

/// What a call does when it cannot have what it wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    Try,
    Forever,
    /// Until the real time that this argument points to.
    Timed(usize),
    /// Until the time that the argument after this one points to, on the clock that this one names.
    Clocked(usize),
}

impl Patience {
    /// Fails or blocks. Neither changes any state, so a futile attempt leaves no trace.
    pub fn wait<T>(self, call: &mut Call<'_>, key: WaitKey) -> Result<T> {
        let (clock, time) = match self {
            Patience::Try => return Err(EBUSY.into()),
            Patience::Forever => return Err(Stop::Wait(Wait { key, deadline: None })),
            _ if call.timed_out() => return Err(ETIMEDOUT.into()),
            Patience::Timed(time) => (Clock::Real, time),
            Patience::Clocked(clock) => (Clock::for_waiting(call.int(clock))?, clock + 1),
        };
        let deadline = clock.instant(read_timespec(call, time)?);
        Err(Stop::Wait(Wait { key, deadline: Some(deadline) }))
    }
}

/// The threads that wait on a condition, at a barrier or to write. They are listed here and not in
/// the object, because it may be destroyed as soon as they are picked, before they have run.
#[derive(Clone, Default, Hash)]
pub(crate) struct Waiters(DigestMap<(u64, ThreadId), Queue>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Queue {
    Condition,
    Barrier,
    Writers,
}

impl Waiters {
    pub(super) fn add(&mut self, object: u64, thread: ThreadId, queue: Queue) {
        self.0.insert((object, thread), queue);
    }

    pub(super) fn is_on_a_condition(&self, thread: ThreadId) -> bool {
        self.0.iter().any(|(key, &queue)| key.1 == thread && queue == Queue::Condition)
    }

    pub(super) fn forget(&mut self, thread: ThreadId) {
        self.0.remove_where(|key| key.1 == thread);
    }

    pub(super) fn remove(&mut self, object: u64, thread: ThreadId) {
        self.0.remove(&(object, thread));
    }

    pub(super) fn contains(&self, object: u64, thread: ThreadId) -> bool {
        self.0.contains_key(&(object, thread))
    }

    /// In the order of their creation.
    pub(super) fn on(&self, object: u64) -> Vec<ThreadId> {
        let all = (object, ThreadId(0))..=(object, ThreadId(u32::MAX));
        self.0.range(all).map(|(&(_, thread), _)| thread).collect()
    }
}
