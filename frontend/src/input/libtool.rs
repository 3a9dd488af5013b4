//! Until it is installed, a program that libtool linked is a script, which runs the real one.

use std::path::{Path, PathBuf};

pub(super) struct Script {
    pub executable: PathBuf,
    /// Where the libraries of the same build are.
    pub library_path: Vec<PathBuf>,
}

impl Script {
    pub fn parse(path: &Path, contents: &[u8]) -> Option<Script> {
        let text = contents.starts_with(b"#!").then(|| String::from_utf8_lossy(contents))?;
        let (_, rest) = text.split_once(" - temporary wrapper script for ")?;
        let executable = path.canonicalize().ok()?.with_file_name(rest.lines().next()?);
        let setting = rest.lines().find_map(|line| line.trim().strip_prefix("LD_LIBRARY_PATH=\""));
        let folders = setting.into_iter().flat_map(|folders| folders.split(':'));
        let library_path = folders.map(PathBuf::from).filter(|path| path.is_absolute()).collect();
        Some(Script { executable, library_path })
    }
}
