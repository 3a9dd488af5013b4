//! Turns inputs of every kind into bitcode, and remembers the native code that has none.

mod archive;
mod elf;
mod googletest;
mod host;
mod libtool;
mod machine;
mod natives;
mod requested;
mod shared;

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use forebode_engine::program::late::Request;
use forebode_translate::Role;

use crate::compiler::Unit;
use crate::{Build, Compiler, Dialect, Error, Rustc, header, openmp};
use elf::{Elf, Kind};

pub(crate) use archive::Member;
pub(crate) use machine::MachineCode;
pub(crate) use natives::Natives;
pub use natives::runtime_libraries;
pub(crate) use requested::Finding;
pub(crate) use shared::SharedLibrary;

#[derive(Default)]
pub(crate) struct Inputs {
    /// Sources, bitcode and objects, all of which are linked.
    pub units: Vec<Unit>,
    /// The units of each executable.
    pub executables: Vec<Vec<Unit>>,
    pub members: Vec<Member>,
    /// Those that have bitcode, in the order in which the dynamic linker searches them.
    pub shared: Vec<SharedLibrary>,
    pub natives: Natives,
    pub machine: MachineCode,
    /// Whether some of that runs even if no bitcode refers to it: `main`, or a constructor.
    pub runs_machine_code: bool,
    /// The inputs that gave nothing to link.
    pub without_bitcode: Vec<PathBuf>,
    /// The first `#pragma omp` of each source that was compiled without OpenMP.
    pub dropped_pragmas: Vec<String>,
    /// What the program will ask for as it runs.
    pub requested: Vec<(Request, Finding)>,
    dependencies: shared::Dependencies,
}

/// The bitcode of a source, the object for assembly, or the contents of any other file.
struct Compiled {
    contents: Vec<u8>,
    dropped_pragma: Option<String>,
}

impl Inputs {
    pub fn read(build: &Build) -> Result<Inputs, Error> {
        let mut inputs = Inputs::default();
        inputs.dependencies.search_first(build.library_path.clone());
        for (path, compiled) in build.inputs.iter().zip(compile_all(build)) {
            let Compiled { contents, dropped_pragma } = compiled?;
            inputs.dropped_pragmas.extend(dropped_pragma);
            inputs.add(path, contents)?;
        }
        inputs.add_shared_libraries()?;
        inputs.add_googletest()?;
        for (request, folders) in &build.requests {
            let finding = inputs.find(request, folders, build)?;
            inputs.requested.push((request.clone(), finding));
        }
        Ok(inputs)
    }

    fn add_googletest(&mut self) -> Result<(), Error> {
        let units = Vec::from_iter(self.units.iter().chain(self.executables.iter().flatten()));
        let stand_ins = googletest::stand_ins(&units)?;
        self.members.extend(
            stand_ins.into_iter().map(|unit| Member { units: vec![unit], definitions: None }),
        );
        Ok(())
    }

    fn add(&mut self, path: &Path, contents: Vec<u8>) -> Result<(), Error> {
        if contents.starts_with(elf::MAGIC) {
            self.add_elf(path, &contents)
        } else if archive::is_archive(&contents) {
            self.add_archive(path, &contents)
        } else if let Some(script) = libtool::Script::parse(path, &contents) {
            self.dependencies.search_first(script.library_path);
            self.add_elf(&script.executable, &read(&script.executable)?)
        } else {
            self.units.push(Unit { path: path.to_owned(), contents });
            Ok(())
        }
    }

    fn add_elf(&mut self, path: &Path, contents: &[u8]) -> Result<(), Error> {
        let file = Elf::parse(path, contents)?;
        let units = file.units()?;
        self.without_bitcode.extend(units.is_empty().then(|| path.to_owned()));
        match file.kind {
            Kind::Object if units.is_empty() => {
                self.natives.add(path, file.definitions()?);
                self.machine.add(path, Role::Object, Some(contents));
                self.runs_machine_code |= file.has_constructors();
            }
            Kind::Object => self.units.extend(units),
            Kind::Executable => {
                self.natives.add_executable(path, file.definitions()?);
                self.dependencies.add_executable(path, file.dynamic()?);
                let role = if units.is_empty() { Role::Executable } else { Role::Remainder };
                self.machine.add(path, role, None);
                self.runs_machine_code |= units.is_empty();
                self.natives.without_bitcode.extend(units.is_empty().then(|| path.to_owned()));
                self.executables.extend((!units.is_empty()).then_some(units));
            }
            Kind::SharedLibrary => self.dependencies.add_library(path, file.dynamic()?),
        }
        Ok(())
    }
}

/// Covers all that the linked program depends on.
impl Hash for Inputs {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.units, &self.executables, &self.members, &self.shared, &self.requested).hash(hasher);
        (&self.without_bitcode, &self.natives.absent, &self.dropped_pragmas).hash(hasher);
        self.machine.hash(hasher);
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

fn compile(path: &Path, build: &Build) -> Result<Compiled, Error> {
    let (contents, flags) = (read(path)?, &build.compiler_flags);
    match Dialect::of(path) {
        Some(dialect) => {
            let own = flags.iter().filter(|flag| dialect.takes(flag)).map(OsString::from);
            let mut flags = Vec::from_iter(own.chain(header::include_flags_for_interpreting()));
            // An invariant may be a static function that nothing calls.
            if dialect == Dialect::C && !build.invariants.is_empty() {
                flags.push("-femit-all-decls".into());
            }
            openmp::ask_for_warning(&mut flags);
            let output = Compiler::find()?.compile_with_warnings(path, &flags)?;
            let dropped_pragma = openmp::dropped_in(&String::from_utf8_lossy(&output.stderr));
            Ok(Compiled { contents: output.stdout, dropped_pragma })
        }
        None if is_rust(path) => {
            Ok(Compiled { contents: Rustc::find()?.compile(path, flags)?, dropped_pragma: None })
        }
        None if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s")) => {
            let own = flags
                .iter()
                .map(String::as_str)
                .filter(|flag| flag.starts_with("-I") || flag.starts_with("-D"));
            let flags = Vec::from_iter(own.chain(["-w", "-g", "-fdebug-compilation-dir=."]));
            Ok(Compiled {
                contents: Compiler::find()?.assemble(path, &flags)?,
                dropped_pragma: None,
            })
        }
        None => Ok(Compiled { contents, dropped_pragma: None }),
    }
}

/// On all cores, with the results in the order of the inputs.
fn compile_all(build: &Build) -> impl Iterator<Item = Result<Compiled, Error>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let take = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            Some((index, compile(build.inputs.get(index)?, build)))
        };
        std::iter::from_fn(take).collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let jobs: Vec<_> = (0..cores.min(build.inputs.len())).map(|_| scope.spawn(work)).collect();
        let finished = jobs.into_iter().map(|job| job.join());
        finished.flat_map(|job| job.unwrap_or_else(|e| std::panic::resume_unwind(e))).collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1)
}
