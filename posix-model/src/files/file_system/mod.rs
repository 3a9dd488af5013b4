//! Names and inodes, laid over the host's files.

mod events;
mod listing;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use forebode_engine::Fault;
use forebode_engine::memory::Memory;

pub(crate) use self::events::{FileEvent, happened};
use super::contents::Contents;
use super::host::{Files, HostEntry};
use super::inode::{Inode, InodeId, Kind, START, Timestamp};
use super::mappings::Mappings;
use super::path::{self, WORKING_DIRECTORY};
use super::proc;
use super::record_locks::RecordLocks;
use crate::Ranges;
use crate::digest_map::DigestMap;
use crate::errno::{EBUSY, EEXIST, EINVAL, EISDIR, ENOENT, ENOTDIR, ENOTEMPTY, EPERM};
use crate::intake::not_in_trace;
use crate::network::SocketId;
use crate::refusals::Refusals;
use crate::table::{Result, not_modelled, require};
use crate::world::World;

/// They exist whatever the host has.
const DIRECTORIES: [&str; 7] =
    ["/", "/dev", "/dev/shm", "/tmp", "/var", "/var/tmp", WORKING_DIRECTORY];
/// Stands for the host's path of a standard input that is a file.
const STDIN: &str = "/dev/stdin";

#[derive(Clone)]
pub(crate) struct FileSystem {
    host: Files,
    seen: im::OrdMap<String, HostEntry>,
    /// By the same paths, the host's bytes that have reached the program.
    taken: im::OrdMap<Arc<str>, Ranges>,
    /// The paths that were found or made. `None` hides an entry of the host.
    names: DigestMap<String, Option<InodeId>>,
    inodes: DigestMap<InodeId, Inode>,
    pub(super) mappings: Mappings,
    pub(super) record_locks: RecordLocks,
    /// By a mapping's address, the pages of it that were removed.
    pub(super) holes: DigestMap<u64, Ranges>,
    /// The open socket that each name of a socket leads to.
    pub(super) sockets: DigestMap<InodeId, SocketId>,
    /// The names that `tmpnam` has given out.
    pub(super) promised: DigestMap<String, ()>,
    pub(crate) current_directory: Arc<str>,
    pub(super) umask: u32,
    changes: u64,
    events: Option<Vec<FileEvent>>,
    pub(crate) refusals: Refusals,
}

/// What each process has of its own: its current directory and its mask of modes.
#[derive(Clone, Hash)]
pub(crate) struct Surroundings(Arc<str>, u32);

impl Hash for FileSystem {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.names, &self.inodes, &self.mappings, &self.sockets, self.umask).hash(hasher);
        (&self.holes, &self.promised, &self.current_directory, &self.record_locks).hash(hasher);
    }
}

impl FileSystem {
    pub fn of(world: &World) -> FileSystem {
        let mut files = FileSystem::new(world.files.clone());
        if world.stdin_is_file {
            let contents = Contents::from_host(STDIN, world.stdin[..].into(), world.stdin_size());
            files.inodes.insert(InodeId::STDIN, Inode::host_file(contents));
            if let Some(excerpt) = &world.withheld.stdin {
                files.host.add_excerpt(STDIN, excerpt.clone());
            }
        }
        files
    }

    fn new(host: Files) -> FileSystem {
        FileSystem {
            host,
            seen: im::OrdMap::new(),
            taken: im::OrdMap::new(),
            names: DigestMap::default(),
            inodes: DigestMap::default(),
            mappings: Mappings::default(),
            record_locks: RecordLocks::default(),
            sockets: DigestMap::default(),
            promised: DigestMap::default(),
            current_directory: WORKING_DIRECTORY.into(),
            umask: 0o022,
            changes: 0,
            events: None,
            holes: DigestMap::default(),
            refusals: Refusals::default(),
        }
    }

