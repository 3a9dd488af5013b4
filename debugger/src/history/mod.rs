//! The whole run as something to move about in: checkpoints, and replay from the nearest one.

mod chapter;
mod cursor;
mod search;

use std::rc::Rc;

use crate::Run;
use crate::evidence::Order;
use crate::lines::Lines;
pub use chapter::Chapter;
use cursor::{Cursor, Move};
pub use search::{Direction, Moment, Outcome};

/// Chapters start this long, in instructions. When there are too many, pairs of them merge, so
/// the number of states that are kept does not grow with the run.
const FIRST_CHAPTER_WORK: u64 = 1 << 16;
const MAX_CHAPTERS: usize = 256;

/// Just before a tick of a move, or after the move if it has no such tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    moves: u64,
    tick: usize,
}

impl Time {
    pub fn next(self) -> Time {
        Time { tick: self.tick + 1, ..self }
    }
}

pub struct History<'a> {
    pub order: &'a Order,
    lines: Rc<Lines<'a>>,
    /// There is at least one.
    chapters: Vec<Chapter<'a>>,
    pub end: Time,
}

impl<'a> History<'a> {
    pub fn survey(order: &'a Order, lines: Rc<Lines<'a>>) -> History<'a> {
        let (mut cursor, mut made) = (Cursor::new(&order.playback), Move::default());
        let (mut chapters, mut open) = (Vec::new(), Chapter::new(cursor.clone(), &lines));
        let mut length = FIRST_CHAPTER_WORK;
        while cursor.advance(&lines, &mut made).is_some() {
            open.add(&made, &lines);
            if open.work >= length {
                chapters.push(std::mem::replace(&mut open, Chapter::new(cursor.clone(), &lines)));
            }
            if chapters.len() == MAX_CHAPTERS {
                (chapters, length) = (merge_pairs(chapters), 2 * length);
            }
        }
        chapters.push(open);
        History { order, lines, chapters, end: Time { moves: cursor.moves, tick: 0 } }
    }

    pub fn state_at(&self, time: Time) -> Run {
        if time >= self.end {
            return self.order.playback.end.clone();
        }
        let mut cursor = self.chapters[self.chapter_at(time)].start.clone();
        let mut made = Move::default();
        while cursor.moves < time.moves && cursor.advance(&self.lines, &mut made).is_some() {}
        cursor.state_before(time.tick)
    }

    fn chapter_at(&self, time: Time) -> usize {
        self.chapters.partition_point(|chapter| chapter.start.moves <= time.moves) - 1
    }
}

fn merge_pairs(chapters: Vec<Chapter<'_>>) -> Vec<Chapter<'_>> {
    let mut chapters = chapters.into_iter();
    let pair = || {
        let mut first = chapters.next()?;
        chapters.next().into_iter().for_each(|second| first.absorb(second));
        Some(first)
    };
    std::iter::from_fn(pair).collect()
}
