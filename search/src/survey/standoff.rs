//! Holds a thread for as long as another can poll for it.
//!
//! A hold ends when the others have made a few runs' worth of moves, so a wait that gives up after a
//! hundred thousand polls would never be seen to. Its rounds need no choice of schedule, and so are
//! made here without pauses.

use forebode_engine::schedule::Scheduler;
use forebode_engine::{ThreadId, fingerprint_of};

use crate::{Lab, Pace, Run, Walk, natural};

/// A state in which threads have been held for as long as a walk does that, and others still go on.
#[derive(Clone)]
pub(super) struct Standoff {
    run: Run,
    held: Vec<ThreadId>,
}

impl Standoff {
    pub fn of(lab: &mut Lab<'_>, walk: &Walk<'_>) -> Standoff {
        Standoff { run: lab.copy(&walk.run), held: walk.held().collect() }
    }

    /// Equal where the same threads go on in the same functions.
    pub fn key(&self) -> u64 {
        let Standoff { run, held } = self;
        let function =
            |thread| Some(run.program().function_at(*run.stack(thread).first()?).code.start);
        let free = run.enabled().filter(|own| !held.contains(own));
        fingerprint_of(Vec::from_iter(free.map(|own| (run.thread_name(own), function(own)))))
    }

    /// If the others come to a stop within the `allowance`, takes the run to its end.
    pub fn outlast(self, lab: &mut Lab<'_>, allowance: u64) {
        let (mut walk, mut scheduler) = (Walk::at(Pace::Natural, lab, self.run), natural());
        walk.hold_for_good();
        self.held.into_iter().for_each(|thread| walk.hold(thread));
        let max_cost = lab.notes.cost + allowance;
        while let Some(next) = walk.choose_free(&mut scheduler) {
            if lab.has_passed(max_cost) {
                return;
            }
            scheduler.moved(next.thread, &walk.make(lab, next));
        }
        Walk::new(lab, walk.run).finish(lab, &mut natural());
    }
}
