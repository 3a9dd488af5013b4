//! Notices a `#pragma omp` that the compiler drops. The program then has no threads where its author
//! meant it to, and finding no race in it says nothing.
//!
//! Only the preprocessor knows which pragmas count, so we ask clang to warn of them. What it says
//! is kept in the module, and so in the bitcode that is saved with evidence.

use std::ffi::OsString;

use inkwell::module::Module;

use crate::Error;

const METADATA: &str = "forebode.dropped-pragmas";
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

pub(crate) fn record(module: &Module<'_>, places: &[String]) -> Result<(), Error> {
    let context = module.get_context();
    places.iter().try_for_each(|place| {
        let node = context.metadata_node(&[context.metadata_string(place).into()]);
        let added = module.add_global_metadata(METADATA, &node);
        added.map_err(|cause| Error::Unsupported(cause.to_string()))
    })
}

pub(crate) fn recorded_in(module: &Module<'_>) -> Vec<String> {
    let nodes = module.get_global_metadata(METADATA).into_iter();
    let values = nodes.flat_map(|node| node.get_node_values().unwrap_or_default());
    let strings = values.filter(|value| value.is_metadata_value()).filter_map(|value| {
        Some(String::from_utf8_lossy(value.into_metadata_value().get_string_value()?).into_owned())
    });
    strings.collect()
}
