//! Finds clang, and turns C and C++ sources into bitcode with it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::tools::{as_argument, find_tool, run_compiler, version_of};
use crate::{Error, llvm, rustc};

/// By itself this adds no sanitizer. It has clang mark where the locals of a block end, as optimising does.
pub(crate) const MARK_SCOPES: &str = "-fsanitize-address-use-after-scope";

/// The clang that compiles sources and guest code.
#[derive(Clone, Debug)]
pub struct Compiler {
    path: PathBuf,
}

/// What clang stands in for: `cc` or `c++`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// For C.
    C,
    /// For C++.
    Cxx,
}

/// LLVM IR, as text or bitcode, and the input that it came from.
#[derive(Hash)]
pub(crate) struct Unit {
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

impl Dialect {
    pub(crate) fn of(source: &Path) -> Option<Dialect> {
        match source.extension()?.to_str()? {
            "c" | "i" => Some(Dialect::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "ii" => Some(Dialect::Cxx),
            _ => None,
        }
    }

    /// One list of flags serves all the inputs, so each language skips those of the others.
    pub(crate) fn takes(self, flag: &str) -> bool {
        match flag.strip_prefix("-std=") {
            Some(_) if rustc::edition_in(flag).is_some() => false,
            Some(standard) => standard.contains("++") == (self == Dialect::Cxx),
            None => !rustc::is_own_flag(flag),
        }
    }
}

impl Compiler {
    /// The compiler named in `FOREBODE_CLANG`, or else the best on the `PATH`.
    pub fn find() -> Result<Compiler, Error> {
        let path = find_tool("FOREBODE_CLANG", &[&format!("clang-{}", llvm::MAJOR), "clang"]);
        path.map(|path| Compiler { path }).ok_or(Error::NoCompiler)
    }

    /// Of its executable.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The first line of `--version`.
    pub fn version(&self) -> Result<String, Error> {
        version_of(&self.path)
    }

    pub(crate) fn command(&self, dialect: Dialect) -> Command {
        let mut command = Command::new(&self.path);
        command.args((dialect == Dialect::Cxx).then_some("--driver-mode=g++"));
        command
    }

    pub(crate) fn compile(
        &self,
        source: &Path,
        flags: &[impl AsRef<OsStr>],
    ) -> Result<Vec<u8>, Error> {
        Ok(self.compile_with_warnings(source, flags)?.stdout)
    }

    /// Makes an object of assembly or of IR.
    pub(crate) fn assemble(
        &self,
        source: &Path,
        flags: &[impl AsRef<OsStr>],
    ) -> Result<Vec<u8>, Error> {
        let mut command = self.command(Dialect::C);
        command.args(["-c", "-fPIC", "-o", "-"]).args(flags).arg(as_argument(source));
        Ok(run_compiler(&mut command, source)?.stdout)
    }

    /// The bitcode is its standard output.
    pub(crate) fn compile_with_warnings(
        &self,
        source: &Path,
        flags: &[impl AsRef<OsStr>],
    ) -> Result<Output, Error> {
        let mut command = self.command(Dialect::of(source).unwrap_or(Dialect::C));
        // With no compilation directory, file names stay as they were given.
        command.args(["-c", "-emit-llvm", "-O0", "-g", "-fdebug-compilation-dir=.", "-o", "-"]);
        command.args(["-Xclang", MARK_SCOPES]);
        command.args(flags);
        if source.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) {
            // Clang hands the bare name of its main file to itself, and then takes that for a file
            // of arguments. An included file has no such trouble.
            let language = if Dialect::of(source) == Some(Dialect::Cxx) { "c++" } else { "c" };
            command.arg("-fdebug-prefix-map=././=./");
            command.arg("-include").arg(as_argument(source)).args(["-x", language, "/dev/null"]);
        } else {
            command.arg(as_argument(source));
        }
        run_compiler(&mut command, source)
    }
}
