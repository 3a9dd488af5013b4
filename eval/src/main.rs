//! Measures forebode. `eval/run` builds and starts this; `docs/evaluation.md` has the results.

mod debugging;
mod farm;
mod harness;
mod imports;
mod paper;
mod programs;
mod speed;
mod suites;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use harness::sources::NotDownloaded;
use harness::suite::{self, Options};
use programs::compressors::Compressors;
use programs::memcached::{DroppedLocks, Memcached};
use suites::csmith::Csmith;
use suites::cxx_threads::CxxThreads;
use suites::drd::Drd;
use suites::fixing::Fixing;
use suites::labelled::Labelled;
use suites::lockstep::Lockstep;
use suites::machine_code::MachineCode;
use suites::open_posix::OpenPosix;
use suites::openmp::{Archer, Libomp};
use suites::reproduce::Reproduce;
use suites::torture::Torture;
use suites::tsan::Tsan;

/// The same as the command's, so that the benchmarks measure what users get.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures forebode. Exits with 1 if a target is missed, and with 2 if nothing could be measured.
///
/// Downloads, builds and native results are kept in eval/cache, or in $FOREBODE_EVAL_CACHE.
/// $FOREBODE_EVAL_EXECUTABLE can name another forebode to measure.
#[derive(Parser)]
#[command(name = "eval/run", bin_name = "eval/run")]
enum Evaluation {
    /// Time `run`, `detect` and `check`, beside ThreadSanitizer and Helgrind
    Speed(speed::Options),
    /// How the cost of `check` grows with private work, races, threads and entries of a log
    Scaling(speed::search::Options),
    /// The overhead of `farm run` on many targets, and the time of `farm diff` after many nights
    Farm(farm::Options),
    /// How long the debugger takes to go backwards in a trace of 100 million instructions
    Debugging,
    /// Rank glibc's and libstdc++'s exports by the installed programs that import them
    Imports(imports::Options),
    /// Run and check SQLite, beside its native and ThreadSanitizer builds
    Sqlite,
    /// Run GCC's torture tests at -O0 and -O2
    Torture(Options),
    /// Compare the checksums of random C programs with their native builds'
    Csmith {
        /// How many to compare
        #[arg(long, default_value_t = 500)]
        programs: usize,
        #[command(flatten)]
        options: Options,
    },
    /// Compare runs with and without compiled code, move by move
    Lockstep {
        /// How many seeds of csmith to take
        #[arg(long, default_value_t = 300)]
        seeds: usize,
        #[command(flatten)]
        options: Options,
    },
    /// Run executables that gcc has built: torture tests, random programs and the system's libraries
    MachineCode {
        /// How many seeds of csmith to take, of which some give programs that run too long
        #[arg(long, default_value_t = 580)]
        seeds: usize,
        #[command(flatten)]
        options: Options,
    },
    /// Run the Open POSIX tests of threads, semaphores and signals
    OpenPosix(Options),
    /// Run libc++'s tests of threads and atomics, built against libstdc++
    CxxThreads(Options),
    /// Detect the races of ThreadSanitizer's tests
    Tsan(Options),
    /// Detect the races of DRD's numbered tests
    Drd(Options),
    /// Detect the races of Archer's OpenMP tests
    Archer(Options),
    /// Run the tests of LLVM's OpenMP runtime
    Libomp(Options),
    /// Compare the verdicts on labelled programs with their labels
    Labelled {
        #[arg(default_value = "programs")]
        folder: PathBuf,
        /// Add about this much private work to each program
        #[arg(long, value_name = "INSTRUCTIONS")]
        pad: Option<u64>,
        #[command(flatten)]
        options: Options,
    },
    /// Count the harmful programs that `fix` mends
    Fixing {
        /// The effort with which each patched program must pass `check`
        #[arg(long, default_value_t = 10)]
        effort: u64,
        #[command(flatten)]
        options: Options,
    },
    /// Compare the verdicts on random racy programs with an exhaustive enumeration's
    Oracle(suites::oracle::Options),
    /// Compare the verdicts on random programs with the harm that their native runs show
    Differential(forebode_differential::Options),
    /// Compare `explore` and `robust` on litmus tests with an axiomatic checker
    Litmus(suites::litmus::Options),
    /// The time and memory that weak memory models and `robust` take
    WeakMemory { parts: Vec<programs::weak_memory::Part> },
    /// Repeat the evaluation of Portend+ on the labelled programs
    Paper(paper::Options),
    /// Build pbzip2 and xz, compare what they write with native runs, and check them
    Compressors(Options),
    /// Build memcached with libevent, let four clients talk to it, and check it
    Memcached(Options),
    /// Check SQLite and memcached under other seeds and with more effort, and compare the verdicts
    Steadiness(programs::steadiness::Options),
    /// Check the tests of real projects; the time limit is the budget of each
    Projects(Options),
    /// Check memcached without each of three locks
    DropLock(Options),
    /// Triage fresh ThreadSanitizer logs of SQLite and memcached
    Triage(programs::triage::Options),
    /// Triage old logs against the releases of crates that mend their races, and those that do not
    Releases(Options),
    /// Count the races that each detector finds in one run of the real programs, and time it
    Detectors {
        /// Any of sqlite, memcached, pbzip2 and xz [default: all]
        programs: Vec<String>,
    },
    /// Run race-free and racy programs under IFRit, and see that all that it reports is real
    Ifrit {
        /// How often each program runs
        #[arg(long, default_value_t = 100)]
        runs: usize,
        /// How many race-free programs to generate
        #[arg(long, default_value_t = 30)]
        generated: u64,
        #[command(flatten)]
        options: Options,
    },
    /// Compare IFRit's overhead and the races that it finds with ThreadSanitizer's
    IfritCost {
        /// Measure only the workloads whose names contain one of these
        filters: Vec<String>,
    },
    /// Run the evidence of the harmful programs natively, and that of a crash of memcached
    Reproduce {
        /// How often each reproducer runs
        #[arg(long, default_value_t = 100)]
        runs: usize,
        #[command(flatten)]
        options: Options,
    },
}

