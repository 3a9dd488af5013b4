//! The folder of evidence. Files are only ever added to it, so every report that was made in it
//! keeps its evidence, and any number of processes can share it.

mod file;
mod readers;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use readers::Readers;

use crate::error::failed;
use crate::kept::Kept;
use crate::paths::folder_of;
use crate::subject::{PROGRAM_PREFIX, SOURCES_EXTENSION, bitcode_name, hash_of};
use crate::trace::{INPUT_PREFIX, input_name};
use crate::{Error, Subject, Trace};

/// Saves the traces of one program. Nothing is made until there is something to save.
pub struct Folder<'a> {
    path: &'a Path,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_program: bool,
    /// Who may read each input that has been stored, by its hash.
    inputs: BTreeMap<String, Readers>,
    /// And each host file that has been asked about.
    origins: BTreeMap<PathBuf, Readers>,
    kept: Kept,
}

impl<'a> Folder<'a> {
    /// The folder need not exist.
    pub fn new(path: &'a Path) -> Folder<'a> {
        Folder { path, state: Mutex::default() }
    }

    /// Saves traces under these file names in a subfolder, with all that they need, and returns
    /// the subfolder. It is called `id`, unless that holds other traces.
    pub fn save(
        &self,
        subject: &Subject,
        id: &str,
        traces: &[(&str, &Trace)],
    ) -> Result<PathBuf, Error> {
        self.save_program(subject)?;
        let mut files = Vec::new();
        for (name, trace) in traces {
            files.push((name, trace.to_json(), self.save_inputs(trace)?));
        }
        let mut subfolder = self.path.join(id);
        let mut digest = hash_of(&files.iter().flat_map(|own| &own.1).copied().collect::<Vec<_>>());
        loop {
            create_folder(&subfolder)?;
            let mut created = files.iter().map(|(name, json, readers)| {
                let path = subfolder.join(name);
                file::create(&path, json, *readers).map_err(failed("write", &path))
            });
            if created.find(|own| !matches!(own, Ok(true))).transpose()?.is_none() {
                return Ok(subfolder);
            }
            // The same traces come to the same name again, so repeating a check adds nothing.
            subfolder = self.path.join(format!("{id}-{digest:.8}"));
            digest = hash_of(digest.as_bytes());
        }
    }

    /// What the saved evidence holds of the host.
    pub fn kept(&self) -> Kept {
        self.state().kept.clone()
    }

    fn save_program(&self, subject: &Subject) -> Result<(), Error> {
        let mut state = self.state();
        if state.has_program {
            return Ok(());
        }
        create_folder(self.path)?;
        let readers = state.readers_of(subject.origins(), self.path);
        let bitcode = self.path.join(bitcode_name(subject.hash()));
        let path = bitcode.with_extension(SOURCES_EXTENSION);
        // An earlier check may have had sources that are gone by now.
        let mut sources = subject.sources().clone();
        let earlier = Subject::sources_in(&path);
        let own_readers = match earlier.is_empty() {
            true => readers,
            false => readers.and(Readers::of(&path, self.path)),
        };
        sources.extend(earlier);
        let json = serde_json::to_vec(&sources).expect("a map of strings is JSON");
        file::replace(&path, &json, own_readers).map_err(failed("write", &path))?;
        file::replace(&bitcode, subject.bitcode(), readers).map_err(failed("write", &bitcode))?;
        state.kept.sources.extend(sources.into_keys());
        state.has_program = true;
        Ok(())
    }

    /// Returns who may read the trace.
    fn save_inputs(&self, trace: &Trace) -> Result<Readers, Error> {
        let (mut state, provenance) = (self.state(), trace.provenance());
        let readers = match provenance.has_unknown_origin {
            true => Readers::Nobody,
            false => state.readers_of(&provenance.origins, self.path),
        };
        for (hash, bytes) in trace.inputs() {
            let path = self.path.join(input_name(hash));
            let stored = match state.inputs.get(hash) {
                Some(&earlier) if earlier.and(readers) == earlier => continue,
                Some(_) => File::open(&path).and_then(|own| file::restrict(&own, readers)),
                // Other contents under this name can only be damage.
                None => file::replace(&path, bytes, readers),
            };
            stored.map_err(failed("write", &path))?;
            state.inputs.insert(hash.clone(), readers);
        }
        state.kept.extend(provenance.kept.clone());
        Ok(readers)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn readers_of(&mut self, origins: &[PathBuf], folder: &Path) -> Readers {
        let each = origins.iter().map(|origin| {
            *self.origins.entry(origin.clone()).or_insert_with(|| Readers::of(origin, folder))
        });
        each.fold(Readers::Everybody, Readers::and)
    }
}

impl Subject {
    /// Saves the bitcode and the sources, for the traces in `folder` and in its subfolders.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let is_here = folder.as_os_str().is_empty();
        Folder::new(if is_here { Path::new(".") } else { folder }).save_program(self)
    }
}

impl Trace {
    /// Writes the trace, and its inputs beside it. Its program must be saved too: in the same
    /// folder, or in the one above.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        create_folder(folder_of(path))?;
        let readers = Folder::new(folder_of(path)).save_inputs(self)?;
        file::replace(path, &self.to_json(), readers).map_err(failed("write", path))
    }
}

fn create_folder(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(failed("create", path))
}

/// Makes the programs and inputs that several folders have in common one file on the disk, so that
/// each folder is still whole. Where links cannot be made, the copies stay.
pub fn link_copies(folders: &[PathBuf]) {
    let mut first = BTreeMap::new();
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let (name, copy) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let is_named_by_content = name.starts_with(INPUT_PREFIX)
            || name.starts_with(PROGRAM_PREFIX) && !name.ends_with(SOURCES_EXTENSION);
        let original: &PathBuf = first.entry(name).or_insert_with(|| copy.clone());
        let look = |path: &Path| path.metadata().map(|own| (own.len(), own.permissions())).ok();
        if is_named_by_content && *original != copy && look(original) == look(&copy) {
            let link = |name: &Path| fs::hard_link(original, name);
            if let Ok(link) = tempfile::Builder::new().make_in(folder_of(&copy), link) {
                // The name is dropped after the move, which does nothing if the two are one file.
                _ = fs::rename(link.path(), &copy);
            }
        }
    }
}
