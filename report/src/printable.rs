//! Names, paths and messages come from the program under analysis, and must not steer a terminal.
//!
//! A report holds them as they are. Each format escapes them at the point where it writes them.

use std::fmt::Write;

use serde::Serialize;

/// Control characters, and those that reverse the direction of the text after them.
fn is_unsafe(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_where(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !is_escaped(character) => shown.push(character),
            '\0'..='\x7f' => shown.extend((character as u8).escape_ascii().map(char::from)),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    shown
}

/// The text with an escape, such as `\x1b`, for each character that could move a cursor or change
/// a colour. Tabs and line feeds stay.
pub fn printable(text: &str) -> String {
    escape_where(text, is_unsafe)
}

/// The same, on one line.
pub(crate) fn line(text: &str) -> String {
    escape_where(text, |character| character.is_control() || is_unsafe(character))
}

/// For text that we have styled: colours and weights pass, and no other sequence does.
pub(crate) fn styled(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let first = printable(pieces.next().unwrap_or_default());
    pieces.fold(first, |shown, piece| {
        let parameters = |character: char| character.is_ascii_digit() || character == ';';
        let is_style = piece
            .strip_prefix('[')
            .is_some_and(|rest| rest.trim_start_matches(parameters).starts_with('m'));
        shown + if is_style { "\x1b" } else { "\\x1b" } + &printable(piece)
    })
}

/// For JSON, which has no control characters below the space but between its values.
fn has_unsafe(json: &str) -> bool {
    json.contains('\x7f') || !json.is_ascii() && json.contains(is_unsafe)
}

/// Indented JSON. It also escapes the unsafe characters that JSON allows as they are.
pub fn pretty_json(item: &impl Serialize) -> serde_json::Result<String> {
    let plain = serde_json::to_string_pretty(item)? + "\n";
    if !has_unsafe(&plain) {
        return Ok(plain);
    }
    let mut json = String::new();
    for character in plain.chars() {
        if is_unsafe(character) {
            _ = write!(json, "\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    Ok(json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_styles_survive_in_styled_text() {
        assert_eq!(styled("\x1b[1;91mé\x1b[0m\n"), "\x1b[1;91mé\x1b[0m\n");
        assert_eq!(
            styled("a\x1b[2Jm\r\u{9b}H\x1b]0;m\x07\x1b"),
            r"a\x1b[2Jm\r\u{9b}H\x1b]0;m\x07\x1b"
        );
    }

    #[test]
    fn json_keeps_its_meaning() {
        let text = "\u{9b}\x7f\u{202e}\x1b";
        let json = pretty_json(&text).unwrap();
        assert!(json.trim_end().bytes().all(|byte| byte.is_ascii_graphic()), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
