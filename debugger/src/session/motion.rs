//! Running and stepping, in both directions. Only the selected thread is stepped; the others do
//! meanwhile what the trace says, and stop at breakpoints.

use std::cell::Cell;

use anyhow::{Result, ensure};
use forebode_engine::program::declarations::Kind;
use forebode_engine::program::{Op, Site};
use forebode_engine::{Ending, Status, ThreadId};
use forebode_evidence::Playback;

use super::{Session, Sighting};
use crate::history::{Chapter, Direction, Moment, Outcome, Time};
use crate::lines::Lines;
use crate::stack::{Frame, Level};
use crate::values::{Place, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    /// To the start of a line.
    Step,
    /// The same, but not into calls.
    Next,
    /// Out of the selected frame.
    Finish,
}

pub enum Stop {
    /// Where it was asked to go.
    Arrived,
    Returned(Value),
    Breakpoint(u32),
    /// `old` is absent if the value stayed. Old and new are in the order of the run.
    Watchpoint {
        number: u32,
        text: String,
        old: Option<String>,
        new: String,
        by: Sighting,
    },
    /// The watchpoint's frame is gone, and so is the watchpoint.
    OutOfScope(u32),
    BadCondition(u32, String),
    ThreadEnded(ThreadId),
    /// Going backwards, where the thread is about to be made.
    ThreadMade(ThreadId),
    Interrupted,
    Beginning,
    End,
}

/// The end of a step, as it is being looked for.
struct Goal<'g> {
    motion: Motion,
    thread: ThreadId,
    lines: &'g Lines<'g>,
    /// No deeper than this. It falls with the thread, since a later call at a level that has been
    /// left is another call.
    level: Cell<Level>,
    /// The site and the steps of the instruction that the thread is at, until that has been passed.
    departure: Cell<Option<(Site, u64)>>,
    /// Where the frame that is being finished returns to.
    return_site: Option<Site>,
}

impl Goal<'_> {
    fn may_lie_in(&self, chapter: &Chapter<'_>) -> bool {
        chapter.activity(self.thread).is_some_and(|activity| match self.motion {
            Motion::Continue => false,
            Motion::Step => activity.begins_lines || activity.least_depth == 0,
            Motion::Next | Motion::Finish => activity.least_depth <= self.level.get().0,
        })
    }

    /// If the step ends here, at which level.
    #[inline]
    fn ends_at(&self, moment: &Moment<'_>) -> Option<Level> {
        let tick = moment.tick;
        if moment.thread != self.thread || self.departure.take() == Some((tick.site, tick.steps)) {
            return None;
        }
        let line = self.lines.at(tick.site);
        let level_of = |line| (tick.depth, self.lines.get(line).nesting);
        let own_level = line.map_or((tick.depth, u32::MAX), level_of);
        if self.motion == Motion::Finish {
            let is_shown = line.is_some() || Some(tick.site) == self.return_site;
            return (is_shown && own_level < self.level.get()).then_some(own_level);
        }
        let begun = tick.starts_line_after.zip(line);
        let begun = begun.and_then(|(from, to)| self.lines.entered(from, to).last().map(level_of));
        if self.motion == Motion::Step {
            return begun;
        }
        self.level.set(self.level.get().min(own_level));
        begun.filter(|&level| level <= self.level.get())
    }
}

/// Where a motion ends, and why.
struct Landing {
    time: Time,
    thread: ThreadId,
    stop: Stop,
    /// Deeper inlined calls are not shown.
    level: Option<Level>,
}

impl<'a> Session<'a> {
    /// [`Session::go`] fails only if this does.
    pub fn check_motion(&self, motion: Motion, direction: Direction) -> Result<()> {
        let thread = self.selection.thread;
        if motion != Motion::Continue && direction == Direction::Forward && !self.is_at_end() {
            let has_ended = self.run.status(thread) == Status::Finished;
            ensure!(!has_ended, "thread {thread} has ended; select another");
        }
        let has_frame = motion != Motion::Finish || self.frame().is_some();
        ensure!(has_frame, "thread {thread} is in none of the program's functions");
        Ok(())
    }

