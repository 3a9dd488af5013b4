//! Finds clang, and turns sources into bitcode with it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Build, Error};

const CANDIDATES: [&str; 2] = ["clang-22", "clang"];
const SOURCE_EXTENSIONS: [&str; 5] = ["c", "i", "cc", "cpp", "cxx"];

#[derive(Clone, Debug)]
pub struct Compiler {
    path: PathBuf,
}

/// LLVM IR, as text or bitcode, and the input that it came from.
pub(crate) struct Unit {
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

impl Compiler {
    /// The compiler named in `FOREBODE_CLANG`, or else the best on the `PATH`.
    pub fn find() -> Result<Compiler, Error> {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let on_path = |name| {
            std::env::split_paths(&folders).map(|dir| dir.join(name)).find(|path| path.is_file())
        };
        let chosen = std::env::var_os("FOREBODE_CLANG").map(PathBuf::from);
        let path = chosen.or_else(|| CANDIDATES.into_iter().find_map(on_path));
        path.map(|path| Compiler { path }).ok_or(Error::NoCompiler)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The first line of `--version`.
    pub fn version(&self) -> Result<String, Error> {
        let output = self.run(Command::new(&self.path).arg("--version"))?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
    }

    pub(crate) fn compile(
        &self,
        source: &Path,
        flags: &[impl AsRef<OsStr>],
    ) -> Result<Vec<u8>, Error> {
        let mut command = Command::new(&self.path);
        // With no compilation directory, file names stay as they were given.
        command.args(["-c", "-emit-llvm", "-O0", "-g", "-fdebug-compilation-dir=.", "-o", "-"]);
        command.args(flags).arg("--").arg(source);
        tracing::debug!(?command, "compiling");
        let output = self.run(&mut command)?;
        if !output.status.success() {
            let diagnostics = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
            return Err(Error::DoesNotCompile { path: source.to_owned(), diagnostics });
        }
        Ok(output.stdout)
    }

    fn run(&self, command: &mut Command) -> Result<std::process::Output, Error> {
        let output = command.stdin(Stdio::null()).output();
        output.map_err(|cause| Error::CompilerFailed { compiler: self.path.clone(), cause })
    }
}

pub(crate) fn compile_all(build: &Build) -> Result<Vec<Unit>, Error> {
    let unit_of = |path: &PathBuf| {
        let mut contents =
            std::fs::read(path).map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
        if path.extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own == *known)) {
            contents = Compiler::find()?.compile(path, &build.compiler_flags)?;
        }
        Ok(Unit { path: path.clone(), contents })
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut units = Vec::new();
    for batch in build.inputs.chunks(cores) {
        let compiled: Vec<_> = std::thread::scope(|scope| {
            let jobs: Vec<_> = batch.iter().map(|path| scope.spawn(|| unit_of(path))).collect();
            jobs.into_iter().map(|job| job.join()).collect()
        });
        for unit in compiled {
            units.push(unit.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
    }
    Ok(units)
}
