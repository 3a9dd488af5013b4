//! Bad commands, and an editor's client.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use super::{Debuggee, FOREBODE, pool_shutdown};
use crate::common::project_path;

#[test]
fn bad_commands_and_bad_evidence_get_clear_errors() {
    let debuggee = pool_shutdown();
    debuggee.expect(&format!(
        "frobnicate => error: `frobnicate` is not known; `help` lists the commands
         reverse => error: say which is meant: reverse-continue, reverse-step, reverse-next, reverse-finish
         b other.c:3 => error: the program has no source file `other.c`
         b 4000 => error: no code that `main` can reach is at line 4000 or later
         b printf => error: `printf` is no function of the program's own that `main` can reach
         step many => error: `many` is not a number that fits here
         frame 7 => error: thread 0 has no frame 7
         watch 3 => error: that is no variable, field or element
         delete 9 => error: there is no breakpoint 9
         list 900 => error: `program.c` has no lines from 895 to 904
         p (1 => error: a `)` is missing
         p 1 / 0 => error: division by zero
         p '' => error: `''` is not expected here
         p {}1 => error: the expression is too long
         p jobs_done@0xffffffffffffffff => cannot access memory…
         b worker if absent
         c => The condition of breakpoint 1 cannot be tested: no symbol `absent` can be seen from here",
        "(".repeat(100_000)
    ));
    let with_returns = debuggee.pipe("\u{feff}p 1\r\np 2\rquit\np 3\n").stdout;
    assert!(with_returns.ends_with("$1 = 1\n$2 = 2\n"), "{with_returns}");

    let Debuggee { scratch, trace, .. } = &debuggee;
    scratch.write(trace, scratch.read(trace).replace("null-dereference", "deadlock"));
    let refused = debuggee.pipe("continue\n");
    assert_eq!(refused.status, 2);
    assert!(refused.stdout.contains("the trace cannot be followed"), "{}", refused.stdout);

    scratch.write("noise", "Content-Length: 99999999999999\r\n\r\n{");
    let noise = File::open(scratch.path("noise")).unwrap();
    let served = Command::new(FOREBODE).args(["debug", "--dap"]).stdin(noise).output().unwrap();
    assert_eq!(served.status.code(), Some(2));
    assert_eq!(String::from_utf8_lossy(&served.stderr), "error: a message is cut short\n");
}

#[test]
fn an_editors_client_goes_through_a_session() {
    let (own, installed) = (
        project_path("tests/debugging/editor"),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor"),
    );
    let lock = |folder: &Path| std::fs::read(folder.join("package-lock.json")).ok();
    if lock(&own) != lock(&installed) || !installed.join("node_modules/.package-lock.json").exists()
    {
        std::fs::create_dir_all(&installed).unwrap();
        for name in ["package.json", "package-lock.json"] {
            std::fs::copy(own.join(name), installed.join(name)).unwrap();
        }
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit"]).current_dir(&installed);
        let output = npm.output().expect("this test needs npm");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let Debuggee { scratch, trace, .. } = pool_shutdown();
    let mut node = Command::new("node");
    node.arg(own.join("session.js")).args([FOREBODE, &trace]).arg(scratch.path("program.c"));
    let finished = scratch.run(node.env("NODE_PATH", installed.join("node_modules")));
    assert_eq!(finished.stdout, "the session went as expected\n", "{}", finished.stderr);
}
