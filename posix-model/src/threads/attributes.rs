//! Attribute objects, whose layout is private to the library.

use std::ops::RangeInclusive;

use forebode_engine::Call;
use forebode_engine::number::mask;

use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::table::{Function, Outcome, Result, local, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("pthread_attr_init", |_, call| init(call, 56)),
    local("pthread_mutexattr_init pthread_condattr_init", |_, call| init(call, 4)),
    local("pthread_barrierattr_init", |_, call| init(call, 4)),
    local("pthread_rwlockattr_init", |_, call| init(call, 8)),
    local("pthread_attr_destroy pthread_mutexattr_destroy", |_, _| returns(0)),
    local("pthread_condattr_destroy pthread_barrierattr_destroy", |_, _| returns(0)),
    local("pthread_rwlockattr_destroy", |_, _| returns(0)),
    local("pthread_attr_setdetachstate", |_, call| IS_DETACHED.set(call)).or_code(),
    local("pthread_attr_getdetachstate", |_, call| IS_DETACHED.get(call)),
    local("pthread_attr_setstacksize", |_, call| STACK_SIZE.set(call)).or_code(),
    local("pthread_attr_getstacksize", |_, call| STACK_SIZE.get(call)),
    local("pthread_attr_setguardsize", |_, call| GUARD_SIZE.set(call)).or_code(),
    local("pthread_attr_getguardsize", |_, call| GUARD_SIZE.get(call)),
    local("pthread_attr_setscope", |_, call| SCOPE.set(call)).or_code(),
    local("pthread_attr_getscope", |_, call| SCOPE.get(call)),
    local("pthread_mutexattr_settype", |_, call| MUTEX_KIND.set(call)).or_code(),
    local("pthread_mutexattr_gettype", |_, call| MUTEX_KIND.get(call)),
    local("pthread_condattr_setclock", |_, call| CONDITION_CLOCK.set(call)).or_code(),
    local("pthread_condattr_getclock", |_, call| CONDITION_CLOCK.get(call)),
    local(SET_SHARED, |_, call| IS_SHARED.set(call)).or_code(),
    local(GET_SHARED, |_, call| IS_SHARED.get(call)),
];

const SET_SHARED: &str = "pthread_mutexattr_setpshared pthread_condattr_setpshared \
    pthread_rwlockattr_setpshared pthread_barrierattr_setpshared";
const GET_SHARED: &str = "pthread_mutexattr_getpshared pthread_condattr_getpshared \
    pthread_rwlockattr_getpshared pthread_barrierattr_getpshared";

pub(super) const IS_DETACHED: Field = Field::small(0, 1);
pub(super) const STACK_SIZE: Field = Field::size(8, 16 << 10, 8 << 20);
pub(super) const MUTEX_KIND: Field = Field::small(0, 3);
pub(super) const CONDITION_CLOCK: Field = Field::small(0, 1);
const GUARD_SIZE: Field = Field::size(16, 0, 4096);
const SCOPE: Field = Field::small(1, 0);
/// There is only one process, so this changes nothing.
const IS_SHARED: Field = Field::small(1, 1);

/// It is stored exclusive-or its default, so that a zeroed object has all the defaults.
pub(super) struct Field {
    offset: u64,
    stored_size: u8,
    /// Of the C type that sets and gets it.
    passed_size: u8,
    valid: RangeInclusive<u64>,
    default: u64,
}

impl Field {
    const fn small(offset: u64, max: u64) -> Field {
        Field { offset, stored_size: 1, passed_size: 4, valid: 0..=max, default: 0 }
    }

    const fn size(offset: u64, min: u64, default: u64) -> Field {
        Field { offset, stored_size: 8, passed_size: 8, valid: min..=u64::MAX, default }
    }

    /// Its value in the object that an argument points to, which may be null.
    pub fn read(&self, call: &mut Call<'_>, argument: usize) -> Result<u64> {
        let stored = match call.word(argument) {
            0 => 0,
            object => call.load_word(object.wrapping_add(self.offset), self.stored_size)?,
        };
        Ok(stored ^ self.default)
    }

    fn get(&self, call: &mut Call<'_>) -> Outcome {
        let (value, result) = (self.read(call, 0)?, call.word(1));
        call.store(result, self.passed_size, &value.into())?;
        returns(0)
    }

    fn set(&self, call: &mut Call<'_>) -> Outcome {
        let (object, value) = (call.word(0), call.word(1) & mask(8 * self.passed_size));
        require(self.valid.contains(&value), EINVAL)?;
        let address = object.wrapping_add(self.offset);
        call.store(address, self.stored_size, &(value ^ self.default).into())?;
        returns(0)
    }
}

fn init(call: &mut Call<'_>, size: usize) -> Outcome {
    let object = call.word(0);
    call.write(object, &vec![0; size].into())?;
    returns(0)
}
