//! `forebode test` and `cargo forebode test`, on a small project for each build system and framework.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::common::{Finished, Scratch, list, text};

/// A test program: `racy` loses an update in some schedules, `locked` never does, `alone` starts no
/// thread, and `fails` exits with the status in `STATUS`, if it finds the file `marker`.
const COUNTER: &str = r#"#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int count, is_locked;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *add(void *unused) {
    if (is_locked) pthread_mutex_lock(&lock);
    count++;
    if (is_locked) pthread_mutex_unlock(&lock);
    return 0;
}
int main(int argc, char **argv) {
    if (!strcmp(argv[1], "alone")) return 0;
    is_locked = !!strncmp(argv[1], "racy", 4);
    pthread_t other;
    pthread_create(&other, 0, add, 0), add(0), pthread_join(other, 0);
    if (!strcmp(argv[1], "fails")) return access("marker", F_OK) ? 0 : atoi(getenv("STATUS"));
    return count != 2;
}
"#;

fn project(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, contents) in files {
        std::fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
        scratch.write(name, contents);
    }
    scratch
}

/// For each test, what its report comes to.
fn results(finished: &Finished) -> BTreeMap<String, &'static str> {
    let result = |test: &Value| {
        let is_harmful = |race: &Value| race["verdict"] == "spec-violated";
        match text(test, "status") {
            "no-threads" => "no threads",
            _ if list(test, "races").iter().any(is_harmful) => "race",
            _ if !list(test, "failures").is_empty() => "failure",
            _ if test["complete"] == true => "clean",
            _ => panic!("{test}"),
        }
    };
    let json = finished.json();
    list(&json, "targets")
        .iter()
        .map(|test| (text(test, "name").to_owned(), result(test)))
        .collect()
}

