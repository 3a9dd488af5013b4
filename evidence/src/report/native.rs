//! What came of running a finding's evidence natively.

use serde::{Deserialize, Serialize};

/// Whether real threads, following the evidence, do what the interpreter did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NativeRun {
    /// Whether each of its traces ended natively as recorded.
    pub confirmed: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl NativeRun {
    /// It is confirmed unless there is a `reason` against that.
    pub fn new(reason: Option<String>) -> NativeRun {
        NativeRun { confirmed: reason.is_none(), reason }
    }
}

impl std::fmt::Display for NativeRun {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.reason {
            None => write!(out, "a native run confirms this"),
            Some(reason) => write!(out, "a native run does not confirm this: {reason}"),
        }
    }
}
