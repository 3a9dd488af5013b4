//! The arguments and the ending that `check`, `classify` and `detect` share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use forebode_classifier::report::Verdict;
use forebode_classifier::{Error, Model, Progress, Relation, Report, Settings, Subject};
use forebode_posix_model::Source;
use indicatif::{ProgressBar, ProgressStyle};

use crate::reporting::Reporting;
use crate::stopping;

pub const DEFAULT_OUT: &str = "forebode-out";

/// How races are found and shown.
#[derive(clap::Args)]
#[command(next_help_heading = "Detecting")]
pub struct Detection {
    /// Runs to record; the first is the natural one [default: 2 to 24, by the length of a run]
    #[arg(long, value_name = "N")]
    schedules: Option<NonZeroUsize>,
    /// The same seed gives the same report
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,
    /// Threads to work with [default: all cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Which writes a read may see
    #[arg(long, value_name = "MODEL", default_value = "sc", value_parser = model_parser())]
    memory_model: Model,
    /// All but hb also predict races of other runs [default: hb; to classify, wdp if runs are short]
    #[arg(long, value_parser = relation_parser())]
    detector: Option<Relation>,
    /// Give the natural run up after this many IR instructions
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_instructions)]
    max_instructions: u64,
    /// Virtual seconds for which a thread that could run may be kept waiting
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::default().starvation_bound.as_secs())]
    max_starvation: u64,
    /// Stop after this long, as Ctrl-C does, and report what is known: 90s, 10m, 2h
    #[arg(long, value_name = "TIME", value_parser = stopping::parse_budget)]
    budget: Option<Duration>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Classifying")]
pub struct Classification {
    /// The folder for evidence
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    /// The most inputs to try that reach a race, the given one included
    #[arg(long, value_name = "MP", default_value_t = Settings::default().paths)]
    paths: usize,
    /// The most schedules to try after each fork
    #[arg(long, value_name = "MA", default_value_t = Settings::default().alternates)]
    alternates: usize,
    /// Multiply every budget by this
    #[arg(long, value_name = "N", default_value = "1")]
    effort: NonZeroU64,
    /// Always sample schedules, even where all could be tried
    #[arg(long)]
    no_enumeration: bool,
    /// Vary only this: args, arg:N, stdin, clients, env:NAME or file:PATH [default: args stdin clients]
    #[arg(long, value_name = "INPUT")]
    symbolic: Vec<Source>,
    /// This is no output: stdout, stderr, clients, client:N, files, file:PATH or exit-status
    #[arg(long, value_name = "CHANNEL")]
    ignore_output: Vec<String>,
    /// What this regular expression matches in a line of output is no output
    #[arg(long, value_name = "REGEX")]
    ignore_pattern: Vec<String>,
    /// Classify only this part of the races, as a task of the farm does
    #[arg(long, hide = true)]
    part: Option<forebode_classifier::Part>,
    /// The mildest verdict that makes the exit status 1
    #[arg(long, value_name = "VERDICT", default_value = Verdict::OutputDiffers.name(), value_parser = verdict_parser())]
    fail_on: Verdict,
    #[command(flatten)]
    detection: Detection,
}

pub fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    PossibleValuesParser::new(Verdict::ALL.map(Verdict::name)).try_map(|name| {
        Verdict::ALL.into_iter().find(|verdict| verdict.name() == name).ok_or("no such verdict")
    })
}

fn relation_parser() -> impl TypedValueParser<Value = Relation> {
    PossibleValuesParser::new(Relation::ALL.map(Relation::name)).try_map(|name| {
        Relation::ALL.into_iter().find(|relation| relation.name() == name).ok_or("no such detector")
    })
}

pub fn model_parser() -> impl TypedValueParser<Value = Model> {
    PossibleValuesParser::new(Model::ALL.map(Model::name))
        .try_map(|name| Model::named(&name).ok_or("no such model"))
}

impl Detection {
    /// From now on, the budget runs and Ctrl-C asks for the report.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::default();
        settings.schedules = self.schedules.map(usize::from);
        settings.detector = self.detector;
        settings.seed = self.seed;
        settings.memory_model = self.memory_model;
        settings.jobs = self.jobs.map_or(0, usize::from);
        settings.max_instructions = self.max_instructions;
        settings.starvation_bound = Duration::from_secs(self.max_starvation);
        settings.stop = stopping::flag(self.budget).context("cannot watch for interrupts")?;
        Ok(settings)
    }

    /// Prints the report and returns the exit status. A race with no verdict always counts.
    pub fn conclude(
        &self,
        report: &Report,
        subject: &Subject,
        fail_on: Option<Verdict>,
    ) -> anyhow::Result<u8> {
        self.reporting.conclude(report, subject, fail_on)
    }
}

impl Classification {
    /// Runs `analyse` under a progress bar, which shows only on a terminal, and concludes.
    pub fn run(
        &self,
        subject: &Subject,
        analyse: impl FnOnce(&Settings, &Path, Progress<'_>) -> Result<Report, Error>,
    ) -> anyhow::Result<u8> {
        let mut settings = self.detection.settings()?;
        settings.paths = self.paths;
        settings.alternates = self.alternates;
        settings.part = self.part;
        settings.effort = self.effort.get();
        settings.enumerate = !self.no_enumeration;
        settings.symbolic = Some(self.symbolic.clone()).filter(|sources| !sources.is_empty());
        for name in &self.ignore_output {
            settings
                .ignored
                .add_channel(name)
                .map_err(|cause| anyhow!("--ignore-output: {cause}"))?;
        }
        for pattern in &self.ignore_pattern {
            settings
                .ignored
                .add_pattern(pattern)
                .map_err(|cause| anyhow!("--ignore-pattern: {cause}"))?;
        }

        let bar = spinner("recording runs");
        let counting = ProgressStyle::with_template(
            "{spinner} classifying [{bar:30}] {pos}/{len} races, {elapsed}",
        )?;
        let report = analyse(&settings, &self.out, &|done, total| {
            bar.set_style(counting.clone().progress_chars("=> "));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        });
        bar.finish_and_clear();
        self.detection.conclude(&report?, subject, Some(self.fail_on))
    }
}

/// It is hidden unless stderr is a terminal that no log goes to, and is cleared when dropped.
pub fn spinner(message: &'static str) -> ProgressBar {
    let is_logging = tracing::enabled!(tracing::Level::INFO);
    let bar = if is_logging { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_message(message)
}
