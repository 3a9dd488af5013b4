//! One run that is steered at a claim: threads are held at one side, so that others can come to the
//! other before any lock orders the two.

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Access, Machine, Status, ThreadId};
use forebode_posix_model::Posix;
use forebode_search::{Lab, Onlooker, Walk};

use super::tracker::Tracker;
use crate::Claim;

pub(super) type Tracked<'a> = Machine<Posix, Tracker<'a>>;

impl Onlooker for Tracker<'_> {}

pub(super) struct Plan {
    /// The side at which threads are held.
    pub side: usize,
    /// So many pass it before the first is.
    pub passes: u64,
}

/// Takes `run` to its end, or to its first race of the claim.
pub(super) fn steer<'a>(
    lab: &mut Lab<'_>,
    run: Tracked<'a>,
    scheduler: &mut dyn Scheduler,
    (claim, mut plan): (&Claim<'_>, Plan),
) -> Tracked<'a> {
    let mut walk = Walk::new(lab, run);
    while walk.run.observer.seen.races.is_empty()
        && let Some(made) = walk.step(lab, scheduler)
    {
        if walk.run.ending().is_none() && has_arrived(&walk.run, made.thread, claim, plan.side) {
            match plan.passes.checked_sub(1) {
                Some(left) => plan.passes = left,
                None => walk.hold(made.thread),
            }
        }
    }
    walk.run
}

fn has_arrived(run: &Tracked<'_>, thread: ThreadId, claim: &Claim<'_>, side: usize) -> bool {
    let is_wanted = |access: &Access| {
        let object = run.object_of(*access);
        claim.is_side(side, access) && object.is_some_and(|object| claim.is_about(object.origin))
    };
    matches!(run.status(thread), Status::Ready { .. })
        && claim.targets[side].sites.contains(&run.site(thread))
        && run.next_accesses(thread).iter().any(is_wanted)
}
