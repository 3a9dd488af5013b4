//! What has happened to files during one call, for inotify to pass on.

use super::FileSystem;
use crate::files::inode::InodeId;
use crate::files::path;

/// The bits of inotify's masks.
pub(crate) mod happened {
    pub const ACCESS: u32 = 0x1;
    pub const MODIFY: u32 = 0x2;
    pub const ATTRIB: u32 = 0x4;
    pub const CLOSE_WRITE: u32 = 0x8;
    pub const CLOSE_NOWRITE: u32 = 0x10;
    pub const OPEN: u32 = 0x20;
    pub const MOVED_FROM: u32 = 0x40;
    pub const MOVED_TO: u32 = 0x80;
    pub const CREATE: u32 = 0x100;
    pub const DELETE: u32 = 0x200;
    pub const DELETE_SELF: u32 = 0x400;
    pub const MOVE_SELF: u32 = 0x800;
    pub const IS_DIRECTORY: u32 = 1 << 30;
}

#[derive(Clone)]
pub(crate) struct FileEvent {
    /// Whose watches hear of it.
    pub inode: InodeId,
    pub mask: u32,
    /// The same for both halves of a renaming, and otherwise zero.
    pub cookie: u32,
    /// Of the directory's entry that it concerns, if any.
    pub name: String,
}

impl FileSystem {
    /// Until this is called, no events are kept.
    pub fn keep_events(&mut self) {
        self.events.get_or_insert_default();
    }

    #[inline]
    pub fn has_events(&self) -> bool {
        self.events.as_ref().is_some_and(|events| !events.is_empty())
    }

    pub fn take_events(&mut self) -> Vec<FileEvent> {
        self.events.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Tells the watches of a file's directory, and its own.
    pub(in crate::files) fn tell(&mut self, id: InodeId, mask: u32) {
        if self.events.is_none() {
            return;
        }
        if let Some(path) = self.path_of(id).map(str::to_owned) {
            self.tell_directory(&path, id, mask);
        }
        self.tell_own(id, mask | self.kind_bit(id));
    }

    pub(in crate::files) fn tell_own(&mut self, inode: InodeId, mask: u32) {
        if let Some(events) = &mut self.events {
            events.push(FileEvent { inode, mask, cookie: 0, name: String::new() });
        }
    }

    pub(in crate::files) fn tell_directory(&mut self, path: &str, id: InodeId, mask: u32) {
        let is_move = mask & (happened::MOVED_FROM | happened::MOVED_TO) != 0;
        let (mask, cookie) =
            (mask | self.kind_bit(id), if is_move { self.changes as u32 } else { 0 });
        if let Some(events) = &mut self.events
            && let Some(&Some(inode)) = self.names.get(path::parent(path))
            && let Some(name) =
                path::below(path, path::parent(path)).filter(|name| !name.is_empty())
        {
            events.push(FileEvent { inode, mask, cookie, name: name.to_owned() });
        }
    }

    fn kind_bit(&self, id: InodeId) -> u32 {
        if self.inode(id).is_directory() { happened::IS_DIRECTORY } else { 0 }
    }
}
