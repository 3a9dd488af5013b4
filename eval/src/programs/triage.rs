//! Triages fresh ThreadSanitizer logs of SQLite and memcached.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use forebode_classifier::Report;
use forebode_classifier::report::{Race, Verdict};

use super::memcached::{self, CLIENTS, Conversation};
use super::{build, sqlite};
use crate::harness::failure;
use crate::harness::process::Process;

/// The share of a log's distinct races that must be reproduced and classified.
const TARGET_PERCENT: usize = 90;
const MEMCACHED_RUNS: usize = 3;
const REPLY_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Program {
    Sqlite,
    Memcached,
}

#[derive(clap::Args)]
pub struct Options {
    /// Only this program
    only: Option<Program>,
    /// Keep the logs, reports and evidence in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<std::path::PathBuf>,
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let folder = std::path::absolute(options.keep.as_deref().unwrap_or(scratch.path()))?;
    fs::create_dir_all(&folder)?;
    let mut is_met = true;
    if options.only != Some(Program::Memcached) {
        is_met &= triage(&folder, "sqlite", &log_sqlite(&folder)?)?;
    }
    if options.only != Some(Program::Sqlite) {
        is_met &= triage(&folder, "memcached", &log_memcached(&folder)?)?;
    }
    Ok(is_met)
}

/// A log, and the arguments that give forebode the same program.
struct Logged {
    log: String,
    arguments: Vec<String>,
}

fn log_sqlite(folder: &Path) -> anyhow::Result<Logged> {
    sqlite::copy_sources(folder)?;
    let line = format!("{} -- test.db {}", sqlite::SOURCES, sqlite::ROWS);
    let arguments = line.split(' ').map(str::to_owned).collect();
    Ok(Logged { log: sqlite::sanitizer_log(folder)?, arguments })
}

fn log_memcached(folder: &Path) -> anyhow::Result<Logged> {
    let clients: Vec<_> =
        (1..=CLIENTS).map(|client| Conversation::new(client, memcached::CHECK_ROUNDS)).collect();
    let (sanitized, mut log) = (build::sanitized_memcached()?, String::new());
    for _ in 0..MEMCACHED_RUNS {
        log += &serve(&sanitized, &clients, folder)?;
    }
    let mut arguments = Vec::new();
    for (number, client) in (1..).zip(&clients) {
        fs::write(folder.join(format!("client{number}.txt")), client.script())?;
        arguments.push(format!("--client={}=client{number}.txt", memcached::PORT));
    }
    arguments.extend([build::memcached()?.display().to_string(), "--".to_owned()]);
    arguments.extend(memcached::OPTIONS.split(' ').map(str::to_owned));
    Ok(Logged { log, arguments })
}

/// Ends with its owner.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Lets the clients talk to a native memcached on a free loopback port, and gives its stderr.
fn serve(executable: &Path, clients: &[Conversation], folder: &Path) -> anyhow::Result<String> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    let log = folder.join("stderr.txt");
    let mut command = Command::new(executable);
    // It heeds `-u` only as root, and then demands it.
    command.args(memcached::OPTIONS.split(' ')).args(["-u", "root", "-p", &port.to_string()]);
    command.stdin(Stdio::null()).stderr(fs::File::create(&log)?);
    let mut server = Server(command.spawn()?);
    let streams = clients.iter().map(|_| connect(&mut server, port));
    let streams: Vec<TcpStream> = streams.collect::<anyhow::Result<_>>()?;
    std::thread::scope(|scope| {
        let talk = |(client, stream)| scope.spawn(move || play(client, stream));
        let talks: Vec<_> = clients.iter().zip(streams).map(talk).collect();
        talks.into_iter().try_for_each(|talk| talk.join().ok().context("a client panicked")?)
    })?;
    drop(server);
    Ok(String::from_utf8_lossy(&fs::read(log)?).into_owned())
}

fn connect(server: &mut Server, port: u16) -> anyhow::Result<TcpStream> {
    const RETRY: Duration = Duration::from_millis(100);
    for _ in 0..REPLY_LIMIT.as_millis() / RETRY.as_millis() {
        ensure!(server.0.try_wait()?.is_none(), "memcached has ended before it listened");
        match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
            Ok(stream) => return Ok(stream),
            Err(_) => std::thread::sleep(RETRY),
        }
    }
    bail!("memcached does not listen")
}

/// Plays the script that forebode is given.
fn play(client: &Conversation, mut stream: TcpStream) -> anyhow::Result<()> {
    stream.set_read_timeout(Some(REPLY_LIMIT))?;
    let mut replies = BufReader::new(stream.try_clone()?);
    for line in client.script().lines() {
        let (verb, text) = line.split_once(' ').unwrap_or_default();
        let text = text.replace(r"\r\n", "\r\n");
        match verb {
            "send" => stream.write_all(text.as_bytes())?,
            "pause" => std::thread::sleep(Duration::from_millis(text.replace("ms", "").parse()?)),
            _ => {
                let mut reply = String::new();
                while !reply.ends_with(&text) {
                    ensure!(replies.read_line(&mut reply)? > 0, "memcached has hung up");
                }
            }
        }
    }
    Ok(())
}

/// Says whether the target is met.
fn triage(folder: &Path, name: &str, logged: &Logged) -> anyhow::Result<bool> {
    fs::write(folder.join(format!("{name}.log")), &logged.log)?;
    let command =
        Process::forebode(folder)?.line(&format!("triage --format json --report {name}.log"));
    let run = command.args(&logged.arguments).finish()?;
    fs::write(folder.join(format!("{name}.json")), &run.stdout)?;
    let report: Report = serde_json::from_slice(&run.stdout).context(run.stderr)?;
    for race in &report.races {
        let (verdict, why) = (race.verdict.map_or("", Verdict::name), race.reason.as_deref());
        println!("{verdict:18} {} {}", failure::describe(race), why.unwrap_or_default());
    }

    // The headings are counted here, so that an entry which triage loses shows.
    let entries = logged.log.matches("WARNING: ThreadSanitizer: data race").count()
        + logged.log.matches("WARNING: ThreadSanitizer: heap-use-after-free").count();
    let triaged = || report.races.iter().filter_map(|race| race.triage.as_ref());
    let mentions: usize = triaged().map(|triaged| triaged.mentions.len()).sum();
    let is_done = |race: &&Race| {
        race.verdict != Some(Verdict::Unclassified)
            && race.triage.as_ref().is_some_and(|triaged| triaged.reproduced)
    };
    let (done, distinct) = (report.races.iter().filter(is_done).count(), report.races.len());
    let alarms = triaged().filter(|triaged| triaged.not_a_race).count();
    println!(
        "{name}: {mentions} of {entries} entries fold into {distinct} races, of which {done} are \
         reproduced and classified and {alarms} are false alarms, in {:.1?}\n",
        run.time
    );
    Ok(distinct > 0 && mentions == entries && 100 * done >= TARGET_PERCENT * distinct)
}
