//! The dynamic loader. What `dlopen` opens is linked already, and only has to be constructed. It is
//! never unloaded, so a `dlclose` that would unload it under other threads is not supported.

use forebode_engine::memory::layout::{external_address, function_address};
use forebode_engine::program::ExternalId;
use forebode_engine::program::late::{Answer, Sought};
use forebode_engine::{Call, Reply, SyncEvent, SyncKey, ThreadId, Wait, WaitKey};

use crate::call_ext::{CallExt, terminated};
use crate::catalog::is_modelled;
use crate::digest_map::DigestMap;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, Stop, local, not_modelled, ordered, returns};
use crate::{environ, process, requests};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("dlopen", open).using(&NOT_FOUND),
    ordered("dlsym dlvsym", look_up).using(&NOT_FOUND),
    ordered("dlclose", close).using(&NOT_FOUND),
    ordered("dlerror", |posix, call| {
        returns(posix.process.loader.errors.remove(&call.thread()).unwrap_or(0))
    })
    .using(&NOT_FOUND),
    local("dl_iterate_phdr", |posix, _| find_no_object(posix, "dl_iterate_phdr")),
    local("dladdr", |posix, _| find_no_object(posix, "dladdr")),
];

/// Every call of these ends the run. They are in the table for the traces that recorded a guess.
pub(crate) const UNSUPPORTED: [&str; 2] = ["dl_iterate_phdr", "dladdr"];

/// A private function of glibc, which Rust's standard library looks for and does without.
const OPTIONAL: &str = "__pthread_get_minstack";

const NO_FILE: &str = "cannot open shared object file: No such file or directory";
/// The first edition's only message, from the second byte on.
const NOT_FOUND: Storage = Storage {
    name: "dlerror",
    size: 1 + NO_FILE.len() + 1,
    image: |_| [&[0], NO_FILE.as_bytes()].concat(),
};

/// A handle is this and the number of its image. No object lies there.
const FIRST_HANDLE: u64 = 3 << 28;
/// Of the lock under which libraries are constructed.
const LOCK: u64 = FIRST_HANDLE;
const RTLD_NOLOAD: i32 = 4;
const RTLD_GLOBAL: i32 = 0x100;
const RTLD_NODELETE: i32 = 0x1000;
const RTLD_NEXT: u64 = u64::MAX;

/// What one process has opened.
#[derive(Clone, Default, Hash)]
pub(crate) struct Loader {
    /// For each handle, the images in which it finds symbols.
    scopes: DigestMap<u64, Vec<usize>>,
    /// For each handle, how often it is open. One that can never be unloaded counts once more.
    references: DigestMap<u64, u64>,
    /// The images that were opened with `RTLD_GLOBAL`.
    global: DigestMap<usize, ()>,
    /// For each image, how many of its constructors have been started.
    constructed: DigestMap<usize, usize>,
    /// The thread that is in a constructor, and the depth of its outermost `dlopen`.
    owner: Option<(ThreadId, usize)>,
    /// The message that `dlerror` has for each thread.
    errors: DigestMap<ThreadId, u64>,
}

fn open(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if call.word(0) == 0 {
        return returns(FIRST_HANDLE);
    }
    if posix.world.edition.guesses() {
        return fail(posix, call, "", 0);
    }
    let given = call.text(0)?;
    let name = requests::name_for(posix, &given, true)?;
    let folders = environ::setting(posix, call, "LD_LIBRARY_PATH")?.map(String::into_bytes);
    let answer = requests::answer(posix, call, Sought::Library, &name, folders.as_deref())?;
    let Answer::Images(images) = answer else {
        return fail(posix, call, &format!("{}: {NO_FILE}", String::from_utf8_lossy(&given)), 0);
    };
    let (handle, flags) = (FIRST_HANDLE + images[0] as u64, call.int(1));
    let is_linked = images.iter().all(|&own| call.program().late.images[own].is_linked);
    if flags & RTLD_NOLOAD != 0 && !is_linked && !posix.process.loader.scopes.contains_key(&handle)
    {
        return returns(0);
    }
    if let Some(constructor) = construct(posix, call, images)? {
        return Ok(constructor);
    }
    let loader = &mut posix.process.loader;
    loader.scopes.insert(handle, images.clone());
    let is_kept = is_linked || flags & RTLD_NODELETE != 0;
    let references = loader.references.get(&handle).copied().unwrap_or(0);
    loader.references.insert(handle, references + 1 + u64::from(is_kept));
    images.iter().filter(|_| flags & RTLD_GLOBAL != 0).for_each(|&it| loader.global.insert(it, ()));
    returns(handle)
}

