//! Where the user is in the run, and what they have asked to stop at.

mod breakpoints;
mod motion;
mod races;
mod storage;
mod threads;
mod weak;

use std::path::Path;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use forebode_engine::program::FileId;
use forebode_engine::{Ending, Status, Stream, ThreadId};
use forebode_evidence::Playback;

use crate::history::{Direction, History, Moment, Outcome, Time};
use crate::lines::{Line, Lines};
use crate::stack::{self, Frame};
use crate::values::{Expression, Scene, Types, Value};
use crate::{Evidence, Run};
pub use breakpoints::{Breakpoint, Trigger, WatchKind};
pub use motion::{Motion, Stop};
pub use races::Sighting;

pub struct Session<'a> {
    evidence: &'a Evidence,
    pub lines: Rc<Lines<'a>>,
    pub types: Types,
    /// Set to give up a long search.
    interrupt: &'a AtomicBool,
    history: History<'a>,
    /// That of the other order, once it has been visited.
    other_history: Option<History<'a>>,

    now: Time,
    run: Run,
    selection: Selection,

    pub breakpoints: Vec<Breakpoint>,
    last_number: u32,
    printed: Vec<Value>,
    unseen_output: Vec<(Stream, Vec<u8>)>,
}

#[derive(Clone, Copy, Default)]
pub struct Selection {
    thread: ThreadId,
    /// Counted from the innermost that is shown.
    frame: usize,
    /// Inlined calls that the thread is about to begin, and that only `step` enters.
    hidden_frames: usize,
}

impl<'a> Session<'a> {
    /// It is stopped at `main`.
    pub fn new(evidence: &'a Evidence, interrupt: &'a AtomicBool) -> Session<'a> {
        let program = evidence.subject().program();
        let lines = Rc::new(Lines::new(program));
        let mut session = Session {
            evidence,
            types: Types::new(program),
            interrupt,
            history: History::survey(evidence.given(), lines.clone()),
            other_history: None,
            lines,
            now: Time::default(),
            run: evidence.given().playback.start.clone(),
            selection: Selection::default(),
            breakpoints: Vec::new(),
            last_number: 0,
            printed: Vec::new(),
            unseen_output: Vec::new(),
        };
        session.restart();
        session
    }

    /// For an interrupt that came when there was nothing to stop.
    pub fn forget_interrupt(&self) {
        self.interrupt.store(false, Ordering::Relaxed);
    }

    pub fn restart(&mut self) {
        self.move_to(self.start_of_main(), ThreadId::MAIN);
    }

    fn start_of_main(&self) -> Time {
        let program = self.lines.program;
        // Rust's `main` is called by another of that name, which has no lines.
        let is_main = |line: &Line<'_>| line.nesting == 0 && line.is_in("main");
        let lines: Vec<_> = self.lines.iter().filter(|(_, line)| is_main(line)).collect();
        let arrives = |moment: &Moment<'_>| match lines.is_empty() {
            true => moment.tick.site.0 == program.function(program.main).code.start,
            false => {
                let mut chain = self.lines.chain(self.lines.at(moment.tick.site));
                moment.tick.starts_line_after.is_some()
                    && chain.any(|id| lines.iter().any(|line| line.0 == id))
            }
        };
        let visit = |moment: &Moment<'_>| arrives(moment).then_some(moment.time);
        let never = AtomicBool::new(false);
        match self.history.search(Time::default(), Direction::Forward, &never, |_| true, visit) {
            Outcome::Found(time) => time,
            _ => Time::default(),
        }
    }

    fn move_to(&mut self, time: Time, thread: ThreadId) {
        let run = self.history.state_at(time);
        for stream in run.output().streams() {
            let seen = self.run.output().len(stream);
            if run.output().len(stream) > seen {
                self.unseen_output.push((stream, run.output().bytes(stream).split_off(seen)));
            }
        }
        (self.now, self.run) = (time, run);
        self.selection = Selection { thread, ..Selection::default() };
    }

    fn move_to_end(&mut self) {
        let Playback { end, decisions, .. } = &self.history.order.playback;
        let is_live = |&own: &ThreadId| !end.is_agent(own) && end.status(own) != Status::Finished;
        let last = decisions.schedule.iter().rev().map(|segment| segment.thread).find(is_live);
        let thread = match end.ending() {
            Some(Ending::Violation(own)) if !end.is_agent(own.thread) => own.thread,
            _ => last.unwrap_or(ThreadId::MAIN),
        };
        self.move_to(self.history.end, thread);
    }

    /// What the program has printed on the way here, since this was last asked.
    pub fn take_output(&mut self) -> Vec<(Stream, Vec<u8>)> {
        std::mem::take(&mut self.unseen_output)
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn trace_path(&self) -> &Path {
        &self.history.order.path
    }

    /// As it was when the evidence was saved.
    pub fn source(&self, file: FileId) -> Option<&'a str> {
        self.evidence.subject().source(&self.lines.file(file).path)
    }

    pub fn thread(&self) -> ThreadId {
        self.selection.thread
    }

    pub fn selection(&self) -> Selection {
        self.selection
    }

    /// It must be one of this point in the run.
    pub fn restore(&mut self, selection: Selection) {
        self.selection = selection;
    }

    pub fn select_thread(&mut self, thread: ThreadId) -> Result<()> {
        ensure!(self.run.has_thread(thread), "there is no thread {thread} at this point");
        if thread != self.selection.thread {
            self.selection.hidden_frames = 0;
        }
        (self.selection.thread, self.selection.frame) = (thread, 0);
        Ok(())
    }

    /// Innermost first.
    pub fn frames(&self, thread: ThreadId) -> impl Iterator<Item = Frame<'a>> {
        let hidden = if thread == self.selection.thread { self.selection.hidden_frames } else { 0 };
        stack::frames(&self.run, &self.lines, thread).skip(hidden)
    }

    pub fn frame_number(&self) -> usize {
        self.selection.frame
    }

    pub fn frame(&self) -> Option<Frame<'a>> {
        self.frames(self.selection.thread).nth(self.selection.frame)
    }

    pub fn select_frame(&mut self, number: usize) -> Result<()> {
        let frame = self.frames(self.selection.thread).nth(number);
        frame.with_context(|| format!("thread {} has no frame {number}", self.selection.thread))?;
        self.selection.frame = number;
        Ok(())
    }

    /// Of the selected frame.
    pub fn scene(&self) -> Scene<'_> {
        Scene { frame: self.frame(), ..self.scene_in(&self.run, self.selection.thread) }
    }

    pub fn scene_of(&self, frame: Frame<'a>) -> Scene<'_> {
        Scene { frame: Some(frame), ..self.scene_in(&self.run, frame.thread) }
    }

    /// Of a thread's innermost frame, at any time.
    fn scene_in<'s>(&'s self, run: &'s Run, thread: ThreadId) -> Scene<'s> {
        let frame = stack::frames(run, &self.lines, thread).next();
        Scene { run, types: &self.types, thread, frame, printed: &self.printed, stale: &[] }
    }

    pub fn evaluate(&self, text: &str) -> Result<Value> {
        self.scene().evaluate(&Expression::parse(text, &self.types)?)
    }

    /// Keeps a value as it is now, and returns the `N` of its name `$N`.
    pub fn remember(&mut self, value: &Value) -> usize {
        let place = self.scene().snapshot(value);
        self.printed.push(Value::new(value.ty, place));
        self.printed.len()
    }
}
