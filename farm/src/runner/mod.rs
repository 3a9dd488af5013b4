//! Takes a task to its outcome, and does no work that an earlier outcome has done.

mod attempt;
mod logs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde_json::Value;

use crate::combine::{self, list, verdict};
use crate::folder::{Batch, cannot, files_in};
use crate::manifest::Manifest;
use crate::outcome::{Depth, Outcome, Receipt};
use crate::task::Task;
use crate::{digest, evidence};
use attempt::Attempt;

/// What the tasks of one process share.
pub(crate) struct Runner<'a> {
    root: &'a Path,
    batch: &'a Batch,
    executable: PathBuf,
    /// Another build of forebode may find more.
    build: String,
    /// Asks the children for what they know so far.
    pub stop: Arc<AtomicBool>,
}

impl<'a> Runner<'a> {
    pub fn new(manifest: &'a Manifest, batch: &'a Batch) -> anyhow::Result<Runner<'a>> {
        let executable = std::env::current_exe().context("cannot find forebode itself")?;
        let build =
            digest([std::fs::read(&executable).with_context(|| cannot("read", &executable))?]);
        Ok(Runner { root: &manifest.root, batch, executable, build, stop: Arc::default() })
    }

    fn attempt(
        &'a self,
        task: Task<'a>,
        depth: u32,
        threads: usize,
    ) -> anyhow::Result<Attempt<'a>> {
        let folder = self.batch.scratch();
        let scratch = tempfile::tempdir_in(&folder).with_context(|| cannot("write in", &folder))?;
        Ok(Attempt {
            runner: self,
            task,
            depth,
            threads,
            limits: task.target.limits,
            scratch,
            is_cut: false,
            kept_logs: BTreeSet::new(),
        })
    }

    /// Gives back the `earlier` outcome if nothing has changed. An error is the farm's own.
    pub fn analyse(
        &self,
        task: Task<'_>,
        earlier: Option<Outcome>,
        time: Duration,
        threads: usize,
    ) -> anyhow::Result<Outcome> {
        let started = Instant::now();
        let read = |log: PathBuf| std::fs::read(self.root.join(log)).unwrap_or_default();
        let logs = match self.logs(task) {
            Ok(logs) => logs.into_iter().map(read).collect(),
            Err(error) => vec![error.to_string().into_bytes()],
        };
        let (recipe, context) =
            (task.recipe(), digest([self.build.clone().into_bytes()].into_iter().chain(logs)));
        let needed = earlier.as_ref().map_or(0, |earlier| earlier.depth.needed);
        let mut attempt = self.attempt(task, needed, threads)?;
        attempt.limits.time = attempt.limits.time.min(time);
        attempt.kept_logs.extend(earlier.iter().flat_map(|earlier| earlier.kept_logs.clone()));

        let receipt_path = attempt.receipt();
        let mut earlier =
            earlier.filter(|earlier| earlier.recipe == recipe && earlier.context == context);
        if let Some(Outcome { receipt: Some(receipt), report: Ok(report), .. }) = &mut earlier
            && evidence::is_intact(report, &self.batch.farm)
        {
            receipt.write(&receipt_path)?;
        }
        let report = match attempt.check() {
            Ok(Some(report)) => Ok(report),
            Ok(None) => return earlier.context("`check` has printed nothing"),
            Err(error) => Err(format!("{error:#}")),
        };
        let mut outcome = Outcome::new(recipe, context, report);
        outcome.receipt =
            Receipt::read(&receipt_path).filter(|_| outcome.report.is_ok() && !attempt.is_cut);
        outcome.kept_logs = attempt.kept_logs;
        outcome.seconds = started.elapsed().as_secs_f64();
        outcome.depth = Depth { reached: needed, needed, is_exhausted: false };
        Ok(outcome)
    }

    /// Analyses again with twice the budgets. `None` if that has not ended within `time`.
    pub fn deepen(
        &self,
        task: Task<'_>,
        outcome: &Outcome,
        time: Duration,
        threads: usize,
    ) -> anyhow::Result<Option<Outcome>> {
        let (mut outcome, depth) = (outcome.clone(), outcome.depth.reached + 1);
        let Ok(before) = outcome.report.clone() else { return Ok(None) };
        let mut attempt = self.attempt(task, depth, threads)?;
        attempt.kept_logs = outcome.kept_logs.clone();
        attempt.limits.time = attempt.limits.time.min(time);
        let (started, receipt_path) = (Instant::now(), attempt.receipt());
        let deeper = attempt.check().ok().flatten();
        let program = |receipt: Option<Receipt>| receipt.map(|receipt| receipt.program);
        let receipt = Receipt::read(&receipt_path);
        let is_same = program(receipt.clone()) == program(outcome.receipt.clone());
        let Some(deeper) = deeper.filter(|_| is_same && !attempt.is_cut) else {
            // It will not fit into its own limits tomorrow either.
            outcome.depth.is_exhausted = true;
            return Ok((started.elapsed() < time).then_some(outcome));
        };
        let after = combine::deepen(before.clone(), deeper);
        let harms = |report: &Value| {
            let verdicts =
                list(report, "races").iter().map(verdict).filter(|verdict| verdict.is_harmful());
            (Vec::from_iter(verdicts), list(report, "failures").len())
        };
        outcome.depth = Depth {
            reached: depth,
            needed: if harms(&after) == harms(&before) { outcome.depth.needed } else { depth },
            is_exhausted: combine::witnesses(&after).eq(combine::witnesses(&before)),
        };
        // Other runs may have read other files. One receipt cannot vouch for both, then.
        outcome.receipt = outcome.receipt.filter(|old| Some(old) == receipt.as_ref());
        outcome.kept_logs.extend(attempt.kept_logs);
        outcome.report = Ok(after);
        Ok(Some(outcome))
    }

    /// Relative to the manifest.
    fn logs(&self, task: Task<'_>) -> anyhow::Result<Vec<PathBuf>> {
        let Some(folder) = task.target.logs.as_ref().filter(|_| task.part == 1) else {
            return Ok(Vec::new());
        };
        let files = files_in(&self.root.join(folder))?.into_iter();
        let files = files.filter(|file| file.metadata().is_ok_and(|metadata| metadata.len() > 0));
        Ok(files.map(|file| Path::new(folder).join(file.file_name().unwrap_or_default())).collect())
    }
}
