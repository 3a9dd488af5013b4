//! Files. The host's can be read where that is allowed, and all changes stay in memory.

mod buffers;
mod contents;
mod descriptors;
mod file_system;
mod host;
mod io;
mod mappings;
mod names;
mod open;
mod path;
mod status;

pub(crate) use buffers::Buffers;
pub(crate) use descriptors::{Descriptors, MAX_DESCRIPTORS, Target};
pub(crate) use file_system::FileSystem;
use forebode_engine::Fault;
pub use host::{Files, HostEntry};
pub(crate) use io::{Whence, read, seek, write};
pub(crate) use names::{name_socket, socket_named};
pub(crate) use open::{close, flags, open, open_unnamed, redirect};

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] =
    &[io::FUNCTIONS, mappings::FUNCTIONS, names::FUNCTIONS, open::FUNCTIONS, status::FUNCTIONS];

/// Of a file, and of one read from a device that never ends.
const MAX_SIZE: u64 = 1 << 30;

fn check_size(size: u64) -> Result<(), Fault> {
    match size {
        ..=MAX_SIZE => Ok(()),
        _ => Err(Fault::limit(format!("a file is larger than {MAX_SIZE} bytes"))),
    }
}
