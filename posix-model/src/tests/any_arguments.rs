//! Whatever a program passes, the run ends in an answer and not in a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use forebode_engine::program::Slot;
use forebode_engine::{Program, fingerprint_of};

use super::script::{Script, world};
use crate::catalog;

const ROUNDS: u64 = 100;
const NUMBERS: [u64; 14] = [
    0,
    0,
    1,
    2,
    3,
    3,
    10,
    0x22,
    4096,
    1 << 31,
    u32::MAX as u64,
    i64::MAX as u64,
    1 << 63,
    u64::MAX,
];
const STRINGS: [&str; 8] =
    ["", "w+", "file", "/", "../..", "-0x1.8p99999", "%*.*s%n%9$Lg", "%c %G %z %Z %s XXXXXX"];

/// Numbers and objects of all sorts, with a file open as descriptor 3.
fn operands(script: &mut Script) -> Vec<Slot> {
    let mut operands = NUMBERS.map(|number| script.word(number)).to_vec();
    operands.extend(STRINGS.map(|text| script.string(text)));
    operands.extend([0, 1, 0x7f, 0x80, 0xff].map(|byte| script.object(&[byte; 256])));
    let [zero, one, three, page, private] = [0, 1, 3, 4096, 2].map(|number| script.word(number));
    let made = [
        script.object(b"1"),
        script.argv(1),
        script.call("tmpfile", &[]),
        script.call("malloc", &[page]),
        script.call("pthread_self", &[]),
        script.call("mmap", &[zero, page, three, one, three, zero]),
        script.call("mmap", &[zero, page, three, private, three, zero]),
    ];
    [operands, made.to_vec()].concat()
}

#[test]
fn no_function_panics() {
    let mut panicked = Vec::new();
    for (name, _) in catalog::entries().filter(|entry| entry.0 != Program::THREAD_START) {
        let survives = |round: &u64| {
            let mut script = Script::new();
            let operands = operands(&mut script);
            let pick = |index| fingerprint_of((name, round, index)) as usize % operands.len();
            let arguments: Vec<Slot> = (0..6).map(|index| operands[pick(index)]).collect();
            script.call(name, &arguments);
            script.call(name, &arguments);
            catch_unwind(AssertUnwindSafe(|| script.run(world("12ab", "line\n")))).is_ok()
        };
        panicked.extend((0..ROUNDS).find(|round| !survives(round)).map(|round| (name, round)));
    }
    assert_eq!(panicked, []);
}
