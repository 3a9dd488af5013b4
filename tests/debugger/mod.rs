//! `forebode debug`, from a pipe and from an editor's client.

mod evidence;
mod interfaces;
mod motion;
mod values;

use std::process::Command;

use crate::common::{Finished, Scratch, list, text};

const FOREBODE: &str = env!("CARGO_BIN_EXE_forebode");

/// A trace, and the source of its program.
struct Debuggee {
    scratch: Scratch,
    source: String,
    trace: String,
}

impl Debuggee {
    /// The natural run of one of the project's files.
    fn run_of(path: &str, flags: &str) -> Debuggee {
        let scratch = Scratch::with_copy_of(path);
        let name = format!("program.{}", path.rsplit('.').next().unwrap());
        scratch.forebode(&format!("detect {name} --schedules 1 --trace run.json {flags}"));
        Debuggee { source: scratch.read(&name), scratch, trace: "run.json".to_owned() }
    }

    /// The failing trace of the worst race.
    fn failure_of(scratch: Scratch, flags: &str) -> Debuggee {
        let report = scratch.check(flags);
        let worst = list(&report, "races").iter().chain(list(&report, "failures")).next().unwrap();
        let trace = text(&worst["evidence"], "failing").to_owned();
        Debuggee { source: scratch.read("program.c"), scratch, trace }
    }

    /// Replaces each `@{words}` with the number of the line that has them.
    fn with_lines(&self, template: &str) -> String {
        let mut pieces = template.split("@{");
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |text, piece| {
            let (words, rest) = piece.split_once('}').unwrap();
            let line = self.source.lines().position(|line| line.contains(words)).expect(words) + 1;
            format!("{text}{line}{rest}")
        })
    }

    /// The errors are among the output, in their places.
    fn pipe(&self, commands: &str) -> Finished {
        self.scratch.write("commands", self.with_lines(commands));
        let line = format!("\"$0\" debug {} <commands 2>&1", self.trace);
        let finished = self.scratch.run(Command::new("sh").args(["-c", &line, FOREBODE]));
        assert!(!finished.stdout.contains("panicked at debugger"), "{}", finished.stdout);
        finished
    }

    /// Each line of the script is a command, and after `=>` what it must print: pieces that are
    /// parted by `…`, of which the last ends a line.
    fn expect(&self, script: &str) {
        let steps: Vec<(&str, &str)> =
            script.lines().map(|line| line.split_once("=>").unwrap_or((line, ""))).collect();
        let commands: String = steps.iter().map(|step| format!("END\n{}\n", step.0)).collect();
        let finished = self.pipe(&commands);
        assert_eq!(finished.status, 0, "{}", finished.stdout);
        let answers: Vec<&str> =
            finished.stdout.split("error: `END` is not known").skip(1).collect();
        assert_eq!(answers.len(), steps.len(), "{}", finished.stdout);
        for ((command, expected), answer) in steps.into_iter().zip(answers) {
            let expected = self.with_lines(expected.trim()) + "\n";
            let rest =
                expected.split('…').try_fold(answer, |rest, piece| Some(rest.split_once(piece)?.1));
            assert!(
                rest.is_some() && answer.contains("error:") == expected.contains("error:"),
                "`{}` should print `{expected}`, and prints{answer}\nin all:\n{}",
                command.trim(),
                finished.stdout
            );
        }
    }
}

fn pool_shutdown() -> Debuggee {
    Debuggee::failure_of(Scratch::with_copy_of("programs/blame/pool_shutdown.c"), "")
}

/// The numbers of the source lines that were shown.
fn lines_shown(output: &str) -> Vec<u32> {
    output.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect()
}
