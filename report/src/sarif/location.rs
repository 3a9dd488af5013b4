//! SARIF's locations. Code scanning refuses a whole log for one that is not physical.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use forebode_evidence::report::SourceFrame;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::schema::{
    ArtifactLocation, Location, LogicalLocation, Message, PhysicalLocation, Region,
};

const ESCAPED_IN_URIS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// Stands for the repository.
const SOURCE_ROOT: &str = "%SRCROOT%";

/// Turns source frames into locations that are relative to the repository.
pub(super) struct Locator<'a> {
    /// The repository, which is absolute.
    project: &'a Path,
    /// The folder that relative source paths start from.
    root: PathBuf,
    /// A log names a few files many thousands of times.
    artifacts: RefCell<HashMap<&'a str, Rc<ArtifactLocation>>>,
}

impl<'a> Locator<'a> {
    pub fn new(project: &'a Path, root: &Path) -> Locator<'a> {
        Locator { project, root: project.join(root), artifacts: RefCell::default() }
    }

    /// A frame with no file is at the folder `.`, and one with no line is on the first.
    pub fn location(&self, frame: &'a SourceFrame, label: &str) -> Location<'a> {
        let folder =
            || Rc::new(ArtifactLocation { uri: ".".to_owned(), uri_base_id: Some(SOURCE_ROOT) });
        let line = line_of(frame).filter(|_| file_of(frame).is_some());
        let column = line.and(frame.column).unwrap_or(1).max(1);
        let function = LogicalLocation { fully_qualified_name: &frame.function, kind: "function" };
        Location {
            id: None,
            logical_locations: [function],
            message: Message::new(label),
            physical_location: PhysicalLocation {
                artifact_location: file_of(frame).map_or_else(folder, |file| self.artifact(file)),
                region: Region {
                    start_line: line.unwrap_or(1) as usize,
                    start_column: column as usize,
                    end_line: None,
                    end_column: None,
                },
            },
        }
    }

    pub fn artifact(&self, file: &'a str) -> Rc<ArtifactLocation> {
        let mut known = self.artifacts.borrow_mut();
        Rc::clone(known.entry(file).or_insert_with(|| Rc::new(self.resolve(file))))
    }

    fn resolve(&self, file: &str) -> ArtifactLocation {
        let mut path = PathBuf::new();
        for component in self.root.join(file).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                other => path.push(other),
            }
        }
        let encode = |path: &Path| {
            percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URIS).to_string()
        };
        match path.strip_prefix(self.project) {
            Ok(within) => ArtifactLocation { uri: encode(within), uri_base_id: Some(SOURCE_ROOT) },
            Err(_) => {
                ArtifactLocation { uri: format!("file://{}", encode(&path)), uri_base_id: None }
            }
        }
    }
}

pub(super) fn file_of(frame: &SourceFrame) -> Option<&str> {
    frame.file.as_deref().filter(|file| !file.is_empty())
}

/// Regions count from 1.
pub(super) fn line_of(frame: &SourceFrame) -> Option<u32> {
    frame.line.filter(|&line| line != 0)
}
