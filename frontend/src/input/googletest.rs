//! The system's GoogleTest has no bitcode, but its package comes with its sources. They are compiled
//! once, and stand in for it as a static library would.

use std::path::Path;

use crate::compiler::Unit;
use crate::{Compiler, Error, cache};

const SOURCES: &str = "/usr/src/googletest";
const FLAGS: [&str; 4] =
    ["-O1", "-w", "-I/usr/src/googletest/googletest", "-I/usr/src/googletest/googlemock"];
/// Each with the folder of the installed headers that declare what it defines.
const PARTS: [(&str, &str); 3] = [
    ("/usr/include/gtest/", "googletest/src/gtest-all.cc"),
    ("/usr/include/gtest/", "googletest/src/gtest_main.cc"),
    ("/usr/include/gmock/", "googlemock/src/gmock-all.cc"),
];

/// The parts whose installed headers these units have included, as their debug information says.
pub(super) fn stand_ins(units: &[&Unit]) -> Result<Vec<Unit>, Error> {
    let is_used = |headers: &str| {
        units.iter().any(|unit| memchr::memmem::find(&unit.contents, headers.as_bytes()).is_some())
    };
    let mut stand_ins = Vec::new();
    for (headers, source) in PARTS {
        let path = Path::new(SOURCES).join(source);
        if let Ok(installed) = path.metadata().and_then(|file| file.modified())
            && is_used(headers)
        {
            let compiler = Compiler::find()?;
            let entry = cache::Entry::new("googletest", &compiler, (FLAGS, source, installed));
            let contents = entry.read_or(|| compiler.compile(&path, &FLAGS))?;
            stand_ins.push(Unit { path, contents });
        }
    }
    Ok(stand_ins)
}
