//! The dynamic loader of a machine that has no libraries, so that there never is a valid handle.

use forebode_engine::Call;

use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, not_modelled, ordered, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("dlopen dlsym", look_up).using(&ERROR),
    ordered("dlclose", |posix, call| fail(posix, call, u64::MAX)).using(&ERROR),
    ordered("dlerror", take_error).using(&ERROR),
];

const MESSAGE: &[u8] = b"cannot open shared object file: No such file or directory";
/// A byte that says whether there is an error to report, and then the message.
const ERROR: Storage =
    Storage { name: "dlerror", size: 1 + MESSAGE.len() + 1, image: |_| [&[0], MESSAGE].concat() };

fn look_up(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    match call.word(0) as i64 {
        // No file, `RTLD_DEFAULT` or `RTLD_NEXT`.
        0 | -1 => Err(not_modelled("looking up the program's own symbols")),
        _ => fail(posix, call, 0),
    }
}

fn fail(posix: &Posix, call: &mut Call<'_>, result: u64) -> Outcome {
    call.poke_word(ERROR.address(posix), 1, 1)?;
    returns(result)
}

fn take_error(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let flag = ERROR.address(posix);
    let has_failed = call.peek_word(flag, 1)? != 0;
    call.poke_word(flag, 1, 0)?;
    returns(if has_failed { flag + 1 } else { 0 })
}
