//! Suppressions hide what they hide from the installed ThreadSanitizer.

use std::process::Command;

use crate::common::{Scratch, list, text};

/// Asks both tools about each line. `executable` is what the sanitizer runs, and has one racing
/// variable. Returns how many of the lines hide it.
fn compare(scratch: &Scratch, executable: &str, inputs: &str, lines: &[&str]) -> usize {
    scratch.write("all.supp", lines.join("\n"));
    let report =
        scratch.forebode(&format!("detect {inputs} --format json --suppressions all.supp"));
    let report = report.json();
    assert!(!list(&report, "races").is_empty(), "{inputs}");
    let unused = list(&report["suppressions"], "unused");
    let hides = |(number, line): &(usize, &&str)| {
        scratch.write("one.supp", line);
        let mut command = Command::new(scratch.path(executable));
        let log = scratch.run(command.env("TSAN_OPTIONS", "suppressions=one.supp")).stderr;
        let is_hidden = !log.contains("ThreadSanitizer");
        let is_used = !unused.contains(&format!("all.supp:{number}: {line}").into());
        assert_eq!(is_used, is_hidden, "`{line}` for {inputs}:\n{log}");
        is_hidden
    };
    (1..).zip(lines).filter(hides).count()
}

#[test]
fn a_line_hides_what_it_hides_from_the_sanitizer() {
    let scratch = Scratch::with_copy_of("tests/triage/names.cpp");
    let cases: [(&str, usize, &[&str]); 5] = [
        (
            "MEMBER",
            8,
            &[
                "race:app::Stats::bump(int)",
                "race:app::Stats::bump",
                "race:^app::stats$",
                "race:$_0",
                "race:bump(long)",
                "race:^bump",
                "race:^stats",
                "race_top:Stats::bump",
                "race_top:work",
                "race_top:app::stats",
                "race:work()$ and more",
                "race:/program.cpp$",
                "race:libstdc++",
                "race:__invoke_impl",
                "race:start_worker",
                "race:pthread_create",
                "race: bump",
            ],
        ),
        ("HEAP", 1, &["race:make_block", "race:operator new", "race:app::block", "race:bump"]),
        (
            "TEMPLATE",
            3,
            &[
                "race:^int* app::set<int>(int*, std::vector<int, std::allocator<int>> const&)$",
                "race:app::(anonymous namespace)::hidden",
                "race:work()::*::operator()",
                "race:work()::$_0",
            ],
        ),
        ("LIBRARY", 2, &["race_top:work", "race_top:std::", "race:std::vector*::assign"]),
        ("LOCAL", 1, &["race:^local$", "race:main"]),
    ];
    for (case, hidden, lines) in cases {
        scratch.clang(&format!(
            "--driver-mode=g++ program.cpp -D{case} -g -fsanitize=thread -o sanitized"
        ));
        assert_eq!(
            compare(&scratch, "sanitized", &format!("program.cpp -D{case}"), lines),
            hidden,
            "{case}"
        );
    }
}

#[test]
fn a_shared_library_goes_by_its_name() {
    let scratch = Scratch::with_program(
        "void note(void); void *work(void *_) { note(); return 0; }
         int main() { pthread_t t; pthread_create(&t, 0, work, 0); usleep(20000); note(); pthread_join(t, 0); }",
    );
    let library = "char text[64]; volatile int size = 64; void note(void) { __builtin_memset(text, 1, size); }";
    scratch.write("log.c", library);
    for line in [
        "cc log.c -fsanitize=thread -shared -fPIC -o libnotes.so",
        "cc program.c -fsanitize=thread -L. -lnotes -Wl,-rpath,$ORIGIN -o server",
    ] {
        assert_eq!(scratch.forebode(line).status, 0);
    }
    let lines = [
        "race:libnotes.so",
        "race:libother.so",
        "race:/server$",
        "race_top:memset",
        "race_top:note",
    ];
    assert_eq!(compare(&scratch, "server", "server", &lines), 3);
    for (line, status) in [("called_from_lib:libnotes.so", 0), ("called_from_lib:libother.so", 1)] {
        scratch.write("one.supp", line);
        assert_eq!(scratch.forebode("detect server --suppressions one.supp").status, status);
    }
}

#[test]
fn files_saved_as_utf_16_read_as_the_clean_ones() {
    let scratch = Scratch::with_copy_of(super::POOL);
    let save = |name, text: &str| {
        scratch.write(name, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    };
    let report = scratch.check("");
    save("old.json", &format!("\u{feff}{report:#}"));
    save("known", "\u{feff}race:jobs_done\r\n");
    let again = scratch.check("--baseline old.json --suppressions known");
    let id = super::id_of(&report, "jobs_done");
    assert_eq!(text(&again["baseline"], &id), "unchanged");
    assert_eq!(text(&again["suppressions"]["hidden"], &id), "known:1: race:jobs_done");
    save("farm.toml", "\u{feff}target = [{name = 'é', inputs = 'program.c'}]");
    let night = scratch.forebode("farm run farm.toml --format json").json();
    assert_eq!(night["findings"][0]["targets"][0]["name"], "é");

    for flag in ["check program.c --baseline", "check program.c --suppressions", "farm run"] {
        save("unmarked", "# No byte order mark\nrace:jobs_done");
        let refused = scratch.forebode(&format!("{flag} unmarked"));
        assert!(refused.status == 2 && refused.stderr.contains("as UTF-8"), "{}", refused.stderr);
    }
}
