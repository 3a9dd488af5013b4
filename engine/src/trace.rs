//! The decisions of a run, listed explicitly, and a way to follow them again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::clock::Reading;
use crate::consistency::Deviation;
use crate::environment::Environment;
use crate::lapse::Occasion;
use crate::machine::Machine;
use crate::moves::Progress;
use crate::observer::Observer;
use crate::position::{Position, ThreadId};
use crate::stretch::Stretches;
use crate::stride::{Checks, Stride, Watch};

/// A thread runs until it is at this position. Waits that it meets on the way time out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Segment {
    /// The only one that moves meanwhile.
    pub thread: ThreadId,
    /// Counted from the start of the thread, not of the segment.
    #[serde(flatten)]
    pub until: Position,
}

/// All that is not determined in a run. With the program and its input, these make the run again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decisions {
    /// Who runs, in order.
    pub schedule: Vec<Segment>,
    /// For each time that the environment had alternatives, which it took.
    pub choices: Vec<u32>,
    /// What each look at the clock gave, in order.
    pub clock: Vec<Reading>,
    /// The actions after which an invariant was found broken, by where their threads were before.
    pub breaches: Vec<Segment>,
    /// The stale reads and overtaken writes of a run under weak memory, in their order.
    pub deviations: Vec<Deviation>,
    /// The model that allowed them, if there are any.
    pub memory_model: Option<String>,
    /// The lapse at which the run ends, to show it.
    pub fatal_lapse: Option<Occasion>,
}

/// The decisions so far. Forks share what they have in common.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    earlier: im::Vector<Segment>,
    current: Option<Segment>,
    choices: im::Vector<u32>,
    scripted_choices: Arc<[u32]>,
    breaches: Vec<Segment>,
}

impl Log {
    pub fn extend(&mut self, thread: ThreadId, until: Position) {
        let previous = self.current.replace(Segment { thread, until });
        self.earlier.extend(previous.filter(|previous| previous.thread != thread));
    }

    pub fn note_breach(&mut self, thread: ThreadId, until: Position) {
        self.breaches.push(Segment { thread, until });
    }

    pub fn choose(&mut self, preferred: u32, count: u32) -> u32 {
        let choice = self.scripted_choices.get(self.choices.len()).unwrap_or(&preferred) % count;
        self.choices.push_back(choice);
        choice
    }
}

impl<E: Environment, O: Observer> Machine<E, O> {
    /// Those of the run so far. A [`Replayer`] of them comes to this very state.
    pub fn decisions(&self) -> Decisions {
        let log = &self.state.log;
        Decisions {
            schedule: log.earlier.iter().copied().chain(log.current).collect(),
            choices: log.choices.iter().copied().collect(),
            clock: self.state.clock.readings(),
            breaches: log.breaches.clone(),
            fatal_lapse: self.state.lapses.fatal,
            deviations: self.deviations(0).collect(),
            memory_model: self
                .model()
                .filter(|_| self.deviation_count() > 0)
                .map(|model| model.name().to_owned()),
        }
    }

    /// Stops repeating recorded choices, clock readings and deviations, to go on differently.
    pub fn leave_trace(&mut self) {
        self.state.log.scripted_choices = Arc::default();
        self.state.lapses.fatal = None;
        self.state.clock.replay(&[]);
        self.script_deviations(&[]);
    }
}

/// The run cannot do what the trace says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    /// The index in [`Decisions::schedule`] that could not be followed.
    pub segment: usize,
    /// A clause, such as "thread 2 does not exist".
    pub reason: String,
}

impl std::fmt::Display for Divergence {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "at entry {} of the schedule, {}", self.segment + 1, self.reason)
    }
}

/// Takes a machine through recorded decisions, one move at a time.
#[derive(Clone)]
pub struct Replayer<'a> {
    schedule: &'a [Segment],
    segment: usize,
    breaches: &'a [Segment],
    /// Instructions since the thread's position last changed.
    idle_work: u64,
    stop: Option<&'a AtomicBool>,
}

impl<'a> Replayer<'a> {
    /// A thread that computes this long without a step is taken never to reach the next.
    const MAX_IDLE_WORK: u64 = 1 << 32;

