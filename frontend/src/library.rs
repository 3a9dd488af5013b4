//! The parts of the C library that are guest code. Each is compiled on first use, and cached.

use std::io::Write;
use std::path::{Path, PathBuf};

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;
use sha2::{Digest, Sha256};

use crate::compiler::{Compiler, Unit};
use crate::{Error, link};

/// Marks the functions of the guest library, in a way that the saved bitcode keeps.
pub(crate) const LIBRARY_ATTRIBUTE: &str = "forebode-library";
const FLAGS: [&str; 4] = ["-O1", "-g0", "-fno-builtin", "-w"];

/// What the environment offers to programs.
#[derive(Clone, Debug)]
pub struct Library {
    pub sources: Vec<LibrarySource>,
    /// Whether a symbol exists. A weak reference to one that does not is null.
    pub provides: fn(&str) -> bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LibrarySource {
    pub name: &'static str,
    pub text: &'static str,
    /// It is linked if the program leaves one of these undefined.
    pub defines: &'static [&'static str],
}

impl Library {
    /// Adds the sources that define what `module` lacks.
    pub(crate) fn link_into<'c>(
        &self,
        context: &'c Context,
        module: &Module<'c>,
    ) -> Result<(), Error> {
        let is_undefined = |name: &&str| {
            let function = module.get_function(name).map(|function| function.as_global_value());
            let global = || module.get_global(name);
            function.or_else(global).is_some_and(GlobalValue::is_declaration)
        };
        let mut unlinked = self.sources.clone();
        while let Some(index) =
            unlinked.iter().position(|source| source.defines.iter().any(is_undefined))
        {
            let unit = unlinked.remove(index).compile()?;
            let addition = link::parse(context, &unit)?;
            mark_as_library(context, &addition);
            link::add(context, module, &unit, addition)?;
        }
        Ok(())
    }
}

/// Also makes its symbols weak, so that the program's own definitions win.
fn mark_as_library(context: &Context, module: &Module<'_>) {
    let functions = module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let functions = functions.map(|function| {
        let attribute = context.create_string_attribute(LIBRARY_ATTRIBUTE, "");
        function.add_attribute(AttributeLoc::Function, attribute);
        function.as_global_value()
    });
    for symbol in functions.chain(module.get_globals()) {
        if !symbol.is_declaration() && symbol.get_linkage() == Linkage::External {
            symbol.set_linkage(Linkage::WeakAny);
        }
    }
}

impl LibrarySource {
    pub(crate) fn compile(&self) -> Result<Unit, Error> {
        let compiler = Compiler::find()?;
        let cached = cache_folder().map(|folder| folder.join(self.cache_name(&compiler)));
        let path = PathBuf::from(self.name);
        if let Some(contents) = cached.as_ref().and_then(|path| std::fs::read(path).ok()) {
            return Ok(Unit { path, contents });
        }
        let source = tempfile::Builder::new().suffix(".c").tempfile().and_then(|mut file| {
            file.write_all(self.text.as_bytes())?;
            Ok(file)
        });
        let source =
            source.map_err(|cause| Error::Unreadable { path: std::env::temp_dir(), cause })?;
        let contents = compiler.compile(source.path(), &FLAGS)?;
        if let Some(Err(error)) = cached.map(|path| store(&path, &contents)) {
            tracing::debug!(%error, "cannot cache {}", self.name);
        }
        Ok(Unit { path, contents })
    }

    fn cache_name(&self, compiler: &Compiler) -> String {
        let installed = compiler.path().metadata().and_then(|file| file.modified()).ok();
        let key = format!("{compiler:?} {installed:?} {FLAGS:?} {}", self.text);
        format!("{}.bc", hex::encode(&Sha256::digest(key)[..16]))
    }
}

fn cache_folder() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(base.join("forebode"))
}

/// Others may be reading the cache, so the file appears whole or not at all.
fn store(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
