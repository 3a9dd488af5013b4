//! Reads a trace and replays it. The program has no loop, so every schedule must come to an end.

#![no_main]

use std::sync::LazyLock;

use forebode_classifier::Subject;
use forebode_classifier::evidence::Trace;
use forebode_fuzz::{file_with, json, load};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::{Value, json};

static SUBJECT: LazyLock<Subject> = LazyLock::new(|| {
    let loaded = load("tests/fixtures/v1/forebode-program-960327426701e6d3.bc");
    Subject::new(loaded.program, loaded.bitcode)
});

/// What the program's own traces lack. The deviation is a stale read of `allocator`.
static EXTRAS: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "breaches": [{"thread": 1, "step": 3, "part": 0}],
        "choices": [1],
        "clients": [{"address": "80", "file": "a", "script": "send a\nwait", "sent": "b"}],
        "clock": [{"thread": 0, "nanoseconds": 1}],
        "deviations": [{
            "thread": 1, "step": 6, "address": 8589943808_u64, "size": 8, "value": 0,
            "overtaken": false, "missed": {"thread": 0, "step": 9},
        }],
        "dropped_locks": ["pool_shutdown.c:22"],
        "environment": ["A=b", {"hex": "ff"}],
        "files": {"a": null, "a/b": "c"},
        "listings": {"a": ["b"]},
        "marks": [{"name": "a", "owner": 0, "turn": 0, "bytes": "b"}],
    })
});

fuzz_target!(init: LazyLock::force(&SUBJECT), |bytes: &[u8]| {
    if let Ok(replay) = Trace::read(file_with(bytes).path()).and_then(|own| own.replay(&SUBJECT)) {
        forebode_report::replay_text(&replay, &SUBJECT);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    json::mutate(data, size, max_size, seed, &EXTRAS)
});
