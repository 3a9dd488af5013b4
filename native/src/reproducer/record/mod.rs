//! Replays a trace in the interpreter, and writes down the plan that does the same natively.
//!
//! This file has the threads: who runs, and where each stops.

mod calls;
mod copies;
mod ending;
mod replies;
mod stale;
mod tap;
mod twins;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use forebode_engine::consistency::Deviation;
use forebode_engine::memory::Memory;
use forebode_engine::trace::Replayer;
use forebode_engine::{
    Access, Continuation, Environment, Machine, Manner, Position, Program, Stream, ThreadId, Watch,
};
use forebode_evidence::Playback;
use rustc_hash::FxHashMap;

use super::plan::{Op, Plan, Twin};
use crate::Error;
use crate::library::{self, Treatment};
use tap::{Effects, Tap, TappedPosix};
use twins::{Known, Twins};

type Run = Machine<TappedPosix, Tap>;

/// More frames than can end between two steps.
const ALL_FRAMES: u64 = u64::MAX;

/// What a native thread is doing at the end of the plan so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    /// It runs the program, and the plan has yet to say how far.
    Running,
    Paused,
    /// It waits for the outcome of a library call. Each thread starts in one.
    #[default]
    InCall,
}

#[derive(Default)]
struct Thread {
    mode: Mode,
    /// Where it last left the library. The parts since then are the ends of frames.
    left_library: Position,
    copy: Option<copies::Copy>,
    /// By the depth of each signal's delivery, the mode that it interrupted.
    interrupted: FxHashMap<usize, Mode>,
    /// The buffer of each `setjmp`.
    jump_buffers: FxHashMap<Continuation, Twin>,
    /// The function that its outermost call last invoked, unless that was left by unwinding.
    outermost: Option<u64>,
    /// Those of its last call, which are pointers.
    pointers: Vec<u64>,
    doom: Option<ending::Doom>,
}

struct Recorder {
    program: Arc<Program>,
    manner: Manner,
    /// By external.
    treatments: Vec<Treatment>,
    plan: Plan,
    known: Known,
    threads: Vec<Thread>,
    current: ThreadId,
    /// While an injected call is entered.
    effects: Option<Effects>,
    /// In this move.
    refused: Option<Access>,
    deviations: stale::Deviations,
    /// The first thing that the plan cannot express.
    obstacle: Option<String>,
}

pub fn record(playback: &Playback) -> Result<Plan, Error> {
    if playback.end.has_several_spaces() {
        return Err(Error::Unsupported("the run has more than one process or program".to_owned()));
    }
    let program = playback.end.program();
    let posix = playback.start.environment.clone();
    let recorder = Recorder::new(program, posix.manner(), &playback.decisions.deviations);
    let recorder = Rc::new(RefCell::new(recorder));
    let environment = TappedPosix { posix, recorder: Some(recorder.clone()) };
    let mut run = Machine::new(program.clone(), environment, Tap(recorder.clone()));

    let mut replayer = Replayer::new(&playback.decisions, &mut run);
    let diverged = forebode_evidence::Error::from;
    while let Some(thread) = replayer.next_thread(&run).map_err(diverged)? {
        record_move(&mut run, thread, |run| replayer.advance(run, Watch::Nothing))
            .map_err(diverged)?;
    }
    ending::finish(&mut run, playback.end.ending());

    let recorder = &mut *recorder.borrow_mut();
    if let Some(obstacle) = recorder.obstacle.take() {
        return Err(Error::Unsupported(obstacle));
    }
    let [stdout, stderr] = [Stream::Stdout, Stream::Stderr].map(|own| run.output().bytes(own));
    recorder.plan.finish(&stdout, &stderr);
    Ok(std::mem::take(&mut recorder.plan))
}

/// Clients and timers have no native thread: all that they do shows in the results of calls.
fn record_move<T>(run: &mut Run, thread: ThreadId, make: impl FnOnce(&mut Run) -> T) -> T {
    if run.is_agent(thread) || run.fault(thread).is_some() {
        return make(run);
    }
    run.observer.0.borrow_mut().switch_to(thread, run);
    let result = make(run);
    let recorder = &mut *run.observer.0.borrow_mut();
    match run.fault(thread) {
        Some(fault) => recorder.note_doom(fault, run),
        None => recorder.advance_copy(run.position(thread), run.memory()),
    }
    result
}

impl Recorder {
    fn new(program: &Arc<Program>, manner: Manner, deviations: &[Deviation]) -> Recorder {
        let mut plan = Plan::default();
        plan.has_deviations = !deviations.is_empty();
        Recorder {
            program: program.clone(),
            manner,
            treatments: program.externals.iter().map(|name| library::treatment_of(name)).collect(),
            plan,
            known: Known::default(),
            threads: vec![Thread::default()],
            current: ThreadId::MAIN,
            effects: None,
            refused: None,
            deviations: stale::Deviations::new(deviations),
            obstacle: None,
        }
    }

    fn thread(&mut self) -> &mut Thread {
        &mut self.threads[self.current.index()]
    }

    fn twins<'a>(&'a mut self, memory: &'a Memory) -> Twins<'a> {
        Twins { known: &mut self.known, plan: &mut self.plan, program: &self.program, memory }
    }

    fn give_up(&mut self, obstacle: String) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn switch_to(&mut self, thread: ThreadId, run: &Run) {
        self.refused = None;
        if thread == self.current {
            return;
        }
        self.pause_at(run.position(self.current));
        for new in run.threads().skip(self.threads.len()) {
            self.threads.push(Thread::default());
            if !run.is_agent(new) {
                self.plan.add(Op::Spawn).number(new.0.into());
            }
        }
        self.plan.add(Op::Switch).number(thread.0.into());
        self.current = thread;
    }

    /// Lets the thread run to a stop, whose further operands the caller adds.
    fn run_to(&mut self, stop: Op, step: u64) -> &mut Plan {
        let mode =
            if matches!(stop, Op::AtCall | Op::AtReturn) { Mode::InCall } else { Mode::Paused };
        if std::mem::replace(&mut self.thread().mode, mode) == Mode::Paused {
            self.plan.add(Op::Continue);
        }
        self.plan.add(stop).number(step)
    }

    fn pause_at(&mut self, Position { step, part }: Position) {
        let left = self.thread().left_library;
        let frames = if left.step == step { part.saturating_sub(left.part) } else { part };
        self.pause(step, frames);
    }

    /// A thread that is in a call, or doomed, stays where it is.
    fn pause(&mut self, step: u64, frames: u64) {
        if self.thread().mode != Mode::InCall && self.thread().doom.is_none() {
            self.run_to(Op::AtPause, step).number(frames);
        }
    }
}
