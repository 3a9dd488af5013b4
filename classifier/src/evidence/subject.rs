//! The program under analysis, with what must be saved for its traces to replay elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use forebode_engine::Program;
use sha2::{Digest, Sha256};

use super::{failed, write_file};
use crate::Error;

const SOURCES_EXTENSION: &str = "sources.json";

pub struct Subject {
    program: Arc<Program>,
    bitcode: Vec<u8>,
    hash: String,
    /// By the paths that stack traces show.
    sources: BTreeMap<String, String>,
}

pub(super) fn hash_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(super) fn bitcode_name(hash: &str) -> String {
    format!(
        "forebode-program-{}.bc",
        hash.chars().filter(char::is_ascii_hexdigit).take(16).collect::<String>()
    )
}

impl Subject {
    /// Reads the sources that the debug information names, where they still exist.
    pub fn new(program: Program, bitcode: Vec<u8>) -> Subject {
        let sources =
            program.debug.files.iter().filter(|file| !file.is_library).filter_map(|file| {
                let path = Path::new(&file.directory).join(&file.path);
                let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
                // To a compiler, a carriage return ends a line even on its own.
                let text = String::from_utf8(bytes)
                    .unwrap_or_else(|e| String::from_utf8_lossy(e.as_bytes()).into());
                let text = if text.contains('\r') {
                    text.replace("\r\n", "\n").replace('\r', "\n")
                } else {
                    text
                };
                Some((file.path.clone(), text))
            });
        Subject {
            sources: sources.collect(),
            program: Arc::new(program),
            hash: hash_of(&bitcode),
            bitcode,
        }
    }

    /// For a program that was loaded from [`super::Trace::find_bitcode`]. It has the saved sources.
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
