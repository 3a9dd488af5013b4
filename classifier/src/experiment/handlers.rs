//! The experiment on a race between a signal handler and the code that it interrupts.
//!
//! A fork is a state in which the thread is about to make its access, and another thread or a timer
//! is about to send the signal. In one order the access comes first, and in the other the whole
//! handler does. From there on, it is a fork like any other.

use std::ops::ControlFlow;

use forebode_detector::{Instance, SitePair};
use forebode_engine::schedule::{Recorded, Scheduler};
use forebode_engine::{Access, Move, Reach, Status, ThreadId, fingerprint_of};
use forebode_search::{Lab, Lead, RaceKey, Run, Walk, natural, random_scheduler, state_key};
use rustc_hash::FxHashMap;

use super::collection::Collection;
use super::continuation::continue_new_kinds;
use super::fork::Fork;
use super::{Brief, Case, Findings, Side, sample};

/// How many runs look for forks. The first two keep the signal back for as long as they can.
const RUNS: usize = 4;
/// So many visits of each stack are forked in any case, and then ever fewer once the allowance is spent.
const FIRST_VISITS: u64 = 8;

/// The findings have no forks if the signal never comes while the access is next.
pub(crate) fn examine(lab: &mut Lab<'_>, lead: &Lead, brief: &Brief<'_>) -> Findings {
    let race = RaceKey::of(lab.scenario.program(), lead.instance.pair());
    let (mut case, mut collection) =
        (Case::new(race, &[], brief.unexplained), Collection::default());
    for number in 0..RUNS {
        if case.is_open(lab) {
            gather(lab, lead, (number, brief.allowance / 3), |lab, fork, is_first_visit| {
                collection.offer(lab, &mut case, fork, is_first_visit);
                ControlFlow::Continue(())
            });
            collection.end_run();
            continue_new_kinds(lab, &mut case, &mut collection, false);
        }
    }
    sample::go_beyond_plan(lab, std::slice::from_mut(&mut case), vec![collection], brief);
    case.close(lab)
}

/// The two accesses, if they race.
pub(crate) fn describe(lab: &mut Lab<'_>, lead: &Lead) -> Option<[Side; 2]> {
    (0..RUNS).find_map(|number| {
        let mut sides = None;
        gather(lab, lead, (number, 0), |_, fork, _| {
            sides = Some(fork.sides);
            ControlFlow::Break(())
        });
        sides
    })
}

/// Makes the run that has this `number`, and shows `on_fork` its forks.
fn gather(
    lab: &mut Lab<'_>,
    lead: &Lead,
    (number, max_cost): (usize, u64),
    mut on_fork: impl FnMut(&mut Lab<'_>, Fork, bool) -> ControlFlow<()>,
) {
    let (thread, pair) = (lead.instance.later.actor.thread, lead.instance.pair());
    let mut scheduler: Box<dyn Scheduler> = match number % 2 {
        0 => Box::new(Recorded::new(&lead.decisions.schedule, natural())),
        _ => random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves),
    };
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut visits) = (Walk::new(lab, start), FxHashMap::<u64, u64>::default());
    let mut kept_back = None;
    while let Some(next) = walk.choose(&mut *scheduler) {
        if next.thread == thread && is_exposed(&walk.run, thread, pair) {
            let visit = visits.entry(walk.run.place(thread)).or_default();
            *visit += 1;
            let is_due =
                *visit <= FIRST_VISITS || visit.is_power_of_two() || !lab.has_passed(max_cost);
            if is_due
                && let Some(fork) = fork_at(lab, &walk.run, thread, pair)
                && on_fork(lab, fork, *visit == 1).is_break()
            {
                break;
            }
        } else if number < RUNS / 2
            && kept_back.take_if(|own| *own == next.thread).is_none()
            && sending(lab, &walk.run, next.thread, thread).is_some()
        {
            // When it is next chosen, the others can do no more without it.
            kept_back = Some(next.thread);
            walk.hold(next.thread);
            continue;
        }
        scheduler.moved(next.thread, &walk.make(lab, next));
    }
    walk.conclude(lab);
}

/// Whether the thread is about to make one of the pair's accesses, outside any handler.
fn is_exposed(run: &Run, thread: ThreadId, pair: SitePair) -> bool {
    matches!(run.status(thread), Status::Ready { .. })
        && pair.sides.iter().any(|side| side.0 == run.site(thread))
        && run.fault(thread).is_none()
        && !run.is_interrupted(thread)
        && !run.observer.is_in_handler(thread)
}