fn assert_results(finished: &Finished, status: i32, expected: &[(&str, &'static str)]) {
    let expected = BTreeMap::from_iter(expected.iter().map(|own| (own.0.to_owned(), own.1)));
    assert_eq!((finished.status, results(finished)), (status, expected), "{}", finished.stderr);
}

const FOUR_TESTS: [(&str, &str); 4] =
    [("alone", "no threads"), ("fails", "clean"), ("locked", "clean"), ("racy", "race")];

fn cmake_project() -> Scratch {
    let lists = "cmake_minimum_required(VERSION 3.20)
        project(counter C)
        enable_testing()
        add_executable(counter counter.c)
        foreach(name alone fails locked racy)
            add_test(NAME ${name} COMMAND counter ${name} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/data)
        endforeach()
        set_tests_properties(fails PROPERTIES WILL_FAIL TRUE ENVIRONMENT STATUS=3)";
    project(&[("CMakeLists.txt", lists), ("counter.c", COUNTER), ("data/marker", "")])
}

#[test]
fn the_tests_of_cmake_keep_their_settings_and_are_reported_in_every_form() {
    let scratch = cmake_project();
    let first = scratch.forebode("test . --format json");
    assert_results(&first, 1, &FOUR_TESTS);
    assert!(first.stderr.contains("alone: without threads"), "{}", first.stderr);

    let again = scratch.forebode("test .");
    assert_eq!(again.stderr.matches("unchanged").count(), 4, "{}", again.stderr);
    assert!(
        again.stdout.contains("4 tests: 1 failed, 2 passed, 1 without threads"),
        "{}",
        again.stdout
    );
    let junit = scratch.forebode("test . --format junit").stdout;
    assert_eq!((junit.matches("<testcase").count(), junit.matches("<failure").count()), (4, 1));
    let sarif = scratch.forebode("test . --format sarif").json();
    assert!(sarif["runs"][0]["results"][0].to_string().contains("counter.c"), "{sarif}");
    assert!(scratch.forebode("test . --format html").stdout.contains("counter.c"));

    assert_eq!(scratch.forebode("test . --filter ^lock").status, 0);
    assert_eq!(scratch.forebode("test . --filter alone").status, 3);
    assert_eq!(scratch.forebode("test . --filter nothing").status, 2);
    scratch.write("baseline.json", &first.stdout);
    assert_eq!(scratch.forebode("test . --baseline baseline.json").status, 0);
    scratch.write("known.supp", "race:count\n");
    assert_eq!(scratch.forebode("test . --suppressions known.supp").status, 0);
}

#[test]
fn a_test_of_cmake_can_fail_by_what_it_prints() {
    let lists = r#"cmake_minimum_required(VERSION 3.20)
        project(printer C)
        enable_testing()
        add_executable(printer printer.c)
        foreach(name forbidden lacking printed)
            add_test(NAME ${name} COMMAND printer)
        endforeach()
        set_tests_properties(forbidden PROPERTIES FAIL_REGULAR_EXPRESSION "no;a{1}.b")
        set_tests_properties(lacking PROPERTIES PASS_REGULAR_EXPRESSION "c\\+")
        set_tests_properties(printed PROPERTIES PASS_REGULAR_EXPRESSION "no;^a")"#;
    let printer = r#"int puts(const char *); int main(void) { puts("a{1}\nb c"); }"#;
    let scratch = project(&[("CMakeLists.txt", lists), ("printer.c", printer)]);
    let expected = [("forbidden", "failure"), ("lacking", "failure"), ("printed", "no threads")];
    assert_results(&scratch.forebode("test . --format json"), 1, &expected);
}

#[test]
fn tests_that_fail_only_by_their_status_are_different_findings() {
    let source = "#include <pthread.h>
        _Atomic int flag;
        void *set(void *_) { flag = 1; return 0; }
        int main(void) { pthread_t other; pthread_create(&other, 0, set, 0); return flag; }";
    let list_of_tests = "cmake_minimum_required(VERSION 3.20)\nproject(two C)\nenable_testing()
        add_executable(runner runner.c)
        add_test(NAME first COMMAND runner first)\nadd_test(NAME second COMMAND runner second)";
    let scratch = project(&[("runner.c", source), ("CMakeLists.txt", list_of_tests)]);
    assert_eq!(list(&scratch.forebode("test --format json").json(), "findings").len(), 2);
}

#[test]
fn a_test_that_fails_by_its_status_is_quoted() {
    for stream in ["stdout", "stderr"] {
        let ending =
            format!(r#"return count != 2 && fprintf({stream}, "ran\ncount is %d\n\n", count);"#);
        let source =
            format!("#include <stdio.h>\n{}", COUNTER.replace("return count != 2;", &ending));
        let report = project(&[("counter.c", &source)])
            .forebode("check counter.c --expect-status 0 -- racy");
        assert!(
            report.stdout.contains("status 1 after it prints `count is 1`"),
            "{}",
            report.stdout
        );
    }
}

#[test]
fn the_tests_of_meson_keep_their_settings() {
    let build = "project('counter', 'c')
counter = executable('counter', 'counter.c', dependencies: dependency('threads'))
foreach name : ['alone', 'fails', 'locked', 'racy']
  test(name, counter, args: name, env: ['STATUS=3'], should_fail: name == 'fails',
       workdir: meson.current_source_dir() / 'data')
endforeach";
    let scratch = project(&[("meson.build", build), ("counter.c", COUNTER), ("data/marker", "")]);
    assert_results(&scratch.forebode("test . --format json"), 1, &FOUR_TESTS);
}

/// `serve` answers on a socket until it is killed, `ask` needs that, `parent` talks to a `helper` that
/// it starts, `create` needs its file to be new, and `own` looks for its own executable.
const COMPANY: &str = r#"#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sockaddr_un name = {AF_UNIX, "socket"};
    int own = strchr("sa", *argv[1]) ? socket(AF_UNIX, SOCK_STREAM, 0) : -1, ends[2], status;
    char byte = 0, path[4096] = "";
    switch (*argv[1]) {
    case 's':
        unlink("socket"), bind(own, (void *)&name, sizeof name), listen(own, 1);
        for (;;) write(accept(own, 0, 0), "x", 1);
    case 'a':
        for (int tries = 0; connect(own, (void *)&name, sizeof name); usleep(10000))
            if (++tries == 3000) return 1;
        return read(own, &byte, 1) != 1;
    case 'p':
        pipe(ends), write(ends[1], "x", 1);
        if (!fork()) dup2(ends[0], 0), execl(argv[0], argv[0], "helper", NULL);
        return wait(&status) < 0 || status;
    case 'h':
        return read(0, &byte, 1) != 1;
    case 'c':
        return open("made", O_CREAT | O_EXCL, 0600) < 0;
    default:
        return readlink("/proc/self/exe", path, sizeof path) < 0 || access(path, F_OK);
    }
}
"#;

#[test]
fn a_test_of_a_command_finds_its_servers_its_helpers_and_its_files_as_they_were() {
    let makefile = "check:
\tmkdir bin && $(CC) -w company.c -o bin/company
\t(sleep 0.1; exec bin/company serve) & bin/company ask; kill $$!
\tbin/company parent && bin/company create && bin/company own
";
    let scratch = project(&[("company.c", COMPANY), ("Makefile", makefile)]);
    let command = format!("make check CC='{} cc'", env!("CARGO_BIN_EXE_forebode"));
    let words = ["test", "--command", &command, "--format", "json"];
    let finished = scratch.run(Command::new(env!("CARGO_BIN_EXE_forebode")).args(words));
    let report = finished.json();
    let names = Vec::from_iter(list(&report, "targets").iter().map(|own| text(own, "name")));
    assert_eq!(names, ["company ask", "company parent", "company create", "company own"]);
    assert_eq!(finished.status, 0, "{report:#}");
}

#[test]
fn a_command_is_watched_for_the_programs_that_it_starts() {
    let scratch = project(&[
        ("Makefile", "check:\n\t-./counter racy1\n\t-./counter racy2\n\t./counter locked\n"),
        ("counter.c", COUNTER),
    ]);
    assert_eq!(scratch.forebode("cc -g counter.c -o counter").status, 0);
    let test = |format| {
        let words = ["test", "--command", "make check", "--format", format];
        scratch.run(Command::new(env!("CARGO_BIN_EXE_forebode")).args(words))
    };
    let expected =
        [("counter locked", "clean"), ("counter racy1", "race"), ("counter racy2", "race")];
    assert_results(&test("json"), 1, &expected);
    assert!(test("text").stdout.contains("in counter racy1, counter racy2"));
}

#[test]
fn a_threaded_test_is_no_runner_for_starting_a_helper() {
    let source = r#"#include <pthread.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int count;
        void *add(void *_) { count++; return 0; }
        int main(int argc, char **argv) {
            pthread_t other;
            if (argc > 1) return 0;
            if (!fork()) execl(argv[0], argv[0], "helper", NULL);
            wait(0), pthread_create(&other, 0, add, 0), add(0), pthread_join(other, 0);
            return count > 2;
        }"#;
    let scratch = project(&[("Makefile", "check:\n\t./starter\n"), ("starter.c", source)]);
    assert_eq!(scratch.forebode("cc -g starter.c -o starter").status, 0);
    let words = ["test", "--command", "make check", "--format", "json"];
    let report = scratch.run(Command::new(env!("CARGO_BIN_EXE_forebode")).args(words)).json();
    let [test] = list(&report, "targets") else { panic!("{report:#}") };
    assert_eq!(text(test, "name"), "starter");
    assert!(!list(test, "races").is_empty(), "{report:#}");
}

/// The cases are written with the macros `CASE` and `EXPECT`, which `prelude` defines.
fn assert_is_split(prelude: &str, names: [&str; 3]) {
    let cases = "#include <thread>
        int count;
        CASE(Alone) { EXPECT(count == 0); }
        CASE(Racy) {
            std::thread other([] { count++; });
            count++, other.join();
            EXPECT(count == 2);
        }
        CASE(Wrong) { std::thread([] { count++; }).join(); EXPECT(count == 2); }";
    let scratch = project(&[("cases.cpp", &format!("{prelude}\n#line 1\n{cases}"))]);
    let finished = scratch.forebode("test cases.cpp -O0 --format json");
    let expected = [(names[0], "no threads"), (names[1], "race"), (names[2], "failure")];
    assert_results(&finished, 1, &expected);
    let json = finished.json();
    let racy = list(&json, "targets").iter().find(|test| test["name"] == names[1]).unwrap();
    assert_eq!(racy["races"][0]["violation"]["stack"][0]["line"], 7, "{racy}");
}

#[test]
fn googletest_is_split_into_cases_that_fail_at_their_expectations() {
    let prelude = "#include <gtest/gtest.h>\n#define CASE(name) TEST(Suite, name)\n#define EXPECT EXPECT_TRUE";
    assert_is_split(prelude, ["cases/Suite.Alone", "cases/Suite.Racy", "cases/Suite.Wrong"]);
}

#[test]
fn catch2_is_split_likewise() {
    let prelude = "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>
        #define CASE(name) TEST_CASE(#name \", too\")\n#define EXPECT CHECK";
    assert_is_split(prelude, ["cases/Alone, too", "cases/Racy, too", "cases/Wrong, too"]);
}

#[test]
fn doctest_is_split_likewise() {
    let prelude = "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>
        #define CASE(name) TEST_CASE(#name \", too\")\n#define EXPECT CHECK";
    assert_is_split(prelude, ["cases/Alone, too", "cases/Racy, too", "cases/Wrong, too"]);
}

#[test]
fn cargo_builds_a_package_with_its_features_and_its_c_in_a_folder_of_its_own() {
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let line = format!("$CC -g -fPIC -c add.c -o {out}/add.o && ar rs {out}/libadd.a {out}/add.o");
        assert!(std::process::Command::new("sh").args(["-c", &line]).status().unwrap().success());
        println!("cargo:rustc-link-search={out}\ncargo:rustc-link-lib=static=add");
    }"#;
    let library = r#"unsafe extern "C" { pub safe fn add() -> i32; }
        #[test] fn alone() { assert_eq!(add(), 1) }
        #[test] #[should_panic] fn panics() { std::thread::spawn(|| panic!()).join().unwrap() }"#;
    let integration = r#"#[test] #[cfg(feature = "threads")] fn racy() {
        let other = std::thread::spawn(|| tally::add());
        assert_eq!(tally::add() + other.join().unwrap(), 3);
    }"#;
    let scratch = project(&[
        (
            "Cargo.toml",
            "[package]\nname = 'tally'\nedition = '2024'\n[features]\nthreads = []\n[workspace]",
        ),
        ("build.rs", script),
        ("add.c", "static int count; int add(void) { return ++count; }"),
        ("src/lib.rs", library),
        ("tests/both.rs", integration),
    ]);
    let mut cargo = Command::new(env!("CARGO_BIN_EXE_cargo-forebode"));
    cargo.args("forebode test --features threads --format json".split(' '));
    let expected =
        [("tally/alone", "no threads"), ("tally/both/racy", "race"), ("tally/panics", "clean")];
    assert_results(&scratch.run(cargo.env_remove("CARGO_TARGET_DIR")), 1, &expected);
    assert!(!scratch.path("target/debug").exists());
}

