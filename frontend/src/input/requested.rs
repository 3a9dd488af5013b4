//! Finds the libraries and programs that a program asks for as it runs.

use std::path::{Path, PathBuf};

use forebode_engine::program::late::{Request, Sought};

use forebode_translate::Role;

use super::host::is_runtime;
use super::{Inputs, elf};
use crate::{Build, Error};

/// What this machine has for a [`Request`].
#[derive(Hash)]
pub(crate) enum Finding {
    Absent,
    /// The text ends a sentence about it.
    Unusable(String),
    /// A library that the model stands for.
    Runtime,
    /// A library or a program, with those that it needs.
    Files(Box<Inputs>),
    /// A symbol, which only the linked program can be asked for.
    Symbol,
}

impl Inputs {
    /// Looks in `folders`, and for a library then where the dynamic linker would.
    pub(super) fn find(
        &self,
        (sought, name): &Request,
        folders: &[PathBuf],
        build: &Build,
    ) -> Result<Finding, Error> {
        let mut folders = folders.to_vec();
        match sought {
            Sought::Symbol => return Ok(Finding::Symbol),
            Sought::Library if is_runtime(name.rsplit('/').next().unwrap_or(name)) => {
                return Ok(Finding::Runtime);
            }
            Sought::Library if !name.contains('/') => {
                folders.extend(self.dependencies.folders_of_program())
            }
            _ => {}
        }
        let mut paths = folders.iter().map(|folder| folder.join(name.trim_start_matches("./")));
        paths
            .find(|path| path.is_file())
            .map_or(Ok(Finding::Absent), |path| read(&path, *sought, build))
    }
}

fn read(path: &Path, sought: Sought, build: &Build) -> Result<Finding, Error> {
    let unusable = |why: &str| Ok(Finding::Unusable(why.to_owned()));
    let rebuild = "that has no bitcode: rebuild it with `forebode cc`";
    if !super::read(path).is_ok_and(|contents| contents.starts_with(elf::MAGIC)) {
        return unusable("that is no executable or shared library");
    }
    let library_path = build.library_path.clone();
    let inputs = Inputs::read(&Build { library_path, ..Build::new(vec![path.to_owned()]) })?;
    match (sought, inputs.executables.is_empty()) {
        (Sought::Program, _) if inputs.runs_machine_code => unusable(rebuild),
        (Sought::Program, true) => unusable("that is no executable"),
        (Sought::Library, _)
            if inputs.machine.has(Role::Executable) || !inputs.executables.is_empty() =>
        {
            unusable("that is an executable")
        }
        (Sought::Library, _)
            if !inputs.without_bitcode.is_empty() && !inputs.machine.can_translate(path)? =>
        {
            unusable("that has no bitcode and cannot be translated: rebuild it with `forebode cc`")
        }
        _ => Ok(Finding::Files(Box::new(inputs))),
    }
}
