//! What the kinds of waitable descriptor have in common.

use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;
use std::time::Duration;

use super::Network;
use crate::digest_map::DigestMap;
use crate::errno::EINVAL;
use crate::files::flags::{O_CLOEXEC, O_NONBLOCK};
use crate::files::{self, Target};
use crate::posix::Posix;
use crate::table::{Result, require};

/// The bits that `poll` and `epoll` share.
pub(super) mod events {
    pub const IN: u32 = 0x1 | 0x40;
    pub const PRIORITY: u32 = 0x2;
    pub const OUT: u32 = 0x4 | 0x100;
    pub const ERROR: u32 = 0x8;
    pub const HANG_UP: u32 = 0x10;
    pub const INVALID: u32 = 0x20;
    pub const READ_HANG_UP: u32 = 0x2000;
    /// Reported whether or not they are asked for.
    pub const ALWAYS: u32 = ERROR | HANG_UP;
    pub const ALL: u32 = u32::MAX;
}

pub(crate) type SocketId = u32;

/// The numbers index the tables of [`Network`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Channel {
    /// Also an end of a pipe.
    Socket(SocketId),
    Counter(u32),
    Timer(u32),
    Signals(u32),
    Epoll(u32),
    Watcher(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub may_wait: bool,
    pub only_peeks: bool,
    pub raises_sigpipe: bool,
}

impl Mode {
    pub fn of_file(flags: i32) -> Mode {
        Mode { may_wait: flags & O_NONBLOCK == 0, only_peeks: false, raises_sigpipe: true }
    }

    /// How long a call waits, given the socket's own limit.
    pub fn timeout(self, limit: Option<Duration>) -> Option<Duration> {
        if self.may_wait { limit } else { Some(Duration::ZERO) }
    }
}

/// Numbers are reused, so that a loop that opens and closes comes back to the same state.
#[derive(Clone)]
pub(super) struct Table<T>(DigestMap<u32, Arc<T>>);

impl<T: Clone + Hash> Table<T> {
    pub fn add(&mut self, entry: T) -> u32 {
        let id = (0..).zip(self.0.keys()).take_while(|(free, used)| free == *used).count() as u32;
        self.0.insert(id, Arc::new(entry));
        id
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.0.iter().map(|(&id, entry)| (id, entry.as_ref()))
    }

    pub fn ids_where(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<u32> {
        self.iter().filter(|(_, entry)| is_wanted(entry)).map(|(id, _)| id).collect()
    }

    pub fn edit(&mut self, id: u32, change: impl FnOnce(&mut T)) {
        self.0.update(&id, |entry| change(Arc::make_mut(entry)));
    }

    pub fn remove(&mut self, id: u32) -> Option<Arc<T>> {
        self.0.remove(&id)
    }
}

/// An entry lasts as long as a descriptor or another entry refers to it.
impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.0[&id]
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(DigestMap::default())
    }
}

impl<T> Hash for Table<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

/// Gives a descriptor to the channel that `create` makes. `flags` are the caller's, and may only
/// be the two that all these calls share.
pub(super) fn open(
    posix: &mut Posix,
    access: i32,
    flags: i32,
    create: impl FnOnce(&mut Network) -> Channel,
) -> Result<u64> {
    require(flags & !(O_NONBLOCK | O_CLOEXEC) == 0, EINVAL)?;
    let number = files::first_free(posix, 0)?;
    let target = Target::Channel(create(&mut posix.network));
    posix.descriptors.install(number, target, access | flags & O_NONBLOCK);
    posix.descriptors.set_closes_on_exec(number, flags & O_CLOEXEC != 0);
    Ok(number as u64)
}
