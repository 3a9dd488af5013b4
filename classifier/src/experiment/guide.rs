//! Steers a run towards the outcome of a witness that it cannot follow move by move.
//!
//! Output is the anchor: the threads must write in the witness's order. Between writes they may keep
//! to the order of its other moves, too.

use forebode_engine::{Environment, Pause, Status, ThreadId};
use forebode_search::Run;
use rustc_hash::FxHashMap;

use super::witness::{Moved, OutputSoFar, Recorder, amount_of_output};

/// How many moves a thread may make at once to get back to the witness's schedule.
const MAX_DETOUR: usize = 64;
/// The same for one that may only be ahead, and is then put back.
const MAX_TRIAL: usize = 8;
/// How many moves the next writer makes before others get a turn, in case it is polling.
const WRITER_PATIENCE: u32 = 2000;
/// How many moves another thread makes before the writer tries again.
const HELPER_MOVES: u32 = 12;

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
            Likeness::Stack => run.place(thread),
        };
        (place >> 32) as u32
    }
}

/// Where each thread of a witness is at each of its moves.
struct Itinerary {
    likeness: Likeness,
    /// The moves from each place, latest first.
    by_place: FxHashMap<(ThreadId, u32), Vec<usize>>,
    /// For each move: its thread's next output, and how many moves that thread has left.
    horizons: Vec<(usize, usize)>,
}

impl Itinerary {
    fn new(steps: &[Moved], likeness: Likeness) -> Itinerary {
        let mut itinerary = Itinerary {
            likeness,
            by_place: FxHashMap::default(),
            horizons: vec![(0, 0); steps.len()],
        };
        let mut ahead = FxHashMap::default();
        for (index, led) in steps.iter().enumerate().rev() {
            let thread = led.step.made.thread;
            let (output, moves) = ahead.entry(thread).or_insert((usize::MAX, 0));
            (*output, *moves) = (if led.output.is_some() { index } else { *output }, *moves + 1);
            itinerary.horizons[index] = (*output, *moves);
            itinerary
                .by_place
                .entry((thread, led.places[likeness as usize]))
                .or_default()
                .push(index);
        }
        itinerary
    }

    /// How many of its moves from `index` on the thread has skipped, if it is at one of them.
    fn skipped(&self, run: &Run, thread: ThreadId, index: usize) -> Option<usize> {
        let latest_first = self.by_place.get(&(thread, self.likeness.place(run, thread)))?;
        let &next = latest_first[..latest_first.partition_point(|&at| at >= index)].last()?;
        let (output, moves_left) = self.horizons[index];
        (next <= output).then(|| moves_left - self.horizons[next].1)
    }
}

pub(super) struct Guide<'g, 'l, 'a> {
    recorder: &'g mut Recorder<'l, 'a>,
    /// The guide gives up when the run has made this many moves.
    max_moves: u64,
    /// The threads that have written, latest last. They are the likeliest to hold up the next.
    writers: Vec<ThreadId>,
    /// Varies who helps a writer that is stuck, and how.
    attempt: usize,
    turn: usize,
}

impl<'g, 'l, 'a> Guide<'g, 'l, 'a> {
    pub fn new(recorder: &'g mut Recorder<'l, 'a>, steps: &[Moved], attempt: usize) -> Self {
        let max_moves =
            recorder.walk.moves() + 5 * steps.iter().map(Moved::moves).sum::<u64>() + 100;
        Guide { recorder, max_moves, writers: Vec::new(), attempt, turn: attempt }
    }

    /// Keeps to the order of `steps`, though threads may skip some or make others. Output is an
    /// anchor only if it `is_wanted`.
    pub fn keep_close(&mut self, steps: &[Moved], likeness: Likeness, is_wanted: bool) {
        let itinerary = Itinerary::new(steps, likeness);
        let mut is_anchored = is_wanted;
        for (index, led) in steps.iter().enumerate() {
            if let Some(output) = led.output.filter(|_| is_anchored) {
                is_anchored = self.write_like(led, output).is_some();
            } else if self.can_go_on() && !led.step.repeats {
                // An attempt that came to nothing in the witness might succeed here, out of turn.
                self.catch_up(led, &itinerary, index);
            }
        }
    }

