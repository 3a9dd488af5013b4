//! A run from a fork to its end, and the run of the other order that keeps to its schedule.

use std::mem::take;

use forebode_engine::schedule::{Driver, FORK_WORK, Scheduler};
use forebode_engine::{Actor, Move, Pause, ThreadId, fingerprint_of};

use super::guide::{Guide, Likeness};
use crate::graph::Step;
use crate::lab::{Lab, Run, natural};
use crate::outcome::Outcome;

pub(super) struct Witness {
    pub end: Run,
    pub outcome: Outcome,
    pub steps: Vec<Moved>,
    /// Racing accesses that it made without a pause, since their races were not known.
    unwatched: Vec<Actor>,
}

/// A move of a witness.
#[derive(Clone, Copy)]
pub(super) struct Moved {
    pub step: Step,
    /// Where the thread was before it, by each [`Likeness`].
    pub places: [u64; 2],
    pub has_written: bool,
    pub output: OutputSoFar,
}

#[derive(Clone, Copy)]
pub(super) struct OutputSoFar {
    pub amount: u64,
    pub digest: u64,
}

/// How far two runs went alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kinship {
    /// Until only one of them failed.
    FailingTwin,
    /// Until they had written different bytes, or to the very end.
    Twin,
    Parted,
}

/// Grows with every call that prints or changes a file.
pub(super) fn amount_of_output(run: &Run) -> u64 {
    run.output().streams().map(|stream| run.output().len(stream) as u64).sum::<u64>()
        + run.environment.file_changes()
}

/// A witness in the making.
pub(super) struct Recorder<'a> {
    pub run: Run,
    pub driver: Driver<'a>,
    steps: Vec<Moved>,
}

impl<'a> Recorder<'a> {
    pub fn new(lab: &Lab<'a>, start: &Run) -> Recorder<'a> {
        Recorder { run: start.clone(), driver: lab.driver(), steps: Vec::new() }
    }

    pub fn can_move(&self, thread: ThreadId) -> bool {
        self.driver.allows(&self.run, thread)
    }

    pub fn make(&mut self, made: Move) -> Step {
        self.make_for(made, &mut natural())
    }

    fn make_for(&mut self, made: Move, scheduler: &mut dyn Scheduler) -> Step {
        let places = Likeness::BOTH.map(|likeness| likeness.place(&self.run, made.thread));
        let before = amount_of_output(&self.run);
        let step = Step::of(&mut self.run, made, |run| {
            let progress = self.driver.make(run, made);
            scheduler.moved(made.thread, &progress);
            progress.pause
        });
        let output =
            OutputSoFar { amount: amount_of_output(&self.run), digest: self.run.output().digest() };
        self.steps.push(Moved { step, places, has_written: output.amount > before, output });
        step
    }

    /// A point to go back to.
    pub fn mark(&mut self) -> (Run, usize) {
        self.driver.work += FORK_WORK;
        (self.run.clone(), self.steps.len())
    }

    pub fn go_back(&mut self, (run, steps): (Run, usize)) {
        self.run = run;
        self.steps.truncate(steps);
    }

    pub fn finish(mut self, lab: &mut Lab<'_>, scheduler: &mut dyn Scheduler) -> Witness {
        while let Some(next) = self.driver.choose(&mut self.run, scheduler) {
            self.make_for(next, scheduler);
        }
        let outcome = lab.conclude(&mut self.run, &self.driver);
        Witness { end: self.run, outcome, steps: self.steps, unwatched: take(&mut lab.unwatched) }
    }

    /// Makes the leader's moves for as long as they are the same actions. Returns how many.
    fn keep_in_step(&mut self, leader: &Witness) -> (usize, Kinship) {
        for (index, &Moved { step: led, .. }) in leader.steps.iter().enumerate() {
            let thread = led.made.thread;
            if !self.can_move(thread) || self.run.next_instruction(thread) != led.site {
                return (index, Kinship::Parted);
            }
            let own = self.make(led.made);
            if own.fails_unlike(led) {
                return (index + 1, Kinship::FailingTwin);
            }
            let stops = |step: Step| {
                matches!(step.pause, Pause::Blocked | Pause::Doomed | Pause::Ended)
                    .then_some(step.pause)
            };
            if stops(own) != stops(led) {
                return (index + 1, Kinship::Parted);
            }
        }
        (
            leader.steps.len(),
            if self.run.ending().is_some() { Kinship::Twin } else { Kinship::Parted },
        )
    }
}

impl Witness {
    /// Makes `moves`, and then lets `scheduler` go on.
    pub fn play(
        lab: &mut Lab<'_>,
        start: &Run,
        moves: &[Move],
        scheduler: &mut dyn Scheduler,
    ) -> Witness {
        let mut recorder = Recorder::new(lab, start);
        for &made in moves {
            if recorder.can_move(made.thread) {
                recorder.make(made);
            }
        }
        recorder.finish(lab, scheduler)
    }

    /// Runs from `start` under this run's schedule, and with its readings of the clock.
    pub fn follow(&self, lab: &mut Lab<'_>, start: &Run) -> (Witness, Kinship) {
        let mut follower = Recorder::new(lab, start);
        follower.run.imitate_clock(&self.end);
        let (alike, mut kinship) = follower.keep_in_step(self);
        if kinship == Kinship::Parted && !follower.run.output().is_prefix_of(self.end.output()) {
            kinship = Kinship::Twin;
        }
        let (rest, wants_output) =
            (&self.steps[alike..], self.outcome.is_finished() && kinship == Kinship::Parted);
        let reached: Vec<u64> =
            follower.run.threads().map(|t| follower.run.position(t).step).collect();
        Guide::new(&mut follower, rest, 0).keep_close(rest, Likeness::Stack, wants_output);
        let follower = follower.finish(lab, &mut natural());
        // Moves that look alike are no twins if they hide racing accesses.
        let is_hidden = |actor: &Actor| {
            let begun =
                if start.has_thread(actor.thread) { start.position(actor.thread).step } else { 0 };
            reached
                .get(actor.thread.index())
                .is_some_and(|&end| (begun + 1..=end).contains(&actor.step))
        };
        let is_spoilt = self.unwatched.iter().chain(&follower.unwatched).any(is_hidden);
        (follower, if is_spoilt { Kinship::Parted } else { kinship })
    }

    /// The one that ended the run.
    pub fn last_thread(&self) -> Option<ThreadId> {
        self.steps.last().map(|moved| moved.step.made.thread)
    }

    pub fn schedule_key(&self) -> u64 {
        self.steps.iter().fold(0, |key, moved| fingerprint_of((key, moved.step.made.thread)))
    }
}
