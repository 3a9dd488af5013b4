//! A run from a fork to its end, and the run of the other order that keeps to its schedule.

use forebode_engine::schedule::{Driver, Scheduler};
use forebode_engine::{Move, Pause, Stream, ThreadId, fingerprint_of};

use crate::graph::Step;
use crate::lab::{Lab, Run, natural};
use crate::outcome::Outcome;

/// How far ahead a thread's present site is looked for, to tell whether it has skipped moves.
const LOOKAHEAD: usize = 48;
/// How many moves a thread may make to get back to the leader's schedule.
const MAX_DETOUR: usize = 256;

pub(super) struct Witness {
    pub end: Run,
    pub outcome: Outcome,
    /// Each with how much output there was after it.
    pub steps: Vec<(Step, u64)>,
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
    Stream::ALL.iter().map(|&stream| run.output().len(stream) as u64).sum::<u64>()
        + run.environment.file_changes()
}

pub(super) fn can_move(run: &Run, thread: ThreadId) -> bool {
    run.ending().is_none() && run.has_thread(thread) && run.status(thread).due().is_some()
}

/// A witness in the making.
pub(super) struct Recorder<'a> {
    pub run: Run,
    pub driver: Driver<'a>,
    steps: Vec<(Step, u64)>,
}

impl<'a> Recorder<'a> {
    pub fn new(lab: &Lab<'a>, start: &Run) -> Recorder<'a> {
        Recorder { run: start.clone(), driver: lab.driver(), steps: Vec::new() }
    }

    pub fn make(&mut self, made: Move) -> Step {
        self.make_for(made, &mut natural())
    }

    fn make_for(&mut self, made: Move, scheduler: &mut dyn Scheduler) -> Step {
        let step = Step::of(&mut self.run, made, |run| {
            let progress = self.driver.make(run, made);
            scheduler.moved(made.thread, &progress);
            progress.pause
        });
        self.steps.push((step, amount_of_output(&self.run)));
        step
    }

    pub fn finish(mut self, lab: &mut Lab<'_>, scheduler: &mut dyn Scheduler) -> Witness {
        while let Some(next) = self.driver.choose(&mut self.run, scheduler) {
            self.make_for(next, scheduler);
        }
        let outcome = lab.conclude(&mut self.run, &self.driver);
        Witness { end: self.run, outcome, steps: self.steps }
    }

    /// Makes the leader's moves for as long as they are the same actions. Returns how many.
    fn keep_in_step(&mut self, leader: &Witness) -> (usize, Kinship) {
        for (index, &(led, _)) in leader.steps.iter().enumerate() {
            let thread = led.made.thread;
            if !can_move(&self.run, thread) || self.run.site(thread) != led.site {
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

    /// Keeps to the order of the leader's moves, though threads may skip some or make others.
    fn keep_close(&mut self, steps: &[(Step, u64)]) {
        for (index, &(led, _)) in steps.iter().enumerate() {
            let thread = led.made.thread;
            for _ in 0..MAX_DETOUR {
                let is_enabled =
                    self.run.ending().is_none() && self.run.enabled().any(|t| t == thread);
                if !is_enabled || self.driver.is_out_of_work() {
                    break;
                }
                let site = self.run.site(thread);
                let coming = steps[index..].iter().take(8 * LOOKAHEAD).map(|(step, _)| step);
                let mut own = coming.filter(|step| step.made.thread == thread).take(LOOKAHEAD);
                match own.position(|step| step.site == site) {
                    Some(1..) => break,
                    found => {
                        let step = self.make(led.made);
                        if found.is_some() || step.repeats {
                            break;
                        }
                    }
                }
            }
        }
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
            if can_move(&recorder.run, made.thread) {
                recorder.make(made);
            }
        }
        recorder.finish(lab, scheduler)
    }

    /// Runs from `start` under this run's schedule, and with its readings of the clock.
    pub fn follow(&self, lab: &mut Lab<'_>, start: &Run) -> (Witness, Kinship) {
        let mut follower = Recorder::new(lab, start);
        follower.run.repeat_clock_readings(&self.end.clock_readings());
        let (alike, mut kinship) = follower.keep_in_step(self);
        if kinship == Kinship::Parted && !follower.run.output().is_prefix_of(self.end.output()) {
            kinship = Kinship::Twin;
        }
        follower.keep_close(&self.steps[alike..]);
        (follower.finish(lab, &mut natural()), kinship)
    }

    pub fn schedule_key(&self) -> u64 {
        self.steps.iter().fold(0, |key, (step, _)| fingerprint_of((key, step.made.thread)))
    }
}
