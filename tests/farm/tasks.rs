//! Tasks that are split, spread, killed or over their limits.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{DIFFERS, farm_of, findings, racy, run, target};
use crate::common::{Scratch, list, text};

const PROGRAMS: [&str; 4] =
    ["blame/pool_shutdown", "paper/fig14a_double_free", "paper/fig14d_busy_wait", "paper/rw"];

fn forebode() -> Command {
    Command::new(env!("CARGO_BIN_EXE_forebode"))
}

fn without_stats(mut night: Value) -> Value {
    night["stats"].take();
    night
}

#[test]
fn a_run_that_is_killed_at_random_moments_ends_as_an_undisturbed_one() {
    let (undisturbed, started) = (farm_of(&PROGRAMS, ""), Instant::now());
    let expected = without_stats(run(&undisturbed).json());
    let (whole, mut random, mut kills) = (started.elapsed(), 0x9e37_79b9_u32, 0);
    while kills < 24 {
        let scratch = farm_of(&PROGRAMS, "");
        for attempt in 1.. {
            let mut command = forebode();
            command.args(["farm", "run", "farm.toml"]).current_dir(scratch.path(""));
            command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).stderr(Stdio::null());
            let mut farm = command
                .stdout(std::fs::File::create(scratch.path("night.json")).unwrap())
                .spawn()
                .unwrap();
            random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            // Later attempts get longer, so that the kills reach every stage and the test ends.
            let share = f64::from(random) / f64::from(u32::MAX) * f64::from(attempt) / 5.0;
            let deadline = Instant::now() + whole.mul_f64(share);
            // The merge is too brief to be hit by chance, so its output is a moment too.
            let has_printed = || attempt % 2 == 0 && !scratch.read("night.json").is_empty();
            while Instant::now() < deadline && !has_printed() && farm.try_wait().unwrap().is_none()
            {
                std::thread::sleep(Duration::from_micros(200));
            }
            farm.kill().unwrap();
            let has_ended = farm.wait().unwrap().code().is_some();
            kills += usize::from(!has_ended);
            // Closing the night is the last thing that a run does. After that, another is another night.
            if has_ended || !scratch.read("night.json").is_empty() && is_closed(&scratch) {
                break;
            }
        }
        let night = scratch.forebode("farm status --format json").json();
        assert_eq!(without_stats(night.clone()), expected);
        let trace = text(&night["findings"][0]["evidence"], "failing");
        assert_eq!(scratch.forebode(&format!("replay {trace}")).status, 0);
    }
}

fn is_closed(scratch: &Scratch) -> bool {
    let database = rusqlite::Connection::open(scratch.path("forebode-farm.db")).unwrap();
    database.query_row("SELECT is_closed FROM nights", [], |row| row.get(0)).unwrap_or(false)
}

#[test]
fn shards_and_a_merge_give_the_night_of_one_run() {
    let expected = without_stats(run(&farm_of(&PROGRAMS, "")).json());
    let scratch = farm_of(&PROGRAMS, "");
    let shard = |shard: &str| {
        assert_eq!(scratch.forebode(&format!("farm run farm.toml --shard {shard}")).status, 0)
    };
    ["2/3", "1/3", "3/3", "2/3"].into_iter().for_each(shard);
    assert!(!scratch.path("forebode-farm.db").exists());
    assert_eq!(without_stats(scratch.forebode("farm merge farm.toml").json()), expected);
    let again = scratch.forebode("farm merge farm.toml");
    assert!(again.status == 2 && again.stderr.contains("nothing to merge"), "{}", again.stderr);

    // Neither a missing shard nor one with other settings passes for a result, or fixes anything.
    ["2/3", "3/3"].into_iter().for_each(shard);
    scratch.write("farm.toml", scratch.read("farm.toml").replace("wait.c']", "wait.c']\nseed = 2"));
    let night = scratch.forebode("farm merge farm.toml").json();
    let statuses: Vec<_> =
        list(&night, "targets").iter().map(|target| text(target, "status")).collect();
    assert_eq!(statuses, ["error", "ok", "error", "error"]);
    let diff = scratch.forebode("farm diff --format json");
    assert!(diff.status == 3 && list(&diff.json(), "findings").is_empty(), "{}", diff.stdout);
}

#[test]
fn the_parts_of_a_target_add_up_to_the_whole() {
    // A lost update has a pair that takes its verdict from a race of another part.
    let programs = [
        "blame/pool_shutdown",
        "blame/mirrored_version",
        "paper/fig14a_double_free",
        "basic/thread_tallies",
    ];
    let lost_update = racy(DIFFERS).replace("x = (long)value", "x++");
    for settings in ["", "no_enumeration = true"] {
        let [whole, split] = ["", "\nparts = 3"].map(|parts| {
            let scratch = farm_of(&programs, &format!("{settings}{parts}"));
            scratch.write("thread_tallies.c", &lost_update);
            run(&scratch)
        });
        let all = |night: Value| list(&night, "targets").iter().map(findings).collect::<Vec<_>>();
        assert_eq!(all(split.json()), all(whole.json()), "{settings}");
        assert!(split.stdout.contains("depends_on"));
        let has_one = |line: &str| line.contains("pool_shutdown (") && line.contains(": 1 race ");
        assert!(split.stderr.lines().any(has_one), "{}", split.stderr);
    }
}

#[test]
fn a_target_that_hangs_crashes_or_grows_costs_only_its_own_result() {
    let scratch = farm_of(&["paper/fig14c_printed_value"], "");
    // The loader's parent is the target's `check`.
    let compiler = format!(
        "#!/bin/sh\ncase \"$*\" in\n\
         *hangs.c|*grows.c) exec sleep 600 ;;\n\
         *crashes.c) kill -ABRT $(cut -d ' ' -f 4 /proc/$PPID/stat) ;;\n\
         esac\nexec '{}' \"$@\"",
        forebode_frontend::Compiler::find().unwrap().path().display()
    );
    scratch.write("compiler", compiler);
    std::fs::set_permissions(scratch.path("compiler"), PermissionsExt::from_mode(0o755)).unwrap();
    let cases = [
        ("hangs", "time_limit = '1s'", "time_limit of 1s"),
        ("grows", "memory_limit = '1MB'", "memory_limit"),
        ("crashes", "", "crashed"),
    ];
    for (name, limit, _) in cases {
        scratch.write(&format!("{name}.c"), super::CLEAN);
        let target = format!("[[target]]\nname = '{name}'\ninputs = '{name}.c'\n{limit}\n");
        scratch.write("farm.toml", scratch.read("farm.toml") + &target);
    }
    let night = scratch
        .run(
            forebode()
                .args(["farm", "run", "farm.toml"])
                .env("FOREBODE_CLANG", scratch.path("compiler")),
        )
        .json();
    for (name, _, message) in cases {
        assert!(text(target(&night, name), "error").contains(message), "{}", target(&night, name));
    }
    assert_eq!(target(&night, "fig14c_printed_value")["races"][0]["verdict"], "output-differs");
}
