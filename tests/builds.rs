//! Programs from their own builds: `forebode cc`, and inputs that are not C sources.

use crate::common::{Finished, Scratch, list, project_path, text};

/// With the files of a program whose library has a race.
fn tally() -> Scratch {
    let scratch = Scratch::new();
    for entry in project_path("tests/builds/tally").read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), scratch.path("").join(entry.file_name())).unwrap();
    }
    scratch
}

/// Runs a script, in which `$CC` and `$CXX` are ours and `$CLANG` is the plain compiler.
fn shell(scratch: &Scratch, script: &str) -> Finished {
    let ours = env!("CARGO_BIN_EXE_forebode");
    let clang = forebode_frontend::Compiler::find().unwrap();
    let clang = clang.path().display();
    let settings = format!("export CC='{ours} cc' CXX='{ours} c++' CLANG='{clang}'");
    scratch.write("script.sh", format!("set -e\nunset MAKEFLAGS\n{settings}\n{script}"));
    scratch.execute("sh", "script.sh")
}

pub fn build(scratch: &Scratch, script: &str) -> String {
    let built = shell(scratch, script);
    assert_eq!(built.status, 0, "{script}\n{}{}", built.stdout, built.stderr);
    built.stdout
}

pub fn assert_runs_as_native(scratch: &Scratch, inputs: &str, executable: &str) {
    let native = scratch.execute(scratch.path(executable), "");
    let ours = scratch.forebode(&format!("run {inputs}"));
    assert!(!native.stdout.is_empty(), "{executable}: {}", native.stderr);
    assert_eq!(
        (ours.status, ours.stdout),
        (native.status, native.stdout),
        "{inputs}: {}",
        ours.stderr
    );
}

fn assert_finds_the_race(scratch: &Scratch, inputs: &str) {
    let report = scratch.forebode(&format!("detect {inputs} --format json")).json();
    let race = &list(&report, "races")[0];
    let frame = &race["accesses"][0]["stack"][0];
    assert_eq!((text(race, "variable"), &frame["line"]), ("total", &8.into()), "{inputs}");
    assert!(text(frame, "file").ends_with("tally.c"), "{frame}");
}

pub fn assert_stops(scratch: &Scratch, line: &str, status: i32, message: &str) {
    let run = scratch.forebode(line);
    assert_eq!(run.status, status, "{line}: {}", run.stderr);
    assert!(run.stderr.contains(message), "{line}: no `{message}` in\n{}", run.stderr);
}

#[test]
fn make_with_a_static_library() {
    let scratch = tally();
    build(&scratch, "make; ar rcT thin.a unused.o name.o tally.o; $CC -r tally.o name.o -o both.o");
    assert!(scratch.read("main.d").starts_with("main.o: main.c tally.h"));
    for inputs in ["program", "main.o libtally.a", "thin.a main.c", "main.o both.o"] {
        assert_runs_as_native(&scratch, inputs, "program");
        assert_finds_the_race(&scratch, inputs);
    }
    let report = scratch.forebode("check program --format json").json();
    assert_eq!(report["complete"], true);
}

#[test]
fn cmake_with_a_shared_library() {
    let scratch = tally();
    build(&scratch, "cmake -S . -B out -DCMAKE_BUILD_TYPE=Release; cmake --build out");
    assert_runs_as_native(&scratch, "out/program", "out/program");
    assert_finds_the_race(&scratch, "out/program");
    build(&scratch, "mv out/libname.so .");
    assert_stops(&scratch, "run out/program", 2, "needs libname.so");
    assert_finds_the_race(&scratch, "out/program libname.so");
}

#[test]
fn it_behaves_as_the_compiler_does() {
    let scratch = tally();
    scratch.write("arguments", "-c \"tally.c\" -o 'odd $name\".o' -flto -g0 -O3");
    scratch.write("seven.S", "#define N 7\n.globl seven\nseven: mov $N, %eax\nret\n");
    let script = r#"
        for query in --version -dumpmachine '-E tally.c' '-MM main.c' '-S tally.c -o -'; do
            test "$($CC $query)" = "$($CLANG $query)"
        done
        $CC @arguments && mv odd* tally.o
        $CXX -x c++ -c - -o name.o < name.cpp
        $CC -c main.c -save-temps -o /dev/null
        $CC -Werror -c seven.S
        $CC -Werror -flto=thin -fno-integrated-as main.c seven.S tally.o name.o -o program"#;
    build(&scratch, script);
    assert_finds_the_race(&scratch, "program");
    assert_finds_the_race(&scratch, "main.c seven.o tally.o name.o");

    scratch.write("broken.c", "int main(void) { int unused; return missing; }");
    for (script, message) in [
        ("$CC -Wall -c broken.c", "undeclared identifier 'missing'"),
        ("$CC --no-such-flag -c main.c", "--no-such-flag"),
        ("$CC absent.c", "absent.c"),
        ("$CC main.c", "undefined reference to `tally_add'"),
        ("$CC -c main.c -I", "argument to '-I' is missing"),
        ("$CC", "no input files"),
    ] {
        let failed = shell(&scratch, script);
        assert_eq!(
            (failed.status, failed.stderr.matches(message).count() > 0),
            (1, true),
            "{script}: {}",
            failed.stderr
        );
    }
    assert!(!scratch.path("broken.o").exists() && !scratch.path("a.out").exists());
}

