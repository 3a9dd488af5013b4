//! One run that is steered at a claim: threads wait at one side, so that others can come to the
//! other before any lock orders the two.

use std::collections::VecDeque;

use forebode_engine::schedule::{Driver, Scheduler};
use forebode_engine::{Access, Machine, Move, Status, ThreadId};
use forebode_posix_model::Posix;

use super::Claim;
use super::tracker::Tracker;
use crate::budget::Budget;
use crate::lab::elapsed;

pub(super) type Tracked<'a> = Machine<Posix, Tracker<'a>>;

pub(super) struct Plan {
    /// The side at which threads wait.
    pub side: usize,
    /// So many pass it before the first waits.
    pub passes: u64,
}

/// Takes `run` to its end, to its first race of the claim, or as far as the budget allows.
pub(super) fn steer(
    run: &mut Tracked<'_>,
    driver: &mut Driver<'_>,
    scheduler: &mut dyn Scheduler,
    (claim, mut plan): (&Claim<'_>, Plan),
    budget: Budget,
) {
    // Each with how far the run had got when it came.
    let mut waiters: VecDeque<(ThreadId, u64)> = VecDeque::new();
    while run.ending().is_none()
        && run.observer.seen.races.is_empty()
        && driver.work < budget.waiting_run()
    {
        let is_overdue =
            |&(_, since): &(ThreadId, u64)| elapsed(driver) >= since + budget.patience();
        let keeps_waiting = waiters.front().is_some_and(|longest| !is_overdue(longest));
        let is_free = |thread| waiters.iter().all(|waiter| waiter.0 != thread);
        let other = keeps_waiting.then(|| driver.choose_among(run, scheduler, is_free)).flatten();
        let next = other.or_else(|| waiters.pop_front().map(|(thread, _)| Move::from(thread)));
        let Some(next) = next.or_else(|| driver.choose(run, scheduler)) else { break };
        scheduler.moved(next.thread, &driver.make(run, next));
        driver.end_if_hopeless(run);

        if run.ending().is_none() && has_arrived(run, next.thread, claim, plan.side) {
            match plan.passes.checked_sub(1) {
                Some(left) => plan.passes = left,
                None => waiters.push_back((next.thread, elapsed(driver))),
            }
        }
    }
}

fn has_arrived(run: &Tracked<'_>, thread: ThreadId, claim: &Claim<'_>, side: usize) -> bool {
    let is_wanted = |access: &Access| {
        let object = run.memory().object_at(access.address);
        claim.is_side(side, access) && object.is_some_and(|object| claim.is_about(object.origin))
    };
    matches!(run.status(thread), Status::Ready { .. })
        && claim.targets[side].sites.contains(&run.site(thread))
        && run.next_accesses(thread).iter().any(is_wanted)
}