    pub fn host_entries_seen(&self) -> BTreeMap<String, (HostEntry, Ranges)> {
        let taken = |path: &str| self.taken.get(path).cloned().unwrap_or_default();
        self.seen.iter().map(|(path, entry)| (path.clone(), (entry.clone(), taken(path)))).collect()
    }

    /// Nothing, if the standard input is a pipe.
    pub fn taken_of_stdin(&self) -> Ranges {
        self.taken.get(STDIN).cloned().unwrap_or_default()
    }

    /// Zeroes the bytes of `written` files that are the host's, and that the program never read.
    pub fn blank_unread(&self, written: &mut BTreeMap<String, Option<Vec<u8>>>) {
        for (path, id) in self.names.iter() {
            let Some(contents) = id.map(|id| &self.inode(id).contents) else { continue };
            let (Some(host_path), Some(Some(bytes))) =
                (contents.host_path(), written.get_mut(path::shortened(path)))
            else {
                continue;
            };
            let taken = self.taken.get(host_path).cloned().unwrap_or_default();
            for unread in contents.original_parts(0, u64::MAX).flat_map(|part| taken.gaps(part)) {
                bytes[unread.start as usize..unread.end as usize].fill(0);
            }
        }
    }

    pub fn written_files(&self, memory: &Memory) -> BTreeMap<String, Option<Vec<u8>>> {
        let written = self.own_names().filter_map(|(path, id)| {
            let was_file = matches!(self.seen.get(path), Some(HostEntry::File(_)));
            let contents =
                match id.filter(|&id| matches!(self.inode(id).kind, Kind::File | Kind::Link)) {
                    None if was_file => None,
                    Some(id) if self.has_changed(id, memory) => {
                        Some(self.peek(id, 0, u64::MAX, memory))
                    }
                    _ => return None,
                };
            Some((path::shortened(path).to_owned(), contents))
        });
        written.collect()
    }

    pub fn changed_modes(&self) -> BTreeMap<String, u32> {
        let changed = self.own_names().filter_map(|(path, id)| {
            let mode = id.map_or(0, |id| self.inode(id).mode());
            let original = match self.seen.get(path) {
                Some(HostEntry::File(_)) => Inode::host_file(Contents::default()).mode(),
                None if !DIRECTORIES.contains(&path.as_str()) => 0,
                _ => Inode::host_directory().mode(),
            };
            (mode != original).then(|| (path::shortened(path).to_owned(), mode))
        });
        changed.collect()
    }

    /// What the model has put in `/proc` is not the program's doing.
    fn own_names(&self) -> impl Iterator<Item = (&String, &Option<InodeId>)> {
        self.names.iter().filter(|(path, _)| !proc::holds(path))
    }

    fn has_changed(&self, id: InodeId, memory: &Memory) -> bool {
        let stored = || self.inode(id).contents.read(0, u64::MAX);
        !self.inode(id).is_original
            || (self.mappings.refer_to(id) && stored() != self.peek(id, 0, u64::MAX, memory))
    }

    pub fn surroundings(&self) -> Surroundings {
        Surroundings(self.current_directory.clone(), self.umask)
    }

    pub fn swap_surroundings(&mut self, Surroundings(directory, umask): &mut Surroundings) {
        std::mem::swap(&mut self.current_directory, directory);
        std::mem::swap(&mut self.umask, umask);
    }

    /// A child process has the present mappings too.
    pub fn keep_mappings(&mut self) {
        self.mappings.keep_all();
    }

    /// Whether the run has made or changed a file at this absolute path.
    pub fn has_made(&self, path: &str) -> bool {
        let inode = self.names.get(path).copied().flatten().map(|id| self.inode(id));
        inode.is_some_and(|inode| !inode.is_original && !inode.is_directory())
    }

    pub fn forget_socket(&mut self, socket: SocketId) {
        if let Some((&id, _)) = self.sockets.iter().find(|(_, bound)| **bound == socket) {
            self.sockets.remove(&id);
        }
    }

    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// An inode lasts as long as a name, a descriptor or a mapping refers to it.
    pub(super) fn inode(&self, id: InodeId) -> &Inode {
        &self.inodes[&id]
    }

