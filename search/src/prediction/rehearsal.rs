//! Runs a reordered trace in the engine. Only moves that a scheduler could make are made, so the
//! result is a real execution even where the program departs from the script.

use forebode_detector::Instance;
use forebode_detector::predict::{Goal, Script};
use forebode_engine::program::Op;
use forebode_engine::{Pause, Position, Progress, Status, Stride, ThreadId};

use crate::{Lab, Run};

/// How many moves other threads may make for those that wait for something that traces leave out,
/// such as a timer or room in a pipe.
const MAX_FAVOURS: u32 = 256;

pub(super) struct Rehearsal<'a, 'b> {
    lab: &'a mut Lab<'b>,
    run: Run,
    script: &'a Script,
    /// The parents and children of the recorded run.
    spawns: &'a [(ThreadId, ThreadId)],
    /// For each thread of this run, its number in the recorded one.
    roles: Vec<Option<ThreadId>>,
    favours: u32,
    max_cost: u64,
}

impl<'a, 'b> Rehearsal<'a, 'b> {
    /// `recorded` has made the script's turns.
    pub fn new(
        lab: &'a mut Lab<'b>,
        recorded: &Run,
        spawns: &'a [(ThreadId, ThreadId)],
        script: &'a Script,
        max_cost: u64,
    ) -> Self {
        let mut run = lab.copy(recorded);
        run.leave_trace();
        let roles = run.threads().map(Some).collect();
        Rehearsal { lab, run, script, spawns, roles, favours: 0, max_cost }
    }

    /// Returns the races that happens-before sees on the way.
    pub fn perform(mut self) -> Vec<Instance> {
        self.follow_script();
        let doomed = self.run.unfinished().find(|&thread| self.run.fault(thread).is_some());
        if let Some(doomed) = doomed {
            self.make(doomed, Position::END);
        }
        self.lab.notes.runs += 1;
        let races = self.lab.take_races(&mut self.run);
        self.lab.inspect(&mut self.run);
        races
    }

    fn follow_script(&mut self) -> Option<()> {
        let Script { goals, race, .. } = self.script;
        let poised = race.map(just_before);
        goals.iter().chain(&poised).chain(race).try_for_each(|&goal| self.reach(goal))?;
        // The event may stand for a loop over the bytes of a word, of which a later one races.
        for access in race {
            let thread = self.actor_of(access.thread)?;
            if self.may_move(thread)
                && matches!(self.run.next_op(thread), Op::Load { .. } | Op::Store { .. })
            {
                self.make(thread, Position::END)?;
            }
        }
        Some(())
    }

    fn reach(&mut self, goal: Goal) -> Option<()> {
        let mut has_moved = false;
        loop {
            let Some(thread) = self.actor_of(goal.thread) else {
                self.ask_favour(goal.thread)?;
                continue;
            };
            let step = self.run.position(thread).step;
            match self.run.status(thread) {
                // A failure must not end the run before the other access is made.
                _ if step > goal.step || self.run.fault(thread).is_some() => return Some(()),
                Status::Finished => return Some(()),
                Status::Waiting(_) if goal.may_block && has_moved && step == goal.step => {
                    return Some(());
                }
                _ if !self.may_move(thread) => self.ask_favour(goal.thread)?,
                _ if self.make(thread, end_of(goal))?.is_stalled() => return Some(()),
                _ => has_moved = true,
            }
        }
    }

    /// Moves another thread than `waiting`, but none past its racing access.
    fn ask_favour(&mut self, waiting: ThreadId) -> Option<()> {
        self.favours += 1;
        (self.favours <= MAX_FAVOURS).then_some(())?;
        let mut others: Vec<ThreadId> = self.run.enabled().collect();
        others.sort_by_key(|&thread| self.run.status(thread).due());
        for thread in others {
            let role = self.roles[thread.index()];
            let access = self.script.race.iter().find(|access| role == Some(access.thread));
            let limit = access.map_or(Position::END, |&access| end_of(just_before(access)));
            if role != Some(waiting) && !self.make(thread, limit)?.is_stalled() {
                return Some(());
            }
        }
        None
    }

    /// `None` if the run or the budget has ended.
    fn make(&mut self, thread: ThreadId, limit: Position) -> Option<Progress> {
        if self.run.ending().is_some() || self.lab.has_passed(self.max_cost) {
            return None;
        }
        let stride = Stride { limit, ..self.lab.stride(&self.run) };
        let progress = self.lab.make_with(&mut self.run, thread.into(), &stride);
        // No other thread may move in the middle of an atomic section.
        if progress.pause == Pause::BeforeAction && self.run.is_in_atomic_section(thread) {
            self.lab.make(&mut self.run, thread.into());
        }
        while self.run.has_thread(ThreadId(self.roles.len() as u32)) {
            let children =
                self.spawns.iter().filter(|spawn| Some(spawn.0) == self.roles[thread.index()]);
            let next = children.map(|spawn| spawn.1).find(|&child| self.actor_of(child).is_none());
            self.roles.push(next);
        }
        Some(progress)
    }

    fn actor_of(&self, role: ThreadId) -> Option<ThreadId> {
        self.roles.iter().position(|&it| it == Some(role)).map(|index| ThreadId(index as u32))
    }

    fn may_move(&self, thread: ThreadId) -> bool {
        self.run.enabled().any(|enabled| enabled == thread)
    }
}

fn just_before(access: Goal) -> Goal {
    Goal { step: access.step.saturating_sub(1), may_block: false, ..access }
}

fn end_of(goal: Goal) -> Position {
    Position { step: goal.step, ..Position::END }
}
