//! The arguments that name a program and its world.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, ensure};
use forebode_classifier::{Settings, Subject};
use forebode_posix_model::{Client, Files, Passing, SourceLine, World};

use regex::bytes::Regex;

use crate::requests::{self, Requests};
use crate::sources::Sources;

#[derive(Clone, clap::Args)]
pub struct Inputs {
    #[command(flatten)]
    pub sources: Sources,

    /// Give the program this file as its standard input
    #[arg(long, value_name = "FILE", help_heading = "The program's world")]
    stdin: Option<PathBuf>,
    /// Set an environment variable; there are no others
    #[arg(long, value_name = "K=V", help_heading = "The program's world")]
    env: Vec<OsString>,
    /// Let the program read below this path, as well as below the working directory
    #[arg(long, value_name = "PATH", help_heading = "The program's world")]
    allow_read: Vec<PathBuf>,
    /// A library, program or symbol that the program asks for by this name, late or only in some runs
    #[arg(long, value_name = "NAME", help_heading = "The program's world")]
    load: Vec<String>,

    /// What the program was loaded with.
    #[arg(skip)]
    requests: OnceLock<Requests>,

    /// The program's working directory, if not ours
    #[arg(long, value_name = "DIR", help_heading = "The program's world")]
    cwd: Option<PathBuf>,
    /// The path by which the program is started
    #[arg(long, value_name = "PATH", hide = true)]
    started_as: Option<OsString>,
    /// The program does not find this file
    #[arg(long, value_name = "PATH", hide = true)]
    absent: Vec<PathBuf>,
    /// The program is a test, and fails unless it exits with one of these: 0, 0,77 or non-zero
    #[arg(long, value_name = "STATUSES", help_heading = "The program's world")]
    expect_status: Option<Passing>,
    /// The program is a test, and fails unless it prints something that one of these matches
    #[arg(long, value_name = "REGEX", help_heading = "The program's world")]
    expect_output: Vec<Regex>,

    /// The program is a test, and fails if it prints something that this matches
    #[arg(long, value_name = "REGEX", help_heading = "The program's world")]
    forbid_output: Vec<Regex>,

    /// Connect a client to this TCP port or Unix socket, and have it play this script
    #[arg(long, value_name = "PORT=FILE", help_heading = "The program's world")]
    client: Vec<String>,
    /// What if the lock that is taken on this line, and its unlock, did nothing?
    #[arg(long, value_name = "FILE:LINE", help_heading = "The program's world")]
    drop_lock: Vec<SourceLine>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<OsString>,
}

impl Inputs {
    /// With all that it asks for by name in this `world`.
    pub fn load(&self, world: &World) -> anyhow::Result<Subject> {
        let folder = self.cwd.clone().unwrap_or_else(|| ".".into());
        let mut requests =
            Vec::from_iter(self.load.iter().flat_map(|own| requests::named(own, &folder)));
        let subject = loop {
            let subject = self.sources.load(&self.allow_read, &requests)?;
            // Bitcode that was saved with evidence takes no more.
            let next =
                requests::next(&subject, world, &folder).filter(|own| !requests.contains(own));
            let Some(request) = next else { break subject };
            requests.push(request);
        };
        _ = self.requests.set(requests);
        for line in &self.drop_lock {
            ensure!(
                line.has_call(subject.program()),
                "--drop-lock: the program has no call at {line}"
            );
        }
        Ok(subject)
    }

    /// As [`Sources::load_optimised`].
    pub fn load_optimised(&self, given: &Subject) -> anyhow::Result<Option<Subject>> {
        let requests = self.requests.get().cloned().unwrap_or_default();
        self.sources.load_optimised(given, &self.allow_read, requests)
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.sources.files
    }

    pub fn drops_locks(&self) -> bool {
        !self.drop_lock.is_empty()
    }

    pub fn has_stdin(&self) -> bool {
        self.stdin.is_some()
    }

    /// Without `--stdin`, the program may have what is piped to us.
    pub fn add_piped_stdin(
        &self,
        mut world: World,
        subject: &Subject,
        settings: &Settings,
    ) -> World {
        if self.stdin.is_none() {
            crate::stdin::pass_on(subject, &mut world, settings);
        }
        world
    }

    /// The program cannot see the folder `hidden`.
    pub fn world(&self, hidden: &Path) -> anyhow::Result<World> {
        for setting in &self.env {
            ensure!(
                setting.as_bytes().contains(&b'='),
                "--env wants K=V, not `{}`",
                setting.display()
            );
        }
        for path in &self.allow_read {
            path.metadata().with_context(|| format!("cannot read `{}`", path.display()))?;
        }
        let stdin = self.stdin.as_ref().map(|path| {
            std::fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))
        });
        let name = self.started_as.as_deref().unwrap_or(self.sources.name());
        let arguments = std::iter::once(name).chain(self.arguments.iter().map(OsString::as_os_str));
        let here = std::env::current_dir().context("cannot read the working directory")?;
        let folder = self.cwd.as_ref().map_or(here.clone(), |own| here.join(own));
        let allowed = Vec::from_iter(self.allow_read.iter().map(|path| here.join(path)));
        let files = Files::host(&folder, &allowed, &[here.join(hidden)])
            .map(|own| own.before(&self.absent));
        let mut world =
            World::new(arguments.map(|argument| argument.as_bytes().to_vec()).collect());
        world.environment = self.env.iter().map(|setting| setting.as_bytes().to_vec()).collect();
        world.stdin = stdin.transpose()?.unwrap_or_default();
        world.stdin_is_file = self.stdin.as_ref().is_some_and(|path| path.is_file());
        world.files = files.with_context(|| format!("cannot read `{}`", folder.display()))?;
        world.passing = self.expect_status.clone();
        world.expected_output.required = self.expect_output.clone();
        world.expected_output.forbidden = self.forbid_output.clone();
        world.clients =
            self.client.iter().map(|flag| read_client(flag)).collect::<Result<_, _>>()?;
        world.origins.stdin = self.stdin.clone();
        world.origins.others = world.clients.iter().map(|client| client.name().into()).collect();
        world.dropped_locks = self.drop_lock.clone();
        Ok(world)
    }
}

fn read_client(flag: &str) -> anyhow::Result<Client> {
    let parts = flag.split_once('=').filter(|(_, path)| !path.is_empty());
    let (address, path) =
        parts.with_context(|| format!("--client wants PORT=FILE, not `{flag}`"))?;
    let script = std::fs::read(path).with_context(|| format!("cannot read `{path}`"))?;
    Ok(Client::from_file(address, path, &script)?)
}
