//! The dynamic loader. It loads nothing, so there never is a valid handle.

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
    local("dl_iterate_phdr", |posix, _| find_no_object(posix, "dl_iterate_phdr")),
    local("dladdr", |posix, _| find_no_object(posix, "dladdr")),
];

/// Every call of these ends the run. They are in the table for the traces that recorded a guess.
pub(crate) const UNSUPPORTED: [&str; 3] = ["dlopen", "dl_iterate_phdr", "dladdr"];

/// A private function of glibc, which Rust's standard library looks for and does without.
const OPTIONAL: &str = "__pthread_get_minstack";

const MESSAGE: &[u8] = b"cannot open shared object file: No such file or directory";
/// A byte that says whether there is an error to report, and then the message.
const ERROR: Storage =
    Storage { name: "dlerror", size: 1 + MESSAGE.len() + 1, image: |_| [&[0], MESSAGE].concat() };

fn open(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if call.word(0) == 0 {
        return Err(not_modelled("opening the program itself with `dlopen`"));
    }
    if posix.world.edition.guesses() {
        return fail(posix, call, 0);
    }
    let name = String::from_utf8_lossy(&call.text(0)?).into_owned();
    Err(not_modelled(format!("loading `{name}` with `dlopen`")))
}

fn find_no_object(posix: &Posix, function: &str) -> Outcome {
    posix.world.edition.refuse_to_guess(format_args!("the function `{function}`"))?;
    returns(0)
}

/// Only the functions that the program imports have addresses. Whether it or glibc would have any
/// other name is not known.
fn look_up(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let is_default_or_next = matches!(call.word(0) as i64, 0 | -1);
    let name = String::from_utf8_lossy(&call.text(1)?).into_owned();
    if !is_default_or_next || !is_modelled(&name) {
        if name != OPTIONAL {
            posix
                .world
                .edition
                .refuse_to_guess(format_args!("looking up `{name}` with `dlsym`"))?;
        }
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
