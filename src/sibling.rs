//! For the small executables in `bin/`, which hand over to the `forebode` that is installed beside them.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// As `forebode` has it.
const BAD_INPUT: u8 = 2;

/// Returns only if that fails.
pub fn become_forebode(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let forebode = std::env::current_exe().unwrap_or_default().with_file_name("forebode");
    let error = Command::new(&forebode).args(words).exec();
    eprintln!("error: cannot run `{}`: {error}", forebode.display());
    ExitCode::from(BAD_INPUT)
}
