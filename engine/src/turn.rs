//! Makes one move: lets a deadline pass, runs the thread until it pauses, and ends the run if that is due.

use std::time::Duration;

use crate::environment::Environment;
use crate::fault::{Ending, Fault, Violation};
use crate::interpreter::{Exit, Interpreter};
use crate::machine::Machine;
use crate::moves::{Move, Progress};
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::schedule::MOVE_WORK;
use crate::status::{Status, Wait};
use crate::stretch::{Landmarks, Skipper};
use crate::stride::{Checks, Pause, SiteSet, Stride, Watch};

/// Each instruction that a thread runs makes up for so much of the time that it has been kept waiting.
/// Were the whole wait forgiven at its first, it could be starved again before every access.
const RELIEF_PER_INSTRUCTION: Duration = Duration::from_millis(1);
/// An atomic section that runs longer is taken to wait for another thread.
const SECTION_FUEL: u64 = 1 << 22;

/// A move in progress.
pub(crate) struct Turn<'a> {
    pub thread: ThreadId,
    pub stride: Stride<'a>,
    pub work: u64,
    pub library_work: u64,
    pub timed_out: bool,
    pub choice: u32,
    pub alternatives: u32,
    /// In a library call.
    pub has_synchronised: bool,
    pub points_passed: u64,
    /// It also pauses at these, unless a skipper sets its own.
    pub landmarks: Landmarks<'a>,
}

impl<'a> Turn<'a> {
    pub fn new(Move { thread, choice }: Move, stride: Stride<'a>) -> Turn<'a> {
        Turn {
            thread,
            stride,
            work: 0,
            library_work: MOVE_WORK,
            timed_out: false,
            choice,
            alternatives: 1,
            has_synchronised: false,
            points_passed: 0,
            landmarks: Landmarks::none(),
        }
    }

    pub fn make<E: Environment, O: Observer>(
        mut self,
        machine: &mut Machine<E, O>,
        mut skipper: Option<Skipper<'_>>,
    ) -> Progress {
        let (thread, stride) = (self.thread, self.stride);
        let next = Move { thread, choice: self.choice };
        machine.enter_space_of(thread);
        let due_since = machine.status(thread).due().unwrap_or(machine.now());
        if let Status::Waiting(Wait { deadline: Some(deadline), .. }) = machine.status(thread) {
            self.timed_out = true;
            let others = machine.unfinished().filter(|&own| !machine.is_agent(own));
            let due = others.filter_map(|own| machine.status(own).due()).min().unwrap_or(deadline);
            let clock = &mut machine.state.clock;
            clock.starvation = clock.starvation.max(deadline.saturating_sub(due));
            clock.now = clock.now.max(deadline);
            machine.state.relaxed.iter_mut().for_each(|relaxed| relaxed.pass_time());
        }
        machine.state.statuses.set(thread, Status::Ready { since: machine.state.clock.now });

        let atomics = machine.state.thread(thread).atomics;
        machine.begin_relaxed_move(next, stride.watch);
        let mut pause = self.take(machine, skipper.as_mut()).unwrap_or_else(|fault| {
            machine.state.thread_mut(thread).fault = Some(fault);
            machine.state.statuses.set(thread, Status::Ready { since: machine.now() });
            Pause::Doomed
        });
        machine.end_relaxed_move(stride.watch);
        if !stride.watch.covers_synchronisation() {
            self.points_passed += machine.state.thread(thread).atomics - atomics;
        }
        if let Status::Ready { .. } = machine.status(thread) {
            let relief = RELIEF_PER_INSTRUCTION * self.work.try_into().unwrap_or(u32::MAX);
            let since = due_since.saturating_add(relief).min(machine.now());
            machine.state.statuses.set(thread, Status::Ready { since });
        }
        machine.state.log.extend(thread, machine.position(thread));
        if matches!(pause, Pause::Blocked | Pause::Finished) && machine.next_due().is_none() {
            machine.end(Ending::Violation(machine.diagnose_deadlock()));
            pause = Pause::Ended;
        }
        if machine.state.threads.count() > machine.max_threads && machine.ending().is_none() {
            let reason = "the program starts too many threads; raise --max-threads".to_owned();
            machine.end(Ending::Unknown { reason, is_limit: true });
            pause = Pause::Ended;
        }
        let Turn { work, library_work, alternatives, points_passed, .. } = self;
        Progress {
            pause,
            instructions: work,
            work: work + library_work,
            applying: skipper.as_ref().map_or(0, |skipper| skipper.applying()),
            effort: skipper.map_or(work, |skipper| skipper.effort(work)) + library_work,
            alternatives: alternatives.max(machine.relaxed_alternatives()),
            points_passed,
        }
    }

    fn take<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        skipper: Option<&mut Skipper<'_>>,
    ) -> Result<Pause, Fault> {
        let id = self.thread;
        if let Some(fault) = machine.fault(id).cloned() {
            machine.state.thread_mut(id).advance_parts(1);
            return Ok(machine.fail_process(fault, self).unwrap_or_else(|fault| {
                machine.end(ending_for(machine, id, fault));
                Pause::Ended
            }));
        }
        if self.stride.checks != Checks::None
            && !machine.program.invariants.is_empty()
            && let Some(pause) = machine.take_checked_action(self)?
        {
            return Ok(pause);
        }
        self.run_to_pause(machine, skipper)
    }

