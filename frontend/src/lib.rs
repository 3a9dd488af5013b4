//! Sources and bitcode in, the engine's [`Program`] out. This is the only user of LLVM.
//!
//! LLVM's reader can crash on a damaged file. Call [`load`] in a child process unless the inputs
//! are trusted.

mod compiler;
mod library;
mod link;
mod llvm;
mod lower;

use std::path::PathBuf;

use forebode_engine::Program;

pub use compiler::Compiler;
pub use library::{Library, LibrarySource};

/// What to build.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Build {
    /// C sources, and LLVM IR as text or bitcode.
    pub inputs: Vec<PathBuf>,
    /// Passed to the compiler after `-O0 -g`.
    pub compiler_flags: Vec<String>,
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
    #[error("no clang was found; install clang-22, or name one in FOREBODE_CLANG")]
    NoCompiler,
    #[error("cannot run `{}`: {cause}", compiler.display())]
    CompilerFailed { compiler: PathBuf, cause: std::io::Error },
    #[error("`{}` does not compile:\n{diagnostics}", path.display())]
    DoesNotCompile { path: PathBuf, diagnostics: String },
    #[error("`{}` is not LLVM bitcode, IR or a C source: {cause}", path.display())]
    NotBitcode { path: PathBuf, cause: String },
    #[error("`{}` is built for {triple}, and only x86-64 Linux is supported", path.display())]
    OtherTarget { path: PathBuf, triple: String },
    #[error("cannot link `{}`: {cause}", path.display())]
    Link { path: PathBuf, cause: String },
    #[error("no input defines `main`")]
    NoMain,
    #[error("{0} is not supported")]
    Unsupported(String),
}

/// Compiles and links the inputs with the parts of `library` that they need, and lowers the result.
pub fn load(build: &Build, library: &Library) -> Result<Loaded, Error> {
    let units = compiler::compile_all(build)?;
    let context = inkwell::context::Context::create();
    let module = link::link(&context, &units, library)?;
    let program = lower::lower(llvm::Module::new(&module), library)?;
    Ok(Loaded { program, bitcode: link::bitcode_of(&module) })
}

/// The version of the LLVM library in use.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}
