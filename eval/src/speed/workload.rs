//! The programs that are timed. Each is built once by `forebode cc` at -O1, which gives both the
//! native executable and the bitcode, and once with ThreadSanitizer.

use std::path::{Path, PathBuf};

use forebode_classifier::Report;

use crate::harness::cost::Cost;
use crate::harness::native::words;
use crate::harness::process::{Finished, Process, forebode_path};
use crate::harness::sources;
use crate::programs::build::{self, Toolchain};
use crate::programs::memcached::{self, Conversation};
use crate::programs::{compressors, sqlite};

pub const KERNELS: [&str; 4] = ["text", "stencil", "trees", "queue"];
pub const PROGRAMS: [&str; 4] = ["sqlite", "pbzip2", "xz", "memcached"];
/// What ThreadSanitizer exits with if it has seen a race.
const SANITIZER_STATUS: i32 = 66;

pub struct Workload {
    name: &'static str,
    scratch: tempfile::TempDir,
    executable: PathBuf,
    arguments: Vec<String>,
    clients: Vec<Conversation>,
}

/// For a single run, or a smaller one that `check` can afford many of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Full,
    ForCheck,
}

impl Workload {
    pub fn new(name: &'static str, size: Size) -> anyhow::Result<Workload> {
        if KERNELS.contains(&name) {
            return Workload::own(name, if size == Size::Full { "-O1" } else { "-O1 -DRACE" });
        }
        let mut workload = Workload::of(name, executable(name, Toolchain::Forebode)?)?;
        let (rows, rounds) = match size {
            Size::Full => (10 * sqlite::ROWS, memcached::RUN_ROUNDS),
            Size::ForCheck => (sqlite::ROWS, memcached::CHECK_ROUNDS),
        };
        workload.arguments = words(&match name {
            "sqlite" => format!("test.db {rows}"),
            "memcached" => memcached::OPTIONS.to_owned(),
            _ => compressors::set_up(name, workload.folder())?,
        });
        if name == "memcached" {
            workload.clients = Conversation::all(rounds);
        }
        Ok(workload)
    }

    /// One of `eval/workloads/`.
    pub fn own(name: &'static str, flags: &str) -> anyhow::Result<Workload> {
        Workload::of(name, build::own(name, flags, Toolchain::Forebode)?)
    }

    pub fn of(name: &'static str, executable: PathBuf) -> anyhow::Result<Workload> {
        let scratch = tempfile::tempdir()?;
        Ok(Workload { name, scratch, executable, arguments: Vec::new(), clients: Vec::new() })
    }

    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    pub fn natively(&self) -> anyhow::Result<Cost> {
        self.native(Cost::meter(self.folder()).arg(&self.executable))
    }

    pub fn with_sanitizer(&self) -> anyhow::Result<Cost> {
        self.native(Cost::meter(self.folder()).arg(executable(self.name, Toolchain::Sanitizer)?))
    }

    /// Valgrind 3.19 cannot read clang's DWARF 5, and is only the faster for having none.
    pub fn with_helgrind(&self) -> anyhow::Result<Cost> {
        Process::new(self.folder(), "strip").line("-g -o bare").arg(&self.executable).succeed()?;
        // Valgrind keeps 12 descriptors, and lets memcached set no other limit than what is left.
        let helgrind = "prlimit --nofile=1036 valgrind --tool=helgrind --quiet ./bare";
        self.native(Cost::meter(self.folder()).line(helgrind))
    }

    fn native(&self, meter: Process) -> anyhow::Result<Cost> {
        let meter = meter.args(&self.arguments);
        if self.clients.is_empty() {
            Cost::of(&meter, self.folder(), &[0, SANITIZER_STATUS])?;
        } else {
            memcached::live::serve(meter, &self.clients)?;
        }
        for database in sources::matches(self.folder(), "test.db*")? {
            std::fs::remove_file(self.folder().join(database))?;
        }
        Cost::read(self.folder())
    }

    /// The status must say that all was done, with findings or without.
    pub fn forebode(&self, command: &str) -> anyhow::Result<(Cost, Finished)> {
        let meter = Cost::meter(self.folder()).arg(forebode_path()?).line(command);
        let meter = meter.args(memcached::client_flags(&self.clients, self.folder())?);
        let expected: &[i32] = if command.starts_with("run") { &[0] } else { &[0, 1] };
        Cost::of(
            &meter.arg(&self.executable).arg("--").args(&self.arguments),
            self.folder(),
            expected,
        )
    }

    pub fn analyse(&self, command: &str) -> anyhow::Result<(Cost, Report)> {
        let (cost, run) = self.forebode(&format!("{command} --format json"))?;
        Ok((cost, serde_json::from_slice(&run.stdout)?))
    }
}

fn executable(name: &str, toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    match name {
        "sqlite" => build::sqlite(toolchain),
        "pbzip2" => build::pbzip2(toolchain),
        "xz" => build::xz(toolchain),
        "memcached" => build::memcached(toolchain),
        kernel => build::own(kernel, "-O1", toolchain),
    }
}
