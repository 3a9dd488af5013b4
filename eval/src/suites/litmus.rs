//! Litmus tests check the memory models: `forebode-litmus` knows what their axioms allow.

use forebode_litmus::{Checker, Model, Test, Trial, classics, generate};

use crate::harness::process;

#[derive(clap::Args)]
pub struct Options {
    /// How many random tests to add to the classic ones
    #[arg(long, default_value_t = 1000)]
    programs: u32,
    /// The seed of the first; the others follow it
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first: u32,
}

/// Prints the results, and says whether there is no disagreement.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    let clang = forebode_frontend::Compiler::find()?.path().to_owned();
    let checker = Checker { forebode: process::forebode_path()?, clang };
    let seeds = (options.first.into()..).take(options.programs as usize);
    let generated: Vec<Test> = seeds.map(generate).collect();
    let mut all_agree = true;
    for (title, tests) in [("classic", classics()), ("random", generated)] {
        let trials = checker.try_all(&tests)?;
        trials.iter().flat_map(|trial| &trial.disagreement).for_each(|text| println!("{text}"));
        let count =
            |holds: &dyn Fn(&Trial) -> bool| trials.iter().filter(|trial| holds(trial)).count();
        let agreements = count(&|trial| trial.disagreement.is_none());
        println!("{title} tests: forebode agrees on {agreements} of {}", tests.len());
        for &model in &Model::ALL[1..] {
            let weak = count(&|trial| trial.is_weak[model as usize]);
            println!("  {weak} have an outcome under {} that they lack under sc", model.name());
        }
        let atomic = count(&|trial| trial.is_robust.is_some());
        let fragile = count(&|trial| trial.is_robust == Some(false));
        println!("  {atomic} have only atomics, and {fragile} of those are not robust");
        all_agree &= agreements == tests.len();
    }
    Ok(all_agree)
}
