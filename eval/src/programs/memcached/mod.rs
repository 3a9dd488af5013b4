//! memcached with libevent serves four scripted clients.

mod conversation;
mod dropped_locks;
pub mod live;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use conversation::Conversation;
pub use dropped_locks::{DroppedLocks, check_for_crash};
use forebode_classifier::Report;
use forebode_classifier::report::{Access, Race, Verdict};

use super::build::{self, Toolchain};
use crate::harness::failure::{self, Cause, Failure};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::{Finished, Process};
use crate::harness::suite::{Prepared, Suite, Test};

const REPLIES: Group = Group { title: "`run` gives the right replies", target: 100 };
const RACES: Group = Group { title: "`check` finds and classifies the races", target: 100 };
pub const PORT: u16 = 11211;
pub const OPTIONS: &str = "-t 4 -U 0 -l 127.0.0.1";
pub const RUN_ROUNDS: usize = 500;
pub const CHECK_ROUNDS: usize = 10;
const MAX_CHECK: Duration = Duration::from_secs(300);

/// A race that ThreadSanitizer shows in a native build.
struct Kind {
    variable: &'static str,
    function: &'static str,
    /// One of which makes the other access. If there are none, any may.
    others: &'static [&'static str],
}

const KINDS: [Kind; 6] = [
    Kind {
        variable: "refcount",
        function: "limited_get",
        others: &["do_item_remove", "do_item_get", "lru_pull_tail"],
    },
    Kind {
        variable: "it_flags",
        function: "lru_pull_tail",
        others: &["do_item_unlink", "do_item_bump"],
    },
    Kind { variable: "current_time", function: "clock_handler", others: &[] },
    Kind { variable: "stats_state", function: "clock_handler", others: &["do_item_link"] },
    Kind {
        variable: "freecurr",
        function: "threadlocal_stats_aggregate",
        others: &["do_cache_free"],
    },
    Kind { variable: "event_debug_mode_too_late", function: "event_debug_note_", others: &[] },
];

pub struct Memcached;

pub struct Served {
    executable: PathBuf,
    clients: Vec<Conversation>,
    is_check: bool,
}

impl Suite for Memcached {
    const NAME: &str = "memcached";
    /// How many rounds of requests each client makes.
    type Data = usize;
    type Ready = Served;

    fn tests(&self) -> anyhow::Result<Vec<Test<usize>>> {
        let tests = [("run", REPLIES, RUN_ROUNDS), ("check", RACES, CHECK_ROUNDS)];
        Ok(tests.map(|(name, group, data)| Test { name: name.to_owned(), group, data }).into())
    }

    fn prepare(&self, test: &Test<usize>) -> Prepared<Served> {
        Ok(Ok(Served {
            executable: build::memcached(Toolchain::Forebode)?,
            clients: Conversation::all(test.data),
            is_check: test.group == RACES,
        }))
    }

    fn judge(&self, served: Served, limit: Duration) -> anyhow::Result<Outcome> {
        if served.is_check {
            // A check that is too slow still shows what it finds.
            let run = served.start("check --format json", limit.max(3 * MAX_CHECK))?;
            return Ok(failure::report_of(&run).and_then(|report| score(&report, run.time)).into());
        }
        let run = served.start("run", limit)?;
        if !run.is_success() {
            return Ok(Outcome::Failed(Failure::of_process(&run)));
        }
        Ok(conversation::check_replies(&served.clients, &String::from_utf8_lossy(&run.stdout))
            .into())
    }
}

impl Served {
    fn start(&self, command: &str, limit: Duration) -> anyhow::Result<Finished> {
        let scratch = tempfile::tempdir()?;
        let clients = client_flags(&self.clients, scratch.path())?;
        let forebode = Process::forebode(scratch.path())?.line(command).args(clients);
        let run = forebode.arg(&self.executable).arg("--").line(OPTIONS).within(limit).finish()?;
        println!("`forebode {command}` takes {:.1?}", run.time);
        Ok(run)
    }
}

/// Writes the scripts, and gives the flags that name them for a command that runs in `folder`.
pub fn client_flags(clients: &[Conversation], folder: &Path) -> anyhow::Result<Vec<String>> {
    let write = |(number, client): (usize, &Conversation)| {
        std::fs::write(folder.join(format!("client{number}.txt")), client.script())?;
        Ok(format!("--client={PORT}=client{number}.txt"))
    };
    (1..).zip(clients).map(write).collect()
}

impl Kind {
    fn matches(&self, race: &Race) -> bool {
        let is_in = |access: &Access, function: &str| {
            access.stack.first().is_some_and(|frame| frame.function.starts_with(function))
        };
        let is_pair = |one, other| {
            is_in(one, self.function)
                && (self.others.is_empty() || self.others.iter().any(|name| is_in(other, name)))
        };
        let [first, second] = &race.accesses[..] else { return false };
        race.variable.contains(self.variable) && (is_pair(first, second) || is_pair(second, first))
    }
}

fn score(report: &Report, time: Duration) -> Result<(), Failure> {
    for race in &report.races {
        let mark = if KINDS.iter().any(|kind| kind.matches(race)) { '*' } else { ' ' };
        println!(
            "{mark} {:18} {}",
            race.verdict.map_or("", Verdict::name),
            failure::describe(race)
        );
    }
    let (races, failures) = (report.races.len(), report.failures.len());
    println!("{races} races, * of a kind that ThreadSanitizer shows; {failures} failures\n");

    let is_missed = |kind: &&Kind| !report.races.iter().any(|race| kind.matches(race));
    let missed: Vec<&str> = KINDS.iter().filter(is_missed).map(|kind| kind.variable).collect();
    failure::check_complete(report)?;
    if !missed.is_empty() {
        return Err(Cause::Missed.with(format!("the races on {}", missed.join(", "))));
    }
    if time > MAX_CHECK {
        return Err(Cause::Limit.with(format!("it takes longer than {MAX_CHECK:?}")));
    }
    Ok(())
}

/// The words that give a command of forebode, run in `folder`, the server and its clients.
pub(super) fn workload(folder: &Path) -> anyhow::Result<Vec<String>> {
    let mut words = client_flags(&Conversation::all(CHECK_ROUNDS), folder)?;
    words.push(build::memcached(Toolchain::Forebode)?.display().to_string());
    words.extend(["--"].into_iter().chain(OPTIONS.split(' ')).map(str::to_owned));
    Ok(words)
}
