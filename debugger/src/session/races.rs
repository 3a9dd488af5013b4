//! What only a recording can tell: where the race is, who wrote a value, and what the other order
//! has at this point.

use anyhow::{Result, bail, ensure};
use forebode_engine::{Actor, Ending, ThreadId};

use super::Session;
use super::storage::{Storage, touches};
use crate::Run;
use crate::history::{Chapter, Direction, History, Moment, Outcome, Time};
use crate::stack;
use crate::values::{Activation, Style, Value};

/// One access in the run.
pub struct Sighting {
    pub time: Time,
    pub thread: ThreadId,
    pub is_write: bool,
    /// The function and `file:line`, and the library's function if that made it.
    pub place: String,
}

impl std::fmt::Display for Sighting {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = if self.is_write { "write" } else { "read" };
        write!(out, "{verb} by thread {} in {}", self.thread, self.place)
    }
}

pub struct LastWrite {
    pub by: Sighting,
    pub old: String,
    pub new: String,
}

impl Session<'_> {
    /// `before` is the state before `moment`.
    pub(super) fn sighting(
        &self,
        moment: &Moment<'_>,
        before: &Run,
        storage: &Storage,
        is_write: bool,
    ) -> Sighting {
        let (time, thread) = (moment.time, moment.thread);
        let frame = stack::frames(before, &self.lines, thread).find(|frame| match storage {
            // A result that is returned into a local is written by the call.
            Storage::Slots(own, _) => frame.depth() <= own.depth,
            Storage::Memory(_) => true,
        });
        let own = frame.map(|frame| match frame.place() {
            Some(place) => format!("{} at {place}", frame.name()),
            None => frame.name(),
        });
        let place = match (own, self.lines.program.library_call(before.site(thread))) {
            (Some(own), Some(call)) => format!("{own}, through `{call}`"),
            (own, _) => own.unwrap_or_else(|| "the library".to_owned()),
        };
        let place = match self.deviations_at(moment, storage).first() {
            Some(own) if own.overtaken => {
                format!("{place}, overtaken by thread {}'s earlier write", own.missed.thread)
            }
            Some(own) => format!("{place}, stale: it misses thread {}'s write", own.missed.thread),
            None => place,
        };
        Sighting { time, thread, is_write, place }
    }

    fn find<T>(
        &self,
        history: &History<'_>,
        (from, direction): (Time, Direction),
        relevant: impl Fn(&Chapter<'_>) -> bool,
        visit: impl FnMut(&Moment<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        match history.search(from, direction, self.interrupt, relevant, visit) {
            Outcome::Found(found) => Ok(Some(found)),
            Outcome::Exhausted => Ok(None),
            Outcome::Interrupted(..) => bail!("interrupted"),
        }
    }

    /// In the order in which this run makes them. It may end before it has made both.
    pub fn racing_accesses(&self) -> Result<Vec<Sighting>> {
        let race = &self.history.order.playback.race;
        ensure!(!race.is_empty(), "this trace is not the evidence of one race");
        let mut found = Vec::new();
        for (thread, position, bytes) in race {
            let storage = Storage::Memory(bytes.clone());
            let visit = |moment: &Moment<'_>| {
                let accesses = moment.accesses().iter().filter(|access| {
                    let Actor { thread: by, step, .. } = access.actor;
                    by == *thread && step >= position.step && touches(access, bytes)
                });
                // A library call may read and write the same bytes.
                let is_write = accesses.map(|access| access.kind.writes()).max()?;
                // The position may lie in the middle of a copy, or just after another access.
                (moment.state_after().position(*thread) > *position).then_some(())?;
                Some(self.sighting(moment, &moment.state_before(), &storage, is_write))
            };
            let from = (Time::default(), Direction::Forward);
            found.extend(self.find(&self.history, from, reaches(*thread, position.step), visit)?);
        }
        found.sort_by_key(|access| access.time);
        Ok(found)
    }

    /// To just before it.
    pub fn jump_to(&mut self, access: &Sighting) {
        self.move_to(access.time, access.thread);
    }

    pub fn has_passed(&self, access: &Sighting) -> bool {
        access.time < self.now
    }

    /// `None` if nothing has written it since it came to be.
    pub fn last_write(&self, value: &Value) -> Result<Option<LastWrite>> {
        let storage = Storage::of(value, &self.scene())?;
        let relevant = |chapter: &Chapter<'_>| match &storage {
            Storage::Memory(_) => true,
            Storage::Slots(frame, _) => (chapter.activity(frame.thread))
                .is_some_and(|activity| activity.least_depth as usize <= frame.depth),
        };
        // The instruction that the frame is still at has not delivered its result.
        let mut pending = match &storage {
            Storage::Slots(frame, _) => {
                (self.run.frame_at(frame.thread, frame.depth)).map(|(_, site)| (frame, site))
            }
            Storage::Memory(_) => None,
        };
        let visit = |moment: &Moment<'_>| {
            if storage.is_gone(moment) {
                return Some(None);
            }
            let is_here = |(frame, _): &mut (&Activation, _)| {
                (moment.thread, moment.tick.depth as usize) == (frame.thread, frame.depth)
            };
            if let Some(begun) = pending.take_if(is_here).filter(|own| own.1 == moment.tick.site) {
                pending = Some(begun);
                return None;
            }
            let is_lost = || self.deviations_at(moment, &storage).iter().any(|own| own.overtaken);
            (storage.is_written(moment, self.lines.program) && !is_lost()).then(|| {
                let before = moment.state_before();
                let old = self.scene_in(&before, moment.thread).show(value, Style::Natural);
                let new = self.scene().show(value, Style::Natural);
                Some(LastWrite { by: self.sighting(moment, &before, &storage, true), old, new })
            })
        };
        Ok(self.find(&self.history, (self.now, Direction::Backward), relevant, visit)?.flatten())
    }

    /// Goes over to the other trace of the race, where the selected thread has made as many steps.
    /// Returns whether it is at the same instruction there, which it need not be after the race.
    pub fn switch_order(&mut self) -> Result<bool> {
        let (thread, now) = (self.selection.thread, self.now);
        let has_exited =
            now >= self.history.end && matches!(self.run.ending(), Some(Ending::Exit(_)));
        let is_active = |chapter: &Chapter<'_>| chapter.activity(thread).is_some();
        let own = |m: &Moment<'_>| (m.thread == thread).then_some((m.tick.site, m.tick.steps));
        let anchor = match self.find(&self.history, (now, Direction::Forward), is_active, own)? {
            None => self.find(&self.history, (now, Direction::Backward), is_active, own)?,
            next => next,
        };
        let other = match self.other_history.take() {
            Some(other) => other,
            None => History::survey(self.evidence.other()?, self.lines.clone()),
        };
        let (site, steps) = anchor.unwrap_or_default();
        let visit = |moment: &Moment<'_>| {
            let is_same = (moment.tick.site, moment.tick.steps) == (site, steps);
            let is_there = moment.thread == thread && (is_same || moment.tick.steps > steps);
            is_there.then_some((moment.time, is_same))
        };
        let found = match has_exited {
            true => Ok(None),
            false => self.find(
                &other,
                (Time::default(), Direction::Forward),
                reaches(thread, steps),
                visit,
            ),
        };
        let other = self.other_history.insert(other);
        let found = found?;
        std::mem::swap(other, &mut self.history);
        match found {
            Some((time, _)) => self.move_to(time, thread),
            None => self.move_to_end(),
        }
        self.unseen_output.clear();
        Ok(found.map_or(has_exited, |(_, is_same)| is_same))
    }

    pub fn is_at_end(&self) -> bool {
        self.now >= self.history.end
    }
}

fn reaches(thread: ThreadId, steps: u64) -> impl Fn(&Chapter<'_>) -> bool {
    move |chapter| chapter.activity(thread).is_some_and(|activity| activity.most_steps >= steps)
}
