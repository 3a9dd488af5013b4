//! Holds a thread for as long as another can poll for it.
//!
//! A hold ends when the others have made a few runs' worth of moves, so a wait that gives up after a
//! hundred thousand polls would never be seen to. Its rounds need no choice of schedule, and so are
//! made here without pauses. They also take so long that the held thread is in the end as late as it may
//! be, since a wait can give up by a clock that it seldom reads.

use forebode_engine::schedule::Scheduler;
use forebode_engine::{ThreadId, fingerprint_of};

use crate::{Lab, Pace, Run, Walk, natural};

/// A count that adds little to the wait so far, again and again, is that of some work and not of the wait.
const MAX_SHORT_EXTENSIONS: usize = 3;
/// The time passes in so many equal parts, during the first half of the allowance.
const PARTS: u64 = 1 << 12;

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
        let Standoff { mut run, held } = self;
        let (begun, max_cost) = (lab.notes.cost, lab.notes.cost + allowance);
        let (now, due) = (run.now(), held.iter().filter_map(|&own| run.status(own).due()).min());
        let slack = due.unwrap_or(now).saturating_add(run.starvation_bound).saturating_sub(now);
        let time_at = |cost: u64| {
            let parts = (2 * PARTS * (cost - begun) / allowance.max(1)).min(PARTS);
            now.saturating_add(slack / PARTS as u32 * parts as u32)
        };
        let (mut spent, mut more, mut short_extensions) = (0, 0, 0);
        while short_extensions <= MAX_SHORT_EXTENSIONS {
            let (mut walk, mut scheduler) = (Walk::at(Pace::Natural, lab, run), natural());
            walk.hold_for_good();
            held.iter().for_each(|&thread| walk.hold(thread));
            while (!lab.has_passed(max_cost) || walk.size().instructions < more)
                && !walk.is_out_of_work()
            {
                let Some(next) = walk.choose_free(&mut scheduler) else {
                    walk.run.pin_clock(None);
                    Walk::new(lab, walk.run).finish(lab, &mut natural());
                    return;
                };
                walk.run.pin_clock(Some(time_at(lab.notes.cost)));
                scheduler.moved(next.thread, &walk.make(lab, next));
            }
            let Some(left) = instructions_left(lab, &walk) else { return };
            spent += walk.size().instructions;
            short_extensions += usize::from(left < spent / 4);
            // It is an estimate.
            (run, more) = (walk.run, left + left / 8);
        }
    }
}

/// What the free threads run until each that counts its rounds has come to its limit. `None` if there is
/// none, or if that is more than a run may do, which is a problem.
fn instructions_left(lab: &mut Lab<'_>, walk: &Walk<'_>) -> Option<u64> {
    let free = Vec::from_iter(walk.run.enabled().filter(|&own| !walk.is_held(own)));
    let left_of =
        |&own| Some((walk.run.instructions_until_count_ends(own, &mut lab.notes.cost)?, own));
    let (left, poller) = free.iter().filter_map(left_of).max()?;
    let left = left.saturating_mul(free.len() as u64).min(u64::MAX / 2);
    if left <= lab.scenario.setup.max_instructions {
        return Some(left);
    }
    lab.notes.problems.extend(lab.scenario.is_given().then(|| {
        let place = walk.run.program().source_frame(walk.run.site(poller));
        format!(
            "the loop at {place} counts its rounds while another thread is late, and was not followed to \
             its end; that needs --max-instructions {}",
            left.next_power_of_two()
        )
    }));
    None
}
