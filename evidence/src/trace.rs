//! The trace file: all that went into one run, every decision in it, and how it ended.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forebode_engine::consistency::Deviation;
use forebode_engine::trace::{Decisions, Replayer, Segment};
use forebode_engine::{
    Ending, Machine, Observer, Position, Reading, ThreadId, ViolationKind, Watch,
};
use forebode_posix_model::{Files, HostEntry, Posix, World};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::file::{failed, folder_of, write_file};
use crate::stored::{StoredClient, StoredLine, StoredMark};
use crate::subject::{bitcode_name, hash_of};
use crate::text::Text;
use crate::{Aftermath, Error, Model, Record, Subject};

const FORMAT: &str = "forebode-trace";
/// Only a trace that has deviations needs the second, and so only that is refused by older readers.
const VERSION: u32 = 2;
/// Their streams are numbered in 16 bits.
const MAX_CLIENTS: usize = 1 << 16;

/// A run that nothing observes.
pub type Plain = Machine<Posix, ()>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    format: String,
    version: u32,
    /// The SHA-256 of the linked bitcode.
    pub(crate) program: String,
    arguments: Vec<Text>,
    environment: Vec<Text>,
    stdin: Text,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    clients: Vec<StoredClient>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    marks: Vec<StoredMark>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dropped_locks: Vec<StoredLine>,
    /// What the run saw of the host's files. `None` is a directory.
    files: BTreeMap<String, Option<Text>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    listings: BTreeMap<String, Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) race: Option<[Poised; 2]>,
    ending: RecordedEnding,
    schedule: Vec<Segment>,
    choices: Vec<u32>,
    clock: Vec<Reading>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    breaches: Vec<Segment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory_model: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) deviations: Vec<Deviation>,
}

/// Where a thread is just before its racing access, and which bytes that touches.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Poised {
    pub thread: ThreadId,
    #[serde(flatten)]
    pub position: Position,
    pub address: u64,
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum RecordedEnding {
    /// `output` is a SHA-256 over the streams and the written files.
    Exit {
        status: u8,
        output: String,
    },
    Violation {
        violation: ViolationKind,
    },
    /// An assumption is false.
    Excluded,
    /// The run met a limit or something unsupported.
    Cut,
}

impl RecordedEnding {
    pub(crate) fn of<O: Observer>(run: &Machine<Posix, O>) -> RecordedEnding {
        match run.ending() {
            Some(&Ending::Exit(status)) => {
                let mut hasher = Sha256::new();
                let streams = (run.output().streams())
                    .map(|stream| (stream.to_string(), Some(run.output().bytes(stream))));
                for (name, bytes) in streams.chain(run.environment.written_files(run.memory())) {
                    hasher.update(format!(
                        "{name}\0{}\0",
                        bytes.as_ref().map_or(-1, |bytes| bytes.len() as i64)
                    ));
                    hasher.update(bytes.unwrap_or_default());
                }
                RecordedEnding::Exit { status, output: hex::encode(hasher.finalize()) }
            }
            Some(Ending::Violation(violation)) => {
                RecordedEnding::Violation { violation: violation.kind }
            }
            Some(Ending::Excluded) => RecordedEnding::Excluded,
            Some(Ending::Unknown { .. }) | None => RecordedEnding::Cut,
        }
    }
}

impl std::fmt::Display for RecordedEnding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit { status, output } => {
                write!(out, "exit status {status} with output {output:.8}")
            }
            Self::Violation { violation } => write!(out, "{violation}"),
            Self::Excluded => write!(out, "a false assumption"),
            Self::Cut => write!(out, "no end"),
        }
    }
}

/// Replays `decisions`, showing `before_move` each move that pauses where `watch` says.
pub(crate) fn rerun(
    subject: &Subject,
    world: Arc<World>,
    decisions: &Decisions,
    watch: Watch<'_>,
    mut before_move: impl FnMut(&Plain, ThreadId),
) -> Result<Plain, Error> {
    let program = subject.program();
    let mut run = Machine::new(program.clone(), Posix::new(program, world), ());
    let mut replayer = Replayer::new(decisions, &mut run);
    while let Some(thread) = replayer.next_thread(&run)? {
        before_move(&run, thread);
        replayer.advance(&mut run, watch)?;
    }
    // An endless loop is proved again, not taken on trust.
    if run.ending().is_none()
        && let Some(violation) = run.prove_endless(&mut 0)
    {
        run.end(Ending::Violation(violation));
    }
    Ok(run)
}

