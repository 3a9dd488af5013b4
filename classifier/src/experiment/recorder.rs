//! Makes the moves of a run, and notes of each what it takes to match another run with it.

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Move, Pause, Status, ThreadId, Time, fingerprint_of};
use forebode_search::{Lab, Pace, Run, Step, Walk, natural};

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

/// When a thread counts as being where it was in the witness.
#[derive(Clone, Copy)]
pub(super) enum Likeness {
    /// Tells the rounds of a loop apart, but any lasting difference in a local defeats it.
    State,
    Stack,
}

impl Likeness {
    pub const BOTH: [Likeness; 2] = [Likeness::State, Likeness::Stack];

    /// A short hash, since a collision only misleads a guide.
    pub fn place(self, run: &Run, thread: ThreadId) -> u32 {
        let place = match self {
            Likeness::State => run.thread_fingerprint(thread),
            Likeness::Stack => fingerprint_of((run.place(thread), is_asleep(run, thread))),
        };
        (place >> 32) as u32
    }
}

/// Whether the thread is in a wait that time can end, even if that time has come.
pub(super) fn is_asleep(run: &Run, thread: ThreadId) -> bool {
    matches!(run.status(thread), Status::Waiting(wait) if wait.deadline.is_some())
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
    pub steps: Vec<Moved>,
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

    pub fn make_for(&mut self, made: Move, scheduler: &mut dyn Scheduler) -> Step {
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

    /// Makes the leader's moves for as long as they are the same actions. Returns how many.
    pub fn keep_in_step(&mut self, leader: &[Moved]) -> (usize, Kinship) {
        for (index, &Moved { step: led, run_up, blind_length, .. }) in leader.iter().enumerate() {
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
            leader.len(),
            if self.walk.run.ending().is_some() { Kinship::Twin } else { Kinship::Parted },
        )
    }
}
