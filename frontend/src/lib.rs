//! Sources and bitcode in, the engine's [`Program`] out. This is the only user of LLVM.
//!
//! LLVM's reader can crash on a damaged file. Call [`load`] in a child process unless the inputs
//! are trusted.

mod annotations;
mod compiler;
#[doc(hidden)]
pub mod executable;
mod expectations;
mod header;
mod input;
mod library;
mod link;
#[doc(hidden)]
pub mod llvm;
mod lower;
mod notes;
mod openmp;
mod packed;
mod rustc;
mod wrapper;

use std::path::PathBuf;

use forebode_engine::Program;
use forebode_engine::program::Storage;
use forebode_engine::program::late::Request;

#[doc(hidden)]
pub use compiler::as_argument;
pub use compiler::{Compiler, Dialect};
#[doc(hidden)]
pub use forebode_translate::names::GUARD;
pub use header::HEADER;
pub use input::runtime_libraries;
pub use library::Library;
pub use packed::{load_packed, unpack};
pub use rustc::Rustc;

/// What to build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Build {
    /// Sources, LLVM IR, and objects, libraries and executables that hold bitcode.
    pub inputs: Vec<PathBuf>,
    /// As for clang, after `-O0 -g`. Each language takes the flags that are meant for it.
    pub compiler_flags: Vec<String>,
    /// Searched for shared libraries before all other folders.
    pub library_path: Vec<PathBuf>,
    /// What the program will ask for as it runs, each with the folders in which to look first.
    pub requests: Vec<(Request, Vec<PathBuf>)>,
    /// Functions that must never return zero.
    pub invariants: Vec<String>,
    /// Optimise the bitcode among the inputs that was built without, as `-O2` would.
    pub optimises_bitcode: bool,
    /// Keep all that the source says of variables and types.
    #[doc(hidden)]
    pub is_for_debugger: bool,
}

impl Build {
    pub fn new(inputs: Vec<PathBuf>) -> Build {
        Build { inputs, ..Build::default() }
    }
}

#[non_exhaustive]
pub struct Loaded {
    pub program: Program,
    /// The linked module. Loading it gives the same steps, here and in later releases.
    pub bitcode: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read `{}`: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    #[error("cannot write `{}`: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: std::io::Error },
    #[error("`{}` is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "`{}` holds no bitcode; rebuild it from clean with CC=\"forebode cc\" CXX=\"forebode c++\"",
        path.display()
    )]
    NoBitcode { path: PathBuf },
    #[error("`{}` has no bitcode, and cannot be translated: {cause}", path.display())]
    Untranslatable { path: PathBuf, cause: String },
    #[error(
        "`{}` needs {library}, which was not found; give it as an input, or set LD_LIBRARY_PATH",
        path.display()
    )]
    AbsentLibrary { path: PathBuf, library: String },
    #[error("no rustc was found; install Rust, or name one in FOREBODE_RUSTC")]
    NoRustc,
    #[error("no clang was found; install clang-{}, or name one in FOREBODE_CLANG", llvm::MAJOR)]
    NoCompiler,
    #[error("cannot run `{}`: {cause}", compiler.display())]
    CompilerFailed { compiler: PathBuf, cause: std::io::Error },
    #[error("`{}` does not compile:\n{diagnostics}", path.display())]
    DoesNotCompile { path: PathBuf, diagnostics: String },
    #[error("`{}` is not LLVM bitcode, IR or a source: {cause}", path.display())]
    NotBitcode { path: PathBuf, cause: String },
    #[error(
        "`{}` is bitcode of LLVM {release}, and this forebode has LLVM {}; use an older compiler",
        path.display(),
        llvm::MAJOR
    )]
    NewerLlvm { path: PathBuf, release: u32 },
    #[error("`{}` is built for {triple}, and only x86-64 Linux is supported", path.display())]
    OtherTarget { path: PathBuf, triple: String },
    #[error("cannot link `{}`: {cause}", path.display())]
    Link { path: PathBuf, cause: String },
    #[error("`{name}` cannot be an invariant: {cause}")]
    Invariant { name: String, cause: &'static str },
    #[error("no input defines `main`")]
    NoMain,
    #[error("{0} is not supported")]
    Unsupported(String),
}

/// Compiles and links the inputs with the parts of `library` that they need, and lowers the result.
pub fn load(build: &Build, library: &Library) -> Result<Loaded, Error> {
    link_and_lower(&input::Inputs::read(build)?, build, library)
}

fn link_and_lower(
    inputs: &input::Inputs,
    build: &Build,
    library: &Library,
) -> Result<Loaded, Error> {
    let context = inkwell::context::Context::create();
    let module = link::link(&context, inputs, library, build)?;
    notes::record(&module, openmp::METADATA, &inputs.dropped_pragmas)?;
    let mut program =
        lower::lower(llvm::Module::new(&module), link::late::answers_in(&module), library, build)?;
    program.dropped_pragmas = notes::recorded_in(&module, openmp::METADATA);
    program.has_unoptimised_code =
        llvm::Module::new(&module).functions().any(|own| own.has_keyword_attribute("optnone"));
    let variables = program.globals.iter().filter(|global| global.storage == Storage::Imported);
    let imports = program.externals.iter().chain(variables.map(|global| &global.name));
    let lacking = imports.map(String::as_str).filter(|name| !(library.provides)(name));
    program.libraries = inputs.natives.libraries_of(lacking)?;
    Ok(Loaded { program, bitcode: link::bitcode_of(&module) })
}

/// The version of the LLVM library in use.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}
