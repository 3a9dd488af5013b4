//! The program under analysis, with what must be saved for its traces to replay elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use forebode_engine::program::SourceFile;
use forebode_engine::{Program, Stretches};
use md5::Md5;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::error::failed;

pub(crate) const PROGRAM_PREFIX: &str = "forebode-program-";
pub(crate) const SOURCES_EXTENSION: &str = "sources.json";

/// A lowered program together with its bitcode and its sources. Every analysis and replay takes
/// one.
pub struct Subject {
    program: Arc<Program>,
    bitcode: Vec<u8>,
    hash: String,
    optimised: OnceLock<Box<Subject>>,
    /// By the paths that stack traces show.
    sources: BTreeMap<String, String>,
    /// The host's files that it was made from.
    origins: Vec<PathBuf>,
    /// What an analysis has computed, so that the replays of its evidence need not again.
    stretches: Mutex<Option<Stretches>>,
}

pub(crate) fn hash_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn bitcode_name(hash: &str) -> String {
    format!(
        "{PROGRAM_PREFIX}{}.bc",
        hash.chars().filter(char::is_ascii_hexdigit).take(16).collect::<String>()
    )
}

fn path_of(file: &SourceFile) -> PathBuf {
    Path::new(&file.directory).join(&file.path)
}

fn source_of(file: &SourceFile, allowed: &[PathBuf]) -> Option<String> {
    let path = path_of(file).canonicalize().ok()?;
    let is_allowed = allowed.iter().any(|own| path.starts_with(own));
    let may_be_it = path.is_file() && (is_allowed || !file.checksum.is_empty());
    let bytes = may_be_it.then(|| std::fs::read(path).ok())??;
    let is_it = is_allowed
        || file.checksum == hex::encode(Md5::digest(&bytes))
        || file.checksum == hash_of(&bytes);
    // To a compiler, a carriage return ends a line even on its own.
    is_it.then(|| String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

impl Subject {
    /// Reads the sources that the debug information names, where they still exist.
    pub fn new(program: Program, bitcode: Vec<u8>) -> Subject {
        Subject::confined(program, bitcode, &["/".into()])
    }

    /// The same for a program that may lie about its sources: a file that is not below one of the
    /// `allowed` paths is taken only if the debug information has its checksum.
    pub fn confined(program: Program, bitcode: Vec<u8>, allowed: &[PathBuf]) -> Subject {
        let allowed: Vec<PathBuf> = allowed.iter().flat_map(|path| path.canonicalize()).collect();
        let own = program.debug.files.iter().filter(|file| !file.is_library);
        let found = own.filter_map(|file| {
            Some(((file.path.clone(), source_of(file, &allowed)?), path_of(file)))
        });
        let (sources, origins) = found.unzip();
        let (program, hash, stretches) = (Arc::new(program), hash_of(&bitcode), Mutex::default());
        Subject { sources, origins, program, hash, bitcode, stretches, optimised: OnceLock::new() }
    }

    /// From now on, replays skip the stretches that are known.
    pub fn remember(&self, stretches: Stretches) {
        *self.stretches.lock().unwrap_or_else(PoisonError::into_inner) = Some(stretches);
    }

    /// Lends a copy of those, if there are any, and keeps what it learns.
    pub(crate) fn with_stretches<T>(&self, replay: impl FnOnce(Option<&mut Stretches>) -> T) -> T {
        let known = || self.stretches.lock().unwrap_or_else(PoisonError::into_inner);
        let mut own = known().as_ref().map(Stretches::branch);
        let result = replay(own.as_mut());
        known().as_mut().zip(own).into_iter().for_each(|(known, own)| known.absorb(own));
        result
    }

    /// Notes the files that the program was built from, besides its sources. Its saved copy is
    /// open only to those who can read them all.
    pub fn built_from(mut self, inputs: &[PathBuf]) -> Subject {
        self.origins.extend_from_slice(inputs);
        self
    }

    /// For a program that was loaded from [`crate::Trace::find_bitcode`]. It has the saved sources.
    pub fn saved(program: Program, path: &Path) -> Result<Subject, Error> {
        let bitcode = std::fs::read(path).map_err(failed("read", path))?;
        let beside = path.with_extension(SOURCES_EXTENSION);
        let sources = Subject::sources_in(&beside);
        let origins =
            [path.to_owned()].into_iter().chain(beside.exists().then_some(beside)).collect();
        Ok(Subject {
            optimised: OnceLock::new(),
            stretches: Mutex::default(),
            program: Arc::new(program),
            hash: hash_of(&bitcode),
            bitcode,
            sources,
            origins,
        })
    }

    /// None if the file is missing or damaged, since a replay can do without them.
    pub(crate) fn sources_in(path: &Path) -> BTreeMap<String, String> {
        let json = std::fs::read(path).ok();
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    #[doc(hidden)]
    pub fn sources(&self) -> &BTreeMap<String, String> {
        &self.sources
    }

    pub(crate) fn origins(&self) -> &[PathBuf] {
        &self.origins
    }

    /// The bytecode, which all runs share.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The text of a file, by the path that stack traces show, with `\n` for its line ends.
    pub fn source(&self, file: &str) -> Option<&str> {
        self.sources.get(file).map(String::as_str)
    }

    /// Keeps the optimised build, for the evidence in this program's reports that is about that.
    #[doc(hidden)]
    pub fn adopt_optimised(&self, optimised: Subject) {
        self.optimised.get_or_init(|| Box::new(optimised));
    }

    /// The build that has this hash, or else this one.
    pub(crate) fn build_with(&self, hash: &str) -> &Subject {
        self.optimised.get().map(|own| &**own).filter(|own| own.hash == hash).unwrap_or(self)
    }

    /// The linked module. Loading it again gives the same steps, so traces can be kept beside it.
    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    /// The SHA-256 of the linked bitcode.
    pub fn hash(&self) -> &str {
        &self.hash
    }
}
