//! `scripts/install-packages`, on machines that are made of mocks. Its `sudo` only takes notes.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::{Finished, Scratch, project_path};

const INSTALLED: &str = "echo install ok installed";
const ALL_BUT_LLVM: &str = "case $4 in *-22*) exit 1 ;; esac; echo install ok installed";

/// With nothing on the `PATH` but these tools. Also returns what it would have done as root.
fn install(tools: &[(&str, &str)]) -> (Finished, String) {
    let scratch = Scratch::new();
    let bare = [
        ("id", "echo 1000"),
        ("sudo", r#"[ "$1" = tee ] && read -r _; echo "$*" >>done"#),
        ("dpkg-query", "exit 1"),
        ("apt-cache", "exit 100"),
    ];
    for (name, script) in bare.iter().chain(tools) {
        scratch.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    scratch.write("done", "");
    let mut script = Command::new(project_path("scripts/install-packages"));
    let finished =
        scratch.run(script.args(["gdb", "libclang-rt-22-dev"]).env("PATH", scratch.path("")));
    (finished, scratch.read("done"))
}

#[test]
fn llvm_comes_from_apt_if_apt_has_it() {
    let (finished, done) = install(&[("apt-cache", "echo Version: 22"), ("micromamba", "")]);
    assert_eq!(finished.status, 0, "{}", finished.stderr);
    for package in [" build-essential", " gdb", " llvm-22-dev", " libclang-rt-22-dev"] {
        assert!(done.contains(package), "{done}");
    }
    assert!(!done.contains("micromamba"), "{done}");
}

#[test]
fn llvm_comes_from_conda_forge_if_apt_lacks_it() {
    let (finished, done) = install(&[("micromamba", "")]);
    assert_eq!(finished.status, 0, "{}", finished.stderr);
    let from_apt = done.lines().find(|line| line.contains("apt-get install")).unwrap();
    assert!(from_apt.ends_with(" gdb libclang-dev") && !from_apt.contains("22"), "{from_apt}");
    assert!(done.contains("--override-channels --channel conda-forge llvmdev=22"), "{done}");
    assert!(done.contains("\nldconfig\n") && done.ends_with("/llvm-config-22\n"), "{done}");
}

#[test]
fn with_no_source_of_llvm_it_says_what_to_do_and_installs_nothing() {
    let (finished, done) = install(&[]);
    assert_eq!((finished.status, done.as_str()), (1, "apt-get update -qq\n"));
    assert!(finished.stderr.contains("Put micromamba on the PATH"), "{}", finished.stderr);
}

#[test]
fn a_second_run_does_nothing_wherever_llvm_came_from() {
    for installed in [INSTALLED, ALL_BUT_LLVM] {
        let (finished, done) =
            install(&[("dpkg-query", installed), ("llvm-config-22", ""), ("clang-22", "")]);
        assert_eq!((finished.status, done.as_str()), (0, ""), "{}", finished.stderr);
    }
}