    pub fn run_to_pause<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        mut skipper: Option<&mut Skipper<'_>>,
    ) -> Result<Pause, Fault> {
        let (id, stride) = (self.thread, self.stride);
        loop {
            if machine.state.thread(id).takes_interrupt() {
                // Signals that keep coming must not keep the turn from ending.
                if self.work > stride.fuel && machine.state.thread(id).section.is_none() {
                    return Ok(Pause::OutOfFuel);
                }
                machine.interrupt(self)?;
            }
            self.stride = stride_for(machine, id, stride);
            let exit = if let Some(skipper) = &mut skipper {
                skipper.run(machine, self)?
            } else {
                let (program, observer) = (&*machine.program, &mut machine.observer);
                let thread =
                    machine.state.interpreter(program, observer, id, &self.stride, &mut self.work);
                Interpreter { landmarks: self.landmarks, ..thread }.run()?
            };
            let pause = match exit {
                Exit::Pause(pause) => Some(pause),
                Exit::External(external) => {
                    if let Some(skipper) = &mut skipper
                        && !Skipper::can_hold(
                            machine.environment.reach(external),
                            machine.state.manner,
                        )
                    {
                        if skipper.is_recording() {
                            return Ok(Pause::BeforeAction);
                        }
                        skipper.begin_stretch(self.work);
                    }
                    machine.call_external(external, self)?
                }
                Exit::Landmark => Some(Pause::OutOfFuel),
            };
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
    }
}

/// Leaves out the pauses that nobody could make use of.
fn stride_for<'a, E: Environment, O: Observer>(
    machine: &Machine<E, O>,
    id: ThreadId,
    stride: Stride<'a>,
) -> Stride<'a> {
    let is_alone =
        || machine.unfinished().all(|other| other == id || machine.status(other).due().is_none());
    match stride.watch {
        _ if machine.state.thread(id).section.is_some() => {
            Stride { watch: Watch::Nothing, fuel: SECTION_FUEL, ..stride }
        }
        // A write that nobody can interrupt may still be missed.
        _ if machine.is_relaxed() => stride,
        Watch::Contested(_) if machine.program.invariants.is_empty() && is_alone() => {
            Stride { watch: Watch::Sites(SiteSet::empty()), ..stride }
        }
        _ => stride,
    }
}

fn ending_for<E: Environment, O: Observer>(
    machine: &Machine<E, O>,
    thread: ThreadId,
    fault: Fault,
) -> Ending {
    let stack = machine.stack(thread);
    let located = |what: &str| match machine.program.source_stack(&stack).first() {
        Some(frame) if frame.line.is_some() => {
            format!("{what} (in `{}` at {frame})", frame.function)
        }
        Some(frame) => format!("{what} (in {frame})"),
        None => what.to_owned(),
    };
    match fault {
        Fault::Unsupported(what) => Ending::Unknown { reason: located(&what), is_limit: false },
        Fault::Limit(what) => Ending::Unknown { reason: located(&what), is_limit: true },
        Fault::Belated(violation) => Ending::Violation(*violation),
        Fault::Violation(kind, detail) => {
            Ending::Violation(Violation::new(kind, detail.into(), thread, stack))
        }
    }
}
