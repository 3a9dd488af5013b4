//! Parts of a world in JSON.

use forebode_posix_model::{Mark, SourceLine};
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