    pub fn go(&mut self, motion: Motion, direction: Direction) -> Result<Stop> {
        let is_forward = direction == Direction::Forward;
        if (motion, is_forward) == (Motion::Step, true) && self.selection.hidden_frames > 0 {
            (self.selection.hidden_frames, self.selection.frame) =
                (self.selection.hidden_frames - 1, 0);
            return Ok(Stop::Arrived);
        }
        self.check_motion(motion, direction)?;
        let frame = self.frame();
        let call = frame.and_then(|frame| self.call_of(&frame));
        let goal = Goal {
            motion: if (motion, frame.is_none()) == (Motion::Next, true) {
                Motion::Step
            } else {
                motion
            },
            thread: self.selection.thread,
            lines: &self.lines,
            level: Cell::new(frame.map_or((u32::MAX, u32::MAX), |frame| frame.level)),
            departure: Cell::new(is_forward.then(|| {
                (
                    self.run.next_instruction(self.selection.thread),
                    self.run.position(self.selection.thread).step,
                )
            })),
            return_site: call.map(|site| Site(site.0 + u32::from(is_forward))),
        };
        let relevant = |chapter: &Chapter<'_>| {
            goal.may_lie_in(chapter) || self.breakpoints.iter().any(|b| b.may_stop_in(chapter))
        };
        let visit = |moment: &Moment<'_>| self.landing_at(moment, &goal, direction);
        let outcome = self.history.search(self.now, direction, self.interrupt, relevant, visit);
        Ok(match outcome {
            Outcome::Found(landing) => match self.land(landing) {
                Stop::Arrived if (motion, is_forward) == (Motion::Finish, true) => {
                    let result = frame.zip(call).and_then(|(frame, at)| self.result(&frame, at));
                    result.map_or(Stop::Arrived, Stop::Returned)
                }
                stop => stop,
            },
            Outcome::Interrupted(time, thread) => {
                self.move_to(time, thread);
                Stop::Interrupted
            }
            Outcome::Exhausted if is_forward => {
                self.move_to_end();
                Stop::End
            }
            Outcome::Exhausted => {
                if self.start_of_main() < self.now {
                    self.restart();
                }
                Stop::Beginning
            }
        })
    }

    /// From before `main`, so that a breakpoint on its first line stops too.
    pub fn run_again(&mut self) -> Result<Stop> {
        self.breakpoints.retain(|breakpoint| !breakpoint.is_on_local());
        self.move_to(Time::default(), ThreadId::MAIN);
        self.go(Motion::Continue, Direction::Forward)
    }

    #[inline]
    fn landing_at(&self, moment: &Moment<'_>, goal: &Goal<'_>, way: Direction) -> Option<Landing> {
        let (time, thread) = (moment.time, moment.thread);
        let landing = |time, stop| Some(Landing { time, thread, stop, level: None });
        let hits = self.breakpoints.iter().filter_map(|one| self.check(one, moment, way));
        let hit = hits.min_by_key(|hit| hit.0);
        let is_stepping = goal.motion != Motion::Continue;
        // A watchpoint stops after the instruction, so a step that ends before it comes first.
        match (hit, is_stepping.then(|| goal.ends_at(moment)).flatten()) {
            (Some((at, stop)), level) if at == time || level.is_none() => landing(at, stop),
            (_, level @ Some(_)) => Some(Landing { time, thread, stop: Stop::Arrived, level }),
            _ if !is_stepping => None,
            _ if way == Direction::Backward && moment.spawns(goal.thread) => {
                landing(time, Stop::ThreadMade(goal.thread))
            }
            _ if way == Direction::Forward && thread == goal.thread && moment.ends_thread() => {
                landing(time.next(), Stop::ThreadEnded(thread))
            }
            _ => None,
        }
    }

    fn land(&mut self, Landing { time, thread, stop, level }: Landing) -> Stop {
        self.move_to(time, thread);
        let is_inside = |frame: &Frame<'_>| level.is_some_and(|level| frame.level > level);
        self.selection.hidden_frames = self.frames(thread).take_while(is_inside).count();
        self.breakpoints.retain(|breakpoint| match stop {
            Stop::Breakpoint(number) => breakpoint.number != number || !breakpoint.is_temporary,
            Stop::OutOfScope(number) => breakpoint.number != number,
            _ => true,
        });
        stop
    }

    /// The call that made a frame, if the program's own code did.
    fn call_of(&self, frame: &Frame<'_>) -> Option<Site> {
        let mut callers = self.frames(frame.thread).skip_while(|other| other.level >= frame.level);
        callers
            .next()
            .filter(|caller| caller.depth() + 1 == frame.depth())
            .map(|caller| caller.site)
    }

    /// What `callee` has just returned to the call at `site`, if that is a scalar.
    fn result(&self, callee: &Frame<'a>, site: Site) -> Option<Value> {
        let caller = self.frame().filter(|caller| caller.site.0 == site.0 + 1)?;
        let Op::Call(call) = self.lines.program.op(site) else { return None };
        let ty = self.scene().result_type(callee).filter(|_| call.result_words > 0)?;
        let is_scalar = !matches!(self.types.resolve(ty).kind, Kind::Record(_) | Kind::Void);
        is_scalar.then(|| Value::new(ty, Place::in_slot(&caller, call.result)))
    }

    /// How the run ends, as a sentence.
    pub fn describe_ending(&self) -> String {
        let Playback { end, decisions, .. } = &self.history.order.playback;
        let is_by_client = decisions.schedule.last().is_some_and(|last| end.is_agent(last.thread));
        match end.ending() {
            Some(Ending::Exit(_)) if is_by_client => {
                "The clients are done, so the run ends.".to_owned()
            }
            Some(Ending::Violation(violation)) if end.is_agent(violation.thread) => {
                format!("The run fails: {}: {}", violation.kind, violation.detail)
            }
            Some(Ending::Exit(status)) => format!("The program exits with status {status}."),
            Some(Ending::Violation(violation)) => {
                let stack = self.lines.program.source_stack(&violation.stack);
                let place = stack.first().map(|frame| format!(" at {frame}")).unwrap_or_default();
                let (thread, kind, detail) = (violation.thread, violation.kind, &violation.detail);
                format!("Thread {thread} fails{place}: {kind}: {detail}")
            }
            Some(Ending::Excluded) => "The run ends at an assumption that is false.".to_owned(),
            Some(Ending::Unknown { reason, .. }) => format!("The run cannot go on: {reason}"),
            None => "The trace ends here, before the program does.".to_owned(),
        }
    }
}
