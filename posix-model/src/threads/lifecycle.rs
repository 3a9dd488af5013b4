//! How threads start and end, `main` included.

use forebode_engine::memory::layout::function_address;
use forebode_engine::{AccessKind, Call, Program, Reply, SyncEvent, ThreadId, WaitKey};

use super::waiting::Patience;
use super::{attributes, keys};
use crate::call_ext::{CallExt, terminated};
use crate::digest_map::DigestMap;
use crate::errno::{EDEADLK, EINVAL, ERANGE, ESRCH};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};
use crate::{agent, process, unwind};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered(Program::THREAD_START, live),
    ordered("pthread_create", create).or_code(),
    local("pthread_exit", exit),
    ordered("pthread_join", |posix, call| join(posix, call, Patience::Forever)).or_code(),
    ordered("pthread_tryjoin_np", |posix, call| join(posix, call, Patience::Try)).or_code(),
    ordered("pthread_timedjoin_np", |posix, call| join(posix, call, Patience::Timed(2))).or_code(),
    ordered("pthread_clockjoin_np", |posix, call| join(posix, call, Patience::Clocked(2)))
        .or_code(),
    ordered("pthread_detach", detach).or_code(),
    local("pthread_self", |_, call| returns(handle_of(call, call.thread()))),
    local("pthread_equal", |_, call| returns(u64::from(call.word(0) == call.word(1)))),
    ordered("pthread_setname_np", set_name).or_code(),
    ordered("pthread_getname_np", get_name).or_code(),
    ordered("sched_yield pthread_yield", |_, _| Ok(Reply::Yield)),
];

/// Handles look like pointers, but lie where no object does.
const FIRST_HANDLE: u64 = 1 << 32;
const HANDLE_STRIDE: u64 = 4096;
/// With the terminator.
const NAME_SIZE: usize = 16;

/// The phases of a thread's outermost call.
const BEGINNING: u32 = 0;
/// The saved word counts the constructors that were invoked.
const CONSTRUCTING: u32 = 1;
const RUNNING: u32 = 2;
const DESTROYING_KEYS: u32 = 3;
/// The saved word is the exit status.
const EXITING: u32 = 4;

/// By handle, the threads that have not been joined.
#[derive(Clone, Default, Hash)]
pub(crate) struct Threads(DigestMap<u64, Thread>);

#[derive(Clone, Default, Hash)]
struct Thread {
    id: ThreadId,
    errno_address: u64,
    is_detached: bool,
    /// What it returned or gave to `pthread_exit`.
    result: Option<u64>,
    name: [u8; NAME_SIZE],
}

impl Threads {
    pub fn errno_address(&self, call: &Call<'_>) -> u64 {
        self.own(call).errno_address
    }

    fn own(&self, call: &Call<'_>) -> &Thread {
        &self.0[&handle_of(call, call.thread())]
    }

    fn update_own(&mut self, call: &Call<'_>, change: impl FnOnce(&mut Thread)) {
        self.0.update(&handle_of(call, call.thread()), change);
    }

    fn get(&self, handle: u64) -> Result<&Thread> {
        Ok(self.0.get(&handle).ok_or(ESRCH)?)
    }
}

/// A `pthread_t`, which does not depend on the schedule.
pub(super) fn handle_of(call: &Call<'_>, thread: ThreadId) -> u64 {
    FIRST_HANDLE + u64::from(call.thread_name(thread)) * HANDLE_STRIDE
}

