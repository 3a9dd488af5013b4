//! A run from a fork to its end, and the run of the other order that keeps to its schedule.

use std::mem::take;

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Actor, Imitation, Move, Pause, ThreadId, Time, fingerprint_of};
use forebode_search::{Lab, Outcome, Pace, Run, Step, Walk, natural};

use super::guide::Guide;
use super::itinerary::{Likeness, is_asleep};

pub(super) struct Witness {
    pub end: Run,
    pub outcome: Outcome,
    pub steps: Vec<Moved>,
    /// Racing accesses that it made without a pause, since their races were not known.
    unwatched: Vec<Actor>,
    pace: Pace,
}

/// A move of a witness.
#[derive(Clone, Copy)]
pub(super) struct Moved {
    pub step: Step,
    /// Where the thread was before it, by each [`Likeness`].
    pub places: [u32; 2],
    /// How many steps the thread had made before it.
    pub steps_before: u64,
    /// If it has written.
    pub output: Option<OutputSoFar>,
    /// Whether the thread was asleep before it.
    pub ends_sleep: bool,
    /// When it began, which for a sleeper is its deadline.
    pub time: Time,
    run_up: RunUp,
    /// How many instructions it had, if it passed racing accesses without a pause.
    blind_length: u32,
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
pub(super) struct Recorder<'l, 'a> {
    pub lab: &'l mut Lab<'a>,
    pub walk: Walk<'a>,
    steps: Vec<Moved>,
    /// Whether the last move could be part of a run-up.
    was_uneventful: bool,
}

impl<'l, 'a> Recorder<'l, 'a> {
    pub fn new(lab: &'l mut Lab<'a>, start: &Run, pace: Pace) -> Recorder<'l, 'a> {
        let run = lab.copy(start);
        Recorder { walk: Walk::at(pace, lab, run), lab, steps: Vec::new(), was_uneventful: false }
    }

    pub fn make(&mut self, made: Move) -> Step {
        self.make_for(made, &mut natural())
    }

    fn make_for(&mut self, made: Move, scheduler: &mut dyn Scheduler) -> Step {
        let places = Likeness::BOTH.map(|likeness| likeness.place(&self.walk.run, made.thread));
        let steps_before = self.walk.run.position(made.thread).step;
        let ends_sleep = is_asleep(&self.walk.run, made.thread);
        let deadline = self.walk.run.status(made.thread).due().filter(|_| ends_sleep);
        let time = deadline.unwrap_or(self.walk.run.now());
        let (before, mut alternatives, mut blind_length) = (amount_of_output(&self.walk.run), 1, 0);
        let make = |walk: &mut Walk<'_>| {
            let progress = walk.make(self.lab, made);
            scheduler.moved(made.thread, &progress);
            alternatives = progress.alternatives;
            blind_length = if walk.was_thinned() { progress.instructions as u32 } else { 0 };
            progress.pause
        };
        let step = Step::of(&mut self.walk, |walk| &walk.run, made, make);
        let output =
            (amount_of_output(&self.walk.run) > before).then(|| OutputSoFar::of(&self.walk.run));
        let may_fold = self.was_uneventful && self.steps.len() > RunUp::AFTER;
        let folded = self.steps.pop_if(|last| {
            may_fold && last.step.made.thread == made.thread && last.run_up.moves < RunUp::MAX_MOVES
        });
        let run_up = folded.map_or(RunUp::default(), |last| last.run_up.then(last.step));
        self.steps.push(Moved {
            step,
            places,
            steps_before,
            output,
            ends_sleep,
            time,
            run_up,
            blind_length,
        });
        self.was_uneventful = matches!(step.pause, Pause::BeforeAction | Pause::OutOfFuel)
            && !step.repeats
            && output.is_none()
            && !ends_sleep
            && alternatives == 1
            && blind_length == 0;
        step
    }

    /// Returns whether the thread's next moves are these.
    fn repeat(&mut self, thread: ThreadId, led: RunUp) -> bool {
        let mut own = RunUp::default();
        while own.moves < led.moves && self.walk.can_move(thread) {
            own = own.then(self.make(thread.into()));
            if !self.was_uneventful {
                return false;
            }
        }
        own == led
    }

