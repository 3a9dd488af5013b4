//! A project's tests as the targets of one night.
//!
//! Tests differ from other targets in three ways. Most start no thread, which is no fault. A budget
//! is for all of them together. And they are compared with a baseline, which stands in for the
//! night before, and never with an earlier run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use forebode_evidence::Report;
use forebode_evidence::report::{FORMAT, Stats, VERSION};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::folder::CURRENT;
use crate::history::{Entry, History};
use crate::manifest::Target;
use crate::outcome::Outcome;
use crate::runner::Runner;
use crate::task::Task;
use crate::work::{describe, say};
use crate::{Farm, Manifest, OpenNight, Work};

/// A test gets this much while the budget lasts. Less would go to loading its program.
const LEAST_SHARE: Duration = Duration::from_secs(5);

/// One test, as `check` is to be told of it.
pub struct TestTarget {
    /// Unique among the tests. Earlier results are matched by it.
    pub name: String,
    /// The files that make up its program.
    pub inputs: Vec<String>,
    /// For `check` itself.
    pub flags: Vec<String>,
    /// For the program, without its own name.
    pub arguments: Vec<String>,
}

/// The JSON that an earlier run of the tests has printed.
#[derive(Clone)]
pub struct EarlierResults(BTreeMap<String, Result<Value, String>>);

impl Manifest {
    /// The paths of the tests start from `root`, which is absolute. Each may take so much `time`.
    pub fn of_tests(root: PathBuf, tests: Vec<TestTarget>, time: Duration) -> Manifest {
        let target = |TestTarget { name, inputs, flags, arguments }| {
            let mut target = Target { name, inputs, args: arguments, ..Target::default() };
            target.flags.insert(String::new(), flags);
            target.limits.time = time;
            Target { is_test: true, ..target }
        };
        Manifest { root, targets: tests.into_iter().map(target).collect() }
    }
}

impl EarlierResults {
    /// Says why, if the text is something else.
    pub fn parse(text: &str) -> Result<EarlierResults, String> {
        let refusal = |cause: &dyn ToString| {
            format!("it is no JSON report of `forebode test`: {}", cause.to_string())
        };
        if text.contains('\0') {
            return Err("it has null characters, as UTF-16 has; save it as UTF-8".to_owned());
        }
        let json: Value = serde_json::from_str(text).map_err(|error| refusal(&error))?;
        let targets = json["targets"].as_array().filter(|_| json["version"] == 1);
        let mut reports = BTreeMap::new();
        for target in targets.ok_or_else(|| refusal(&"it has no `targets` of version 1"))? {
            let name = target["name"].as_str().ok_or_else(|| refusal(&"a test has no `name`"))?;
            let mut report = target.clone();
            (report["format"], report["version"]) = (json!(FORMAT), json!(VERSION));
            report["stats"] = json!(Stats::default());
            let report = match target["error"].as_str() {
                Some(error) => Err(error.to_owned()),
                None => Ok(Report::deserialize(&report)
                    .map(|_| report.clone())
                    .map_err(|e| refusal(&e))?),
            };
            reports.insert(name.to_owned(), report);
        }
        Ok(EarlierResults(reports))
    }
}

impl Farm {
    /// Makes the `baseline` the night before. The database should be new.
    pub fn start_from(&self, baseline: &EarlierResults, manifest: &Manifest) -> anyhow::Result<()> {
        let entries = baseline.0.iter();
        let entries =
            entries.map(|(name, own)| Ok(Entry { name, report: own.clone(), is_reused: false }));
        let mut history = History::create(&self.database)?;
        let night = history.add_night("baseline", &manifest.root, None, entries);
        history.close_night(night.context("cannot use the baseline")?)
    }

    /// Checks the tests on this machine, until the budget has passed or `stop` is set. Those whose
    /// share of the time was too small go again, while what is left is twice as much.
    pub fn run_tests(
        &self,
        manifest: &Manifest,
        work: Work,
        stop: &Arc<AtomicBool>,
    ) -> anyhow::Result<OpenNight> {
        let (lock, history, batch) =
            (self.lock()?, History::create(&self.database)?, self.batch(CURRENT)?);
        batch.create()?;
        let (started, mut runner) = (Instant::now(), Runner::new(manifest, &batch)?);
        runner.stop = stop.clone();
        let share = |waiting: usize| {
            let Some(budget) = work.budget else { return Duration::MAX };
            let (left, jobs) = (budget.saturating_sub(started.elapsed()), work.jobs.get());
            left.mul_f64(jobs as f64 / waiting.max(jobs) as f64).max(LEAST_SHARE).min(left)
        };
        let mut queue = manifest.tasks();
        while !queue.is_empty() {
            let (total, begun, done) = (queue.len(), AtomicUsize::new(0), AtomicUsize::new(0));
            let cut = Mutex::new(Vec::new());
            work.for_each(queue, |task: Task, threads| {
                let time = share(total - begun.fetch_add(1, Relaxed));
                let (earlier, file) = (batch.latest_outcome(task)?, task.file_in(&batch.results()));
                if time.is_zero() || stop.load(Relaxed) {
                    // What an interrupted run has left is not known to hold any more.
                    let is_unverified =
                        earlier.is_none_or(|own| own.is_reused || own.receipt.is_some());
                    let report = Err("the budget or an interrupt came before its turn".to_owned());
                    let outcome = Outcome::new(task.recipe(), String::new(), report);
                    return if is_unverified { batch.write(&file, &outcome) } else { Ok(()) };
                }
                let outcome = runner.analyse(task, earlier, time, threads)?;
                batch.write(&file, &outcome)?;
                let done = done.fetch_add(1, Relaxed) + 1;
                say(&format!("[{done}/{total}] {}: {}", task.name(), describe(task, &outcome)));
                let is_cut = outcome.receipt.is_none() && time < task.target.limits.time;
                if is_cut && (outcome.report.is_ok() || outcome.seconds >= time.as_secs_f64()) {
                    cut.lock().unwrap_or_else(PoisonError::into_inner).push((task, time));
                }
                Ok(())
            })?;
            let cut = cut.into_inner().unwrap_or_else(PoisonError::into_inner);
            let next = share(cut.len());
            queue = cut.into_iter().filter(|own| own.1 <= next / 2).map(|own| own.0).collect();
        }
        self.merge_batch(manifest, batch, history, lock)
    }
}
