//! The readers, on the logs of the command's tests and on what can happen to them.

use proptest::prelude::*;

use super::*;

const SANITIZERS: [&str; 3] = ["till.clang.log", "till.gcc.log", "shapes.clang.log"];
const VALGRINDS: [&str; 5] =
    ["till.helgrind.log", "till.approx.log", "till.helgrind.xml", "till.drd.log", "till.drd.xml"];

fn stored(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../tests/triage/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Log, Error> {
    let mut log = Log::default();
    log.add("log", bytes.as_ref()).map(|()| log)
}

/// Without their places in the log.
fn warnings(bytes: impl AsRef<[u8]>) -> Vec<Warning> {
    let warnings = read(bytes).unwrap().warnings.into_iter();
    warnings.map(|warning| Warning { line: 0, ..warning }).collect()
}

fn top(side: &Side) -> (Option<&str>, Option<&str>, Option<u32>) {
    let frame = &side.stack[0];
    (frame.function.as_deref(), frame.file.as_deref(), frame.line)
}

#[test]
fn every_tool_gives_the_same_facts() {
    for name in ["till.clang.log", "till.gcc.log", "till.helgrind.log", "till.helgrind.xml"] {
        let all = warnings(stored(name));
        let price = all.iter().find(|w| w.memory == Memory::Global("price".to_owned())).unwrap();
        let facts = price.sides.each_ref().map(|side| {
            let (function, file, line) = top(side);
            assert!(file.unwrap().ends_with("till.c"), "{name}");
            (
                side.writes.unwrap(),
                side.size.unwrap(),
                side.thread.unwrap(),
                function.unwrap(),
                line,
            )
        });
        assert_eq!(facts, [(false, 4, 1, "evening", Some(30)), (true, 4, 2, "morning", Some(18))]);
        assert!(
            all.iter().any(|w| matches!(&w.memory, Memory::Heap(at) if at[1].line == Some(39)))
        );
        assert!(all.iter().all(|warning| !warning.is_cut_off), "{name}");
    }
}

#[test]
fn a_messy_log_reads_as_the_clean_one() {
    for name in SANITIZERS.into_iter().chain(VALGRINDS) {
        let text = stored(name);
        let each = |change: &dyn Fn(&str) -> String| text.lines().map(change).collect::<String>();
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let messes = [
            ("CRLF", each(&|line| format!("{line}\r\n"))),
            ("CR", each(&|line| format!("{line}\r"))),
            ("colours", each(&|line| format!("\x1b[1m\x1b[34m{line}\x1b[0m\n"))),
            ("timestamps", each(&|line| format!("2031-04-05T06:07:08.9Z {line}\n"))),
            ("BuildKit", each(&|line| format!("#1 2.345 {line}\n"))),
            ("ctest", each(&|line| format!("web_1  | 12: {line}\n"))),
            ("no indentation", each(&|line| format!("{}\n", line.trim_start()))),
            ("a quotation", format!("I get:\n> ```\n{}> ```", each(&|line| format!("> {line}\n")))),
            (
                "escapes",
                text.replace('#', r"\#").replace('_', r"\_").replace("<null>", "&lt;null&gt;"),
            ),
            ("output", each(&|line| format!("job #0 ... ok\nRead 3 rows\njob #1 ... {line}\n"))),
        ];
        let messes = messes.map(|(mess, text)| (mess, text.into_bytes()));
        for (mess, bytes) in messes.into_iter().chain([("UTF-16", utf16.collect())]) {
            assert_eq!(warnings(bytes), warnings(&text), "{name} with {mess}");
        }
    }
}

#[test]
fn runs_of_several_tools_share_a_file() {
    let texts: Vec<String> = SANITIZERS.into_iter().chain(VALGRINDS).map(stored).collect();
    assert_eq!(warnings(texts.concat()), Vec::from_iter(texts.iter().flat_map(warnings)));
}

#[test]
fn a_log_that_is_cut_anywhere_says_nothing_false() {
    for name in ["till.gcc.log", "till.helgrind.log", "till.helgrind.xml"] {
        let text = stored(name);
        let whole = warnings(&text);
        for end in (0..text.len()).step_by(text.len() / 300) {
            let cut = read(&text[..end]).map_or(Vec::new(), |log| log.warnings);
            for (cut, whole) in cut.iter().zip(&whole) {
                for (own, all) in cut.sides.iter().zip(&whole.sides) {
                    assert!(all.stack.starts_with(&own.stack), "{name} cut at {end}");
                    assert!(cut.is_cut_off || own == all, "{name} cut at {end}");
                }
            }
        }
    }
}

#[test]
fn an_entry_that_has_lost_its_heading_is_kept() {
    let text = stored("till.gcc.log");
    let all = warnings(&text[text.find("Previous").unwrap()..]);
    assert_eq!(all.len(), warnings(&text).len());
    assert!(all[0].is_cut_off && all[0].sides[0].stack.is_empty());
}

#[test]
fn ifrit_may_leave_out_sizes_and_threads() {
    let all = warnings(
        "WARNING: IFRit: data race\n  Write at 0x7f00 by thread T1:\n    #0 push q.c:31:5\n\n  \
         Previous read:\n    #0 pop q.c:44:9\n\nSUMMARY: IFRit: data race q.c:31:5 in push",
    );
    let [Warning { tool: Tool::Ifrit, sides: [write, read], is_cut_off: false, .. }] = &all[..]
    else {
        panic!("{all:?}")
    };
    assert_eq!((write.thread, top(write)), (Some(1), (Some("push"), Some("q.c"), Some(31))));
    assert_eq!((read.writes, top(read)), (Some(false), (Some("pop"), Some("q.c"), Some(44))));
}

#[test]
fn helgrind_s_other_complaints_are_counted() {
    let log = read(
        "==7== Thread #1: lock order \"0x10 before 0x20\" violated\n==7==    at 0x1: main (a.c:3)\n\
         ==7== Thread #2 unlocked a not-locked lock at 0x10\n",
    );
    let kinds = Vec::from_iter(log.unwrap().others.into_keys());
    assert_eq!(kinds, ["Helgrind: lock order", "Helgrind: unlocked a not-locked lock"]);
}

#[test]
fn drd_gives_one_access_and_its_memory() {
    for name in ["till.drd.log", "till.drd.xml"] {
        let all = warnings(stored(name));
        let is_whole =
            |w: &Warning| w.tool == Tool::Drd && !w.is_cut_off && w.sides[1].stack.is_empty();
        assert!(all.iter().all(is_whole), "{name}");
        let read = all.iter().find(|warning| top(&warning.sides[0]).2 == Some(30)).unwrap();
        assert_eq!((read.sides[0].writes, read.sides[0].size), (Some(false), Some(4)));
        // The stacks of the other thread's segment belong to neither.
        let is_in_segment = |frame: &Frame| frame.line == Some(28);
        assert!(!all.iter().any(|warning| warning.sides[0].stack.iter().any(is_in_segment)));
        assert!(
            all.iter().any(|w| matches!(&w.memory, Memory::Heap(at) if at[1].line == Some(39)))
        );
    }
    let log = read("==7== Mutex not locked: mutex 0x10, recursion count 0, owner 0.\n").unwrap();
    assert_eq!(Vec::from_iter(log.others.into_keys()), ["DRD: Mutex not locked"]);
}

#[test]
fn xml_keeps_the_brackets_of_a_name() {
    let all =
        warnings(stored("till.helgrind.xml").replace(">evening<", ">f&lt;int&gt;(int&amp;)<"));
    assert!(all.iter().any(|warning| top(&warning.sides[0]).0 == Some("f<int>(int&)")));
}

#[test]
fn miri_s_backtraces_are_read_in_each_layout() {
    let start = "error: Undefined Behavior: Data race detected between (1) non-atomic write on thread \
        `unnamed-1` and (2) retag read of type `u8` on thread `main` at alloc7\n  --> src/q.rs:9:5\n\
        9 |     peek() // look at q.rs:1:1\nhelp: and (1) occurred earlier here\n  --> src/q.rs:4:5\n";
    for backtrace in [
        "= note: BACKTRACE (of the first span):\n= note: inside `peek` at src/q.rs:9:5: 9:11\n\
         note: inside `main`\n  --> src/main.rs:20:5\n",
        "= note: stack backtrace:\n 0: peek\n     at src/q.rs:9:5: 9:11\n 1: main\n     at src/main.rs:20:5: 20:9\n\
         note: the current function got called indirectly due to this code\n  --> src/main.rs:2:1\n",
    ] {
        let [warning] = &warnings(format!("{start}{backtrace}"))[..] else { panic!("{backtrace}") };
        let facts = warning.sides.each_ref().map(|side| {
            (
                side.writes,
                side.thread,
                Vec::from_iter(side.stack.iter().flat_map(|frame| frame.line)),
            )
        });
        assert_eq!(facts, [(None, Some(0), vec![9, 20]), (Some(true), Some(1), vec![4])]);
    }
}

#[test]
fn pairs_stand_on_one_line_or_two() {
    for text in [
        "q.c:31 src/q.c:44",
        "q.c:31:2,src/q.c:44:7\n",
        "# from the analyser\nq.c:31\nsrc/q.c:44\n",
        "q.c:31: warning: data race on head\nsrc/q.c:44: note: the other access is here\n",
    ] {
        let [warning] = &warnings(text)[..] else { panic!("{text}") };
        let expected = [(None, Some("q.c"), Some(31)), (None, Some("src/q.c"), Some(44))];
        assert_eq!(warning.sides.each_ref().map(top), expected);
    }
}

#[test]
fn what_is_no_log_is_refused_with_its_cause() {
    for (bytes, cause) in [
        (&b" \n"[..], "is empty"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"all 12 tests passed\n", "holds no report"),
        (b"==7== Memcheck, a memory error detector\n", "is from Memcheck"),
        (b"FATAL: ThreadSanitizer: unexpected memory mapping\n", "unexpected memory mapping"),
        (b"a.c:1 a.c:2\na.c:3\n", "no partner on line 2"),
        (b"a.c:1:2: warning: unused x\na.c:3:4: warning: unused y\n", "1 of 2 locations"),
    ] {
        let message = read(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_huge_announcement_is_not_copied_into_each_entry() {
    let long_name = format!("by 0x1: {} (a.c:2)\n", "f".repeat(20_000));
    for outer in ["by 0x1: f (a.c:2)\n".repeat(1000), long_name] {
        let race = "Possible data race during read of size 4 at 0x1 by thread #2\n";
        let all = warnings(format!("Thread #2 was created\nat 0x1: clone (a.c:1)\n{outer}{race}"));
        let stack = &all[0].spawns[0];
        assert_eq!(stack[0].function.as_deref(), Some("clone"));
        assert!(
            stack.iter().flat_map(|frame| &frame.function).map(String::len).sum::<usize>() < 200
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_costs_no_more_than_the_entries_that_it_touches(
        name in prop::sample::select([&SANITIZERS[..], &VALGRINDS].concat()),
        at in any::<prop::sample::Index>(),
        noise in prop::collection::vec(any::<u8>(), 1..40),
    ) {
        let text = stored(name);
        let mut bytes = text.clone().into_bytes();
        let start = at.index(bytes.len() - noise.len());
        bytes.splice(start..start + noise.len(), noise);
        // Helgrind announces a thread once, for all entries.
        let own = |warning| Warning { spawns: Vec::new(), ..warning };
        let [whole, damaged] =
            [warnings(text), warnings(bytes)].map(|all| Vec::from_iter(all.into_iter().map(own)));
        prop_assert!(whole.iter().filter(|warning| !damaged.contains(warning)).count() <= 2);
    }
}
