//! The C++ runtime does what libstdc++ does, and neither makes races nor hides them.

use crate::common::{Scratch, list, project_path, text, verdicts};
use serde_json::Value;

/// Builds `program.bc`, and checks that it does under `run` what it does natively.
fn compare_at(scratch: &Scratch, flags: &str) {
    scratch.clang(&format!("{flags} -w -g -c -emit-llvm program.cpp -o program.bc"));
    scratch.clang("--driver-mode=g++ program.bc -o program -pthread");
    let native = scratch.execute(scratch.path("program"), "");
    let ours = scratch.forebode("run program.bc");
    assert!(native.status == 0 && !native.stdout.is_empty(), "natively, {}", native.stderr);
    assert_eq!(ours.status, 0, "with {flags}: {}", ours.stderr);
    for (ours, theirs) in ours.stdout.lines().zip(native.stdout.lines()) {
        assert_eq!(ours, theirs, "with {flags}");
    }
    assert_eq!(ours.stdout, native.stdout, "with {flags}");
}

fn with_source(source: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("program.cpp", source);
    scratch
}

fn with_file(name: &str) -> Scratch {
    with_source(std::fs::read(project_path("tests/cxx").join(name)).unwrap())
}

fn with_program(headers: &str, program: &str) -> Scratch {
    let includes: String = headers.split(' ').map(|name| format!("#include <{name}>\n")).collect();
    with_source(includes + program)
}

fn compare(name: &str) {
    let scratch = with_file(name);
    compare_at(&scratch, "-O0 -std=c++17");
    compare_at(&scratch, "-O2 -std=c++20");
}

fn races_in(report: &Value) -> Vec<&str> {
    assert_eq!(report["complete"], true, "{report}");
    assert!(list(report, "failures").is_empty(), "{report}");
    list(report, "races").iter().map(|race| text(race, "variable")).collect()
}

#[test]
fn the_language() {
    compare("language.cpp");
}

#[test]
fn containers() {
    compare("containers.cpp");
}

#[test]
fn streams() {
    compare("streams.cpp");
}

#[test]
fn utilities() {
    compare_at(&with_file("utilities.cpp"), "-O0 -std=c++17");
}

#[test]
fn file_systems() {
    compare("filesystem.cpp");
}

#[test]
fn wide_characters() {
    compare("wide.cpp");
}

#[test]
fn the_oldest_standard() {
    let program = r#"int main() {
        std::istringstream in("one two");
        for (std::string word; in >> word; std::cout << word) word.erase(word.begin());
    }"#;
    compare_at(&with_program("iostream sstream", program), "-O0 -std=c++98");
}

#[test]
fn correct_threads_have_no_races() {
    let scratch = with_file("threads.cpp");
    for level in ["-O0", "-O2"] {
        compare_at(&scratch, &format!("{level} -std=c++20"));
        let report = scratch.forebode("detect program.bc --format json").json();
        assert_eq!(races_in(&report), [""; 0], "at {level}");
    }
}

/// Both threads use the runtime between their accesses, so any order that it made would hide them.
#[test]
fn the_runtime_orders_nothing() {
    let scratch = with_program(
        "future iostream memory memory_resource sstream thread",
        r#"int unguarded;
        std::locale custom(std::locale(), new std::numpunct<char>);
        std::exception_ptr error = std::make_exception_ptr(std::runtime_error("shared"));
        std::pmr::synchronized_pool_resource pool;
        void use_the_runtime() {
            std::stringstream own;
            own.imbue(custom);
            own << 1.5 << std::ios::xalloc();
            std::cout << own.str() << 1 << std::endl;
            try { std::rethrow_exception(error); } catch (std::runtime_error copy) {}
            std::pmr::string(100, 'x', &pool);
            auto pointer = std::make_shared<int>();
            std::atomic_load(&pointer);
            std::promise<void>().set_value_at_thread_exit();
        }
        int main() {
            std::thread early([] { unguarded = 1; use_the_runtime(); });
            std::this_thread::sleep_for(std::chrono::seconds(1));
            use_the_runtime();
            unguarded = 2;
            early.join();
        }"#,
    );
    let report = scratch.forebode("detect program.cpp --schedules 1 --format json").json();
    assert_eq!(races_in(&report), ["unguarded"]);
}

