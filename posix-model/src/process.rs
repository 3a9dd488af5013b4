//! How the process starts and ends.

use std::sync::Arc;

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Fault, Reply, SyncEvent, SyncKey, ViolationKind};

use crate::call_ext::{CallExt, NO_LIMIT, bytes_of_words, pointer_array, terminated};
use crate::digest_map::DigestMap;
use crate::errno::Errno;
use crate::family::{self, End, ForkHandlers, Launch, ProcessId};
use crate::format::Log;
use crate::input::{Part, split_variable};
use crate::loader::Loader;
use crate::posix::Posix;
use crate::system::Limits;
use crate::table::{Function, Outcome, local, ordered, returns};
use crate::{files, network, signals, stdio, storage};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("exit", |posix, call| {
        let status = call.word(0);
        exit(posix, call, status)
    }),
    ordered("quick_exit", |posix, call| {
        let status = call.word(0);
        posix
            .process
            .quick_exit_handlers
            .next(call, status)
            .map_or_else(|| end(posix, call, status), Ok)
    }),
    ordered("_exit _Exit", |posix, call| {
        let status = call.word(0);
        end(posix, call, status)
    }),
    ordered("atexit __cxa_atexit", |posix, call| posix.process.exit_handlers.register(call)),
    ordered("on_exit", |posix, call| {
        let [function, argument] = call.words();
        posix.process.exit_handlers.add(call, Handler { function, argument, takes_status: true });
        returns(0)
    }),
    ordered("at_quick_exit __cxa_at_quick_exit", |posix, call| {
        posix.process.quick_exit_handlers.register(call)
    }),
    local("abort", signals::abort),
    local("__assert_fail __assert __forebode_fail", assertion_failed),
    local("__assert_perror_fail", |_, call| {
        let detail = String::from_utf8_lossy(&Errno(call.int(0)).message()).into_owned();
        Err(ViolationKind::AssertionFailure.with(detail).into())
    }),
];

type InitialValue = fn(&Process) -> u64;

/// The variables that a program can import.
pub(crate) const VARIABLES: &[(&str, InitialValue)] = &[
    ("stdin", |process| process.standard_streams[0]),
    ("stdout", |process| process.standard_streams[1]),
    ("stderr", |process| process.standard_streams[2]),
    ("environ", |process| process.main_arguments[2]),
    ("program_invocation_name", |process| process.name),
    ("__progname_full", |process| process.name),
    ("program_invocation_short_name", |process| process.short_name),
    ("__progname", |process| process.short_name),
    ("__dso_handle", |_| 0),
    ("__libc_single_threaded", |_| 0),
];

/// Those that are longer than a word, less trailing zeros.
pub(crate) const TABLES: &[(&str, &[u8])] = &[
    ("in6addr_any", &[]),
    ("in6addr_loopback", &std::net::Ipv6Addr::LOCALHOST.octets()),
    // For `__builtin_cpu_supports`: an unnamed vendor's processor with what every x86-64 has.
    ("__cpu_model", &[3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x1b]),
    ("__cpu_features2", &[0, 0, 0, 0, 0, 0, 0, 0x80]),
];

#[derive(Clone, Default, Hash)]
pub(crate) struct Process {
    pub id: ProcessId,
    /// Unless its program is the one that the run has started with.
    pub launch: Option<Arc<Launch>>,
    /// `argc`, `argv` and `envp`.
    pub main_arguments: [u64; 3],
    /// The `FILE`s that descriptors 0 to 2 start with.
    pub standard_streams: [u64; 3],
    /// The addresses of the variables `stdin`, `stdout` and `stderr`.
    pub stream_variables: [u64; 3],
    /// The address of the variable `environ`.
    pub environ: u64,
    /// The array that `setenv` has last made, or null.
    pub own_environ: u64,
    /// As [`crate::environ::can_move`].
    pub can_environ_move: bool,
    /// The addresses of the library's static variables.
    pub storage: DigestMap<(usize, &'static str), u64>,
    pub descriptor_stand_ins: Option<u64>,
    pub name: u64,
    pub short_name: u64,
    /// Of all the arguments, which lie from `name` on.
    pub arguments_size: u64,
    pub limits: Limits,
    pub log: Log,
    /// What `pthread_setconcurrency` was told.
    pub concurrency: u64,
    pub has_asked_for_thread: bool,
    pub loader: Loader,
    pub fork_handlers: ForkHandlers,
    pub(crate) exit_handlers: Handlers,
    pub(crate) quick_exit_handlers: Handlers,
}

impl Process {
    /// What is left of it for a new program.
    pub fn after_exec(&self, launch: Arc<Launch>) -> Process {
        Process {
            id: self.id,
            launch: Some(launch),
            limits: self.limits.clone(),
            ..Process::default()
        }
    }

