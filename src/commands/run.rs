//! `forebode run`

use std::io::{IsTerminal, Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use forebode_classifier::report::Violation;
use forebode_engine::schedule::{Driver, Natural, Scheduler};
use forebode_engine::{Ending, Machine, Stream, Stride, Watch};
use forebode_posix_model::Posix;

use super::status;
use crate::inputs::Inputs;

/// About our own speed, so that sleeps and computation compare as they would on a slow machine.
const WORK_PER_MICROSECOND: u64 = 100;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    inputs: Inputs,
    /// Give up after this many IR instructions
    #[arg(long, value_name = "N", default_value_t = 100_000_000_000)]
    max_instructions: u64,
}

impl Run {
    pub fn run(self) -> anyhow::Result<u8> {
        let mut world = self.inputs.world(Path::new(crate::analysis::DEFAULT_OUT))?;
        let subject = self.inputs.load()?;
        let program = subject.program();
        if !self.inputs.has_stdin() && !std::io::stdin().is_terminal() {
            std::io::stdin().read_to_end(&mut world.stdin).context("cannot read stdin")?;
        }

        let mut machine = Machine::new(program.clone(), Posix::new(program, Arc::new(world)), ());
        let mut driver = Driver::new(Stride::new(Watch::Nothing), self.max_instructions);
        let mut scheduler = Natural::new(WORK_PER_MICROSECOND);
        while let Some(next) = driver.choose(&mut machine, &mut scheduler) {
            scheduler.moved(next.thread, &driver.make(&mut machine, next));
            pass_on(&machine.take_output(Stream::Stdout), std::io::stdout)?;
            pass_on(&machine.take_output(Stream::Stderr), std::io::stderr)?;
        }
        tracing::info!(instructions = driver.instructions, "finished");

        Ok(match machine.ending().context("the run has not ended")? {
            Ending::Exit(status) => *status,
            Ending::Violation(_) => {
                let violation = Violation::of(&machine).context("the run has not failed")?;
                anstream::eprint!("{}", forebode_report::violation_text(&violation, &subject));
                status::VIOLATION
            }
            Ending::Unknown { reason, .. } => {
                eprintln!("error: {reason}");
                status::INCOMPLETE
            }
        })
    }
}

fn pass_on<W: Write>(bytes: &[u8], open: fn() -> W) -> anyhow::Result<()> {
    if !bytes.is_empty() {
        let mut stream = open();
        (stream.write_all(bytes).and_then(|()| stream.flush()))
            .context("cannot write the program's output")?;
    }
    Ok(())
}
