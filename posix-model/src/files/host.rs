//! The only code that touches the host's files. It reads, and only where it is allowed to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, fs, io};

use forebode_engine::Fault;

use super::{check_size, path};
use crate::Ranges;
use crate::refusals::Refusal;

/// The files that exist before a run. By default there are none.
#[derive(Clone, Debug)]
pub struct Files {
    source: Arc<Source>,
    held: Vec<HeldFile>,
    /// By path, the recorded files of which only a part is known.
    excerpts: Arc<BTreeMap<String, Excerpt>>,
}

/// What a trace has of a file that its run did not read whole. The file's [`HostEntry`] has zeros
/// for the other bytes, and may end after the last that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// Of the whole file, in bytes.
    pub size: u64,
    /// The offsets whose bytes the trace has.
    pub known: Ranges,
}

/// A file that is input, and so may differ from the host's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldFile {
    /// As the user spelled it.
    pub name: String,
    /// What the program finds in it. A search may change the bytes, but not their number.
    pub contents: Arc<[u8]>,
    pub(super) path: String,
}

/// What a path leads to before the run has changed anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostEntry {
    /// A regular file, with its contents.
    File(Arc<[u8]>),
    /// That it is one. Its names are in a `Listing`, if a run has asked for them.
    Directory,
    /// What the directory holds, under its path with a slash at the end. The names of
    /// directories end in a slash too.
    Listing(Arc<[String]>),
}

#[derive(Debug)]
enum Source {
    Host(Host),
    Recorded(BTreeMap<String, HostEntry>),
}

/// All its paths are free of links and `..`.
struct Host {
    working_directory: PathBuf,
    readable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    /// Unlike the hidden ones, they are not refused: it is as if the host did not have them.
    absent: BTreeSet<PathBuf>,
    /// By the program's path. It makes all runs see the same, even if the host changes meanwhile.
    answers: Mutex<BTreeMap<String, Option<HostEntry>>>,
    /// Likewise, for the paths that have no entry.
    refusals: Mutex<BTreeMap<String, Option<Refusal>>>,
}

impl Files {
    /// The host's files below `working_directory` and `allowed`, but not below `hidden`.
    /// Only the hidden paths need not exist.
    pub fn host(
        working_directory: &Path,
        allowed: &[PathBuf],
        hidden: &[PathBuf],
    ) -> io::Result<Files> {
        let working_directory = working_directory.canonicalize()?;
        let mut readable = vec![working_directory.clone()];
        for path in allowed {
            let named = |error: io::Error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            };
            readable.push(working_directory.join(path).canonicalize().map_err(named)?);
        }
        let hidden = hidden.iter().map(|path| resolve(&working_directory.join(path))).collect();
        let host = Host {
            working_directory,
            readable,
            hidden,
            absent: BTreeSet::new(),
            answers: Mutex::default(),
            refusals: Mutex::default(),
        };
        Ok(Files { source: Arc::new(Source::Host(host)), ..Files::default() })
    }

    /// New files of the host, as they were before these absolute paths were made.
    #[doc(hidden)]
    pub fn before(mut self, made: &[PathBuf]) -> Files {
        let Some(Source::Host(host)) = Arc::get_mut(&mut self.source) else {
            panic!("only the host's files can go back, and only before they are shared")
        };
        host.absent.extend(made.iter().cloned());
        self
    }

    /// Exactly these entries, by the program's paths for them.
    pub fn recorded(entries: BTreeMap<String, HostEntry>) -> Files {
        let source = Arc::new(Source::Recorded(entries));
        Files { source, held: Vec::new(), excerpts: Arc::default() }
    }

    /// The same files, some of which are known only in part.
    #[doc(hidden)]
    pub fn with_excerpts(self, excerpts: BTreeMap<String, Excerpt>) -> Files {
        Files { excerpts: Arc::new(excerpts), ..self }
    }

    pub(super) fn add_excerpt(&mut self, path: &str, excerpt: Excerpt) {
        Arc::make_mut(&mut self.excerpts).insert(path.to_owned(), excerpt);
    }

    /// `None` if the file is known whole.
    #[doc(hidden)]
    pub fn excerpt(&self, path: &str) -> Option<&Excerpt> {
        self.excerpts.get(path)
    }

    /// The host's own path for one of the program's, unless the files are recorded ones.
    #[doc(hidden)]
    pub fn origin(&self, path: &str) -> Option<PathBuf> {
        let Source::Host(host) = &*self.source else { return None };
        Some(host.working_directory.join(path::shortened(path)))
    }

    /// The files that are input, in the order in which they were made so.
    pub fn held(&self) -> &[HeldFile] {
        &self.held
    }

    /// The paths that any run has looked up on the host, whether it found something or not.
    pub fn looked_up(&self) -> Vec<String> {
        let Source::Host(host) = &*self.source else { return Vec::new() };
        host.answers.lock().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    /// Why a path has no entry, if the host does have it.
    pub(crate) fn refusal(&self, path: &str) -> Option<Refusal> {
        let Source::Host(host) = &*self.source else { return None };
        let mut refusals = host.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        refusals.entry(path.to_owned()).or_insert_with(|| host.refusal(path)).clone()
    }

    pub(crate) fn held_mut(&mut self, index: usize) -> &mut [u8] {
        Arc::make_mut(&mut self.held[index].contents)
    }

    pub(crate) fn hold(&mut self, name: &str) -> Result<(), String> {
        let path = path::walk(path::WORKING_DIRECTORY, name, path::Last::Follow, |_| None).ok();
        let found = path.and_then(|path| Some((self.get(&path).ok()??, path)));
        let Some((HostEntry::File(contents), path)) = found else {
            return Err(format!("`{name}` is no file that the program may read"));
        };
        self.held.retain(|file| file.path != path);
        self.held.push(HeldFile { name: name.to_owned(), contents, path });
        Ok(())
    }

    /// `None` if nothing is there that the program may see. The host is asked once for each path,
    /// so all runs get the same answer.
    pub fn get(&self, path: &str) -> Result<Option<HostEntry>, Fault> {
        if let Some(file) = self.held.iter().find(|file| file.path == path) {
            return Ok(Some(HostEntry::File(file.contents.clone())));
        }
        match &*self.source {
            Source::Recorded(entries) => Ok(entries.get(path).cloned()),
            Source::Host(host) => host.get(path),
        }
    }
}

