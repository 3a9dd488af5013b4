//! Phrases that several parts of a report share.

use std::path::Path;

use forebode_evidence::report::{Access, Input, Race, SourceFrame, StaleAccess, Verdict, Write};

use crate::printable;

/// A longer stack is cut off.
const MAX_FRAMES: usize = 10;
/// The others are in the JSON report.
const MAX_MARKS: usize = 8;
/// Larger values are likely to be addresses, and are shown in hex.
const MAX_DECIMAL: i64 = 1 << 32;

pub(crate) fn value(value: i64) -> String {
    if value >= MAX_DECIMAL { format!("{value:#x}") } else { value.to_string() }
}

/// `1 race` or `2 races`, for a noun whose plural only adds an `s`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The word for a race in a heading or a table.
pub(crate) fn verdict(race: &Race) -> &'static str {
    match &race.triage {
        Some(triaged) if triaged.resolved && !triaged.not_a_race => "resolved",
        _ => race.verdict.map_or("race", Verdict::name),
    }
}

/// `write`, `atomic read`, `free`, ``read in `strcpy` `` and so on.
pub(crate) fn action(access: &Access) -> String {
    let action = match access.call.as_deref() {
        Some("free") => "free".to_owned(),
        Some("operator delete" | "operator delete[]") => "delete".to_owned(),
        Some("return") => "end of the frame".to_owned(),
        Some(call) => format!("{} in `{call}`", access.kind),
        None if access.atomic => format!("atomic {}", access.kind),
        None => access.kind.clone(),
    };
    if access.in_handler { format!("{action} in a signal handler") } else { action }
}

/// One frame a line, innermost first.
pub(crate) fn stack(frames: &[SourceFrame]) -> String {
    let describe = |frame: &SourceFrame| match frame.line {
        Some(_) => format!("{} at {frame}", frame.function),
        None => frame.function.clone(),
    };
    let line = |frame| format!("\n  in {}", printable::line(&describe(frame)));
    let shown: String = frames.iter().take(MAX_FRAMES).map(line).collect();
    if frames.len() > MAX_FRAMES { shown + "\n  ..." } else { shown }
}

/// ``with the arguments `-v` `` and the like.
pub(crate) fn input(input: &Input) -> String {
    let quoted = input.arguments.iter().map(|argument| shell_word(argument));
    let arguments = (!input.arguments.is_empty())
        .then(|| format!("the arguments `{}`", quoted.collect::<Vec<_>>().join(" ")));
    let stdin = input.stdin.as_ref().map(|stdin| format!("the standard input \"{stdin:.200}\""));
    let clients = (input.clients.iter())
        .map(|own| format!("client {} sending \"{:.200}\"", own.client, own.sends));
    let variables =
        input.environment.iter().map(|entry| format!("`{}` in the environment", shell_word(entry)));
    let files =
        input.files.iter().map(|file| format!("`{}` holding \"{:.200}\"", file.name, file.value));
    let marks = input
        .marks
        .iter()
        .take(MAX_MARKS)
        .map(|mark| format!("{} being {:.200}", mark.name, mark.value));
    let given = arguments.into_iter().chain(stdin).chain(clients);
    let parts: Vec<String> = given.chain(variables).chain(files).chain(marks).collect();
    format!("with {}", parts.join(" and "))
}

pub(crate) fn replay_command(trace: &Path) -> String {
    format!("forebode replay {}", shell_word(&trace.to_string_lossy()))
}

pub(crate) fn shell_word(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// ` at queue.c:31`, or nothing.
pub(crate) fn at(frame: &Option<SourceFrame>) -> String {
    frame.as_ref().map_or(String::new(), |frame| format!(" at {frame}"))
}

/// Names the access, the write that it saw and the write that it missed.
pub(crate) fn stale_access(stale: &StaleAccess) -> String {
    let write = |write: &Write| format!("thread {}'s write{}", write.thread, at(&write.at));
    let (access, missed) = (
        format!("thread {}'s {}{}", stale.thread, stale.kind, at(&stale.at)),
        write(&stale.missed),
    );
    if stale.kind == "write" {
        return format!("{access} takes effect before {missed}, which was made first");
    }
    let value = stale.value.map_or("an old value".to_owned(), self::value);
    let source =
        stale.saw.as_ref().map_or("from before".to_owned(), |saw| format!("from {}", write(saw)));
    format!("{access} sees {value}, {source}, and misses {missed}")
}
