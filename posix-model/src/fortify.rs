//! What `_FORTIFY_SOURCE` and the stack protector call. Each check that glibc would end the process
//! for is a violation, and a call that passes goes on to the plain function.
//!
//! Every object's bounds are checked anyway. These also see an overflow from one member of a
//! structure into the next.

use std::ops::Range;

use forebode_engine::number::Predicate;
use forebode_engine::symbolic::Value;
use forebode_engine::{Call, Reply, ViolationKind};

use self::Need::{Argument, Product, Scaled, Written};
use crate::call_ext::CallExt;
use crate::dispatch::forward;
use crate::files::flags::O_CREAT;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, returns};

/// `$plain` with the `$extra` arguments taken out, of which the last is the room in the buffer.
macro_rules! checked {
    ($kind:ident $plain:literal, $need:expr, $extra:expr) => {
        $kind(concat!("__", $plain, "_chk"), |posix, call| {
            check(posix, call, $plain, $need, $extra)
        })
    };
}

/// `$plain` with a flag at this place taken out.
macro_rules! flagged {
    ($kind:ident $plain:literal, $flag:literal) => {
        $kind(concat!("__", $plain, "_chk"), |posix, call| {
            call.hide_arguments($flag..$flag + 1);
            forward(posix, call, $plain)
        })
    };
}

pub(crate) const FUNCTIONS: &[Function] = &[
    checked!(local "memcpy", Argument(2), 3..4),
    checked!(local "memmove", Argument(2), 3..4),
    checked!(local "mempcpy", Argument(2), 3..4),
    checked!(local "memset", Argument(2), 3..4),
    checked!(local "explicit_bzero", Argument(1), 2..3),
    checked!(local "strncpy", Argument(2), 3..4),
    checked!(local "stpncpy", Argument(2), 3..4),
    checked!(local "strlcpy", Argument(2), 3..4),
    checked!(local "strcpy", Written(1), 2..3),
    checked!(local "stpcpy", Written(1), 2..3),
    checked!(local "strcat", Written(1), 2..3),
    checked!(local "strncat", Written(1), 3..4),
    checked!(local "sprintf", Written(1), 1..3),
    checked!(local "vsprintf", Written(1), 1..3),
    checked!(local "snprintf", Argument(1), 2..4),
    checked!(local "vsnprintf", Argument(1), 2..4),
    flagged!(ordered "printf", 0),
    flagged!(ordered "vprintf", 0),
    flagged!(ordered "fprintf", 1),
    flagged!(ordered "vfprintf", 1),
    flagged!(ordered "dprintf", 1),
    flagged!(ordered "vdprintf", 1),
    flagged!(local "asprintf", 1),
    flagged!(local "vasprintf", 1),
    flagged!(ordered "syslog", 1),
    flagged!(ordered "vsyslog", 1),
    checked!(ordered "fgets", Written(1), 1..2).or_null(),
    checked!(ordered "fgets_unlocked", Written(1), 1..2).or_null(),
    checked!(ordered "fread", Product(2, 3), 1..2).or_null(),
    checked!(ordered "fread_unlocked", Product(2, 3), 1..2).or_null(),
    checked!(ordered "read", Argument(2), 3..4),
    checked!(ordered "pread", Argument(2), 4..5),
    checked!(ordered "pread64", Argument(2), 4..5),
    checked!(ordered "recv", Argument(2), 3..4),
    checked!(ordered "recvfrom", Argument(2), 3..4),
    checked!(ordered "poll", Scaled(1, 8), 3..4),
    checked!(ordered "ppoll", Scaled(1, 8), 4..5),
    checked!(ordered "readlink", Argument(2), 3..4),
    checked!(ordered "readlinkat", Argument(3), 4..5),
    checked!(ordered "getcwd", Argument(1), 2..3).or_null(),
    checked!(ordered "realpath", Need::Path, 2..3).or_null(),
    checked!(ordered "ttyname_r", Argument(2), 3..4).or_code(),
    checked!(local "getgroups", Scaled(0, 4), 2..3),
    checked!(local "gethostname", Argument(1), 2..3),
    checked!(local "getdomainname", Argument(1), 2..3),
    checked!(local "getlogin_r", Argument(1), 2..3).or_code(),
    // The room for wide characters is given as their number.
    checked!(local "wmemcpy", Argument(2), 3..4),
    checked!(local "wmemmove", Argument(2), 3..4),
    checked!(local "wmempcpy", Argument(2), 3..4),
    checked!(local "wmemset", Argument(2), 3..4),
    checked!(local "wcsncpy", Argument(2), 3..4),
    checked!(local "wcpncpy", Argument(2), 3..4),
    checked!(local "wcscpy", Written(4), 2..3),
    checked!(local "wcpcpy", Written(4), 2..3),
    checked!(local "wcscat", Written(4), 2..3),
    checked!(local "wcsncat", Written(4), 3..4),
    checked!(local "wctomb", Written(1), 2..3),
    checked!(local "wcrtomb", Written(1), 3..4),
    checked!(local "mbstowcs", Argument(2), 3..4),
    checked!(local "wcstombs", Argument(2), 3..4),
    checked!(local "mbsrtowcs", Argument(2), 4..5),
    checked!(local "wcsrtombs", Argument(2), 4..5),
    checked!(local "mbsnrtowcs", Argument(3), 5..6),
    checked!(local "wcsnrtombs", Argument(3), 5..6),
    ordered("__open_2 __open64_2", |posix, call| open_without_mode(posix, call, "open", 1)),
    ordered("__openat_2 __openat64_2", |posix, call| open_without_mode(posix, call, "openat", 2)),
    local("__fdelt_chk __fdelt_warn", |_, call| {
        const FD_SETSIZE: u64 = 1024;
        let descriptor = call.word(0);
        fit(call, "FD_SET", &descriptor.saturating_add(1).into(), &FD_SETSIZE.into())?;
        returns(descriptor / 64)
    }),
    local("__chk_fail __stack_chk_fail __fortify_fail", |_, _| {
        Err(ViolationKind::OutOfBounds.with("the program's own check finds an overflow").into())
    }),
];

