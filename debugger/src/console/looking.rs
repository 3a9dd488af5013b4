//! The commands that show threads, frames, values and source.

use anyhow::{Context, Result, bail, ensure};
use forebode_engine::ThreadId;
use forebode_engine::program::FileId;
use forebode_engine::program::declarations::Kind;

use super::{Console, number, number_or, say, table};
use crate::stack::Frame;
use crate::values::{Parts, Style, Value, Variables};

const LISTED_LINES: u32 = 10;

impl<'a> Console<'a> {
    /// `function (parameters) at file:line`
    pub(super) fn heading(&self, frame: Frame<'a>) -> String {
        let scene = self.session.scene_of(frame);
        let parameters = scene.variables(Variables::Parameters).into_iter();
        let parameters: Vec<String> = parameters
            .map(|(name, value)| format!("{name}={}", scene.show(&value, Style::Brief)))
            .collect();
        let place = frame.place().map(|place| format!(" at {place}")).unwrap_or_default();
        format!("{} ({}){place}", frame.name(), parameters.join(", "))
    }

    pub(super) fn show_line(&mut self, frame: Frame<'a>) {
        self.listed = None;
        if let Some((file, line)) = frame.line() {
            self.show_lines(file, line, line);
        }
    }

    /// Returns whether there were any.
    fn show_lines(&mut self, file: FileId, first: u32, last: u32) -> bool {
        let source = self.session.source(file).unwrap_or_default();
        let lines = (1..=last).zip(source.lines()).filter(|&(number, _)| number >= first);
        lines.map(|(number, text)| say!(self, "{number}\t{text}")).count() > 0
    }

    pub(super) fn list(&mut self, text: &str) -> Result<()> {
        let around = |line: u32| line.saturating_sub(LISTED_LINES / 2).max(1);
        let (text, last) = text.split_once(',').map_or((text, None), |(a, b)| (a.trim(), Some(b)));
        let (files, rest) = self.session.split_file(text)?;
        let here = self.session.frame().and_then(|frame| frame.line());
        let (file, first) = match (rest.parse::<u32>(), self.listed, here) {
            (Ok(line), ..) => {
                let file = self.session.or_current_file(files)?[0];
                (file, if last.is_some() { line } else { around(line) })
            }
            (_, Some(next), _) if text.is_empty() => next,
            (_, _, Some((file, line))) if text.is_empty() => (file, around(line)),
            _ => {
                let spot = self.session.find_spot(if text.is_empty() { "main" } else { text })?;
                (spot.file, around(spot.line))
            }
        };
        let last =
            number_or(last.unwrap_or_default().trim(), first.saturating_add(LISTED_LINES - 1))?;
        let path = &self.session.lines.file(file).path;
        ensure!(self.session.source(file).is_some(), "the evidence has no copy of `{path}`");
        ensure!(self.show_lines(file, first, last), "`{path}` has no lines from {first} to {last}");
        self.listed = Some((file, last.saturating_add(1)));
        Ok(())
    }

    pub(super) fn backtrace(&mut self, text: &str) -> Result<()> {
        let rest = text.trim_start_matches('-').strip_prefix("full");
        let limit = number_or(rest.unwrap_or(text).trim(), usize::MAX)?;
        let thread = self.session.thread();
        let frames: Vec<_> = self.session.frames(thread).take(limit).collect();
        if frames.is_empty() {
            say!(self, "Thread {thread} is in none of the program's functions.");
        }
        for (number, frame) in frames.into_iter().enumerate() {
            say!(self, "#{number:<2} {}", self.heading(frame));
            let scene = self.session.scene_of(frame);
            for (name, value) in rest.iter().flat_map(|_| scene.variables(Variables::Locals)) {
                say!(self, "        {name} = {}", scene.show(&value, Style::Natural));
            }
        }
        Ok(())
    }

    pub(super) fn frame(&mut self, number: &str) -> Result<()> {
        self.select_frame(number_or(number, self.session.frame_number())?)
    }

    pub(super) fn climb(&mut self, count: &str, sign: isize) -> Result<()> {
        let by = sign.saturating_mul(number_or(count, 1)?);
        let number = self.session.frame_number().checked_add_signed(by);
        self.select_frame(number.context("frame 0 is the innermost")?)
    }