    /// [`FileSystem::peek`], for bytes that the program gets to see.
    pub(super) fn read(
        &mut self,
        id: InodeId,
        offset: u64,
        size: u64,
        memory: &Memory,
    ) -> Result<Vec<u8>, Fault> {
        let contents = &self.inodes[&id].contents;
        if let Some(path) = contents.host_path() {
            let excerpt = self.host.excerpt(path);
            for part in contents.original_parts(offset, size) {
                if excerpt.is_some_and(|own| own.known.gaps(part.clone()).next().is_some()) {
                    let (start, name) = (part.start, path::shortened(path));
                    return Err(not_in_trace(&format!("all of `{name}` from byte {start}")));
                }
                self.taken.entry(path.clone()).or_default().insert(part);
            }
        }
        Ok(self.peek(id, offset, size, memory))
    }

    /// As many of these bytes as the file has, with what the program stored in its mappings.
    pub(super) fn peek(&self, id: InodeId, offset: u64, size: u64, memory: &Memory) -> Vec<u8> {
        let mut bytes = self.inode(id).contents.read(offset, size);
        self.mappings.overlay(id, offset, &mut bytes, memory);
        bytes
    }

    /// The caller keeps the file's mappings in step.
    pub(super) fn edit(&mut self, id: InodeId, change: impl FnOnce(&mut Contents)) {
        self.changes += 1;
        self.inodes.update(&id, |inode| {
            (inode.is_original, inode.times[1]) = (false, START);
            change(&mut inode.contents);
        });
    }

    pub(super) fn set_permissions(&mut self, id: InodeId, permissions: u32) {
        self.changes += 1;
        self.inodes.update(&id, |inode| inode.permissions = permissions & 0o7777);
    }

    pub(super) fn set_times(&mut self, id: InodeId, times: [Timestamp; 2]) {
        self.inodes.update(&id, |inode| inode.times = times);
        self.tell(id, happened::ATTRIB);
    }

    pub(super) fn find(&mut self, path: &str) -> Result<InodeId> {
        Ok(self.find_in_directory(path)?.ok_or(ENOENT)?)
    }

    /// `None` if nothing has this name, but something could.
    pub(super) fn find_in_directory(&mut self, path: &str) -> Result<Option<InodeId>> {
        if let Some(id) = self.entry(path)? {
            return Ok(Some(id));
        }
        self.note_if_withheld(path);
        let mut ancestor = path::parent(path);
        loop {
            if let Some(id) = self.entry(ancestor)? {
                require(self.inode(id).is_directory(), ENOTDIR)?;
                require(ancestor == path::parent(path), ENOENT)?;
                return Ok(None);
            }
            ancestor = path::parent(ancestor);
        }
    }

    /// The same for a name that is to be made, which takes its directory.
    pub(super) fn find_to_create(&mut self, path: &str) -> Result<Option<InodeId>> {
        self.find_in_directory(path).inspect_err(|_| self.note_if_withheld(path::parent(path)))
    }

    fn note_if_withheld(&mut self, path: &str) {
        let is_known = self.names.contains_key(path);
        if let Some(refusal) = (!is_known).then(|| self.host.refusal(path)).flatten() {
            self.refusals.note(refusal);
        }
    }

    /// That of a path which the program has found or made, without asking the host.
    pub(super) fn known_inode(&self, path: &str) -> Option<&Inode> {
        Some(self.inode((*self.names.get(path)?)?))
    }

