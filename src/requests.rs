//! Finds out which libraries, programs and symbols a program asks for by name, so that it can be
//! loaded with them. The start of its natural run tells, and `--load` names any others.

use std::path::{Path, PathBuf};

use forebode_classifier::Subject;
use forebode_engine::program::late::{Request, Sought};
use forebode_posix_model::{Posix, World};

use crate::plain_run;

/// Requests, each with the folders in which to look first.
pub type Requests = Vec<(Request, Vec<PathBuf>)>;

/// How far the natural run is followed.
const MAX_INSTRUCTIONS: u64 = 200_000_000;

/// A name of `--load` may be of any kind. Relative paths start from `folder`.
pub fn named(name: &str, folder: &Path) -> Requests {
    let is_relative = name.contains('/') && !name.starts_with('/');
    let name =
        if is_relative { format!("./{}", name.trim_start_matches("./")) } else { name.to_owned() };
    let kinds = [Sought::Library, Sought::Program, Sought::Symbol];
    kinds.map(|sought| ((sought, name.clone()), vec![folder.to_owned()])).into()
}

/// The first request of the natural run that the program was not loaded with.
pub fn next(subject: &Subject, world: &World, folder: &Path) -> Option<(Request, Vec<PathBuf>)> {
    Posix::can_request(subject.program()).then_some(())?;
    let has_asked = |posix: &Posix| posix.unanswered().is_some();
    let run = plain_run::until(subject.program(), world.clone(), MAX_INSTRUCTIONS, has_asked);
    let unanswered = run.environment.unanswered()?;
    let folders = match unanswered.request.1.contains('/') {
        true => vec![folder.to_owned()],
        false => unanswered.folders.split_terminator(':').map(|own| folder.join(own)).collect(),
    };
    Some((unanswered.request.clone(), folders))
}
