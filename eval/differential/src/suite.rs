//! Tries a range of seeds, and reports on them.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use rayon::prelude::*;

use crate::check::check;
use crate::generate::generate;
use crate::judge::Judgement;
use crate::native::{Batch, Evidence};
use crate::program::Program;
use crate::tally::Tally;

/// How many programs share their executables.
const BATCH_SIZE: usize = 50;

/// Which programs to try, and how.
#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// How many programs to generate
    #[arg(long, default_value_t = 2000)]
    programs: usize,
    /// The seed of the first; the others follow it
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first: u32,
    /// How many to try at once
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// The folder for the programs on which forebode and the machine do not agree
    #[arg(long, value_name = "DIR", default_value = "target/differential")]
    keep: PathBuf,
}

/// The executables that the check starts.
pub struct Tools {
    /// The one to check, as an absolute path.
    pub forebode: PathBuf,
    /// The compiler of the native builds. It needs the sanitizers' runtimes.
    pub clang: PathBuf,
}

/// Prints the results, and says whether there is no miss, false blame, error or faulty program.
pub fn run(tools: &Tools, options: &Options) -> anyhow::Result<bool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs).build()?;
    let seeds = (options.first.into()..).take(options.programs);
    let programs: Vec<Program> = seeds.map(generate).collect();
    let mut tally = Tally::default();
    for programs in programs.chunks(BATCH_SIZE) {
        let batch = Batch::compile(&tools.clang, programs)?;
        let try_one =
            |(index, program)| try_program(program, &batch.observe(index)?, tools, options);
        let judgements: anyhow::Result<Vec<_>> =
            pool.install(|| programs.par_iter().enumerate().map(try_one).collect());
        tally.0.extend(judgements?);
    }
    print!("{tally}");
    Ok(tally.has_passed())
}

/// Keeps and names the program unless there is agreement.
fn try_program(
    program: &Program,
    evidence: &Evidence,
    tools: &Tools,
    options: &Options,
) -> anyhow::Result<Judgement> {
    let source = program.source();
    let report = check(&tools.forebode, &source)?;
    let judgement = Judgement::of(program.risk.is_none(), evidence, report.answer);
    if !judgement.is_agreement() {
        let native = match evidence {
            Evidence::Nothing => "no harm".to_owned(),
            Evidence::Harm(outcomes) => outcomes.clone(),
            Evidence::AlwaysFails(outcome) => format!("always {outcome}"),
        };
        let notes = format!("// native: {native}\n// forebode: {}\n", report.summary);
        let path = options.keep.join(format!("{}-{}.c", judgement.name(), program.seed));
        fs::create_dir_all(&options.keep)
            .and_then(|()| fs::write(&path, source + &notes))
            .with_context(|| format!("cannot write {}", path.display()))?;
        let risk = program.risk.as_deref().unwrap_or("harmless by construction");
        print!("{}: {risk}\n{}", path.display(), notes.replace("// ", "  "));
    }
    Ok(judgement)
}
