//! Tells the program's own code from that of its language's standard library, much of which is
//! templates and generics that are compiled with the program.

use std::path::Path;

use forebode_engine::program::demangle;
use forebode_translate::names;

use super::symbols::as_function;
use crate::library::LIBRARY_ATTRIBUTE;
use crate::llvm::{Opcode, Value};

const LIBRARY_ROOTS: [&str; 5] = ["/usr/include", "/usr/lib", "/usr/bin", "/rustc", "/rust/deps"];
/// Toolchains can be installed anywhere.
const LIBRARY_FOLDERS: [&str; 3] = ["/include/c++/", "/lib/clang/", "/lib/rustlib/src/"];
/// A test framework is often built with the project. What it does belongs to the test's own line.
const TEST_FRAMEWORKS: [&str; 10] = [
    "/googletest/src/",
    "/googlemock/src/",
    "/include/gtest/",
    "/include/gmock/",
    "/gmock-gtest-all.cc",
    "/gtest-all.cc",
    "/src/catch2/",
    "/catch.hpp",
    "/catch_amalgamated.",
    "/doctest.h",
];
const LIBRARY_NAMES: [&str; 12] = [
    "testing::internal::",
    "testing::Test::",
    "testing::TestInfo::",
    "testing::TestSuite::",
    "testing::UnitTest::",
    "std::",
    "__gnu_cxx::",
    "__clang_",
    "core::",
    "alloc::",
    "__rust",
    "rust_eh_personality",
];

pub(crate) fn is_library_file(path: &str, directory: &str) -> bool {
    let whole = Path::new(directory).join(path);
    LIBRARY_ROOTS.iter().any(|root| whole.starts_with(root))
        || LIBRARY_FOLDERS
            .iter()
            .chain(&TEST_FRAMEWORKS)
            .any(|own| whole.to_string_lossy().contains(own))
}

/// `has_own_lines` is `None` if the function has no debug information. One that has even a single
/// line of the program inlined is the program's.
pub(super) fn is_library_function(function: Value, has_own_lines: Option<bool>) -> bool {
    let has_library_name = || {
        let name = demangle(names::shown(&function.name()));
        LIBRARY_NAMES.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix))
    };
    function.has_function_attribute(LIBRARY_ATTRIBUTE)
        || function.has_function_attribute(names::LIBRARY)
        || has_own_lines.map_or_else(|| has_library_name() || starts_rust(function), |own| !own)
}

/// The C `main` that rustc makes only hands over to std.
fn starts_rust(function: Value) -> bool {
    let calls = function.blocks().flat_map(|block| block.instructions());
    let mut callees = (calls.filter(|call| call.opcode() == Opcode::LLVMCall))
        .filter_map(|call| as_function(call.callee()));
    function.name() == "main"
        && callees.any(|callee| demangle(&callee.name()).starts_with("std::rt::lang_start"))
}
