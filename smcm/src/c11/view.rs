//! Clocks that count only the events which change what a model knows. Unlike a step count, such a
//! clock stands still while a thread polls, so the states of a wait loop compare equal.

use forebode_engine::ThreadId;
use smallvec::SmallVec;

/// The number of an event in its thread, from 1.
pub(super) type Tick = u32;

/// A tick for each thread, or zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct View(SmallVec<[Tick; 4]>);

impl View {
    pub fn get(&self, thread: ThreadId) -> Tick {
        self.0.get(thread.index()).copied().unwrap_or(0)
    }

    pub fn set(&mut self, thread: ThreadId, tick: Tick) {
        self.grow(thread.index() + 1);
        self.0[thread.index()] = tick;
    }

    pub fn join(&mut self, other: &View) {
        self.grow(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(own, &theirs)| *own = theirs.max(*own));
    }

    /// Keeps the earlier tick for each thread that has one in either.
    pub fn keep_earliest(&mut self, other: &View) {
        self.grow(other.0.len());
        for (own, &theirs) in self.0.iter_mut().zip(&other.0).filter(|(_, theirs)| **theirs > 0) {
            *own = if *own == 0 { theirs } else { theirs.min(*own) };
        }
    }

    pub fn has(&self, thread: ThreadId, tick: Tick) -> bool {
        tick <= self.get(thread)
    }

    /// Whether it covers any of these events.
    pub fn has_any(&self, events: &View) -> bool {
        self.0.iter().zip(&events.0).any(|(&own, &tick)| (1..=own).contains(&tick))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn grow(&mut self, threads: usize) {
        self.0.resize(self.0.len().max(threads), 0);
    }
}