    /// The arguments of the handlers that have yet to run, and the name for the system log.
    pub fn pointers(&self) -> impl Iterator<Item = u64> {
        self.exit_handlers
            .0
            .values()
            .chain(self.quick_exit_handlers.0.values())
            .map(|own| own.argument)
            .chain([self.log.name])
    }

    /// The arguments as they now are in memory.
    pub fn command_line(&self, call: &mut Call<'_>) -> Result<Bytes, Fault> {
        call.peek(self.name, self.arguments_size)
    }

    /// The string that one of the [`VARIABLES`] points to, which the program may have changed.
    pub fn string_variable(&self, call: &mut Call<'_>, name: &str) -> Result<Bytes, Fault> {
        let address = match call.program().imported_global(name) {
            Some(global) => call.load_word(call.program().globals[global.index()].address, 8)?,
            None => VARIABLES.iter().find(|entry| entry.0 == name).map_or(0, |entry| entry.1(self)),
        };
        call.read_string(address, NO_LIMIT)
    }
}

#[derive(Clone, Copy, Default, Hash)]
struct Handler {
    function: u64,
    argument: u64,
    /// Before its argument.
    takes_status: bool,
}

/// By when they were registered.
#[derive(Clone, Default, Hash)]
pub(crate) struct Handlers(DigestMap<usize, Handler>);

impl Handlers {
    /// Registering a handler is ordered before its run. No object lies at these addresses.
    fn next_key(&self) -> SyncKey {
        SyncKey(1 << 59 | self.0.len() as u64, 0)
    }

    fn add(&mut self, call: &mut Call<'_>, handler: Handler) {
        call.synchronise(SyncEvent::Release(self.next_key()));
        self.0.insert(self.0.len(), handler);
    }

    fn register(&mut self, call: &mut Call<'_>) -> Outcome {
        let [function, argument] = call.words();
        self.add(call, Handler { function, argument, takes_status: false });
        returns(0)
    }

