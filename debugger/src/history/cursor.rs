//! Replays one move at a time, and lists the instructions of each.

use std::rc::Rc;

use forebode_engine::memory::{Memory, Object};
use forebode_engine::program::Site;
use forebode_engine::trace::Replayer;
use forebode_engine::{
    Access, Actor, Machine, Observer, Pause, Program, Release, SyncEvent, ThreadId, Watch,
};
use forebode_evidence::Playback;
use forebode_posix_model::Posix;

use crate::Run;
use crate::lines::{LineId, Lines};

/// One instruction that was run.
#[derive(Clone, Copy)]
pub struct Tick {
    pub site: Site,
    /// How many frames the thread has.
    pub depth: u32,
    /// How many steps it has behind it.
    pub steps: u64,
    /// If this begins a line, the one that its frame was at before.
    pub starts_line_after: Option<Option<LineId>>,
    first_access: u32,
}

/// What one thread did without a pause.
#[derive(Clone, Default)]
pub struct Move {
    pub thread: ThreadId,
    pub ticks: Vec<Tick>,
    accesses: Vec<Access>,
    /// Each with the number of the tick that made it.
    pub spawned: Vec<(usize, ThreadId)>,
    pub ends_thread: bool,
    pub work: u64,
    /// How many steps the thread has behind it afterwards.
    pub steps: u64,
}

impl Move {
    pub fn accesses_of(&self, tick: usize) -> &[Access] {
        let end = self.ticks.get(tick + 1).map_or(self.accesses.len(), |t| t.first_access as usize);
        &self.accesses[self.ticks[tick].first_access as usize..end]
    }
}

#[derive(Clone, Default)]
struct Recorder {
    seen: Move,
    halt_at: Option<usize>,
}

impl Observer for Recorder {
    fn access(&mut self, access: Access, _memory: &Memory) {
        self.seen.accesses.push(access);
    }

    fn release(&mut self, actor: Actor, object: Object, how: Release) {
        self.seen.accesses.release(actor, object, how);
    }

    fn synchronise(&mut self, _actor: Actor, event: SyncEvent) {
        if let SyncEvent::Spawn(child) = event {
            self.seen.spawned.push((self.seen.ticks.len().saturating_sub(1), child));
        }
    }

    fn is_stepping(&self) -> bool {
        true
    }

    #[inline]
    fn halts_before(&mut self, site: Site, depth: usize, steps: u64) -> bool {
        let (depth, first_access) = (depth as u32, self.seen.accesses.len() as u32);
        // A replay comes to a step that deviates twice in one move, and runs it once.
        let is_same = |last: &Tick| {
            (last.site, last.depth, last.steps, last.first_access)
                == (site, depth, steps, first_access)
        };
        if self.seen.ticks.last().is_some_and(is_same) {
            return false;
        }
        if self.halt_at == Some(self.seen.ticks.len()) {
            return true;
        }
        self.seen.ticks.push(Tick { site, depth, steps, starts_line_after: None, first_access });
        false
    }
}

/// A replay between two moves. Cloning it is cheap.
#[derive(Clone)]
pub struct Cursor<'a> {
    run: Machine<Posix, Recorder>,
    replayer: Replayer<'a>,
    /// How many moves are behind it.
    pub moves: u64,
    /// For each thread, the line that each of its frames was last at.
    frame_lines: Vec<Rc<Vec<Option<LineId>>>>,
}

impl<'a> Cursor<'a> {
    pub fn new(playback: &'a Playback) -> Cursor<'a> {
        let mut run = playback.start.observed_by(Recorder::default());
        let replayer = Replayer::new(&playback.decisions, &mut run);
        Cursor { run, replayer, moves: 0, frame_lines: Vec::new() }
    }

    /// Makes the next move, if there is one, and describes it in `into`.
    pub fn advance(&mut self, lines: &Lines<'_>, into: &mut Move) -> Option<()> {
        // The playback has been followed to its end, so it cannot diverge.
        let thread = self.replayer.next_thread(&self.run).ok()??;
        into.ticks.clear();
        into.accesses.clear();
        into.spawned.clear();
        std::mem::swap(into, &mut self.run.observer.seen);
        let progress = self.replayer.advance(&mut self.run, Watch::Nothing);
        std::mem::swap(into, &mut self.run.observer.seen);
        let progress = progress.ok()??;
        self.moves += 1;
        (into.thread, into.work) = (thread, progress.work);
        into.steps = self.run.position(thread).step;
        into.ends_thread = progress.pause == Pause::Finished;

        // An instruction that the thread paused at belongs to the move that runs it. So a stop at
        // a line shows the values that the line meets, whatever others did in between.
        let place = (self.run.next_instruction(thread), self.run.depth(thread) as u32);
        let access_count = into.accesses.len() as u32;
        if matches!(progress.pause, Pause::BeforeAction | Pause::OutOfFuel) {
            into.ticks.pop_if(|t| (t.site, t.depth) == place && t.first_access == access_count);
        }
        self.mark_line_starts(lines, into);
        Some(())
    }

    fn mark_line_starts(&mut self, lines: &Lines<'_>, made: &mut Move) {
        let thread = made.thread.index();
        self.frame_lines.resize_with(self.frame_lines.len().max(thread + 1), Rc::default);
        let last = self.run.next_instruction(made.thread);
        let frames = Rc::make_mut(&mut self.frame_lines[thread]);
        let interruption = Site(lines.program.function(Program::INTERRUPTED).code.start);
        let mut ticks = made.ticks.iter_mut().peekable();
        while let Some(tick) = ticks.next() {
            if frames.len() != tick.depth as usize {
                frames.resize(tick.depth as usize, None);
            }
            if let (Some(line), Some(current)) = (lines.at(tick.site), frames.last_mut())
                && *current != Some(line)
                // A signal handler that comes first puts the line off.
                && ticks.peek().map_or(last, |next| next.site) != interruption
            {
                let before = current.replace(line);
                tick.starts_line_after = lines.entered(before, line).next().map(|_| before);
            }
        }
    }

    /// The state just before a tick of the next move, or after that move if it has fewer.
    pub fn state_before(&self, tick: usize) -> Run {
        let (mut run, mut replayer) = (self.run.clone(), self.replayer.clone());
        run.observer.halt_at = Some(tick);
        _ = replayer.advance(&mut run, Watch::Nothing);
        run.observed_by(())
    }
}
