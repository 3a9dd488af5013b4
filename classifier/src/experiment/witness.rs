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
    pub places: [u32; 2],
    /// If it has written.
    pub output: Option<OutputSoFar>,
    run_up: RunUp,
}

impl Moved {
    /// How many it stands for.
    pub fn moves(&self) -> u64 {
        1 + u64::from(self.run_up.moves)
    }
}

/// Uneventful moves of the same thread that came just before a move, and are not listed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct RunUp {
    moves: u32,
    sites: u32,
}

impl RunUp {
    /// A run lists this many moves one by one. After that, its list grows far slower than it does.
    const AFTER: usize = 200_000;
    /// Few enough for a guide to find its way from one listed move to the next.
    const MAX_MOVES: u32 = 48;

    fn then(self, step: Step) -> RunUp {
        RunUp { moves: self.moves + 1, sites: fingerprint_of((self.sites, step.site)) as u32 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct OutputSoFar {
    pub amount: u32,
    digest: u32,
}

impl OutputSoFar {
    pub fn of(run: &Run) -> OutputSoFar {
        OutputSoFar { amount: amount_of_output(run), digest: run.output().digest() as u32 }
    }

    pub fn has_bytes_of(self, run: &Run) -> bool {
        self.digest == OutputSoFar::of(run).digest
    }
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
pub(super) fn amount_of_output(run: &Run) -> u32 {
    (run.output().total_len() as u64 + run.environment.file_changes())
        .try_into()
        .unwrap_or(u32::MAX)
}

/// A witness in the making.
pub(super) struct Recorder<'a> {
    pub run: Run,
    pub driver: Driver<'a>,
    steps: Vec<Moved>,
    /// Whether the last move could be part of a run-up.
    was_uneventful: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(lab: &Lab<'a>, start: &Run) -> Recorder<'a> {
        Recorder {
            run: start.clone(),
            driver: lab.driver(),
            steps: Vec::new(),
            was_uneventful: false,
        }
    }

    pub fn can_move(&self, thread: ThreadId) -> bool {
        self.driver.allows(&self.run, thread)
    }

    pub fn make(&mut self, made: Move) -> Step {
        self.make_for(made, &mut natural())
    }

    fn make_for(&mut self, made: Move, scheduler: &mut dyn Scheduler) -> Step {
        let places = Likeness::BOTH.map(|likeness| likeness.place(&self.run, made.thread));
        let (before, mut alternatives) = (amount_of_output(&self.run), 1);
        let step = Step::of(&mut self.run, made, |run| {
            let progress = self.driver.make(run, made);
            scheduler.moved(made.thread, &progress);
            alternatives = progress.alternatives;
            progress.pause
        });
        let output = (amount_of_output(&self.run) > before).then(|| OutputSoFar::of(&self.run));
        let may_fold = self.was_uneventful && self.steps.len() > RunUp::AFTER;
        let folded = self.steps.pop_if(|last| {
            may_fold && last.step.made.thread == made.thread && last.run_up.moves < RunUp::MAX_MOVES
        });
        let run_up = folded.map_or(RunUp::default(), |last| last.run_up.then(last.step));
        self.steps.push(Moved { step, places, output, run_up });
        self.was_uneventful = matches!(step.pause, Pause::BeforeAction | Pause::OutOfFuel)
            && !step.repeats
            && output.is_none()
            && alternatives == 1;
        step
    }

    /// Returns whether the thread's next moves are these.
    fn repeat(&mut self, thread: ThreadId, led: RunUp) -> bool {
        let mut own = RunUp::default();
        while own.moves < led.moves && self.can_move(thread) {
            own = own.then(self.make(thread.into()));
            if !self.was_uneventful {
                return false;
            }
        }
        own == led
    }

    /// A point to go back to.
    pub fn mark(&mut self) -> (Run, usize) {
        self.driver.work += FORK_WORK;
        (self.run.clone(), self.steps.len())
    }

    pub fn go_back(&mut self, (run, steps): (Run, usize)) {
        (self.run, self.was_uneventful) = (run, false);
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
        for (index, &Moved { step: led, run_up, .. }) in leader.steps.iter().enumerate() {
            let thread = led.made.thread;
            if !self.repeat(thread, run_up)
                || !self.can_move(thread)
                || self.run.next_instruction(thread) != led.site
            {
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
