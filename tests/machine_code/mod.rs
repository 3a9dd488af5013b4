//! Code that has no bitcode, and is translated: executables, objects and libraries from gcc.

mod forms;
mod processor;

use crate::builds::{assert_runs_as_native, assert_stops, build};
use crate::common::{Scratch, list, project_path, text, two_threads, verdicts};

fn with_programs() -> Scratch {
    let scratch = Scratch::new();
    for entry in project_path("tests/machine_code/programs").read_dir().unwrap().map(Result::unwrap)
    {
        std::fs::copy(entry.path(), scratch.path("").join(entry.file_name())).unwrap();
    }
    scratch
}

#[test]
fn calls_cross_in_both_directions() {
    let scratch = with_programs();
    let script = "
        gcc -O2 -fPIC -shared -s crossing_library.c -o libcrossing.so
        gcc -O2 -fPIC -mtls-dialect=gnu2 -shared crossing_library.c -o libdescribed.so
        gcc -O0 -c crossing_library.c -o plain.o
        gcc -O2 -c -fPIC -fstack-clash-protection -fstack-protector-all crossing_library.c -o hardened.o
        ar rc libcrossing.a hardened.o
        gcc -O2 -c crossing.c
        gcc -O2 -s crossing.o plain.o -lm -o stripped
        gcc -O2 crossing.c -L. -lcrossing -lm -Wl,-rpath,'$ORIGIN' -o dynamic
        gcc -O2 -fno-pie -no-pie -s crossing.c crossing_library.c -lm -o fixed
        gcc -O0 -fno-pie -no-pie crossing.c -L. -lcrossing -lm -Wl,-rpath,'$ORIGIN' -o fixed_dynamic
        $CC crossing.c libcrossing.a -lm -o mixed";
    build(&scratch, script);
    for inputs in [
        "crossing.c libcrossing.so",
        "crossing.c libdescribed.so",
        "crossing.c plain.o",
        "crossing.c libcrossing.a",
        "crossing.o plain.o",
        "stripped",
        "dynamic",
        "fixed",
        "fixed_dynamic",
        "mixed",
    ] {
        assert_runs_as_native(&scratch, inputs, "dynamic");
    }
}

#[test]
fn exceptions_pass_through_translated_frames() {
    let scratch = with_programs();
    let script = "
        g++ -O2 -fPIC -shared -s throwing_library.cpp -o libthrowing.so
        g++ -O0 -c throwing_library.cpp
        g++ -O2 throwing.cpp throwing_library.o -o whole
        g++ -O2 -fno-pie -no-pie throwing.cpp throwing_library.cpp -o fixed";
    build(&scratch, script);
    for inputs in
        ["whole", "fixed", "throwing.cpp libthrowing.so", "throwing.cpp throwing_library.o"]
    {
        assert_runs_as_native(&scratch, inputs, "whole");
    }
}

#[test]
fn a_function_may_allow_no_exception_in_the_old_way() {
    let scratch = Scratch::new();
    scratch.write(
        "old.cpp",
        r#"#include <cstdio>
        void greet() throw() { std::printf("hello"); }
        int main() { greet(); }"#,
    );
    build(&scratch, "g++ -std=c++03 old.cpp -o old");
    assert_runs_as_native(&scratch, "old", "old");
}

