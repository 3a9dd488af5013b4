//! Holds a thread for as long as another can poll for it.
//!
//! A hold ends when the others have made a few runs' worth of moves, so a wait that gives up after a
//! hundred thousand polls would never be seen to. Its rounds need no choice of schedule, and so are
//! made here without pauses.

use forebode_engine::schedule::Scheduler;
use forebode_engine::{ThreadId, fingerprint_of};

use crate::{Lab, Pace, Run, Walk, natural};

/// A loop whose count runs out again and again is an inner one, and no wait.
const MAX_EXTENSIONS: usize = 3;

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

    /// If the others come to a stop, takes the run to its end. They go on for the `allowance`, and beyond
    /// it for as long as a count needs to run out.
    pub fn outlast(self, lab: &mut Lab<'_>, allowance: u64) {
        let (mut walk, mut scheduler) = (Walk::at(Pace::Natural, lab, self.run), natural());
        walk.hold_for_good();
        self.held.into_iter().for_each(|thread| walk.hold(thread));
        let (mut max_cost, mut extensions) = (lab.notes.cost + allowance, 0..MAX_EXTENSIONS);
        while let Some(next) = walk.choose_free(&mut scheduler) {
            if lab.has_passed(max_cost) {
                let Some(more) = extensions.next().and_then(|_| work_left(lab, &walk)) else {
                    return;
                };
                max_cost = lab.notes.cost + more;
            }
            scheduler.moved(next.thread, &walk.make(lab, next));
        }
        Walk::new(lab, walk.run).finish(lab, &mut natural());
    }
}

/// What the free threads do until each that counts its rounds has come to its limit. `None` if none does
/// so within the instructions of a run.
fn work_left(lab: &mut Lab<'_>, walk: &Walk<'_>) -> Option<u64> {
    let free = Vec::from_iter(walk.run.enabled().filter(|&own| !walk.is_held(own)));
    let (max_work, cost) = (lab.scenario.setup.max_instructions, &mut lab.notes.cost);
    let each = free.iter().filter_map(|&own| walk.run.work_until_count_tells(own, max_work, cost));
    Some(each.max()? * free.len() as u64)
}
