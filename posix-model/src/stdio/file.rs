//! The `FILE` object: its flags, its descriptor and its lock.
//!
//! The flags are where glibc has them, because its headers read them inline. The buffer pointers
//! stay null, which sends the inline `getc` and `putc` to `__uflow` and `__overflow`.

use forebode_engine::{AccessKind, Call, Fault, Reply, SyncEvent, SyncKey, Wait, WaitKey};

use crate::call_ext::CallExt;
use crate::errno::EBADF;
use crate::files::flags::{O_ACCMODE, O_RDONLY, O_WRONLY};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, require, returns};
use crate::threads::owner_id;

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("feof feof_unlocked", |_, call| test(call, Flag::AtEnd)),
    ordered("ferror ferror_unlocked", |_, call| test(call, Flag::HasFailed)),
    ordered("clearerr clearerr_unlocked", clearerr),
    ordered("fileno fileno_unlocked", fileno),
    ordered("flockfile", lock),
    ordered("ftrylockfile", |posix, call| match lock(posix, call) {
        Err(Stop::Wait(_)) => returns(1),
        outcome => outcome,
    }),
    ordered("funlockfile", unlock),
];

const SIZE: usize = 216;
/// The address and the size of a buffer that the program has given it.
const BUFFER: u64 = 56;
const BUFFER_SIZE: u64 = 64;
const DESCRIPTOR: u64 = 112;
const LOCK_OWNER: u64 = 136;
const LOCK_DEPTH: u64 = 140;
/// The thread whose call has found the end of the buffer, with no lock, and is yet to write there.
const WRITER: u64 = 144;
/// The same for a call that has found the next bytes, and is yet to take them.
const READER: u64 = 148;
/// The phase of those calls.
const HAS_FOUND_PLACE: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
pub(super) enum Flag {
    Unbuffered = 0x2,
    CannotRead = 0x4,
    CannotWrite = 0x8,
    AtEnd = 0x10,
    HasFailed = 0x20,
    LineBuffered = 0x200,
}

/// A stream that no other thread has locked.
#[derive(Clone, Copy)]
pub(crate) struct File {
    pub(super) address: u64,
}

pub(crate) fn create_standard_streams(call: &mut Call<'_>) -> Result<[u64; 3], Fault> {
    let mut create =
        |descriptor, flags| File::create(call, descriptor, flags).map(|file| file.address);
    let streams = [create(0, O_RDONLY)?, create(1, O_WRONLY)?, create(2, O_WRONLY)?];
    call.poke_word(streams[2], 4, Flag::CannotRead as u64 | Flag::Unbuffered as u64)?;
    Ok(streams)
}

impl File {
    pub(super) fn create(call: &mut Call<'_>, descriptor: i32, flags: i32) -> Result<File, Fault> {
        let file = File { address: call.library_object(&vec![0; SIZE].into())? };
        file.attach(call, descriptor, flags)?;
        Ok(file)
    }

    /// Starts afresh with a descriptor, and the access that these flags of `open` give.
    pub(super) fn attach(
        self,
        call: &mut Call<'_>,
        descriptor: i32,
        flags: i32,
    ) -> Result<(), Fault> {
        let forbidden = match flags & O_ACCMODE {
            O_RDONLY => Flag::CannotWrite as u64,
            O_WRONLY => Flag::CannotRead as u64,
            _ => 0,
        };
        call.poke_word(self.address, 4, forbidden)?;
        self.give_buffer(call, 0, 0)?;
        call.poke_word(self.address + DESCRIPTOR, 4, descriptor as u64)
    }

    /// A null one leaves the buffer to the library.
    pub(super) fn give_buffer(
        self,
        call: &mut Call<'_>,
        base: u64,
        size: u64,
    ) -> Result<(), Fault> {
        call.poke_word(self.address + BUFFER, 8, if size == 0 { 0 } else { base })?;
        call.poke_word(self.address + BUFFER_SIZE, 8, size)
    }

