//! What can go wrong with an analysis or its evidence.

use forebode_engine::trace::Divergence;

/// Why there is no report, or a trace cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} `{}`: {cause}", path.display())]
    File { action: &'static str, path: std::path::PathBuf, cause: std::io::Error },
    #[error("`{}` is not a usable trace: {cause}", path.display())]
    BadTrace { path: std::path::PathBuf, cause: String },
    #[error("the trace cannot be followed: {0}")]
    Diverged(String),
    #[error("the trace has stale reads that `{0}` allowed; pass --memory-model {0}")]
    OtherModel(String),
    #[error("cannot make that symbolic: {0}")]
    NoSuchInput(String),
    #[error("cannot start worker threads: {0}")]
    Workers(String),
}

impl From<Divergence> for Error {
    fn from(divergence: Divergence) -> Error {
        Error::Diverged(divergence.to_string())
    }
}
