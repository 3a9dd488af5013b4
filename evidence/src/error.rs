//! What can go wrong with an analysis or its evidence.

use std::path::Path;

use forebode_engine::trace::Divergence;

/// Why there is no report, or a trace cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host has refused something.
    #[error("cannot {action} `{}`: {cause}", path.display())]
    File {
        /// A verb, such as "read".
        action: &'static str,
        /// The file or folder.
        path: std::path::PathBuf,
        /// What the host said.
        cause: std::io::Error,
    },
    /// A trace is damaged or of a newer version, or something that belongs to it is missing.
    #[error("`{}` is not a usable trace: {cause}", path.display())]
    BadTrace {
        /// The trace.
        path: std::path::PathBuf,
        /// A clause that says what is wrong.
        cause: String,
    },
    /// The program does not do what the trace says. The text tells where.
    #[error("the trace cannot be followed: {0}")]
    Diverged(String),
    /// The trace was not tried, since following it could take very long.
    #[error("the trace asks for {steps} steps, and the limit is {limit}; --max-steps raises it")]
    TooLong {
        /// Of all its threads together.
        steps: u64,
        /// By default, [`Trace::MAX_STEPS`](crate::Trace::MAX_STEPS).
        limit: u64,
    },
    /// Evidence keeps only the variables that its own run read, and another run has wanted more.
    #[error(
        "a run reads an environment variable whose value the trace does not hold; check the program itself"
    )]
    Withheld,
    /// A replay was given up because the analysis was stopped.
    #[error("there was no time left to replay it")]
    Stopped,
    /// The trace needs the memory model of this name.
    #[error("the trace has stale reads that `{0}` allowed; pass --memory-model {0}")]
    OtherModel(String),
    /// Something was to be varied that the program is not given.
    #[error("cannot make that symbolic: {0}")]
    NoSuchInput(String),
    /// The host would not give us threads.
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
