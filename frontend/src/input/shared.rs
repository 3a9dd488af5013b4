//! Finds the shared libraries of a program, where the dynamic linker would.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use forebode_translate::Role;
use object::ReadCache;

use super::Inputs;
use super::elf::{Dynamic, Elf, Kind};
use super::host::{HOST_FOLDERS, is_runtime};
use super::natives::Absent;
use crate::Error;
use crate::compiler::Unit;

#[derive(Hash)]
pub(crate) struct SharedLibrary {
    pub units: Vec<Unit>,
    /// Its other symbols are its own, whatever their linkage in its units.
    pub exports: BTreeSet<String>,
    /// Those with higher numbers are constructed earlier. The executable has 0.
    pub depth: usize,
}

#[derive(Default)]
pub(super) struct Dependencies {
    /// The inputs, and then what they need, breadth first.
    files: Vec<File>,
    first_folders: Vec<PathBuf>,
}

struct File {
    path: PathBuf,
    dynamic: Dynamic,
    is_library: bool,
    /// Places in `Dependencies::files`.
    needs: Vec<usize>,
}

impl Dependencies {
    pub fn search_first(&mut self, folders: Vec<PathBuf>) {
        self.first_folders.extend(folders);
    }

    pub fn add_executable(&mut self, path: &Path, dynamic: Dynamic) {
        self.files.push(File { path: path.into(), dynamic, is_library: false, needs: Vec::new() });
    }

    pub fn add_library(&mut self, path: &Path, dynamic: Dynamic) {
        if self.place_of(path).is_none() {
            let needs = Vec::new();
            self.files.push(File { path: path.into(), dynamic, is_library: true, needs });
        }
    }

    fn place_of(&self, path: &Path) -> Option<usize> {
        let real = path.canonicalize().ok();
        self.files.iter().position(|file| file.path.canonicalize().ok() == real)
    }

    /// Returns the first that is needed and absent.
    fn find_all(&mut self) -> Option<Absent> {
        let (mut next, mut absent) = (0, None);
        while let Some(file) = self.files.get(next) {
            let (needed, folders) = (file.dynamic.needed.clone(), self.folders_for(file));
            for name in needed.into_iter().filter(|name| !is_runtime(name)) {
                match self.find(&name, &folders) {
                    Some(place) => self.files[next].needs.push(place),
                    None => _ = absent.get_or_insert((self.files[next].path.clone(), name)),
                }
            }
            next += 1;
        }
        absent
    }

    fn find(&mut self, name: &str, folders: &[PathBuf]) -> Option<usize> {
        let is_it = |file: &File| {
            file.dynamic.soname.as_deref() == Some(name)
                || file.is_library && file.path.file_name() == Path::new(name).file_name()
        };
        if let Some(place) = self.files.iter().position(is_it) {
            return Some(place);
        }
        let as_given = name.contains('/').then(|| PathBuf::from(name));
        let mut candidates = as_given.into_iter().chain(folders.iter().map(|dir| dir.join(name)));
        let (path, dynamic) = candidates.find_map(|path| {
            let data = ReadCache::new(std::fs::File::open(&path).ok()?);
            let dynamic = match Elf::parse(&path, &data) {
                Err(Error::OtherTarget { .. }) => return None,
                // Damage is reported when its bitcode is read.
                file => file.and_then(|file| file.dynamic()).unwrap_or_default(),
            };
            Some((path, dynamic))
        })?;
        self.add_library(&path, dynamic);
        self.place_of(&path)
    }

    /// Where the program's own `dlopen` looks for a name.
    pub fn folders_of_program(&self) -> Vec<PathBuf> {
        let (path, dynamic) = Default::default();
        let of_sources = File { path, dynamic, is_library: false, needs: Vec::new() };
        self.folders_for(self.files.iter().find(|file| !file.is_library).unwrap_or(&of_sources))
    }

    fn folders_for(&self, file: &File) -> Vec<PathBuf> {
        let inherited = self.files.iter().filter(|file| !file.is_library);
        let early = std::iter::once(file).chain(inherited);
        let setting = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        (self.first_folders.iter().cloned())
            .chain(early.flat_map(|file| file.expand(&file.dynamic.early_path)))
            .chain(file.expand(&setting))
            .chain(file.expand(&file.dynamic.late_path))
            .chain(HOST_FOLDERS.map(PathBuf::from))
            .collect()
    }

    /// For each file, the longest chain of needs that leads to it. A cycle is cut off somewhere.
    fn depths(&self) -> Vec<usize> {
        let mut depths: Vec<usize> = self.files.iter().map(|file| file.is_library.into()).collect();
        for _ in &self.files {
            for (place, file) in self.files.iter().enumerate() {
                for &needed in &file.needs {
                    depths[needed] = depths[needed].max(depths[place] + 1);
                }
            }
        }
        depths
    }
}

impl File {
    fn expand(&self, list: &str) -> Vec<PathBuf> {
        let real = self.path.canonicalize().unwrap_or_default();
        let origin = real.parent().unwrap_or(&real).to_string_lossy();
        let folders = list.split(':').filter(|folder| !folder.is_empty());
        folders
            .map(|dir| dir.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin).into())
            .collect()
    }
}

impl Inputs {
    pub(super) fn add_shared_libraries(&mut self) -> Result<(), Error> {
        self.natives.absent = self.dependencies.find_all();
        let files = self.dependencies.files.iter().zip(self.dependencies.depths());
        for (File { path, .. }, depth) in files.filter(|(file, _)| file.is_library) {
            let file = std::fs::File::open(path)
                .map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
            let data = ReadCache::new(file);
            let library = Elf::parse(path, &data)?;
            let units = library.units()?;
            self.natives.add_shared(path);
            if library.kind == Kind::SharedLibrary && !units.is_empty() {
                let exports = library.definitions()?.map(str::to_owned).collect();
                self.shared.push(SharedLibrary { units, exports, depth });
            } else if library.kind == Kind::SharedLibrary {
                // The system's libraries prepare only for their own calls, and may be slow to translate.
                let is_of_system = HOST_FOLDERS.iter().any(|folder| path.starts_with(folder));
                let acts_unasked = !is_of_system && library.has_own_constructors();
                self.runs_machine_code |= acts_unasked;
                self.machine.add(path, Role::Shared { depth, acts_unasked }, None);
            }
        }
        Ok(())
    }
}
