//! `forebode.h` travels inside the executable, and is unpacked where compilers can find it.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::library::cache;

pub const HEADER: &str = include_str!("../include/forebode.h");

/// Makes the header the last resort of `#include`. Without a cache folder there is no flag.
pub(crate) fn include_flags() -> Vec<OsString> {
    folder().map_or(Vec::new(), |folder| vec!["-idirafter".into(), folder.into()])
}

fn folder() -> Option<PathBuf> {
    let folder = cache::folder()?.join(format!("include-{:016x}", cache::key_of(HEADER)));
    let path = folder.join("forebode.h");
    if !path.is_file() {
        std::fs::create_dir_all(&folder)
            .and_then(|()| cache::store(&path, HEADER.as_bytes()))
            .ok()?;
    }
    Some(folder)
}
