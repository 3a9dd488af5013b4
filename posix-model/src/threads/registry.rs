//! What is known of each thread, and its names.

use forebode_engine::{Call, ThreadId, ViolationKind};

use crate::call_ext::{CallExt, terminated};
use crate::digest_map::DigestMap;
use crate::errno::{EINVAL, ERANGE, ESRCH};
use crate::posix::Posix;
use crate::system::PROCESS_ID;
use crate::table::{Function, Outcome, Result, local, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("pthread_self", |posix, call| {
        returns(posix.threads.shown(handle_of(call, call.thread())))
    }),
    local("pthread_equal", |_, call| returns(u64::from(call.word(0) == call.word(1)))),
    local("gettid", |_, call| returns(kernel_id(call, call.thread()))),
    ordered("pthread_setname_np", set_name).or_code(),
    ordered("pthread_getname_np", get_name).or_code(),
    ordered("prctl", prctl),
    ordered("pthread_getcpuclockid", |posix, call| {
        let [handle, result] = call.words();
        let id = kernel_id(call, posix.threads.with_handle(handle)?);
        call.store(result, 4, &crate::time::thread_clock_id(id).into())?;
        returns(0)
    })
    .or_code(),
];

/// Handles look like pointers, but lie where no object does.
const FIRST_HANDLE: u64 = 1 << 32;
const HANDLE_STRIDE: u64 = 4096;
/// With the terminator.
const NAME_SIZE: usize = 16;

/// By handle.
#[derive(Clone, Default, Hash)]
pub(crate) struct Threads {
    pub(super) unjoined: DigestMap<u64, Thread>,
    /// Who joined each of the others.
    pub(super) joiners: DigestMap<u64, u64>,
    /// For each handle that was given out again, the own handle of the thread that has it now.
    heirs: DigestMap<u64, u64>,
}

#[derive(Clone, Default, Hash)]
pub(super) struct Thread {
    pub id: ThreadId,
    pub errno_address: u64,
    /// From [`crate::signals::LibraryLock::create_stand_ins`].
    pub lock_stand_ins: u64,
    pub is_detached: bool,
    /// The handle of an earlier thread, which the program sees in place of this one's own.
    pub inherited: Option<u64>,
    /// What it returned or gave to `pthread_exit`.
    pub result: Option<u64>,
    pub name: [u8; NAME_SIZE],
    pub stack: Stack,
    pub scheduling: Scheduling,
}

/// A stack that the program supplies is only reported back: locals are objects of their own.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Stack {
    pub size: u64,
    pub guard_size: u64,
    /// Zero unless it was supplied.
    pub top: u64,
}

impl Stack {
    pub const MAIN: Stack = Stack { size: 8 << 20, guard_size: 0, top: 0 };
}

#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Scheduling {
    pub policy: u64,
    /// The processors that the thread may not run on.
    pub excluded: u64,
}

impl Threads {
    pub fn errno_address(&self, call: &Call<'_>) -> u64 {
        self.own(call).errno_address
    }

    pub fn lock_stand_ins(&self, call: &Call<'_>) -> u64 {
        self.own(call).lock_stand_ins
    }

    pub fn are_lock_stand_ins(&self, address: u64) -> bool {
        self.unjoined.values().any(|thread| thread.lock_stand_ins == address)
    }

    pub fn errno_address_of(&self, id: ThreadId) -> Option<u64> {
        self.unjoined.values().find(|thread| thread.id == id).map(|thread| thread.errno_address)
    }

    /// What the threads that nobody has joined yet have returned.
    pub fn results(&self) -> impl Iterator<Item = u64> {
        self.unjoined.values().filter_map(|thread| thread.result)
    }

    /// The kernel's numbers for those that have not ended.
    pub fn living(&self, call: &Call<'_>) -> impl Iterator<Item = u64> {
        let living = self.unjoined.values().filter(|thread| !call.has_finished(thread.id));
        living.map(|thread| kernel_id(call, thread.id))
    }