#[test]
fn bitcode_that_clang_embeds_by_itself() {
    let scratch = tally();
    let script = "
        $CLANG -g -fembed-bitcode main.c tally.c name.cpp -o program
        $CLANG -g -c -flto main.c unused.c
        $CLANG -g -c -flto=thin tally.c
        $CLANG -g -c -flto -ffat-lto-objects name.cpp
        ar rcS lto.a unused.o tally.o name.o main.o";
    build(&scratch, script);
    for inputs in ["program", "lto.a", "main.o tally.o name.o"] {
        assert_runs_as_native(&scratch, inputs, "program");
        assert_finds_the_race(&scratch, inputs);
    }
}

#[test]
fn symbols_resolve_as_they_do_natively() {
    let scratch = Scratch::with_program(
        "int upper(void), versioned(void), __real_versioned(void), twice(void);
         int overridden(void) { return 1; }
         int own(void) { return 2; }
         int __wrap_versioned(void) { return 100 + __real_versioned(); }
         __attribute__((constructor(101))) static void begin(void) { puts(\"program\"); }
         int main(void) { printf(\"%d %d %d\\n\", upper(), versioned(), twice()); }",
    );
    let library = |name: &str, rest: &str| {
        let announcing = format!(
            "int puts(const char *);
             __attribute__((constructor)) static void begin(void) {{ puts(\"{name}\"); }}
             __attribute__((destructor)) static void end(void) {{ puts(\"end of {name}\"); }}"
        );
        scratch.write(&format!("{name}.c"), announcing + rest);
    };
    library(
        "upper",
        "int lower(void);
         int overridden(void) { return 3; }
         __attribute__((visibility(\"hidden\"))) int own(void) { return 4; }
         int upper(void) { return overridden() + 10 * own() + 100 * lower(); }",
    );
    library(
        "lower",
        "int own(void) { return 5; }
         int lower(void) { return own(); }
         int newer(void) { return 6; }
         __asm__(\".symver newer, versioned@@V2\");",
    );
    scratch.write("versions", "V2 { global: lower; versioned; local: *; };");
    scratch.write("first.c", "int twice(void) { return 7; }");
    scratch.write("second.c", "int twice(void) { return 8; }");
    let script = "
        mkdir lib
        $CC -shared -fPIC lower.c -Wl,--version-script=versions -o lib/liblower.so
        $CC -shared -fPIC upper.c -Llib -llower -o lib/libupper.so
        $CC program.c first.c second.c -Llib -llower -lupper -o program \\
            -Wl,-rpath,'$ORIGIN/lib',-z,muldefs,--wrap=versioned";
    build(&scratch, script);
    assert_runs_as_native(&scratch, "program", "program");
}

#[test]
fn code_without_bitcode_is_translated_or_named() {
    let scratch = tally();
    let script = "
        $CLANG -c -fPIC main.c tally.c name.cpp unused.c
        $CLANG main.o tally.o name.o -o plain
        $CLANG -shared tally.o name.o -o libtally.so.1
        ar rc libtally.a tally.o name.o
        $CC main.c libtally.so.1 -Wl,-rpath,'$ORIGIN' -o dynamic
        $CC main.c libtally.a -o static";
    build(&scratch, script);
    for inputs in ["plain", "dynamic", "static", "main.c libtally.a", "main.o tally.c name.cpp"] {
        assert_runs_as_native(&scratch, inputs, "plain");
    }
    assert_stops(&scratch, "run libtally.a", 2, "no input defines `main`");

    // zlib is among the packages that building forebode needs.
    scratch.write("zip.c", "int zlibCompileFlags(void); int main() { return zlibCompileFlags(); }");
    assert_stops(&scratch, "run zip.c", 3, "`zlibCompileFlags` is in libz, which");
}

#[test]
fn doctor_lists_what_a_program_lacks() {
    let scratch = Scratch::new();
    scratch.write(
        "lacking.cpp",
        "extern \"C\" int zlibCompileFlags(), vhangup(), puts(const char *);
         namespace shop { int open(int), close(); extern int stock; }
         int (*volatile later)();
         int unreachable() { return shop::open(shop::close()) + vhangup(); }
         int main(int count, char **) {
             if (count > 1) asm(\"mov %rsp, %rax\");
             later = zlibCompileFlags;
             return puts(\"\") + shop::open(shop::stock) + vhangup();
         }",
    );
    let doctor = scratch.forebode("doctor lacking.cpp");
    let expected = "\
In libz, which was not given (add it as another input):
  the function `zlibCompileFlags`, in `main` at lacking.cpp:7

In libc, and not modelled:
  the function `vhangup`, in `main` at lacking.cpp:8

In no library that was found (is an input missing?):
  the function `shop::open`, in `main` at lacking.cpp:8
  the variable `shop::stock`, in `main` at lacking.cpp:8

Code that is not supported:
  the inline assembly `mov %rsp, %rax`, in `main` at lacking.cpp:6

Each of these stops a run only if the run gets to it.
";
    assert_eq!((doctor.status, doctor.stdout.as_str()), (1, expected), "{}", doctor.stderr);
    assert_eq!(tally().forebode("doctor main.c tally.c name.cpp").status, 0);
}

#[test]
fn damaged_files_get_a_message() {
    let scratch = tally();
    build(&scratch, "make; ar rcT thin.a unused.o; rm unused.o");
    assert_stops(&scratch, "run main.o thin.a", 2, "cannot read `unused.o`");
    for (name, others) in [("program", ""), ("main.o", "libtally.a"), ("libtally.a", "main.o")] {
        let original = std::fs::read(scratch.path(name)).unwrap();
        let line = format!("run damaged {others} --max-instructions 100000");
        for length in [10, 100, original.len() / 2, original.len() - 9] {
            scratch.write("damaged", &original[..length]);
            assert_stops(&scratch, &line, 2, "`damaged");
        }
        for at in (0..original.len()).step_by(original.len() / 12) {
            let mut damaged = original.clone();
            damaged[at..].iter_mut().take(24).for_each(|byte| *byte ^= 0xa5);
            scratch.write("damaged", damaged);
            assert_ne!(scratch.forebode(&line).status, -1, "{name}, byte {at}");
        }
    }
}

#[test]
fn bitcode_from_clang_14() {
    let scratch = Scratch::new();
    std::fs::copy(project_path("tests/builds/clang-14.bc"), scratch.path("old.bc")).unwrap();
    assert_eq!(scratch.forebode("run old.bc").stdout, "1\n");
    let report = scratch.forebode("detect old.bc --format json").json();
    let race = &list(&report, "races")[0];
    assert_eq!(text(race, "variable"), "shared.balance");
    assert_eq!(race["accesses"][0]["stack"][0]["line"], 14);
}

#[test]
fn each_language_gets_its_own_flags() {
    let scratch = tally();
    scratch.write("old.c", "_Static_assert(__STDC_VERSION__ != 199901, \"is C99\");");
    scratch.write("new.cc", "static_assert(__cplusplus != 202002, \"is C++20\");");
    let line = |standard| format!("run main.c tally.c name.cpp old.c new.cc --std {standard}");
    assert_stops(&scratch, &line("c99"), 2, "is C99");
    assert_stops(&scratch, &line("c++20"), 2, "is C++20");
    assert_stops(&scratch, &line("c98"), 2, "c98");
    assert_eq!(scratch.forebode(&line("c11")).stdout, "tally\n");

    // `async` is a keyword in later editions.
    scratch.write(
        "two-words.rs",
        "extern \"C\" { fn tally_add(amount: i32); fn tally_get() -> i32; }
         #[cfg(wanted)]
         fn main() {
             let async = is_x86_feature_detected!(\"avx\") as i32 + 4;
             unsafe { tally_add(async); println!(\"{}\", tally_get()) }
         }",
    );
    let run = scratch.forebode("run two-words.rs tally.c --std 2015 --cflag=--cfg=wanted -DUNUSED");
    assert_eq!(run.stdout, "40\n", "{}", run.stderr);
    assert_stops(&scratch, "run two-words.rs --cflag=--cfg=wanted", 2, "found keyword `async`");
}

#[test]
fn locked_instructions_are_atomic_and_others_are_not() {
    let races = |instruction: &str| {
        let body = format!("__asm__ volatile(\"{instruction} %0\" : \"+m\"(count))");
        list(&crate::common::two_threads("int count;", &body, &body, "").check(""), "races").len()
    };
    assert_eq!(races("lock incl"), 0);
    assert_ne!(races("incl"), 0);
}

#[test]
fn assembly_can_compare_and_move() {
    let scratch = Scratch::with_program(
        r#"int main(void) {
            for (unsigned index = 4; index < 7; index++) {
                const char *above = "not above", *below = "below";
                __asm__("cmp %1, %2; cmova %3, %0" : "+r"(above) : "r"(5u), "r"(index), "r"("above"));
                __asm__("cmpl $5, %1; cmovae %2, %0" : "+r"(below) : "r"(index), "r"("not below"));
                printf("%s, %s\n", above, below);
            }
        }"#,
    );
    build(&scratch, "$CLANG program.c -o program");
    assert_runs_as_native(&scratch, "program.c", "program");
}

#[test]
fn other_assembly_is_named() {
    for (assembly, message) in [
        (r#""vzeroall""#, "the instruction `vzeroall`"),
        (r#""mov %%rsp, %0" : "=r"(word)"#, "`mov %rsp, $0`"),
        (r#""mov %%r12, %0" : "=r"(word)"#, "`mov %r12, $0`"),
        (r#""fldcw %0" : : "m"(word)"#, "the floating-point mode 0xf7f"),
    ] {
        let program =
            format!("int main(void) {{ long word = 0xf7f; __asm__ volatile({assembly}); }}");
        assert_stops(&Scratch::with_program(&program), "run program.c", 3, message);
    }
}
