//! Rust's panics. One that leaves `main` is a failure, though std turns it into exit status 101.
//! Any other has been caught by the program, or is handed to whoever joins the thread.

use forebode_engine::{Call, Stream, ViolationKind};

use crate::table::Result;

/// An exception class is eight letters, which different releases have stored in either order.
const RUST_CLASSES: [u64; 2] =
    [u64::from_le_bytes(*b"MOZ\0RUST"), u64::from_be_bytes(*b"MOZ\0RUST")];
/// std calls `main` through this function, which is never inlined.
const AROUND_MAIN: &str = "__rust_begin_short_backtrace";
const ANNOUNCEMENT: &str = " panicked at ";

/// `handler` is the depth at which the exception will be caught.
pub(super) fn check_is_survived(call: &Call<'_>, exception: u64, handler: usize) -> Result<()> {
    if !call.runs_main() || !RUST_CLASSES.contains(&call.peek_word(exception, 8)?) {
        return Ok(());
    }
    if (1..=handler).any(|depth| call.function_at_depth(depth).name.contains(AROUND_MAIN)) {
        return Ok(());
    }
    let stderr = call.output().bytes(Stream::Stderr);
    Err(ViolationKind::Panic.with(describe(&String::from_utf8_lossy(&stderr))).into())
}

/// From what the panic hook has printed. The first panic is the cause, as `main` often only fails
/// to join a thread that panicked.
fn describe(stderr: &str) -> String {
    let mut lines = stderr.split_once(ANNOUNCEMENT).into_iter().flat_map(|(_, rest)| rest.lines());
    match (lines.next(), lines.next()) {
        (Some(place), Some(message)) => format!("{place} {message}"),
        _ => "a panic leaves `main`".to_owned(),
    }
}
