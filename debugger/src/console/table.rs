//! The commands' names. Any start of a name will do if it is the start of no other.

use anyhow::{Result, bail};

use super::{Console, say};
use crate::history::Direction::{Backward, Forward};
use crate::session::{Motion, WatchKind};
use crate::values::Variables;

type Action = fn(&mut Console<'_>, &str) -> Result<()>;

pub struct Command {
    /// The name, and then gdb's abbreviations.
    names: &'static str,
    arguments: &'static str,
    help: &'static str,
    action: Action,
}

const fn command(
    names: &'static str,
    arguments: &'static str,
    help: &'static str,
    action: Action,
) -> Command {
    Command { names, arguments, help, action }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("continue c cont", "[N]", "Run to a breakpoint, or to the end or the failure", |c, n| c.go(Motion::Continue, Forward, n)),
    command("step s", "[N]", "Go to this thread's next line", |c, n| c.go(Motion::Step, Forward, n)),
    command("next n", "[N]", "The same, over calls", |c, n| c.go(Motion::Next, Forward, n)),
    command("finish fin", "", "Run until the selected frame returns", |c, n| c.go(Motion::Finish, Forward, n)),
    command("reverse-continue rc", "[N]", "Run backwards to a breakpoint, or to main", |c, n| c.go(Motion::Continue, Backward, n)),
    command("reverse-step rs", "[N]", "Go to this thread's previous line", |c, n| c.go(Motion::Step, Backward, n)),
    command("reverse-next rn", "[N]", "The same, over calls", |c, n| c.go(Motion::Next, Backward, n)),
    command("reverse-finish", "", "Go back to the call of the selected frame", |c, n| c.go(Motion::Finish, Backward, n)),
    command("start", "", "Go back to main", |c, _| c.start()),
    command("run r", "", "Go back to main, and continue", |c, _| c.run()),
    command("race", "[first|second]", "List the racing accesses, or go to just before one", |c, which| c.race(which)),
    command("last-write lw", "EXPRESSION", "Say who last wrote a value", |c, text| c.last_write(text)),
    command("other-order oo", "", "Go to the same point in the trace of the other order", |c, _| c.other_order()),
    command("break b br", "[PLACE] [thread N] [if CONDITION]", "Stop at FILE:LINE, LINE or FUNCTION", |c, text| c.set_breakpoint(text, false)),
    command("tbreak tb", "[PLACE] [thread N] [if CONDITION]", "The same, once", |c, text| c.set_breakpoint(text, true)),
    command("watch wa", "EXPRESSION [thread N] [if CONDITION]", "Stop when a value changes", |c, text| c.set_watchpoint(text, WatchKind::Change)),
    command("rwatch", "EXPRESSION [thread N] [if CONDITION]", "Stop when it is read", |c, text| c.set_watchpoint(text, WatchKind::Read)),
    command("awatch", "EXPRESSION [thread N] [if CONDITION]", "Stop when it is read or written", |c, text| c.set_watchpoint(text, WatchKind::Access)),
    command("delete d", "[N...]", "Delete these breakpoints, or all", |c, numbers| c.delete(numbers)),
    command("backtrace bt where", "[full] [N]", "Show the thread's frames", |c, text| c.backtrace(text)),
    command("frame f", "[N]", "Select a frame, or show the selected one", |c, n| c.frame(n)),
    command("up", "[N]", "Select the caller", |c, n| c.climb(n, 1)),
    command("down", "[N]", "Select the callee", |c, n| c.climb(n, -1)),
    command("thread t", "[N] | apply all COMMAND", "Select a thread, or run a command in each", |c, text| c.thread(text)),
    command("print p", "[/xdutoc] EXPRESSION", "Show a value", |c, text| c.print(text)),
    command("whatis", "EXPRESSION", "Show a value's type", |c, text| c.whatis(text)),
    command("list l", "[PLACE | FIRST,LAST]", "Show the source", |c, text| c.list(text)),
    command("info i", "TOPIC", "Show one of the topics below", |c, text| dispatch(c, TOPICS, text)),
    command("help h", "", "Show this", |c, _| help(c)),
    command("quit q exit", "", "Leave", |c, _| { c.has_quit = true; Ok(()) }),
];

#[rustfmt::skip]
const TOPICS: &[Command] = &[
    command("threads", "", "Where each thread is", |c, _| c.info_threads()),
    command("locals lo loc", "", "The selected frame's variables", |c, _| c.info_variables(Variables::Locals)),
    command("args", "", "Its parameters", |c, _| c.info_variables(Variables::Parameters)),
    command("globals", "", "The program's global variables", |c, _| c.info_variables(Variables::Globals)),
    command("locks", "", "Which locks each thread holds, and what it waits for", |c, _| c.info_locks()),
    command("breakpoints b watchpoints", "", "The breakpoints and watchpoints", |c, _| c.info_breakpoints()),
    command("race", "", "The racing accesses", |c, _| c.race("")),
];

impl Command {
    fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

pub fn find<'t>(table: &'static [Command], line: &'t str) -> Result<(&'static Command, &'t str)> {
    let end = line.find(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter));
    let (word, rest) = line.split_at(end.unwrap_or(line.len()));
    let exact = table.iter().find(|command| command.names.split(' ').any(|name| name == word));
    let begun: Vec<&Command> = table.iter().filter(|one| one.name().starts_with(word)).collect();
    match (exact, &begun[..]) {
        (Some(command), _) | (_, &[command]) => Ok((command, rest.trim())),
        _ if begun.is_empty() || (word.is_empty() && !rest.is_empty()) => {
            bail!(
                "`{}` is not known; `help` lists the commands",
                line.split(' ').next().unwrap_or(line)
            )
        }
        _ => {
            let names: Vec<&str> = begun.iter().map(|command| command.name()).collect();
            bail!("say which is meant: {}", names.join(", "))
        }
    }
}

pub fn dispatch(console: &mut Console<'_>, table: &'static [Command], line: &str) -> Result<()> {
    let (command, rest) = find(table, line)?;
    if command.arguments.is_empty() && !rest.is_empty() && command.name() != "help" {
        bail!("`{}` takes no arguments", command.name());
    }
    (command.action)(console, rest)
}

/// Whether the command leaves the place in the run, the selection and the breakpoints as they are.
pub fn only_looks(line: &str) -> Result<bool> {
    let name = find(COMMANDS, line)?.0.name();
    Ok(matches!(name, "backtrace" | "print" | "whatis" | "info" | "list" | "last-write"))
}

/// What an empty line stands for after `line`.
pub fn repetition(line: &str) -> &str {
    match find(COMMANDS, line.trim()).map(|(command, _)| command.name()) {
        Ok("list") => "list",
        Ok("continue" | "step" | "next" | "finish" | "up" | "down") => line,
        Ok(name) if name.starts_with("reverse-") => line,
        _ => "",
    }
}

fn help(console: &mut Console<'_>) -> Result<()> {
    for (prefix, table) in [("", COMMANDS), ("info ", TOPICS)] {
        for Command { names, arguments, help, .. } in table {
            let usage = format!("{prefix}{} {arguments}", names.replace(' ', ", "));
            say!(console, "{usage:47} {help}");
        }
    }
    Ok(())
}
