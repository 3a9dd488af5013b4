//! `err`, `warn`, `error` and `syslog`.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Stream};

use super::arguments::Arguments::{self, InList, Inline};
use super::render_bytes;
use crate::call_ext::{CallExt, NO_LIMIT};
use crate::errno::Errno;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, returns};
use crate::{files, process};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("warn", |posix, call| warn(posix, call, 0, Inline, true)),
    ordered("vwarn", |posix, call| warn(posix, call, 0, InList, true)),
    ordered("warnx", |posix, call| warn(posix, call, 0, Inline, false)),
    ordered("vwarnx", |posix, call| warn(posix, call, 0, InList, false)),
    ordered("err", |posix, call| fail(posix, call, |p, c| warn(p, c, 1, Inline, true))),
    ordered("verr", |posix, call| fail(posix, call, |p, c| warn(p, c, 1, InList, true))),
    ordered("errx", |posix, call| fail(posix, call, |p, c| warn(p, c, 1, Inline, false))),
    ordered("verrx", |posix, call| fail(posix, call, |p, c| warn(p, c, 1, InList, false))),
    ordered("error", |posix, call| match call.int(0) {
        0 => error(posix, call),
        _ => fail(posix, call, error),
    }),
    ordered("openlog", |posix, call| {
        let [name, options] = call.words();
        let (log, facility) = (&mut posix.process.log, call.int(2));
        let facility = if facility == 0 { log.facility } else { facility };
        *log = Log { name, options, facility, ..*log };
        returns(0)
    }),
    ordered("closelog", |posix, _| {
        posix.process.log.name = 0;
        returns(0)
    }),
    ordered("setlogmask", |posix, call| {
        let (log, mask) = (&mut posix.process.log, call.int(0));
        let old = ALL_LEVELS ^ log.changed_levels;
        log.changed_levels = ALL_LEVELS ^ if mask == 0 { old } else { mask };
        returns(old as u64)
    }),
    ordered("syslog", |posix, call| syslog(posix, call, Inline)),
    ordered("vsyslog", |posix, call| syslog(posix, call, InList)),
];

const HAS_PRINTED: u32 = u32::MAX;
const ALL_LEVELS: i32 = 0xff;

/// What `openlog` and `setlogmask` have been told.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Log {
    pub name: u64,
    options: u64,
    /// Zero stands for `LOG_USER`.
    facility: i32,
    /// How the mask differs from `ALL_LEVELS`.
    changed_levels: i32,
}

/// Prints, and exits with the first argument.
fn fail(
    posix: &mut Posix,
    call: &mut Call<'_>,
    print: fn(&mut Posix, &mut Call<'_>) -> Outcome,
) -> Outcome {
    if call.phase() != HAS_PRINTED {
        print(posix, call)?;
        call.remember(HAS_PRINTED, 0);
    }
    let status = call.word(0);
    process::exit(posix, call, status)
}

/// With colons between the name and the parts.
fn print_line(
    posix: &mut Posix,
    call: &mut Call<'_>,
    mut line: Bytes,
    parts: [Option<Bytes>; 2],
) -> Outcome {
    for part in parts.into_iter().flatten() {
        line.data.extend(b": ");
        line.append(&part);
    }
    line.data.push(b'\n');
    match files::write(posix, call, 2, line) {
        Ok(_) | Err(Stop::Error(_)) => returns(0),
        Err(stop) => Err(stop),
    }
}

fn warn(
    posix: &mut Posix,
    call: &mut Call<'_>,
    format: usize,
    arguments: Arguments,
    shows_errno: bool,
) -> Outcome {
    let reason =
        shows_errno.then(|| Errno::get(posix, call)).transpose()?.map(|own| own.message().into());
    let message = match call.word(format) {
        0 => reason.is_none().then(Bytes::default),
        _ => Some(render_bytes(posix, call, format, arguments)?),
    };
    let name = short_name(posix, call)?;
    print_line(posix, call, name, [message, reason])
}

fn short_name(posix: &Posix, call: &mut Call<'_>) -> Result<Bytes> {
    Ok(posix.process.string_variable(call, "program_invocation_short_name")?)
}

fn error(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (errno, message) = (call.int(1), render_bytes(posix, call, 2, Inline)?);
    let name = posix.process.string_variable(call, "program_invocation_name")?;
    let reason = (errno != 0).then(|| Errno(errno).message().into());
    print_line(posix, call, name, [Some(message), reason])
}

fn syslog(posix: &mut Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    const LOG_PID: u64 = 0x01;
    const LOG_PERROR: u64 = 0x20;
    const LOG_USER: i32 = 8;
    let Log { name, options, facility, changed_levels } = posix.process.log;
    if (ALL_LEVELS ^ changed_levels) & 1 << (call.int(0) & 7) == 0 {
        return returns(0);
    }
    let mut message = render_bytes(posix, call, 1, arguments)?;

    if message.data.last() == Some(&b'\n') {
        message = message.slice(0..message.len() - 1);
    }
    let is_output = !posix.world.edition.is_gentle();
    if !is_output && options & LOG_PERROR == 0 {
        return returns(0);
    }
    let mut name =
        if name == 0 { short_name(posix, call)? } else { call.read_string(name, NO_LIMIT)? };
    if options & LOG_PID != 0 {
        name.data.extend(format!("[{}]", posix.process.id.0).bytes());
    }
    if is_output {
        let priority = call.int(0);
        let priority =
            if priority < LOG_USER { priority | facility.max(LOG_USER) } else { priority };
        let mut entry = Bytes::from(format!("<{priority}>").into_bytes());
        entry.append(&name);
        entry.data.extend(b": ");
        entry.append(&message);
        entry.data.push(b'\n');
        call.print(Stream::Log, &entry);
    }
    if options & LOG_PERROR == 0 {
        returns(0)
    } else {
        print_line(posix, call, name, [Some(message), None])
    }
}
