//! Environment variables. They live where `environ` points, so that changing them can race.

use std::ops::Range;
use std::sync::Arc;

use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call, Reply};

use crate::call_ext::{CallExt, NO_LIMIT, pointer_array, terminated};
use crate::errno::EINVAL;
use crate::intake::not_in_trace;
use crate::posix::Posix;
use crate::refusals::Refusal;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("getenv secure_getenv", getenv),
    ordered("setenv", setenv),
    ordered("putenv", putenv),
    ordered("unsetenv", unsetenv),
    ordered("clearenv", |posix, call| replace_array(posix, call, Vec::new())),
];

/// The functions that look through `environ` without the lock that `setenv` takes.
const READERS: [&str; 10] = [
    "getenv",
    "secure_getenv",
    "tzset",
    "mktime",
    "timelocal",
    "localtime",
    "ctime",
    "setlocale",
    "getaddrinfo",
    "gethostbyname",
];
/// The phase of such a call that has read `environ`. The saved word is what it found.
const HAS_ARRAY: u32 = u32::MAX - 1;

/// The phase of a `getenv` that has come to the slot of its name. The saved word is that slot.
const AT_NAME: u32 = u32::MAX - 2;

pub(crate) fn is_read_by(function: &str) -> bool {
    READERS.contains(&function)
}

/// Whether a reader has to take several steps, because the program can move entries between them.
pub(crate) fn can_move(posix: &Posix, call: &Call<'_>) -> bool {
    let moves = |name: &String| matches!(name.as_str(), "setenv" | "putenv" | "unsetenv");
    !posix.world.edition.is_gentle() && call.program().externals.iter().any(moves)
}

/// Comes before the handler of a reader. It finds the array, and once it is entered again, uses it.
pub(crate) fn begin_reading(posix: &Posix, call: &mut Call<'_>) -> Result<Option<Reply>> {
    if call.phase() == AT_NAME {
        return Ok(None);
    }
    if call.phase() != HAS_ARRAY {
        let array = call.load_word(posix.process.environ, 8)?;
        call.remember(HAS_ARRAY, array);
        return Ok(Some(Reply::Continue));
    }
    if let array @ 1.. = call.saved() {
        call.touch(AccessKind::Read, array, 8)?;
    }
    call.remember(0, 0);
    Ok(None)
}

/// The variables that the process started with. [`crate::Intake`] explains the fields.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    pub values: Arc<[Range<u64>]>,
    pub asked_for: im::OrdSet<usize>,
}

/// What a walk through `environ` met, up to a given name or to the end.
struct Search {
    /// The entries of other names.
    passed: Vec<u64>,
    /// Where in the array the name is, and its entry.
    found: Option<(u64, u64)>,
}

fn search(posix: &Posix, call: &mut Call<'_>, name: &[u8]) -> Result<Search> {
    let array = call.load_word(posix.process.environ, 8)?;
    search_from(call, array, name)
}

fn search_from(call: &mut Call<'_>, mut slot: u64, name: &[u8]) -> Result<Search> {
    let mut passed = Vec::new();
    while slot != 0
        && let entry @ 1.. = call.load_word(slot, 8)?
    {
        // It stops short of the value, which would otherwise count as read.
        let name_length = call.scan(entry, name.len() as u64, |byte| byte == b'=' || byte == 0);
        let start = call.read_string(entry, name_length + 1)?;
        if call.pin_bytes(start).strip_suffix(b"=") == Some(name) {
            return Ok(Search { passed, found: Some((slot, entry)) });
        }
        passed.push(entry);
        slot += 8;
    }
    Ok(Search { passed, found: None })
}

/// The value of a variable that steers the library itself, unless it is unset or empty. Finding it
/// is no access, since glibc mostly looks once and we look at every call. Reading it is one, so that
/// evidence keeps it.
pub(crate) fn setting(posix: &Posix, call: &mut Call<'_>, name: &str) -> Result<Option<String>> {
    let load = |address, size| call.memory().load(address, size).filter(|&word| word != 0);
    let is_it = |&entry: &u64| {
        let wanted = name.bytes().chain([b'=']);
        (entry..).zip(wanted).all(|(at, byte)| load(at, 1) == Some(byte.into()))
    };
    let slots = load(posix.process.environ, 8).into_iter().flat_map(|array| (array..).step_by(8));
    let Some(entry) = slots.map_while(|slot| load(slot, 8)).find(is_it) else { return Ok(None) };
    let value = call.read_string(entry + name.len() as u64 + 1, NO_LIMIT)?;
    let value = String::from_utf8_lossy(&call.pin_bytes(value)).into_owned();
    Ok(Some(value).filter(|value| !value.is_empty()))
}

