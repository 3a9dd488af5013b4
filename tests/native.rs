//! `run` must do what the native build does, at every level of optimisation.

use crate::common::{Scratch, sources_in};

fn compare_folder(folder: &str, level: &str) {
    for source in sources_in(folder) {
        let (ours, theirs) = (Scratch::with_copy_of(&source), Scratch::with_copy_of(&source));
        theirs.clang(&format!("{level} -w program.c -o program -lm -latomic -pthread"));
        let native = theirs.execute(theirs.path("program"), "");
        let interpreted = ours.forebode(&format!("run {level} program.c"));

        let name = format!("{} at {level}", source.display());
        assert!(!native.stdout.is_empty(), "{name} prints nothing");
        assert_eq!(interpreted.status, native.status, "{name}: {}", interpreted.stderr);
        for (ours, theirs) in interpreted.stdout.lines().zip(native.stdout.lines()) {
            assert_eq!(ours, theirs, "{name}");
        }
        assert_eq!(interpreted.stdout, native.stdout, "{name}");
    }
}

#[test]
fn the_language_unoptimised() {
    compare_folder("tests/semantics", "-O0");
}

#[test]
fn the_language_optimised() {
    compare_folder("tests/semantics", "-O1");
    compare_folder("tests/semantics", "-O2");
}

#[test]
fn the_library_unoptimised() {
    compare_folder("tests/libc", "-O0");
}

#[test]
fn the_library_optimised() {
    compare_folder("tests/libc", "-O2");
}

#[test]
fn rust_and_its_library() {
    for level in ["0", "2"] {
        let [ours, theirs] = [(); 2].map(|()| Scratch::with_copy_of("tests/rust/library.rs"));
        let built =
            theirs.execute("rustc", &format!("--edition 2021 -Copt-level={level} program.rs"));
        assert_eq!(built.status, 0, "{}", built.stderr);
        let native = theirs.execute(theirs.path("program"), "one two");
        let interpreted = ours.forebode(&format!("run -O{level} program.rs -- one two"));
        assert_eq!(interpreted.stdout, native.stdout, "{}", interpreted.stderr);
        assert_eq!((interpreted.status, native.status), (3, 3));
    }
}
