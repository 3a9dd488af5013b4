//! Sources and bitcode in, the engine's [`Program`] out. This is the only user of LLVM.
//!
//! LLVM's reader can crash on a damaged file. Call [`load`] in a child process unless the inputs
//! are trusted.

#![warn(missing_docs)]

mod annotations;
mod bitstream;
mod cache;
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
mod modules;
mod notes;
mod openmp;
mod packed;
mod rustc;
mod signatures;
mod tools;
mod wrapper;

use std::path::PathBuf;

use forebode_engine::Program;
use forebode_engine::program::Storage;
use forebode_engine::program::late::Request;

pub use compiler::{Compiler, Dialect};
#[doc(hidden)]
pub use forebode_translate::names::GUARD;
pub use header::HEADER;
pub use input::runtime_libraries;
pub use library::Library;
pub use packed::{load_packed, unpack};
pub use rustc::Rustc;
#[doc(hidden)]
pub use tools::as_argument;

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
    /// With no flags and no requests.
    pub fn new(inputs: Vec<PathBuf>) -> Build {
        Build { inputs, ..Build::default() }
    }
}

/// A program that is ready to run.
#[non_exhaustive]
pub struct Loaded {
    /// What the engine runs.
    pub program: Program,
    /// The linked module. Loading it gives the same steps, here and in later releases.
    pub bitcode: Vec<u8>,
}

/// Why a program could not be loaded. Each has a message for the user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read `{}`: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// A file or a temporary folder could not be written.
    #[error("cannot write `{}`: {cause}", path.display())]
    Unwritable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// A file is cut off or corrupt.
    #[error("`{}` is damaged: {cause}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A native program was to be built from a file that has only machine code.
    #[error(
        "`{}` holds no bitcode; rebuild it from clean with CC=\"forebode cc\" CXX=\"forebode c++\"",
        path.display()
    )]
    NoBitcode {
        /// The file.
        path: PathBuf,
    },
    /// An executable or an object has only machine code, of a kind that cannot be translated.
    #[error("`{}` has no bitcode, and cannot be translated: {cause}", path.display())]
    Untranslatable {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A shared library that is needed was not found.
    #[error(
        "`{}` needs {library}, which was not found; give it as an input, or set LD_LIBRARY_PATH",
        path.display()
    )]
    AbsentLibrary {
        /// The file.
        path: PathBuf,
        /// The name by which the file asks for it.
        library: String,
    },
    /// A source is in Rust, and there is no compiler for it.
    #[error("no rustc was found; install Rust, or name one in FOREBODE_RUSTC")]
    NoRustc,
    /// There is no clang.
    #[error("no clang was found; install clang-{}, or name one in FOREBODE_CLANG", llvm::MAJOR)]
    NoCompiler,
    /// A compiler could not be started.
    #[error("cannot run `{}`: {cause}", compiler.display())]
    CompilerFailed {
        /// Its executable.
        compiler: PathBuf,
        /// What went wrong.
        cause: std::io::Error,
    },
    /// A compiler refused a source.
    #[error("`{}` does not compile:\n{diagnostics}", path.display())]
    DoesNotCompile {
        /// The file.
        path: PathBuf,
        /// What the compiler said.
        diagnostics: String,
    },
    /// An input is of no known kind, or is invalid IR.
    #[error("`{}` is not LLVM bitcode, IR or a source: {cause}", path.display())]
    NotBitcode {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// Bitcode is from a later LLVM than the one in use.
    #[error(
        "`{}` is bitcode of LLVM {release}, and this forebode has LLVM {}; use an older compiler",
        path.display(),
        llvm::MAJOR
    )]
    NewerLlvm {
        /// The file.
        path: PathBuf,
        /// The major version of that LLVM.
        release: u32,
    },
    /// An input is built for another machine.
    #[error("`{}` is built for {triple}, and only x86-64 Linux is supported", path.display())]
    OtherTarget {
        /// The file.
        path: PathBuf,
        /// Its target.
        triple: String,
    },
    /// LLVM's linker refused a unit.
    #[error("cannot link `{}`: {cause}", path.display())]
    Link {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// A function that was named as an invariant cannot be one.
    #[error("`{name}` cannot be an invariant: {cause}")]
    Invariant {
        /// As it was given.
        name: String,
        /// What went wrong.
        cause: &'static str,
    },
    /// The program has no `main`.
    #[error("no input defines `main`")]
    NoMain,
    /// The program needs what the text names, before it can even start.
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
    Ok(Loaded { program, bitcode: modules::bitcode_of(&module) })
}

/// The version of the LLVM library in use.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}
