//! Reads another tool's log.

#![no_main]

use forebode_triage::logs::Log;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut log = Log::default();
    if log.add("log", bytes).is_ok() {
        log.is_unsymbolised();
    }
});