/// The next constructor to run, if any is left. Those of the last image come first.
fn construct(posix: &mut Posix, call: &mut Call<'_>, images: &[usize]) -> Result<Option<Reply>> {
    let caller = (call.thread(), call.depth());
    if posix.process.loader.owner.get_or_insert(caller).0 != caller.0 {
        return Err(Stop::Wait(Wait { key: WaitKey::Channel(LOCK), deadline: None }));
    }
    call.synchronise(SyncEvent::Acquire(SyncKey(LOCK, 0)));
    for &number in images.iter().rev() {
        let image = &call.program().late.images[number];
        let started = posix.process.loader.constructed.get(&number).copied();
        if started.is_none() {
            let destructors = image.destructors.iter().map(|&id| function_address(id));
            process::add_destructors(&mut posix.process, call, destructors);
        }
        let next = image.constructors.get(started.unwrap_or(0));
        let count = started.unwrap_or(0) + usize::from(next.is_some());
        posix.process.loader.constructed.insert(number, count);
        if let Some(&constructor) = next {
            let arguments = posix.process.main_arguments.to_vec();
            return Ok(Some(Reply::Invoke { function: function_address(constructor), arguments }));
        }
    }
    call.synchronise(SyncEvent::Release(SyncKey(LOCK, 0)));
    posix.process.loader.owner.take_if(|owner| *owner == caller);
    call.wake(WaitKey::Channel(LOCK));
    Ok(None)
}

fn close(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let handle = call.word(0);
    let left = posix.process.loader.references.update(&handle, |count| {
        *count = count.saturating_sub(1);
        *count
    });
    if left == Some(0) && !call.is_last_thread() {
        return Err(not_modelled(
            "unloading a library with `dlclose` while other threads are alive",
        ));
    }
    match handle == FIRST_HANDLE || posix.process.loader.scopes.contains_key(&handle) {
        true => returns(0),
        false => fail(posix, call, "shared object not open", u64::MAX),
    }
}

fn find_no_object(posix: &Posix, function: &str) -> Outcome {
    posix.world.edition.refuse_to_guess(format_args!("the function `{function}`"))?;
    returns(0)
}

fn look_up(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (handle, program) = (call.word(0), call.program());
    let name = String::from_utf8_lossy(&call.text(1)?).into_owned();
    let loader = &posix.process.loader;
    let is_of_program = matches!(handle, 0 | FIRST_HANDLE);
    let images = match loader.scopes.get(&handle) {
        Some(images) if !is_of_program => images.clone(),
        _ if is_of_program || handle == RTLD_NEXT => Vec::from_iter(loader.global.keys().copied()),
        _ if posix.world.edition.guesses() => return fail(posix, call, "", 0),
        _ => return Err(not_modelled("`dlsym` with a handle that `dlopen` did not give")),
    };
    let in_image = |&image: &usize| program.late.images.get(image)?.symbols.get(&name).copied();
    let in_program = in_image(&0).filter(|_| is_of_program);
    let imported = program.externals.iter().position(|own| *own == name && is_modelled(own));
    let in_model = imported.map(|index| external_address(ExternalId(index as u32)));
    if let Some(address) = in_program.or_else(|| images.iter().find_map(in_image)).or(in_model) {
        return returns(address);
    }
    if name != OPTIONAL && !posix.world.edition.guesses() {
        requests::answer(posix, call, Sought::Symbol, &name, None)?;
    }
    fail(posix, call, &format!("undefined symbol: {name}"), 0)
}

fn fail(posix: &mut Posix, call: &mut Call<'_>, message: &str, result: u64) -> Outcome {
    let address = match posix.world.edition.guesses() {
        true => NOT_FOUND.address(posix) + 1,
        false => call.library_object(&terminated(message.as_bytes()))?,
    };
    posix.process.loader.errors.insert(call.thread(), address);
    returns(result)
}
