//! The program under analysis, with what must be saved for its traces to replay elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forebode_engine::Program;
use forebode_engine::program::SourceFile;
use md5::Md5;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::file::{failed, write_file};

const SOURCES_EXTENSION: &str = "sources.json";

pub struct Subject {
    program: Arc<Program>,
    bitcode: Vec<u8>,
    hash: String,
    /// By the paths that stack traces show.
    sources: BTreeMap<String, String>,
}

pub(crate) fn hash_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn bitcode_name(hash: &str) -> String {
    format!(
        "forebode-program-{}.bc",
        hash.chars().filter(char::is_ascii_hexdigit).take(16).collect::<String>()
    )
}

fn source_of(file: &SourceFile, allowed: &[PathBuf]) -> Option<String> {
    let path = Path::new(&file.directory).join(&file.path).canonicalize().ok()?;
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
        let sources = own.filter_map(|file| Some((file.path.clone(), source_of(file, &allowed)?)));
        Subject {
            sources: sources.collect(),
            program: Arc::new(program),
            hash: hash_of(&bitcode),
            bitcode,
        }
    }

    /// For a program that was loaded from [`crate::Trace::find_bitcode`]. It has the saved sources.
    pub fn saved(program: Program, path: &Path) -> Result<Subject, Error> {
        let bitcode = std::fs::read(path).map_err(failed("read", path))?;
        let sources = std::fs::read(path.with_extension(SOURCES_EXTENSION)).ok();
        let sources =
            sources.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Ok(Subject { program: Arc::new(program), hash: hash_of(&bitcode), bitcode, sources })
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    pub fn source(&self, file: &str) -> Option<&str> {
        self.sources.get(file).map(String::as_str)
    }

    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    /// The SHA-256 of the linked bitcode.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Saves the bitcode and the sources, for the traces in `folder` and in its subfolders.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let path: PathBuf = folder.join(bitcode_name(&self.hash));
        let sources =
            serde_json::to_vec(&self.sources).map_err(|e| failed("write", &path)(e.into()))?;
        write_file(&path.with_extension(SOURCES_EXTENSION), &sources)?;
        write_file(&path, &self.bitcode)
    }
}