/// The outermost call of every thread. It is entered again after each function that it invokes.
fn live(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if call.is_agent() {
        return agent::live(posix, call);
    }
    let is_main = call.thread() == ThreadId::MAIN;
    loop {
        match call.phase() {
            BEGINNING if is_main => {
                let name = comm(posix.world.arguments.first().map_or(&[], Vec::as_slice));
                let main = Thread { name, ..Thread::default() };
                posix.threads.0.insert(handle_of(call, ThreadId::MAIN), main);
                create_errno(posix, call)?;
                process::start(posix, call)?;
                call.remember(CONSTRUCTING, 0);
            }
            BEGINNING => {
                create_errno(posix, call)?;
                call.remember(RUNNING, 0);
                let [function, argument] = call.words();
                return Ok(Reply::Invoke { function, arguments: vec![argument] });
            }
            CONSTRUCTING => {
                let constructor = call.program().constructors.get(call.saved() as usize);
                match constructor {
                    Some(_) => call.remember(CONSTRUCTING, call.saved() + 1),
                    None => call.remember(RUNNING, 0),
                }
                let function = function_address(*constructor.unwrap_or(&call.program().main));
                let arguments = posix.process.main_arguments.to_vec();
                return Ok(Reply::Invoke { function, arguments });
            }
            RUNNING if is_main && posix.threads.own(call).result.is_none() => {
                call.remember(EXITING, call.returned());
            }
            RUNNING => {
                posix.threads.update_own(call, |thread| thread.result = Some(call.returned()));
                call.remember(DESTROYING_KEYS, 0);
            }
            DESTROYING_KEYS => match keys::next_destructor(&mut posix.keys, call) {
                Some(destructor) => return Ok(destructor),
                None if call.is_last_thread() => call.remember(EXITING, 0),
                None => return Ok(Reply::FinishThread),
            },
            _ => return Ok(process::exit(posix, call.saved())),
        }
    }
}

fn create_errno(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    let address = call.library_object(&vec![0; 4].into())?;
    posix.threads.update_own(call, |thread| thread.errno_address = address);
    Ok(())
}

/// The name that the kernel would keep for this path.
fn comm(path: &[u8]) -> [u8; NAME_SIZE] {
    padded(path.rsplit(|&byte| byte == b'/').next().unwrap_or(path))
}

fn padded(name: &[u8]) -> [u8; NAME_SIZE] {
    let mut padded = [0; NAME_SIZE];
    padded[..NAME_SIZE - 1].iter_mut().zip(name).for_each(|(to, &byte)| *to = byte);
    padded
}

fn create(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [result, _, function, argument] = call.words();
    let is_detached = attributes::IS_DETACHED.read(call, 1)? != 0;
    let stack_size = attributes::STACK_SIZE.read(call, 1)?;
    // glibc stores the handle before the thread starts, so the thread may read it.
    call.touch(AccessKind::Write, result, 8)?;
    let id = call.spawn([function, argument], stack_size)?;
    let (handle, name) = (handle_of(call, id), posix.threads.own(call).name);
    call.poke_word(result, 8, handle)?;
    posix.threads.0.insert(handle, Thread { id, is_detached, name, ..Thread::default() });
    returns(0)
}

fn exit(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let result = call.word(0);
    posix.threads.update_own(call, |thread| thread.result = Some(result));
    unwind::exit_thread(posix, call, result)
}

fn join(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    let [handle, wanted] = call.words();
    let &Thread { id, is_detached, result, .. } = posix.threads.get(handle)?;
    require(!is_detached, EINVAL)?;
    require(id != call.thread(), EDEADLK)?;
    if !call.has_finished(id) {
        return patience.wait(call, WaitKey::Thread(id));
    }
    call.synchronise(SyncEvent::Join(id));
    call.store_if_wanted(wanted, 8, result.unwrap_or(0))?;
    posix.threads.0.remove(&handle);
    returns(0)
}

fn detach(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let handle = call.word(0);
    require(!posix.threads.get(handle)?.is_detached, EINVAL)?;
    posix.threads.0.update(&handle, |thread| thread.is_detached = true);
    returns(0)
}

fn set_name(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (handle, name) = (call.word(0), call.text(1)?);
    require(name.len() < NAME_SIZE, ERANGE)?;
    posix.threads.0.update(&handle, |thread| thread.name = padded(&name)).ok_or(ESRCH)?;
    returns(0)
}

fn get_name(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [handle, buffer, size] = call.words();
    require(size >= NAME_SIZE as u64, ERANGE)?;
    let name = posix.threads.get(handle)?.name.into_iter().take_while(|&byte| byte != 0);
    call.write(buffer, &terminated(name.collect::<Vec<u8>>()))?;
    returns(0)
}
