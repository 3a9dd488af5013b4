//! Says what keeps two accesses apart that were never both next.
//!
//! Portend+ calls a race single-ordering when the alternate order times out. We demand a cause: a
//! value that passed from the first thread, after its access, to the second before its own. And we
//! demand proof that the wait for that value cannot end in any other way.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::Scheduler;
use forebode_engine::{Status, ThreadId, Time, Wait, WaitKey};
use forebode_posix_model::Habit;
use forebode_search::{Ambush, Lab, Lead, RaceKey, Rerun, Run, Spot, Walk, natural};

use super::hoisting::may_be_hoisted;
use super::poise::{Aim, first_meeting};
use super::{Brief, Case, Side};

/// How many instances of a race are checked for being kept apart by nothing but a long sleep.
const SLEEP_CHECKS: usize = 3;

#[derive(Clone)]
pub(crate) enum Ordering {
    /// The second access waits for a value that is written after the first.
    Variable(Box<[Side; 2]>),
    /// It waits in a call that gives no happens-before order, for the object of this name.
    Wait(String, Site),
    /// No schedule has both accesses next.
    Exhaustive,
    Unknown,
}

/// For a race that has done no harm.
pub(super) fn examine(lab: &mut Lab<'_>, case: &mut Case<'_>, brief: &Brief<'_>) {
    let bound = lab.scenario.setup.starvation_bound;
    // Any sleep may keep accesses apart there, and the input has been asked without that habit.
    if lab.scenario.world().has_habit(Habit::WakesPromptly) {
        return;
    }
    let max_cost = lab.notes.cost + brief.allowance / 8;
    let (has_forks, leads) = (case.findings.forks > 0, case.leads);
    // A race with the end of a frame is not reported for being ordered, so it needs no cause.
    let needs_cause = !has_forks && !case.race.is_with_frame_end;
    let mut is_kept_apart = |(index, lead)| {
        let can_sleep_long = lab.scenario.duration > bound;
        let is_planned = index == 0 && (needs_cause || !has_forks && can_sleep_long);
        let is_affordable = lab.notes.cost + 2 * lab.bounds().run.cost < max_cost;
        (is_planned || is_affordable && can_sleep_long) && is_kept_apart_by_sleep(lab, case, lead)
    };
    if leads.iter().take(SLEEP_CHECKS).enumerate().any(&mut is_kept_apart) {
        case.findings.doubt = Some(format!(
            "only a sleep of more than {bound:?} keeps the accesses apart, and a sleep orders nothing; \
             raise --max-starvation to try the other order"
        ));
    } else if needs_cause {
        // Bystanders, which a graph may lack, have no say in whether two accesses are both next.
        let fallback = if brief.graph.is_some() { Ordering::Exhaustive } else { Ordering::Unknown };
        let ordering = explain(lab, case, &leads[0]).unwrap_or(fallback);
        // A variable keeps nothing apart if its own race does harm, as that of a plain reference
        // count does.
        if let Ordering::Variable(link) = &ordering {
            case.findings.require(races_on(lab, link));
        }
        case.findings.ordering = Some(ordering);
    }
}

/// The races that either of two accesses to one object has there.
fn races_on(lab: &Lab<'_>, sides: &[Side; 2]) -> BTreeSet<RaceKey> {
    let spots =
        sides.each_ref().map(|side| Spot::of(lab.scenario.program(), side.access.actor.site));
    let origin = sides[0].object.map(|object| object.origin);
    let is_on_it = |race: &&RaceKey| {
        Some(race.origin) == origin && race.sides.iter().any(|side| spots.contains(&side.0))
    };
    lab.scenario.leads.keys().filter(is_on_it).copied().collect()
}

/// Whether the accesses of this very instance are both next only if a thread is starved for longer
/// than is allowed. A late round of a loop does not count if an earlier one was forked.
fn is_kept_apart_by_sleep(lab: &mut Lab<'_>, case: &Case<'_>, lead: &Lead) -> bool {
    let Some(lead) = lead.sharpened(lab) else { return false };
    let (earlier, later) = (lead.instance.earlier, lead.instance.later);
    let Some(rerun) = Rerun::before(lab, &lead, earlier) else { return false };
    let (mut held, begun) = (rerun.branch(lab), rerun.run.now());
    let bound = std::mem::replace(&mut held.starvation_bound, Time::MAX);
    let ambush = Ambush {
        races: &[case.race],
        range: Some(earlier),
        from: Some([earlier.actor, later.actor]),
        has_one_chance: true,
        ..Ambush::default()
    };
    let aim = if case.findings.forks == 0 { Aim::LastTry } else { Aim::Exact };
    first_meeting(lab, held, &mut natural(), &ambush, aim).is_some_and(|(run, conflict)| {
        run.now() - begun > bound && !case.forked.contains(&conflict.places(&run))
    })
}