impl Trace {
    /// Makes the run again, unless the record says what it read and how it ends.
    #[doc(hidden)]
    pub fn record(
        subject: &Subject,
        record: &Record,
        race: Option<[Poised; 2]>,
    ) -> Result<Trace, Error> {
        let Aftermath { host_entries, marks, ending } = match &record.aftermath {
            Some(known) => Aftermath::clone(known),
            None => Aftermath::of(&record.rerun(subject)?),
        };
        let texts = |all: &[Vec<u8>]| all.iter().cloned().map(Text).collect();
        let (mut files, mut listings) = (BTreeMap::new(), BTreeMap::new());
        for (path, entry) in host_entries {
            match entry {
                HostEntry::File(bytes) => _ = files.insert(path, Some(Text(bytes.to_vec()))),
                HostEntry::Directory => _ = files.insert(path, None),
                HostEntry::Listing(names) => _ = listings.insert(path, names.to_vec()),
            }
        }
        let Decisions { schedule, choices, clock, breaches, deviations, memory_model } =
            Decisions::clone(&record.decisions);
        let trace = Trace {
            format: FORMAT.to_owned(),
            version: if deviations.is_empty() { 1 } else { VERSION },
            program: subject.hash().to_owned(),
            arguments: texts(&record.world.arguments),
            environment: texts(&record.world.environment),
            stdin: Text(record.world.stdin.clone()),
            clients: record.world.clients.iter().cloned().map(StoredClient).collect(),
            marks,
            dropped_locks: record.world.dropped_locks.iter().cloned().map(StoredLine).collect(),
            files,
            listings,
            race,
            ending,
            schedule,
            choices,
            clock,
            breaches,
            memory_model,
            deviations,
        };
        Ok(trace)
    }

    pub fn read(path: &Path) -> Result<Trace, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let refuse = |cause: String| Error::BadTrace { path: path.to_owned(), cause };
        let bytes = std::fs::read(path).map_err(failed("read", path))?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let Header { format, version } =
            serde_json::from_slice(json).map_err(|e| refuse(e.to_string()))?;
        if format != FORMAT {
            return Err(refuse(format!("its format is `{format}`, not `{FORMAT}`")));
        }
        if version > VERSION {
            return Err(refuse(format!(
                "it has version {version}, and this forebode reads up to {VERSION}"
            )));
        }
        let trace: Trace = serde_json::from_slice(json).map_err(|e| refuse(e.to_string()))?;
        if trace.clients.len() > MAX_CLIENTS {
            return Err(refuse(format!("it has more than {MAX_CLIENTS} clients")));
        }
        Ok(trace)
    }

    /// Its program must be saved too: in the same folder, or in the one above.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let json = serde_json::to_vec(self).map_err(|e| failed("write", path)(e.into()))?;
        write_file(path, &[&json[..], b"\n"].concat())
    }

    /// The saved bitcode for the trace that was read from `path`.
    pub fn find_bitcode(&self, path: &Path) -> Result<PathBuf, Error> {
        let refuse = |cause: String| Error::BadTrace { path: path.to_owned(), cause };
        let name = bitcode_name(&self.program);
        let places = [folder_of(path).join(&name), folder_of(path).join("..").join(&name)];
        let found = places.into_iter().find(|place| place.is_file());
        let found = found.ok_or_else(|| {
            refuse(format!("its program `{name}` is neither beside it nor in the folder above"))
        })?;
        if hash_of(&std::fs::read(&found).map_err(failed("read", &found))?) != self.program {
            return Err(refuse(format!(
                "`{}` is not the program that it was made for",
                found.display()
            )));
        }
        Ok(found)
    }

    #[doc(hidden)]
    pub fn world(&self) -> World {
        let bytes = |all: &[Text]| all.iter().map(|text| text.0.clone()).collect();
        let entry = |text: &Option<Text>| {
            text.as_ref().map_or(HostEntry::Directory, |t| HostEntry::File(t.0[..].into()))
        };
        let mut world = World::new(bytes(&self.arguments));
        world.environment = bytes(&self.environment);
        world.stdin = self.stdin.0.clone();
        world.clients = self.clients.iter().map(|client| client.0.clone()).collect();
        world.marks = self.marks.iter().cloned().map(Into::into).collect();
        world.dropped_locks = self.dropped_locks.iter().map(|line| line.0.clone()).collect();
        let files = self.files.iter().map(|(path, text)| (path.clone(), entry(text)));
        let listings = self
            .listings
            .iter()
            .map(|(path, names)| (path.clone(), HostEntry::Listing(names[..].into())));
        world.files = Files::recorded(files.chain(listings).collect());
        world
    }

    #[doc(hidden)]
    pub fn decisions(&self) -> Decisions {
        Decisions {
            schedule: self.schedule.clone(),
            choices: self.choices.clone(),
            clock: self.clock.clone(),
            breaches: self.breaches.clone(),
            deviations: self.deviations.clone(),
            memory_model: self.memory_model.clone(),
        }
    }

    /// Fails if the run may not be one that `model` allows.
    #[doc(hidden)]
    pub fn check_model(&self, model: Model) -> Result<(), Error> {
        let other = self.memory_model.clone().filter(|own| own != model.name());
        other.map_or(Ok(()), |other| Err(Error::OtherModel(other)))
    }

    /// Replays the trace from nothing but itself, and fails unless it ends as recorded.
    #[doc(hidden)]
    pub fn follow(
        &self,
        subject: &Subject,
        watch: Watch<'_>,
        before_move: impl FnMut(&Plain, ThreadId),
    ) -> Result<Plain, Error> {
        let run = rerun(subject, Arc::new(self.world()), &self.decisions(), watch, before_move)?;
        let ending = RecordedEnding::of(&run);
        if ending != self.ending {
            return Err(Error::Diverged(format!(
                "it comes to {ending}, but {} is recorded",
                self.ending
            )));
        }
        Ok(run)
    }
}
