//! Notices a `#pragma omp` that the compiler drops. The program then has no threads where its author
//! meant it to, and finding no race in it says nothing.
//!
//! Only the preprocessor knows which pragmas count, so we ask clang to warn of them. What it says
//! is kept in the module, and so in the bitcode that is saved with evidence.

use std::ffi::OsString;

pub(crate) const METADATA: &str = "forebode.dropped-pragmas";
const WARNING: &str = ": warning: unexpected '#pragma omp";
const WARN: [&str; 4] = [
    "-Wsource-uses-openmp",
    "-Wno-error=source-uses-openmp",
    "-fno-color-diagnostics",
    "-fdiagnostics-format=clang",
];

/// Changes the user's flags so that clang gives the warning, unless they say that they want no OpenMP.
pub(crate) fn ask_for_warning(flags: &mut Vec<OsString>) {
    if flags.iter().any(|flag| flag == "-fno-openmp") {
        return;
    }
    // No later flag overrides `-w`, but one can override its equal.
    if flags.extract_if(.., |flag| flag == "-w").count() > 0 {
        flags.push("-Wno-everything".into());
    }
    flags.extend(WARN.map(OsString::from));
}

/// The `FILE:LINE` of the first dropped pragma, from the diagnostics of one compilation.
pub(crate) fn dropped_in(diagnostics: &str) -> Option<String> {
    let (place, _) = diagnostics.lines().find_map(|line| line.split_once(WARNING))?;
    Some(place.rsplit_once(':').map_or(place, |(without_column, _)| without_column).to_owned())
}
