//! Parts of a world in JSON.

use forebode_posix_model::{Edition, Mark, SourceLine};
use serde::{Deserialize, Serialize};

use super::text::Text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredMark {
    name: String,
    owner: u32,
    turn: u32,
    bytes: Text,
}

impl From<&Mark> for StoredMark {
    fn from(mark: &Mark) -> StoredMark {
        let Mark { thread, turn, name, bytes } = mark.clone();
        StoredMark { name, owner: thread, turn, bytes: Text(bytes) }
    }
}

impl From<StoredMark> for Mark {
    fn from(StoredMark { name, owner, turn, bytes }: StoredMark) -> Mark {
        Mark { thread: owner, turn, name, bytes: bytes.0 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct StoredLine(pub SourceLine);

impl From<StoredLine> for String {
    fn from(line: StoredLine) -> String {
        line.0.to_string()
    }
}

impl TryFrom<String> for StoredLine {
    type Error = String;

    fn try_from(text: String) -> Result<StoredLine, String> {
        text.parse().map(StoredLine)
    }
}

/// As its number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub(crate) struct StoredEdition(pub Edition);

impl StoredEdition {
    pub fn first() -> StoredEdition {
        StoredEdition(Edition::First)
    }
}

impl From<StoredEdition> for u32 {
    fn from(stored: StoredEdition) -> u32 {
        stored.0 as u32
    }
}

impl TryFrom<u32> for StoredEdition {
    type Error = String;

    fn try_from(number: u32) -> Result<StoredEdition, String> {
        let unknown =
            || format!("it needs edition {number} of the POSIX model, which this forebode lacks");
        Edition::numbered(number).map(StoredEdition).ok_or_else(unknown)
    }
}
