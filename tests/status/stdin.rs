//! What is piped to forebode is used or named, and is left alone if the program does not read it.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use super::{incomplete, program};
use crate::common::{Finished, Scratch, two_threads, verdicts};

const READS_LINES: &str = "char line[99]; while (fgets(line, 99, stdin)) use_after_free();";

fn with_stdin(scratch: &Scratch, line: &str, stdin: impl Into<Stdio>) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_forebode"));
    command.args(line.split(' ')).args(["program.c", "--format=json"]);
    scratch.run_reading(&mut command, stdin.into())
}

#[test]
fn a_file_or_a_pipe_becomes_the_input_and_the_evidence_has_it() {
    let scratch = program(READS_LINES);
    scratch.write("lines", "one\n");
    let file = || std::fs::File::open(scratch.path("lines")).unwrap();
    let report = with_stdin(&scratch, "check", file()).json();
    assert_eq!(verdicts(&report), ["spec-violated"]);
    let failing = report["races"][0]["evidence"]["failing"].as_str().unwrap();
    assert_eq!(scratch.forebode(&format!("replay {failing}")).status, 0);

    for command in ["detect", "explore"] {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"one\n").unwrap();
        drop(writer);
        assert_eq!(with_stdin(&scratch, command, pipe).status, 1, "{command}");
    }
    incomplete(&with_stdin(&scratch, "check", Stdio::null()), &["input was empty", "--stdin"]);
    incomplete(&with_stdin(&scratch, "check --stdin /dev/null", file()), &["no second thread"]);
}

#[test]
fn an_open_pipe_is_neither_awaited_nor_drained_for_a_program_that_does_not_read_it() {
    let (mut pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"the next job").unwrap();
    let finished = with_stdin(&two_threads("", "", "", ""), "check", pipe.try_clone().unwrap());
    drop(writer);
    let mut left = String::new();
    pipe.read_to_string(&mut left).unwrap();
    assert_eq!((finished.status, left.as_str()), (0, "the next job"));
}

#[test]
fn a_pipe_that_the_program_reads_and_does_not_get_is_named() {
    let (pipe, _writer) = std::io::pipe().unwrap();
    let always = two_threads("", "getchar()", "", "");
    let report = incomplete(&with_stdin(&always, "check", pipe), &["piped", "--stdin"]);
    assert_eq!(report["run"]["refused"][0]["kind"], "stdin");

    let rarely =
        two_threads("atomic_int last;", "last = 1", "last = 2", "if (last == 1) getchar()");
    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"one\n").unwrap();
    drop(writer);
    incomplete(&with_stdin(&rarely, "check", pipe), &["piped", "--stdin"]);
}

#[test]
fn a_file_can_be_sought_in_measured_and_mapped_and_a_pipe_cannot() {
    let scratch = Scratch::with_program(
        r#"
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/stat.h>
        int main(void) {
            struct stat status;
            fstat(0, &status);
            int first = getchar(), sought = fseek(stdin, -2, SEEK_END), later = getchar();
            char *all = mmap(0, 4, PROT_READ, MAP_PRIVATE, 0, 0);
            printf("%d %ld %c %d %c %ld %c %c", S_ISREG(status.st_mode), status.st_size, first, sought,
                later, ftell(stdin), all == MAP_FAILED ? '-' : all[3], fgetc(fopen("/dev/stdin", "r")));
            putchar(getc(freopen(NULL, "rb", stdin)));
        }"#,
    );
    scratch.write("data", "abcd");
    let run = |stdin: Stdio| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_forebode"));
        scratch.run_reading(command.args(["run", "program.c"]), stdin).stdout
    };
    assert_eq!(run(std::fs::File::open(scratch.path("data")).unwrap().into()), "1 4 a 0 c 3 d aa");
    assert_eq!(scratch.forebode("run program.c --stdin data").stdout, "1 4 a 0 c 3 d aa");
    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"abcd").unwrap();
    drop(writer);
    assert_eq!(run(pipe.into()), "0 0 a -1 b -1 - cd");
}

#[test]
fn a_race_that_moves_within_the_file_is_harmful_and_its_evidence_has_only_what_was_read() {
    let ending = "if (skips) fseek(stdin, -1, SEEK_END); if (getchar() == 'z') abort()";
    let scratch = two_threads("int skips;", "skips = 1", "skips = 0", ending);
    scratch.write("data", "a secret z");
    let report = scratch.check("--stdin data --paths 1");
    assert_eq!(verdicts(&report), ["spec-violated"]);
    let failing = report["races"][0]["evidence"]["failing"].as_str().unwrap();
    let trace: serde_json::Value = serde_json::from_str(&scratch.read(failing)).unwrap();
    assert_eq!(trace["stdin"]["read"], serde_json::json!([[9, 10]]));
    std::fs::remove_file(scratch.path("data")).unwrap();
    assert_eq!(scratch.forebode(&format!("replay {failing}")).status, 0);
}
