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

/// Each with the flags that make a native run take a tenth of a second, and those that give it a race.
const KERNEL_FLAGS: [(&str, &str, &str); 6] = [
    ("text", "-DSCALE=2", "-DRACE"),
    ("stencil", "-DSCALE=5", "-DRACE"),
    ("trees", "-DSCALE=2", "-DRACE"),
    ("paths", "", "-DRACE"),
    ("edits", "", "--cfg race"),
    ("queue", "", "-DRACE"),
];
/// Those that compute. `queue` only locks, which would flatter a mean.
pub const KERNELS: [&str; 5] = ["text", "stencil", "trees", "paths", "edits"];
pub const PROGRAMS: [&str; 4] = ["sqlite", "pbzip2", "xz", "memcached"];
/// What ThreadSanitizer exits with if it has seen a race.
const SANITIZER_STATUS: i32 = 66;

pub struct Workload {
    name: &'static str,
    scratch: tempfile::TempDir,
    executable: PathBuf,
    /// Of a kernel.
    flags: String,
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
        if let Some((_, scale, race)) = KERNEL_FLAGS.into_iter().find(|own| own.0 == name) {
            return Workload::own(
                name,
                &format!("{scale} {}", if size == Size::Full { "" } else { race }),
            );
        }
        let mut workload = Workload::of(name, executable(name, "", Toolchain::Forebode)?)?;
        let (rows, rounds) = match size {
            Size::Full => (100 * sqlite::ROWS, memcached::RUN_ROUNDS),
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
        let workload = Workload::of(name, build::own(name, flags, Toolchain::Forebode)?)?;
        Ok(Workload { flags: flags.to_owned(), ..workload })
    }

    pub fn of(name: &'static str, executable: PathBuf) -> anyhow::Result<Workload> {
        let scratch = tempfile::tempdir()?;
        let (flags, arguments, clients) = Default::default();
        Ok(Workload { name, scratch, executable, flags, arguments, clients })
    }

    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    pub fn natively(&self) -> anyhow::Result<Cost> {
        self.native(Cost::meter(self.folder()).arg(&self.executable))
    }

    pub fn with_sanitizer(&self) -> anyhow::Result<Cost> {
        self.native(Cost::meter(self.folder()).arg(executable(
            self.name,
            &self.flags,
            Toolchain::Sanitizer,
        )?))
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
        self.with_release(&forebode_path()?, command)
    }

    /// The same with another `forebode`.
    pub fn with_release(&self, forebode: &Path, command: &str) -> anyhow::Result<(Cost, Finished)> {
        let bitcode = Some(self.executable.with_extension("bc")).filter(|own| own.exists());
        let meter = Cost::meter(self.folder()).arg(forebode).line(command);
        let meter = meter.args(memcached::client_flags(&self.clients, self.folder())?);
        let expected: &[i32] = if command.starts_with("run") { &[0] } else { &[0, 1] };
        Cost::of(
            &meter
                .arg(bitcode.as_ref().unwrap_or(&self.executable))
                .arg("--")
                .args(&self.arguments),
            self.folder(),
            expected,
        )
    }

    pub fn analyse(&self, command: &str) -> anyhow::Result<(Cost, Report)> {
        let (cost, run) = self.forebode(&format!("{command} --format json"))?;
        Ok((cost, serde_json::from_slice(&run.stdout)?))
    }
}

fn executable(name: &str, flags: &str, toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    match name {
        "sqlite" => build::sqlite(toolchain),
        "pbzip2" => build::pbzip2(toolchain),
        "xz" => build::xz(toolchain),
        "memcached" => build::memcached(toolchain),
        kernel => build::own(kernel, flags, toolchain),
    }
}
