//! SARIF's locations. Code scanning refuses a whole log for one that is not physical.

use std::path::{Component, Path, PathBuf};

use forebode_evidence::report::SourceFrame;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::message;

const ESCAPED_IN_URIS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) struct Locator<'a> {
    /// The repository, which is absolute.
    pub project: &'a Path,
    /// The folder that relative source paths start from.
    pub root: PathBuf,
}

impl Locator<'_> {
    /// A frame with no file is at the folder `.`, and one with no line is on the first.
    pub fn location(&self, frame: &SourceFrame, label: &str) -> Value {
        let folder = || json!({"uri": ".", "uriBaseId": "%SRCROOT%"});
        let line = line_of(frame).filter(|_| file_of(frame).is_some());
        let column = line.and(frame.column).unwrap_or(1).max(1);
        json!({
            "message": message(label),
            "logicalLocations": [{"kind": "function", "fullyQualifiedName": frame.function}],
            "physicalLocation": {
                "artifactLocation": file_of(frame).map_or_else(folder, |file| self.artifact(file)),
                "region": {"startLine": line.unwrap_or(1), "startColumn": column},
            },
        })
    }

    pub fn artifact(&self, file: &str) -> Value {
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
            Ok(relative) => json!({"uri": encode(relative), "uriBaseId": "%SRCROOT%"}),
            Err(_) => json!({"uri": format!("file://{}", encode(&path))}),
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
