//! How threads start and end, `main` included.

use forebode_engine::memory::layout::function_address;
use forebode_engine::{AccessKind, Call, Program, Reply, SyncEvent, ViolationKind, WaitKey};

use super::attributes;
use super::registry::{Stack, Thread, comm, handle_of};
use super::waiting::Patience;
use super::{keys, mutex};
use crate::call_ext::CallExt;
use crate::errno::{EAGAIN, EDEADLK, EINVAL};
use crate::family::{self, Launch};
use crate::habits::{self, Spare};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};
use crate::{agent, expectations, process, signals, unwind};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered(Program::THREAD_START, live),
    ordered("pthread_create", |posix, call| {
        let [result, attributes, function, argument] = call.words();
        create(posix, call, result, attributes, [function, argument])
    })
    .or_code(),
    local("pthread_exit", |posix, call| {
        let result = call.word(0);
        unwind::exit_thread(posix, call, result)
    }),
    ordered("pthread_join", |posix, call| join(posix, call, Patience::Forever)).or_code(),
    ordered("pthread_tryjoin_np", |posix, call| join(posix, call, Patience::Try)).or_code(),
    ordered("pthread_timedjoin_np", |posix, call| join(posix, call, Patience::Timed(2))).or_code(),
    ordered("pthread_clockjoin_np", |posix, call| join(posix, call, Patience::Clocked(2)))
        .or_code(),
    ordered("pthread_detach", detach).or_code(),
    ordered("sched_yield pthread_yield", |_, _| Ok(Reply::Yield)),
];

/// The phases of a thread's outermost call.
const BEGINNING: u32 = 0;
/// The saved word counts the constructors that were invoked.
const CONSTRUCTING: u32 = 1;
const RUNNING: u32 = 2;
const DESTROYING_LOCALS: u32 = 3;
const DESTROYING_KEYS: u32 = 4;
/// The saved word is the exit status.
const EXITING: u32 = 5;

/// The outermost call of every thread. It is entered again after each function that it invokes.
fn live(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if call.is_agent() {
        return agent::live(posix, call);
    }
    let is_main = call.runs_main();
    // The thread came back here with no action at which it could have been interrupted.
    if call.phase() != BEGINNING && signals::is_deliverable(posix, call) {
        let function = function_address(Program::INTERRUPTED);
        return Ok(Reply::Invoke { function, arguments: Vec::new() });
    }
    loop {
        match call.phase() {
            BEGINNING if is_main => {
                let launched =
                    posix.process.launch.as_ref().map(|_| family::own_path(posix).into_bytes());
                let name = comm(
                    launched.as_ref().or(posix.world.arguments.first()).map_or(&[], Vec::as_slice),
                );
                let main =
                    Thread { id: call.thread(), name, stack: Stack::MAIN, ..Thread::default() };
                posix.threads.unjoined.insert(handle_of(call, call.thread()), main);
                signals::begin_program(posix, call)?;
                create_own_state(posix, call)?;
                process::start(posix, call)?;
                call.remember(CONSTRUCTING, 0);
            }
            BEGINNING => {
                create_own_state(posix, call)?;
                call.remember(RUNNING, 0);
                let [function, argument] = call.words();
                return Ok(Reply::Invoke { function, arguments: vec![argument] });
            }
            CONSTRUCTING => {
                let entry_points =
                    Launch::entry_points(posix.process.launch.as_deref(), call.program());
                let function = entry_points[call.saved() as usize];
                match call.saved() as usize + 1 < entry_points.len() {
                    true => call.remember(CONSTRUCTING, call.saved() + 1),
                    false => call.remember(RUNNING, 0),
                }
                let arguments = posix.process.main_arguments.to_vec();
                return Ok(Reply::Invoke { function, arguments });
            }
            RUNNING if is_main && posix.threads.own(call).result.is_none() => {
                call.remember(EXITING, call.returned());
            }
            RUNNING => {
                posix.threads.set_result(call, call.returned());
                // As in glibc, only `exit` destroys the thread-locals of `main`.
                call.remember(if is_main { DESTROYING_KEYS } else { DESTROYING_LOCALS }, 0);
            }
            DESTROYING_LOCALS => match posix.keys.next_local_destructor(call.thread()) {
                Some(destructor) => return Ok(destructor),
                None => call.remember(DESTROYING_KEYS, 0),
            },
            DESTROYING_KEYS => match keys::next_destructor(&mut posix.keys, call) {
                Some(destructor) => return Ok(destructor),
                None if call.is_last_thread() => call.remember(EXITING, 0),
                None => return Ok(finish(posix, call)),
            },
            _ => {
                let status = call.saved();
                return process::exit(posix, call, status);
            }
        }
    }
}

