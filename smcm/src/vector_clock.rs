//! Vector clocks whose components are step counts, so that an epoch is also a place in a trace.

use forebode_engine::ThreadId;
use smallvec::SmallVec;

/// For each thread, the last of its steps that is ordered before some event.
#[derive(Clone, Debug, Default)]
pub(crate) struct VectorClock(SmallVec<[u64; 4]>);

impl VectorClock {
    #[inline(always)]
    pub fn get(&self, thread: ThreadId) -> u64 {
        self.0.get(thread.index()).copied().unwrap_or(0)
    }

    pub fn set(&mut self, thread: ThreadId, step: u64) {
        self.grow(thread.index() + 1);
        self.0[thread.index()] = step;
    }

    pub fn join(&mut self, other: &VectorClock) {
        self.grow(other.0.len());
        for (own, &theirs) in self.0.iter_mut().zip(&other.0) {
            *own = theirs.max(*own);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn grow(&mut self, threads: usize) {
        if self.0.len() < threads {
            self.0.resize(threads, 0);
        }
    }
}
