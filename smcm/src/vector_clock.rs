//! Vector clocks whose components are step counts, so that an epoch is also a place in a trace.

use forebode_engine::ThreadId;
use smallvec::SmallVec;

/// For each thread, the last of its steps that is ordered before some event.
#[derive(Clone, Debug, Default)]
pub(crate) struct VectorClock(SmallVec<[Component; 4]>);

#[derive(Clone, Copy, Debug, Default)]
struct Component {
    step: u64,
    /// The same for its atomic accesses alone, which may be known further.
    atomic_step: u64,
}

/// A clock, for reading.
#[derive(Clone, Copy)]
pub(crate) struct Components<'a>(&'a [Component]);

impl Components<'_> {
    #[inline(always)]
    pub fn get(self, thread: ThreadId) -> u64 {
        self.0.get(thread.index()).map_or(0, |component| component.step)
    }

    #[inline(always)]
    pub fn get_atomic(self, thread: ThreadId) -> u64 {
        self.0.get(thread.index()).map_or(0, |component| component.atomic_step)
    }
}

impl VectorClock {
    #[inline(always)]
    pub fn components(&self) -> Components<'_> {
        Components(&self.0)
    }

    pub fn set(&mut self, thread: ThreadId, step: u64) {
        self.set_atomic(thread, step);
        self.0[thread.index()].step = step;
    }

    pub fn set_atomic(&mut self, thread: ThreadId, step: u64) {
        self.grow(thread.index() + 1);
        self.0[thread.index()].atomic_step = step;
    }

    /// Returns whether this one may have been ahead of the `other` anywhere.
    pub fn join(&mut self, other: &VectorClock) -> bool {
        let mut was_ahead = self.0.len() > other.0.len();
        self.grow(other.0.len());
        for (own, theirs) in self.0.iter_mut().zip(&other.0) {
            was_ahead |= (own.step > theirs.step) | (own.atomic_step > theirs.atomic_step);
            own.step = own.step.max(theirs.step);
            own.atomic_step = own.atomic_step.max(theirs.atomic_step);
        }
        was_ahead
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn grow(&mut self, threads: usize) {
        if self.0.len() < threads {
            self.0.resize(threads, Component::default());
        }
    }
}
