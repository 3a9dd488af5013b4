//! Native runs check the verdicts: `forebode-differential` sees what harm the machine shows.

use forebode_differential::{Options, Tools};

use crate::harness::process;

/// Prints the results, and says whether there is no missed harm and no false blame.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    let clang = forebode_frontend::Compiler::find()?.path().to_owned();
    let forebode = process::forebode_path()?;
    forebode_differential::run(&Tools { forebode, clang }, options)
}
