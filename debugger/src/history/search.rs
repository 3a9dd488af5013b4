//! Looks at each instruction of the run in turn, in either direction.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use forebode_engine::{Access, ThreadId};

use super::cursor::{Cursor, Move, Tick};
use super::{Chapter, History, Time};
use crate::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

pub enum Outcome<T> {
    Found(T),
    Exhausted,
    /// With how far the search had got, and who ran there.
    Interrupted(Time, ThreadId),
}

/// One instruction of the run.
pub struct Moment<'m> {
    pub time: Time,
    pub thread: ThreadId,
    pub tick: &'m Tick,
    made: &'m Move,
    origin: &'m Cursor<'m>,
}

impl Moment<'_> {
    pub fn accesses(&self) -> &[Access] {
        self.made.accesses_of(self.time.tick)
    }

    pub fn spawns(&self, child: ThreadId) -> bool {
        self.made.spawned.contains(&(self.time.tick, child))
    }

    pub fn ends_thread(&self) -> bool {
        self.made.ends_thread && self.time.tick + 1 == self.made.ticks.len()
    }

    pub fn state_before(&self) -> Run {
        self.origin.state_before(self.time.tick)
    }

    pub fn state_after(&self) -> Run {
        self.origin.state_before(self.time.tick + 1)
    }
}

impl<'a> History<'a> {
    /// Shows `visit` the instructions from `from` on, or those before it from the last to the
    /// first, until it finds something. Chapters that are not `relevant` are passed over.
    pub fn search<T>(
        &self,
        from: Time,
        direction: Direction,
        interrupt: &AtomicBool,
        relevant: impl Fn(&Chapter<'_>) -> bool,
        mut visit: impl FnMut(&Moment<'_>) -> Option<T>,
    ) -> Outcome<T> {
        let mut show = |origin: &Cursor<'a>, made: &Move| -> ControlFlow<Outcome<T>> {
            let (moves, count, thread) = (origin.moves, made.ticks.len(), made.thread);
            let split = (moves == from.moves).then_some(from.tick.min(count));
            let mut at = |tick: usize| {
                let time = Time { moves, tick };
                visit(&Moment { time, thread, tick: &made.ticks[tick], made, origin })
            };
            let (found, reached) = match direction {
                Direction::Forward => ((split.unwrap_or(0)..count).find_map(&mut at), count),
                Direction::Backward => ((0..split.unwrap_or(count)).rev().find_map(&mut at), 0),
            };
            match found {
                Some(found) => Break(Outcome::Found(found)),
                None if interrupt.swap(false, Ordering::Relaxed) => {
                    Break(Outcome::Interrupted(Time { moves, tick: reached }, thread))
                }
                None => Continue(()),
            }
        };
        let mut read = |number: usize| {
            if !relevant(&self.chapters[number]) {
                return Continue(());
            }
            let end = self.chapters.get(number + 1).map_or(self.end.moves, |next| next.start.moves);
            let start = self.chapters[number].start.clone();
            match direction {
                Direction::Forward => self.replay(start, from.moves..end, &mut show),
                Direction::Backward => {
                    // States are kept and not moves, whose lists of ticks are far larger.
                    let mut origins = Vec::new();
                    self.replay(start, 0..end.min(from.moves + 1), |origin, _| {
                        origins.push(origin.clone());
                        Continue(())
                    })?;
                    origins.into_iter().rev().try_for_each(|origin| {
                        let one = origin.moves..origin.moves + 1;
                        self.replay(origin, one, &mut show)
                    })
                }
            }
        };
        let current = self.chapter_at(from);
        let flow = match direction {
            Direction::Forward => (current..self.chapters.len()).try_for_each(&mut read),
            Direction::Backward => (0..=current).rev().try_for_each(&mut read),
        };
        flow.break_value().unwrap_or(Outcome::Exhausted)
    }

    /// Shows these moves, each with the cursor before it.
    fn replay<T>(
        &self,
        mut cursor: Cursor<'a>,
        moves: Range<u64>,
        mut show: impl FnMut(&Cursor<'a>, &Move) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let mut made = Move::default();
        while cursor.moves < moves.end {
            let origin = moves.contains(&cursor.moves).then(|| cursor.clone());
            if cursor.advance(&self.lines, &mut made).is_none() {
                break;
            }
            origin.map_or(Continue(()), |origin| show(&origin, &made))?;
        }
        Continue(())
    }
}
