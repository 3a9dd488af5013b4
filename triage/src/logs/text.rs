//! Undoes what terminals, editors and web pages do to a log. Lines keep their numbers.

use std::borrow::Cow;

use regex::Captures;

use super::pattern;

/// Without colours, control characters and Markdown's escapes, and with plain line ends.
pub(super) fn clean(text: &str) -> String {
    let line_end = if text.contains('\n') { "" } else { "\n" };
    let text = text.replace('\r', line_end).replace(['\u{a0}', '\t'], " ");
    // Also as `cat -v`, syslog and JSON spell the escape character.
    let colours = pattern!(r"(?:\x1b|\^\[|#033|\\033|\\u001[bB]|\\x1[bB]|␛)\[[0-9;]*[A-Za-z]");
    let text = colours.replace_all(&text, "");
    let text = pattern!(r"[\x00-\x09\x0b-\x1f\x7f]").replace_all(&text, "");
    let markdown_escape = pattern!(r##"\\([#_*<>()\[\]=+.~'"-])"##);
    markdown_escape.replace_all(&text, "$1").into_owned()
}

/// For a log of plain text that was copied from a web page's source. An `&` may well stand alone.
pub(super) fn without_entities(text: &str) -> Cow<'_, str> {
    let entity = |found: &Captures<'_>| match &found[0] {
        "&nbsp;" => " ".to_owned(),
        entity => quick_xml::escape::unescape(entity).unwrap_or(entity.into()).into_owned(),
    };
    pattern!(r"&(?:lt|gt|amp|quot|apos|nbsp|#39|#x27);").replace_all(text, entity)
}

/// Each line with its number. A last one that may have lost its end is left out, because a line
/// number that is cut short is another line number.
pub(super) fn whole_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_whole = |line: &&str| line.ends_with(['\n', ')', '>']) || line.contains("SUMMARY: ");
    (1..).zip(text.split_inclusive('\n').filter(is_whole).map(str::trim_end))
}
