//! Loads programs into this process, as the command does.

use std::path::Path;

use forebode_classifier::Subject;
use forebode_classifier::evidence::Trace;
use forebode_frontend::{Build, Library, Loaded};
use forebode_posix_model::{CXX_UNITS, GUEST_SOURCES, is_modelled};

pub fn load(build: &Build) -> anyhow::Result<Loaded> {
    let mut library = Library::new(is_modelled);
    GUEST_SOURCES.iter().for_each(|own| library.add_c_source(own.name, own.text, own.defines));
    for unit in CXX_UNITS {
        library.add_cxx_unit(unit.name, unit.standard, unit.files.iter().copied());
    }
    Ok(forebode_frontend::load(build, &library)?)
}

/// A trace, and the program that was saved with it.
pub fn load_trace(path: &Path) -> anyhow::Result<(Trace, Subject)> {
    let trace = Trace::read(path)?;
    let bitcode = trace.find_bitcode(path)?;
    let program = load(&Build::new(vec![bitcode.clone()]))?.program;
    Ok((trace, Subject::saved(program, &bitcode)?))
}