    /// Takes the thread to the led move and makes it. One that is at a later move of its own has
    /// skipped this, unless a shorter detour brings it here.
    fn catch_up(&mut self, led: &Moved, itinerary: &Itinerary, index: usize) {
        let thread = led.step.made.thread;
        let (mut trial, mut moves_left) = (None, MAX_DETOUR);
        while moves_left > 0 && self.recorder.walk.can_move(thread) {
            let skipped = itinerary.skipped(&self.recorder.walk.run, thread, index);
            if let (Some(skipped @ 1..), None) = (skipped, &trial) {
                (trial, moves_left) = (Some(self.recorder.mark()), skipped.min(MAX_TRIAL));
            }
            let own = self.recorder.make(led.step.made);
            if skipped == Some(0) {
                return;
            }
            moves_left = if own.repeats { 0 } else { moves_left - 1 };
        }
        trial.into_iter().for_each(|mark| self.recorder.go_back(mark));
    }

    /// Runs only the thread that is to write next, and others just enough to let it.
    pub fn write_in_order(&mut self, steps: &[Moved]) -> Option<()> {
        let mut writes = steps.iter().filter_map(|led| Some((led, led.output?)));
        writes.try_for_each(|(led, output)| self.write_like(led, output))
    }

    fn can_go_on(&self) -> bool {
        let walk = &self.recorder.walk;
        walk.run.ending().is_none() && walk.moves() < self.max_moves && !walk.is_out_of_work()
    }

    /// `None` if the output turns out otherwise.
    fn write_like(&mut self, led: &Moved, output: OutputSoFar) -> Option<()> {
        let (writer, mut streak) = (led.step.made.thread, 0);
        while amount_of_output(&self.recorder.walk.run) < output.amount {
            self.can_go_on().then_some(())?;
            let run = &self.recorder.walk.run;
            let is_waiting = self.recorder.walk.can_move(writer)
                && matches!(run.status(writer), Status::Waiting(_));
            if is_waiting && self.attempt % 3 == 2 && self.let_another_help(writer) {
                continue;
            }
            streak += 1;
            let own =
                self.recorder.walk.can_move(writer).then(|| self.recorder.make(led.step.made));
            let is_stuck = own.is_none_or(|own| {
                let patience = if own.repeats { WRITER_PATIENCE / 100 } else { WRITER_PATIENCE };
                matches!(own.pause, Pause::Blocked | Pause::Yielded) || streak % patience == 0
            });
            if is_stuck && amount_of_output(&self.recorder.walk.run) < output.amount {
                (self.let_another_help(writer) || own.is_some()).then_some(())?;
            }
        }
        self.writers.retain(|&thread| thread != writer);
        self.writers.push(writer);
        output.has_bytes_of(&self.recorder.walk.run).then_some(())
    }

    fn let_another_help(&mut self, writer: ThreadId) -> bool {
        let run = &self.recorder.walk.run;
        let mut others: Vec<ThreadId> = run.enabled().filter(|&thread| thread != writer).collect();
        self.turn += 1;
        let rotation = self.turn % others.len().max(1);
        others.rotate_left(rotation);
        // Every so often the others go first, since the last writer may only be polling.
        if self.attempt % 3 != 1 && !self.turn.is_multiple_of(32) {
            others.sort_by_key(|thread| {
                std::cmp::Reverse(self.writers.iter().position(|w| w == thread))
            });
        }
        run.ending().is_none() && others.into_iter().any(|helper| self.help(helper))
    }

    /// Moves a thread a little, but neither through output nor into a lock that it takes for output.
    /// Returns whether it got anywhere.
    fn help(&mut self, helper: ThreadId) -> bool {
        let recorder = &mut *self.recorder;
        let locks = |run: &Run| run.environment.locks_held(helper).len();
        let (amount, mut held) = (amount_of_output(&recorder.walk.run), locks(&recorder.walk.run));
        let (mut safe, mut has_helped) = (recorder.mark(), false);
        for moves in 1.. {
            let pause = recorder.make(helper.into()).pause;
            if amount_of_output(&recorder.walk.run) > amount
                || matches!(pause, Pause::Ended | Pause::Doomed)
            {
                recorder.go_back(safe);
                break;
            }
            let is_done = matches!(pause, Pause::Blocked | Pause::Finished | Pause::Yielded)
                || recorder.walk.is_out_of_work();
            let has_released = locks(&recorder.walk.run) < held;
            if is_done || moves >= WRITER_PATIENCE || locks(&recorder.walk.run) <= held {
                (safe, has_helped, held) = (recorder.mark(), true, locks(&recorder.walk.run));
                if is_done || has_released || moves >= HELPER_MOVES {
                    break;
                }
            }
        }
        has_helped
    }
}
