//! The arguments that `explore` and `robust` share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use forebode_classifier::Settings;

use crate::analysis::DEFAULT_OUT;
use crate::messages::print;
use crate::stopping;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Searching")]
pub struct Search {
    /// The form of the report, which goes to stdout
    #[arg(long, default_value = "text")]
    format: Format,
    /// The folder for evidence
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    /// Multiply every budget by this
    #[arg(long, value_name = "N", default_value = "1")]
    effort: NonZeroU64,
    /// The same seed gives the same report
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// Threads to work with [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give the natural run up after this many IR instructions
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_instructions)]
    max_instructions: u64,
    /// Stop after this long, as Ctrl-C does, and report what is known: 90s, 10m, 2h
    #[arg(long, value_name = "TIME", value_parser = stopping::parse_budget)]
    budget: Option<Duration>,
}

impl Search {
    /// From now on, the budget runs and Ctrl-C asks for the report.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::default();
        settings.effort = self.effort.get();
        settings.seed = self.seed;
        settings.jobs = self.jobs.map_or(0, usize::from);
        settings.max_instructions = self.max_instructions;
        settings.stop = stopping::flag(self.budget).context("cannot watch for interrupts")?;
        Ok(settings)
    }

    pub fn print(
        &self,
        report: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        print(&match self.format {
            Format::Text => text(),
            Format::Json => serde_json::to_string_pretty(report)? + "\n",
        })
    }
}
