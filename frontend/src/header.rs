//! `forebode.h` and a stand-in for `omp.h` travel inside the executable, and are unpacked where
//! compilers can find them.

use crate::cache;
use std::ffi::OsString;
use std::path::PathBuf;

/// The text of `forebode.h`, which declares the annotations.
pub const HEADER: &str = include_str!("../include/forebode.h");
const OPENMP_HEADER: &str = include_str!("../include/omp.h");

/// For any build.
pub(crate) fn include_flags() -> Vec<OsString> {
    last_resort("forebode.h", HEADER)
}

/// For sources that are only interpreted. A native build that found our `omp.h` would take it that
/// OpenMP is installed.
pub(crate) fn include_flags_for_interpreting() -> Vec<OsString> {
    [include_flags(), last_resort("omp.h", OPENMP_HEADER)].concat()
}

/// Makes a header the last resort of `#include`. Without a cache folder there is no flag.
fn last_resort(name: &str, text: &str) -> Vec<OsString> {
    folder_with(name, text).map_or(Vec::new(), |folder| vec!["-idirafter".into(), folder.into()])
}

fn folder_with(name: &str, text: &str) -> Option<PathBuf> {
    let folder = cache::folder()?.join(format!("include-{:016x}", cache::key_of(text)));
    let path = folder.join(name);
    if !path.is_file() {
        std::fs::create_dir_all(&folder)
            .and_then(|()| cache::store(&path, text.as_bytes()))
            .ok()?;
    }
    Some(folder)
}
