//! Decides whether the data races of a program matter.
//!
//! [`load`] puts a program together with the model's C and C++ libraries, and the classifier checks it.
//!
//! ```no_run
//! use forebode_classifier::{Settings, check};
//! use forebode_posix_model::World;
//!
//! let subject = forebode::load(&forebode_frontend::Build::new(vec!["queue.c".into()]))?;
//! let world = World::new(vec![b"queue".to_vec()]);
//! let report = check(&subject, world, &Settings::default(), "forebode-out".as_ref(), &|_, _| {})?;
//! print!("{}", forebode_report::text(&report, &subject));
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

use forebode_classifier::Subject;
use forebode_frontend::{Build, Error, Library};
use forebode_posix_model::{CXX_UNITS, GUEST_SOURCES, is_modelled};

/// Compiles, links and lowers a program. LLVM can crash on a damaged file, so call this in a child
/// process unless the inputs are trusted.
pub fn load(build: &Build) -> Result<Subject, Error> {
    let loaded = forebode_frontend::load(build, &library())?;
    Ok(Subject::new(loaded.program, loaded.bitcode))
}

/// The parts of the C and C++ libraries that are linked into programs.
pub fn library() -> Library {
    let mut library = Library::new(is_modelled);
    for source in GUEST_SOURCES {
        library.add_c_source(source.name, source.text, source.defines);
    }
    for unit in CXX_UNITS {
        library.add_cxx_unit(unit.name, unit.standard, unit.files.iter().copied());
    }
    library
}
