//! Reads a farm's manifest.

#![no_main]

use clap::{Command, arg, value_parser};
use forebode_farm::Manifest;
use forebode_fuzz::file_with;

/// The real one is private to the executable. This has a flag of each kind, and those whose values
/// the farm judges itself.
fn check() -> Command {
    Command::new("check").args([
        arg!(<inputs> ...),
        arg!(include: -I <FOLDER> ...),
        arg!(--client <CLIENT> ...),
        arg!(--env <VARIABLE> ...),
        arg!(ignore_output: --"ignore-output" <CHANNEL> ...),
        arg!(ignore_pattern: --"ignore-pattern" <PATTERN> ...),
        arg!(--seed <NUMBER>).value_parser(value_parser!(u64)),
        arg!(--confirm).conflicts_with("client"),
    ])
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = Manifest::read(file_with(bytes).path(), check());
});
