//! What became of the natural run, so that a reader can see whether the program did its work.

use forebode_engine::{Ending, Machine, Observer};
use forebode_posix_model::{Posix, Refusal};
use serde::{Deserialize, Serialize};

const STDERR_LINES: usize = 10;
const STDERR_BYTES: usize = 1000;

/// The natural run of the given input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Decides which of the next two fields is there.
    pub ending: RunEnding,
    /// If it exits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<u8>,
    /// What the violation is, or why the run was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The program's own, `main` included.
    pub threads: usize,
    /// Its last lines.
    pub stderr: String,
    /// What it asked for and was not given, which is the usual reason for an early exit.
    pub refused: Vec<Refused>,
    /// The environment variables that it asked for in vain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unset_variables: Vec<String>,
}

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunEnding {
    /// Also that of a server which only waits any more.
    Exit,
    /// The program fails.
    Violation,
    /// An assumption is false.
    Excluded,
    /// By a limit or something unsupported.
    Cut,
}

/// Something that the program might have had natively, and was not given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refused {
    /// Also says what to do about it.
    pub kind: RefusedKind,
    /// The path or the address.
    pub name: String,
}

/// What was refused, and so what to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefusedKind {
    /// Outside the working directory and the allowed paths.
    Path,
    /// In the folder for evidence.
    HiddenPath,
    /// A device, a pipe, a socket or an unreadable file of the host.
    SpecialFile,
    /// A host name or a network address.
    Address,
    /// Standard input that was piped to forebode, and not given with `--stdin`.
    Stdin,
}

impl Run {
    /// Describes a run that has come as far as it will.
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> Run {
        let (ending, exit_status, detail) = match run.ending() {
            Some(&Ending::Exit(status)) => (RunEnding::Exit, Some(status), None),
            Some(Ending::Violation(own)) => {
                (RunEnding::Violation, None, Some(format!("{}: {}", own.kind, own.detail)))
            }
            Some(Ending::Excluded) => (RunEnding::Excluded, None, None),
            Some(Ending::Unknown { reason, .. }) => (RunEnding::Cut, None, Some(reason.clone())),
            None => (RunEnding::Cut, None, None),
        };
        let variables = run.environment.refusals().filter_map(|refusal| match refusal {
            Refusal::Variable(name) => Some(name.clone()),
            _ => None,
        });
        Run {
            ending,
            exit_status,
            detail,
            threads: run.threads().filter(|&thread| !run.is_agent(thread)).count(),
            stderr: last_lines(&run.output().unfiltered_stderr()),
            refused: run.environment.refusals().filter_map(Refused::of).collect(),
            unset_variables: variables.collect(),
        }
    }

    /// Whether there is reason to doubt that the program did its work.
    pub fn is_suspect(&self) -> bool {
        self.exit_status != Some(0) || self.threads == 1
    }

    /// How it ends, as the predicate of a sentence: "exits with status 2".
    pub fn outcome(&self) -> String {
        let detail = self.detail.as_ref().map_or(String::new(), |detail| format!(" ({detail})"));
        match (self.exit_status, self.ending) {
            (Some(status), _) => format!("exits with status {status}"),
            (_, RunEnding::Violation) => format!("fails{detail}"),
            (_, RunEnding::Excluded) => "makes a false assumption".to_owned(),
            _ => "stops short of its end".to_owned(),
        }
    }
}

impl Refused {
    /// `None` for a variable, which most programs can do without.
    pub fn of(refusal: &Refusal) -> Option<Refused> {
        let (kind, name) = match refusal {
            Refusal::Path(name) => (RefusedKind::Path, name.as_str()),
            Refusal::Hidden(name) => (RefusedKind::HiddenPath, name.as_str()),
            Refusal::Special(name) => (RefusedKind::SpecialFile, name.as_str()),
            Refusal::Address(name) => (RefusedKind::Address, name.as_str()),
            Refusal::Stdin => (RefusedKind::Stdin, "stdin"),
            Refusal::Variable(_) => return None,
        };
        Some(Refused { kind, name: name.to_owned() })
    }
}

impl std::fmt::Display for Refused {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = match self.kind {
            RefusedKind::Path => "allow it with --allow-read",
            RefusedKind::HiddenPath => {
                "it lies in the folder for evidence; choose another with --out"
            }
            RefusedKind::SpecialFile => "it is no readable file; give the program a copy that is",
            RefusedKind::Address => {
                "a run has no network; start that peer in a thread of the program"
            }
            RefusedKind::Stdin => "give it with --stdin",
        };
        write!(out, "`{}` ({reason})", self.name)
    }
}

fn last_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(STDERR_BYTES)..]);
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines[lines.len().saturating_sub(STDERR_LINES)..].concat()
}
