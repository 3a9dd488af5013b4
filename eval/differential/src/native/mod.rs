//! Runs programs on this machine under forced delays.

mod build;
mod evidence;
mod points;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;

use crate::program::Program;
use build::Build;
pub use evidence::Evidence;

/// Stale pointers on a stack would hide leaks in some runs and not in others.
const SANITIZER_OPTIONS: [(&str, &str); 3] = [
    ("ASAN_OPTIONS", "symbolize=0:detect_stack_use_after_return=1:max_uar_stack_size_log=16"),
    ("LSAN_OPTIONS", "use_stacks=0:use_registers=0"),
    ("MSAN_OPTIONS", "symbolize=0"),
];

/// Every build of some programs.
pub struct Batch {
    executables: Vec<(Build, PathBuf)>,
    _folder: tempfile::TempDir,
}

impl Batch {
    pub fn compile(clang: &Path, programs: &[Program]) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let compile = |build: Build| Ok((build, build.compile(clang, programs, folder.path())?));
        let executables = Build::ALL.into_iter().map(compile).collect::<anyhow::Result<_>>()?;
        Ok(Self { executables, _folder: folder })
    }

    /// Runs the program with this index until it shows harm, or all builds have had their runs.
    pub fn observe(&self, index: usize) -> anyhow::Result<Evidence> {
        let mut seen = Vec::new();
        for (build, executable) in &self.executables {
            seen.push((*build, outcomes(*build, executable, index)?));
            if let harm @ Evidence::Harm(_) = Evidence::weigh(&seen) {
                return Ok(harm);
            }
        }
        Ok(Evidence::weigh(&seen))
    }
}

/// One outcome, or two that differ.
fn outcomes(build: Build, executable: &Path, index: usize) -> anyhow::Result<Vec<String>> {
    let (random_runs, lockstep_runs) = match build {
        Build::O0 | Build::O2 => (16, 16),
        Build::Msan | Build::Asan => (4, 0),
    };
    let output = Command::new(executable)
        .args([index, random_runs, lockstep_runs].map(|number| number.to_string()))
        .env_clear()
        .envs(SANITIZER_OPTIONS)
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success() && !text.is_empty() && !text.starts_with("broken"),
        "the {build:?} build does not work here: {text}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(text.lines().map(String::from).collect())
}
