//! Reads a client. The first line is its address, and the rest is its script.

#![no_main]

use forebode_posix_model::Client;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let address = String::from_utf8_lossy(parts.next().unwrap_or_default());
    _ = Client::from_file(&address, "script", parts.next().unwrap_or_default());
});
