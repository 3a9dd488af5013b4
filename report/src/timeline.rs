//! A replayed trace, with its threads side by side.

use std::collections::BTreeSet;

use forebode_evidence::report::escape;
use forebode_evidence::{Event, EventKind, Replay, Subject};

use crate::wording::{count, shell_word};

const RACING: &str = "race >";
/// Only the end of a longer stream is shown.
const MAX_OUTPUT_LINES: usize = 20;

/// What `forebode replay` prints: the input, a column for each thread, the output and the ending.
pub fn replay_text(replay: &Replay, subject: &Subject) -> String {
    let command: Vec<String> =
        replay.arguments.iter().map(|argument| shell_word(&escape(argument))).collect();
    let mut text = format!("replaying: {}\n", command.join(" "));
    if !replay.stdin.is_empty() {
        text += &format!("stdin: \"{:.200}\"\n", escape(&replay.stdin));
    }
    for (number, [sent, _]) in (1..).zip(&replay.clients) {
        text += &format!("client {number} sends: \"{:.200}\"\n", escape(sent));
    }
    text += &format!("\n{}", columns(&replay.events));
    text += &output(replay);
    let ending = match (&replay.violation, replay.exit_status) {
        (Some(violation), _) => {
            crate::violation_text(violation, subject) + "\nthe run fails as recorded"
        }
        (_, Some(status)) => format!("the run exits with status {status}, as recorded"),
        _ => "the run stops short of its end, as recorded".to_owned(),
    };
    format!("{}\n{ending}\n", crate::printable(&text))
}

/// The end of each stream that the run wrote to.
pub(crate) fn output(replay: &Replay) -> String {
    let mut text = stream("stdout", &replay.stdout) + &stream("stderr", &replay.stderr);
    for (number, [_, replies]) in (1..).zip(&replay.clients) {
        text += &stream(&format!("replies to client {number}"), replies);
    }
    text
}

fn columns(events: &[Event]) -> String {
    let threads: Vec<u32> =
        events.iter().map(|event| event.thread).collect::<BTreeSet<_>>().into_iter().collect();
    let cells: Vec<String> = events.iter().map(cell).collect();
    let width = |thread: u32| {
        let own = events.iter().zip(&cells).filter(|(event, _)| event.thread == thread);
        own.map(|(_, cell)| cell.chars().count()).max().unwrap_or(0).max(heading(thread).len())
    };
    let widths: Vec<usize> = threads.iter().map(|&thread| width(thread)).collect();
    let row = |margin: &str, cell_of: &dyn Fn(u32) -> String| {
        let cells = threads
            .iter()
            .zip(&widths)
            .map(|(&thread, width)| format!(" | {:width$}", cell_of(thread)));
        format!("{margin:6}{}", cells.collect::<String>()).trim_end().to_owned() + "\n"
    };

    let mut text = row("", &heading);
    let mut expected = 1;
    for (event, cell) in events.iter().zip(&cells) {
        if event.number > expected {
            text +=
                &format!("       ... {} ...\n", count((event.number - expected) as usize, "event"));
        }
        expected = event.number + 1;
        let own = |thread| if thread == event.thread { cell.clone() } else { String::new() };
        text += &row(if event.is_racing { RACING } else { "" }, &own);
    }
    text
}

pub(crate) fn heading(thread: u32) -> String {
    if thread == 0 { "thread 0 (main)".to_owned() } else { format!("thread {thread}") }
}

fn cell(event: &Event) -> String {
    if matches!(event.kind, EventKind::Start | EventKind::End) {
        return deed(event);
    }
    let place = event.place.to_string();
    crate::printable::line(&format!(
        "{}  {}",
        place.rsplit('/').next().unwrap_or(&place),
        deed(event)
    ))
}

/// What happens, without where.
pub(crate) fn deed(event: &Event) -> String {
    let what = match &event.kind {
        EventKind::Access { is_write, variable, value, size, call } => {
            let verb = if *is_write { "write" } else { "read" };
            match (call, value) {
                (Some(call), _) => {
                    format!("{call}: {verb} {variable}, {}", count(*size as usize, "byte"))
                }
                (_, Some(value)) => {
                    format!("{verb} {variable} = {}", crate::wording::value(*value))
                }
                _ => format!("{verb} {variable}"),
            }
        }
        EventKind::Call(function) => function.clone(),
        EventKind::Start => "starts".to_owned(),
        EventKind::End => "ends".to_owned(),
        _ => "FAILS".to_owned(),
    };
    if event.is_stale { what + " (stale)" } else { what }
}

fn stream(name: &str, bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    let lines: Vec<&[u8]> =
        bytes.strip_suffix(b"\n").unwrap_or(bytes).split(|&byte| byte == b'\n').collect();
    let skipped = lines.len().saturating_sub(MAX_OUTPUT_LINES);
    let heading = if skipped > 0 {
        format!("{name}, after {}", count(skipped, "line"))
    } else {
        name.to_owned()
    };
    format!(
        "\n{heading}:\n{}",
        lines[skipped..].iter().map(|line| format!("  {}\n", escape(line))).collect::<String>()
    )
}
