//! Miri's reports, which are laid out as rustc's diagnostics.
//!
//! Miri numbers the earlier access (1) and the later (2), and gives a backtrace for the later only.
//! The layout of that backtrace has changed between releases, but each has one place to a frame,
//! innermost first. Its names are left out: they are not those of the debug information.

use regex::Captures;

use super::text::whole_lines;
use super::{Frame, Log, Side, Tool, Warning, pattern};

/// Returns whether Miri wrote any of the text.
pub(super) fn read(text: &str, log: &mut Log) -> bool {
    let race = pattern!(
        r"^Data race detected between \(1\) (.+?) on thread `([^`]*)` and \(2\) (.+?) on thread `([^`]*)`"
    );
    // With the side that the next place belongs to, if any.
    let mut open: Option<(Warning, Option<usize>)> = None;
    let mut is_miri = false;
    for (number, line) in whole_lines(text) {
        if let Some(found) = pattern!(r"error: Undefined Behavior: (.*)").captures(line) {
            is_miri = true;
            close(&mut open, log);
            let Some(found) = race.captures(&found[1]) else {
                log.count_other("Miri: other undefined behaviour");
                continue;
            };
            let sides = [side(&found, 3), side(&found, 1)];
            open = Some((Warning { sides, ..Warning::new(Tool::Miri, number) }, Some(0)));
        } else if pattern!("some details are omitted|error: aborting due to").is_match(line) {
            close(&mut open, log);
        } else if let Some((warning, side)) = &mut open {
            take(line, warning, side);
        }
    }
    close(&mut open, log);
    is_miri
}

fn take(line: &str, warning: &mut Warning, side: &mut Option<usize>) {
    let place = pattern!(
        r"(?:--> |inside .* at |^[^|]* at |^at )(.+?\.rs:[0-9]+:[0-9]+)(?:: [0-9]+:[0-9]+)?$"
    );
    if let Some(found) = place.captures(line) {
        let Some(stack) = side.map(|side| &mut warning.sides[side].stack) else { return };
        // Miri's columns are those of whole expressions, and a compiler's need not be.
        let frame = Frame { column: None, ..Frame::at(&found[1]) };
        // A backtrace starts with the place of the access again.
        if stack.last() != Some(&frame) {
            stack.push(frame);
        }
        *side = side.filter(|&side| side == 0);
    } else if line.contains("and (1) occurred earlier here") {
        *side = Some(1);
    } else if pattern!("BACKTRACE|stack backtrace:").is_match(line) {
        *side = Some(0);
    } else if line.contains("got called indirectly due to this code") {
        *side = None;
    }
}

/// From the groups of the heading that hold a kind of access and, next, the name of its thread.
fn side(found: &Captures<'_>, group: usize) -> Side {
    let (kind, thread) = (found[group].to_lowercase(), &found[group + 1]);
    let writes = match kind.as_str() {
        // Making a reference counts as an access, but the program makes the real one later.
        _ if kind.starts_with("retag") => None,
        "non-atomic read" | "read" | "atomic load" => Some(false),
        _ => Some(true),
    };
    Side {
        writes,
        is_atomic: kind.starts_with("atomic"),
        thread: match thread {
            "main" => Some(0),
            _ => thread.strip_prefix("unnamed-").and_then(|number| number.parse().ok()),
        },
        ..Side::default()
    }
}

fn close(open: &mut Option<(Warning, Option<usize>)>, log: &mut Log) {
    if let Some((warning, _)) = open.take() {
        let is_cut_off = warning.sides.iter().any(|side| side.stack.is_empty());
        log.warnings.push(Warning { is_cut_off, ..warning });
    }
}
