//! What is known about a file beside its bytes. Owners are fixed, and so are times unless the program
//! sets them, so that they depend on neither the host nor the schedule.

use forebode_engine::Stream;

use super::descriptors::Target;
use super::inode::{Kind, START, Timestamp};
use crate::network::Channel;
use crate::posix::Posix;
use crate::system::USER_ID;

pub(super) const BLOCK_SIZE: u64 = 4096;

pub(super) struct Status {
    device: u64,
    inode: u64,
    links: u64,
    pub mode: u64,
    size: u64,
    times: [Timestamp; 2],
}

impl Status {
    pub fn of(posix: &Posix, target: Target) -> Status {
        let mode = |kind: Kind, permissions: u32| (kind as u64) << 12 | u64::from(permissions);
        let special =
            |inode, mode| Status { device: 2, inode, links: 1, mode, size: 0, times: [START; 2] };
        let (pipe, device) = (mode(Kind::Pipe, 0o600), mode(Kind::Device, 0o666));
        match target {
            Target::Inode(id) => {
                let inode = posix.file_system.inode(id);
                let (links, size) = match inode.is_directory() {
                    true => (2 * inode.names, BLOCK_SIZE),
                    false => (inode.names, inode.len()),
                };
                let mode = mode(inode.kind, inode.permissions);
                Status {
                    device: 1,
                    inode: id.0,
                    links: links.into(),
                    mode,
                    size,
                    times: inode.times,
                }
            }
            Target::Stdin => special(1, pipe),
            Target::Output(stream) => special(2 + u64::from(stream != Stream::Stdout), pipe),
            Target::Null => special(4, device),
            Target::Zero => special(5, device),
            Target::Random => special(6, device),
            Target::Channel(Channel::Socket(id)) => {
                let is_pipe = posix.network.is_pipe(id);
                special(8 + u64::from(id), if is_pipe { pipe } else { mode(Kind::Socket, 0o777) })
            }
            Target::Channel(_) | Target::Memory(_) => special(7, 0o600),
        }
    }

    fn sectors(&self) -> u64 {
        self.size.next_multiple_of(BLOCK_SIZE) / 512
    }

    /// As a `struct stat`.
    pub fn words(&self) -> Vec<u64> {
        let identity = [self.device, self.inode, self.links, self.mode | USER_ID << 32, USER_ID, 0];
        [
            &identity[..],
            &[self.size, BLOCK_SIZE, self.sectors()],
            &[self.times[0], self.times[1], START].concat(),
            &[0; 3],
        ]
        .concat()
    }

    /// As a `struct statx`.
    pub fn extended_words(&self) -> Vec<u64> {
        const BASIC_STATS_AND_BIRTH: u64 = 0xfff;
        let owner = [self.links | USER_ID << 32, USER_ID | self.mode << 32];
        let start = [BASIC_STATS_AND_BIRTH | BLOCK_SIZE << 32, 0, owner[0], owner[1]];
        let sizes = [self.inode, self.size, self.sectors(), 0];
        [
            &start[..],
            &sizes,
            &[self.times[0], START, START, self.times[1]].concat(),
            &[0, self.device << 32],
            &[0; 14],
        ]
        .concat()
    }
}

/// What `/proc` shows in place of a path.
pub(super) fn label_of_nameless(posix: &Posix, target: Target) -> String {
    let Status { inode, mode, .. } = Status::of(posix, target);
    match mode >> 12 {
        kind if kind == Kind::Pipe as u64 => format!("pipe:[{inode}]"),
        kind if kind == Kind::Socket as u64 => format!("socket:[{inode}]"),
        _ => format!("anon_inode:[{inode}]"),
    }
}
