//! Keeps compiled guest code between runs, in the user's cache folder.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::compiler::Compiler;
use crate::{Error, bitstream};

/// The bitcode that one compiler makes of one recipe.
pub(crate) struct Entry {
    /// `None` if the user has no cache folder.
    path: Option<PathBuf>,
}

struct Key(Sha256);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

pub(crate) fn key_of(value: impl Hash) -> u64 {
    let mut key = Key(Sha256::new());
    value.hash(&mut key);
    key.finish()
}

impl Entry {
    /// `recipe` is all that the bitcode depends on, besides the compiler.
    pub fn new(name: &str, compiler: &Compiler, recipe: impl Hash) -> Entry {
        let installed = compiler.path().metadata().and_then(|file| file.modified()).ok();
        let versions = (env!("CARGO_PKG_VERSION"), crate::llvm_version());
        let key = key_of((versions, compiler.path(), installed, recipe));
        Entry { path: folder().map(|folder| folder.join(format!("{name}-{key:016x}.bc"))) }
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        std::fs::read(self.path.as_ref()?).ok().filter(|contents| bitstream::is_bitcode(contents))
    }

    /// Processes that want the same entry wait for the first. A cache that cannot be written only
    /// costs time.
    pub fn read_or(&self, make: impl FnOnce() -> Result<Vec<u8>, Error>) -> Result<Vec<u8>, Error> {
        let Some(path) = &self.path else { return make() };
        if let Some(contents) = self.read() {
            return Ok(contents);
        }
        let lock_path = path.with_extension("lock");
        let _lock = lock(&lock_path);
        let contents = match self.read() {
            Some(contents) => Ok(contents),
            None => make().inspect(|contents| {
                if let Err(error) = store(path, contents) {
                    tracing::debug!(%error, "cannot cache {}", path.display());
                }
            }),
        };
        _ = std::fs::remove_file(lock_path);
        contents
    }
}

pub(crate) fn folder() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(base.join("forebode"))
}

fn lock(path: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

/// Others may be reading the cache, so the file appears whole or not at all.
pub(crate) fn store(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
