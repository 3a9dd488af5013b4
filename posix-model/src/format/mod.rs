//! The `printf` family.

mod arguments;
mod diagnostics;
mod directive;
mod float;
mod render;

use arguments::Arguments::{self, InList, Inline};
pub(crate) use diagnostics::{FUNCTIONS as DIAGNOSTICS, Log};
use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Reply, Source};
pub(crate) use render::check_length;
use render::{Text, render};

use crate::call_ext::{CallExt, NO_LIMIT, terminated};
use crate::posix::Posix;
use crate::stdio::{BUFSIZ, File, buffer};
use crate::table::{Function, Outcome, Result, local, ordered, returns};
use crate::{files, heap};

pub(crate) const FUNCTIONS: &[Function] = &[
    ordered("printf", |posix, call| printf(posix, call, Inline)),
    ordered("vprintf", |posix, call| printf(posix, call, InList)),
    ordered("fprintf", |posix, call| fprintf(posix, call, Inline)),
    ordered("vfprintf", |posix, call| fprintf(posix, call, InList)),
    ordered("dprintf", |posix, call| dprintf(posix, call, Inline)),
    ordered("vdprintf", |posix, call| dprintf(posix, call, InList)),
    local("sprintf", |posix, call| sprintf(posix, call, Inline)),
    local("vsprintf", |posix, call| sprintf(posix, call, InList)),
    local("snprintf", |posix, call| snprintf(posix, call, Inline)),
    local("vsnprintf", |posix, call| snprintf(posix, call, InList)),
    local("asprintf", |posix, call| asprintf(posix, call, Inline)),
    local("vasprintf", |posix, call| asprintf(posix, call, InList)),
];

fn printf(posix: &mut Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let file = File::stdout(posix, call)?;
    let text = render(posix, call, 0, arguments)?;
    let descriptor = file.for_writing(posix, call)?;
    print(posix, call, (Some(file), descriptor), text)
}

fn fprintf(posix: &mut Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let file = File::argument(call, 0)?;
    let text = render(posix, call, 1, arguments)?;
    let descriptor = file.for_writing(posix, call)?;
    print(posix, call, (Some(file), descriptor), text)
}

fn dprintf(posix: &mut Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let (descriptor, text) = (call.int(0), render(posix, call, 1, arguments)?);
    let is_closed = posix.descriptors.get(descriptor).is_err();
    if is_closed && !text.bytes.is_empty() && !posix.world.edition.is_gentle() {
        // glibc 2.36 loses the buffer that it has made for the call.
        heap::resize(call, 0, BUFSIZ)?;
    }
    print(posix, call, (None, descriptor), text)
}

fn print(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (file, descriptor): (Option<File>, i32),
    text: Text,
) -> Outcome {
    let length = text.bytes.len() as u64;
    match buffer::immediate_output(posix, call, (file, descriptor))? {
        Some(stream) => text.print(call, stream),
        None => {
            let bytes = text.pin_numbers(call);
            match file {
                Some(file) => buffer::write(posix, call, (file, descriptor), bytes)?,
                None => files::write(posix, call, descriptor, bytes)?,
            }
        }
    }
    returns(length)
}

/// The text for a destination in memory, where only bytes can be symbolic.
fn render_bytes(
    posix: &Posix,
    call: &mut Call<'_>,
    format: usize,
    arguments: Arguments,
) -> Result<Bytes> {
    Ok(render(posix, call, format, arguments)?.pin_numbers(call))
}

fn sprintf(posix: &Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let text = render(posix, call, 1, arguments)?;
    print_to_memory(call, text, NO_LIMIT, Source::Bytes)
}

fn snprintf(posix: &Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let (text, size) = (render(posix, call, 2, arguments)?, call.word(1));
    // glibc clears the buffer first, so a reader can see it empty although the text stays the same.
    print_to_memory(call, text, size, Source::AfterClearing)
}

/// To the buffer of this `size` that the first argument points to.
fn print_to_memory(
    call: &mut Call<'_>,
    text: Text,
    size: u64,
    source: fn(Bytes) -> Source,
) -> Outcome {
    let (buffer, length) = (call.word(0), text.bytes.len() as u64);
    let written = size.min(length + 1);
    text.sources.iter().try_for_each(|&from| call.keep_apart(from, (buffer, written)))?;
    let bytes = text.pin_numbers(call);
    let Some(kept) = written.checked_sub(1) else { return returns(length) };
    let from = source(terminated(bytes.slice(0..kept as usize)));
    Ok(Reply::Copy { to: buffer, from, size: written, result: length.into() })
}

fn asprintf(posix: &Posix, call: &mut Call<'_>, arguments: Arguments) -> Outcome {
    let bytes = render_bytes(posix, call, 1, arguments)?;
    let (result, length) = (call.word(0), bytes.len() as u64);
    let block = heap::duplicate(call, &terminated(bytes))?;
    call.store_words(result, &[block])?;
    returns(length)
}
