//! Parts of a world in JSON.

use forebode_posix_model::{Client, ClientError, Mark, SourceLine};
use serde::{Deserialize, Serialize};

use crate::text::Text;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Encoded", try_from = "Encoded")]
pub(crate) struct StoredClient(pub Client);

#[derive(Serialize, Deserialize)]
struct Encoded {
    address: String,
    file: String,
    script: Text,
    /// What it sends in this run, if that is not what the script says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sent: Option<Text>,
}

impl From<StoredClient> for Encoded {
    fn from(StoredClient(client): StoredClient) -> Encoded {
        Encoded {
            address: client.address().to_owned(),
            file: client.name().to_owned(),
            script: Text(client.script().to_vec()),
            sent: client.is_varied().then(|| Text(client.sent().to_vec())),
        }
    }
}

impl TryFrom<Encoded> for StoredClient {
    type Error = ClientError;

    fn try_from(Encoded { address, file, script, sent }: Encoded) -> Result<Self, ClientError> {
        let client = Client::new(&address, &file, &script.0)?;
        Ok(StoredClient(client.with_sent(&sent.map_or(Vec::new(), |sent| sent.0))))
    }
}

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
