//! The files whose machine code may have to be translated.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use forebode_translate::{Image, Role};

use super::host::{HOST_FOLDERS, is_never_translated, is_runtime};
use crate::Error;

/// Where distributions install separate debug information.
const DEBUG_FOLDER: &str = "/usr/lib/debug";
/// It has what gcc's code calls for wide division and for counting bits.
const SUPPORT: &str = "libgcc_s.so.1";

/// In the order in which they were given or found.
#[derive(Clone, Default, Hash)]
pub(crate) struct MachineCode(Vec<File>);

#[derive(Clone)]
struct File {
    path: PathBuf,
    role: Role,
    /// Those of a linked file are read only if some of it is needed.
    contents: Option<Vec<u8>>,
}

impl Hash for File {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        use std::os::unix::fs::MetadataExt;
        let file = self.path.metadata().ok().filter(|_| self.contents.is_none());
        let identity = file.map(|own| (own.ino(), own.len(), own.ctime(), own.ctime_nsec()));
        (&self.path, self.role, &self.contents, identity).hash(hasher);
    }
}

impl MachineCode {
    pub fn add(&mut self, path: &Path, role: Role, contents: Option<&[u8]>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !is_runtime(&name) && !is_never_translated(&name) {
            self.0.push(File {
                path: path.to_owned(),
                role,
                contents: contents.map(<[u8]>::to_vec),
            });
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.0.iter().any(|file| file.role == role)
    }

    /// The shared libraries, each with the longest chain of needs that leads to it.
    pub fn libraries(&self) -> impl Iterator<Item = (&Path, usize)> {
        self.0.iter().filter_map(|file| match file.role {
            Role::Shared { depth, .. } => Some((file.path.as_path(), depth)),
            _ => None,
        })
    }

    /// Whether it has this file, and can translate it.
    pub fn can_translate(&self, path: &Path) -> Result<bool, Error> {
        let file = self.0.iter().find(|file| file.path == path);
        Ok(file.map(File::image).transpose()?.flatten().is_some())
    }

    /// A library that cannot be translated is left out, so it stops only a run that calls it.
    pub fn images(&self) -> Result<Vec<Image>, Error> {
        let mut places = HOST_FOLDERS.iter().map(|own| Path::new(own).join(SUPPORT));
        let support = places.find(|path| path.is_file());
        let support = support.map(|path| File { path, role: Role::Support, contents: None });
        self.0.iter().chain(&support).filter_map(|file| file.image().transpose()).collect()
    }
}

impl File {
    fn image(&self) -> Result<Option<Image>, Error> {
        let read = self.contents.is_none().then(|| super::read(&self.path)).transpose()?;
        let contents = self.contents.as_deref().or(read.as_deref()).unwrap_or_default();
        let path = self.path.clone();
        let mut image = match Image::parse(&self.path.to_string_lossy(), contents, self.role) {
            Ok(image) => image,
            Err(forebode_translate::Error::Damaged(cause)) => {
                return Err(Error::Damaged { path, cause });
            }
            Err(cause) if matches!(self.role, Role::Executable | Role::Object) => {
                return Err(Error::Untranslatable { path, cause: cause.to_string() });
            }
            Err(cause) => {
                tracing::info!("`{}` cannot be translated: {cause}", path.display());
                return Ok(None);
            }
        };
        let separate = image.debug_file().map(|name| Path::new(DEBUG_FOLDER).join(name));
        if let Some(contents) = separate.and_then(|path| std::fs::read(path).ok())
            && let Err(cause) = image.add_debug_file(&contents)
        {
            tracing::info!("the debug information of `{}` is not used: {cause}", path.display());
        }
        Ok(Some(image))
    }
}
