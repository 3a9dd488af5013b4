//! What `farm submit` tells Slurm, whose commands are scripts here.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::farm_of;

/// The calls of a Slurm that takes the array on the cluster `far`, and refuses the merge job.
fn calls_when_the_merge_is_refused() -> Vec<String> {
    let scratch = farm_of(&["paper/rw"], "");
    let script = r#"#!/bin/sh
        echo "${0##*/} $*" >>"${0%/*}/calls"
        case ${0##*/} in sbatch) seen=$SBATCH_WAIT$SBATCH_ARRAY_INX ;; *) seen=$SCANCEL_STATE ;; esac
        [ -z "$seen" ] || echo "inherited $seen" >>"${0%/*}/calls"
        case "$*" in *--array=*) echo '7;far' ;; *) exit 1 ;; esac"#;
    for name in ["sbatch", "scancel"] {
        scratch.write(name, script);
        let permissions = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(scratch.path(name), permissions).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_forebode"));
    command.args(["farm", "submit", "farm.toml", "--sbatch=--clusters=near,far"]);
    command.envs([("SBATCH_WAIT", "1"), ("SBATCH_ARRAY_INX", "1-2"), ("SCANCEL_STATE", "RUNNING")]);
    let finished = scratch.run(command.env("PATH", scratch.path("")));
    assert!(finished.stderr.contains("`sbatch` failed"), "{}", finished.stderr);
    scratch.read("calls").lines().map(str::to_owned).collect()
}

#[test]
fn a_night_stays_on_the_cluster_that_took_its_array() {
    let calls = calls_when_the_merge_is_refused();
    assert!(calls[1].starts_with("sbatch --clusters=near,far --clusters=far "), "{calls:?}");
    assert!(calls[1].contains(" --dependency=afterany:7 "), "{calls:?}");
    assert_eq!(calls[2], "scancel --clusters=far 7");
}

#[test]
fn defaults_that_would_break_a_night_do_not_reach_slurm() {
    let calls = calls_when_the_merge_is_refused();
    assert!(!calls.iter().any(|call| call.starts_with("inherited")), "{calls:?}");
}