#[test]
fn accesses_inside_the_runtime_are_seen() {
    let scratch = with_program(
        "iomanip iostream list sstream thread",
        r#"std::string text;
        std::ostringstream log_stream;
        std::list<int> from{1, 2};
        void work(char way) {
            if (way == 's') text.append("x");
            if (way == 'o') log_stream << 1;
            if (way == 'l') from.reverse();
            if (way == 'w') std::cout << std::setw(4) << 1;
            if (way == 'u') std::cout << 1;
        }
        int main(int, char **argv) {
            std::ios::sync_with_stdio(*argv[1] != 'u');
            std::thread other(work, *argv[1]);
            work(*argv[1]);
            other.join();
        }"#,
    );
    scratch.clang("-g -c -emit-llvm program.cpp -o program.bc");
    for way in ["s", "o", "l", "w", "u"] {
        let report = scratch.forebode(&format!("detect program.bc --format json -- {way}")).json();
        assert!(!list(&report, "races").is_empty(), "`{way}`: {report}");
    }
}

/// The race shows only for a number that the solver must find through `cin` and past `cout`.
#[test]
fn numbers_stay_symbolic() {
    let scratch = with_program(
        "cassert iostream thread",
        r#"int mode;
        int main() {
            int size;
            std::cin >> size;
            std::cout << "size " << size << std::endl;
            std::thread other([] { mode = 1; });
            int seen = mode;
            other.join();
            assert(size * 3 != 2193 || seen == 0);
        }"#,
    );
    scratch.write("input", " 100\n");
    let report = scratch.forebode("check program.cpp --stdin input --format json").json();
    assert_eq!(verdicts(&report), ["spec-violated"]);
}

#[test]
fn standard_input_reads_the_same_with_and_without_stdio() {
    let scratch = with_program(
        "iostream",
        r#"int main(int count, char **) {
            std::ios::sync_with_stdio(count == 1);
            int number;
            std::string word, line;
            std::cin >> number >> word;
            std::cin.unget();
            char again = std::cin.get();
            std::cin.putback('>');
            std::getline(std::cin, line);
            std::cout << number << word << again << line << std::cin.rdbuf();
        }"#,
    );
    scratch.write("input", "-12 word and more\nrest\n");
    scratch.clang("-c -emit-llvm program.cpp -o program.bc");
    for arguments in ["", "-- unsynchronised"] {
        let run = scratch.forebode(&format!("run program.bc --stdin input {arguments}"));
        assert_eq!(run.stdout, "-12wordd> and morerest\n", "{}", run.stderr);
    }
}

#[test]
fn failures_are_named() {
    let scratch = with_program(
        "locale stdexcept",
        r#"int main(int count, char **) {
            if (count == 1) throw std::out_of_range("too far");
            std::locale("de_DE.UTF-8");
        }"#,
    );
    let uncaught = scratch.forebode("run program.cpp");
    let message = "terminate called after throwing an instance of 'std::out_of_range'\n  \
                   what():  too far\n";
    assert!(uncaught.status == 134 && uncaught.stderr.starts_with(message), "{}", uncaught.stderr);
    let named = scratch.forebode("run program.cpp -- locale").stderr;
    assert!(named.contains("the locale `de_DE.UTF-8` is not modelled"), "{named}");
}

/// The saved module still lacks a symbol of the runtime's, which must not send for a compiler.
#[test]
fn saved_bitcode_needs_no_compiler() {
    let scratch = with_program(
        "iostream locale",
        r#"int main(int count, char **) {
            if (count > 1) std::use_facet<std::moneypunct<char>>(std::locale());
            std::cout << 42;
        }"#,
    );
    // With one thread the analysis is incomplete, but its run is saved.
    assert_eq!(scratch.forebode("detect program.cpp --trace trace.json").status, 3);
    let forebode = env!("CARGO_BIN_EXE_forebode");
    let line =
        format!("FOREBODE_CLANG=/absent XDG_CACHE_HOME=/absent {forebode} replay trace.json");
    let replayed = scratch.execute("env", &line);
    assert_eq!(replayed.status, 0, "{}", replayed.stderr);
}