#[test]
fn a_test_that_fails_only_if_a_thread_is_starved_says_so() {
    let scratch = Scratch::with_program(
        "atomic_int is_done;
         void *work(void *_) { is_done = 1; return 0; }
         int main(void) {
             pthread_t other;
             pthread_create(&other, 0, work, 0), usleep(100000);
             assert(is_done);
         }",
    );
    let finished = scratch.forebode("test program.c");
    assert!(finished.status == 1 && finished.stdout.contains("starved"), "{}", finished.stdout);
}

/// CMake 3.28 and later make this call for each C++20 source.
#[test]
fn the_scanner_of_modules_takes_a_compiler_of_two_words() {
    let scratch =
        project(&[("unit.cpp", "#include <forebode.h>\n#include <cstddef>\nimport other;")]);
    let forebode = env!("CARGO_BIN_EXE_forebode");
    let line = format!("-format=p1689 -- {forebode} c++ -std=gnu++20 -x c++ unit.cpp -c -o unit.o");
    let scanned = scratch.execute(env!("CARGO_BIN_EXE_clang-scan-deps-22"), &line).json();
    assert_eq!(scanned["rules"][0]["requires"][0]["logical-name"], "other");
}

#[test]
fn a_bug_is_described_once_unless_all_races_are_asked_for() {
    let scratch = project(&[("counter.c", COUNTER)]);
    let described = |flags: &str| {
        let finished = scratch.forebode(&format!("test counter.c {flags} -- racy"));
        finished.stdout.matches("error[spec-violated]").count()
    };
    assert_eq!([described(""), described("--all-races")], [1, 2]);
}

#[test]
fn the_debugger_finds_the_other_order_in_the_evidence_of_a_test() {
    let scratch = project(&[("counter.c", COUNTER), ("commands", "race first\nother-order\n")]);
    let report = scratch.forebode("test counter.c --format json -- racy").json();
    let mut debug = Command::new(env!("CARGO_BIN_EXE_forebode"));
    debug.args(["debug", text(&report["findings"][0]["evidence"], "primary")]);
    let commands = std::fs::File::open(scratch.path("commands")).unwrap();
    let session = scratch.run_reading(&mut debug, commands.into());
    assert!(session.stdout.contains("alternate.json"), "{}{}", session.stdout, session.stderr);
}