/// How much room a call needs.
#[derive(Clone, Copy)]
enum Need {
    Argument(usize),
    /// An argument, and the size of what it counts.
    Scaled(usize, u64),
    /// Of two arguments.
    Product(usize, usize),
    /// What it turns out to write at its first argument, in units of this size.
    Written(u64),
    /// `PATH_MAX`.
    Path,
}

fn check(
    posix: &mut Posix,
    call: &mut Call<'_>,
    plain: &str,
    need: Need,
    extra: Range<usize>,
) -> Outcome {
    let room = call.value(extra.end - 1);
    let needed = match need {
        Argument(size) => call.value(size),
        Scaled(count, size) => call.word(count).saturating_mul(size).into(),
        Product(size, count) => call.word(size).saturating_mul(call.word(count)).into(),
        Written(_) => 0.into(),
        Need::Path => 4096.into(),
    };
    fit(call, plain, &needed, &room)?;
    call.hide_arguments(extra);
    let reply = forward(posix, call, plain)?;
    if let (Written(unit), &Reply::Copy { to, size, .. }) = (need, &reply) {
        let written = to.wrapping_add(size).saturating_sub(call.word(0)) / unit;
        fit(call, plain, &written.into(), &room)?;
    }
    Ok(reply)
}

fn fit(call: &mut Call<'_>, function: &str, needed: &Value, room: &Value) -> Result<()> {
    if !call.decide(&room.compare(Predicate::Below, 64, needed)) {
        return Ok(());
    }
    let (needed, room) = (needed.word, room.word);
    let detail = format!("`{function}` needs room for {needed}, and its buffer has {room}");
    Err(ViolationKind::OutOfBounds.with(detail).into())
}

fn open_without_mode(posix: &mut Posix, call: &mut Call<'_>, plain: &str, flags: usize) -> Outcome {
    if call.int(flags) & O_CREAT != 0 {
        let detail = format!("`{plain}` is given `O_CREAT` and no mode");
        return Err(ViolationKind::Abort.with(detail).into());
    }
    forward(posix, call, plain)
}
