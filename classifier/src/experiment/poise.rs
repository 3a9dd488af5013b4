//! Brings the two accesses of one recorded instance of a race to be next.

use std::ops::ControlFlow;

use forebode_detector::Instance;
use forebode_engine::Environment;
use forebode_engine::schedule::{Priority, Recorded, Scheduler};
use forebode_search::{Ambush, Conflict, Lab, Lead, RaceKey, Rerun, Run, Walk, natural};
use rand::RngExt;

pub(super) type Poised = (Run, Conflict);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// Any fork on the same bytes.
    Near,
    /// No earlier instance will do.
    Exact,
    /// As `Near`, and a thread is held for as long as a run may last. A wait that gives up after
    /// many polls looks like one that does not.
    LastTry,
}

/// Holds the first thread at its recorded access. If that keeps the second from its own, backs up to
/// before the first took its locks, and holds the second instead.
pub(super) fn poise(lab: &mut Lab<'_>, race: RaceKey, lead: &Lead, aim: Aim) -> Option<Poised> {
    let Instance { earlier, later, .. } = lead.instance;
    let held = Rerun::before(lab, lead, earlier)?.branch(lab);
    let holds_locks = !held.environment.locks_held(earlier.actor.thread).is_empty();
    let ambush = Ambush {
        races: &[race],
        range: Some(earlier),
        from: (aim == Aim::Exact).then_some([earlier.actor, later.actor]),
        ..Ambush::default()
    };
    let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
    first_meeting(lab, held, &mut recorded, &ambush, aim).or_else(|| {
        let unlocked = holds_locks.then(|| lead.before_locks(lab))??;
        let eager = Priority::new(lab.rng.random(), 0, lab.bounds().run.moves);
        let ambush = Ambush { frozen: Some(earlier.actor.thread), ..ambush };
        first_meeting(lab, unlocked, &mut eager.with_highest(later.actor.thread), &ambush, aim)
    })
}

pub(super) fn first_meeting(
    lab: &mut Lab<'_>,
    run: Run,
    scheduler: &mut dyn Scheduler,
    ambush: &Ambush<'_>,
    aim: Aim,
) -> Option<Poised> {
    let (mut walk, mut poised) = (Walk::new(lab, run), None);
    if aim == Aim::LastTry {
        walk.hold_for_good();
    }
    ambush.spring(lab, &mut walk, scheduler, |lab, run, conflict| {
        poised = Some((lab.copy(run), conflict));
        ControlFlow::Break(())
    });
    walk.conclude(lab);
    poised
}
