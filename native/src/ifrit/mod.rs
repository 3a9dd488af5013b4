//! IFRit: finds races at native speed, and raises no false alarms.
//!
//! After Effinger-Dean et al., "IFRit: Interference-Free Regions for Dynamic Data-Race Detection"
//! (OOPSLA 2012), sections 2 to 4. The *region* of an access reaches from its thread's last acquire
//! to its next release. A *monitor* covers part of a region, and two threads' monitors on one
//! address can only overlap if their accesses race. Each module says where it departs from the paper.

mod effects;
mod hooks;
mod regions;
#[cfg(test)]
mod tests;

use std::path::Path;

use forebode_frontend::Build;
use forebode_frontend::executable::{self, Executable};
use forebode_frontend::llvm::Editor;

use crate::{Error, ir};

const RUNTIME: [(&str, &str); 6] =
    runtime!("ifrit": "ifrit.c", "state.h", "options.c", "reports.c", "monitors.c", "threads.c");

/// Only code is generated: an optimiser would move the accesses out of their regions.
pub const FLAGS: [&str; 6] =
    ["-O2", "-Xclang", "-disable-llvm-passes", "-Wl,--as-needed", "-lstdc++", "-lm"];

/// Writes an executable that reports its races. `link_flags` name the libraries that it needs.
///
/// LLVM's reader can crash on a damaged file. Call this in a child process unless the inputs are
/// trusted.
pub fn build(inputs: &Build, link_flags: &[String], path: &Path) -> Result<(), Error> {
    let bitcode = executable::rewrite(&executable::link_alone(inputs)?, instrument)?;
    let flags = [link_flags, &FLAGS.map(String::from)].concat();
    Ok(Executable { bitcode: &bitcode, runtime: &RUNTIME, flags: &flags }.link(path)?)
}

fn instrument(editor: &Editor<'_>) {
    let mut functions = ir::definitions(editor.module);
    functions.retain(|&function| effects::is_instrumented(function));
    // The analysis knows a variable by its address, which unoptimised code loads anew for each use.
    functions.iter().for_each(|&function| editor.remove_attribute(function, "optnone"));
    editor.run_passes(c"function(mem2reg)");

    let mut hooks = hooks::Hooks::new(editor);
    for function in functions {
        let effects = effects::Effects::of(editor.module, function);
        let starts = regions::starts(&effects, function);
        hooks.add_to(function, &effects, &starts);
    }
    editor.run_passes(c"always-inline");
}
