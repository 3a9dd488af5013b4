//! A scripted client in JSON.

use forebode_posix_model::{Client, ClientError};
use serde::{Deserialize, Serialize};

use super::text::Text;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Encoded", try_from = "Encoded")]
pub(super) struct StoredClient(pub Client);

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