    /// A point to go back to.
    pub fn mark(&mut self) -> (Run, usize) {
        (self.lab.copy(&self.walk.run), self.steps.len())
    }

    pub fn go_back(&mut self, (run, steps): (Run, usize)) {
        self.walk.go_back(run);
        self.was_uneventful = false;
        self.steps.truncate(steps);
    }

    pub fn finish(mut self, scheduler: &mut dyn Scheduler) -> Witness {
        while let Some(next) = self.walk.choose(scheduler) {
            self.make_for(next, scheduler);
        }
        let (outcome, pace) = (self.walk.conclude(self.lab), self.walk.pace());
        let unwatched = take(&mut self.lab.unwatched);
        Witness { end: self.walk.run, outcome, steps: self.steps, unwatched, pace }
    }

    /// Makes the leader's moves for as long as they are the same actions. Returns how many.
    fn keep_in_step(&mut self, leader: &Witness) -> (usize, Kinship) {
        for (index, &Moved { step: led, run_up, blind_length, .. }) in
            leader.steps.iter().enumerate()
        {
            let thread = led.made.thread;
            if !self.repeat(thread, run_up)
                || !self.walk.can_move(thread)
                || self.walk.run.next_instruction(thread) != led.site
            {
                return (index, Kinship::Parted);
            }
            let own = self.make(led.made);
            if own.fails_unlike(led) {
                // Or else another thread might end this run first, and in the same way as the leader's.
                if own.pause == Pause::Doomed && self.walk.can_move(thread) {
                    self.make(thread.into());
                }
                return (index + 1, Kinship::FailingTwin);
            }
            let stops = |step: Step| {
                matches!(step.pause, Pause::Blocked | Pause::Doomed | Pause::Ended)
                    .then_some(step.pause)
            };
            let is_as_long = self.steps.last().is_some_and(|own| own.blind_length == blind_length);
            if stops(own) != stops(led) || !is_as_long {
                return (index + 1, Kinship::Parted);
            }
        }
        (
            leader.steps.len(),
            if self.walk.run.ending().is_some() { Kinship::Twin } else { Kinship::Parted },
        )
    }
}

impl Witness {
    pub fn play(lab: &mut Lab<'_>, start: &Run, scheduler: &mut dyn Scheduler) -> Witness {
        Recorder::new(lab, start, Pace::Events).finish(scheduler)
    }

    /// Makes the `moves` that a graph has named, and goes on naturally.
    pub fn along(lab: &mut Lab<'_>, start: &Run, moves: &[Move]) -> Witness {
        let mut recorder = Recorder::new(lab, start, Pace::EveryEvent);
        for &made in moves {
            if recorder.walk.can_move(made.thread) {
                recorder.make(made);
            }
        }
        recorder.finish(&mut natural())
    }

    /// One for a run from `start` whose moves can be compared with this one's.
    pub fn recorder<'l, 'a>(&self, lab: &'l mut Lab<'a>, start: &Run) -> Recorder<'l, 'a> {
        Recorder::new(lab, start, self.pace)
    }

    /// Runs from `start` under this run's schedule, and with its readings of the clock.
    /// A run that really takes longer sees its own time, so that a missed deadline shows.
    pub fn follow(&self, lab: &mut Lab<'_>, start: &Run) -> (Witness, Kinship) {
        self.follow_within(lab, start, Imitation::Plausible(start.starvation_bound))
    }

    pub fn follow_within(
        &self,
        lab: &mut Lab<'_>,
        start: &Run,
        imitation: Imitation,
    ) -> (Witness, Kinship) {
        let mut follower = self.recorder(lab, start);
        follower.walk.run.imitate_clock(&self.end, imitation);
        let (alike, mut kinship) = follower.keep_in_step(self);
        if kinship == Kinship::Parted && !follower.walk.run.output().is_prefix_of(self.end.output())
        {
            kinship = Kinship::Twin;
        }
        let (rest, wants_output) =
            (&self.steps[alike..], self.outcome.is_finished() && kinship == Kinship::Parted);
        let reached: Vec<u64> =
            follower.walk.run.threads().map(|t| follower.walk.run.position(t).step).collect();
        Guide::new(&mut follower, rest, 0).keep_close(rest, Likeness::Stack, wants_output);
        let follower = follower.finish(&mut natural());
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
