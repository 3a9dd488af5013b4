//! Says which library defines a symbol that no bitcode does, so that the user can rebuild it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use object::ReadCache;
use rustc_hash::{FxHashMap, FxHashSet};

use super::elf::Elf;
use super::host::{HOST_FOLDERS, RUNTIME, is_never_translated};
use crate::Error;

/// The native code among the inputs, and that which they need.
#[derive(Default)]
pub(crate) struct Natives {
    /// Symbols of objects and archives, with the name of their file.
    objects: FxHashMap<String, String>,
    executables: FxHashMap<String, String>,
    shared: Vec<PathBuf>,
    /// The executables that have none.
    pub(super) without_bitcode: Vec<PathBuf>,
    pub(super) absent: Option<Absent>,
}

/// A file, and a shared library that it needs but which was not found.
pub(super) type Absent = (PathBuf, String);

impl Natives {
    pub(super) fn add<'a>(&mut self, path: &Path, symbols: impl Iterator<Item = &'a str>) {
        let name = name_of(path);
        symbols.for_each(|symbol| _ = self.objects.entry(symbol.into()).or_insert(name.clone()));
    }

    pub(super) fn add_executable<'a>(
        &mut self,
        path: &Path,
        symbols: impl Iterator<Item = &'a str>,
    ) {
        let name = format!("a static library or assembly file of {}", name_of(path));
        self.executables.extend(symbols.map(|symbol| (symbol.to_owned(), name.clone())));
    }

    pub(super) fn add_shared(&mut self, path: &Path) {
        self.shared.push(path.to_owned());
    }

    /// Whether the runtime, or a shared library that the program needs, has the symbol natively.
    pub fn has(&self, symbol: &str) -> bool {
        let mut search = Search::new([symbol].into_iter());
        search.in_files(self.shared.iter().chain(&self.without_bitcode).cloned());
        search.runtime();
        search.wanted.is_empty()
    }

    /// Whether the inputs, or the shared libraries that they need, have any of the symbols.
    pub fn has_any<'a>(&self, symbols: impl Iterator<Item = &'a str>) -> bool {
        let mut search = Search::new(symbols);
        search.among(&self.objects);
        search.among(&self.executables);
        search.in_files(self.shared.iter().cloned());
        !search.found.is_empty()
    }

    /// Whether the program's own machine code defines the symbol.
    pub fn has_own(&self, symbol: &str) -> bool {
        self.has_any([symbol].into_iter()) && Search::new([symbol].into_iter()).runtime().is_empty()
    }

    pub fn is_in_executable(&self, symbol: &str) -> bool {
        self.executables.contains_key(symbol)
    }

    /// The library of each symbol for which one can be found, unless it is part of the runtime.
    pub fn libraries_of<'a>(
        &self,
        symbols: impl Iterator<Item = &'a str>,
    ) -> Result<BTreeMap<String, String>, Error> {
        let mut search = Search::new(symbols);
        search.among(&self.objects);
        search.in_files(self.shared.iter().cloned());
        search.runtime();
        // Few programs get this far, and only they pay for reading the host's folders.
        search.in_files(HOST_FOLDERS.into_iter().flat_map(libraries_in));
        search.among(&self.executables);
        match self.absent.clone().filter(|_| !search.wanted.is_empty()) {
            Some((path, library)) => Err(Error::AbsentLibrary { path, library }),
            None => Ok(search.found),
        }
    }
}

/// For each of the symbols that is part of the host's C or C++ runtime, its library.
pub fn runtime_libraries<'a>(symbols: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    Search::new(symbols).runtime()
}

struct Search<'a> {
    wanted: FxHashSet<&'a str>,
    found: BTreeMap<String, String>,
    seen: FxHashSet<PathBuf>,
}

impl<'a> Search<'a> {
    fn new(symbols: impl Iterator<Item = &'a str>) -> Search<'a> {
        Search { wanted: symbols.collect(), found: BTreeMap::new(), seen: FxHashSet::default() }
    }

    fn among(&mut self, table: &FxHashMap<String, String>) {
        for symbol in self.wanted.extract_if(|symbol| table.contains_key(*symbol)) {
            self.found.insert(symbol.to_owned(), table[symbol].clone());
        }
    }

    /// Returns what it finds, instead of keeping it.
    fn runtime(&mut self) -> BTreeMap<String, String> {
        let earlier = std::mem::take(&mut self.found);
        let paths = |name| HOST_FOLDERS.map(|folder| Path::new(folder).join(name));
        self.in_files(RUNTIME.into_iter().flat_map(paths));
        std::mem::replace(&mut self.found, earlier)
    }

    fn in_files(&mut self, mut paths: impl Iterator<Item = PathBuf>) {
        while !self.wanted.is_empty()
            && let Some(path) = paths.next()
        {
            self.in_file(&path);
        }
    }

    /// A file that cannot be read only costs a hint.
    fn in_file(&mut self, path: &Path) -> Option<()> {
        // It would not help to give such a library.
        (!is_never_translated(&path.file_name()?.to_string_lossy())).then_some(())?;
        (path.is_file() && self.seen.insert(path.canonicalize().ok()?)).then_some(())?;
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        for symbol in Elf::parse(path, &data).ok()?.definitions().ok()? {
            if self.wanted.remove(symbol) {
                self.found.insert(symbol.to_owned(), name_of(path));
            }
        }
        Some(())
    }
}

/// Those that `-l` can name come first.
fn libraries_in(folder: &str) -> Vec<PathBuf> {
    let entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|e| e.file_name().into_string().ok()).collect();
    names
        .retain(|name| name.starts_with("lib") && (name.ends_with(".so") || name.contains(".so.")));
    names.sort_by_cached_key(|name| (!name.ends_with(".so"), name.clone()));
    names.iter().map(|name| Path::new(folder).join(name)).collect()
}

/// `libbz2` for `/usr/lib/libbz2.so.1.0`.
fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let shared = name.strip_suffix(".so").or_else(|| Some(name.split_once(".so.")?.0));
    shared.unwrap_or(&name).to_owned()
}
