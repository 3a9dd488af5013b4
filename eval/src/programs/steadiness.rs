//! Whether the harmless verdicts on real programs stand under other seeds and with more effort.
//!
//! Nobody knows the truth about these programs. But a harmful verdict has a run as its proof, so a
//! race that any search shows to be harmful was wrongly called harmless by the default one.

use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;
use forebode_classifier::Report;
use forebode_classifier::report::{Race, Verdict};
use rayon::prelude::*;

use super::{memcached, sqlite};
use crate::harness::process::Process;
use crate::harness::targets::Targets;
use crate::harness::{cache, failure};

/// The first has the default settings.
const SEARCHES: [&str; 7] =
    ["", "--effort=10", "--seed=2", "--seed=3", "--seed=4", "--seed=5", "--seed=6"];
const LIMIT: Duration = Duration::from_secs(4 * 3600);

#[derive(clap::Args)]
pub struct Options {
    /// Only these programs
    programs: Vec<Program>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Program {
    Sqlite,
    Memcached,
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let (mut targets, chosen) = (Targets::default(), &options.programs);
    for &program in if chosen.is_empty() { Program::value_variants() } else { chosen } {
        let reports = SEARCHES.into_par_iter().map(|flag| check(program, flag));
        let reports = reports.collect::<anyhow::Result<Vec<Report>>>()?;
        compare(&reports[0], &reports[1..], &mut targets);
    }
    Ok(targets.are_met())
}

/// Keeps the report in the cache, since it takes long to make.
fn check(program: Program, flag: &str) -> anyhow::Result<Report> {
    let scratch = tempfile::tempdir()?;
    let workload = match program {
        Program::Sqlite => sqlite::workload(scratch.path())?,
        Program::Memcached => memcached::workload(scratch.path())?,
    };
    let check = Process::forebode(scratch.path())?.line("check --format json --jobs 1").line(flag);
    let run = check.args(workload).within(LIMIT).finish()?;
    std::fs::write(cache::root()?.join(format!("steadiness-{program:?}{flag}.json")), &run.stdout)?;
    let report: Report = serde_json::from_slice(&run.stdout).context(run.stderr)?;
    let (races, failures) = (report.races.len(), report.failures.len());
    let harmful = report.races.iter().filter(|race| is_harmful(race)).count();
    println!(
        "{program:?} {flag:11} {:6.0} s; {races} races, {harmful} harmful; {failures} failures",
        run.time.as_secs_f64()
    );
    Ok(report)
}

fn compare(default: &Report, others: &[Report], targets: &mut Targets) {
    let harmless = Vec::from_iter(default.races.iter().filter(|race| is_harmless(race)));
    let mut overturned = 0;
    for race in &harmless {
        let blames =
            |report: &Report| report.races.iter().any(|it| it.id == race.id && is_harmful(it));
        let blaming = SEARCHES[1..].iter().zip(others).filter(|own| blames(own.1));
        let flags = Vec::from_iter(blaming.map(|own| *own.0));
        if !flags.is_empty() {
            println!("    harmful with {}: {}", flags.join(" and "), failure::describe(race));
            overturned += 1;
        }
    }
    let title = format!("of {} harmless verdicts, those that turn harmful", harmless.len());
    targets.at_most(&title, f64::from(overturned), 0.0);

    let has_no_basis = |race: &&&Race| {
        race.verdict == Some(Verdict::KWitnessHarmless)
            && race.bounds.as_ref().is_none_or(|own| own.basis.is_none())
    };
    targets.at_most(
        "those with no basis",
        harmless.iter().filter(has_no_basis).count() as f64,
        0.0,
    );
    targets.at_most("incomplete analyses with default settings", f64::from(!default.complete), 0.0);
}

fn is_harmful(race: &Race) -> bool {
    race.verdict.is_some_and(Verdict::is_harmful)
}

fn is_harmless(race: &Race) -> bool {
    matches!(race.verdict, Some(Verdict::KWitnessHarmless | Verdict::SingleOrdering))
}