fn explain(lab: &mut Lab<'_>, case: &mut Case<'_>, lead: &Lead) -> Option<Ordering> {
    let (earlier, later) = (lead.instance.earlier, lead.instance.later);
    let rerun = Rerun::before(lab, lead, earlier)?;
    // No wait is needed to keep a thread from a block that is yet to be allocated.
    let is_allocation = rerun.run.object_of(earlier).is_none();
    let mut held = Held::new(lab, &rerun, earlier.actor.thread);
    held.go_on(lab);
    let link = find_link(lab, rerun, lead, &held.visitors);
    let waiters = match &link {
        Some([_, read]) => held.visitors[&read.access.actor.site].clone(),
        None => BTreeSet::from([later.actor.thread]),
    };
    let (run, threads) = (&held.walk.run, [earlier.actor.thread, later.actor.thread]);
    if run.has_thread(threads[1]) && !run.is_common_to(threads, earlier.address) {
        let doubt = "`fork` copies this memory while another thread changes it, so the child may get \
                     either value; hold a lock across `fork`, as with `pthread_atfork`";
        case.findings.doubt = Some(doubt.to_owned());
    } else if !is_allocation && !held.proves_waiting(lab, &waiters) {
        case.findings.doubt = Some(
            "the accesses were never both next, but the wait between them may give up in the end; \
             try a higher --effort"
                .to_owned(),
        );
    }
    held.walk.conclude(lab);

    let stuck = &held.walk.run;
    let flag = link.as_ref().map(|[_, read]| read);
    case.findings.hoistable = flag.filter(|read| may_be_hoisted(stuck, read.access)).cloned();
    let certain = is_allocation.then_some(Ordering::Exhaustive);
    link.map(|link| Ordering::Variable(Box::new(link))).or(certain).or_else(|| {
        let thread = Some(later.actor.thread).filter(|&thread| stuck.has_thread(thread))?;
        let Status::Waiting(Wait { key: WaitKey::Object(address), .. }) = stuck.status(thread)
        else {
            return None;
        };
        let site = stuck.site(thread);
        Some(Ordering::Wait(stuck.name_sync_object(site, address), site))
    })
}

/// A write that tells of the first access, itself included, and the last read of one by the second
/// thread at a place that is `visited` while the first is held. `rerun` is at the first access.
fn find_link(
    lab: &mut Lab<'_>,
    mut rerun: Rerun<'_>,
    lead: &Lead,
    visited: &BTreeMap<Site, BTreeSet<ThreadId>>,
) -> Option<[Side; 2]> {
    let (earlier, later) = (lead.instance.earlier, lead.instance.later);
    let mut informed = BTreeSet::from([earlier.actor.thread]);
    let (mut news, mut link): (Vec<Side>, _) = (Vec::new(), None);
    rerun.advance_to(lab, (later, lab.watched), |lab, run, thread| {
        let site = run.site(thread);
        let is_atomic = matches!(run.next_op(thread), Op::Atomic(_));
        if !is_atomic && !lab.watched.contains(site) {
            return;
        }
        for access in lab.next_accesses(run, thread) {
            let tells = |write: &&Side| {
                write.access.actor.thread != thread && write.access.overlaps(&access)
            };
            if (is_atomic || !access.kind.writes())
                && let Some(write) = news.iter().rfind(tells)
            {
                informed.insert(thread);
                let is_preferred = thread == later.actor.thread || link.is_none();
                if is_preferred && visited.contains_key(&site) {
                    link = Some([write.clone(), Side::of(run, access)]);
                }
            }
            if access.kind.writes() && informed.contains(&thread) {
                news.retain(|old| old.access.address != access.address);
                news.push(Side::of(run, access));
            }
        }
    })?;
    link
}

/// A run in which one thread is held, and the others do what they can.
struct Held<'a> {
    walk: Walk<'a>,
    /// The threads that have moved from each site.
    visitors: BTreeMap<Site, BTreeSet<ThreadId>>,
}

impl<'a> Held<'a> {
    fn new(lab: &mut Lab<'a>, rerun: &Rerun<'_>, thread: ThreadId) -> Held<'a> {
        let mut run = rerun.branch(lab);
        run.starvation_bound = Time::MAX;
        let mut walk = Walk::new(lab, run);
        walk.hold(thread);
        Held { walk, visitors: BTreeMap::new() }
    }

    /// Until the others are stuck, or the walk's patience is over.
    fn go_on(&mut self, lab: &mut Lab<'_>) {
        let mut scheduler = natural();
        while let Some(next) = self.walk.choose_free(&mut scheduler) {
            self.visitors.entry(self.walk.run.site(next.thread)).or_default().insert(next.thread);
            let progress = self.walk.make(lab, next);
            scheduler.moved(next.thread, &progress);
        }
    }

    /// Whether the `waiters` go on waiting for as long as the thread is held.
    fn proves_waiting(&mut self, lab: &mut Lab<'_>, waiters: &BTreeSet<ThreadId>) -> bool {
        let waits = |run: &Run, thread, cost: &mut u64| {
            !run.has_thread(thread)
                || run.status(thread).due().is_none()
                || run.lone_loop(thread, cost).is_some()
                || run.stays_in_loop(thread, cost)
        };
        while self.walk.is_overdue()
            && !self.walk.is_out_of_work()
            && self.walk.run.ending().is_none()
        {
            if waiters.iter().all(|&thread| waits(&self.walk.run, thread, &mut lab.notes.cost)) {
                return true;
            }
            self.walk.patience *= 4;
            self.go_on(lab);
        }
        // Otherwise all other threads are blocked or go round in circles, or the run has ended.
        !self.walk.is_out_of_work()
    }
}
