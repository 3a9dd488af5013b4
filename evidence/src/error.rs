//! What can go wrong with an analysis or its evidence.

use std::path::Path;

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
    #[error("the trace asks for {steps} steps, and the limit is {limit}; --max-steps raises it")]
    TooLong { steps: u64, limit: u64 },
    #[error(
        "a run reads an environment variable whose value the trace does not hold; check the program itself"
    )]
    Withheld,
    #[error("there was no time left to replay it")]
    Stopped,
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

pub(crate) fn failed<'a>(
    action: &'static str,
    path: &'a Path,
) -> impl FnOnce(std::io::Error) -> Error + 'a {
    move |cause| Error::File { action, path: path.to_owned(), cause }
}
