//! Undoes what terminals, editors and web pages do to a log. Lines keep their numbers.

use regex::Captures;

use super::pattern;

const ARCHIVES: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "gzip"),
    (b"PK\x03\x04", "zip"),
    (b"\xfd7zXZ", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"BZh9", "bzip2"),
];

/// The error completes a sentence about the log.
pub(super) fn clean(bytes: &[u8]) -> Result<String, String> {
    if let Some((_, format)) = ARCHIVES.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(format!("is compressed with {format}; unpack it first"));
    }
    if bytes.starts_with(b"\x7fELF") {
        return Err("is an executable, and not a log".to_owned());
    }
    let text = decode(bytes);
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err("is empty; race detectors write to stderr, so was that captured?".to_owned());
    }
    let line_end = if text.contains('\n') { "" } else { "\n" };
    let text = text.replace('\r', line_end).replace(['\u{a0}', '\t'], " ");
    // Also as `cat -v`, syslog and JSON spell the escape character.
    let colours = pattern!(r"(?:\x1b|\^\[|#033|\\033|\\u001[bB]|\\x1[bB]|␛)\[[0-9;]*[A-Za-z]");
    let text = colours.replace_all(&text, "");
    let text = pattern!(r"[\x00-\x09\x0b-\x1f\x7f]").replace_all(&text, "");
    let markdown_escape = pattern!(r##"\\([#_*<>()\[\]=+.~'"-])"##);
    let text = markdown_escape.replace_all(&text, "$1");
    Ok(pattern!(r"&(lt|gt|amp|quot|apos|nbsp|#39|#x27);").replace_all(&text, entity).into_owned())
}

fn entity(found: &Captures<'_>) -> &'static str {
    match &found[1] {
        "lt" => "<",
        "gt" => ">",
        "amp" => "&",
        "quot" => "\"",
        "nbsp" => " ",
        _ => "'",
    }
}

/// PowerShell redirects to UTF-16.
fn decode(bytes: &[u8]) -> String {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units)
}

/// Each line with its number. A last one that may have lost its end is left out, because a line
/// number that is cut short is another line number.
pub(super) fn whole_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_whole = |line: &&str| line.ends_with(['\n', ')', '>']) || line.contains("SUMMARY: ");
    (1..).zip(text.split_inclusive('\n').filter(is_whole).map(str::trim_end))
}