    /// `machine` must be at the start of its run.
    pub fn new<E: Environment, O: Observer>(
        decisions: &'a Decisions,
        machine: &mut Machine<E, O>,
    ) -> Replayer<'a> {
        machine.state.log.scripted_choices = decisions.choices.as_slice().into();
        machine.state.lapses.fatal = decisions.fatal_lapse;
        machine.state.clock.replay(&decisions.clock);
        machine.script_deviations(&decisions.deviations);
        Replayer {
            schedule: &decisions.schedule,
            segment: 0,
            breaches: &decisions.breaches,
            idle_work: 0,
            stop: None,
        }
    }

    /// Once `stop` is set, the replay fails.
    pub fn until(self, stop: &'a AtomicBool) -> Replayer<'a> {
        Replayer { stop: Some(stop), ..self }
    }

    /// The thread that moves next, or `None` when the schedule is used up.
    pub fn next_thread<E: Environment, O: Observer>(
        &mut self,
        machine: &Machine<E, O>,
    ) -> Result<Option<ThreadId>, Divergence> {
        while let Some(&Segment { thread, until }) = self.schedule.get(self.segment) {
            let problem = if !machine.has_thread(thread) {
                "does not exist"
            } else if machine.position(thread) >= until {
                self.segment += 1;
                continue;
            } else if machine.ending().is_some() {
                "is to run, but the program has ended"
            } else if machine.status(thread).due().is_none() {
                "is to run, but is blocked or finished"
            } else if self.idle_work > Self::MAX_IDLE_WORK {
                "never reaches its position"
            } else if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
                "was stopped"
            } else {
                return Ok(Some(thread));
            };
            return Err(Divergence {
                segment: self.segment,
                reason: format!("thread {thread} {problem}"),
            });
        }
        Ok(None)
    }

    /// Makes the next move, which pauses where `watch` says or at the end of its segment.
    pub fn advance<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        watch: Watch<'_>,
    ) -> Result<Option<Progress>, Divergence> {
        self.advance_skipping(machine, watch, None)
    }

    /// The same. With `stretches`, what they know is not computed again, and moves are long.
    pub fn advance_skipping<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        watch: Watch<'_>,
        mut stretches: Option<&mut Stretches>,
    ) -> Result<Option<Progress>, Divergence> {
        let Some(thread) = self.next_thread(machine)? else { return Ok(None) };
        let before = machine.position(thread);
        let until = self.schedule[self.segment].until;
        let checks = if machine.shadow().is_some() { Checks::Learn } else { Checks::None };
        let fuel = if stretches.is_some() { Self::MAX_IDLE_WORK } else { Stride::QUANTUM };
        let stride = Stride { watch, fuel, limit: until, checks };
        let mut run = |machine: &mut Machine<E, O>, stride| {
            run_through_deviations(machine, thread, stride, stretches.as_deref_mut())
        };
        let is_ahead =
            |breach: &&Segment| breach.thread == thread && (before..until).contains(&breach.until);
        let stride = match self.breaches.iter().find(is_ahead) {
            Some(breach) if breach.until == before => Stride { checks: Checks::Confirm, ..stride },
            Some(breach) => Stride { limit: breach.until, ..stride },
            None => stride,
        };
        let mut progress = run(machine, stride);
        // It can get no nearer to the breach, which fell among folded steps.
        if stride.limit < until && progress.is_stalled() {
            let confirming = Stride { limit: until, checks: Checks::Confirm, ..stride };
            progress = run(machine, confirming);
        }
        let has_moved = machine.position(thread) != before;
        self.idle_work = if has_moved { 0 } else { self.idle_work + progress.work };
        // Its next action lies past the end of the segment, which fell among folded steps.
        if progress.is_stalled() {
            self.segment += 1;
        }
        Ok(Some(progress))
    }

    /// Makes all remaining moves, and returns their cost.
    pub fn finish<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
    ) -> Result<u64, Divergence> {
        self.finish_watching(machine, Watch::Nothing)
    }

    /// The same, with moves that pause where `watch` says.
    pub fn finish_watching<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        watch: Watch<'_>,
    ) -> Result<u64, Divergence> {
        let mut work = 0;
        while let Some(progress) = self.advance(machine, watch)? {
            work += progress.work;
        }
        Ok(work)
    }
}

/// Only a watched access can deviate, so a move ends before a step that is to, and the next watches it.
fn run_through_deviations<E: Environment, O: Observer>(
    machine: &mut Machine<E, O>,
    thread: ThreadId,
    stride: Stride<'_>,
    stretches: Option<&mut Stretches>,
) -> Progress {
    let Some(step) = machine.next_scripted_step(thread).filter(|&step| step <= stride.limit.step)
    else {
        return machine.run_skipping(thread.into(), &stride, stretches);
    };
    let limit = Position { step: step - 1, ..Position::END };
    let progress = machine.run_skipping(thread.into(), &Stride { limit, ..stride }, stretches);
    if !progress.is_stalled() {
        return progress;
    }
    let is_watched = stride.watch.covers(machine.site(thread));
    let watch = if is_watched { stride.watch } else { Watch::Everything };
    let limit = stride.limit.min(Position { step, ..Position::END });
    // What follows the step may be a loop with no action, in which nothing but fuel ends the move.
    machine.run(thread.into(), &Stride { watch, limit, fuel: Stride::QUANTUM, ..stride })
}
