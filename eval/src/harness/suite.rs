//! Runs the tests of a suite side by side, and remembers how each ended.

use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::failure::{Cause, Failure};
use super::outcome::{Group, Outcome};
use super::summary::{self, Row};
use super::{cache, notes};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Run only the tests that failed last time, and count the others as they ended then
    #[arg(long)]
    failed: bool,
    /// Only fill the cache with bitcode and native results
    #[arg(long, conflicts_with = "failed")]
    prepare: bool,
    /// How many tests to run at once [default: all cores]
    #[arg(long, short, default_value_t = 0, hide_default_value = true)]
    jobs: usize,
    /// How long forebode may take over one test
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    time_limit: u64,
    /// Also name the tests that are left out
    #[arg(long, short)]
    verbose: bool,
}

pub struct Test<T> {
    pub name: String,
    pub group: Group,
    pub data: T,
}

impl From<Result<(), Failure>> for Outcome {
    fn from(result: Result<(), Failure>) -> Outcome {
        result.map_or_else(Outcome::Failed, |()| Outcome::Passed)
    }
}

/// What a test needs in order to run, or how it ends without running.
pub type Prepared<R> = anyhow::Result<Result<R, Outcome>>;

pub trait Suite: Sync {
    const NAME: &str;
    type Data: Sync;
    type Ready;

    fn tests(&self) -> anyhow::Result<Vec<Test<Self::Data>>>;

    /// The work that needs no forebode, and so can be cached.
    fn prepare(&self, test: &Test<Self::Data>) -> Prepared<Self::Ready>;

    fn judge(&self, ready: Self::Ready, limit: Duration) -> anyhow::Result<Outcome>;
}

/// Prints the results, and says whether they meet the targets.
pub fn run<S: Suite>(suite: &S, options: &Options) -> anyhow::Result<bool> {
    rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build_global()?;
    let mut tests = suite.tests()?;
    let total = tests.len();
    let filters = &options.filters;
    tests.retain(|test| filters.is_empty() || filters.iter().any(|part| test.name.contains(part)));
    ensure!(!tests.is_empty(), "no test of {} is selected", S::NAME);

    let bar = ProgressBar::new(tests.len() as u64);
    let outcome_of = |test: &Test<S::Data>| {
        let outcome = outcome_of(suite, test, options).with_context(|| test.name.clone());
        bar.inc(1);
        outcome
    };
    let outcomes: Vec<Option<Outcome>> =
        tests.par_iter().with_max_len(1).map(outcome_of).collect::<anyhow::Result<_>>()?;
    bar.finish_and_clear();
    if options.prepare {
        println!("{} tests are prepared, and none was run", tests.len());
        std::process::exit(0);
    }

    let faults = notes::read(&format!("{}-faults", S::NAME))?;
    let row_of = |(test, outcome): (Test<S::Data>, Option<Outcome>)| {
        let outcome = match (outcome?, faults.get(&test.name)) {
            (Outcome::Failed(failure), Some(fault)) if failure.cause.is_wrong() => {
                Outcome::Failed(Cause::FaultOfTest.with(format!("{fault} ({})", failure.detail)))
            }
            (outcome, _) => outcome,
        };
        Some(Row { name: test.name, group: test.group, outcome })
    };
    let rows: Vec<Row> = tests.into_iter().zip(outcomes).filter_map(row_of).collect();
    ensure!(!rows.is_empty(), "none of these tests has been run before");
    let meets_targets = summary::print(&rows, options.verbose);
    if rows.len() < total {
        println!("these figures cover only {} of the suite's {total} tests", rows.len());
    }
    if options.failed {
        println!("only earlier failures were run again");
    }
    Ok(meets_targets)
}

/// `None` if the test is not to be run, and has no earlier outcome to stand in.
fn outcome_of<S: Suite>(
    suite: &S,
    test: &Test<S::Data>,
    options: &Options,
) -> anyhow::Result<Option<Outcome>> {
    let record = cache::root()?.join(format!("outcomes/{}/{}.json", S::NAME, test.name));
    if options.failed {
        let earlier = cache::read(&record);
        if !matches!(earlier, Some(Outcome::Failed(_))) {
            return Ok(earlier);
        }
    }
    let outcome = match suite.prepare(test)? {
        Ok(_) if options.prepare => return Ok(None),
        Ok(ready) => suite.judge(ready, Duration::from_secs(options.time_limit))?,
        Err(outcome) => outcome,
    };
    cache::write(&record, &outcome)?;
    Ok(Some(outcome))
}