    fn select_frame(&mut self, number: usize) -> Result<()> {
        self.session.select_frame(number)?;
        if let Some(frame) = self.session.frame() {
            say!(self, "#{number:<2} {}", self.heading(frame));
            self.show_line(frame);
        }
        Ok(())
    }

    pub(super) fn thread(&mut self, text: &str) -> Result<()> {
        if let Some(rest) = text.strip_prefix("apply") {
            let command = rest.trim_start().strip_prefix("all ");
            return self.in_all_threads(command.context("say `thread apply all COMMAND`")?.trim());
        }
        if text.is_empty() {
            say!(self, "[Current thread is {}]", self.session.thread());
            return Ok(());
        }
        let thread = ThreadId(number(text)?);
        self.session.select_thread(thread)?;
        say!(self, "[Switching to thread {thread}{}]", self.remark_on(thread));
        if self.session.frame().is_some() { self.select_frame(0) } else { Ok(()) }
    }

    fn in_all_threads(&mut self, command: &str) -> Result<()> {
        ensure!(table::only_looks(command)?, "only a command that looks can be run in each thread");
        let selection = self.session.selection();
        for thread in self.session.live_threads().collect::<Vec<_>>() {
            self.session.select_thread(thread)?;
            say!(self, "Thread {thread}{}:", self.remark_on(thread));
            if let Err(error) = table::dispatch(self, table::COMMANDS, command) {
                say!(self, "<{error}>");
            }
        }
        self.session.restore(selection);
        Ok(())
    }

    fn remark_on(&self, thread: ThreadId) -> String {
        self.session.activity(thread).map(|what| format!(", {what}")).unwrap_or_default()
    }

    pub(super) fn info_threads(&mut self) -> Result<()> {
        say!(self, "  Id  Frame");
        for thread in self.session.live_threads() {
            let mark = if thread == self.session.thread() { '*' } else { ' ' };
            let frame = self.session.frames(thread).next();
            let place = frame.map_or("in the library".to_owned(), |frame| self.heading(frame));
            say!(self, "{mark} {:<3} {place}{}", thread.0, self.remark_on(thread));
        }
        Ok(())
    }

    pub(super) fn info_locks(&mut self) -> Result<()> {
        match self.session.describe_locks() {
            none if none.is_empty() => say!(self, "No lock is held or awaited."),
            all => say!(self, "{}", all.join("\n")),
        }
        Ok(())
    }

    pub(super) fn info_variables(&mut self, which: Variables) -> Result<()> {
        let scene = self.session.scene();
        let variables = scene.variables(which);
        for (name, value) in &variables {
            say!(self, "{name} = {}", scene.show(value, Style::Natural));
        }
        match which {
            _ if !variables.is_empty() => {}
            Variables::Parameters => say!(self, "No arguments."),
            Variables::Locals => say!(self, "No locals."),
            Variables::Globals => say!(self, "No globals."),
        }
        Ok(())
    }

    pub(super) fn print(&mut self, text: &str) -> Result<()> {
        let (style, text) = match text.strip_prefix('/').map(|rest| rest.split_at_checked(1)) {
            None => (Style::Natural, text),
            Some(Some((letter, rest))) if Style::LETTERS.contains(letter) => {
                (Style::Radix(letter.parse()?), rest)
            }
            Some(_) => bail!("a format is one of the letters `{}`", Style::LETTERS),
        };
        let value = self.session.evaluate(if text.is_empty() { "$" } else { text })?;
        let shown = self.session.scene().show_alone(&value, style)?;
        say!(self, "${} = {shown}", self.session.remember(&value));
        for note in self.session.stale_reads(&value, style) {
            say!(self, "{note}");
        }
        Ok(())
    }

    /// A container is shown with its contents, but is watched without them.
    pub(super) fn warn_of_contents(&mut self, text: &str, value: &Value) {
        let is_array = matches!(self.session.types.resolve(value.ty).kind, Kind::Array(..));
        if let Ok(Parts::Elements(_, count @ 1..) | Parts::Text(_, count @ 1..)) =
            self.session.scene().parts(value)
            && !is_array
        {
            say!(self, "This leaves out what `{text}` holds, which is `{text}[0]@{count}`.");
        }
    }

    pub(super) fn whatis(&mut self, text: &str) -> Result<()> {
        say!(self, "type = {}", self.session.types.name(self.session.evaluate(text)?.ty));
        Ok(())
    }
}
