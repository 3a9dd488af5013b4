//! A run's world in its trace, without what the run did not read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forebode_posix_model::{
    Client, Files, Habit, HostEntry, Intake, Mark, World, shortened, split_variable,
};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Inputs};
use super::stored::{StoredEdition, StoredLine, StoredMark};
use super::text::Text;
use crate::kept::Kept;

/// Their streams are numbered in 16 bits.
const MAX_CLIENTS: usize = 1 << 16;
/// Stands for each byte of a value that is withheld, so that all addresses stay as they were.
const FILLER: u8 = b'?';
/// More than Linux lets a process start with.
const MAX_WITHHELD: usize = 1 << 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredWorld {
    /// Which answers the model gave. Versions 1 and 2 have the first edition, and do not say so.
    #[serde(default = "StoredEdition::first")]
    edition: StoredEdition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    habit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    passing: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    required_output: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    forbidden_output: Vec<String>,
    arguments: Vec<Text>,
    environment: Vec<Variable>,
    stdin: Contents,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stdin_is_file: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    clients: Vec<StoredClient>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    marks: Vec<StoredMark>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dropped_locks: Vec<StoredLine>,
    /// What the run saw of the host's files. `None` is a directory.
    files: BTreeMap<String, Option<Contents>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    listings: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Variable {
    Whole(Text),
    /// `name` ends in `=`, and `withheld` is the length of the value.
    Unread {
        name: Text,
        withheld: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredClient {
    address: String,
    file: String,
    script: Contents,
    /// What it sends in this run, if that is not what the script says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sent: Option<Contents>,
}

/// Where the contents of a trace come from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    /// The host's files and folders of which it has something.
    pub origins: Vec<PathBuf>,
    /// Whether it also has input that is from no file, and may be anybody's secret.
    pub has_unknown_origin: bool,
    pub kept: Kept,
}

impl Provenance {
    pub fn of(world: &World, intake: &Intake) -> Provenance {
        let stdin = world.origins.stdin.iter().filter(|_| !intake.stdin.is_empty());
        let mut origins: Vec<PathBuf> = world.origins.others.iter().chain(stdin).cloned().collect();
        let mut kept = Kept::default();
        kept.files.extend(origins.iter().map(|path| path.display().to_string()));
        for (path, (entry, read)) in &intake.entries {
            if !read.is_empty() || matches!(entry, HostEntry::Listing(_)) {
                origins.extend(world.files.origin(path));
            }
            kept.files.extend((!read.is_empty()).then(|| shortened(path).to_owned()));
        }
        for &index in &intake.variables {
            let name = String::from_utf8_lossy(split_variable(&world.environment[index]).0);
            kept.variables.insert(name.trim_end_matches('=').to_owned());
        }
        let has_unknown_origin = !intake.stdin.is_empty() && world.origins.stdin.is_none();
        Provenance { origins, has_unknown_origin, kept }
    }
}

impl StoredWorld {
    pub fn of(world: &World, intake: &Intake, marks: &[Mark], inputs: &mut Inputs) -> StoredWorld {
        let (mut files, mut listings) = (BTreeMap::new(), BTreeMap::new());
        for (path, (entry, read)) in &intake.entries {
            match entry {
                HostEntry::File(bytes) => {
                    let size = world.files.excerpt(path).map_or(bytes.len() as u64, |own| own.size);
                    files.insert(path.clone(), Some(Contents::of(bytes, size, read, inputs)));
                }
                HostEntry::Directory => _ = files.insert(path.clone(), None),
                HostEntry::Listing(names) => _ = listings.insert(path.clone(), names.to_vec()),
            }
        }
        let variable = |(index, entry): (usize, &Vec<u8>)| match split_variable(entry) {
            (name, value) if !value.is_empty() && !intake.variables.contains(&index) => {
                Variable::Unread { name: Text(name.to_vec()), withheld: value.len() }
            }
            _ => Variable::Whole(Text(entry.clone())),
        };
        let stdin = Contents::of(&world.stdin, world.stdin_size(), &intake.stdin, inputs);
        let client = |client: &Client| StoredClient {
            address: client.address().to_owned(),
            file: client.name().to_owned(),
            script: Contents::whole(client.script(), inputs),
            sent: client.is_varied().then(|| Contents::whole(client.sent(), inputs)),
        };
        StoredWorld {
            edition: StoredEdition(world.edition),
            habit: world.habit.map(|habit| habit.name().to_owned()),
            passing: world.passing.as_ref().map(ToString::to_string),
            required_output: world.expected_output.required.iter().map(Regex::to_string).collect(),
            forbidden_output: world
                .expected_output
                .forbidden
                .iter()
                .map(Regex::to_string)
                .collect(),
            arguments: world.arguments.iter().cloned().map(Text).collect(),
            environment: world.environment.iter().enumerate().map(variable).collect(),
            stdin,
            stdin_is_file: world.stdin_is_file,
            clients: world.clients.iter().map(client).collect(),
            marks: marks.iter().map(StoredMark::from).collect(),
            dropped_locks: world.dropped_locks.iter().cloned().map(StoredLine).collect(),
            files,
            listings,
        }
    }

    /// Those of the [`Inputs`] that it needs.
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        let clients = self.clients.iter().flat_map(|own| own.sent.iter().chain([&own.script]));
        self.files.values().flatten().chain(clients).chain([&self.stdin]).flat_map(Contents::hashes)
    }

    pub fn withholds_variables(&self) -> bool {
        self.environment.iter().any(|variable| matches!(variable, Variable::Unread { .. }))
    }

    /// `origin` is the file of the trace, if it has one.
    pub fn restore(&self, inputs: &Inputs, origin: Option<&Path>) -> Result<World, String> {
        let mut world = World::new(self.arguments.iter().map(|text| text.0.clone()).collect());
        world.edition = self.edition.0;
        let known = |name| {
            Habit::named(name)
                .ok_or_else(|| format!("it needs the habit `{name}`, which this forebode lacks"))
        };
        world.habit = self.habit.as_deref().map(known).transpose()?;
        world.passing = self.passing.as_deref().map(str::parse).transpose()?;
        let patterns = |all: &[String]| -> Result<_, String> {
            all.iter().map(|own| Regex::new(own).map_err(|error| error.to_string())).collect()
        };
        world.expected_output.required = patterns(&self.required_output)?;
        world.expected_output.forbidden = patterns(&self.forbidden_output)?;
        world.origins.stdin = origin.map(Path::to_owned);
        world.origins.others.extend(origin.map(Path::to_owned));
        for (index, variable) in self.environment.iter().enumerate() {
            world.environment.push(match variable {
                Variable::Whole(text) => text.0.clone(),
                Variable::Unread { withheld: MAX_WITHHELD.., .. } => {
                    return Err("an environment variable is too long".to_owned());
                }
                Variable::Unread { name, withheld } => {
                    world.withheld.variables.push(index);
                    [name.0.clone(), vec![FILLER; *withheld]].concat()
                }
            });
        }
        (world.stdin, world.withheld.stdin) = self.stdin.restore(inputs)?;
        world.stdin_is_file = self.stdin_is_file;

        if self.clients.len() > MAX_CLIENTS {
            return Err(format!("it has more than {MAX_CLIENTS} clients"));
        }
        for StoredClient { address, file, script, sent } in &self.clients {
            let client = Client::new(address, file, &script.restore(inputs)?.0);
            let sent = sent.as_ref().map(|sent| sent.restore(inputs)).transpose()?;
            let client = client.map_err(|error| error.to_string())?;
            world.clients.push(client.with_sent(&sent.unwrap_or_default().0));
        }
        world.marks = self.marks.iter().cloned().map(Into::into).collect();
        world.dropped_locks = self.dropped_locks.iter().map(|line| line.0.clone()).collect();

        let (mut entries, mut excerpts) = (BTreeMap::new(), BTreeMap::new());
        for (path, contents) in &self.files {
            let mut entry = HostEntry::Directory;
            if let Some(contents) = contents {
                let (bytes, excerpt) = contents.restore(inputs)?;
                excerpts.extend(excerpt.map(|excerpt| (path.clone(), excerpt)));
                entry = HostEntry::File(bytes.into());
            }
            entries.insert(path.clone(), entry);
        }
        for (path, names) in &self.listings {
            entries.insert(path.clone(), HostEntry::Listing(names[..].into()));
        }
        world.files = Files::recorded(entries).with_excerpts(excerpts);
        Ok(world)
    }
}
