//! How a run ends, as its trace says it.

use forebode_engine::{Ending, Machine, Observer, ViolationKind};
use forebode_posix_model::Posix;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum RecordedEnding {
    Exit {
        status: u8,
        /// A SHA-256 over the streams and the written files. It is unknown if some output was
        /// ignored, and there was no time to make the run again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output: Option<String>,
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
    /// As a new trace has it.
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> RecordedEnding {
        RecordedEnding::in_version(run, u32::MAX)
    }

    /// As a trace of this version has it. The first two hold their files whole, so their hash
    /// covers the bytes of a written file that the run did not read.
    pub fn in_version<O: Observer>(run: &Machine<Posix, O>, version: u32) -> RecordedEnding {
        match run.ending() {
            Some(&Ending::Exit(status)) => {
                let output = run.output().is_whole().then(|| hash_of_output(run, version > 2));
                RecordedEnding::Exit { status, output }
            }
            Some(Ending::Violation(violation)) => {
                RecordedEnding::Violation { violation: violation.kind }
            }
            Some(Ending::Excluded) => RecordedEnding::Excluded,
            Some(Ending::Unknown { .. }) | None => RecordedEnding::Cut,
        }
    }

    /// Fails unless a replay, which has `come_to` this, bears it out.
    pub fn confirm(&self, come_to: &RecordedEnding) -> Result<(), crate::Error> {
        match (self, come_to) {
            (Self::Exit { status, output: None }, Self::Exit { status: own, .. })
                if status == own =>
            {
                Ok(())
            }
            _ if self == come_to => Ok(()),
            _ => Err(crate::Error::Diverged(format!(
                "it comes to {come_to}, but {self} is recorded"
            ))),
        }
    }
}

fn hash_of_output<O: Observer>(run: &Machine<Posix, O>, blanks_unread: bool) -> String {
    let mut files = run.environment.written_files(run.memory());
    if blanks_unread {
        run.environment.blank_unread(&mut files);
    }
    let streams =
        run.output().streams().map(|stream| (stream.to_string(), Some(run.output().bytes(stream))));
    let mut hasher = Sha256::new();
    for (name, bytes) in streams.chain(files) {
        let length = bytes.as_ref().map_or(-1, |bytes| bytes.len() as i64);
        hasher.update(format!("{name}\0{length}\0"));
        hasher.update(bytes.unwrap_or_default());
    }
    hex::encode(hasher.finalize())
}

impl std::fmt::Display for RecordedEnding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit { status, output: Some(output) } => {
                write!(out, "exit status {status} with output {output:.8}")
            }
            Self::Exit { status, output: None } => write!(out, "exit status {status}"),
            Self::Violation { violation } => write!(out, "{violation}"),
            Self::Excluded => write!(out, "a false assumption"),
            Self::Cut => write!(out, "no end"),
        }
    }
}
