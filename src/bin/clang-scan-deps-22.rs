//! Stands in for clang's scanner of C++20 modules, which CMake looks for beside the compiler.
//!
//! The real one is given the compiler's command line, and would take the second word of
//! `forebode c++` for a file. So forebode passes the call on.

use std::process::ExitCode;

#[path = "../sibling.rs"]
mod sibling;

fn main() -> ExitCode {
    let words = ["internal-scan-deps", "--"].map(Into::into).into_iter();
    sibling::become_forebode(words.chain(std::env::args_os().skip(1)))
}
