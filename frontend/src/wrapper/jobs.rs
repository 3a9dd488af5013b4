//! The jobs that clang's driver lists for `-###`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

pub(super) struct Plan {
    pub jobs: Vec<Job>,
    /// The driver's own diagnostics.
    pub warnings: Vec<u8>,
    /// All that it printed, which is also what `-v` prints.
    pub listing: Vec<u8>,
}

/// A program and its arguments. A compilation ends in `-o OUTPUT -x LANGUAGE INPUT`.
pub(super) struct Job(Vec<OsString>);

impl Plan {
    /// `None` if it reports an error, which older drivers do without failing.
    pub fn parse(listing: Vec<u8>) -> Option<Plan> {
        let (mut jobs, mut warnings) = (Vec::new(), Vec::new());
        let mut rest = listing.as_slice();
        while !rest.is_empty() {
            let words: Vec<OsString> = std::iter::from_fn(|| quoted_word(&mut rest)).collect();
            let line = rest.split_inclusive(|&byte| byte == b'\n').next()?;
            rest = &rest[line.len()..];
            let text = String::from_utf8_lossy(line);
            if !words.is_empty() {
                jobs.push(Job(words));
            } else if text.contains("error: ") {
                return None;
            } else if text.contains("warning: ") || text.contains("note: ") {
                warnings.extend(line);
            }
        }
        Some(Plan { jobs, warnings, listing })
    }

    /// Assembly counts only on its way to an assembler: with `-S` it is for people to read.
    pub fn generates_code(&self, index: usize) -> bool {
        let job = &self.jobs[index];
        let is_assembled = || {
            let reads = |later: &Job| job.output().is_some_and(|output| later.has(output));
            self.jobs[index + 1..].iter().any(reads)
        };
        job.is_compilation() && (job.has("-emit-obj") || job.has("-S") && is_assembled())
    }
}

/// Takes ` "a \"word\""` off the front.
fn quoted_word(rest: &mut &[u8]) -> Option<OsString> {
    let mut bytes = rest.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *rest = bytes.as_slice();
    Some(OsString::from_vec(word))
}

impl Job {
    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.0.iter().any(|own| own == word.as_ref())
    }

    fn is_compilation(&self) -> bool {
        matches!(self.0.as_slice(), [_, mode, .., x, _, _] if mode == "-cc1" && x == "-x")
    }

    pub fn output(&self) -> Option<&Path> {
        self.0.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }

    /// The first half of a compilation. Of two `-o`, the last counts.
    pub fn to_bitcode(&self, bitcode: &Path) -> Command {
        let arguments = self.0[1..].iter().filter(|word| !is_embedding(word)).map(|word| {
            if word == "-emit-obj" || word == "-S" { OsStr::new("-emit-llvm-bc") } else { word }
        });
        let mut command = Command::new(&self.0[0]);
        command.args(arguments).args([crate::compiler::MARK_SCOPES, "-o"]).arg(bitcode);
        command
    }

    /// The second half, which optimises no further.
    pub fn generating_from(&self, bitcode: &Path) -> Command {
        let options = &self.0[1..self.0.len() - 3];
        let mut command = Command::new(&self.0[0]);
        command.args(options.iter().filter(|word| *word != "-v" && !is_embedding(word)));
        command.args(["-disable-llvm-passes", "-fembed-bitcode=bitcode", "-x", "ir"]).arg(bitcode);
        command
    }
}

fn is_embedding(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-fembed-bitcode")
}
