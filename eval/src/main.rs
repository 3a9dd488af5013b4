//! Measures forebode. `eval/run` builds and starts this; `docs/evaluation.md` has the results.

mod csmith;
mod speed;
mod sqlite;
mod tools;

use std::process::ExitCode;

use clap::Parser;

/// The same as the command's, so that the benchmarks measure what users get.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Evaluation {
    /// Instructions a second with the detector on, and the cost of a fork
    Speed,
    /// Run and check SQLite, beside its native and ThreadSanitizer builds
    Sqlite,
    /// Compare the checksums of random C programs with their native builds'
    Csmith {
        #[arg(default_value_t = 100)]
        programs: u32,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let meets_targets = match Evaluation::parse() {
        Evaluation::Speed => speed::run()?,
        Evaluation::Sqlite => sqlite::run()?,
        Evaluation::Csmith { programs } => csmith::run(programs)?,
    };
    println!("{}", if meets_targets { "all targets are met" } else { "A TARGET IS MISSED" });
    Ok(if meets_targets { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
