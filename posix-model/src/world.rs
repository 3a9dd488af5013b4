//! Everything that a run gets from outside.

use crate::annotations::Mark;
use crate::edition::Edition;
use crate::expectations::{ExpectedOutput, Passing};
use crate::files::Files;
use crate::habits::Habit;
use crate::input::Source;
use crate::intake::{Origins, Withheld};
use crate::network::Client;
use crate::threads::SourceLine;

/// The input of a run. Two runs of one program in one world differ only by their decisions.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct World {
    /// `argv[0]` first.
    pub arguments: Vec<Vec<u8>>,
    /// Entries of the form `NAME=value`.
    pub environment: Vec<Vec<u8>>,
    /// The whole of it. After these bytes the program reads the end of the file.
    pub stdin: Vec<u8>,
    /// Otherwise the standard input is a pipe.
    pub stdin_is_file: bool,
    /// What the program may read. What it writes stays in the run.
    pub files: Files,
    /// Those that connect to the program from outside, numbered from 1 in this order.
    pub clients: Vec<Client>,
    /// What the memory holds that the program marks as input. Other marks leave it as it is.
    pub marks: Vec<Mark>,
    /// What if the locks that are taken on these lines did nothing?
    pub dropped_locks: Vec<SourceLine>,
    /// There is a standard input that the program is not given, so reading it is a refusal.
    pub refuses_stdin: bool,
    /// With none, the model does what shows most faults.
    pub habit: Option<Habit>,
    /// If the program is a test, any other exit status is a violation.
    pub passing: Option<Passing>,
    /// And so is any other output.
    pub expected_output: ExpectedOutput,
    /// The newest, unless the world is that of an older trace.
    pub edition: Edition,
    #[doc(hidden)]
    pub withheld: Withheld,
    #[doc(hidden)]
    pub origins: Origins,
    /// What counts as [`World::input`], besides the marks.
    pub(crate) symbolic: Vec<Source>,
}

impl World {
    /// With no environment variables, no standard input, no files and no clients.
    pub fn new(arguments: Vec<Vec<u8>>) -> World {
        World { arguments, ..World::default() }
    }

    /// With what a trace has withheld of it.
    #[doc(hidden)]
    pub fn stdin_size(&self) -> u64 {
        self.withheld.stdin.as_ref().map_or(self.stdin.len() as u64, |excerpt| excerpt.size)
    }

    /// Whether it has this one, on its own or with all others.
    pub fn has_habit(&self, habit: Habit) -> bool {
        self.habit.is_some_and(|own| {
            own == habit || own == Habit::AllAtOnce && habit != Habit::WakesPromptly
        })
    }
}

impl Default for World {
    fn default() -> World {
        World {
            arguments: Vec::new(),
            environment: Vec::new(),
            stdin: Vec::new(),
            stdin_is_file: false,
            files: Files::default(),
            clients: Vec::new(),
            marks: Vec::new(),
            dropped_locks: Vec::new(),
            refuses_stdin: false,
            habit: None,
            passing: None,
            expected_output: ExpectedOutput::default(),
            edition: Edition::default(),
            withheld: Withheld::default(),
            origins: Origins::default(),
            symbolic: vec![Source::Arguments, Source::Stdin, Source::Clients],
        }
    }
}
