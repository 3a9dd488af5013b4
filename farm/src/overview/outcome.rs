//! What has become of one test.

pub(super) struct TestResult {
    pub name: String,
    pub status: Status,
    pub seconds: f64,
    /// Its findings that count, or else what is missing.
    pub reasons: Vec<String>,
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    Failed,
    Incomplete,
    Passed,
    NoThreads,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Failed => "failed",
            Status::Incomplete => "incomplete",
            Status::Passed => "passed",
            Status::NoThreads => "without threads",
        }
    }
}
