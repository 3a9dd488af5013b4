//! The dynamic loader of a machine that has no libraries, so that there never is a valid handle.

use forebode_engine::Call;
use forebode_engine::memory::layout::external_address;
use forebode_engine::program::ExternalId;

use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, is_modelled, local, not_modelled, ordered, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("dlopen", open).using(&ERROR),
    ordered("dlsym dlvsym", look_up).using(&ERROR),
    ordered("dlclose", |posix, call| fail(posix, call, u64::MAX)).using(&ERROR),
    ordered("dlerror", take_error).using(&ERROR),
    // No machine code is loaded, so there are no objects to list and no frames to trace.
    local("dl_iterate_phdr dladdr backtrace backtrace_symbols_fd", |_, _| returns(0)),
    local("backtrace_symbols", |_, call| returns(crate::heap::resize(call, 0, 0)?)).or_null(),
];

const MESSAGE: &[u8] = b"cannot open shared object file: No such file or directory";
/// A byte that says whether there is an error to report, and then the message.
const ERROR: Storage =
    Storage { name: "dlerror", size: 1 + MESSAGE.len() + 1, image: |_| [&[0], MESSAGE].concat() };

fn open(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    match call.word(0) {
        0 => Err(not_modelled("opening the program itself with `dlopen`")),
        _ => fail(posix, call, 0),
    }
}

/// The program exports nothing, and only the functions that it imports have addresses.
fn look_up(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let is_default_or_next = matches!(call.word(0) as i64, 0 | -1);
    let name = String::from_utf8_lossy(&call.text(1)?).into_owned();
    if !is_default_or_next || !is_modelled(&name) {
        return fail(posix, call, 0);
    }
    match call.program().externals.iter().position(|external| *external == name) {
        Some(index) => returns(external_address(ExternalId(index as u32))),
        None => {
            Err(not_modelled(format!("looking up `{name}`, which the program does not import,")))
        }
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
