//! What a report's evidence holds of the host, for whoever is about to upload it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The names of all that the evidence has a copy of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// The host's files of which it has bytes: those that the program read, the file given as its
    /// standard input, and the clients' scripts.
    pub files: BTreeSet<String>,
    /// The environment variables whose values it has.
    pub variables: BTreeSet<String>,
    /// The program's source files.
    pub sources: BTreeSet<String>,
}

impl Kept {
    /// Whether it names nothing, as when there is no evidence.
    pub fn is_empty(&self) -> bool {
        *self == Kept::default()
    }

    /// Adds what other evidence holds.
    pub fn extend(&mut self, other: Kept) {
        self.files.extend(other.files);
        self.variables.extend(other.variables);
        self.sources.extend(other.sources);
    }
}
