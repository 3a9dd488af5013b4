//! A loaded program as bytes, to pass between processes and to keep in the user's cache folder.
//!
//! Sources are compiled every time, since their headers may have changed. What is kept is the
//! linking and lowering of the resulting bitcode.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use forebode_engine::Program;

use crate::input::Inputs;
use crate::{Build, Compiler, Error, Library, Loaded, cache};

/// A program that loads faster is not worth a file.
const SLOW: Duration = Duration::from_millis(100);
/// Beyond this, the programs that have gone unused longest are removed.
const MAX_CACHE_BYTES: u64 = 1 << 30;
const EXTENSION: &str = "program";

/// What [`crate::load`] gives, for [`unpack`] in the same build of this crate.
pub fn load_packed(build: &Build, library: &Library) -> Result<Vec<u8>, Error> {
    let inputs = Inputs::read(build)?;
    let path = cache_path(&inputs, build, library);
    if let Some(packed) = path.as_deref().and_then(read) {
        return Ok(packed);
    }
    let begun = Instant::now();
    let Loaded { program, bitcode } = crate::link_and_lower(&inputs, build, library)?;
    let packed = postcard::to_stdvec(&program).map_err(|e| Error::Unsupported(e.to_string()))?;
    let packed = [packed, bitcode].concat();
    if let Some(path) = path.filter(|_| begun.elapsed() > SLOW)
        && let Err(error) = write(&path, &packed)
    {
        tracing::debug!(%error, "cannot cache {}", path.display());
    }
    Ok(packed)
}

/// The program that [`load_packed`] made these bytes of. `None` if they are something else.
pub fn unpack(packed: &[u8]) -> Option<Loaded> {
    let (program, bitcode) = postcard::take_from_bytes::<Program>(packed).ok()?;
    Some(Loaded { program, bitcode: bitcode.to_vec() })
}

/// The running executable stands for the lowering and the model, and the compiler for guest code.
fn cache_path(inputs: &Inputs, build: &Build, library: &Library) -> Option<PathBuf> {
    let identity = |path: &Path| {
        let file = path.metadata().ok()?;
        Some((path.to_owned(), file.len(), file.modified().ok()?))
    };
    let compiler = Compiler::find().ok().and_then(|compiler| identity(compiler.path()));
    let tools = (identity(&std::env::current_exe().ok()?)?, crate::llvm_version(), compiler);
    let options = (&build.invariants, build.is_for_debugger, build.optimises_bitcode);
    let key = cache::key_of((tools, library.guest_code(), inputs, options));
    Some(cache::folder()?.join(format!("{key:016x}.{EXTENSION}")))
}

/// `None` also if the file is damaged.
fn read(path: &Path) -> Option<Vec<u8>> {
    let mut contents = std::fs::read(path).ok()?;
    let (packed, checksum) = contents.split_last_chunk()?;
    (cache::key_of(packed).to_le_bytes() == *checksum).then_some(())?;
    contents.truncate(packed.len());
    _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    Some(contents)
}

fn write(path: &Path, packed: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    cache::store(path, &[packed, &cache::key_of(packed).to_le_bytes()].concat())?;
    evict(folder, MAX_CACHE_BYTES)
}

fn evict(folder: &Path, max_bytes: u64) -> std::io::Result<()> {
    let paths = folder.read_dir()?.flatten().map(|entry| entry.path());
    let mut programs: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
        .filter_map(|path| {
            path.metadata().ok().map(|file| (file.modified().ok(), file.len(), path))
        })
        .collect();
    programs.sort_unstable_by(|a, b| b.cmp(a));
    let mut total = 0;
    for (_, size, path) in programs {
        total += size;
        if total > max_bytes {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.program");
        write(&path, b"contents").unwrap();
        assert_eq!(read(&path).unwrap(), b"contents");
        let stored = std::fs::read(&path).unwrap();
        for damaged in [&stored[..3], &stored[1..], &[b"C", &stored[1..]].concat()] {
            std::fs::write(&path, damaged).unwrap();
            assert_eq!(read(&path), None);
        }
    }

    #[test]
    fn only_the_programs_that_have_gone_unused_longest_are_evicted() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["guest.bc", "used.program", "idle.program", "new.program"]
            .map(|name| folder.path().join(name));
        for (seconds, path) in (1..).zip(&paths) {
            write(path, b"12").unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(path).unwrap().set_modified(time).unwrap();
        }
        read(&paths[1]).unwrap();
        evict(folder.path(), 25).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [true, true, false, true]);
    }
}
