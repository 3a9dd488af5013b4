//! Plain pairs of source locations, as a static analyser gives them.

use super::{Frame, Side, Tool, Warning, pattern};

const FORMATS: &str = "triage reads the logs of ThreadSanitizer, Helgrind, DRD, Miri and IFRit, \
                       and pairs of locations such as `queue.c:31 queue.c:44`";

/// The error completes a sentence about the log.
pub(super) fn read(text: &str) -> Result<Vec<Warning>, String> {
    if text.trim().is_empty() {
        return Err("is empty; race detectors write to stderr, so was that captured?".to_owned());
    }
    let other_tool = pattern!(r"(Memcheck), a |<tool>(memcheck)<|WARNING: DATA RACE");
    if let Some(found) = other_tool.captures(text) {
        let tool = found.get(1).or(found.get(2)).map_or("Go's race detector", |name| name.as_str());
        return Err(format!("is from {tool}; {FORMATS}"));
    }
    if let Some(found) = pattern!(r"(?:FATAL: )?ThreadSanitizer: .*").find(text) {
        return Err(format!("has no whole entry, and only says \"{}\"", found.as_str().trim()));
    }
    let is_comment = |line: &str| line.trim_start().starts_with('#');
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !is_comment(line));
    let lines = lines.map(|(number, line)| (number, line, sides(line)));
    let lines: Vec<_> = lines.filter(|(.., sides)| !sides.is_empty()).collect();
    // Among other text, such as a compiler's, two locations in a row need not belong together.
    let is_one_pair =
        lines.len() == 2 && pattern!(r"(?i-u)\b(?:data[ _-]?)?rac(?:e|y|ing)").is_match(text);
    let is_bare = |line: &str| line.split_whitespace().count() <= 2;

    let mut warnings = Vec::new();
    let mut single: Option<(usize, Side)> = None;
    for (number, line, sides) in lines {
        let (number, sides) = match (&sides[..], single.take()) {
            ([side], None) if is_one_pair || is_bare(line) => {
                single = Some((number, side.clone()));
                continue;
            }
            ([second], Some((start, first))) => (start, [first, second.clone()]),
            (_, Some((start, _))) => return Err(unpaired(start)),
            ([first, second], None) => (number, [first.clone(), second.clone()]),
            (sides, None) => {
                let count = sides.len();
                return Err(format!("has {count} of 2 locations on line {number}; {FORMATS}"));
            }
        };
        warnings.push(Warning { sides, ..Warning::new(Tool::Unnamed, number) });
    }
    match single {
        Some((start, _)) => Err(unpaired(start)),
        None if warnings.is_empty() => Err(format!("holds no report; {FORMATS}")),
        None => Ok(warnings),
    }
}

fn unpaired(line: usize) -> String {
    format!("has a location with no partner on line {line}; {FORMATS}")
}

fn sides(line: &str) -> Vec<Side> {
    let location = pattern!(
        r"(?:(?i-u:\b(read|write)) +(?:at +)?)?((?:[A-Za-z0-9_./\\+~@-]|[^\x00-\x7f])+\.[A-Za-z][A-Za-z+]*:[0-9]+(?::[0-9]+)?)"
    );
    let side = |found: regex::Captures<'_>| Side {
        writes: found.get(1).map(|kind| kind.as_str().eq_ignore_ascii_case("write")),
        stack: vec![Frame::at(&found[2])],
        ..Side::default()
    };
    location.captures_iter(line).map(side).collect()
}
