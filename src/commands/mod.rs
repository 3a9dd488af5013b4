//! One file for each subcommand.

mod run;

/// Exit statuses.
pub mod status {
    pub const BAD_INPUT: u8 = 2;
    pub const INCOMPLETE: u8 = 3;
    /// What a shell reports for a program that aborted.
    pub const VIOLATION: u8 = 134;
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Interpret a program once; the output and exit status are its own
    Run(run::Run),
    #[command(name = crate::loader::SUBCOMMAND, hide = true)]
    Load(crate::loader::Child),
}

impl Command {
    pub fn run(self) -> anyhow::Result<u8> {
        match self {
            Command::Run(command) => command.run(),
            Command::Load(command) => command.run(),
        }
    }
}
