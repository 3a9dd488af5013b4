//! An input that we made up, as a report shows it.

use forebode_engine::number::sign_extend;
use forebode_engine::symbolic::Bytes;
use forebode_posix_model::World;
use serde::{Deserialize, Serialize};

use super::escape;
use crate::Record;

/// An input other than the given one, which a finding needs. Its texts have C's escapes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// With escapes, and without the program's name.
    pub arguments: Vec<String>,
    /// Present if it differs from the given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// All that each client sends, for those that send something else than given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<ClientInput>,
    /// The entries that differ from the given ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub environment: Vec<String>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<NamedInput>,
    /// What the program marked as input. Those as large as an integer are shown as one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<NamedInput>,
}

/// What one scripted client sends instead of what its script says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClientInput {
    /// From 1, in the order of the `--client` flags.
    pub client: usize,
    /// All of its messages in one row, with escapes.
    pub sends: String,
}

/// The contents of a file or of a marked value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedInput {
    /// The path as the user spelled it, or the name that the program gave the mark.
    pub name: String,
    /// Text with escapes, or an integer in decimal.
    pub value: String,
}

impl Input {
    /// That of a run, or `None` if it is the `given` one.
    #[doc(hidden)]
    pub fn of(record: &Record, given: &World) -> Option<Input> {
        let world = &*record.world;
        let clients =
            (1..).zip(&world.clients).filter(|(number, own)| **own != given.clients[number - 1]);
        let variables = world.environment.iter().filter(|entry| !given.environment.contains(entry));
        let files = world.files.held().iter().filter(|file| !given.files.held().contains(file));
        let named = |name: &String, value| NamedInput { name: name.clone(), value };
        let mut given = given.clone();
        given.habit = world.habit;
        (*world != given).then(|| Input {
            arguments: world.arguments.iter().skip(1).map(|argument| escape(argument)).collect(),
            stdin: (world.stdin != given.stdin).then(|| escape(&world.stdin)),
            clients: clients
                .map(|(client, own)| ClientInput { client, sends: escape(own.sent()) })
                .collect(),
            environment: variables.map(|entry| escape(entry)).collect(),
            files: files.map(|file| named(&file.name, escape(&file.contents))).collect(),
            marks: record
                .aftermath
                .marks
                .iter()
                .map(|mark| named(&mark.name, spell(&mark.bytes)))
                .collect(),
        })
    }
}

fn spell(bytes: &[u8]) -> String {
    match bytes.len() {
        size @ (1 | 2 | 4 | 8) => {
            sign_extend(Bytes::from(bytes).to_value().word, 8 * size as u8).to_string()
        }
        _ => format!("\"{}\"", escape(bytes)),
    }
}