    /// Its address and its size, which is not zero.
    pub(super) fn given_buffer(self, call: &Call<'_>) -> Result<Option<(u64, u64)>> {
        let base @ 1.. = call.peek_word(self.address + BUFFER, 8)? else { return Ok(None) };
        Ok(Some((base, call.peek_word(self.address + BUFFER_SIZE, 8)?.max(1))))
    }

    pub fn argument(call: &mut Call<'_>, index: usize) -> Result<File> {
        let address = call.word(index);
        File::at(call, address)
    }

    pub(super) fn stdin(posix: &Posix, call: &mut Call<'_>) -> Result<File> {
        File::standard(posix, call, 0)
    }

    pub fn stdout(posix: &Posix, call: &mut Call<'_>) -> Result<File> {
        File::standard(posix, call, 1)
    }

    pub(super) fn stderr(posix: &Posix, call: &mut Call<'_>) -> Result<File> {
        File::standard(posix, call, 2)
    }

    /// A program that imports the variable may have assigned another stream to it.
    fn standard(posix: &Posix, call: &mut Call<'_>, descriptor: usize) -> Result<File> {
        let address = call.load_word(posix.process.stream_variables[descriptor], 8)?;
        File::at(call, address)
    }

    /// Using a stream races with closing it, and with a call that takes no lock.
    fn at(call: &mut Call<'_>, address: u64) -> Result<File> {
        call.touch(AccessKind::AtomicRead, address, 1)?;
        let owner = call.peek_word(address + LOCK_OWNER, 4)?;
        if owner != 0 && owner != owner_id(call) {
            return Err(Stop::Wait(Wait { key: WaitKey::Object(address), deadline: None }));
        }
        Ok(File { address })
    }

    /// For a call that takes no lock. It races with every other, unless its caller has the lock.
    pub(super) fn unlocked(self, call: &mut Call<'_>) -> Result<File> {
        if call.peek_word(self.address + LOCK_OWNER, 4)? == 0 {
            call.touch(AccessKind::Write, self.address, 1)?;
        }
        Ok(self)
    }

