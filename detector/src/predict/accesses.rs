//! The earlier accesses that a later one may race with.
//!
//! Algorithm 2 keeps each thread's last read and write with their locks. That misses the race of
//! an unlocked access which a locked one follows, so we keep an access until its thread makes a
//! like one under no more locks.

use smallvec::SmallVec;

use super::clock::Moment;
use super::trace::{Held, Trace};

/// How many sets of locks are told apart for one variable, thread and kind of access.
const MAX_LOCKSETS: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Past {
    pub moment: Moment,
    pub held: Held,
    pub writes: bool,
}

/// Of one variable, oldest first.
#[derive(Clone, Debug, Default)]
pub(super) struct Accesses(SmallVec<[Past; 1]>);

impl Accesses {
    /// Those of other threads that conflict with `new`.
    pub fn conflicts(&self, new: &Past) -> impl Iterator<Item = &Past> {
        self.0
            .iter()
            .filter(|old| old.moment.thread != new.moment.thread && (old.writes || new.writes))
    }

    pub fn remember(&mut self, new: Past, trace: &Trace) {
        let is_alike =
            |old: &Past| old.moment.thread == new.moment.thread && old.writes == new.writes;
        let mut alike = 0;
        for index in (0..self.0.len()).rev() {
            if !is_alike(&self.0[index]) {
                continue;
            }
            if alike + 1 == MAX_LOCKSETS || guards_no_more(new.held, self.0[index].held, trace) {
                self.0.remove(index);
            } else {
                alike += 1;
            }
        }
        self.0.push(new);
    }
}

/// Whether all that `new` excludes is excluded by `old` too.
fn guards_no_more(new: Held, old: Held, trace: &Trace) -> bool {
    new == old
        || trace.open(new).all(|new| {
            let mut same = trace.open(old).filter(|old| old.hold.lock == new.hold.lock);
            same.any(|old| new.hold.is_shared || !old.hold.is_shared)
        })
}
