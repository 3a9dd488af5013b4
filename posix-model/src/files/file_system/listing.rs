//! What a directory holds: the host's entries, less and plus what the program has changed.

use std::collections::BTreeMap;

use super::{DIRECTORIES, FileSystem};
use crate::files::descriptors::DEVICES;
use crate::files::host::HostEntry;
use crate::files::inode::{InodeId, Kind};
use crate::files::path;
use crate::table::Result;

impl FileSystem {
    /// The entries of a directory, in order of their names after `.` and `..`.
    pub(in crate::files) fn list(
        &mut self,
        directory: &str,
    ) -> Result<Vec<(String, InodeId, Kind)>> {
        let (own, prefix) =
            (self.find(directory)?, format!("{}/", directory.trim_end_matches('/')));
        let mut kinds = BTreeMap::new();
        if self.inode(own).is_original
            && let Some(HostEntry::Listing(names)) = self.host.get(&prefix)?
        {
            kinds.extend(names.iter().map(|name| match name.strip_suffix('/') {
                Some(name) => (format!("{prefix}{name}"), Kind::Directory),
                None => (format!("{prefix}{name}"), Kind::File),
            }));
            self.seen.insert(prefix.clone(), HostEntry::Listing(names));
        }
        kinds.extend(DIRECTORIES.map(|path| (path.to_owned(), Kind::Directory)));
        kinds.extend(DEVICES.map(|(name, _)| (format!("/dev/{name}"), Kind::Device)));
        for (path, id) in
            self.names.range(prefix.clone()..).take_while(|(path, _)| path.starts_with(&prefix))
        {
            match id {
                Some(id) => kinds.insert(path.clone(), self.inode(*id).kind),
                None => kinds.remove(path),
            };
        }
        let id_of =
            |path: &str| self.names.get(path).copied().flatten().unwrap_or(InodeId::for_path(path));
        let entries = kinds.iter().filter_map(|(path, &kind)| {
            let name = path.strip_prefix(&prefix).filter(|name| !name.contains('/'))?;
            (!matches!(name, "" | "..")).then(|| (name.to_owned(), id_of(path), kind))
        });
        let dots = [(".", own), ("..", id_of(path::parent(directory)))];
        Ok(dots
            .map(|(name, id)| (name.to_owned(), id, Kind::Directory))
            .into_iter()
            .chain(entries)
            .collect())
    }
}
