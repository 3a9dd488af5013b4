//! Reads a text as a baseline, and as suppressions.

#![no_main]

use forebode_report::{Baseline, Suppressions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    _ = Baseline::parse(&text);
    _ = Suppressions::parse("suppressions", &text);
});