    /// Takes the newest.
    fn next(&mut self, call: &mut Call<'_>, status: u64) -> Option<Reply> {
        let Handler { function, argument, takes_status } =
            self.0.remove(&self.0.len().checked_sub(1)?)?;
        call.synchronise(SyncEvent::Acquire(self.next_key()));
        let arguments = if takes_status { vec![status, argument] } else { vec![argument] };
        Some(Reply::Invoke { function, arguments })
    }
}

/// Does all that precedes the constructors.
pub(crate) fn start(posix: &mut Posix, call: &mut Call<'_>) -> Result<(), Fault> {
    storage::create(posix, call)?;
    match posix.process.launch.clone() {
        Some(launch) => pass_on_arguments(&mut posix.process, call, &launch)?,
        None => pass_arguments(posix, call)?,
    }
    posix.process.can_environ_move = crate::environ::can_move(posix, call);
    let process = &mut posix.process;
    process.standard_streams = stdio::create_standard_streams(call)?;
    for &(name, initial_value) in VARIABLES {
        if let Some(global) = call.program().imported_global(name) {
            call.provide(global, &initial_value(process).to_le_bytes());
        }
    }
    for &(name, image) in TABLES {
        if let Some(global) = call.program().imported_global(name) {
            call.provide(global, image);
        }
    }
    process.environ = variable(call, "environ", process.main_arguments[2])?;
    for (index, name) in ["stdin", "stdout", "stderr"].into_iter().enumerate() {
        process.stream_variables[index] = variable(call, name, process.standard_streams[index])?;
    }
    process.descriptor_stand_ins = files::create_stand_ins(call);
    let destructors = Launch::destructors(process.launch.as_deref(), call.program());
    add_destructors(process, call, destructors.into_iter());
    Ok(())
}

/// These `functions` will run at exit, in this order, after the handlers that are registered later.
pub(crate) fn add_destructors(
    process: &mut Process,
    call: &mut Call<'_>,
    functions: impl DoubleEndedIterator<Item = u64>,
) {
    for function in functions.rev() {
        process.exit_handlers.add(call, Handler { function, ..Handler::default() });
    }
}

/// Where a variable is that the library itself uses, even if the program does not import it.
fn variable(call: &mut Call<'_>, name: &str, initial_value: u64) -> Result<u64, Fault> {
    match call.program().imported_global(name) {
        Some(global) => Ok(call.program().globals[global.index()].address),
        None => call.library_object(&bytes_of_words(&[initial_value])),
    }
}

fn pass_arguments(
    Posix { world, process, variables, .. }: &mut Posix,
    call: &mut Call<'_>,
) -> Result<(), Fault> {
    let name = world.arguments.first().map_or(&[][..], Vec::as_slice);
    let mut strings = vec![terminated(name)];
    for (index, argument) in world.arguments.iter().enumerate().skip(1) {
        strings.push(terminated(world.read(call, Part::Argument(index), 0, argument)));
    }
    let argv = match world.edition.knows_the_machine() {
        true => place_side_by_side(call, &strings)?,
        false => strings.iter().map(|own| call.library_object(own)).collect::<Result<_, _>>()?,
    };
    process.name = argv[0];
    process.arguments_size = strings.iter().map(|own| own.len() as u64).sum();
    let directory = name.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    process.short_name = process.name + directory as u64;

    let (mut envp, mut values) = (Vec::new(), Vec::new());
    for (index, entry) in world.environment.iter().enumerate() {
        let (name, value) = split_variable(entry);
        let mut bytes = Bytes::from(name);
        bytes.append(&world.read(call, Part::Variable(index), 0, value));
        let address = call.library_object(&terminated(bytes))?;
        envp.push(address);
        values.push(address + name.len() as u64..address + entry.len() as u64);
    }
    variables.values = values.into();
    process.main_arguments =
        [argv.len() as u64, pointer_array(call, argv)?, pointer_array(call, envp)?];
    Ok(())
}

/// Gives a new program what `exec` was given.
fn pass_on_arguments(
    process: &mut Process,
    call: &mut Call<'_>,
    launch: &Launch,
) -> Result<(), Fault> {
    let strings = launch.arguments.iter().chain(&launch.environment).cloned().map(terminated);
    let mut argv =
        place_side_by_side(call, &Vec::from_iter(strings.chain([terminated(Bytes::default())])))?;
    process.name = argv[0];
    argv.pop();
    process.arguments_size = launch.arguments.iter().map(|own| own.len() as u64 + 1).sum();
    let name = launch.arguments.first().map_or(&[][..], |name| &name.data);
    let directory = name.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    process.short_name = process.name + directory as u64;
    let envp = argv.split_off(launch.arguments.len());
    process.main_arguments =
        [argv.len() as u64, pointer_array(call, argv)?, pointer_array(call, envp)?];
    Ok(())
}

/// Programs that set their title write across all their arguments.
fn place_side_by_side(call: &mut Call<'_>, strings: &[Bytes]) -> Result<Vec<u64>, Fault> {
    let (mut whole, mut offsets) = (Bytes::default(), Vec::new());
    for string in strings {
        offsets.push(whole.len() as u64);
        whole.append(string);
    }
    let start = call.library_object(&whole)?;
    Ok(offsets.into_iter().map(|offset| start + offset).collect())
}

/// Runs the next destructor of the caller's thread-locals or exit handler, or else ends the process.
pub(crate) fn exit(posix: &mut Posix, call: &mut Call<'_>, status: u64) -> Outcome {
    let destructor = posix.keys.next_local_destructor(call.thread());
    if let Some(handler) = destructor.or_else(|| posix.process.exit_handlers.next(call, status)) {
        return Ok(handler);
    }
    stdio::buffer::settle_all(posix, call)?;
    posix.habits.early_output.catch_up();
    end(posix, call, status)
}

fn end(posix: &mut Posix, call: &mut Call<'_>, status: u64) -> Outcome {
    // Traces of the first edition are cut here.
    match network::unserved_client(posix).filter(|_| posix.world.edition.guesses()) {
        Some(reason) => Err(Fault::unsupported(reason).into()),
        None => family::finish(posix, call, End::Exited(status as u8)),
    }
}

fn assertion_failed(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let condition = call.text(0)?;
    let detail = format!("`{}` is false", String::from_utf8_lossy(&condition));
    Err(ViolationKind::AssertionFailure.with(detail).into())
}