    /// That of the first thread.
    pub fn process_name(&self) -> String {
        let name = self
            .unjoined
            .values()
            .min_by_key(|thread| thread.id)
            .map_or([0; NAME_SIZE], |first| first.name);
        String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default())
            .into_owned()
    }

    /// The handle by which the program knows the thread that has this one as its own.
    pub(super) fn shown(&self, own: u64) -> u64 {
        self.unjoined.get(&own).and_then(|thread| thread.inherited).unwrap_or(own)
    }

    /// The reverse.
    pub(super) fn meant_by(&self, handle: u64) -> u64 {
        self.heirs.get(&handle).copied().unwrap_or(handle)
    }

    pub(super) fn add(&mut self, own: u64, thread: Thread) {
        thread.inherited.into_iter().for_each(|handle| self.heirs.insert(handle, own));
        self.unjoined.insert(own, thread);
    }

    /// Those of a child process, whose one `thread` goes by the caller's handle.
    pub fn for_child(&self, call: &Call<'_>, thread: ThreadId) -> Threads {
        let inherited = Some(self.shown(handle_of(call, call.thread())));
        let mut threads = Threads::default();
        threads.add(
            handle_of(call, thread),
            Thread { id: thread, inherited, ..self.own(call).clone() },
        );
        threads
    }

    pub fn set_result(&mut self, call: &Call<'_>, result: u64) {
        self.update_own(call, |thread| thread.result = Some(result));
    }

    pub fn with_handle(&self, handle: u64) -> Result<ThreadId> {
        Ok(self.get(handle)?.id)
    }

    /// For the calls in which glibc follows a handle without checking it.
    pub fn behind_handle(&self, handle: u64) -> Result<ThreadId> {
        match handle {
            0 => Err(ViolationKind::NullDereference.with("the thread's handle is null").into()),
            _ => self.with_handle(handle),
        }
    }

    /// The kernel forgets a thread as soon as it ends.
    pub fn with_kernel_id(&self, call: &Call<'_>, id: i32) -> Result<ThreadId> {
        let name = u64::from(id as u32).checked_sub(PROCESS_ID).ok_or(ESRCH)?;
        let thread = self.unjoined.get(&(FIRST_HANDLE + name * HANDLE_STRIDE)).ok_or(ESRCH)?.id;
        require(!call.has_finished(thread), ESRCH).and(Ok(thread))
    }

    pub(super) fn own(&self, call: &Call<'_>) -> &Thread {
        &self.unjoined[&handle_of(call, call.thread())]
    }

    pub(super) fn update_own(&mut self, call: &Call<'_>, change: impl FnOnce(&mut Thread)) {
        self.unjoined.update(&handle_of(call, call.thread()), change);
    }

    pub(super) fn get(&self, handle: u64) -> Result<&Thread> {
        Ok(self.unjoined.get(&self.meant_by(handle)).ok_or(ESRCH)?)
    }

    pub(super) fn update(&mut self, handle: u64, change: impl FnOnce(&mut Thread)) -> Result<()> {
        Ok(self.unjoined.update(&self.meant_by(handle), change).ok_or(ESRCH)?)
    }
}

/// A `pthread_t`, which does not depend on the schedule.
pub(super) fn handle_of(call: &Call<'_>, thread: ThreadId) -> u64 {
    FIRST_HANDLE + u64::from(call.thread_name(thread)) * HANDLE_STRIDE
}

pub(crate) fn kernel_id(call: &Call<'_>, thread: ThreadId) -> u64 {
    PROCESS_ID + u64::from(call.thread_name(thread))
}

/// The name that the kernel would keep for this path.
pub(super) fn comm(path: &[u8]) -> [u8; NAME_SIZE] {
    padded(path.rsplit(|&byte| byte == b'/').next().unwrap_or(path))
}

fn padded(name: &[u8]) -> [u8; NAME_SIZE] {
    let mut padded = [0; NAME_SIZE];
    padded[..NAME_SIZE - 1].iter_mut().zip(name).for_each(|(to, &byte)| *to = byte);
    padded
}

fn set_name(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (handle, name) = (call.word(0), call.text(1)?);
    require(name.len() < NAME_SIZE, ERANGE)?;
    posix.threads.update(handle, |thread| thread.name = padded(&name)).and(returns(0))
}

fn get_name(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [handle, buffer, size] = call.words();
    require(size >= NAME_SIZE as u64, ERANGE)?;
    let name = posix.threads.get(handle)?.name.into_iter().take_while(|&byte| byte != 0);
    call.write(buffer, &terminated(name.collect::<Vec<u8>>()))?;
    returns(0)
}

fn prctl(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const PR_SET_NAME: i32 = 15;
    const PR_GET_NAME: i32 = 16;
    const PR_SET_THP_DISABLE: i32 = 41;
    const PR_SET_VMA: i32 = 0x5356_4d41;
    const PR_SET_PTRACER: i32 = 0x5961_6d61;
    let buffer = call.word(1);
    match call.int(0) {
        PR_SET_NAME => {
            let name = call.read_string(buffer, NAME_SIZE as u64 - 1)?;
            let name = padded(&call.pin_bytes(name));
            posix.threads.update_own(call, |thread| thread.name = name);
        }
        PR_GET_NAME => call.write(buffer, &posix.threads.own(call).name[..].into())?,
        // There are no huge pages to do without.
        PR_SET_THP_DISABLE => {}
        // The kernel is built without names for mappings, and without Yama.
        PR_SET_VMA | PR_SET_PTRACER => return Err(EINVAL.into()),
        option => return Err(not_modelled(format!("the option {option} of `prctl`"))),
    }
    returns(0)
}