/// The next move of `sender`, with the choice that makes it interrupt `thread`, if there is one.
fn sending(lab: &mut Lab<'_>, run: &Run, sender: ThreadId, thread: ThreadId) -> Option<Move> {
    let may_send =
        run.is_agent(sender) || matches!(run.next_call(sender), Some((Reach::Threads, _)));
    (may_send && sender != thread && run.has_thread(thread) && !run.is_interrupted(thread))
        .then_some(())?;
    let (mut made, mut alternatives) = (Move::from(sender), 1);
    while made.choice < alternatives {
        let mut probe = lab.copy(run);
        alternatives = lab.make(&mut probe, made).alternatives;
        if probe.ending().is_none() && probe.is_interrupted(thread) {
            return Some(made);
        }
        made.choice += 1;
    }
    None
}

/// Lets the others go on until one is about to interrupt `thread`, and forks there.
fn fork_at(lab: &mut Lab<'_>, run: &Run, thread: ThreadId, pair: SitePair) -> Option<Fork> {
    let start = lab.copy(run);
    let (mut walk, mut scheduler) = (Walk::new(lab, start), natural());
    walk.hold(thread);
    while walk.is_held(thread) && !walk.run.is_interrupted(thread) {
        // Of several signals that could come now, any may have the handler that is meant.
        for sender in Vec::from_iter(walk.run.enabled()) {
            if let Some(send) = sending(lab, &walk.run, sender, thread)
                && let Some(fork) = fork_before(lab, &walk.run, (thread, send), pair)
            {
                return Some(fork);
            }
        }
        let next = walk.choose_free(&mut scheduler)?;
        scheduler.moved(next.thread, &walk.make(lab, next));
    }
    None
}

/// `None` unless the handler makes the pair's other access, in one order at least.
fn fork_before(
    lab: &mut Lab<'_>,
    poised: &Run,
    (thread, send): (ThreadId, Move),
    pair: SitePair,
) -> Option<Fork> {
    let own = lab.next_accesses(poised, thread);
    let mut sides = None;
    let mut note = |lab: &mut Lab<'_>, run: &Run| {
        if sides.is_none() && pair.sides.iter().any(|side| side.0 == run.site(thread)) {
            let theirs = lab.next_accesses(run, thread);
            sides = find_pair(&own, &theirs, pair).map(|[own, theirs]| {
                // Its step depends on the order, and a trace needs only a bound.
                let position = poised.position(thread);
                [
                    Side::of(poised, own),
                    Side { is_in_handler: true, position, ..Side::of(run, theirs) },
                ]
            });
        }
    };
    let can_go_on =
        |run: &Run| run.ending().is_none() && run.fault(thread).is_none() && run.is_awake(thread);

    let mut alternate = lab.copy(poised);
    lab.make(&mut alternate, send);
    run_handler(lab, &mut alternate, thread, &mut note);
    if can_go_on(&alternate) && alternate.place(thread) == poised.place(thread) {
        lab.make(&mut alternate, thread.into());
    }
    let mut primary = lab.copy(poised);
    lab.make(&mut primary, thread.into());
    if primary.ending().is_none() && primary.enabled().any(|own| own == send.thread) {
        lab.make(&mut primary, send);
        run_handler(lab, &mut primary, thread, &mut note);
    }

    let mut runs = [primary, alternate];
    runs.iter_mut().for_each(|run| _ = lab.take_races(run));
    let fails_unlike = runs[0].fault(thread).is_some() != runs[1].fault(thread).is_some();
    let key = fingerprint_of((state_key(poised), thread, send));
    Some(Fork { movers: [thread, send.thread], ..Fork::of(sides?, runs, fails_unlike, key) })
}

fn find_pair(own: &[Access], theirs: &[Access], pair: SitePair) -> Option<[Access; 2]> {
    let mut all = own.iter().flat_map(|&own| theirs.iter().map(move |&theirs| [own, theirs]));
    all.find(|&[earlier, later]| {
        earlier.conflicts_with(&later)
            && Instance { earlier, later, origin: pair.origin }.pair() == pair
    })
}

/// Moves a thread that has been interrupted until it has left the handler, or cannot go on.
fn run_handler(
    lab: &mut Lab<'_>,
    run: &mut Run,
    thread: ThreadId,
    before_move: &mut impl FnMut(&mut Lab<'_>, &Run),
) {
    for _ in 0..lab.bounds().patience() {
        let is_inside = run.observer.is_in_handler(thread);
        let is_stuck =
            run.ending().is_some() || run.fault(thread).is_some() || !run.is_awake(thread);
        if is_stuck || !is_inside && !run.is_interrupted(thread) {
            return;
        }
        if is_inside {
            before_move(lab, run);
        }
        lab.make(run, thread.into());
    }
}
