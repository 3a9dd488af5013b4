//! Attribute objects, whose layout is private to the library.

use std::ops::RangeInclusive;

use forebode_engine::Call;
use forebode_engine::memory::layout;
use forebode_engine::number::mask;

use super::registry::{Stack, Thread};
use super::scheduling::{self, ALL_PROCESSORS};
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, ENOTSUP};
use crate::posix::Posix;
use crate::system::PAGE_SIZE;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("pthread_attr_init pthread_getattr_default_np", |_, call| init(call, SIZE)),
    local("pthread_mutexattr_init pthread_condattr_init", |_, call| init(call, 4)),
    local("pthread_barrierattr_init", |_, call| init(call, 4)),
    local("pthread_rwlockattr_init", |_, call| init(call, 8)),
    local("pthread_attr_destroy pthread_mutexattr_destroy", |_, _| returns(0)),
    local("pthread_condattr_destroy pthread_barrierattr_destroy", |_, _| returns(0)),
    local("pthread_rwlockattr_destroy", |_, _| returns(0)),
    ordered("pthread_getattr_np", describe_thread).or_code(),
    local("pthread_attr_setdetachstate", |_, call| IS_DETACHED.set(call)).or_code(),
    local("pthread_attr_getdetachstate", |_, call| IS_DETACHED.get(call)),
    local("pthread_attr_setstacksize", |_, call| STACK_SIZE.set(call)).or_code(),
    local("pthread_attr_getstacksize", |_, call| STACK_SIZE.get(call)),
    local("pthread_attr_setstackaddr", |_, call| STACK_TOP.set(call)).or_code(),
    local("pthread_attr_getstackaddr", |_, call| STACK_TOP.get(call)),
    local("pthread_attr_setstack", set_stack).or_code(),
    local("pthread_attr_getstack", get_stack),
    local("pthread_attr_setguardsize", |_, call| GUARD_SIZE.set(call)).or_code(),
    local("pthread_attr_getguardsize", |_, call| GUARD_SIZE.get(call)),
    local("pthread_attr_setscope", |_, call| {
        const PTHREAD_SCOPE_PROCESS: i32 = 1;
        require(call.int(1) != PTHREAD_SCOPE_PROCESS, ENOTSUP)?;
        SCOPE.set(call)
    })
    .or_code(),
    local("pthread_attr_getscope", |_, call| SCOPE.get(call)),
    local("pthread_attr_setinheritsched", |_, call| HAS_OWN_POLICY.set(call)).or_code(),
    local("pthread_attr_getinheritsched", |_, call| HAS_OWN_POLICY.get(call)),
    local("pthread_attr_setschedpolicy", |_, call| POLICY.set(call)).or_code(),
    local("pthread_attr_getschedpolicy", |_, call| POLICY.get(call)),
    local("pthread_attr_setschedparam", set_priority).or_code(),
    local("pthread_attr_getschedparam", |_, call| PRIORITY.get(call)),
    local("pthread_attr_setaffinity_np", |_, call| {
        let (object, processors) = (call.word(0), scheduling::read_processors(call)?);
        PROCESSORS.store(call, object, processors | HAS_AFFINITY).and(returns(0))
    })
    .or_code(),
    local("pthread_attr_getaffinity_np", |_, call| {
        let processors = PROCESSORS.read(call, 0)?;
        scheduling::write_processors(call, processors & ALL_PROCESSORS)
    })
    .or_code(),
    local("pthread_mutexattr_settype", |_, call| MUTEX_KIND.set(call)).or_code(),
    local("pthread_mutexattr_gettype", |_, call| MUTEX_KIND.get(call)),
    local("pthread_mutexattr_setrobust pthread_mutexattr_setrobust_np", |_, c| IS_ROBUST.set(c))
        .or_code(),
    local("pthread_mutexattr_getrobust pthread_mutexattr_getrobust_np", |_, c| IS_ROBUST.get(c)),
    local("pthread_mutexattr_setprotocol", |_, call| PROTOCOL.set(call)).or_code(),
    local("pthread_mutexattr_getprotocol", |_, call| PROTOCOL.get(call)),
    local("pthread_mutexattr_setprioceiling", |_, call| CEILING.set(call)).or_code(),
    local("pthread_mutexattr_getprioceiling", |_, call| CEILING.get(call)),
    local("pthread_condattr_setclock", |_, call| CONDITION_CLOCK.set(call)).or_code(),
    local("pthread_condattr_getclock", |_, call| CONDITION_CLOCK.get(call)),
    local("pthread_rwlockattr_setkind_np", |_, call| RWLOCK_KIND.set(call)).or_code(),
    local("pthread_rwlockattr_getkind_np", |_, call| RWLOCK_KIND.get(call)),
    local(SET_SHARED, |_, call| IS_SHARED.set(call)).or_code(),
    local(GET_SHARED, |_, call| IS_SHARED.get(call)),
];

