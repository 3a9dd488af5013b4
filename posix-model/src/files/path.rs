//! Paths as the program sees them. It meets only the symbolic links that it has made itself.

use forebode_engine::Call;

use super::descriptors::Target;
use crate::call_ext::CallExt;
use crate::errno::{ELOOP, ENAMETOOLONG, ENOENT, ENOTDIR};
use crate::posix::Posix;
use crate::table::{Result, not_modelled, require};

/// The name that the directory in which a run starts has, wherever it is on the host.
pub(super) const WORKING_DIRECTORY: &str = "/forebode";
pub(super) const PATH_MAX: usize = 4096;
const MAX_LINKS: usize = 40;

const AT_FDCWD: i32 = -100;
pub(super) const AT_SYMLINK_NOFOLLOW: i32 = 0x100;

/// What becomes of a symbolic link at the end of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Follow,
    Keep,
}

/// Reads a call's arguments in order, so that one handler serves a function and its `*at` form.
#[derive(Clone, Copy)]
pub(super) struct Form {
    has_directories: bool,
    next: usize,
}

pub(super) const PLAIN: Form = Form { has_directories: false, next: 0 };
pub(super) const AT: Form = Form { has_directories: true, next: 0 };

/// A path that has not been resolved, and the descriptor that it starts from.
pub(super) struct Place {
    pub directory: i32,
    pub path: Vec<u8>,
}

impl Form {
    pub fn word(&mut self, call: &mut Call<'_>) -> u64 {
        self.next += 1;
        call.word(self.next - 1)
    }

    pub fn text(&mut self, call: &mut Call<'_>) -> Result<Vec<u8>> {
        self.next += 1;
        Ok(call.text(self.next - 1)?)
    }

    pub fn place(&mut self, call: &mut Call<'_>) -> Result<Place> {
        let directory = if self.has_directories { self.word(call) as i32 } else { AT_FDCWD };
        Ok(Place { directory, path: self.text(call)? })
    }

    /// Only the `*at` form has them.
    pub fn flags(&mut self, call: &mut Call<'_>) -> i32 {
        if self.has_directories { self.word(call) as i32 } else { 0 }
    }
}

impl Place {
    /// Relative to the current directory.
    pub fn new(path: &[u8]) -> Place {
        Place { directory: AT_FDCWD, path: path.to_vec() }
    }

    /// Absolute, and free of links.
    pub fn resolve(&self, posix: &Posix, last: Last) -> Result<String> {
        let (path, files) = (checked(&self.path)?, &posix.file_system);
        let start = match self.directory {
            _ if path.starts_with('/') => "/",
            AT_FDCWD => &files.current_directory,
            number => directory_of(posix, number)?,
        };
        walk(start, path, last, |path| files.link_at(path))
    }
}

pub(super) fn directory_of(posix: &Posix, number: i32) -> Result<&str> {
    match posix.descriptors.get(number)?.target {
        Target::Inode(id) if posix.file_system.inode(id).is_directory() => {
            Ok(posix.file_system.path_of(id).ok_or(ENOENT)?)
        }
        _ => Err(ENOTDIR.into()),
    }
}

/// A path of the program's, absolute and free of links.
pub(crate) fn resolve(posix: &Posix, path: &[u8]) -> Result<String> {
    Place::new(path).resolve(posix, Last::Follow)
}

/// For a path that starts from the directory in which the run has started.
pub(crate) fn absolute(path: &str) -> String {
    walk(WORKING_DIRECTORY, path, Last::Follow, |_| None).expect("only links can make a walk fail")
}

pub(crate) fn checked(path: &[u8]) -> Result<&str> {
    require(!path.is_empty(), ENOENT)?;
    require(path.len() < PATH_MAX, ENAMETOOLONG)?;
    str::from_utf8(path).map_err(|_| not_modelled("a path that is not UTF-8"))
}

/// Drops `.` and `..`, except for steps above the working directory: what lies there has no name
/// but by way of it.
pub(super) fn walk(
    start: &str,
    path: &str,
    last: Last,
    link_at: impl Fn(&str) -> Option<String>,
) -> Result<String> {
    let components = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
    let mut result =
        if path.starts_with('/') { "" } else { start.trim_end_matches('/') }.to_owned();
    let (mut ahead, mut links) = (components(path), 0);
    while let Some(component) = ahead.pop() {
        let before = result.len();
        match component.as_str() {
            "" | "." => continue,
            ".." if result != WORKING_DIRECTORY && !result.ends_with("/..") => {
                result.truncate(result.rfind('/').unwrap_or(0));
                continue;
            }
            component => result.extend(["/", component]),
        }
        if let Some(target) = link_at(&result).filter(|_| last == Last::Follow || !ahead.is_empty())
        {
            links += 1;
            require(links <= MAX_LINKS, ELOOP)?;
            result.truncate(if target.starts_with('/') { 0 } else { before });
            ahead.extend(components(&target));
        }
    }
    Ok(if result.is_empty() { "/".to_owned() } else { result })
}

pub(super) fn parent(path: &str) -> &str {
    &path[..path.rfind('/').unwrap_or(0).max(1)]
}

/// What follows `directory` and a slash in `path`.
pub(super) fn below<'a>(path: &'a str, directory: &str) -> Option<&'a str> {
    path.strip_prefix(directory.trim_end_matches('/'))?.strip_prefix('/')
}

/// Relative to the working directory if it is reached from there, and absolute if not.
pub fn shortened(path: &str) -> &str {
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
