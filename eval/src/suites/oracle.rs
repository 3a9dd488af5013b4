//! Random racy programs test the verdicts: `forebode-oracle` knows the true class of each race.

use std::fs;

use forebode_oracle::{Checker, Mode, Tally, Trial, run_trials};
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
    /// Make forebode sample schedules, as for a large program
    #[arg(long)]
    no_enumeration: bool,
    /// Shrink the programs that have a disagreement before saving them
    #[arg(long)]
    shrink: bool,
    /// How many programs to check at once [default: all cores]
    #[arg(long, short, default_value_t = 0, hide_default_value = true)]
    jobs: usize,
}

/// Prints the results, and says whether they meet the targets.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build_global()?;
    let mode = if options.no_enumeration { Mode::NoEnumeration } else { Mode::Default };
    let checker = Checker { forebode: process::forebode_path()?, mode };
    let (first, programs) = (u64::from(options.first), u64::from(options.programs));

    let bar = ProgressBar::new(programs);
    let trials = run_trials(&checker, first..first + programs, || bar.inc(1))?;
    bar.finish_and_clear();

    for trial in &trials {
        trial.disagreements().for_each(|race| println!("seed {}: {race}", trial.seed));
    }
    let tally = Tally::new(mode, trials.iter().flat_map(|trial| &trial.comparisons).copied());
    println!("\n{tally}");
    save_disagreements(&checker, &trials, options.shrink)?;
    Ok(tally.meets_targets())
}

/// One C file for each kind of disagreement in each program.
fn save_disagreements(checker: &Checker, trials: &[Trial], shrinks: bool) -> anyhow::Result<()> {
    let mut examples = Vec::new();
    for trial in trials {
        let mut races: Vec<_> =
            trial.comparisons.iter().filter_map(|race| Some((race.disagreement?, race))).collect();
        races.sort_by_key(|(kind, _)| *kind);
        races.dedup_by_key(|(kind, _)| *kind);
        examples.extend(races.into_iter().map(|(kind, race)| (trial, kind, race)));
    }
    if examples.is_empty() {
        return Ok(());
    }

    let folder = cache::root()?.join(format!("oracle{}", checker.mode.flag().unwrap_or_default()));
    fs::create_dir_all(&folder)?;
    examples.into_par_iter().try_for_each(|(trial, kind, race)| {
        let shrunk = shrinks.then(|| trial.shrunk(checker, race)).transpose()?;
        let name = format!("{}-{}.c", kind.name().replace(' ', "-"), trial.seed);
        anyhow::Ok(fs::write(folder.join(name), shrunk.as_ref().unwrap_or(trial).listing(checker))?)
    })?;
    println!("the programs with a disagreement are in {}", folder.display());
    Ok(())
}
