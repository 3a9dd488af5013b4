//! Breakpoints and watchpoints.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use forebode_engine::ThreadId;
use forebode_engine::program::FileId;

use super::storage::Storage;
use super::{Session, Stop};
use crate::history::{Chapter, Direction, Moment, Time};
use crate::lines::{Line, LineId};
use crate::values::{Expression, Scene, Style, Value};

pub struct Breakpoint {
    pub number: u32,
    pub trigger: Trigger,
    pub is_temporary: bool,
    /// The only one that stops at it.
    pub thread: Option<ThreadId>,
    pub condition: Option<(String, Expression)>,
}

pub enum Trigger {
    At(Spot),
    Watch(Watch),
}

/// Where a line or a function begins.
pub struct Spot {
    pub file: FileId,
    pub line: u32,
    /// Sorted. A line has several if it was inlined, or is in a template.
    lines: Vec<LineId>,
    /// Only the first of them to be reached in a call counts.
    is_function: bool,
}

pub struct Watch {
    pub text: String,
    pub kind: WatchKind,
    value: Value,
    storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WatchKind {
    Change,
    Read,
    Access,
}

impl Breakpoint {
    pub fn new(trigger: Trigger) -> Breakpoint {
        Breakpoint { number: 0, trigger, is_temporary: false, thread: None, condition: None }
    }

    pub(super) fn is_on_local(&self) -> bool {
        matches!(&self.trigger, Trigger::Watch(Watch { storage: Storage::Slots(..), .. }))
    }

    pub(super) fn may_stop_in(&self, chapter: &Chapter<'_>) -> bool {
        match &self.trigger {
            Trigger::At(spot) => spot.lines.iter().any(|&line| chapter.begins(line)),
            Trigger::Watch(_) => true,
        }
    }
}

impl Session<'_> {
    /// Takes `FILE:LINE`, `LINE`, `FUNCTION` or `FILE:FUNCTION`.
    pub fn find_spot(&self, text: &str) -> Result<Spot> {
        let (files, rest) = self.split_file(text)?;
        if let Ok(line) = rest.parse() {
            return self.spot_at_line(&self.or_current_file(files)?, line);
        }
        let in_files = |file| files.is_empty() || files.contains(&file);
        let found = self.lines.iter().filter(|(_, line)| in_files(line.file) && line.is_in(rest));
        let (lines, all): (Vec<LineId>, Vec<&Line<'_>>) = found.unzip();
        let first = all.first().with_context(|| {
            format!("`{rest}` is no function of the program's own that `main` can reach")
        })?;
        Ok(Spot { file: first.file, line: first.number, lines, is_function: true })
    }

    /// The files that `text` starts with, if any, and what follows them.
    pub fn split_file<'t>(&self, text: &'t str) -> Result<(Vec<FileId>, &'t str)> {
        ensure!(!text.starts_with(['+', '-']), "offsets are not supported; name a line");
        let is_alone = |at: usize| !text[..at].ends_with(':') && !text[at + 1..].starts_with(':');
        let Some((at, _)) = text.rmatch_indices(':').find(|&(at, _)| is_alone(at)) else {
            return Ok((Vec::new(), text));
        };
        let name = text[..at].trim().trim_matches(['"', '\'']);
        let files = self.lines.files_named(Path::new(name));
        ensure!(!name.is_empty() && !files.is_empty(), "the program has no source file `{name}`");
        Ok((files, text[at + 1..].trim()))
    }

    pub fn or_current_file(&self, files: Vec<FileId>) -> Result<Vec<FileId>> {
        if !files.is_empty() {
            return Ok(files);
        }
        let current = self.frame().and_then(|frame| frame.line()).map(|(file, _)| file);
        let file = current.or_else(|| Some(self.find_spot("main").ok()?.file));
        Ok(vec![file.context("the program has no debug information; build it with -g")?])
    }

    /// A line without code stands for the next one that has some.
    pub fn spot_at_line(&self, files: &[FileId], wanted: u32) -> Result<Spot> {
        let later =
            self.lines.iter().filter(|(_, l)| files.contains(&l.file) && l.number >= wanted);
        let (_, first) =
            (later.clone().min_by_key(|(_, line)| line.number)).with_context(|| {
                format!("no code that `main` can reach is at line {wanted} or later")
            })?;
        let lines = later.filter(|(_, line)| line.number == first.number).map(|(id, _)| id);
        Ok(Spot {
            file: first.file,
            line: first.number,
            lines: lines.collect(),
            is_function: false,
        })
    }

