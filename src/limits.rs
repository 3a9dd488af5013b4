//! The arguments that every analysis has.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Context;
use clap::builder::RangedU64ValueParser;
use forebode_classifier::Settings;
use forebode_classifier::evidence::Trace;
use forebode_engine::{DEFAULT_MAX_THREADS, MOST_THREADS};

use crate::stopping;

#[derive(clap::Args)]
pub struct Limits {
    /// The same seed gives the same report
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// Threads to work with [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give a run up after this many IR instructions
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_instructions)]
    max_instructions: u64,
    #[command(flatten)]
    threads: Threads,
    /// Stop after this long, as Ctrl-C does, and report what is known: 90s, 10m, 2h
    #[arg(long, value_name = "TIME", value_parser = stopping::parse_budget)]
    budget: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Threads {
    /// Give a run up once it has had more threads, finished ones included
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_THREADS)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_THREADS as u64))]
    pub max_threads: usize,
}

impl Limits {
    /// Starts the budget, has Ctrl-C ask for the report, and loads the program. `None` if the
    /// analysis is stopped meanwhile.
    pub fn begin<T>(&self, load: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<Option<T>> {
        stopping::watch(self.budget).context("cannot watch for interrupts")?;
        match load() {
            // Ctrl-C ends the compiler too, which is no fault of the program.
            Err(_) if stopping::is_stopped() => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::default();
        settings.seed = self.seed;
        settings.jobs = self.jobs.map_or(0, usize::from);
        if let Some(most) = crate::memory_limit::most_jobs() {
            let jobs = self.jobs.or(std::thread::available_parallelism().ok());
            settings.jobs = jobs.map_or(1, usize::from).min(most);
        }
        settings.max_instructions = self.max_instructions;
        settings.max_threads = self.threads.max_threads;
        settings.stop = stopping::STOP.clone();
        Ok(settings)
    }
}

/// For the commands that follow a trace.
#[derive(clap::Args)]
pub struct Length {
    /// Refuse a trace that asks for more steps than this
    #[arg(long, value_name = "N", default_value_t = Trace::MAX_STEPS)]
    pub max_steps: u64,
}