    /// Does a `write` that takes no lock. It has two steps, and another write can come between them.
    /// Both then use one place in the buffer, so the bytes of one are lost: its `write` gets `None`.
    pub(super) fn write_unlocked(
        self,
        posix: &mut Posix,
        call: &mut Call<'_>,
        write: impl FnOnce(&mut Posix, Option<File>, &mut Call<'_>) -> Outcome,
    ) -> Outcome {
        if self.finds_place(posix, call, WRITER)? {
            return Ok(Reply::Continue);
        }
        let mut is_overtaken = false;
        if call.phase() == HAS_FOUND_PLACE {
            is_overtaken = call.peek_word(self.address + WRITER, 4)? != owner_id(call);
            call.remember(0, 0);
        }
        let file = self.unlocked(call)?;
        write(posix, (!is_overtaken).then_some(file), call)
    }

    /// Does a `read` that takes no lock. It has two steps too, and a read that comes between them gets
    /// the same bytes.
    pub(super) fn read_unlocked(
        self,
        posix: &mut Posix,
        call: &mut Call<'_>,
        read: impl FnOnce(&mut Posix, File, &mut Call<'_>) -> Outcome,
    ) -> Outcome {
        if self.finds_place(posix, call, READER)? {
            return Ok(Reply::Continue);
        }
        if call.phase() == HAS_FOUND_PLACE {
            call.remember(0, 0);
        }
        if call.peek_word(self.address + READER, 4)? == owner_id(call) {
            call.poke_word(self.address + READER, 4, 0)?;
        }
        read(posix, self.unlocked(call)?, call)
    }

    /// Whether a read comes between the two steps of another. Only one can.
    pub(super) fn overtakes_read(self, call: &mut Call<'_>) -> Result<bool> {
        let overtakes = call.peek_word(self.address + READER, 4)? != 0;
        if overtakes {
            call.poke_word(self.address + READER, 4, 0)?;
        }
        Ok(overtakes)
    }

    /// Makes the first step of a call that takes no lock, if that is due, and enters its thread in the `field`.
    fn finds_place(self, posix: &Posix, call: &mut Call<'_>, field: u64) -> Result<bool> {
        let is_due = !posix.world.edition.is_gentle()
            && call.peek_word(self.address + LOCK_OWNER, 4)? == 0
            && (call.phase(), call.saved()) == (0, 0);
        if is_due {
            call.poke_word(self.address + field, 4, owner_id(call))?;
            call.remember(HAS_FOUND_PLACE, 0);
        }
        Ok(is_due)
    }

    pub(super) fn descriptor(self, call: &Call<'_>) -> Result<i32> {
        Ok(call.peek_word(self.address + DESCRIPTOR, 4)? as i32)
    }

    /// The descriptor, once what is unread has been given up.
    pub fn for_writing(self, posix: &mut Posix, call: &mut Call<'_>) -> Result<i32> {
        let descriptor = self.descriptor_unless(call, Flag::CannotWrite)?;
        if call.peek_word(self.address + WRITER, 4)? != 0 {
            call.poke_word(self.address + WRITER, 4, 0)?;
        }
        super::unread::give_up(posix, self.address, descriptor);
        Ok(descriptor)
    }

    pub(super) fn descriptor_unless(self, call: &mut Call<'_>, forbidden: Flag) -> Result<i32> {
        let allowed = require(!self.has(call, forbidden)?, EBADF);
        self.note_failure(call, allowed)?;
        self.descriptor(call)
    }

    pub(super) fn note_failure<T>(self, call: &mut Call<'_>, result: Result<T>) -> Result<T> {
        if let Err(Stop::Error(_)) = result {
            self.set(call, Flag::HasFailed, true)?;
        }
        result
    }

    pub(super) fn has(self, call: &Call<'_>, flag: Flag) -> Result<bool> {
        Ok(call.peek_word(self.address, 4)? & flag as u64 != 0)
    }

    pub(super) fn set(self, call: &mut Call<'_>, flag: Flag, is_set: bool) -> Result<()> {
        let others = call.peek_word(self.address, 4)? & !(flag as u64);
        Ok(call.poke_word(self.address, 4, if is_set { others | flag as u64 } else { others })?)
    }
}

fn test(call: &mut Call<'_>, flag: Flag) -> Outcome {
    returns(u64::from(File::argument(call, 0)?.has(call, flag)?))
}

fn clearerr(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let file = File::argument(call, 0)?;
    file.set(call, Flag::AtEnd, false)?;
    file.set(call, Flag::HasFailed, false).and(returns(0))
}

fn fileno(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let descriptor = File::argument(call, 0)?.descriptor(call)?;
    require(descriptor >= 0, EBADF).and(returns(descriptor as u64))
}

/// Unlike the lock that each stdio call takes for itself, this one is meant to order accesses.
fn lock(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let File { address } = File::argument(call, 0)?;
    call.poke_word(address + LOCK_OWNER, 4, owner_id(call))?;
    call.poke_word(address + LOCK_DEPTH, 4, call.peek_word(address + LOCK_DEPTH, 4)? + 1)?;
    posix.locks.note_taken(call, address);
    call.synchronise(SyncEvent::Acquire(SyncKey(address, 0)));
    returns(0)
}

fn unlock(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let address = call.word(0);
    call.touch(AccessKind::AtomicRead, address, 1)?;
    let depth = call.peek_word(address + LOCK_DEPTH, 4)?.saturating_sub(1);
    call.poke_word(address + LOCK_DEPTH, 4, depth)?;
    posix.locks.note_released(call, address);
    call.synchronise(SyncEvent::Release(SyncKey(address, 0)));
    if depth == 0 {
        call.poke_word(address + LOCK_OWNER, 4, 0)?;
        call.wake(WaitKey::Object(address));
    }
    returns(0)
}
