//! A checkpoint, with an index of what follows it, so that a search can pass over it unreplayed.

use fixedbitset::FixedBitSet;
use forebode_engine::ThreadId;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Move};
use crate::lines::{LineId, Lines};

pub struct Chapter<'a> {
    pub(super) start: Cursor<'a>,
    pub(super) work: u64,
    lines_begun: FixedBitSet,
    threads: FxHashMap<ThreadId, Activity>,
}

/// What one thread does in a chapter.
#[derive(Clone, Copy)]
pub struct Activity {
    /// The fewest frames that it has, which is none where it is spawned or ends.
    pub least_depth: u32,
    pub most_steps: u64,
    pub begins_lines: bool,
}

impl Activity {
    const NONE: Activity = Activity { least_depth: u32::MAX, most_steps: 0, begins_lines: false };
    const ABSENT: Activity = Activity { least_depth: 0, ..Activity::NONE };
}

impl<'a> Chapter<'a> {
    pub(super) fn new(start: Cursor<'a>, lines: &Lines<'_>) -> Chapter<'a> {
        let lines_begun = FixedBitSet::with_capacity(lines.count());
        Chapter { start, work: 0, lines_begun, threads: FxHashMap::default() }
    }

    pub fn begins(&self, line: LineId) -> bool {
        self.lines_begun.contains(line.index())
    }

    pub fn activity(&self, thread: ThreadId) -> Option<Activity> {
        self.threads.get(&thread).copied()
    }

    pub(super) fn add(&mut self, made: &Move, lines: &Lines<'_>) {
        let mut activity = if made.ends_thread { Activity::ABSENT } else { Activity::NONE };
        for tick in &made.ticks {
            activity.least_depth = activity.least_depth.min(tick.depth);
            if tick.starts_line_after.is_some() {
                activity.begins_lines = true;
                lines.chain(lines.at(tick.site)).for_each(|l| self.lines_begun.insert(l.index()));
            }
        }
        activity.most_steps = made.steps;
        self.note(made.thread, activity);
        made.spawned.iter().for_each(|&(_, child)| self.note(child, Activity::ABSENT));
        self.work += made.work;
    }

    /// Takes in the chapter after this one.
    pub(super) fn absorb(&mut self, next: Chapter<'_>) {
        self.work += next.work;
        self.lines_begun.union_with(&next.lines_begun);
        next.threads.into_iter().for_each(|(thread, activity)| self.note(thread, activity));
    }

    fn note(&mut self, thread: ThreadId, more: Activity) {
        let activity = self.threads.entry(thread).or_insert(Activity::NONE);
        activity.least_depth = activity.least_depth.min(more.least_depth);
        activity.most_steps = activity.most_steps.max(more.most_steps);
        activity.begins_lines |= more.begins_lines;
    }
}
