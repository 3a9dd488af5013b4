//! What the command says, and how it exits.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::common::{Scratch, list, project_path, text};

/// Set `UPDATE_SNAPSHOTS` to accept what is printed now.
fn assert_snapshot(name: &str, actual: &str) {
    let path = project_path(&format!("tests/snapshots/{name}.txt"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, actual).unwrap();
    }
    assert_eq!(actual, std::fs::read_to_string(path).unwrap(), "\n{actual}");
}

fn assert_refused(scratch: &Scratch, line: &str, message: &str) {
    let run = scratch.forebode(line);
    assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{line}: {}", run.stderr);
    assert!(run.stderr.contains(message), "{line}: no `{message}` in\n{}", run.stderr);
}

#[test]
fn the_text_report() {
    let cases = [
        ("blame/pool_shutdown", ""),
        ("basic/price_loader", ""),
        ("basic/half_close", ""),
        ("paths/filter_reload", "keep"),
    ];
    for (program, arguments) in cases {
        let run = Scratch::with_copy_of(format!("programs/{program}.c"))
            .forebode(&format!("check program.c -- {arguments}"));
        assert_snapshot(program.split_once('/').unwrap().1, &run.stdout);
    }
}

#[test]
fn line_endings_do_not_show() {
    let scratch = Scratch::with_copy_of("programs/basic/half_close.c");
    let (source, expected) =
        (scratch.read("program.c"), scratch.forebode("check program.c").stdout);
    for ending in ["\r\n", "\r"] {
        scratch.write("program.c", source.replace('\n', ending));
        std::fs::remove_dir_all(scratch.path("forebode-out")).unwrap();
        assert_eq!(scratch.forebode("check program.c").stdout, expected);
    }
}

#[test]
fn the_replay_shows_threads_side_by_side() {
    let scratch = Scratch::with_copy_of("programs/basic/flush_request.c");
    let report = scratch.check("");
    let replay =
        scratch.forebode(&format!("replay {}", text(&report["races"][0]["evidence"], "failing")));
    assert_snapshot("replay", &replay.stdout);
}

#[test]
fn exit_statuses() {
    let status = |program: &str, line: &str| {
        Scratch::with_copy_of(format!("programs/{program}.c")).forebode(line).status
    };
    assert_eq!(status("basic/double_buffer", "check program.c"), 0);
    assert_eq!(status("basic/double_buffer", "detect program.c"), 0);
    assert_eq!(status("basic/symbol_hint", "check program.c"), 0);
    assert_eq!(status("basic/symbol_hint", "detect program.c"), 1);
    assert_eq!(status("basic/symbol_hint", "check program.c --fail-on k-witness-harmless"), 1);
    assert_eq!(status("basic/half_close", "check program.c"), 1);
    assert_eq!(status("basic/half_close", "check program.c --fail-on spec-violated"), 0);
    assert_eq!(status("blame/crossed_transfers", "check program.c --fail-on spec-violated"), 1);
}

#[test]
fn bad_input_gets_one_message() {
    let scratch = Scratch::with_program("int helper(void) { return 0; }");
    scratch.write("broken.c", "int main(void) { return missing; }");
    scratch.write("notes.bc", "just some text");
    scratch.write("empty.bc", "");
    scratch.write("broken.ll", "define i32 @main() { ret i64 0 }");
    scratch.write(
        "arm.ll",
        "target triple = \"aarch64-unknown-linux-gnu\"\ndefine i32 @main() { ret i32 0 }",
    );
    scratch.write("main.c", "int main(void) { return 0; }");
    assert_refused(&scratch, "check program.c", "no input defines `main`");
    assert_refused(&scratch, "check broken.c", "undeclared identifier 'missing'");
    assert_refused(&scratch, "check absent.c", "cannot read `absent.c`");
    assert_refused(&scratch, "check notes.bc", "`notes.bc` is not LLVM bitcode");
    assert_refused(&scratch, "run empty.bc", "it is empty");
    assert_refused(&scratch, "detect broken.ll", "`broken.ll` is not LLVM bitcode");
    assert_refused(&scratch, "run arm.ll", "aarch64");
    assert_refused(&scratch, "run main.c --cflag -mx32", "gnux32");
    scratch.clang("-c -emit-llvm -g main.c -o whole.bc");
    scratch.write("cut.bc", &std::fs::read(scratch.path("whole.bc")).unwrap()[..1000]);
    assert_refused(&scratch, "run cut.bc", "`cut.bc` is damaged: its bitcode is cut off");
    assert_refused(&scratch, "detect main.c --trace main.c", "would be lost");
    assert_refused(&scratch, "run main.c main.c", "cannot link `main.c`");
    assert_refused(&scratch, "check main.c --stdin absent", "cannot read `absent`");
    assert_refused(&scratch, "check main.c --env NAME", "K=V");
    assert_refused(&scratch, "check main.c --memory-model arm", "arm");
    assert_refused(&scratch, "replay main.c", "not a usable trace");
}

#[test]
fn damaged_bitcode_never_crashes_the_command() {
    let scratch = Scratch::with_copy_of("programs/basic/route_lookup.c");
    scratch.clang("-c -emit-llvm -g program.c -o program.bc");
    let original = std::fs::read(scratch.path("program.bc")).unwrap();
    let mut refused = 0;
    for at in (8..original.len()).step_by(original.len() / 40) {
        let mut damaged = original.clone();
        damaged[at] ^= 1 << (at % 8);
        scratch.write("damaged.bc", damaged);
        let run = scratch.forebode("run damaged.bc --max-instructions 1000000");
        assert_ne!(run.status, -1, "killed by a signal, for byte {at}");
        refused += usize::from(run.status == 2 && run.stderr.contains("damaged.bc"));
    }
    assert!(refused > 5);
}

