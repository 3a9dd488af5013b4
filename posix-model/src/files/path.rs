//! Paths as the program sees them. It meets no symbolic links, so they resolve by their spelling.

use forebode_engine::Call;

use crate::call_ext::CallExt;
use crate::errno::{ENAMETOOLONG, ENOENT};
use crate::table::{Result, not_modelled, require};

/// The name that the working directory has, wherever it is on the host.
pub(super) const WORKING_DIRECTORY: &str = "/forebode";
pub(super) const PATH_MAX: usize = 4096;

/// The path that an argument points to, made absolute.
pub(super) fn argument(call: &mut Call<'_>, index: usize) -> Result<String> {
    from_bytes(&call.text(index)?)
}

pub(super) fn from_bytes(path: &[u8]) -> Result<String> {
    require(!path.is_empty(), ENOENT)?;
    require(path.len() < PATH_MAX, ENAMETOOLONG)?;
    let path = str::from_utf8(path).map_err(|_| not_modelled("a path that is not UTF-8"))?;
    Ok(absolute(path))
}

/// Drops `.` and `..`, except for steps above the working directory: what lies there has no name
/// but by way of it.
fn absolute(path: &str) -> String {
    let mut result = String::from(if path.starts_with('/') { "" } else { WORKING_DIRECTORY });
    for component in path.split('/') {
        match component {
            "" | "." => {}
            ".." if result != WORKING_DIRECTORY && !result.ends_with("/..") => {
                result.truncate(result.rfind('/').unwrap_or(0));
            }
            _ => result.extend(["/", component]),
        }
    }
    if result.is_empty() { "/".to_owned() } else { result }
}

pub(super) fn parent(path: &str) -> &str {
    &path[..path.rfind('/').unwrap_or(0).max(1)]
}

/// What follows `directory` and a slash in `path`.
pub(super) fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    path.strip_prefix(directory)?.strip_prefix('/')
}

/// Relative to the working directory if it is reached from there, and absolute if not.
pub(super) fn shortened(path: &str) -> &str {
    below(path, WORKING_DIRECTORY).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_path_agree() {
        for path in ["a/b", "./a//b/", "a/c/../b", "/forebode/a/./b", "/../tmp/../forebode/a/b"] {
            assert_eq!(absolute(path), "/forebode/a/b", "{path}");
        }
        assert_eq!(absolute("/tmp/../.."), "/");
        assert_eq!((parent("/tmp/a"), parent("/tmp"), parent("/")), ("/tmp", "/", "/"));
    }

    #[test]
    fn steps_above_the_working_directory_are_kept() {
        assert_eq!(shortened(&absolute("a/../../../b/c/../d")), "../../b/d");
        assert_eq!(shortened("/forebodes/a"), "/forebodes/a");
    }
}
