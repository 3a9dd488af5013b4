//! Runs the differential check on any forebode executable, without building the rest of `eval`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use forebode_differential::{Options, Tools, run};

#[derive(Parser)]
struct Arguments {
    /// The executable to check
    forebode: PathBuf,
    /// The compiler of the native builds
    #[arg(long, default_value = "clang-22")]
    clang: PathBuf,
    #[command(flatten)]
    options: Options,
}

fn main() -> anyhow::Result<ExitCode> {
    let Arguments { forebode, clang, options } = Arguments::parse();
    let passed = run(&Tools { forebode: std::path::absolute(forebode)?, clang }, &options)?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
