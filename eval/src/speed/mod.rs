//! What running, detecting and checking cost. The machine should be otherwise idle.

mod checks;
mod fork;
mod scaling;
pub mod search;
mod single_runs;
mod workload;

use std::path::PathBuf;

use clap::ValueEnum;

use crate::harness::targets::Targets;

#[derive(clap::Args)]
pub struct Options {
    /// Only these parts
    parts: Vec<Part>,
    /// Only these workloads
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// An earlier `forebode`, to compare the checks of SQLite and memcached with
    #[arg(long, value_name = "EXECUTABLE")]
    release: Option<PathBuf>,
}

impl Options {
    /// Those of these workloads that are asked for.
    fn among(&self, names: &[&'static str]) -> impl Iterator<Item = &'static str> {
        let is_wanted =
            |name: &&str| self.only.is_empty() || self.only.iter().any(|own| own == name);
        names.iter().copied().filter(is_wanted)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// `run` and `detect`, beside native runs, ThreadSanitizer and Helgrind
    Runs,
    /// `check` on kernels and real programs
    Checks,
    /// Ten times the run length, heap, threads or races
    Scaling,
    /// Forking a large state
    Fork,
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let mut targets = Targets::default();
    for part in if options.parts.is_empty() { Part::value_variants() } else { &options.parts } {
        match part {
            Part::Runs => single_runs::measure(options, &mut targets),
            Part::Checks => checks::measure(options, &mut targets),
            Part::Scaling => scaling::measure(&mut targets),
            Part::Fork => fork::measure(&mut targets),
        }?;
    }
    Ok(targets.are_met())
}