const SET_SHARED: &str = "pthread_mutexattr_setpshared pthread_condattr_setpshared \
    pthread_rwlockattr_setpshared pthread_barrierattr_setpshared";
const GET_SHARED: &str = "pthread_mutexattr_getpshared pthread_condattr_getpshared \
    pthread_rwlockattr_getpshared pthread_barrierattr_getpshared";

/// Of a `pthread_attr_t`.
const SIZE: usize = 56;
const IS_DETACHED: Field = Field::small(0, 1);
const SCOPE: Field = Field::small(1, 0);
const HAS_OWN_POLICY: Field = Field::small(2, 1);
const POLICY: Field = Field::small(3, 2);
const PRIORITY: Field = Field::small(4, 99);
const PROCESSORS: Field = Field { default: ALL_PROCESSORS, ..Field::small(5, 0xff) };
const HAS_AFFINITY: u64 = 0x80;
const STACK_SIZE: Field = Field::size(8, 16 << 10, Stack::MAIN.size);
const GUARD_SIZE: Field = Field::size(16, 0, PAGE_SIZE);
const STACK_TOP: Field = Field::size(24, 0, 0);

pub(super) const MUTEX_KIND: Field = Field { bits: 0b11, ..Field::small(0, 3) };
pub(super) const IS_ROBUST: Field = Field { bits: 0b100, ..Field::small(0, 1) };
pub(super) const PROTOCOL: Field = Field::small(2, 2);
pub(super) const CEILING: Field = Field { valid: 1..=99, default: 1, ..Field::small(3, 0) };
pub(super) const CONDITION_CLOCK: Field = Field::small(0, 1);
pub(super) const RWLOCK_KIND: Field = Field::small(0, 2);
pub(super) const IS_SHARED: Field = Field::small(1, 1);

/// It is stored exclusive-or its default, so that a zeroed object has all the defaults.
pub(super) struct Field {
    offset: u64,
    stored_size: u8,
    /// Which of those that are stored there.
    bits: u64,
    /// Of the C type that sets and gets it.
    passed_size: u8,
    pub valid: RangeInclusive<u64>,
    default: u64,
}

impl Field {
    const fn small(offset: u64, max: u64) -> Field {
        Field { offset, stored_size: 1, bits: !0, passed_size: 4, valid: 0..=max, default: 0 }
    }

    const fn size(offset: u64, min: u64, default: u64) -> Field {
        Field { offset, stored_size: 8, bits: !0, passed_size: 8, valid: min..=u64::MAX, default }
    }

    /// Its value in the object that an argument points to, which may be null.
    pub fn read(&self, call: &mut Call<'_>, argument: usize) -> Result<u64> {
        let object = call.word(argument);
        self.load(call, object)
    }

    fn load(&self, call: &mut Call<'_>, object: u64) -> Result<u64> {
        let stored = match object {
            0 => 0,
            _ => call.load_word(object.wrapping_add(self.offset), self.stored_size)?,
        };
        Ok(((stored & self.bits) >> self.bits.trailing_zeros()) ^ self.default)
    }

