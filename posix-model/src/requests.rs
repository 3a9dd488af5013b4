//! Libraries, programs and symbols that a program asks for by name.
//!
//! Only those that it was loaded with are there. A run that asks for another ends, and keeps the
//! request so that the program can be loaded again with it.

use forebode_engine::program::late::{Answer, Request, Sought};
use forebode_engine::{Call, Fault};

use crate::files;
use crate::posix::Posix;
use crate::table::Result;

/// A request for which the program has no answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unanswered {
    /// A relative path starts from the run's working directory.
    pub request: Request,
    /// Where the program wants a name with no slash to be sought, separated by colons.
    pub folders: String,
}

/// The name by which a file is requested. One with no slash stays as it is if it `is_sought`.
pub(crate) fn name_for(posix: &Posix, given: &[u8], is_sought: bool) -> Result<String> {
    if is_sought && !given.contains(&b'/') {
        return Ok(files::checked(given)?.to_owned());
    }
    let path = files::resolve(posix, given)?;
    let short = files::shortened(&path);
    Ok(if short.starts_with('/') { path } else { format!("./{short}") })
}

/// Ends the run unless the answer is `Absent` or `Images`.
pub(crate) fn answer<'a>(
    posix: &mut Posix,
    call: &Call<'a>,
    sought: Sought,
    name: &str,
    folders: Option<&[u8]>,
) -> Result<&'a Answer> {
    let request = (sought, name.to_owned());
    let is_made = || name.contains('/') && posix.file_system.has_made(&files::absolute(name));
    let obstacle = match call.program().late.answers.get(&request) {
        _ if is_made() => "it is a file that the program has made".to_owned(),
        Some(Answer::Unusable(why)) => why.clone(),
        Some(answer) => return Ok(answer),
        None => {
            let folders = String::from_utf8_lossy(folders.unwrap_or_default()).into_owned();
            posix.unanswered = Some(Unanswered { request, folders }.into());
            format!("the start of the natural run does not; name it with `--load {name}`")
        }
    };
    let action = match sought {
        Sought::Library => format!("load `{name}` with `dlopen`"),
        Sought::Program => format!("run `{name}` with `exec`"),
        Sought::Symbol => format!("look up `{name}` with `dlsym`"),
    };
    Err(Fault::unsupported(format!("the program wants to {action}, and {obstacle}")).into())
}
