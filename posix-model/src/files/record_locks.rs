//! The record locks of `fcntl` and `lockf`. They belong to a process, so they keep out only others.

use std::ops::Range;
use std::sync::Arc;

use forebode_engine::{Call, SyncEvent, SyncKey, Wait, WaitKey, fingerprint_of};

use super::descriptors::Target;
use super::inode::InodeId;
use crate::call_ext::CallExt;
use crate::errno::{EACCES, EAGAIN, EINVAL};
use crate::family::ProcessId;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[ordered("lockf lockf64", lockf)];

const RELEASED: WaitKey = WaitKey::Channel(u64::MAX - 3);
const F_RDLCK: u64 = 0;
const F_WRLCK: u64 = 1;
const F_UNLCK: u64 = 2;
const SEEK_CUR: u64 = 1;
/// Offsets into a `struct flock`.
const WHENCE: u64 = 2;
const START: u64 = 8;
const LENGTH: u64 = 16;
const OWNER: u64 = 24;

/// Those of one process never overlap.
#[derive(Clone, Default, Hash)]
pub(super) struct RecordLocks(Arc<Vec<Lock>>);

#[derive(Clone, Hash)]
struct Lock {
    file: InodeId,
    owner: ProcessId,
    bytes: Range<u64>,
    kind: u64,
}

impl RecordLocks {
    fn in_the_way_of(&self, wanted: &Lock) -> Option<&Lock> {
        self.0.iter().find(|held| {
            let overlaps =
                held.bytes.start < wanted.bytes.end && wanted.bytes.start < held.bytes.end;
            let excludes = wanted.kind != F_UNLCK && [held.kind, wanted.kind].contains(&F_WRLCK);
            held.file == wanted.file && held.owner != wanted.owner && overlaps && excludes
        })
    }

    /// It replaces whatever its owner had on those bytes.
    fn set(&mut self, new: Lock) {
        let remains = self.0.iter().flat_map(|held| {
            let Range { start, end } = held.bytes;
            let parts = match (held.file, held.owner) == (new.file, new.owner) {
                true => [start..end.min(new.bytes.start), start.max(new.bytes.end)..end],
                false => [start..end, 0..0],
            };
            parts.into_iter().map(|bytes| Lock { bytes, ..*held })
        });
        let all = remains.chain([new.clone()]);
        self.0 = Arc::new(all.filter(|own| own.kind != F_UNLCK && !own.bytes.is_empty()).collect());
    }
}

/// What a process did before it gave up a lock comes before other processes' later locks.
fn key(file: InodeId, owner: ProcessId) -> SyncKey {
    SyncKey(1 << 61 | fingerprint_of((file, owner)) >> 3, 0)
}

/// `None` if the descriptor is no file. A `length` of zero reaches to any end.
fn describe(
    posix: &Posix,
    number: i32,
    kind: u64,
    [whence, start, length]: [u64; 3],
) -> Result<Option<Lock>> {
    let open = posix.descriptors.get(number)?;
    require(kind <= F_UNLCK, EINVAL)?;
    let Target::Inode(file) = open.target else { return Ok(None) };
    let bases = [0, open.offset, posix.file_system.inode(file).contents.len()];
    let start = bases.get(whence as usize).and_then(|base| base.checked_add_signed(start as i64));
    let start = start.ok_or(EINVAL)?;
    let other = if length == 0 { Some(u64::MAX) } else { start.checked_add_signed(length as i64) };
    let other = other.ok_or(EINVAL)?;
    Ok(Some(Lock {
        file,
        owner: posix.process.id,
        bytes: start.min(other)..start.max(other),
        kind,
    }))
}

fn read(posix: &Posix, call: &mut Call<'_>, number: i32, address: u64) -> Result<Option<Lock>> {
    let mut field = |offset, size| call.load_word(address.wrapping_add(offset), size);
    describe(posix, number, field(0, 2)?, [field(WHENCE, 2)?, field(START, 8)?, field(LENGTH, 8)?])
}

/// `F_GETLK`.
pub(super) fn test(posix: &Posix, call: &mut Call<'_>, number: i32, address: u64) -> Outcome {
    let wanted = if posix.family.has_others() { read(posix, call, number, address)? } else { None };
    let held = wanted.and_then(|wanted| posix.file_system.record_locks.in_the_way_of(&wanted));
    call.store(address, 2, &held.map_or(F_UNLCK, |held| held.kind).into())?;
    if let Some(Lock { owner, bytes, .. }) = held {
        let length = if bytes.end == u64::MAX { 0 } else { bytes.end - bytes.start };
        call.store(address + WHENCE, 2, &0.into())?;
        call.store_words(address + START, &[bytes.start, length])?;
        call.store(address + OWNER, 4, &owner.0.into())?;
    }
    returns(0)
}

/// `F_SETLK`, or `F_SETLKW` if it `waits`.
pub(super) fn set(
    posix: &mut Posix,
    call: &mut Call<'_>,
    number: i32,
    address: u64,
    waits: bool,
) -> Outcome {
    read(posix, call, number, address)?.map_or(returns(0), |lock| take(posix, call, lock, waits))
}

fn take(posix: &mut Posix, call: &mut Call<'_>, lock: Lock, waits: bool) -> Outcome {
    if posix.file_system.record_locks.in_the_way_of(&lock).is_some() {
        require(waits, EAGAIN)?;
        return Err(Stop::Wait(Wait { key: RELEASED, deadline: None }));
    }
    if posix.family.has_others() {
        let others = posix.family.ids().map(|own| own.0).filter(|&other| other != lock.owner);
        others.for_each(|other| call.synchronise(SyncEvent::Acquire(key(lock.file, other))));
        call.synchronise(SyncEvent::Release(key(lock.file, lock.owner)));
        call.wake(RELEASED);
    }
    posix.file_system.record_locks.set(lock);
    returns(0)
}

/// Closing any descriptor of a file gives up all of the process's locks on it.
pub(super) fn release(posix: &mut Posix, call: &mut Call<'_>, file: InodeId) -> Result<()> {
    let all = Lock { file, owner: posix.process.id, bytes: 0..u64::MAX, kind: F_UNLCK };
    let mut held = posix.file_system.record_locks.0.iter();
    match held.any(|own| (own.file, own.owner) == (file, all.owner)) {
        true => take(posix, call, all, false).map(drop),
        false => Ok(()),
    }
}

fn lockf(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const F_ULOCK: i32 = 0;
    const F_LOCK: i32 = 1;
    const F_TEST: i32 = 3;
    let (number, command, length) = (call.int(0), call.int(1), call.word(2));
    require((F_ULOCK..=F_TEST).contains(&command), EINVAL)?;
    let kind = match command {
        F_ULOCK => F_UNLCK,
        F_TEST => F_RDLCK,
        _ => F_WRLCK,
    };
    let Some(lock) = describe(posix, number, kind, [SEEK_CUR, 0, length])? else {
        return returns(0);
    };
    if command == F_TEST {
        let is_free = posix.file_system.record_locks.in_the_way_of(&lock).is_none();
        return require(is_free, EACCES).and(returns(0));
    }
    take(posix, call, lock, command == F_LOCK)
}
