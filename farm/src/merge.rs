//! Turns the result files of a batch into a night of the database.

use std::fs::File;

use anyhow::{Context, ensure};
use forebode_evidence::report::NO_SECOND_THREAD;
use serde_json::{Value, json};

use crate::combine::list;
use crate::folder::{Batch, CURRENT};
use crate::history::{Entry, History};
use crate::manifest::Target;
use crate::outcome::Outcome;
use crate::{Farm, Manifest, combine};

/// The field of a stored report that marks a test with no thread of its own.
pub(crate) const THREADLESS: &str = "threadless";

/// A night that is in the database, but that nobody has been told of. If we die now, the next run
/// replaces it: a second night like it would leave `farm diff` with nothing new to show.
#[must_use]
pub struct OpenNight {
    /// Later nights have higher ones.
    pub number: i64,
    batch: Batch,
    history: History,
    _lock: File,
}

impl OpenNight {
    /// To be called once the night has been shown. It retires the batch, and lets go of the farm's
    /// lock.
    pub fn close(self) -> anyhow::Result<()> {
        self.batch.retire()?;
        self.history.close_night(self.number)
    }
}

impl Farm {
    /// Merges what the shards have left, or else the Slurm batch of this name.
    pub fn merge(&self, manifest: &Manifest, batch: Option<&str>) -> anyhow::Result<OpenNight> {
        let (lock, history) = (self.lock()?, History::create(&self.database)?);
        self.merge_batch(manifest, self.batch(batch.unwrap_or(CURRENT))?, history, lock)
    }

    pub(crate) fn merge_batch(
        &self,
        manifest: &Manifest,
        batch: Batch,
        mut history: History,
        lock: File,
    ) -> anyhow::Result<OpenNight> {
        let number = if batch.results().is_dir() {
            let entries = manifest.targets.iter().map(|target| entry(target, &batch));
            history.add_night(
                &batch.name,
                &manifest.root,
                self.absolute()?.out.as_deref(),
                entries,
            )?
        } else {
            let nothing =
                || format!("there is nothing to merge in `{}`", batch.results().display());
            let (number, is_closed) = history.night_of(&batch.name)?.with_context(nothing)?;
            // Only a Slurm batch has a name that no later night has.
            ensure!(!is_closed || batch.name != CURRENT, nothing());
            number
        };
        Ok(OpenNight { number, batch, history, _lock: lock })
    }
}

/// If only some parts have failed, the others' findings stand, and the report is incomplete.
fn entry<'a>(target: &'a Target, batch: &Batch) -> anyhow::Result<Entry<'a>> {
    let (mut reports, mut errors, mut programs) = (Vec::<Value>::new(), Vec::new(), Vec::new());
    let mut is_reused = true;
    for task in target.tasks() {
        let outcome = Outcome::read(&task.file_in(&batch.results()))?;
        is_reused &= outcome.as_ref().is_some_and(|outcome| outcome.is_reused);
        let report = match outcome {
            None => Err("its task left no result".to_owned()),
            Some(outcome) if outcome.recipe != task.recipe() => {
                Err("its task ran with other settings than the manifest has".to_owned())
            }
            Some(outcome) => {
                programs.extend(outcome.receipt.map(|receipt| receipt.program));
                outcome.report
            }
        };
        match report {
            Ok(report) => reports.push(report),
            Err(error) => errors.push((task.part, error)),
        }
    }
    let disagreement = (programs.iter().any(|program| *program != programs[0]))
        .then(|| "its parts saw different programs, so races may be missing".to_owned());
    let problems = errors.iter().map(|(part, error)| format!("part {part} failed: {error}"));
    let report = match reports.into_iter().reduce(combine::union) {
        Some(report) => Ok(problems.chain(disagreement).fold(report, combine::add_problem)),
        None => Err(errors.swap_remove(0).1),
    };
    let report = report.map(|report| excuse_if_threadless(target, report));
    Ok(Entry { name: &target.name, report, is_reused })
}

/// Whether it is a test that has run to its end with no thread of its own.
pub(crate) fn is_threadless(target: &Target, report: &Value) -> bool {
    let is_excused = |own: &Value| own.as_str().is_some_and(|it| it.starts_with(NO_SECOND_THREAD));
    target.is_test
        && report["run"]["threads"] == 1
        && list(report, "races").is_empty()
        && list(report, "failures").is_empty()
        && list(report, "problems").iter().all(is_excused)
}

/// That such a test has checked nothing is no problem.
fn excuse_if_threadless(target: &Target, mut report: Value) -> Value {
    if is_threadless(target, &report) {
        (report["problems"], report["complete"]) = (json!([]), json!(true));
        report[THREADLESS] = json!(true);
    }
    report
}
