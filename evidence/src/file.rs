//! Writing files.

use std::io::Write;
use std::path::Path;

use crate::Error;

pub(crate) fn failed<'a>(
    action: &'static str,
    path: &'a Path,
) -> impl FnOnce(std::io::Error) -> Error + 'a {
    move |cause| Error::File { action, path: path.to_owned(), cause }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file appears whole or not at all.
pub(crate) fn write_file(path: &Path, contents: &[u8]) -> Result<(), Error> {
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