    fn entry(&mut self, path: &str) -> Result<Option<InodeId>> {
        if let Some(&id) = self.names.get(path) {
            return Ok(id);
        }
        if DIRECTORIES.contains(&path) {
            return Ok(Some(self.link(path, Inode::host_directory())));
        }
        let Some(entry) = self.host.get(path)? else { return Ok(None) };
        self.seen.insert(path.to_owned(), entry.clone());
        let inode = match entry {
            HostEntry::File(bytes) => {
                let size = self.host.excerpt(path).map_or(bytes.len() as u64, |own| own.size);
                Inode::host_file(Contents::from_host(path, bytes, size))
            }
            HostEntry::Directory | HostEntry::Listing(_) => Inode::host_directory(),
        };
        Ok(Some(self.link(path, inode)))
    }

    /// Where the symbolic link of this name leads, if there is one.
    pub(super) fn link_at(&self, path: &str) -> Option<String> {
        let inode = self.inode((*self.names.get(path)?)?);
        (inode.kind == Kind::Link)
            .then(|| String::from_utf8_lossy(&inode.contents.read(0, u64::MAX)).into_owned())
    }

    pub(super) fn path_of(&self, id: InodeId) -> Option<&str> {
        self.names.iter().find(|(_, named)| **named == Some(id)).map(|(path, _)| path.as_str())
    }

    pub(super) fn add_name(&mut self, path: &str, id: InodeId) -> Result<()> {
        require(self.find_in_directory(path)?.is_none(), EEXIST)?;
        require(!self.inode(id).is_directory(), EPERM)?;
        self.changes += 1;
        self.inodes
            .update(&id, |inode| (inode.names, inode.is_original) = (inode.names + 1, false));
        self.names.insert(path.to_owned(), Some(id));
        self.tell_own(id, happened::ATTRIB);
        self.tell_directory(path, id, happened::CREATE);
        Ok(())
    }

    pub(super) fn create(&mut self, path: &str, mut inode: Inode) -> Result<InodeId> {
        require(self.find_to_create(path)?.is_none(), EEXIST)?;
        inode.permissions &= 0o7777 & !self.umask;
        self.changes += 1;
        let id = self.link(path, inode);
        self.tell_directory(path, id, happened::CREATE);
        Ok(id)
    }

    /// Gives a name to another inode, or to none, as the kernel does. Returns the one that had it.
    pub(super) fn replace(&mut self, path: &str, new: Option<Inode>) -> Option<InodeId> {
        let old = self.names.remove(&path.to_owned()).flatten();
        old.inspect(|id| _ = self.inodes.update(id, |inode| inode.names -= 1));
        if let Some(inode) = new {
            self.link(path, inode);
        }
        old
    }

    fn link(&mut self, path: &str, inode: Inode) -> InodeId {
        let mut id = InodeId::for_path(path);
        while self.inodes.contains_key(&id) {
            id.0 += 1;
        }
        self.inodes.insert(id, inode);
        self.names.insert(path.to_owned(), Some(id));
        id
    }

    /// Removes the name of a file or an empty directory. The inode stays until it is `discard`ed.
    pub(super) fn unlink(&mut self, path: &str) -> Result<InodeId> {
        let id = self.find(path)?;
        if self.inode(id).is_directory() {
            require(!DIRECTORIES.contains(&path), EBUSY)?;
            require(self.list(path)?.len() == 2, ENOTEMPTY)?;
        }
        self.remove_name(path);
        self.inodes.update(&id, |inode| inode.names -= 1);
        if !self.inode(id).is_directory() {
            self.tell_own(id, happened::ATTRIB);
        }
        Ok(id)
    }

