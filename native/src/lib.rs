//! Instrumented native executables. Each kind is a pass over the linked bitcode, and a runtime in
//! C, which is embedded as source. `docs/native.md` and `docs/ifrit.md` describe them.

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

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Evidence(#[from] forebode_evidence::Error),
    #[error(transparent)]
    Build(#[from] forebode_frontend::Error),
    #[error("the trace cannot be followed natively: {0}")]
    Unsupported(String),
    #[error("cannot run a reproducer: {0}")]
    Run(#[from] std::io::Error),
}
