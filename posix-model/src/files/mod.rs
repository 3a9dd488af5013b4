//! Files. The host's can be read where that is allowed, and all changes stay in memory.

mod buffers;
mod contents;
mod descriptors;
mod directories;
mod file_system;
pub(crate) mod flags;
mod holds;
mod host;
mod inode;
mod io;
mod lifetimes;
mod locks;
mod mappings;
mod memory;
mod memory_file;
mod metadata;
mod names;
mod open;
mod path;
mod proc;
mod record_locks;
mod splice;
mod status;
mod temporary;
mod times;

pub(crate) use buffers::Buffers;
pub(crate) use descriptors::{Descriptors, OpenFile, Parcel, Target};
pub(crate) use file_system::{FileEvent, FileSystem, Surroundings, happened};
use forebode_engine::Fault;
pub(crate) use holds::{holding, let_go, let_go_for};
pub use host::{Excerpt, Files, HeldFile, HostEntry};
pub(crate) use inode::InodeId;
pub(crate) use io::{Whence, read, seek, write, write_unseen};
pub(crate) use lifetimes::{
    DescriptorUse, announce_close, announce_opened, announce_use, create_stand_ins,
};
pub(crate) use mappings::{fit_inherited_mappings, send_out_mappings};
pub(crate) use memory::{flush, open_buffer, open_growing};
pub(crate) use names::{inode_to_watch, is_directory, name_socket, socket_named};
pub(crate) use open::{close, close_where, descriptor_limit, end_file, first_free, open, redirect};
pub use path::shortened;
pub(crate) use path::{absolute, checked, resolve};
pub(crate) use proc::path_of;
pub(crate) use temporary::open_unnamed;

use crate::posix::Posix;
use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    directories::FUNCTIONS,
    io::FUNCTIONS,
    locks::FUNCTIONS,
    mappings::FUNCTIONS,
    names::FUNCTIONS,
    open::FUNCTIONS,
    record_locks::FUNCTIONS,
    splice::FUNCTIONS,
    status::FUNCTIONS,
    temporary::FUNCTIONS,
    times::FUNCTIONS,
];

/// Of a file, and of one read from a device that never ends.
const MAX_SIZE: u64 = 1 << 30;

fn check_size(size: u64) -> Result<(), Fault> {
    match size {
        ..=MAX_SIZE => Ok(()),
        _ => Err(Fault::limit(format!("a file is larger than {MAX_SIZE} bytes"))),
    }
}

fn discard_if_unused(posix: &mut Posix, id: InodeId) {
    if posix.descriptors.files_of(id).next().is_none() {
        posix.file_system.discard(id);
    }
}
