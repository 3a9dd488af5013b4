//! The commands about breakpoints and watchpoints.

use anyhow::{Context, Result};
use forebode_engine::ThreadId;

use super::{Console, number, say};
use crate::session::{Breakpoint, Trigger, WatchKind};

/// Splits `text` at a word.
fn split_at_word<'t>(text: &'t str, word: &str) -> (&'t str, Option<&'t str>) {
    let is_whole = |&(at, _): &(usize, &str)| {
        (at == 0 || text[..at].ends_with(' ')) && text[at + word.len()..].starts_with([' ', '('])
    };
    match text.match_indices(word).find(is_whole) {
        Some((at, _)) => (text[..at].trim(), Some(text[at + word.len()..].trim())),
        None => (text, None),
    }
}

impl Console<'_> {
    pub(super) fn set_breakpoint(&mut self, text: &str, is_temporary: bool) -> Result<()> {
        self.set(text, is_temporary, |console, place| {
            let session = &console.session;
            Ok(Trigger::At(if place.is_empty() {
                let here = session.frame().and_then(|frame| frame.line());
                let (file, line) = here.context("there is no line here; name a place")?;
                session.spot_at_line(&[file], line)?
            } else {
                session.find_spot(place)?
            }))
        })
    }

    pub(super) fn set_watchpoint(&mut self, text: &str, kind: WatchKind) -> Result<()> {
        let text = text.strip_prefix("-location ").or(text.strip_prefix("-l ")).unwrap_or(text);
        self.set(text, false, |console, text| {
            console.session.watch_on(text, console.session.evaluate(text)?, kind)
        })?;
        if let Ok(value) =
            self.session.evaluate(split_at_word(split_at_word(text, "if").0, "thread").0)
        {
            self.warn_of_contents(text, &value);
        }
        Ok(())
    }

    /// `trigger` is given what comes before `thread` and `if`.
    fn set(
        &mut self,
        text: &str,
        is_temporary: bool,
        trigger: impl FnOnce(&Self, &str) -> Result<Trigger>,
    ) -> Result<()> {
        let (text, condition) = split_at_word(text, "if");
        let (text, thread) = split_at_word(text, "thread");
        let breakpoint = Breakpoint {
            is_temporary,
            thread: thread.map(number).transpose()?.map(ThreadId),
            condition: condition.map(|text| self.session.condition(text)).transpose()?,
            ..Breakpoint::new(trigger(self, text)?)
        };
        let number = self.session.add(breakpoint);
        self.list_breakpoints(|breakpoint| breakpoint.number == number);
        Ok(())
    }

    pub(super) fn delete(&mut self, numbers: &str) -> Result<()> {
        if numbers.is_empty() {
            self.session.breakpoints.clear();
        }
        numbers.split_whitespace().try_for_each(|one| self.session.delete(number(one)?))
    }

    pub(super) fn info_breakpoints(&mut self) -> Result<()> {
        if self.session.breakpoints.is_empty() {
            say!(self, "No breakpoints or watchpoints.");
        }
        self.list_breakpoints(|_| true);
        Ok(())
    }

    fn list_breakpoints(&mut self, is_wanted: impl Fn(&&Breakpoint) -> bool) {
        for breakpoint in self.session.breakpoints.iter().filter(is_wanted) {
            let Breakpoint { number, trigger, is_temporary, thread, condition } = breakpoint;
            let what = match trigger {
                Trigger::At(spot) => {
                    let kind = if *is_temporary { "Temporary breakpoint" } else { "Breakpoint" };
                    let path = &self.session.lines.file(spot.file).path;
                    format!("{kind} {number} at {path}:{}", spot.line)
                }
                Trigger::Watch(watch) => {
                    let kind = match watch.kind {
                        WatchKind::Change => "Watchpoint",
                        WatchKind::Read => "Read watchpoint",
                        WatchKind::Access => "Access watchpoint",
                    };
                    format!("{kind} {number}: {}", watch.text)
                }
            };
            let thread = thread.map(|thread| format!(", in thread {thread}")).unwrap_or_default();
            let condition = condition.as_ref().map(|(text, _)| format!(", if {text}"));
            say!(self, "{what}{thread}{}", condition.unwrap_or_default());
        }
    }
}