#[test]
fn a_library_that_nothing_refers_to_is_still_constructed() {
    let scratch = Scratch::with_program(r#"int main(void) { puts("main"); }"#);
    scratch.write(
        "unasked.c",
        r#"int puts(const char *); __attribute__((constructor)) static void begin(void) { puts("library"); }"#,
    );
    build(&scratch, "gcc -O2 -fPIC -shared -s unasked.c -o libunasked.so");
    assert_eq!(scratch.forebode("run program.c libunasked.so").stdout, "library\nmain\n");
}

#[test]
fn a_librarys_own_synchronisation_is_no_race() {
    let scratch = with_programs();
    for level in ["-O0", "-O2"] {
        build(&scratch, &format!("gcc {level} -fPIC -shared locking_library.c -o liblocking.so"));
        let run = scratch.forebode("check locking.c liblocking.so --format json");
        assert_eq!((run.status, verdicts(&run.json())), (0, vec![]), "{level}: {}", run.stdout);
        let run = scratch.forebode("check locking.c liblocking.so -DRESETTING --format json");
        assert!(
            run.status == 1 && verdicts(&run.json()).contains(&"output-differs"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn atomics_that_are_plain_moves_are_no_races() {
    let scratch = with_programs();
    for flags in ["-O2 -s", "-O0 -g"] {
        build(&scratch, &format!("gcc {flags} -fPIC -shared handover_library.c -o libhandover.so"));
        let check = |publish: &str| {
            scratch.forebode(&format!(
                "check handover.c libhandover.so -DPUBLISH={publish} --format json"
            ))
        };
        let (sound, early) = (check("publish"), check("publish_early"));
        assert_eq!(
            (sound.status, verdicts(&sound.json())),
            (0, vec![]),
            "{flags}: {}",
            sound.stdout
        );
        assert_eq!((early.status, verdicts(&early.json())[0]), (1, "output-differs"), "{flags}");
    }
}

#[test]
fn a_load_that_may_be_plain_is_blamed_for_its_harm() {
    let take = |id| format!("__sync_fetch_and_add(&next, 1); {id} = next");
    let scratch = two_threads(
        "int next, x, y;",
        &take("x"),
        &take("y"),
        r#"puts(x == y ? "same" : "unique")"#,
    );
    build(&scratch, "gcc -O2 -s program.c -o program");
    let report = scratch.forebode("check program --format json").json();
    let race = &list(&report, "races")[0];
    assert_eq!(text(race, "verdict"), "output-differs");
    assert!(list(race, "accesses").iter().any(|own| own["may_be_atomic"] == true), "{race}");
}

#[test]
fn inlined_atomics_are_known_by_their_lines() {
    let scratch = Scratch::new();
    let program = r#"#include <future>
        int main() {
            std::promise<int> answer;
            auto later = answer.get_future();
            std::thread other([&] { answer.set_value(0); });
            int result = later.get();
            return other.join(), result;
        }"#;
    scratch.write("program.cpp", program);
    build(&scratch, "g++ -O2 -g program.cpp -o program");
    let run = scratch.forebode("detect program --format json");
    assert_eq!((run.status, list(&run.json(), "races").len()), (0, 0), "{}", run.stdout);
}

#[test]
fn what_a_compare_exchange_expects_is_plain() {
    let scratch = Scratch::new();
    let program = r#"#include <atomic>
        #include <cstdio>
        #include <thread>
        std::atomic<int> word{1};
        int expected;
        int main() {
            std::thread other([] { word.compare_exchange_strong(expected, 2); });
            std::printf("%d", word.compare_exchange_strong(expected, 3));
            other.join();
        }"#;
    scratch.write("program.cpp", program);
    build(&scratch, "g++ -O2 -g program.cpp -o program");
    assert_eq!(scratch.forebode("check program").status, 1);
}

#[test]
fn a_log_of_helgrind_can_name_a_library_without_lines() {
    let scratch = with_programs();
    let script = "gcc -O2 -fPIC -shared locking_library.c -o liblocking.so
        gcc -g -DCARELESS locking.c -L. -llocking -Wl,-rpath,'$ORIGIN' -o program";
    build(&scratch, script);
    let stack = "==1==    at 0x10: add_carelessly (in /a/liblocking.so)\n==1==    by 0x20: work (locking.c:15)\n";
    let log = format!(
        "==1== Helgrind, a thread error detector\n==1== Possible data race during read of size 8 at 0x40 by thread #1\n\
        {stack}==1== \n==1== This conflicts with a previous write of size 8 by thread #2\n{stack}==1== \n"
    );
    scratch.write("helgrind.log", log);
    let run = scratch.forebode("triage --report helgrind.log program");
    assert!(run.status == 1 && run.stdout.contains("1 reproduced"), "{}", run.stdout);
}

#[test]
fn assembly_of_every_kind_runs() {
    let scratch = with_programs();
    build(&scratch, "$CLANG assembly.c assembly_file.S -o native; gcc -c assembly_file.S");
    for inputs in ["assembly.c assembly_file.S", "assembly.c assembly_file.o -O2"] {
        assert_runs_as_native(&scratch, inputs, "native");
    }
}

#[test]
fn translated_assembly_races_at_its_own_line() {
    let shift = r#"__asm__("shlq $1, %0" : "+m"(mask))"#;
    let scratch = two_threads("long mask = 1;", shift, shift, "assert(mask == 4)");
    let report = scratch.check("");
    let race = &list(&report, "races")[0];
    assert_eq!((text(race, "verdict"), text(race, "variable")), ("spec-violated", "mask"));
    assert_eq!(text(&race["accesses"][0]["stack"][0], "file"), "program.c");
}

#[test]
fn plug_ins_without_bitcode_can_be_opened() {
    let scratch = Scratch::with_program(
        r#"#include <dlfcn.h>
        int main(void) {
            for (const char **name = (const char *[]){"./one.so", "./two.so", 0}; *name; name++) {
                puts(*name);
                void *own = dlopen(*name, RTLD_NOW);
                double (*scaled)(double) = dlsym(own, "scaled");
                printf("%g %d %d\n", scaled(1.5), *(int *)dlsym(own, "factor"), !dlsym(own, "absent"));
            }
        }"#,
    );
    scratch.write(
        "plug.c",
        r#"int puts(const char *), before = 1, factor = FACTOR;
        int get(void) { return factor; }
        double scaled(double by) { return by * get(); }
        __attribute__((constructor)) static void begin(void) { puts("opened"); }"#,
    );
    let script = "gcc -O1 -fPIC -shared -DFACTOR=2 plug.c -o one.so
        gcc -O1 -fPIC -shared -DFACTOR=3 plug.c -o two.so; gcc program.c -o program";
    build(&scratch, script);
    for inputs in ["program.c", "program"] {
        assert_runs_as_native(&scratch, inputs, "program");
    }
}

#[test]
fn a_race_in_a_library_is_named_and_replays_without_it() {
    let scratch = with_programs();
    for (flags, variable, file, line) in [
        ("-g", "liblocking.total", "locking_library.c", 17),
        ("", "liblocking.total", "locking.c", 15),
        ("-s", "liblocking.0x", "locking.c", 15),
    ] {
        build(
            &scratch,
            &format!("gcc -O2 {flags} -fPIC -shared locking_library.c -o liblocking.so"),
        );
        let report =
            scratch.forebode("check locking.c liblocking.so -DCARELESS --format json").json();
        let race = &list(&report, "races")[0];
        let frame = &race["accesses"][0]["stack"][0];
        assert!(
            text(race, "verdict") == "output-differs"
                && text(race, "variable").starts_with(variable),
            "{race}"
        );
        assert_eq!((text(frame, "file"), &frame["line"]), (file, &line.into()), "{flags}");

        std::fs::remove_file(scratch.path("liblocking.so")).unwrap();
        let replay = |order| {
            scratch.forebode(&format!("replay forebode-out/{}/{order}.json", text(race, "id")))
        };
        let (primary, alternate) = (replay("primary"), replay("alternate"));
        assert_eq!((primary.status, alternate.status), (0, 0), "{}", primary.stderr);
        assert_ne!(primary.stdout, alternate.stdout);
    }
}

#[test]
fn a_heap_error_in_machine_code_is_a_violation() {
    let scratch = Scratch::with_program(
        "int main(int count, char **) { volatile char *block = malloc(4); return block[3 + count]; }",
    );
    build(&scratch, "gcc -O2 -g -std=gnu2x program.c -o program");
    let run = scratch.forebode("run program");
    assert!(
        run.status != 0 && run.stderr.contains("4-byte block allocated at program.c"),
        "{}",
        run.stderr
    );
}

#[test]
fn harmful_races_are_found_in_an_executable() {
    for (name, flags) in
        [("host_label", ""), ("ring_cursor", "-fno-pie -no-pie"), ("texture_release", "")]
    {
        let scratch = Scratch::with_copy_of(format!("programs/basic/{name}.c"));
        build(&scratch, &format!("gcc -g {flags} program.c -o program"));
        let run = scratch.forebode("check program --format json");
        assert!(
            run.status == 1 && verdicts(&run.json()).contains(&"spec-violated"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_log_of_helgrind_and_its_executable_are_enough_for_triage() {
    let scratch = Scratch::new();
    for name in ["till.c", "till.helgrind.log"] {
        std::fs::copy(project_path("tests/triage").join(name), scratch.path(name)).unwrap();
    }
    build(&scratch, "gcc -g till.c -o till");
    let run = scratch.forebode("triage --report till.helgrind.log till");
    assert!(run.stdout.contains("6 distinct: 6 reproduced"), "{}", run.stdout);
}

#[test]
fn shared_pointers_and_local_statics_have_no_race() {
    let scratch = Scratch::new();
    let program = r#"#include <cstdio>
        #include <memory>
        #include <thread>
        static int &once() { static int number = std::puts("made"); return number; }
        int main() {
            auto shared = std::make_shared<int>(0);
            std::thread other([shared] { std::printf("%d", *shared * once()); });
            int result = *shared * once();
            shared.reset(), other.join();
            return result;
        }"#;
    scratch.write("program.cpp", program);
    for level in ["-O0", "-O2"] {
        build(&scratch, &format!("g++ {level} -g program.cpp -o program"));
        let run = scratch.forebode("detect program --format json");
        assert_eq!((run.status, list(&run.json(), "races").len()), (0, 0), "{}", run.stdout);
    }
}

#[test]
fn what_is_not_translated_stops_only_the_run_that_reaches_it() {
    let scratch = Scratch::with_program(
        r#"int main(int count, char **words) {
            if (count == 2) __asm__ volatile("vzeroall");
            if (count == 3) __asm__ volatile("lea 1f(%%rip), %%rax; push %%rax; ret; 1:" ::: "rax");
            return 0;
        }"#,
    );
    build(&scratch, "gcc -O1 program.c -o program;  gcc -static-pie program.c -o static");
    assert_eq!(scratch.forebode("run program").status, 0);
    assert_stops(&scratch, "run program -- 1", 3, "the instruction `vzeroall`, at program+0x");
    assert_stops(&scratch, "run program -- 1 2", 3, "the instruction `ret`, at program+0x");
    assert_stops(&scratch, "check program -- 1", 3, "");

    assert_stops(&scratch, "run static", 2, "it is linked statically");
    assert_stops(&scratch, "instrument program -o instrumented", 2, "holds no bitcode");
}

#[test]
fn the_systems_zlib_runs_and_has_no_race() {
    let scratch = Scratch::with_copy_of("eval/workloads/libraries/zlib.c");
    build(&scratch, "$CC -O1 program.c -lz -o program");
    assert_runs_as_native(&scratch, "program", "program");
    let report = scratch.forebode("detect program --format json").json();
    assert!(list(&report, "races").is_empty() && list(&report, "problems").is_empty(), "{report}");
}

#[test]
fn a_damaged_executable_gets_a_message() {
    let scratch = with_programs();
    build(&scratch, "gcc -O1 locking.c locking_library.c -o program");
    let original = std::fs::read(scratch.path("program")).unwrap();
    let unwind_tables = original.windows(4).rposition(|bytes| bytes == b"\x01zR\0").unwrap();
    let mut damaged = original.clone();
    damaged[unwind_tables] = 9;
    scratch.write("damaged", damaged);
    assert_stops(&scratch, "run damaged", 2, "`damaged` is damaged: its unwind tables");
    scratch.write("damaged", &original[..original.len() / 2]);
    assert_stops(&scratch, "run damaged", 2, "`damaged` is damaged");
}
