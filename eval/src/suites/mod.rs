//! One file for each collection of tests.

pub mod csmith;
pub mod cxx_threads;
pub mod detection;
pub mod differential;
pub mod drd;
pub mod fixing;
pub mod ifrit;
pub mod labelled;
pub mod litmus;
pub mod lockstep;
pub mod machine_code;
pub mod open_posix;
pub mod openmp;
pub mod oracle;
pub mod reproduce;
pub mod torture;
pub mod tsan;

use std::path::PathBuf;

use crate::harness::sources;

/// Several suites come from this tarball, which is slow to unpack.
fn llvm_tests() -> anyhow::Result<PathBuf> {
    let parts = [
        "compiler-rt/test/tsan",
        "compiler-rt/test/sanitizer_common/*.h",
        "libcxx/test/std/atomics",
        "libcxx/test/std/thread",
        "libcxx/test/support",
        "openmp/runtime/test",
        "openmp/tools/archer/tests",
    ];
    sources::upstream("llvm-toolchain-19", &parts)
}