fn valid_name(call: &mut Call<'_>) -> Result<Vec<u8>> {
    require(call.word(0) != 0, EINVAL)?;
    let name = call.text(0)?;
    require(!name.is_empty() && !name.contains(&b'='), EINVAL)?;
    Ok(name)
}

fn getenv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let name = call.text(0)?;
    let is_resumed = call.phase() == AT_NAME;
    let search = if is_resumed {
        search_from(call, call.saved(), &name)
    } else {
        search(posix, call, &name)
    }?;
    // An `unsetenv` that comes now moves the name down, to where the walk has already been.
    if let Some((slot, _)) = search.found.filter(|_| posix.process.can_environ_move && !is_resumed)
    {
        call.remember(AT_NAME, slot);
        return Ok(Reply::Continue);
    }
    let Some((_, entry)) = search.found else {
        posix.unset_variables.note(Refusal::Variable(String::from_utf8_lossy(&name).into_owned()));
        return returns(0);
    };
    let value = entry + name.len() as u64 + 1;
    if let Some(index) = posix.variables.values.iter().position(|own| own.start == value) {
        if posix.world.withheld.variables.contains(&index) {
            let name = String::from_utf8_lossy(&name);
            return Err(not_in_trace(&format!("the value of `{name}`")).into());
        }
        posix.variables.asked_for.insert(index);
    }
    returns(value)
}

fn setenv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let name = valid_name(call)?;
    let search = search(posix, call, &name)?;
    if search.found.is_some() && call.int(2) == 0 {
        return returns(0);
    }
    let mut entry = Bytes::from([&name[..], b"="].concat());
    entry.append(&call.string(1)?);
    let entry = call.library_object(&terminated(entry))?;
    put(posix, call, search, entry)
}

fn putenv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let entry = call.word(0);
    let text = call.read_string(entry, NO_LIMIT)?;
    let text = call.pin_bytes(text);
    let Some(length) = text.iter().position(|&byte| byte == b'=') else {
        return unsetenv(posix, call);
    };
    let search = search(posix, call, &text[..length])?;
    put(posix, call, search, entry)
}

fn put(posix: &mut Posix, call: &mut Call<'_>, mut search: Search, entry: u64) -> Outcome {
    if let Some((slot, _)) = search.found {
        call.store_words(slot, &[entry])?;
        return returns(0);
    }
    search.passed.push(entry);
    // As glibc does, it grows an array that it has made itself with `realloc`.
    let outgrown = call.memory().live_object_at(posix.process.own_environ);
    let outcome = replace_array(posix, call, search.passed);
    outgrown
        .filter(|_| !posix.world.edition.is_gentle())
        .into_iter()
        .for_each(|old| call.free(old));
    posix.process.own_environ = call.peek_word(posix.process.environ, 8)?;
    outcome
}

fn unsetenv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let name = valid_name(call)?;
    let mut kept = search(posix, call, &name)?;
    let Some((first_gap, _)) = kept.found else { return returns(0) };
    let before = kept.passed.len();
    while let Some((slot, _)) = kept.found {
        let rest = search_from(call, slot + 8, &name)?;
        kept.passed.extend(rest.passed);
        kept.found = rest.found;
    }
    if posix.world.edition.is_gentle() {
        return replace_array(posix, call, kept.passed);
    }
    kept.passed.push(0);
    call.store_words(first_gap, &kept.passed[before..])?;
    returns(0)
}

fn replace_array(posix: &Posix, call: &mut Call<'_>, entries: Vec<u64>) -> Outcome {
    let array = pointer_array(call, entries)?;
    call.store_words(posix.process.environ, &[array])?;
    returns(0)
}
