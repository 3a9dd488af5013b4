//! Runs tasks on the cores of this machine, and spends the time that is left on raising k.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use forebode_evidence::Part;
use forebode_report::{count, printable};

use crate::combine::{self, list};
use crate::folder::{Batch, CURRENT};
use crate::history::History;
use crate::merge::is_threadless;
use crate::outcome::Outcome;
use crate::runner::Runner;
use crate::task::Task;
use crate::{Farm, Manifest, OpenNight};

/// Budgets grow to at most 2 to the power of this.
const MAX_DEPTH: u32 = 10;

/// How much of this machine a night may use.
#[derive(Clone, Copy)]
pub struct Work {
    /// How many tasks run at once.
    pub jobs: NonZeroUsize,
    /// Every task runs, however long that takes. What is then left of this goes to raising k.
    pub budget: Option<Duration>,
}

impl Farm {
    /// A whole night on this machine. It takes up what an interrupted one has left.
    pub fn run(&self, manifest: &Manifest, work: Work) -> anyhow::Result<OpenNight> {
        let (lock, history) = (self.lock()?, History::create(&self.database)?);
        let batch = self.batch(CURRENT)?;
        batch.create()?;
        work.perform(manifest, &batch, manifest.tasks())?;
        self.merge_batch(manifest, batch, history, lock)
    }

    /// Leaves its results for [`Farm::merge`], and does not touch the database.
    pub fn run_shard(&self, manifest: &Manifest, shard: Part, work: Work) -> anyhow::Result<()> {
        let batch = self.batch(CURRENT)?;
        batch.create()?;
        work.perform(manifest, &batch, share(manifest.tasks(), shard))
    }
}

pub(crate) fn share<T>(all: Vec<T>, shard: Part) -> Vec<T> {
    all.into_iter()
        .enumerate()
        .filter(|(index, _)| shard.takes(*index))
        .map(|(_, item)| item)
        .collect()
}

impl Work {
    pub(crate) fn perform(
        self,
        manifest: &Manifest,
        batch: &Batch,
        tasks: Vec<Task<'_>>,
    ) -> anyhow::Result<()> {
        let (started, runner) = (Instant::now(), Runner::new(manifest, batch)?);
        let result_of = |task: Task| task.file_in(&batch.results());
        let earlier = |task: Task| batch.latest_outcome(task);
        // What an interrupted run has done is only verified, and last, so that each run gets
        // further. Of the rest, the longest go first.
        let mut queue = Vec::new();
        for &task in &tasks {
            let seconds = earlier(task)?.map_or(f64::INFINITY, |outcome| outcome.seconds);
            queue.push((if result_of(task).exists() { -1.0 } else { seconds }, task));
        }
        queue.sort_by(|a, b| b.0.total_cmp(&a.0));
        let done = AtomicUsize::new(0);
        self.for_each(queue, |(_, task), threads| {
            let outcome = runner.analyse(task, earlier(task)?, Duration::MAX, threads)?;
            batch.write(&result_of(task), &outcome)?;
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            say(&format!("[{done}/{}] {}: {}", tasks.len(), task.name(), describe(task, &outcome)));
            Ok(())
        })?;

        let left = || self.budget.and_then(|budget| budget.checked_sub(started.elapsed()));
        // Each round doubles the budgets of every task that may gain by it, the lowest k first.
        let mut open = tasks;
        while left().is_some() && !open.is_empty() {
            let mut queue = Vec::new();
            for task in open {
                queue.extend(earlier(task)?.as_ref().and_then(lowest_k).map(|k| (k, task)));
            }
            queue.sort_by_key(|(k, _)| *k);
            open = queue.iter().map(|(_, task)| *task).collect();
            self.for_each(queue, |(k, task), threads| {
                let (Some(time), Some(outcome)) = (left(), earlier(task)?) else { return Ok(()) };
                let Some(deeper) = runner.deepen(task, &outcome, time, threads)? else {
                    return Ok(());
                };
                if let Some(raised) =
                    deeper.report.iter().flat_map(combine::witnesses).min().filter(|now| *now > k)
                {
                    say(&format!("{}: the lowest k rose from {k} to {raised}", task.name()));
                }
                batch.write(&result_of(task), &deeper)
            })?;
        }
        Ok(())
    }

    /// In order. A job is told how many threads to use: more than one as the queue runs dry.
    pub(crate) fn for_each<T: Send>(
        self,
        queue: Vec<T>,
        job: impl Fn(T, usize) -> anyhow::Result<()> + Sync,
    ) -> anyhow::Result<()> {
        let (jobs, total, queue) = (self.jobs.get(), queue.len(), Mutex::new(queue.into_iter()));
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let next = || {
            let mut queue = queue();
            queue.next().map(|item| (item, jobs.div_ceil(queue.len() + 1)))
        };
        let work = || {
            let worked =
                std::iter::from_fn(next).try_for_each(|(item, threads)| job(item, threads));
            worked.inspect_err(|_| *queue() = Vec::new().into_iter())
        };
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.min(total)).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}

/// `None` if a deeper analysis has nothing to offer.
fn lowest_k(outcome: &Outcome) -> Option<u64> {
    let is_open = outcome.receipt.is_some()
        && !outcome.depth.is_exhausted
        && outcome.depth.reached < MAX_DEPTH;
    outcome.report.iter().filter(|_| is_open).flat_map(combine::witnesses).min()
}

pub(crate) fn describe(task: Task<'_>, outcome: &Outcome) -> String {
    match &outcome.report {
        Ok(_) if outcome.is_reused => "unchanged".to_owned(),
        Ok(report) if is_threadless(task.target, report) => "without threads".to_owned(),
        Ok(report) => {
            let mut found = count(list(report, "races").len(), "race");
            if let failures @ 1.. = list(report, "failures").len() {
                found += &format!(" and {}", count(failures, "failure"));
            }
            let gap = if list(report, "problems").is_empty() { "" } else { ", incomplete" };
            format!("{found} in {:.1} s{gap}", outcome.seconds)
        }
        Err(error) => format!("error: {}", error.lines().next().unwrap_or_default()),
    }
}

/// A night's work should not end because nobody reads its log.
pub(crate) fn say(line: &str) {
    use std::io::Write;
    _ = std::io::stderr().write_all((printable(line) + "\n").as_bytes());
}