fn finish(posix: &mut Posix, call: &mut Call<'_>) -> Reply {
    posix.cancellation.forget(call.thread());
    habits::forget_thread(posix, call.thread());
    signals::remove_thread(posix, call);
    mutex::abandon_robust(posix, call);
    Reply::FinishThread
}

fn create_own_state(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    let address = call.library_object(&vec![0; 4].into())?;
    let locks = signals::LibraryLock::create_stand_ins(posix, call)?;
    posix
        .threads
        .update_own(call, |own| (own.errno_address, own.lock_stand_ins) = (address, locks));
    Ok(())
}

/// `start` is a function and its argument.
pub(super) fn create(
    posix: &mut Posix,
    call: &mut Call<'_>,
    result: u64,
    attributes: u64,
    start: [u64; 2],
) -> Outcome {
    require(!expectations::refuses_thread(posix, call), EAGAIN)?;
    let &Thread { name, scheduling, .. } = posix.threads.own(call);
    let thread = Thread { name, scheduling, ..Thread::default() };
    let thread = attributes::apply(call, attributes, thread)?;
    // glibc stores the handle before the thread starts, so the thread may read it.
    call.touch(AccessKind::Write, result, 8)?;
    let handle = spawn(posix, call, thread, start)?;
    call.poke_word(result, 8, handle)?;
    returns(0)
}

/// A thread that the library starts for the program, as a timer's notice.
pub(crate) fn spawn_detached(
    posix: &mut Posix,
    call: &mut Call<'_>,
    function: u64,
    argument: u64,
) -> Result<()> {
    let thread = attributes::apply(call, 0, Thread::default())?;
    spawn(posix, call, Thread { is_detached: true, ..thread }, [function, argument]).map(drop)
}

fn spawn(posix: &mut Posix, call: &mut Call<'_>, thread: Thread, start: [u64; 2]) -> Result<u64> {
    let id = call.spawn(start, thread.stack.size)?;
    posix.signals.add_thread(call, id);
    let (own, inherited) = (handle_of(call, id), habits::take_spare(posix, call, Spare::ThreadId));
    posix.threads.add(own, Thread { id, inherited, ..thread });
    Ok(inherited.unwrap_or(own))
}

/// Waits for the thread that the first argument names, and gives its result.
pub(super) fn reap(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Result<u64> {
    let (handle, own) = (posix.threads.meant_by(call.word(0)), handle_of(call, call.thread()));
    // With glibc, one of two threads that join at once hangs.
    if posix.threads.joiners.get(&handle).is_some_and(|&joiner| joiner != own) {
        return Err(ViolationKind::UseAfterFree.with("another thread has joined this one").into());
    }
    let &Thread { id, is_detached, result, .. } = posix.threads.get(handle)?;
    require(!is_detached, EINVAL)?;
    require(id != call.thread(), EDEADLK)?;
    if !call.has_finished(id) {
        return patience.wait(call, WaitKey::Thread(id));
    }
    call.synchronise(SyncEvent::Join(id));
    habits::give_back(posix, call, Spare::ThreadId, posix.threads.shown(handle));
    posix.threads.unjoined.remove(&handle);
    posix.threads.joiners.insert(handle, own);
    Ok(result.unwrap_or(0))
}

fn join(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    let (result, wanted) = (reap(posix, call, patience)?, call.word(1));
    call.store_if_wanted(wanted, 8, result)?;
    returns(0)
}

fn detach(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let handle = call.word(0);
    require(!posix.threads.get(handle)?.is_detached, EINVAL)?;
    posix.threads.update(handle, |thread| thread.is_detached = true).and(returns(0))
}
