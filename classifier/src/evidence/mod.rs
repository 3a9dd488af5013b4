//! Traces on disk, and the programs that they belong to. `docs/formats.md` describes both.

mod aftermath;
mod playback;
mod stored;
mod subject;
mod text;
mod timeline;
mod trace;

use std::io::Write;
use std::path::Path;

pub(crate) use aftermath::Aftermath;
#[doc(hidden)]
pub use playback::Playback;
pub use subject::Subject;
pub use timeline::{Event, EventKind, Replay};
pub use trace::Trace;
pub(crate) use trace::{Plain, Poised};

use crate::Error;

fn failed<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(std::io::Error) -> Error + 'a {
    move |cause| Error::File { action, path: path.to_owned(), cause }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file appears whole or not at all.
fn write_file(path: &Path, contents: &[u8]) -> Result<(), Error> {
    use std::os::unix::fs::PermissionsExt;
    let write = || {
        std::fs::create_dir_all(folder_of(path))?;
        let permissions = std::fs::Permissions::from_mode(0o666);
        let mut file =
            tempfile::Builder::new().permissions(permissions).tempfile_in(folder_of(path))?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(failed("write", path))
}
