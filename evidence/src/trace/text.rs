//! Bytes in JSON: a string if they are UTF-8, so that people can read them, and hex otherwise.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Encoded", try_from = "Encoded")]
pub(crate) struct Text(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Encoded {
    Plain(String),
    Binary { hex: String },
}

impl From<Text> for Encoded {
    fn from(Text(bytes): Text) -> Encoded {
        String::from_utf8(bytes)
            .map_or_else(|e| Encoded::Binary { hex: hex::encode(e.as_bytes()) }, Encoded::Plain)
    }
}

impl TryFrom<Encoded> for Text {
    type Error = hex::FromHexError;

    fn try_from(encoded: Encoded) -> Result<Text, Self::Error> {
        match encoded {
            Encoded::Plain(text) => Ok(Text(text.into_bytes())),
            Encoded::Binary { hex } => hex::decode(hex).map(Text),
        }
    }
}
