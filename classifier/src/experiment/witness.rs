//! A run from a fork to its end, and the run of the other order that keeps to its schedule.

use std::mem::take;

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Actor, Imitation, Move, ThreadId, fingerprint_of};
use forebode_search::{Lab, Outcome, Pace, Run, natural};

use super::guide::Guide;
use super::recorder::{Kinship, Likeness, Moved, Recorder};

pub(super) struct Witness {
    pub end: Run,
    pub outcome: Outcome,
    pub steps: Vec<Moved>,
    /// Racing accesses that it made without a pause, since their races were not known.
    unwatched: Vec<Actor>,
    pace: Pace,
}

impl Witness {
    /// Lets the scheduler make the rest of the run.
    pub fn finish(mut recorder: Recorder<'_, '_>, scheduler: &mut dyn Scheduler) -> Witness {
        while let Some(next) = recorder.walk.choose(scheduler) {
            recorder.make_for(next, scheduler);
        }
        let (outcome, pace) = (recorder.walk.conclude(recorder.lab), recorder.walk.pace());
        let unwatched = take(&mut recorder.lab.unwatched);
        Witness { end: recorder.walk.run, outcome, steps: recorder.steps, unwatched, pace }
    }

    pub fn play(lab: &mut Lab<'_>, start: &Run, scheduler: &mut dyn Scheduler) -> Witness {
        Witness::finish(Recorder::new(lab, start, Pace::Events), scheduler)
    }

    /// Makes the `moves` that a graph has named, and goes on naturally.
    pub fn along(lab: &mut Lab<'_>, start: &Run, moves: &[Move]) -> Witness {
        let mut recorder = Recorder::new(lab, start, Pace::EveryEvent);
        for &made in moves {
            if recorder.walk.can_move(made.thread) {
                recorder.make(made);
            }
        }
        Witness::finish(recorder, &mut natural())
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
        let (alike, mut kinship) = follower.keep_in_step(&self.steps);
        if kinship == Kinship::Parted && !follower.walk.run.output().is_prefix_of(self.end.output())
        {
            kinship = Kinship::Twin;
        }
        let (rest, wants_output) =
            (&self.steps[alike..], self.outcome.is_finished() && kinship == Kinship::Parted);
        let reached: Vec<u64> =
            follower.walk.run.threads().map(|t| follower.walk.run.position(t).step).collect();
        Guide::new(&mut follower, rest, 0).keep_close(rest, Likeness::Stack, wants_output);
        let follower = Witness::finish(follower, &mut natural());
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