    /// Returns the inode that had the new name before.
    pub(super) fn rename(&mut self, from: &str, to: &str) -> Result<Option<InodeId>> {
        let (id, replaced) = (self.find(from)?, self.find_in_directory(to)?);
        if replaced == Some(id) {
            return Ok(None);
        }
        let is_directory = self.inode(id).is_directory();
        if is_directory {
            self.require_own_directory(from, id)?;
            require(path::below(to, from).is_none(), EINVAL)?;
        }
        if let Some(replaced) = replaced {
            require(path::below(from, to).is_none(), ENOTEMPTY)?;
            let mismatch = if is_directory { ENOTDIR } else { EISDIR };
            require(self.inode(replaced).is_directory() == is_directory, mismatch)?;
            self.unlink(to)?;
        }
        for (old, id) in self.descendants(from).into_iter().chain([(from.to_owned(), id)]) {
            self.remove_name(&old);
            self.names.insert(format!("{to}{}", &old[from.len()..]), Some(id));
            self.inodes.update(&id, |inode| inode.is_original = false);
        }
        if let Some(rest) = self
            .current_directory
            .strip_prefix(from)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            self.current_directory = format!("{to}{rest}").into();
        }
        self.tell_directory(from, id, happened::MOVED_FROM);
        self.tell_directory(to, id, happened::MOVED_TO);
        self.tell_own(id, happened::MOVE_SELF);
        Ok(replaced)
    }

    /// Frees an inode that no descriptor refers to, unless something else does.
    pub(super) fn discard(&mut self, id: InodeId) {
        if self.inode(id).names == 0 && !self.mappings.refer_to(id) {
            self.tell_own(id, happened::DELETE_SELF);
            self.sockets.remove(&id);
            self.inodes.remove(&id);
        }
    }

    /// What lies below a directory of the host is found by its old path.
    fn require_own_directory(&self, path: &str, id: InodeId) -> Result<()> {
        require(!DIRECTORIES.contains(&path), EBUSY)?;
        match self.inode(id).is_original {
            true => Err(not_modelled("renaming a directory of the host")),
            false => Ok(()),
        }
    }

    pub(super) fn descendants(&self, directory: &str) -> Vec<(String, InodeId)> {
        let below = self.names.iter().filter(|(path, _)| path::below(path, directory).is_some());
        below.filter_map(|(path, &id)| Some((path.clone(), id?))).collect()
    }

    fn remove_name(&mut self, path: &str) {
        self.changes += 1;
        match self.seen.contains_key(path) {
            true => self.names.insert(path.to_owned(), None),
            false => _ = self.names.remove(&path.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_host_files(names: &[&str]) -> FileSystem {
        let entry = |name: &&str| (at(name), HostEntry::File(name.as_bytes().into()));
        FileSystem::new(Files::recorded(names.iter().map(entry).collect()))
    }

    fn at(name: &str) -> String {
        format!("{WORKING_DIRECTORY}/{name}")
    }

    #[test]
    fn only_lasting_changes_count_as_written() {
        let mut files = with_host_files(&["read", "edited", "deleted", "moved", "unseen"]);
        files.find(&at("read")).unwrap();
        let edited = files.find(&at("edited")).unwrap();
        files.edit(edited, |contents| contents.write(0, b"E"));
        files.unlink(&at("deleted")).unwrap();
        files.rename(&at("moved"), "/tmp/new").unwrap();
        files.create(&at("scratch"), Inode::new(Kind::File, 0o600)).unwrap();
        files.unlink(&at("scratch")).unwrap();

        let expected = [
            ("/tmp/new".to_owned(), Some(b"moved".to_vec())),
            ("deleted".to_owned(), None),
            ("edited".to_owned(), Some(b"Edited".to_vec())),
            ("moved".to_owned(), None),
        ];
        assert_eq!(files.written_files(&Memory::default()), expected.into());
        let seen: Vec<String> = files.host_entries_seen().into_keys().collect();
        assert_eq!(seen, ["deleted", "edited", "moved", "read"].map(at));
    }

    #[test]
    fn the_order_of_independent_changes_leaves_no_trace() {
        let after = |names: [&str; 2]| {
            let mut files = with_host_files(&[]);
            names.iter().for_each(|name| {
                _ = files.create(&at(name), Inode::new(Kind::File, 0o600)).unwrap()
            });
            forebode_engine::fingerprint_of(&files)
        };
        assert_eq!(after(["a", "b"]), after(["b", "a"]));
        assert_ne!(after(["a", "b"]), after(["a", "c"]));
    }
}
