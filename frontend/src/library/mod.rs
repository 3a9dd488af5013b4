//! The parts of the C and C++ libraries that are guest code. Each is compiled on first use, and
//! cached.

mod cxx;

use std::path::{Path, PathBuf};

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;

use crate::compiler::{Compiler, Unit};
use crate::llvm::edit;
use crate::{Error, cache, modules};
pub(crate) use cxx::belongs_to_runtime;

/// Marks the functions of the guest library, in a way that the saved bitcode keeps.
pub(crate) const LIBRARY_ATTRIBUTE: &str = "forebode-library";
/// Marks a module that has all the guest code it will ever get, so that its steps never change.
const LINKED_METADATA: &str = "forebode.linked";

const FLAGS: [&str; 4] = ["-O1", "-g0", "-fno-builtin", "-w"];

/// A path and a text.
type SourceFile = (&'static str, &'static str);

/// What the environment offers to programs.
#[derive(Clone, Debug)]
pub struct Library {
    pub(crate) provides: fn(&str) -> bool,
    c_sources: Vec<CSource>,
    cxx_units: Vec<cxx::Source>,
}

#[derive(Clone, Copy, Debug, Hash)]
struct CSource {
    file: SourceFile,
    defines: &'static [&'static str],
}

impl Library {
    /// `provides` says whether the environment has a symbol. A weak reference to one that it lacks
    /// is null.
    pub fn new(provides: fn(&str) -> bool) -> Library {
        Library { provides, c_sources: Vec::new(), cxx_units: Vec::new() }
    }

    /// Adds a C file, which is linked if the program leaves one of `defines` undefined.
    pub fn add_c_source(
        &mut self,
        name: &'static str,
        text: &'static str,
        defines: &'static [&'static str],
    ) {
        self.c_sources.push(CSource { file: (name, text), defines });
    }

    /// Adds a unit of the C++ runtime, which may use only those added before it. `files` are paths
    /// and texts; the ones that end in `.cpp` are compiled as one, in order.
    pub fn add_cxx_unit(
        &mut self,
        name: &'static str,
        standard: &'static str,
        files: impl IntoIterator<Item = (&'static str, &'static str)>,
    ) {
        self.cxx_units.push(cxx::Source { name, standard, files: files.into_iter().collect() });
    }

    pub(crate) fn guest_code(&self) -> impl std::hash::Hash {
        (&self.c_sources, &self.cxx_units)
    }

    /// Adds the guest code that defines what `module` lacks.
    pub(crate) fn link_into<'c>(
        &self,
        context: &'c Context,
        module: &Module<'c>,
    ) -> Result<(), Error> {
        cxx::link_into(context, module, &self.cxx_units, self.provides)?;
        let is_undefined =
            |name: &&str| edit::symbol_named(module, name).is_some_and(GlobalValue::is_declaration);
        let mut unlinked = self.c_sources.clone();
        while let Some(index) =
            unlinked.iter().position(|source| source.defines.iter().any(is_undefined))
        {
            let unit = unlinked.remove(index).compile()?;
            let addition = modules::parse(context, &unit)?;
            mark_as_library(context, &addition);
            // The program's own definitions win.
            edit::offered(&addition).for_each(|symbol| symbol.set_linkage(Linkage::WeakAny));
            modules::add(context, module, &unit, addition)?;
        }
        let mark = |name| module.add_global_metadata(name, &context.metadata_node(&[]));
        let marked = [LINKED_METADATA, crate::llvm::SCOPES_METADATA].into_iter().try_for_each(mark);
        marked.map_err(|cause| Error::Unsupported(cause.to_string()))
    }
}

/// Whether the module was saved by an earlier load.
pub(crate) fn is_linked(module: &Module<'_>) -> bool {
    module.get_global_metadata_size(LINKED_METADATA) > 0
}

impl CSource {
    fn compile(&self) -> Result<Unit, Error> {
        let (compiler, (name, _)) = (Compiler::find()?, self.file);
        let contents = cache::Entry::new(name, &compiler, (FLAGS, self.file))
            .read_or(|| compiler.compile(&unpack(&[self.file])?.path().join(name), &FLAGS))?;
        Ok(Unit { path: PathBuf::from(name), contents })
    }
}

fn mark_as_library(context: &Context, module: &Module<'_>) {
    let attribute = context.create_string_attribute(LIBRARY_ATTRIBUTE, "");
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        function.add_attribute(AttributeLoc::Function, attribute);
    }
}

/// Writes the files into a folder that lasts as long as the result.
pub(crate) fn unpack(files: &[(&str, &str)]) -> Result<tempfile::TempDir, Error> {
    let write = |folder: &Path, (name, text): (&str, &str)| {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, text)
    };
    let unpacked = tempfile::tempdir().and_then(|folder| {
        files.iter().try_for_each(|&file| write(folder.path(), file))?;
        Ok(folder)
    });
    unpacked.map_err(|cause| Error::Unwritable { path: std::env::temp_dir(), cause })
}
