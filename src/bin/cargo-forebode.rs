//! `cargo forebode`, which hands over to the `forebode` that is installed beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// As `forebode` has it.
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    // Cargo passes the name of its subcommand first.
    let words = std::env::args_os().skip(1).skip_while(|word| word == "forebode");
    let mut words = Vec::from_iter(words);
    if words.first().is_some_and(|subcommand| subcommand == "test") {
        words.insert(1, "--from-cargo".into());
    }
    let forebode = std::env::current_exe().unwrap_or_default().with_file_name("forebode");
    let error = Command::new(&forebode).args(words).exec();
    eprintln!("error: cannot run `{}`: {error}", forebode.display());
    ExitCode::from(BAD_INPUT)
}
