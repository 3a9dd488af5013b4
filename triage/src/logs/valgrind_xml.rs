//! The reports of Helgrind and DRD as XML.
//!
//! What users have is seldom one well-formed document: it is cut off, has timestamps in it, or
//! follows another. So each entry is parsed by itself, and damage to one costs no other.

use std::collections::BTreeMap;

use quick_xml::escape::unescape;
use quick_xml::events::Event;

use super::valgrind::{Reader, code};
use super::{Frame, Log, Tool, known, pattern};

/// Returns whether the text holds the XML of either tool.
pub(super) fn read(text: &str, log: &mut Log) -> bool {
    let drd = pattern!("<(?:protocol)?tool>drd<|<kind>ConflictingAccess<");
    let helgrind = pattern!("<(?:protocol)?tool>helgrind<|<kind>Race<");
    if !helgrind.is_match(text) && !drd.is_match(text) {
        return false;
    }
    // An entry that has lost its start still has its kind.
    let starts = pattern!("<kind>|<announcethread>").find_iter(text).map(|found| found.start());
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let (mut reader, mut tool, mut line) = (Reader::default(), Tool::Helgrind, 1);
    for (index, piece) in bounds.windows(2).map(|ends| &text[ends[0]..ends[1]]).enumerate() {
        if index > 0 {
            read_entry(piece, (tool, line), &mut reader, log);
        }
        // Another run has other threads.
        if piece.contains("<valgrindoutput>") {
            reader = Reader::default();
        }
        if drd.is_match(piece) {
            tool = Tool::Drd;
        } else if helgrind.is_match(piece) {
            tool = Tool::Helgrind;
        }
        line += piece.matches('\n').count();
    }
    true
}

/// `xml` starts on `line`, and may go on past the end of its entry.
fn read_entry(xml: &str, (tool, mut line): (Tool, usize), reader: &mut Reader, log: &mut Log) {
    let mut parser = quick_xml::Reader::from_str(xml);
    let config = parser.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    config.allow_dangling_amp = true;
    // `content` is where that of the last element began, and `counted` how far `line` has got.
    let (mut fields, mut content, mut counted) = (BTreeMap::new(), 0, 0);
    loop {
        let start = parser.buffer_position() as usize;
        let end = match parser.read_event() {
            Ok(Event::End(end)) => end,
            Ok(Event::Start(element)) => {
                content = parser.buffer_position() as usize;
                match &*element {
                    "frame" => fields.clear(),
                    "announcethread" => reader.announce_thread(),
                    "other_segment_start" => reader.pass_over_stack(),
                    _ => {}
                }
                continue;
            }
            Ok(Event::Eof) | Err(_) => return reader.close(log, true),
            Ok(_) => continue,
        };
        line += xml[counted..start].matches('\n').count();
        counted = start;
        let text = || unescape(&xml[content..start]).unwrap_or_default().into_owned();
        match &*end {
            "kind" => match text().as_str() {
                "Race" | "ConflictingAccess" => {}
                kind => log.count_other(&format!("{}: {kind}", tool.name())),
            },
            "text" | "what" | "auxwhat" => _ = reader.take_sentence(line, &text(), log),
            "frame" => reader.take_frame(frame(&fields)),
            "error" | "announcethread" => return reader.close(log, false),
            name @ ("ip" | "obj" | "fn" | "dir" | "file" | "line") => {
                fields.insert(name.to_owned(), text());
            }
            _ => {}
        }
        content = parser.buffer_position() as usize;
    }
}

fn frame(fields: &BTreeMap<String, String>) -> Frame {
    let field = |name| fields.get(name).map(String::as_str);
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
