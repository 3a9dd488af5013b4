//! gdb's commands, from a terminal or a pipe.

mod looking;
mod running;
mod stopping;
mod table;

use std::io::{BufRead, ErrorKind, IsTerminal, Write};
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use forebode_engine::program::FileId;
use rustyline::error::ReadlineError;

use crate::Evidence;
use crate::session::{Session, Stop};

const PROMPT: &str = "(forebode) ";

/// Carries out commands, and collects what they have to say.
pub struct Console<'a> {
    pub(crate) session: Session<'a>,
    text: String,
    /// Where a bare `list` goes on.
    listed: Option<(FileId, u32)>,
    /// Why the last command stopped, if it moved in the run.
    pub(crate) stop: Option<Stop>,
    pub(crate) has_quit: bool,
}

/// Adds a line to what the console has to say.
macro_rules! say {
    ($console:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $console.text += &line;
        $console.text.push('\n');
    }};
}
use say;

impl<'a> Console<'a> {
    /// It is stopped at `main`. Setting `interrupt` stops a command that takes long.
    pub fn new(evidence: &'a Evidence, interrupt: &'a AtomicBool) -> Console<'a> {
        let session = Session::new(evidence, interrupt);
        Console { session, text: String::new(), listed: None, stop: None, has_quit: false }
    }

    /// Returns what the command prints.
    pub fn execute(&mut self, line: &str) -> Result<String> {
        self.text.clear();
        self.stop = None;
        self.session.forget_interrupt();
        let line = line.trim();
        if !line.is_empty() && !line.starts_with('#') {
            table::dispatch(self, table::COMMANDS, line)?;
        }
        Ok(self.take_text())
    }

    /// Whether the line starts with the name of a command.
    pub(crate) fn knows(line: &str) -> bool {
        // A lone letter is more likely a variable that cannot be seen from here.
        line.trim().len() > 1 && table::find(table::COMMANDS, line.trim()).is_ok()
    }

    pub(crate) fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    /// Reads commands from the standard input until it ends, or one is `quit`.
    pub fn converse(mut self) -> Result<()> {
        let ending = self.session.describe_ending();
        say!(self, "Replaying {}. At its end: {ending}", self.session.trace_path().display());
        self.announce(Stop::Arrived);
        let result = std::io::stdout().write_all(self.take_text().as_bytes()).map_err(Into::into);
        let result = result.and_then(|()| match std::io::stdin().is_terminal() {
            true => self.read_terminal(),
            false => self.read_pipe(),
        });
        // Whoever read the output has seen enough.
        match result.as_ref().err().and_then(|error| error.downcast_ref::<std::io::Error>()) {
            Some(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            _ => result,
        }
    }

    fn read_pipe(&mut self) -> Result<()> {
        // Whoever writes the commands may wait for each answer, so they are decoded as they come.
        let (mut input, mut decoder) = (std::io::stdin().lock(), encoding_rs::UTF_8.new_decoder());
        let mut text = String::new();
        loop {
            let bytes = input.fill_buf()?;
            let (size, is_last) = (bytes.len(), bytes.is_empty());
            text.reserve(decoder.max_utf8_buffer_length(size).expect("a buffer is small"));
            _ = decoder.decode_to_string(bytes, &mut text, is_last);
            input.consume(size);
            let whole =
                if is_last { text.len() } else { text.rfind(['\n', '\r']).map_or(0, |at| at + 1) };
            for line in text.drain(..whole).as_str().split_terminator(['\n', '\r']) {
                self.answer(line)?;
                if self.has_quit {
                    return Ok(());
                }
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn read_terminal(&mut self) -> Result<()> {
        let (mut editor, mut repeated) = (rustyline::DefaultEditor::new()?, String::new());
        while !self.has_quit {
            match editor.readline(PROMPT) {
                Ok(line) if line.trim().is_empty() => self.answer(&repeated)?,
                Ok(line) => {
                    editor.add_history_entry(&line)?;
                    self.answer(&line)?;
                    repeated = table::repetition(&line).to_owned();
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// A command that fails ends nothing.
    fn answer(&mut self, line: &str) -> std::io::Result<()> {
        let result = self.execute(line);
        let text = result.as_ref().unwrap_or(&self.text);
        std::io::stdout().write_all(text.as_bytes())?;
        result.map_or_else(|error| writeln!(std::io::stderr(), "error: {error:#}"), |_| Ok(()))
    }
}

/// A number that may be left out.
fn number_or<T: std::str::FromStr>(text: &str, default: T) -> Result<T> {
    if text.is_empty() { Ok(default) } else { number(text) }
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T> {
    text.parse().map_err(|_| anyhow::anyhow!("`{text}` is not a number that fits here"))
}