#[test]
fn what_is_not_modelled_is_named_when_it_is_reached() {
    let scratch = Scratch::with_program(
        "int launch(void); int x;
         void *other(void *_) { x = 1; return 0; }
         int main(int argc, char **argv) {
             pthread_t t; pthread_create(&t, 0, other, 0); x = 2; pthread_join(t, 0);
             return argc > 1 ? launch() : 0;
         }",
    );
    assert_eq!(scratch.forebode("run program.c").status, 0);
    let run = scratch.forebode("run program.c -- go");
    assert_eq!(run.status, 3);
    assert!(
        run.stderr.contains("`launch` is not modelled; give a source that defines it as another input (in `main` at program.c:14)"),
        "{}",
        run.stderr
    );

    let checked = scratch.forebode("check program.c --format json -- go");
    assert_eq!((checked.status, &checked.json()["complete"]), (3, &false.into()));
    assert!(text(&checked.json()["races"][0], "reason").contains("`launch`"));
}

#[test]
fn several_inputs_are_linked_and_flags_reach_the_compiler() {
    let scratch =
        Scratch::with_program("int other(void); int main(void) { return other() + EXTRA; }");
    scratch.write("other.ll", "\u{feff}define i32 @other() {\r\n  ret i32 40\r\n}\r\n");
    assert_eq!(
        scratch.forebode("run program.c other.ll -DEXTRA=2 -O2 --std c11 --cflag=-Wall").status,
        42
    );
}

#[test]
fn what_only_the_vectoriser_emits() {
    let scratch = Scratch::new();
    scratch.write(
        "vectors.ll",
        "@table = global [4 x i32] [i32 1, i32 10, i32 20, i32 30]
         define i32 @main() {
           %lane = call i32 @llvm.experimental.cttz.elts.i32.v4i1(<4 x i1> <i1 0, i1 1, i1 0, i1 1>, i1 0)
           %entry = extractelement <2 x ptr> getelementptr (i32, ptr @table, <2 x i64> <i64 1, i64 3>), i32 %lane
           %value = load i32, ptr %entry
           ret i32 %value
         }",
    );
    assert_eq!(scratch.forebode("run vectors.ll").status, 30);
}

#[test]
fn variables_have_their_source_names() {
    let scratch = Scratch::with_program(
        "struct node { int weight; }; struct queue { long size; struct node *head; struct node slots[4]; };
         struct { int pad; struct node inner; } settings;
         void *touch(void *argument) {
             struct queue *queue = argument;
             int i = 2;
             queue->size = 1;
             queue->head->weight = 1;
             queue->slots[i].weight = 1;
             settings.inner.weight = 1;
             return 0;
         }
         int main(void) {
             struct queue *queue = calloc(1, sizeof *queue);
             queue->head = malloc(sizeof *queue->head);
             pthread_t t; pthread_create(&t, 0, touch, queue); touch(queue); return pthread_join(t, 0);
         }",
    );
    let report = scratch.check("");
    let names: Vec<&str> =
        list(&report, "races").iter().map(|race| text(race, "variable")).collect();
    assert_eq!(
        names,
        ["queue->head->weight", "queue->size", "queue->slots[i].weight", "settings.inner.weight"]
    );
}

#[test]
fn run_waits_for_a_pipe_only_if_the_program_reads_it() {
    let scratch = Scratch::with_program(
        "int main(int argc, char **argv) { puts(\"asking\"); usleep(1); printf(\"got \"); putchar(argc > 1 ? getchar() : '-'); }",
    );
    let start = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_forebode"));
        command.arg("run").arg(scratch.path("program.c")).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let mut ignoring = start(&[]);
    let _still_open = ignoring.stdin.take();
    assert_eq!(ignoring.wait_with_output().unwrap().stdout, b"asking\ngot -");

    let mut reading = start(&["--", "read"]);
    reading.stdin.take().unwrap().write_all(b"xyz").unwrap();
    assert_eq!(reading.wait_with_output().unwrap().stdout, b"asking\ngot x");
}

#[test]
fn doctor_finds_the_toolchain() {
    let run = Scratch::new().forebode("doctor");
    assert_eq!(run.status, 0, "{}", run.stdout);
    assert!(
        ["LLVM: 2", "Z3: ", "clang version"].iter().all(|part| run.stdout.contains(part)),
        "{}",
        run.stdout
    );
}

#[test]
fn debug_information_cannot_name_a_file_that_may_not_be_read() {
    let (outside, scratch) = (Scratch::new(), Scratch::new());
    let (secret, honest) = (outside.path("secret.txt"), outside.path("honest.c"));
    outside.write("secret.txt", "the password");
    outside.write("honest.c", "int main(void) { return *(volatile int *)0; } // as compiled");
    scratch.write("liar.c", format!("#line 1 {secret:?}\n{}", outside.read("honest.c")));
    assert!(!scratch.forebode("check liar.c").stdout.contains("the password"));
    let allowed = scratch.forebode(&format!("check liar.c --allow-read {}", secret.display()));
    assert!(allowed.stdout.contains("the password"), "{}", allowed.stdout);

    scratch.clang(&format!("-c -emit-llvm -g {} -o honest.bc", honest.display()));
    assert!(scratch.forebode("check honest.bc").stdout.contains("as compiled"));
}
