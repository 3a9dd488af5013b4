//! The calls that tell the program of an error.

use forebode_engine::Call;

use crate::call_ext::{CallExt, terminated};
use crate::errno::{EINVAL, ERANGE, Errno};
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, local, require, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("__errno_location", |posix, call| returns(posix.threads.errno_address(call))),
    local("strerror strerror_r", strerror).using(&MESSAGE_BUFFERS),
    local("__xpg_strerror_r", copy_message).or_code(),
];

const KNOWN_ERRORS: usize = 134;
const BUFFER_SIZE: usize = 64;
/// One for each known error, and one for all others.
const MESSAGE_BUFFERS: Storage = Storage::zeroed("strerror", (KNOWN_ERRORS + 1) * BUFFER_SIZE);

/// Also GNU's `strerror_r`, which need not use the buffer that it is given.
fn strerror(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let errno = Errno(call.int(0));
    let offset = (errno.0 as usize).min(KNOWN_ERRORS) * BUFFER_SIZE;
    let buffer = MESSAGE_BUFFERS.address(posix) + offset as u64;
    call.poke(buffer, &terminated(errno.message()))?;
    returns(buffer)
}

fn copy_message(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (errno, buffer, size) = (Errno(call.int(0)), call.word(1), call.word(2) as usize);
    let message = errno.message();
    if size > 0 {
        call.write(buffer, &terminated(&message[..message.len().min(size - 1)]))?;
    }
    require((errno.0 as usize) < KNOWN_ERRORS, EINVAL)?;
    require(message.len() < size, ERANGE)?;
    returns(0)
}