impl Default for Files {
    fn default() -> Files {
        Files::recorded(BTreeMap::new())
    }
}

/// Views of the host are equal only to their clones, since two may have read different things.
impl PartialEq for Files {
    fn eq(&self, other: &Files) -> bool {
        let (ours, theirs) = (&self.source, &other.source);
        let is_same = Arc::ptr_eq(ours, theirs)
            || matches!((&**ours, &**theirs), (Source::Recorded(a), Source::Recorded(b)) if a == b);
        is_same && self.held == other.held && self.excerpts == other.excerpts
    }
}

impl Host {
    fn get(&self, path: &str) -> Result<Option<HostEntry>, Fault> {
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers.get(path) {
            return Ok(answer.clone());
        }
        let answer = match self.locate(path) {
            Some(real) if path.ends_with('/') => self.list(path, &real),
            Some(real) => read(&real)?,
            None => None,
        };
        answers.insert(path.to_owned(), answer.clone());
        Ok(answer)
    }

    /// Leaves out what the program could not open.
    fn list(&self, path: &str, real: &Path) -> Option<HostEntry> {
        let names =
            fs::read_dir(real).ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let visible = names.filter_map(|name| {
            let metadata = fs::metadata(self.locate(&format!("{path}{name}"))?).ok()?;
            if metadata.is_dir() { Some(name + "/") } else { metadata.is_file().then_some(name) }
        });
        Some(HostEntry::Listing(visible.collect::<BTreeSet<_>>().into_iter().collect()))
    }

    fn refusal(&self, path: &str) -> Option<Refusal> {
        let name = path::shortened(path).to_owned();
        let real = self.real(path)?;
        let is_below = |roots: &[PathBuf]| roots.iter().any(|root| real.starts_with(root));
        Some(if is_below(&self.hidden) {
            Refusal::Hidden(name)
        } else if is_below(&self.readable) || !(real.is_file() || real.is_dir()) {
            Refusal::Special(name)
        } else {
            Refusal::Path(name)
        })
    }

