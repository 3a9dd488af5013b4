//! Who may read a file, so that evidence is open to nobody who could not read what is in it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const READ: u32 = 0o4;
const SEARCH: u32 = 0o1;

/// Besides us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readers {
    Nobody,
    Group(u32),
    Everybody,
}

impl Readers {
    /// Those of `origin`, for a copy of it in the existing folder `destination`. The folders that
    /// hold both guard both alike, so they do not count. If in doubt, it is nobody.
    pub fn of(origin: &Path, destination: &Path) -> Readers {
        let find = || {
            let (origin, destination) = (origin.canonicalize()?, destination.canonicalize()?);
            let folders = origin.ancestors().skip(1).filter(|own| !destination.starts_with(own));
            let mut needs = folders.map(|folder| (folder, SEARCH)).chain([(&*origin, READ)]);
            needs.try_fold(Readers::Everybody, |readers, (path, right)| {
                std::io::Result::Ok(readers.and(Readers::with(right, path, &path.metadata()?)))
            })
        };
        find().unwrap_or(Readers::Nobody)
    }

    fn with(right: u32, path: &Path, metadata: &Metadata) -> Readers {
        // An access list can shut out anybody whom the mode lets in.
        let has_list =
            rustix::fs::getxattr(path, "system.posix_acl_access", &mut [0u8; 0][..]).is_ok();
        match [right << 3, right].map(|bit| metadata.mode() & bit != 0) {
            [true, true] if !has_list => Readers::Everybody,
            [true, false] if !has_list => Readers::Group(metadata.gid()),
            _ => Readers::Nobody,
        }
    }

    /// Those who are among both.
    pub fn and(self, other: Readers) -> Readers {
        match (self, other) {
            (Readers::Everybody, either) | (either, Readers::Everybody) => either,
            _ if self == other => self,
            _ => Readers::Nobody,
        }
    }

    /// The most permissions that a file of this group may have.
    pub fn mode(self, group: u32) -> u32 {
        match self {
            Readers::Everybody => 0o666,
            Readers::Group(own) if own == group => 0o660,
            _ => 0o600,
        }
    }
}
