//! `forebode run`

use std::io::{IsTerminal, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use forebode_classifier::Subject;
use forebode_classifier::report::Violation;
use forebode_engine::schedule::{Driver, Natural, Scheduler};
use forebode_engine::{Ending, Machine, Output, SiteSet, Stream, Stride, Watch};
use forebode_posix_model::{Posix, World};

use crate::inputs::Inputs;
use crate::limits::Threads;
use crate::plain_run::WORK_PER_MICROSECOND;
use crate::status;
use crate::{messages, stopping};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    inputs: Inputs,
    /// Give up after this many IR instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000_000)]
    max_instructions: u64,
    #[command(flatten)]
    threads: Threads,
}

impl Run {
    pub fn run(self) -> anyhow::Result<u8> {
        let mut world = self.inputs.world(Path::new(crate::analysis::DEFAULT_OUT))?;
        let subject = self.inputs.load(&world)?;
        // A pipe may never be closed, so it is read only once the program asks for it. The run
        // then starts again, and comes to the same point in the same way.
        let mut is_piped = !self.inputs.has_stdin()
            && !std::io::stdin().is_terminal()
            && !crate::stdin::pass_on_file(&mut world);
        let mut relay = Relay::default();
        let machine = loop {
            if let Some(machine) = self.interpret(&subject, world.clone(), is_piped, &mut relay)? {
                break machine;
            }
            std::io::stdin().read_to_end(&mut world.stdin).context("cannot read stdin")?;
            (is_piped, relay.produced) = (false, [0; 2]);
        };

        show_replies(machine.output(), relay.is_mid_line).context("cannot write the replies")?;

        for line in machine.environment.unused_drops() {
            messages::warn(&format!("the run took no lock at {line}, so none was dropped"));
        }

        Ok(match machine.ending().context("the run has not ended")? {
            Ending::Exit(_) if let Some(reason) = machine.environment.unserved_client() => {
                messages::error(&reason);
                status::INCOMPLETE
            }
            Ending::Exit(status) => *status,
            Ending::Violation(_) => {
                let violation = Violation::of(&machine).context("the run has not failed")?;
                messages::tell(&forebode_report::violation_text(&violation, &subject));
                status::VIOLATION
            }
            Ending::Excluded => {
                messages::error("an assumption of the program is false for this input");
                status::INCOMPLETE
            }
            Ending::Unknown { reason, .. } => {
                messages::error(reason);
                status::INCOMPLETE
            }
        })
    }

    /// `None` if the program asks for a standard input that `is_unread`.
    fn interpret(
        &self,
        subject: &Subject,
        world: World,
        is_unread: bool,
        relay: &mut Relay,
    ) -> anyhow::Result<Option<Machine<Posix, ()>>> {
        let program = subject.program();
        let mut machine = Machine::new(program.clone(), Posix::new(program, Arc::new(world)), ());
        machine.max_threads = self.threads.max_threads;
        // Invariants are evaluated where a thread pauses to synchronise.
        let watch = if program.invariants.is_empty() {
            Watch::Nothing
        } else {
            Watch::Sites(SiteSet::empty())
        };
        let mut driver =
            Driver::new(Stride::new(watch), self.max_instructions).until(&stopping::STOP);
        let mut scheduler = Natural::new(WORK_PER_MICROSECOND);
        let begun = Instant::now();
        while let Some(next) = driver.choose(&mut machine, &mut scheduler) {
            scheduler.moved(next.thread, &driver.make(&mut machine, next));
            if is_unread && machine.environment.has_read_stdin() {
                return Ok(None);
            }
            for stream in Stream::STANDARD {
                relay
                    .pass_on(stream, &machine.take_output(stream))
                    .context("cannot write the program's output")?;
            }
        }
        let per_second = (driver.instructions as f64 / begun.elapsed().as_secs_f64()) as u64;
        tracing::info!(instructions = driver.instructions, per_second, "finished");
        Ok(Some(machine))
    }
}

/// Client by client, each line with its label, and with escapes for what is not text.
fn show_replies(output: &Output, mut is_mid_line: bool) -> std::io::Result<()> {
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    for stream in output.streams().filter(|stream| matches!(stream, Stream::Client(_))) {
        for line in output.bytes(stream).split_inclusive(|&byte| byte == b'\n') {
            if std::mem::take(&mut is_mid_line) {
                writeln!(stdout)?;
            }
            let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
            writeln!(stdout, "[{stream}] {}", readable(line))?;
        }
    }
    stdout.flush()
}

fn readable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter.is_control() || letter == '\\' {
                true => text
                    .extend(letter.to_string().bytes().flat_map(u8::escape_ascii).map(char::from)),
                false => text.push(letter),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// Passes the program's output on as it comes, and each byte once.
#[derive(Default)]
struct Relay {
    produced: [usize; 2],
    passed_on: [usize; 2],
    /// Of stdout.
    is_mid_line: bool,
}

impl Relay {
    fn pass_on(&mut self, stream: Stream, bytes: &[u8]) -> std::io::Result<()> {
        let index = usize::from(stream != Stream::Stdout);
        let repeated = self.passed_on[index] - self.produced[index];
        self.produced[index] += bytes.len();
        self.passed_on[index] = self.passed_on[index].max(self.produced[index]);
        match (bytes.get(repeated..).unwrap_or_default(), stream) {
            ([], _) => Ok(()),
            (new, Stream::Stdout) => {
                self.is_mid_line = !new.ends_with(b"\n");
                std::io::stdout().write_all(new).and(std::io::stdout().flush())
            }
            (new, _) => std::io::stderr().write_all(new),
        }
    }
}
