//! The parts of the C library that are guest code. Each is compiled on first use, and cached.

use std::io::Write;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;
use crate::compiler::{Compiler, Unit};

const FLAGS: [&str; 4] = ["-O1", "-g0", "-fno-builtin", "-w"];

/// What the environment offers to programs.
#[derive(Clone, Debug)]
pub struct Library {
    pub sources: Vec<LibrarySource>,
    /// Whether a symbol exists. A weak reference to one that does not is null.
    pub provides: fn(&str) -> bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LibrarySource {
    pub name: &'static str,
    pub text: &'static str,
    /// It is linked if the program leaves one of these undefined.
    pub defines: &'static [&'static str],
}

impl LibrarySource {
    pub(crate) fn compile(&self) -> Result<Unit, Error> {
        let compiler = Compiler::find()?;
        let cached = cache_folder().map(|folder| folder.join(self.cache_name(&compiler)));
        let path = PathBuf::from(self.name);
        if let Some(contents) = cached.as_ref().and_then(|path| std::fs::read(path).ok()) {
            return Ok(Unit { path, contents });
        }
        let source = tempfile::Builder::new().suffix(".c").tempfile().and_then(|mut file| {
            file.write_all(self.text.as_bytes())?;
            Ok(file)
        });
        let source =
            source.map_err(|cause| Error::Unreadable { path: std::env::temp_dir(), cause })?;
        let contents = compiler.compile(source.path(), &FLAGS)?;
        if let Some(Err(error)) = cached.map(|path| store(&path, &contents)) {
            tracing::debug!(%error, "cannot cache {}", self.name);
        }
        Ok(Unit { path, contents })
    }

    fn cache_name(&self, compiler: &Compiler) -> String {
        let installed = compiler.path().metadata().and_then(|file| file.modified()).ok();
        let key = format!("{compiler:?} {installed:?} {FLAGS:?} {}", self.text);
        format!("{}.bc", hex::encode(&Sha256::digest(key)[..16]))
    }
}

fn cache_folder() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(base.join("forebode"))
}

/// Others may be reading the cache, so the file appears whole or not at all.
fn store(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
