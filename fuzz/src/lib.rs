//! What the targets share. `fuzz/run` starts one.

#![warn(missing_docs)]

pub mod json;

use std::io::Write;
use std::path::Path;

use forebode_frontend::{Build, Library, Loaded};
use forebode_posix_model::{GUEST_SOURCES, is_modelled};
use tempfile::NamedTempFile;

/// A C program or its bitcode, by its path in the repository.
pub fn load(path: &str) -> Loaded {
    let mut library = Library::new(is_modelled);
    GUEST_SOURCES.iter().for_each(|own| library.add_c_source(own.name, own.text, own.defines));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    forebode_frontend::load(&Build::new(vec![path]), &library).expect("the program loads")
}

/// For the readers that take a path.
pub fn file_with(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary file can be made");
    file.write_all(bytes).expect("a temporary file can be written");
    file
}
