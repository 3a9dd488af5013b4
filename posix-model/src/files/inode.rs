//! A file, apart from its names.

use super::contents::Contents;

/// It derives from the path that the file first had, and so not from the schedule or the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InodeId(pub u64);

impl InodeId {
    /// The standard input, where that is a file. No path gives so high a number.
    pub(super) const STDIN: InodeId = InodeId(1 << 33);

    /// FNV-1a, which unlike a fingerprint is the same in every build.
    pub(super) fn for_path(path: &str) -> InodeId {
        let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        InodeId(u64::from(path.bytes().fold(0x811c_9dc5, mix)) + 1)
    }
}

/// Numbered as in `d_type`, and in the top four bits of `st_mode`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Pipe = 1,
    Device = 2,
    Directory = 4,
    File = 8,
    /// Its contents are the path that it leads to.
    Link = 10,
    Socket = 12,
}

/// Seconds and nanoseconds.
pub(super) type Timestamp = [u64; 2];

/// To files it is always this time, so that theirs depend on neither the host nor the schedule.
pub(super) const START: Timestamp = [crate::time::Clock::Real.start().as_secs(), 0];

#[derive(Clone, Hash)]
pub(super) struct Inode {
    pub kind: Kind,
    pub contents: Contents,
    pub permissions: u32,
    /// Of its last access and its last change.
    pub times: [Timestamp; 2],
    /// How many names it has.
    pub names: u32,
    /// Whether the host has it as it is, under the name that it has.
    pub is_original: bool,
}

impl Inode {
    pub fn new(kind: Kind, permissions: u32) -> Inode {
        Inode {
            kind,
            contents: Contents::default(),
            permissions,
            times: [START; 2],
            names: 1,
            is_original: false,
        }
    }

    pub fn host_file(contents: Contents) -> Inode {
        Inode { contents, is_original: true, ..Inode::new(Kind::File, 0o644) }
    }

    pub fn host_directory() -> Inode {
        Inode { is_original: true, ..Inode::new(Kind::Directory, 0o755) }
    }

    /// As `st_mode`.
    pub fn mode(&self) -> u32 {
        (self.kind as u32) << 12 | self.permissions
    }

    pub fn is_directory(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn len(&self) -> u64 {
        self.contents.len()
    }
}
