//! Named semaphores. The names are the run's own, and none exists at its start.

use forebode_engine::{AccessKind, Call};

use super::semaphore::{MAX_COUNT, SIZE};
use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EACCES, EEXIST, EINVAL, ENAMETOOLONG, ENOENT};
use crate::files::flags::{O_CREAT, O_EXCL};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("sem_open", open).or_null(),
    ordered("sem_close", close),
    ordered("sem_unlink", unlink),
];

const MAX_NAME: usize = 251;
const OWNER_READS_AND_WRITES: u64 = 0o600;

#[derive(Clone, Default, Hash)]
pub(crate) struct NamedSemaphores {
    /// The address of each, and whether its mode lets it be opened again.
    by_name: DigestMap<Vec<u8>, (u64, bool)>,
    /// How often each is open.
    opens: DigestMap<u64, u64>,
}

impl NamedSemaphores {
    /// A child process has those that are open too, so they stay for the rest of the run.
    pub fn keep_open(&mut self) {
        self.opens.clone().keys().for_each(|&address| self.opens.insert(address, u32::MAX.into()));
    }
}

fn name(call: &mut Call<'_>) -> Result<Vec<u8>> {
    let name: Vec<u8> = call.text(0)?.into_iter().skip_while(|&byte| byte == b'/').collect();
    require(name.len() <= MAX_NAME, ENAMETOOLONG)?;
    Ok(name)
}

fn open(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (name, flags, semaphores) = (name(call)?, call.int(1), &mut posix.named_semaphores);
    require(!name.is_empty() && !name.contains(&b'/'), EINVAL)?;
    let address = if let Some(&(address, is_allowed)) = semaphores.by_name.get(&name) {
        require(flags & (O_CREAT | O_EXCL) != O_CREAT | O_EXCL, EEXIST)?;
        require(is_allowed, EACCES)?;
        address
    } else {
        require(flags & O_CREAT != 0, ENOENT)?;
        let (mode, count) = (call.word(2), u64::from(call.int(3) as u32));
        require(count <= MAX_COUNT, EINVAL)?;
        let address = call.library_object(&vec![0; SIZE].into())?;
        call.share(address);
        call.poke_word(address, 4, count)?;
        semaphores.by_name.insert(name, (address, !mode & OWNER_READS_AND_WRITES == 0));
        address
    };
    semaphores.opens.insert(address, semaphores.opens.get(&address).unwrap_or(&0) + 1);
    super::sharing::mark(posix, call, address).and(returns(address))
}

/// The last close unmaps it. One that has a name stays, since it can be opened again.
fn close(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (address, NamedSemaphores { by_name, opens }) = (call.word(0), &mut posix.named_semaphores);
    if let left @ 1.. = opens.remove(&address).ok_or(EINVAL)? - 1 {
        opens.insert(address, left);
    } else if by_name.values().any(|named| named.0 == address) {
        call.touch(AccessKind::Write, address, 1)?;
        // Whoever opens it next has another mapping.
        call.memory().live_object_at(address).inspect(|&object| call.forget_accesses(object));
    } else if let Some(object) = call.memory().live_object_at(address) {
        call.free(object);
    }
    returns(0)
}

fn unlink(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    posix.named_semaphores.by_name.remove(&name(call)?).ok_or(ENOENT)?;
    returns(0)
}
