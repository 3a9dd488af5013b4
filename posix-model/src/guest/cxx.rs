//! The C++ runtime: what libstdc++'s headers leave to the library.

/// A path below `guest/cxx`, and the text.
type File = (&'static str, &'static str);

/// Files that are compiled as one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CxxUnit {
    /// For messages, and for the cache of compiled units.
    pub name: &'static str,
    /// As for `-std`.
    pub standard: &'static str,
    /// The sources in order, and the headers of ours that they include.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! files {
    ($($path:literal),*) => {
        &[$(($path, include_str!(concat!("../../guest/cxx/", $path)))),*]
    };
}

const fn unit(name: &'static str, files: &'static [File]) -> CxxUnit {
    CxxUnit { name, standard: "gnu++17", files }
}

/// Each uses only those before it. A program waits for all up to the last that it needs to be
/// compiled, so the common ones come first.
pub const CXX_UNITS: &[CxxUnit] = &[
    unit(
        "language",
        files![
            "runtime.h",
            "futex.h",
            "language/allocation.cpp",
            "language/type_info.cpp",
            "language/exceptions.cpp",
            "language/failures.cpp",
            "language/statics.cpp"
        ],
    ),
    unit(
        "library",
        files![
            "library/string.cpp",
            "library/errors.cpp",
            "library/system_error.cpp",
            "library/tree.cpp",
            "library/list.cpp",
            "library/hashing.cpp"
        ],
    ),
    unit(
        "threads",
        files!["futex.h", "threads/thread.cpp", "threads/waiting.cpp", "threads/ownership.cpp"],
    ),
    unit(
        "output",
        files![
            "runtime.h",
            "streams.h",
            "streams/specialising.h",
            "streams/locale.cpp",
            "streams/characters.cpp",
            "streams/ios.cpp",
            "streams/number_output.cpp",
            "streams/output.cpp",
            "streams/standard.cpp"
        ],
    ),
    unit(
        "input",
        files!["runtime.h", "streams.h", "streams/number_input.cpp", "streams/input.cpp"],
    ),
    unit("string-streams", files!["streams/strings.cpp", "streams/manipulators.cpp"]),
    CxxUnit { standard: "gnu++20", ..unit("string-streams-20", files!["streams/strings.cpp"]) },
    unit("file-streams", files!["runtime.h", "streams.h", "streams/files.cpp"]),
    unit(
        "text",
        files!["runtime.h", "streams.h", "text/collation.cpp", "text/time.cpp", "text/complex.cpp"],
    ),
    unit(
        "utilities",
        files![
            "runtime.h",
            "utilities/wide_string.cpp",
            "utilities/random.cpp",
            "utilities/memory_resource.cpp",
            "utilities/charconv.cpp"
        ],
    ),
    unit(
        "filesystem",
        files![
            "filesystem/errors.h",
            "filesystem/path.cpp",
            "filesystem/errors.cpp",
            "filesystem/queries.cpp",
            "filesystem/changes.cpp",
            "filesystem/copying.cpp",
            "filesystem/iterators.cpp"
        ],
    ),
    unit("conversions", files!["runtime.h", "streams.h", "wide/conversions.cpp"]),
    unit(
        "wide-streams",
        files![
            "runtime.h",
            "streams.h",
            "wide/specialising.h",
            "wide/facets.cpp",
            "wide/streams.cpp"
        ],
    ),
    unit("wide-buffers", files!["wide/strings.cpp", "wide/files.cpp"]),
    CxxUnit { standard: "gnu++20", ..unit("wide-buffers-20", files!["wide/strings.cpp"]) },
    CxxUnit { standard: "gnu++98", ..unit("cxx98", files!["utilities/cxx98.cpp"]) },
];
