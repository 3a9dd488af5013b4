//! Steers a run towards the outcome of a witness that it cannot follow move by move.
//!
//! Output is the anchor: the threads must write in the witness's order. Between writes they may keep
//! to the order of its other moves, too. A thread that strays is brought back as `diff` would match
//! two texts: at the place that takes the fewest moves added and left out.

use forebode_engine::{Environment, Pause, Status, ThreadId, Wait, WaitKey};
use forebode_search::Run;
use rustc_hash::FxHashMap;

use super::itinerary::{Itinerary, LONGEST_DETOUR};
use super::recorder::{Likeness, Moved, OutputSoFar, Recorder, amount_of_output, is_asleep};

/// How many moves a thread that finds no way back makes for each of its moves in the witness.
const BLIND_MOVES: usize = 64;
/// How many moves the next writer makes before others get a turn, in case it is polling.
const WRITER_PATIENCE: u32 = 2000;
/// How many moves another thread makes before the writer tries again.
const HELPER_MOVES: u32 = 12;

/// What is known of a thread that has strayed. The numbers are those of moves of the witness.
#[derive(Clone, Copy, Default)]
struct Stray {
    /// It is ahead, and rests until this move, unless it has had to leave the step that it was at.
    rest: (usize, u64),
    /// It has found no way back, and does not look far for one before this move.
    next_search: usize,
    /// Whether it has slept since it left the way.
    has_slept: bool,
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
        let (mut is_anchored, mut strays) = (is_wanted, FxHashMap::default());
        for (index, led) in steps.iter().enumerate() {
            if let Some(output) = led.output.filter(|_| is_anchored) {
                is_anchored = self.write_like(led, output).is_some();
            } else if self.can_go_on() && led.step.repeats {
                self.repeat(led);
            } else if self.can_go_on() {
                let stray = strays.entry(led.step.made.thread).or_default();
                self.catch_up((led, index), &itinerary, stray);
            }
        }
    }

    /// Makes a move that left its thread where it was, as a client's does when it sends a request.
    /// An attempt that came to nothing in the witness must not succeed here, out of turn.
    fn repeat(&mut self, led: &Moved) {
        let (recorder, thread) = (&mut *self.recorder, led.step.made.thread);
        if recorder.walk.can_move(thread)
            && recorder.walk.run.next_instruction(thread) == led.step.site
        {
            let mark = recorder.mark();
            if !recorder.make(led.step.made).repeats {
                recorder.go_back(mark);
            }
        }
    }

    /// Takes the thread to the led move and makes it, or to a later one if that is nearer.
    fn catch_up(
        &mut self,
        (led, index): (&Moved, usize),
        itinerary: &Itinerary,
        stray: &mut Stray,
    ) {
        let thread = led.step.made.thread;
        let is_resting =
            |run: &Run| index < stray.rest.0 && run.position(thread).step == stray.rest.1;
        let run = &self.recorder.walk.run;
        if !run.has_thread(thread) || is_resting(run) {
            return;
        }
        let reach = if index < stray.next_search { BLIND_MOVES } else { LONGEST_DETOUR };
        // The best place to go back to, which is the nearest junction if there is any.
        let (mut best, mut distance, mut made) = (None, usize::MAX, 0usize);
        while self.recorder.walk.can_move(thread) || self.unblock(thread) {
            match itinerary.junction(&self.recorder.walk.run, thread, index) {
                Some(junction) if junction.index == index => {
                    self.recorder.make(led.step.made);
                    (best, stray.has_slept) = (None, false);
                    break;
                }
                Some(junction) if made + junction.skipped < distance => {
                    distance = made + junction.skipped;
                    best = Some((Some(junction.index), self.recorder.mark()));
                }
                None if made == BLIND_MOVES && best.is_none() => {
                    best = Some((None, self.recorder.mark()))
                }
                _ => {}
            }
            if made + 1 >= distance || made >= reach {
                break;
            }
            made += 1;
            if !self.make_own_move(thread, stray, best.is_some()) {
                break;
            }
        }
        self.max_moves += made.saturating_sub(BLIND_MOVES) as u64;
        let Some((junction, mark)) = best else { return };
        self.recorder.go_back(mark);
        match junction {
            Some(later) => stray.rest = (later, self.recorder.walk.run.position(thread).step),
            None => stray.next_search = stray.next_search.max(index + made - BLIND_MOVES),
        }
    }

    /// Makes a move that the witness has not, and returns whether another may follow. A move that
    /// `is_trial` must end no sleep and write nothing, since the witness did neither.
    fn make_own_move(&mut self, thread: ThreadId, stray: &mut Stray, is_trial: bool) -> bool {
        if is_asleep(&self.recorder.walk.run, thread) {
            if is_trial {
                return false;
            }
            // One that sleeps again and again is waiting for another.
            if std::mem::replace(&mut stray.has_slept, true) {
                self.let_another_help(thread, Run::is_awake);
            }
        }
        let amount = amount_of_output(&self.recorder.walk.run);
        let own = self.recorder.walk.can_move(thread).then(|| self.recorder.make(thread.into()));
        own.is_some_and(|own| !own.repeats || own.pause == Pause::Blocked && self.unblock(thread))
            && !(is_trial && amount_of_output(&self.recorder.walk.run) > amount)
    }

    /// Moves the threads that would be starved if this sleeper woke. One that has strayed and rests would
    /// otherwise stop every timer. Returns whether the sleeper can now move.
    fn let_time_pass_for(&mut self, sleeper: ThreadId) -> bool {
        for _ in 0..BLIND_MOVES {
            let run = &self.recorder.walk.run;
            let laggard = run.enabled().min_by_key(|&own| run.status(own).due());
            if self.recorder.walk.can_move(sleeper)
                || !self.can_go_on()
                || !laggard.is_some_and(|own| self.help(own))
            {
                break;
            }
        }
        self.recorder.walk.can_move(sleeper)
    }

    /// Lets those who keep the thread from moving go on. Returns whether it now can.
    fn unblock(&mut self, thread: ThreadId) -> bool {
        let run = &self.recorder.walk.run;
        if run.status(thread).due().is_some() && !self.recorder.walk.can_move(thread) {
            return self.let_time_pass_for(thread);
        }
        let Status::Waiting(Wait { key: key @ WaitKey::Object(_), .. }) = run.status(thread) else {
            return false;
        };
        for holder in run.environment.blockers(thread, key, run.memory()) {
            if self.recorder.walk.can_move(holder) && self.recorder.walk.run.is_awake(holder) {
                self.help(holder);
            }
        }
        self.recorder.walk.can_move(thread) && self.recorder.walk.run.is_awake(thread)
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
            if is_waiting && self.attempt % 3 == 2 && self.let_another_help(writer, |_, _| true) {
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
                (self.let_another_help(writer, |_, _| true) || own.is_some()).then_some(())?;
            }
        }
        self.writers.retain(|&thread| thread != writer);
        self.writers.push(writer);
        output.has_bytes_of(&self.recorder.walk.run).then_some(())
    }

    fn let_another_help(&mut self, writer: ThreadId, may_help: fn(&Run, ThreadId) -> bool) -> bool {
        let run = &self.recorder.walk.run;
        let mut others: Vec<ThreadId> =
            run.enabled().filter(|&thread| thread != writer && may_help(run, thread)).collect();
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