    /// It is on the bytes that `value` has now, as with gdb's `watch -location`.
    pub fn watch_on(&self, text: &str, value: Value, kind: WatchKind) -> Result<Trigger> {
        let storage = Storage::of(&value, &self.scene())?;
        ensure!(
            kind == WatchKind::Change || matches!(storage, Storage::Memory(_)),
            "reads of `{text}` are not seen, since the program never takes its address"
        );
        Ok(Trigger::Watch(Watch { text: text.to_owned(), kind, value, storage }))
    }

    pub fn condition(&self, text: &str) -> Result<(String, Expression)> {
        Ok((text.to_owned(), Expression::parse(text, &self.types)?))
    }

    pub fn add(&mut self, breakpoint: Breakpoint) -> u32 {
        self.last_number += 1;
        self.breakpoints.push(Breakpoint { number: self.last_number, ..breakpoint });
        self.last_number
    }

    pub fn delete(&mut self, number: u32) -> Result<()> {
        let index = self.breakpoints.iter().position(|breakpoint| breakpoint.number == number);
        self.breakpoints.remove(index.with_context(|| format!("there is no breakpoint {number}"))?);
        Ok(())
    }

    /// Whether `moment` sets off a breakpoint, and when to stop for it.
    #[inline]
    pub(super) fn check(
        &self,
        breakpoint: &Breakpoint,
        moment: &Moment<'_>,
        direction: Direction,
    ) -> Option<(Time, Stop)> {
        let (number, program) = (breakpoint.number, self.lines.program);
        let is_for_thread = breakpoint.thread.is_none_or(|only| only == moment.thread);
        let (time, stop) = match &breakpoint.trigger {
            Trigger::Watch(watch) if watch.storage.is_gone(moment) => {
                return Some((moment.time, Stop::OutOfScope(number)));
            }
            _ if !is_for_thread => return None,
            Trigger::At(spot) if moment.time != self.now && self.begins(spot, moment) => {
                (moment.time, Stop::Breakpoint(number))
            }
            Trigger::Watch(watch) => {
                let is_touched = match watch.kind {
                    WatchKind::Change => watch.storage.may_change(moment, program),
                    WatchKind::Read => watch.storage.is_read(moment),
                    WatchKind::Access => {
                        watch.storage.is_read(moment) || watch.storage.is_written(moment, program)
                    }
                };
                let stop = is_touched.then(|| self.examine(number, watch, moment))??;
                let is_forward = direction == Direction::Forward;
                (if is_forward { moment.time.next() } else { moment.time }, stop)
            }
            Trigger::At(_) => return None,
        };
        let condition =
            breakpoint.condition.as_ref().filter(|_| !matches!(stop, Stop::OutOfScope(_)));
        let Some((_, condition)) = condition else { return Some((time, stop)) };
        let is_watch = matches!(breakpoint.trigger, Trigger::Watch(_));
        let run = if is_watch { moment.state_after() } else { moment.state_before() };
        match self.scene_in(&run, moment.thread).operand(condition) {
            Ok(number) => number.is_true().then_some((time, stop)),
            Err(error) => Some((time, Stop::BadCondition(number, error.to_string()))),
        }
    }

    #[inline]
    fn begins(&self, spot: &Spot, moment: &Moment<'_>) -> bool {
        let Some((from, to)) = moment.tick.starts_line_after.zip(self.lines.at(moment.tick.site))
        else {
            return false;
        };
        self.lines.entered(from, to).any(|line| {
            spot.lines.binary_search(&line).is_ok()
                && (!spot.is_function || self.lines.is_entry(from, line))
        })
    }

    /// `None` if it is to stop at changes, and the value stays.
    fn examine(&self, number: u32, watch: &Watch, moment: &Moment<'_>) -> Option<Stop> {
        let states = [moment.state_before(), moment.state_after()];
        let scenes = states.each_ref().map(|run| self.scene_in(run, moment.thread));
        let [old, new] = scenes.map(|scene| scene.capture(&watch.value).ok());
        if let Storage::Memory(bytes) = &watch.storage
            && old.is_some()
            && states[1].memory().object_at(bytes.start).is_none()
        {
            return Some(Stop::OutOfScope(number));
        }
        if old == new && watch.kind == WatchKind::Change {
            return None;
        }
        let is_write = watch.storage.may_change(moment, self.lines.program);
        let stale = if is_write { Vec::new() } else { self.deviations_at(moment, &watch.storage) };
        let show = |scene: Scene<'_>| scene.show(&watch.value, Style::Natural);
        Some(Stop::Watchpoint {
            number,
            text: watch.text.clone(),
            old: (old != new).then(|| show(scenes[0])),
            new: show(Scene { stale: &stale, ..scenes[1] }),
            by: self.sighting(moment, &states[0], &watch.storage, is_write),
        })
    }
}
