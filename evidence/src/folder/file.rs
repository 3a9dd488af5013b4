//! Writes files that appear whole or not at all, however the process ends.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use tempfile::NamedTempFile;

use super::Readers;
use crate::paths::folder_of;

/// Makes the file, unless there is one. Returns whether it now has these contents.
pub(super) fn create(path: &Path, contents: &[u8], readers: Readers) -> io::Result<bool> {
    if path.symlink_metadata().is_err() {
        match Draft::new(path, contents, readers)?.publish(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            other => return other.map(|()| true),
        }
    }
    let has_size = |own: fs::Metadata| own.is_file() && own.len() == contents.len() as u64;
    let is_same = path.symlink_metadata().is_ok_and(has_size)
        && fs::read(path).is_ok_and(|present| present == contents);
    if is_same {
        restrict(&File::open(path)?, readers)?;
    }
    Ok(is_same)
}

/// Makes the file, in the place of any other.
pub(super) fn replace(path: &Path, contents: &[u8], readers: Readers) -> io::Result<()> {
    if create(path, contents, readers)? {
        return Ok(());
    }
    let named = match Draft::new(path, contents, readers)? {
        Draft::Named(file) => file.into_temp_path(),
        Draft::Nameless(file) => tempfile::Builder::new()
            .make_in(folder_of(path), |name| link(&file, name))?
            .into_temp_path(),
    };
    Ok(named.persist(path)?)
}

/// Takes away the permissions that `readers` do not allow.
pub(super) fn restrict(file: &File, readers: Readers) -> io::Result<()> {
    let metadata = file.metadata()?;
    let (present, allowed) = (metadata.mode() & 0o777, readers.mode(metadata.gid()));
    if present & !allowed == 0 {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(present & allowed))
}

/// A file that is not yet in its place.
enum Draft {
    /// It vanishes with the process.
    Nameless(File),
    /// For file systems that have no nameless files, such as NFS. Its name starts with a dot.
    Named(NamedTempFile),
}

impl Draft {
    fn new(path: &Path, contents: &[u8], readers: Readers) -> io::Result<Draft> {
        let (folder, flags) = (folder_of(path), OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC);
        let draft = match rustix::fs::open(folder, flags, Mode::from(0o666)) {
            Ok(file) => Draft::Nameless(file.into()),
            // Others could open this one before it is restricted.
            Err(_) => {
                let mode = if readers == Readers::Everybody { 0o666 } else { 0o600 };
                let permissions = Permissions::from_mode(mode);
                Draft::Named(tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?)
            }
        };
        let mut file = match &draft {
            Draft::Nameless(file) => file,
            Draft::Named(file) => file.as_file(),
        };
        restrict(file, readers)?;
        file.write_all(contents)?;
        Ok(draft)
    }

    /// Fails if the name is taken.
    fn publish(self, path: &Path) -> io::Result<()> {
        match self {
            Draft::Nameless(file) => link(&file, path),
            Draft::Named(file) => Ok(file.persist_noclobber(path).map(drop)?),
        }
    }
}

fn link(file: &File, path: &Path) -> io::Result<()> {
    let own = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}
