//! Joins the modules' tables into one, from names to handlers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::guest::GUEST_SOURCES;
use crate::table::Function;
use crate::{
    annotations, backtrace, environ, files, format, fortify, heap, kernel, loader, math, network,
    process, signals, stdio, strerror, system, text, threads, time, unwind,
};

const SUBSYSTEMS: &[&[&[Function]]] = &[
    &[environ::FUNCTIONS, strerror::FUNCTIONS, heap::FUNCTIONS, process::FUNCTIONS],
    annotations::FUNCTIONS,
    &[crate::expectations::FUNCTIONS],
    crate::family::FUNCTIONS,
    files::FUNCTIONS,
    &[format::FUNCTIONS, format::DIAGNOSTICS, fortify::FUNCTIONS],
    crate::guest::FUNCTIONS,
    &[kernel::FUNCTIONS, loader::FUNCTIONS, backtrace::FUNCTIONS],
    math::FUNCTIONS,
    network::FUNCTIONS,
    signals::FUNCTIONS,
    stdio::FUNCTIONS,
    system::FUNCTIONS,
    text::FUNCTIONS,
    threads::FUNCTIONS,
    time::FUNCTIONS,
    unwind::FUNCTIONS,
];

/// Whether the model has a function or variable of this name.
pub fn is_modelled(name: &str) -> bool {
    find(name).is_some()
        || process::VARIABLES.iter().any(|variable| variable.0 == name)
        || process::TABLES.iter().any(|table| table.0 == name)
        || GUEST_SOURCES.iter().any(|source| source.defines.contains(&name))
}

/// Whether it is modelled, and more than a way to end the run as unsupported.
pub fn is_supported(name: &str) -> bool {
    is_modelled(name) && !loader::UNSUPPORTED.contains(&name)
}

/// Whether two calls of these functions can corrupt the library's state if they overlap. Here each
/// is one action, so that never shows.
pub fn can_interleave(first: &str, second: &str) -> bool {
    let takes_no_lock =
        |name: &str| name.ends_with("_unlocked") || matches!(name, "__overflow" | "__uflow");
    let is_on_stream = |name: &str| name != "fclose";
    (takes_no_lock(first) || takes_no_lock(second)) && is_on_stream(first) && is_on_stream(second)
}

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Function>> = LazyLock::new(|| entries().collect());
    BY_NAME.get(name).copied()
}

/// By its place among the [`entries`].
pub(crate) fn nth(index: usize) -> &'static Function {
    static ALL: LazyLock<Vec<&Function>> = LazyLock::new(|| entries().map(|e| e.1).collect());
    ALL[index]
}

pub(crate) fn entries() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let functions = SUBSYSTEMS.iter().copied().flatten().copied().flatten();
    functions.flat_map(|function| function.names().map(move |name| (name, function)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_has_two_handlers() {
        let mut seen = std::collections::BTreeSet::new();
        for (name, _) in entries() {
            assert!(!name.is_empty() && seen.insert(name), "`{name}`");
        }
    }

    #[test]
    fn functions_variables_and_guest_code_count_as_modelled() {
        for name in [forebode_engine::Program::THREAD_START, "open64", "stderr", "qsort", "optind"]
        {
            assert!(is_modelled(name), "`{name}`");
        }
        assert!(!is_modelled("ptrace"));
    }
}
