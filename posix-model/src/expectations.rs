//! Tests that fail. A test framework notes a failed expectation and carries on, and some failures
//! are intended, so only the exit status says whether the test has failed. The frontend has each
//! framework tell us of its failed expectations, and the violation is placed at the last of them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use forebode_engine::{Call, Fault, Output, Stream, Violation, ViolationKind};
use regex::bytes::Regex;

use crate::call_ext::{CallExt, NO_LIMIT};
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("__forebode_expectation_failed", |posix, call| {
        note(posix, call, ViolationKind::AssertionFailure, "an expectation of the test fails")
    }),
    local("__forebode_gtest_result", note_gtest_result),
    local("__forebode_test_panicked", |posix, call| {
        let stderr = call.output().bytes(Stream::Stderr);
        let message = last_panic(&String::from_utf8_lossy(&stderr));
        note(posix, call, ViolationKind::Panic, message.as_deref().unwrap_or("the test panics"))
    }),
];

/// Of a message, in characters.
const MAX_DETAIL: usize = 200;

/// The exit statuses with which a test passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    /// Any of these.
    Statuses(Vec<u8>),
    /// Any but zero, for a test that is meant to fail.
    NonZero,
}

/// Regular expressions for what a test prints, on stdout or stderr.
#[derive(Clone, Debug, Default)]
pub struct ExpectedOutput {
    /// If there are any, one must match.
    pub required: Vec<Regex>,
    /// None may match.
    pub forbidden: Vec<Regex>,
}

impl PartialEq for ExpectedOutput {
    fn eq(&self, other: &ExpectedOutput) -> bool {
        let are_equal =
            |a: &[Regex], b: &[Regex]| a.iter().map(Regex::as_str).eq(b.iter().map(Regex::as_str));
        are_equal(&self.required, &other.required) && are_equal(&self.forbidden, &other.forbidden)
    }
}

impl ExpectedOutput {
    /// How the output falls short, if it does.
    fn fault_of(&self, output: &Output) -> Option<String> {
        let matches = |pattern: &&Regex| {
            [Stream::Stdout, Stream::Stderr]
                .into_iter()
                .any(|own| pattern.is_match(&output.bytes(own)))
        };
        let lacking =
            self.required.first().filter(|_| !self.required.iter().any(|own| matches(&own)));
        let lacking = lacking.map(|pattern| format!("the test fails, by not printing `{pattern}`"));
        lacking.or_else(|| {
            Some(format!("the test fails, by printing `{}`", self.forbidden.iter().find(matches)?))
        })
    }
}

/// The last failed expectation of a run.
pub(crate) type FailedExpectation = Option<Arc<Violation>>;

impl FromStr for Passing {
    type Err = String;

    fn from_str(text: &str) -> Result<Passing, String> {
        if text == "non-zero" {
            return Ok(Passing::NonZero);
        }
        let statuses = text.split(',').map(str::parse).collect::<Result<_, _>>();
        let advice = "it must be `non-zero`, or statuses from 0 to 255 such as `0,77`";
        statuses.map(Passing::Statuses).map_err(|_| advice.to_owned())
    }
}

impl fmt::Display for Passing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Passing::NonZero => out.write_str("non-zero"),
            Passing::Statuses(all) => {
                out.write_str(&Vec::from_iter(all.iter().map(u8::to_string)).join(","))
            }
        }
    }
}

/// Fails if the program is a test, and fails by exiting with this status.
pub(crate) fn check_status(posix: &Posix, call: &Call<'_>, status: u8) -> Result<(), Fault> {
    let (passing, failed) = (&posix.world.passing, &posix.failed_expectation);
    let has_passed = match passing {
        Some(Passing::Statuses(all)) => all.contains(&status),
        Some(Passing::NonZero) => status != 0,
        None => status == 0 || failed.is_none(),
    };
    let of_output = posix.world.expected_output.fault_of(call.output());
    if has_passed && of_output.is_none() {
        return Ok(());
    }
    let violation = failed.as_deref().filter(|_| status != 0).cloned().unwrap_or_else(|| {
        let detail = of_output.unwrap_or_else(|| {
            let words = last_line(call.output()).map(|line| format!(" after it prints `{line}`"));
            format!("the test fails, by exiting with status {status}{}", words.unwrap_or_default())
        });
        call.violation_here(ViolationKind::AssertionFailure, detail)
    });
    Err(Fault::Belated(Box::new(violation)))
}

/// Of stderr, or else of stdout. A test that has no framework says there why it fails.
fn last_line(output: &Output) -> Option<String> {
    [Stream::Stderr, Stream::Stdout].into_iter().find_map(|stream| {
        let bytes = output.bytes(stream);
        let text = String::from_utf8_lossy(&bytes);
        let line = text.lines().map(str::trim).rfind(|line| !line.is_empty())?;
        Some(format!("{line:.MAX_DETAIL$}"))
    })
}

/// Rust's test harness gives each test a thread, and runs it on its own if it gets none. So the
/// first that it asks for is refused, and a test has no schedules but those of its own threads.
pub(crate) fn refuses_thread(posix: &mut Posix, call: &Call<'_>) -> bool {
    let is_harness = |depth| {
        let name = &call.function_at_depth(depth).name;
        name.contains("4test") && name.contains("test_main")
    };
    posix.world.passing.is_some()
        && !std::mem::replace(&mut posix.process.has_asked_for_thread, true)
        && (1..=call.depth()).any(is_harness)
}

fn note(posix: &mut Posix, call: &Call<'_>, kind: ViolationKind, message: &str) -> Outcome {
    let line = Vec::from_iter(message.split_whitespace()).join(" ");
    let violation = call.violation_here(kind, format!("{line:.MAX_DETAIL$}"));
    posix.failed_expectation = Some(Arc::new(violation));
    returns(0)
}

/// The argument is a `testing::TestPartResult`: a type, a file name, a line and a summary.
fn note_gtest_result(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const FAILURES: [u64; 2] = [1, 2];
    const SUMMARY: u64 = 48;
    let result = call.word(0);
    if !FAILURES.contains(&call.load_word(result, 4)?) {
        return returns(0);
    }
    let summary = call.load_word(result.wrapping_add(SUMMARY), 8)?;
    let summary = call.read_string(summary, NO_LIMIT)?.data;
    note(posix, call, ViolationKind::AssertionFailure, &String::from_utf8_lossy(&summary))
}

/// The message that Rust's panic hook has just printed, unless the test's output is captured.
fn last_panic(stderr: &str) -> Option<String> {
    let lines = stderr.rsplit_once(" panicked at ")?.1.lines().skip(1);
    Some(Vec::from_iter(lines.take_while(|line| !line.starts_with("note: "))).join(" "))
}
