//! The commands that move in the run, and how a stop is told.

use anyhow::{Context, Result, bail};
use forebode_engine::Stream;

use super::{Console, number_or, say};
use crate::history::Direction;
use crate::session::{Motion, Stop};
use crate::values::{Style, quote};

impl Console<'_> {
    pub(super) fn go(&mut self, motion: Motion, direction: Direction, times: &str) -> Result<()> {
        let (thread, times) = (self.session.thread(), number_or(times, 1_u64)?);
        let mut stop = Stop::Arrived;
        for _ in 0..times {
            stop = self.session.go(motion, direction)?;
            let is_expected = match stop {
                Stop::Breakpoint(_) | Stop::Watchpoint { .. } => motion == Motion::Continue,
                _ => matches!(stop, Stop::Arrived),
            };
            if !is_expected {
                break;
            }
        }
        self.relay_output();
        if self.session.thread() != thread && self.session.frame().is_some() {
            say!(self, "[Switching to thread {}]", self.session.thread());
        }
        self.announce(stop);
        Ok(())
    }

    pub(super) fn start(&mut self) -> Result<()> {
        self.session.restart();
        self.announce(Stop::Arrived);
        Ok(())
    }

    pub(super) fn run(&mut self) -> Result<()> {
        let stop = self.session.run_again()?;
        self.announce(stop);
        Ok(())
    }

    pub(super) fn race(&mut self, which: &str) -> Result<()> {
        const ORDINALS: [&str; 2] = ["first", "second"];
        let index = match which {
            "" => None,
            _ if which == "1" || ORDINALS[0].starts_with(which) => Some(0),
            _ if which == "2" || ORDINALS[1].starts_with(which) => Some(1),
            _ => bail!("a race has a `first` and a `second` access, and no `{which}`"),
        };
        let accesses = self.session.racing_accesses()?;
        let Some(index) = index else {
            for (index, ordinal) in ORDINALS.into_iter().enumerate() {
                match accesses.get(index) {
                    Some(access) if self.session.has_passed(access) => {
                        say!(self, "{ordinal}: {access} (done)");
                    }
                    Some(access) => say!(self, "{ordinal}: {access} (to come)"),
                    None => say!(self, "{ordinal}: the run ends before it is made"),
                }
            }
            return Ok(());
        };
        let access = accesses.get(index).context("the run ends before that access is made")?;
        self.session.jump_to(access);
        self.relay_output();
        say!(self, "Before the {} racing access, a {access}", ORDINALS[index]);
        self.announce(Stop::Arrived);
        Ok(())
    }

    pub(super) fn last_write(&mut self, text: &str) -> Result<()> {
        let value = self.session.evaluate(text)?;
        self.warn_of_contents(text, &value);
        let Some(write) = self.session.last_write(&value)? else {
            say!(self, "The program has not written `{text}`.");
            return Ok(());
        };
        say!(self, "Last {}\nOld value = {}\nNew value = {}", write.by, write.old, write.new);
        Ok(())
    }

    pub(super) fn other_order(&mut self) -> Result<()> {
        let thread = self.session.thread();
        let is_same = self.session.switch_order()?;
        say!(self, "Now in {}.", self.session.trace_path().display());
        let stop = if self.session.is_at_end() { Stop::End } else { Stop::Arrived };
        match stop {
            _ if is_same => {}
            Stop::End => say!(self, "Here thread {thread} does not get that far."),
            _ => say!(self, "Here thread {thread} has gone another way; this is as many steps in."),
        }
        self.announce(stop);
        Ok(())
    }

    fn relay_output(&mut self) {
        for (stream, bytes) in self.session.take_output() {
            match stream {
                Stream::Client(_) => say!(self, "[To {stream}] {}", quote(&bytes)),
                _ => {
                    let text = String::from_utf8_lossy(&bytes);
                    say!(self, "{}", text.strip_suffix('\n').unwrap_or(&text));
                }
            }
        }
    }

    /// Says why the run has stopped, and where.
    pub(super) fn announce(&mut self, stop: Stop) {
        self.relay_output();
        self.explain(&stop);
        if let Some(frame) = self.session.frame() {
            if let Stop::Breakpoint(number) = stop {
                self.text += &format!("Breakpoint {number}, ");
            }
            say!(self, "{}", self.heading(frame));
            self.show_line(frame);
        }
        self.stop = Some(stop);
    }

    /// What there is to say of a stop, apart from its place.
    pub(crate) fn explain(&mut self, stop: &Stop) {
        match stop {
            Stop::Arrived | Stop::Breakpoint(_) => {}
            Stop::Returned(value) => {
                let scene = self.session.scene();
                let shown =
                    scene.show_alone(value, Style::Natural).unwrap_or_else(|e| format!("<{e}>"));
                say!(self, "Value returned is ${} = {shown}", self.session.remember(value));
            }
            Stop::Watchpoint { number, text, old, new, by } => {
                say!(self, "Watchpoint {number}: {text}, {by}");
                match old {
                    Some(old) => say!(self, "Old value = {old}\nNew value = {new}"),
                    None => say!(self, "Value = {new}"),
                }
            }
            Stop::OutOfScope(number) => {
                say!(self, "Watchpoint {number} is deleted, since its frame has been left.");
            }
            Stop::BadCondition(number, error) => {
                say!(self, "The condition of breakpoint {number} cannot be tested: {error}");
            }
            Stop::ThreadEnded(thread) => say!(self, "Thread {thread} has ended."),
            Stop::ThreadMade(thread) => say!(self, "Thread {thread} is made here."),
            Stop::Interrupted => say!(self, "Interrupted."),
            Stop::Beginning => say!(self, "This is the start of the run."),
            Stop::End => say!(self, "{}", self.session.describe_ending()),
        }
    }
}