impl Evaluation {
    /// Says whether the targets are met.
    fn run(self) -> anyhow::Result<bool> {
        match self {
            Self::Speed(options) => speed::run(&options),
            Self::Scaling(options) => speed::search::run(&options),
            Self::Farm(options) => farm::run(&options),
            Self::Debugging => debugging::run(),
            Self::Imports(options) => imports::run(&options),
            Self::Sqlite => programs::sqlite::run(),
            Self::Torture(options) => suite::run(&Torture, &options),
            Self::Csmith { programs, options } => suite::run(&Csmith { programs }, &options),
            Self::Lockstep { seeds, options } => suite::run(&Lockstep { seeds }, &options),
            Self::MachineCode { seeds, options } => suite::run(&MachineCode { seeds }, &options),
            Self::OpenPosix(options) => suite::run(&OpenPosix::new()?, &options),
            Self::CxxThreads(options) => suite::run(&CxxThreads::new()?, &options),
            Self::Tsan(options) => suite::run(&Tsan::new()?, &options),
            Self::Drd(options) => suite::run(&Drd::new()?, &options),
            Self::Archer(options) => suite::run(&Archer::new()?, &options),
            Self::Libomp(options) => suite::run(&Libomp::new()?, &options),
            Self::Labelled { folder, pad, options } => {
                suite::run(&Labelled { folder, pad }, &options)
            }
            Self::Fixing { effort, options } => {
                suite::run(&Fixing { folder: "programs".into(), effort }, &options)
            }
            Self::Oracle(options) => suites::oracle::run(&options),
            Self::Differential(options) => suites::differential::run(&options),
            Self::Litmus(options) => suites::litmus::run(&options),
            Self::WeakMemory { parts } => programs::weak_memory::run(&parts),
            Self::Paper(options) => paper::run(&options),
            Self::Compressors(options) => suite::run(&Compressors, &options),
            Self::Projects(options) => suite::run(&programs::projects::Projects, &options),
            Self::Memcached(options) => suite::run(&Memcached, &options),
            Self::Steadiness(options) => programs::steadiness::run(&options),
            Self::DropLock(options) => suite::run(&DroppedLocks, &options),
            Self::Triage(options) => programs::triage::run(&options),
            Self::Releases(options) => suite::run(&programs::releases::Releases, &options),
            Self::Detectors { programs } => programs::detectors::run(&programs),
            Self::Ifrit { runs, generated, options } => {
                suite::run(&suites::ifrit::Alarms { runs, generated }, &options)
            }
            Self::IfritCost { filters } => suites::ifrit::cost::run(&filters),
            Self::Reproduce { runs, options } => {
                suite::run(&Reproduce { folder: "programs".into(), runs }, &options)
            }
        }
    }
}

fn main() -> ExitCode {
    let (message, status) = match Evaluation::parse().run() {
        Ok(true) => ("all targets are met".to_owned(), 0),
        Ok(false) => ("A TARGET IS MISSED".to_owned(), 1),
        Err(error) if error.is::<NotDownloaded>() => (format!("skipped: {error:#}"), 2),
        Err(error) => (format!("error: {error:#}"), 2),
    };
    println!("{message}");
    ExitCode::from(status)
}
