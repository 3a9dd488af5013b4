//! Runs other programs, each within a time limit.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

/// For downloads and builds, which are only expected to end.
const DEFAULT_LIMIT: Duration = Duration::from_secs(3600);

#[must_use]
pub struct Process {
    words: Vec<OsString>,
    folder: PathBuf,
    limit: Duration,
}

pub struct Finished {
    /// As a shell gives it, with 128 added to a fatal signal. `None` if the time ran out.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub time: Duration,
}

impl Finished {
    pub fn is_success(&self) -> bool {
        self.status == Some(0)
    }
}

impl Process {
    pub fn new(folder: &Path, program: impl AsRef<OsStr>) -> Process {
        let words = vec![program.as_ref().to_owned()];
        Process { words, folder: folder.to_owned(), limit: DEFAULT_LIMIT }
    }

    pub fn clang(folder: &Path) -> anyhow::Result<Process> {
        Ok(Process::new(folder, forebode_frontend::Compiler::find()?.path()))
    }

    pub fn forebode(folder: &Path) -> anyhow::Result<Process> {
        Ok(Process::new(folder, forebode_path()?))
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Process {
        self.args([word])
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Process {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Adds each word of `line`.
    pub fn line(self, line: &str) -> Process {
        self.args(line.split_whitespace())
    }

    pub fn within(self, limit: Duration) -> Process {
        Process { limit, ..self }
    }

    pub fn finish(&self) -> anyhow::Result<Finished> {
        // `timeout` ends the program's children too, and the program if it has stopped itself.
        let mut command = Command::new("timeout");
        command.arg("--signal=KILL").arg(self.limit.as_secs_f64().to_string()).args(&self.words);
        let begun = Instant::now();
        let output = command.current_dir(&self.folder).stdin(Stdio::null()).output();
        let output = output.context("cannot run `timeout`")?;
        let time = begun.elapsed();
        let status = output.status.code().or(output.status.signal().map(|signal| 128 + signal));
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        // A missing tool must not pass for a test that fails natively.
        ensure!(!stderr.starts_with("timeout: failed to run"), "{}", stderr.trim_end());
        let status = status.filter(|_| time < self.limit);
        Ok(Finished { status, stdout: output.stdout, stderr, time })
    }

    /// The output of a program that must succeed.
    pub fn succeed(&self) -> anyhow::Result<Vec<u8>> {
        let finished = self.finish()?;
        let line = self.words.join(OsStr::new(" "));
        ensure!(finished.is_success(), "`{}` failed: {}", line.display(), finished.stderr.trim());
        Ok(finished.stdout)
    }

    pub fn text(&self) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.succeed()?).into_owned())
    }
}

/// The one that `$FOREBODE_EVAL_EXECUTABLE` names, or else the one beside this program.
pub fn forebode_path() -> anyhow::Result<PathBuf> {
    Ok(match std::env::var_os("FOREBODE_EVAL_EXECUTABLE") {
        Some(chosen) => std::path::absolute(chosen)?,
        None => std::env::current_exe()?.with_file_name("forebode"),
    })
}
