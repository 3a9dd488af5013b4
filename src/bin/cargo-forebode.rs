//! `cargo forebode`

use std::process::ExitCode;

#[path = "../sibling.rs"]
mod sibling;

fn main() -> ExitCode {
    // Cargo passes the name of its subcommand first.
    let words = std::env::args_os().skip(1).skip_while(|word| word == "forebode");
    let mut words = Vec::from_iter(words);
    if words.first().is_some_and(|subcommand| subcommand == "test") {
        words.insert(1, "--from-cargo".into());
    }
    sibling::become_forebode(words)
}