    fn store(&self, call: &mut Call<'_>, object: u64, value: u64) -> Result<()> {
        let address = object.wrapping_add(self.offset);
        let others = call.memory().load(address, self.stored_size).unwrap_or(0) & !self.bits;
        let own = (value ^ self.default) << self.bits.trailing_zeros();
        Ok(call.store(address, self.stored_size, &(others | own).into())?)
    }

    fn get(&self, call: &mut Call<'_>) -> Outcome {
        let (value, result) = (self.read(call, 0)?, call.word(1));
        call.store(result, self.passed_size, &value.into())?;
        returns(0)
    }

    fn set(&self, call: &mut Call<'_>) -> Outcome {
        let (object, value) = (call.word(0), call.word(1) & mask(8 * self.passed_size));
        require(self.valid.contains(&value), EINVAL)?;
        self.store(call, object, value).and(returns(0))
    }
}

/// Sets what the object at this address, which may be null, asks of a new thread.
pub(super) fn apply(call: &mut Call<'_>, object: u64, thread: Thread) -> Result<Thread> {
    let mut scheduling = thread.scheduling;
    let is_detached = IS_DETACHED.load(call, object)? != 0;
    let (size, top) = (STACK_SIZE.load(call, object)?, STACK_TOP.load(call, object)?);
    let guard_size = GUARD_SIZE.load(call, object)?.checked_next_multiple_of(PAGE_SIZE);
    let guard_size = if top == 0 { guard_size.ok_or(EINVAL)? } else { 0 };
    if HAS_OWN_POLICY.load(call, object)? != 0 {
        scheduling.policy = POLICY.load(call, object)?;
        scheduling::check_allowed(scheduling.policy, PRIORITY.load(call, object)?)?;
    }
    let processors = PROCESSORS.load(call, object)?;
    if processors & HAS_AFFINITY != 0 {
        require(processors != HAS_AFFINITY, EINVAL)?;
        scheduling.excluded = ALL_PROCESSORS & !processors;
    }
    Ok(Thread { is_detached, stack: Stack { size, guard_size, top }, scheduling, ..thread })
}

fn init(call: &mut Call<'_>, size: usize) -> Outcome {
    let object = call.word(0);
    call.write(object, &vec![0; size].into())?;
    returns(0)
}

fn set_stack(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [object, base, size] = call.words();
    require(STACK_SIZE.valid.contains(&size), EINVAL)?;
    STACK_SIZE.store(call, object, size)?;
    STACK_TOP.store(call, object, base.wrapping_add(size)).and(returns(0))
}

fn get_stack(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [_, base, size] = call.words();
    let (top, length) = (STACK_TOP.read(call, 0)?, STACK_SIZE.read(call, 0)?);
    call.store_words(base, &[if top == 0 { 0 } else { top.wrapping_sub(length) }])?;
    call.store_words(size, &[length])?;
    returns(0)
}

fn set_priority(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [object, parameters] = call.words();
    let priority = call.load_word(parameters, 4)?;
    require(scheduling::priorities(POLICY.read(call, 0)?)?.contains(&priority), EINVAL)?;
    PRIORITY.store(call, object, priority).and(returns(0))
}

fn describe_thread(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [handle, object] = call.words();
    let thread = posix.threads.get(handle)?;
    let Stack { size, guard_size, top } = thread.stack;
    // Locals rise from the middle, so a program that measures the room below them finds some.
    let first_local = layout::stack_of(call.thread_name(thread.id)).start;
    let own_top = (first_local + size / 2) / PAGE_SIZE * PAGE_SIZE;
    call.write(object, &vec![0; SIZE].into())?;
    for (field, value) in [
        (IS_DETACHED, thread.is_detached.into()),
        (POLICY, thread.scheduling.policy),
        (PROCESSORS, ALL_PROCESSORS & !thread.scheduling.excluded),
        (STACK_SIZE, size),
        (GUARD_SIZE, guard_size),
        (STACK_TOP, if top == 0 { own_top } else { top }),
    ] {
        field.store(call, object, value)?;
    }
    returns(0)
}
