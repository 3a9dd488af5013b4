//! The other programs that evaluations run.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, ensure};

pub fn workload(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads").join(name)
}

/// Runs a program in `folder`, with the words of `line` as its arguments.
pub fn execute(folder: &Path, program: impl AsRef<Path>, line: &str) -> anyhow::Result<Output> {
    let mut command = Command::new(program.as_ref());
    command.args(line.split_whitespace()).current_dir(folder).stdin(Stdio::null());
    command.output().with_context(|| format!("cannot run {}", program.as_ref().display()))
}

/// The same, for a program that must succeed.
pub fn succeed(folder: &Path, program: impl AsRef<Path>, line: &str) -> anyhow::Result<Vec<u8>> {
    let output = execute(folder, &program, line)?;
    let name = program.as_ref().display();
    ensure!(
        output.status.success(),
        "`{name} {line}` failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

pub fn clang(folder: &Path, line: &str) -> anyhow::Result<()> {
    succeed(folder, forebode_frontend::Compiler::find()?.path(), line).map(drop)
}

/// The one that was built beside this program.
pub fn forebode(folder: &Path, line: &str) -> anyhow::Result<Output> {
    execute(folder, std::env::current_exe()?.with_file_name("forebode"), line)
}
