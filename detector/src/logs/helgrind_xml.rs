//! Helgrind's reports as XML.
//!
//! An XML parser would refuse most of what users have: a document that is cut off, has timestamps
//! in it, or follows another. So this only scans for the few elements that matter.

use std::collections::BTreeMap;

use super::helgrind::{Reader, code};
use super::text::whole_lines;
use super::{Frame, Log, known, pattern};

/// Returns whether the text holds Helgrind's XML.
pub(super) fn read(text: &str, log: &mut Log) -> bool {
    let element = pattern!(
        r"<(kind|text|auxwhat|ip|obj|fn|dir|file|line)>(.*?)</(?:kind|text|auxwhat|ip|obj|fn|dir|file|line)>|<(frame|/frame|/error)>"
    );
    let is_helgrind = pattern!("<(?:protocol)?tool>helgrind<|<kind>Race<").is_match(text);
    if !is_helgrind {
        return false;
    }
    let (mut reader, mut fields) = (Reader::default(), BTreeMap::new());
    for (number, line) in whole_lines(text) {
        for found in element.captures_iter(line) {
            let part = |index| found.get(index).map(|part| part.as_str());
            let content = part(2).unwrap_or_default();
            match part(1).or(part(3)).unwrap_or_default() {
                "kind" => {
                    reader.close(log, true);
                    if content != "Race" {
                        log.count_other(&format!("Helgrind: {content}"));
                    }
                }
                "text" | "auxwhat" => _ = reader.take_sentence(number, content, log),
                "frame" => fields.clear(),
                "/frame" => reader.take_frame(frame(&fields)),
                "/error" => reader.close(log, false),
                name => _ = fields.insert(name, content),
            }
        }
    }
    reader.close(log, true);
    true
}

fn frame(fields: &BTreeMap<&str, &str>) -> Frame {
    let field = |name| fields.get(name).copied();
    let file = field("file").map(|file| match field("dir") {
        Some(folder) if folder != "." => format!("{folder}/{file}"),
        _ => file.to_owned(),
    });
    Frame {
        function: field("fn").and_then(known),
        file,
        line: field("line").and_then(|line| line.parse().ok()).filter(|&line| line != 0),
        column: None,
        code: field("obj").zip(field("ip")).and_then(|(module, address)| code(module, address)),
    }
}
