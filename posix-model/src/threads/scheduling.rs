//! Policies and processor affinity. They are kept and reported, and decide nothing. The user has no
//! right to a real-time policy.

use std::ops::RangeInclusive;

use forebode_engine::Call;

use super::registry::handle_of;
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, EPERM};
use crate::posix::Posix;
use crate::system::PROCESSORS;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("sched_get_priority_min", |_, call| returns(*priorities(call.word(0))?.start())),
    local("sched_get_priority_max", |_, call| returns(*priorities(call.word(0))?.end())),
    ordered("pthread_getschedparam", |posix, call| {
        let [handle, policy, parameters] = call.words();
        call.store(policy, 4, &posix.threads.get(handle)?.scheduling.policy.into())?;
        store_priority(call, parameters)
    })
    .or_code(),
    ordered("pthread_setschedparam", |posix, call| {
        let [handle, policy, parameters] = call.words();
        set_policy(posix, handle, Some(policy), load_priority(call, parameters)?)
    })
    .or_code(),
    ordered("pthread_setschedprio", |posix, call| {
        set_policy(posix, call.word(0), None, call.word(1))
    })
    .or_code(),
    ordered("sched_getscheduler", |posix, call| {
        returns(posix.threads.get(task(posix, call)?)?.scheduling.policy)
    }),
    ordered("sched_setscheduler", |posix, call| {
        let (handle, [_, policy, parameters]) = (task(posix, call)?, call.words());
        set_policy(posix, handle, Some(policy), load_priority(call, parameters)?)
    }),
    ordered("sched_getparam", |posix, call| {
        let (_, parameters) = (task(posix, call)?, call.word(1));
        store_priority(call, parameters)
    }),
    ordered("sched_setparam", |posix, call| {
        let (handle, parameters) = (task(posix, call)?, call.word(1));
        set_policy(posix, handle, None, load_priority(call, parameters)?)
    }),
    ordered("sched_getaffinity", |posix, call| get_affinity(posix, task(posix, call)?, call)),
    ordered("sched_setaffinity", |posix, call| {
        let handle = task(posix, call)?;
        set_affinity(posix, handle, call)
    }),
    ordered("pthread_getaffinity_np", |posix, call| get_affinity(posix, call.word(0), call))
        .or_code(),
    ordered("pthread_setaffinity_np", |posix, call| set_affinity(posix, call.word(0), call))
        .or_code(),
    local("sched_getcpu", |posix, call| returns(processor(posix, call)?)),
    local("getcpu", |posix, call| {
        let [wanted, node] = call.words();
        call.store_if_wanted(wanted, 4, processor(posix, call)?)?;
        call.store_if_wanted(node, 4, 0)?;
        returns(0)
    }),
    local("__sched_cpucount", |_, call| {
        let [size, set] = call.words();
        let bytes = call.read(set, size / 8 * 8)?;
        returns(call.pin_bytes(bytes).iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>())
    }),
    local("__sched_cpualloc", |_, call| {
        let size = call.word(0).div_ceil(64) * 8;
        returns(crate::heap::resize(call, 0, size)?)
    })
    .or_null(),
    local("__sched_cpufree", |posix, call| crate::dispatch::forward(posix, call, "free")),
    local("pthread_getconcurrency", |posix, _| returns(posix.process.concurrency)),
    ordered("pthread_setconcurrency", |posix, call| {
        require(call.int(0) >= 0, EINVAL)?;
        posix.process.concurrency = call.word(0);
        returns(0)
    })
    .or_code(),
];

pub(super) const ALL_PROCESSORS: u64 = (1 << PROCESSORS) - 1;

pub(super) fn priorities(policy: u64) -> Result<RangeInclusive<u64>> {
    match policy {
        0 | 3 | 5 => Ok(0..=0),
        1 | 2 => Ok(1..=99),
        _ => Err(EINVAL.into()),
    }
}

pub(super) fn check_allowed(policy: u64, priority: u64) -> Result<()> {
    require(priorities(policy)?.contains(&priority), EINVAL)?;
    require(priority == 0, EPERM)
}

/// The handle of the thread whose kernel id is the first argument, where zero is the caller.
fn task(posix: &Posix, call: &mut Call<'_>) -> Result<u64> {
    let id = call.int(0);
    require(id >= 0, EINVAL)?;
    let thread = if id == 0 { call.thread() } else { posix.threads.with_kernel_id(call, id)? };
    Ok(handle_of(call, thread))
}

fn load_priority(call: &mut Call<'_>, parameters: u64) -> Result<u64> {
    require(parameters != 0, EINVAL)?;
    Ok(call.load_word(parameters, 4)?)
}

fn store_priority(call: &mut Call<'_>, parameters: u64) -> Outcome {
    require(parameters != 0, EINVAL)?;
    call.store(parameters, 4, &0.into())?;
    returns(0)
}

fn set_policy(posix: &mut Posix, handle: u64, policy: Option<u64>, priority: u64) -> Outcome {
    let policy = policy.unwrap_or(posix.threads.get(handle)?.scheduling.policy);
    check_allowed(policy, priority)?;
    posix.threads.update(handle, |thread| thread.scheduling.policy = policy).and(returns(0))
}

/// The processors that exist in the set whose size and address are the second and third argument.
pub(super) fn read_processors(call: &mut Call<'_>) -> Result<u64> {
    let [_, size, set] = call.words();
    let bytes = call.read(set, size)?;
    Ok(call.pin_bytes(bytes).first().map_or(0, |&byte| u64::from(byte) & ALL_PROCESSORS))
}

pub(super) fn write_processors(call: &mut Call<'_>, processors: u64) -> Outcome {
    let [_, size, set] = call.words();
    require(size > 0 && size % 8 == 0, EINVAL)?;
    call.touch(forebode_engine::AccessKind::Write, set, size)?;
    let mut bytes = vec![0; size as usize];
    bytes[0] = processors as u8;
    call.poke(set, &bytes.into())?;
    returns(0)
}

fn get_affinity(posix: &Posix, handle: u64, call: &mut Call<'_>) -> Outcome {
    write_processors(call, ALL_PROCESSORS & !posix.threads.get(handle)?.scheduling.excluded)
}

fn set_affinity(posix: &mut Posix, handle: u64, call: &mut Call<'_>) -> Outcome {
    let processors = read_processors(call)?;
    require(processors != 0, EINVAL)?;
    let excluded = ALL_PROCESSORS & !processors;
    posix.threads.update(handle, |thread| thread.scheduling.excluded = excluded).and(returns(0))
}

/// Each thread stays on the first processor that it may use.
fn processor(posix: &Posix, call: &Call<'_>) -> Result<u64> {
    let excluded = posix.threads.get(handle_of(call, call.thread()))?.scheduling.excluded;
    Ok(excluded.trailing_ones().into())
}
