//! One go at a task: its `check`, and a `triage` of its logs, each in a process of its own.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, bail};
use forebode_evidence::Report;
use rustix::process::Signal;
use serde::Deserialize;
use serde_json::Value;

use super::Runner;
use crate::combine::{self, list};
use crate::evidence;
use crate::process::{self, Breach, Ended, Limits};
use crate::task::Task;

/// Of a child's stderr, in an error.
const MAX_MESSAGE: usize = 2000;
/// About a fifth of our speed.
const INSTRUCTIONS_PER_SECOND_OF_LIMIT: f64 = 2e7;
const USUAL_MAX_INSTRUCTIONS: f64 = 1e9;
const ONLY_FOR_CHECK: [&str; 2] = ["--compare-models", "--confirm"];

pub(super) struct Attempt<'a> {
    pub runner: &'a Runner<'a>,
    pub task: Task<'a>,
    pub depth: u32,
    pub threads: usize,
    pub limits: Limits,
    pub scratch: tempfile::TempDir,
    /// Whether a child ran out of time, but could still report.
    pub is_cut: bool,
    /// As in an outcome.
    pub kept_logs: BTreeSet<String>,
}

impl Attempt<'_> {
    pub fn receipt(&self) -> PathBuf {
        self.scratch.path().join("receipt")
    }

    /// `None` if there is a receipt that still holds.
    pub fn check(&mut self) -> anyhow::Result<Option<Value>> {
        let Task { target, part } = self.task;
        let part = (target.parts > 1).then(|| format!("--part={part}/{}", target.parts));
        let receipt = format!("--receipt={}", self.receipt().display());
        let report = self.child("check", part.into_iter().chain([receipt]).collect())?;
        report.map(|report| self.add_logs(report)).transpose()
    }

    /// The report of a subcommand, with its evidence stored.
    pub fn child(&mut self, subcommand: &str, flags: Vec<String>) -> anyhow::Result<Option<Value>> {
        let Runner { root, batch, executable, stop, .. } = self.runner;
        let (target, out) = (self.task.target, self.scratch.path().join("out"));
        let mut command = Command::new(executable);
        command
            .current_dir(root)
            .args(["--supervised", subcommand, "--format=json", "--out"])
            .arg(&out);
        let mut settings = self.task.flags(self.depth);
        settings.retain(|flag| subcommand == "check" || !ONLY_FOR_CHECK.contains(&flag.as_str()));
        command.arg(format!("--jobs={}", self.threads)).args(flags).args(settings);
        let shortening = self.shortening();
        command.args(&shortening).args(&target.inputs).arg("--").args(&target.args);

        let mut run =
            || process::run(&mut command, self.limits, stop).context("cannot start forebode");
        let mut ended = run()?;
        // A signal from outside says nothing about the target.
        let is_outside =
            |signal| [Signal::KILL, Signal::TERM].map(Signal::as_raw).contains(&signal);
        if ended.breach.is_none() && ended.status.signal().is_some_and(is_outside) {
            ended = run()?;
        }
        self.is_cut |= ended.breach.is_some();
        let Some(mut report) = self.report_of(ended)? else { return Ok(None) };
        self.is_cut |= shortening.is_some() && report["complete"] != true;
        evidence::store(&mut report, &out, &batch.farm)?;
        Ok(Some(report))
    }

    /// A test that never ends in its time would otherwise leave none for classifying its races.
    fn shortening(&self) -> Option<String> {
        const FLAG: &str = "--max-instructions";
        let most = self.limits.time.as_secs_f64() * INSTRUCTIONS_PER_SECOND_OF_LIMIT;
        let is_wanted = self.task.target.is_test
            && self.limits.time < self.task.target.limits.time
            && most < USUAL_MAX_INSTRUCTIONS
            && !self.task.flags(0).iter().any(|flag| flag.starts_with(FLAG));
        is_wanted.then(|| format!("{FLAG}={most:.0}"))
    }

    fn report_of(
        &self,
        Ended { status, stdout, stderr, breach }: Ended,
    ) -> anyhow::Result<Option<Value>> {
        let message = format!("{:.MAX_MESSAGE$}", stderr.trim().trim_start_matches("error: "));
        let Limits { time, memory } = self.limits;
        let too_long = match self.task.target.is_test {
            true => format!(
                "its share of the time was {time:.1?}, which --budget and --test-budget set"
            ),
            false => {
                format!("it took more than its time_limit of {}", humantime::format_duration(time))
            }
        };
        match (status.code(), breach) {
            (Some(0), _) if stdout.is_empty() => Ok(None),
            (Some(0 | 1 | 3), _) => {
                let report: Value =
                    serde_json::from_slice(&stdout).context("its report is damaged")?;
                Report::deserialize(&report).context("its report is damaged")?;
                if breach.is_some() && report["stats"]["runs"] == 0 {
                    // It never came to run the program.
                    bail!(too_long);
                }
                let is_cut = breach.is_some() && !list(&report, "problems").is_empty();
                Ok(Some(if is_cut { combine::add_problem(report, too_long) } else { report }))
            }
            (_, Some(Breach::Time)) => bail!(too_long),
            (_, Some(Breach::Memory)) => {
                bail!("it took more than its memory_limit of {}", bytesize::ByteSize(memory))
            }
            (Some(2), None) => bail!(message),
            (_, None) => {
                bail!(format!("forebode crashed ({status})\n{message}").trim_end().to_owned())
            }
        }
    }
}
