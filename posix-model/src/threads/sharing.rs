//! Locks and conditions in memory that processes share.
//!
//! Only one that was made process-shared wakes a waiter in another process. With any other, two
//! processes may hang or get by, depending on how glibc waits, so such a run ends as unsupported.

use forebode_engine::Call;

use super::attributes::IS_SHARED;
use crate::posix::Posix;
use crate::table::{Result, not_modelled};

/// The byte that says that an object is process-shared. No kind of object has another use for it.
const MARK: u64 = 23;
const KINDS: [&str; 5] =
    ["pthread_mutex_", "pthread_cond_", "pthread_rwlock_", "pthread_barrier_", "sem_"];

/// What a function does with the object of its first argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    None,
    Use,
    /// Its second argument points to attributes.
    Init,
    /// Its second argument says whether the object is process-shared.
    InitSemaphore,
}

impl Sharing {
    pub fn of(function: &str) -> Sharing {
        match KINDS.iter().find_map(|kind| function.strip_prefix(kind)) {
            None | Some("open" | "close" | "unlink" | "destroy") => Sharing::None,
            Some("init") if function == "sem_init" => Sharing::InitSemaphore,
            Some("init") => Sharing::Init,
            Some(_) => Sharing::Use,
        }
    }

    /// Comes after the function's handler.
    #[inline]
    pub fn note(self, posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
        if self == Sharing::None {
            return Ok(());
        }
        let object = call.word(0);
        if call.memory().is_shared(object) { self.note_shared(posix, call, object) } else { Ok(()) }
    }

    #[cold]
    fn note_shared(self, posix: &mut Posix, call: &mut Call<'_>, object: u64) -> Result<()> {
        let own = posix.process.id;
        if self != Sharing::Use {
            posix.family.users_of_private_locks.remove(&object);
            let is_shared =
                if self == Sharing::Init { IS_SHARED.read(call, 1)? } else { call.word(1) };
            return if is_shared != 0 { mark(posix, call, object) } else { Ok(()) };
        }
        if call.memory().load(object + MARK, 1) == Some(0) && posix.family.has_others() {
            let users = &mut posix.family.users_of_private_locks;
            if users.get(&object).is_some_and(|&user| user != own) {
                return Err(not_modelled(
                    "using a lock that is not process-shared in two processes",
                ));
            }
            users.insert(object, own);
        }
        Ok(())
    }
}

/// Makes an object process-shared. Earlier editions had one process, and left the byte alone.
pub(super) fn mark(posix: &Posix, call: &mut Call<'_>, object: u64) -> Result<()> {
    Ok(call.poke_word(object + MARK, 1, posix.world.edition.knows_the_machine().into())?)
}
