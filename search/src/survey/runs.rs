//! The kinds of run that a survey makes.

use forebode_detector::Sightings;
use forebode_engine::schedule::{Priority, Scheduler};
use forebode_engine::{Ending, Reach, Status, ThreadId, Time};
use forebode_evidence::Record;
use forebode_posix_model::SourceLine;
use rand::RngExt;

use super::standoff::Standoff;
use crate::contact::contact;
use crate::coverage::{Handovers, Target};
use crate::run::Place;
use crate::{Failure, Lab, Pace, Run, RunSize, Walk, natural, random_scheduler};

/// A whole run that may be recorded.
pub(super) struct Surveyed {
    pub record: Record,
    pub sightings: Sightings,
    pub handovers: Handovers,
    pub ending: Option<Ending>,
    pub failure: Option<Failure>,
    pub has_hit_limit: bool,
    pub has_one_thread: bool,
    pub has_too_many_threads: bool,
    pub has_killed_child: bool,
    pub unused_drops: Vec<SourceLine>,
    pub duration: Time,
    pub size: RunSize,
    pub has_skipped_much: bool,
}

impl Surveyed {
    fn of(lab: &mut Lab<'_>, mut walk: Walk<'_>, handovers: Handovers) -> Surveyed {
        let sightings = walk.run.observer.sightings().clone();
        let failure = walk.conclude(lab).failure();
        let run = &walk.run;
        lab.insist_on_end(run);
        Surveyed {
            record: Record::of(run),
            sightings,
            handovers,
            ending: run.ending().cloned(),
            failure,
            has_hit_limit: walk.is_out_of_work(),
            has_one_thread: !run.has_thread(ThreadId(1)),
            has_too_many_threads: run.thread_count() > run.max_threads,
            has_killed_child: run.environment.killed_children() != 0,
            unused_drops: run.environment.unused_drops().cloned().collect(),
            duration: run.now(),
            size: walk.size(),
            has_skipped_much: walk.has_skipped_much(),
        }
    }
}

/// Takes `run` to its end under the natural schedule. Also returns its last state that no schedule
/// or choice has had a say in, so that other runs need not make the program's start-up again.
pub(super) fn first_run(lab: &mut Lab<'_>, run: Run, pace: Pace) -> (Surveyed, Option<Run>) {
    let (mut walk, mut scheduler) = (Walk::at(pace, lab, run), natural());
    let (mut start, mut is_certain) = (None, true);
    while let Some(next) = walk.choose(&mut scheduler) {
        is_certain &= !walk.run.has_thread(ThreadId(1));
        // Among these calls are those that start a thread.
        if is_certain && matches!(walk.run.next_call(next.thread), Some((Reach::Objects(0), _))) {
            start = Some(walk.run.clone());
        }
        let progress = walk.make(lab, next);
        is_certain &= progress.alternatives == 1;
        scheduler.moved(next.thread, &progress);
    }
    (Surveyed::of(lab, walk, Handovers::default()), start)
}

pub(super) fn scheduled_run(
    lab: &mut Lab<'_>,
    start: Run,
    scheduler: &mut dyn Scheduler,
    postpones_failures: bool,
) -> Surveyed {
    let (mut walk, mut handovers) = (Walk::new(lab, start), Handovers::default());
    if postpones_failures {
        walk.postpone_failures();
    }
    while let Some(next) = walk.choose(scheduler) {
        handovers.note(lab.watched, &walk.run, next.thread, contact(lab, &walk.run, next.thread));
        scheduler.moved(next.thread, &walk.make(lab, next));
    }
    Surveyed::of(lab, walk, handovers)
}

/// A random run in which threads that come to the target are held there while others can go on.
pub(super) fn holding_run(
    lab: &mut Lab<'_>,
    target: Option<Target>,
) -> (Handovers, Option<Standoff>) {
    let (scenario, rng) = (lab.scenario, &mut lab.rng);
    let mut scheduler = match target {
        // The earlier a thread gets there, the more the others have left to do.
        Some(Target { thread, .. }) if rng.random() => {
            let priority =
                Priority::new(rng.random(), rng.random_range(0..=1), scenario.bounds.run.moves);
            Box::new(priority.with_highest(thread))
        }
        _ => random_scheduler(rng, scenario.bounds.run.moves),
    };
    // The first turn holds every thread every time. Later ones may begin late, or hold just one.
    let is_varied = target.is_some_and(|target| target.holds > 1);
    let visits = target.map_or(0, |target| target.visits);
    let mut passes = if is_varied && rng.random() { rng.random_range(0..visits) } else { 0 };
    let most = if is_varied && rng.random() { 1 } else { usize::MAX };
    let is_brisk = !scenario.duration.is_zero() && rng.random();

    let (mut walk, mut handovers) = (Walk::new(lab, scenario.start.clone()), Handovers::default());
    walk.is_brisk = is_brisk;
    let mut standoff = None;
    if lab.rng.random() {
        walk.postpone_failures();
    }
    while !walk.has_come_to_rest()
        && let Some(next) = walk.choose(&mut *scheduler)
    {
        let thread = next.thread;
        handovers.note(lab.watched, &walk.run, thread, contact(lab, &walk.run, thread));
        scheduler.moved(thread, &walk.make(lab, next));
        let is_there = walk.run.status(thread) != Status::Finished
            && walk.run.fault(thread).is_none()
            && target.is_some_and(|target| target.place == Place::of(&walk.run, thread));
        // A hold in each round can starve a thread too, as when a timer's signal is then always pending.
        let is_fair = walk.moves() < scenario.bounds.fair_after();
        if is_there && is_fair && passes == 0 && walk.held().count() < most {
            walk.hold(thread);
        }
        passes = passes.saturating_sub(is_there.into());
        if standoff.is_none() && walk.is_overdue() {
            standoff = Some(Standoff::of(lab, &walk));
        }
    }
    walk.conclude(lab);
    lab.insist_on_end(&walk.run);
    (handovers, standoff)
}
