//! Instrumented native executables. Each kind is a pass over the linked bitcode, and a runtime in
//! C, which is embedded as source. `docs/native.md` and `docs/ifrit.md` describe them.
//!
//! Neither kind trusts the interpreter's answer. A [`reproducer`] computes with the program's own
//! machine code, and says so if it leaves its trace. [`ifrit`] reports only accesses whose regions
//! overlap in a real run.

#![warn(missing_docs)]

/// The names and texts of files in one folder of `runtime/`.
macro_rules! runtime {
    ($folder:literal: $($name:literal),*) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/", $folder, "/", $name)))),*]
    };
}

pub mod ifrit;
mod ir;
mod library;
pub mod reproducer;

/// Why there is no executable, or it cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The trace does not replay in the interpreter.
    #[error(transparent)]
    Evidence(#[from] forebode_evidence::Error),
    /// The program cannot be compiled, instrumented or linked.
    #[error(transparent)]
    Build(#[from] forebode_frontend::Error),
    /// The trace does something that a reproducer cannot, which the text names.
    #[error("the trace cannot be followed natively: {0}")]
    Unsupported(String),
    /// The host would not start it, or hold its files.
    #[error("cannot run a reproducer: {0}")]
    Run(#[from] std::io::Error),
}
