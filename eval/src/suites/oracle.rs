//! Random racy programs test the verdicts: `forebode-oracle` knows the true class of each race.

use std::fs;
use std::path::Path;

use forebode_oracle::{Checker, Kind, Mode, Tally, Trial, run_trials};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::harness::{cache, process};

#[derive(clap::Args)]
pub struct Options {
    /// How many to check
    #[arg(long, default_value_t = 5000)]
    programs: u32,
    /// The seed of the first; the others follow it
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first: u32,
    /// Also use condition variables, atomics, the heap and small integers as input
    #[arg(long)]
    rich: bool,
    /// Make the rich programs run for about this many instructions
    #[arg(long, value_name = "INSTRUCTIONS")]
    length: Option<u64>,
    /// Make forebode sample schedules, as for a large program
    #[arg(long)]
    no_enumeration: bool,
    /// Shrink the programs that have a disagreement before saving them
    #[arg(long)]
    shrink: bool,
    /// Also save the programs that have no disagreement
    #[arg(long)]
    keep: bool,
    /// How many programs to check at once [default: all cores]
    #[arg(long, short, default_value_t = 0, hide_default_value = true)]
    jobs: usize,
}

/// Prints the results, and says whether they meet the targets.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build_global()?;
    let mode = if options.no_enumeration { Mode::NoEnumeration } else { Mode::Default };
    let checker = Checker { forebode: process::forebode_path()?, mode };
    let short = if options.rich { Kind::Rich } else { Kind::Basic };
    let kind = options.length.map_or(short, Kind::Long);
    let (first, programs) = (u64::from(options.first), u64::from(options.programs));

    let length = options.length.map(|length| format!("--length-{length}"));
    let flags = length.or(options.rich.then(|| "--rich".to_owned())).unwrap_or_default();
    let folder = cache::root()?.join(format!("oracle{flags}{}", mode.flag().unwrap_or_default()));
    fs::create_dir_all(&folder)?;
    let bar = ProgressBar::new(programs);
    // A long evaluation may be interrupted, so each result is given at once.
    let show = |trial: &Trial| {
        bar.inc(1);
        bar.suspend(|| trial.disputes().for_each(|own| println!("seed {}: {own}", trial.seed)));
        let path = folder.join(format!("{}.c", trial.seed));
        if let Some(Err(error)) = options.keep.then(|| fs::write(&path, trial.listing(&checker))) {
            eprintln!("cannot write {}: {error}", path.display());
        }
    };
    let trials = run_trials(&checker, kind, first..first + programs, show)?;
    bar.finish_and_clear();
    let tally = Tally::new(mode, kind, &trials);
    println!("\n{tally}");
    if let Some(slowest) = trials.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)) {
        let mean = trials.iter().map(|trial| trial.seconds).sum::<f64>() / trials.len() as f64;
        let Trial { seed, seconds, .. } = slowest;
        println!("seconds of analysis: {mean:.2} on average, and {seconds:.2} for seed {seed}");
    }
    save_disputes(&checker, &trials, &folder, options.shrink)?;
    Ok(tally.meets_targets())
}

/// One C file for each kind of dispute in each program.
fn save_disputes(
    checker: &Checker,
    trials: &[Trial],
    folder: &Path,
    shrinks: bool,
) -> anyhow::Result<()> {
    let mut examples = Vec::new();
    for trial in trials {
        let mut disputes: Vec<_> = trial.disputes().collect();
        disputes.sort_by_key(|dispute| dispute.name());
        disputes.dedup_by_key(|dispute| dispute.name());
        examples.extend(disputes.into_iter().map(|dispute| (trial, dispute)));
    }
    if examples.is_empty() {
        return Ok(());
    }

    examples.into_par_iter().try_for_each(|(trial, dispute)| {
        let shrunk = shrinks.then(|| trial.shrunk(checker, dispute)).transpose()?;
        let name = format!("{}-{}.c", dispute.name().replace(' ', "-"), trial.seed);
        anyhow::Ok(fs::write(folder.join(name), shrunk.as_ref().unwrap_or(trial).listing(checker))?)
    })?;
    println!("the programs with a disagreement are in {}", folder.display());
    Ok(())
}
