//! Where the host keeps its libraries, and which of them the model stands for.

pub(super) const HOST_FOLDERS: [&str; 8] = [
    "/usr/local/lib/x86_64-linux-gnu",
    "/usr/local/lib",
    "/usr/local/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/lib64",
    "/usr/lib",
];

/// What the model stands for. Rebuilding these is no remedy.
pub(super) const RUNTIME: [&str; 9] = [
    "libc.so.6",
    "libm.so.6",
    "libstdc++.so.6",
    "libgcc_s.so.1",
    "libatomic.so.1",
    "libpthread.so.0",
    "libdl.so.2",
    "librt.so.1",
    "ld-linux-x86-64.so.2",
];

/// These work on what the model stands for, and it has its own.
const NEVER_TRANSLATED: [&str; 9] = [
    "libomp.",
    "libomp5.",
    "libiomp5.",
    "libgomp.",
    "libtsan.",
    "libasan.",
    "libubsan.",
    "liblsan.",
    "libclang_rt.",
];

pub(super) fn is_runtime(soname: &str) -> bool {
    RUNTIME.contains(&soname)
}

pub(super) fn is_never_translated(file_name: &str) -> bool {
    NEVER_TRANSLATED.iter().any(|own| file_name.starts_with(own))
}