    /// Where a path really leads, if the program may look there.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let real = self.real(path)?;
        let is_below = |roots: &[PathBuf]| roots.iter().any(|root| real.starts_with(root));
        (is_below(&self.readable) && !is_below(&self.hidden)).then_some(real)
    }

    fn real(&self, path: &str) -> Option<PathBuf> {
        let spelled = self.working_directory.join(path::shortened(path));
        let real = spelled.canonicalize().ok()?;
        let is_absent =
            spelled.ancestors().chain(real.ancestors()).any(|own| self.absent.contains(own));
        (!is_absent).then_some(real)
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Host { readable, hidden, .. } = self;
        out.debug_struct("Host").field("readable", readable).field("hidden", hidden).finish()
    }
}

/// Devices, pipes and what we may not read do not exist for the program.
fn read(path: &Path) -> Result<Option<HostEntry>, Fault> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(Some(HostEntry::Directory)),
        Ok(metadata) if metadata.is_file() => {
            check_size(metadata.len())?;
            Ok(fs::read(path).ok().map(|bytes| HostEntry::File(bytes.into())))
        }
        _ => Ok(None),
    }
}

/// Resolves links and `..` in as much of a path as exists.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    /// A working directory `project`, beside an allowed `data` and a forbidden `project-private`.
    fn host() -> (TempDir, Files) {
        let root = TempDir::new().unwrap();
        for folder in ["project", "data", "project-private"] {
            fs::create_dir(root.path().join(folder)).unwrap();
            fs::write(root.path().join(folder).join("file"), folder).unwrap();
        }
        let project = root.path().join("project");
        let files = Files::host(&project, &["../data".into()], &["out".into()]).unwrap();
        (root, files)
    }

    fn contents(files: &Files, path: &str) -> Option<String> {
        match files.get(&path::absolute(path)).unwrap()? {
            HostEntry::File(bytes) => Some(String::from_utf8(bytes.to_vec()).unwrap()),
            _ => Some("a directory".to_owned()),
        }
    }

    #[test]
    fn only_the_working_directory_and_allowed_paths_show() {
        let (root, files) = host();
        let absolute = |path: &str| root.path().join(path).display().to_string();
        assert_eq!(contents(&files, "file").unwrap(), "project");
        assert_eq!(contents(&files, "../data/file").unwrap(), "data");
        assert_eq!(contents(&files, &absolute("data/file")).unwrap(), "data");
        for path in ["..", "../project-private/file", "../data/../project-private/file"] {
            assert_eq!(contents(&files, path), None, "{path}");
        }
        assert_eq!(contents(&files, &absolute("project-private/file")), None);
    }

    #[test]
    fn links_are_judged_by_where_they_lead() {
        let (root, files) = host();
        symlink("../project-private", root.path().join("project/outside")).unwrap();
        symlink("../data/file", root.path().join("project/inside")).unwrap();
        assert_eq!(contents(&files, "outside/file"), None);
        assert_eq!(contents(&files, "inside").unwrap(), "data");
    }

    #[test]
    fn a_hidden_folder_stays_hidden_when_it_is_made_later() {
        let (root, files) = host();
        fs::create_dir(root.path().join("project/out")).unwrap();
        fs::write(root.path().join("project/out/report"), "").unwrap();
        symlink("out/report", root.path().join("project/link")).unwrap();
        for path in ["out", "out/report", "link", "../project/out/report"] {
            assert_eq!(contents(&files, path), None, "{path}");
        }
    }

    #[test]
    fn a_listing_has_only_what_can_be_opened() {
        let (root, files) = host();
        for folder in ["project/out", "project/sources"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        symlink("../project-private", root.path().join("project/outside")).unwrap();
        symlink("../data", root.path().join("project/inside")).unwrap();
        let names = ["file", "inside/", "sources/"].map(str::to_owned);
        assert_eq!(files.get("/forebode/").unwrap(), Some(HostEntry::Listing(names.into())));
        for path in ["/", "/forebode/../", "/forebode/outside/", "/forebode/out/"] {
            assert_eq!(files.get(path).unwrap(), None, "{path}");
        }
    }

    #[test]
    fn all_clones_keep_the_first_answer() {
        let (root, files) = host();
        assert_eq!(contents(&files, "file").unwrap(), "project");
        assert_eq!(contents(&files, "late"), None);
        fs::write(root.path().join("project/file"), "changed").unwrap();
        fs::write(root.path().join("project/late"), "").unwrap();
        assert_eq!(contents(&files.clone(), "file").unwrap(), "project");
        assert_eq!(contents(&files.clone(), "late"), None);
    }
}
