//! `forebode cc` and `forebode c++`

use std::ffi::OsString;

use forebode_frontend::{Compiler, Dialect};

#[derive(clap::Args)]
pub struct StandIn {
    /// Whatever clang takes
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl StandIn {
    pub fn run(self, dialect: Dialect) -> anyhow::Result<u8> {
        Ok(Compiler::find()?.stand_in(dialect, &self.arguments)?)
    }
}

/// Keeps words such as `-v` and `--help` from being taken for our own.
pub fn shield_compiler_arguments(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|subcommand| subcommand == "cc" || subcommand == "c++") {
        words.insert(2, "--".into());
    }
    words
}
