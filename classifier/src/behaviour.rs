//! What a program can be seen to do, for comparing it with a patched version of itself.
//!
//! A lock around each access of `total += n` leaves no data race, and still prints a wrong total. So
//! a patch needs a specification. We take the one of Černý and others ("From Non-preemptive to
//! Preemptive Scheduling using Synchronization Synthesis", CAV 2015): the original program is right
//! when no thread is interrupted between two racing accesses. Unlike them we sample its runs, and we
//! also let a thread be interrupted when a loop comes round, so that progress can be watched.

use std::collections::BTreeSet;
use std::ops::Range;

use forebode_engine::program::{Site, demangle};
use forebode_engine::schedule::Scheduler;
use forebode_engine::{Ending, Machine, Observer, Status, Stream, ThreadId};
use forebode_posix_model::{Posix, World};
use forebode_search::updates::{LostUpdate, Updates};
use forebode_search::{Campaign, Ignored, Lab, Outcome, Walk, random_scheduler, survey};

use crate::report::escape;
use crate::{Error, Model, Settings, Subject};

/// How many runs are made: at least; at least if they are cheap; and at most.
const RUNS: [usize; 3] = [8, 400, 3000];
/// What the runs after the least may cost, at an effort of 1.
const ALLOWANCE: u64 = 60_000_000;
/// A set has settled if it did not grow in the last three quarters of the runs.
const PLATEAU: usize = 4;
/// Whole outcomes are compared only if there are this few, since a rare one may have been missed.
const FEW_OUTCOMES: usize = 4;

/// Where a thread can be interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preemption {
    /// Before each event, as on a real machine.
    Anywhere,
    /// Not between two racing accesses, unless a loop has come round to the same one.
    AsIntended,
}

/// What sampled runs of one input have shown. Runs that fail are left out.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    outcomes: Growing<Outcome>,
    /// Each line of output, and each exit status, in words.
    lines: Growing<String>,
    /// The same without their figures.
    shapes: Growing<String>,
    runs: usize,
    /// In the functions that were watched.
    pub lost_updates: BTreeSet<LostUpdate>,
}

#[derive(Clone, Debug)]
struct Growing<T> {
    items: BTreeSet<T>,
    /// The number of the run that last added one.
    last_news: usize,
}

impl<T> Default for Growing<T> {
    fn default() -> Self {
        Growing { items: BTreeSet::new(), last_news: 0 }
    }
}

impl<T: Ord> Growing<T> {
    fn add(&mut self, item: T, run: usize) {
        if self.items.insert(item) {
            self.last_news = run;
        }
    }

    fn has_settled(&self, runs: usize) -> bool {
        !self.items.is_empty() && PLATEAU * self.last_news <= runs
    }
}

impl Behaviour {
    /// Samples runs until they show nothing new. Lost updates are looked for in these `functions`.
    pub fn of(
        subject: &Subject,
        world: World,
        settings: &Settings,
        preemption: Preemption,
        functions: &BTreeSet<String>,
    ) -> Result<Behaviour, Error> {
        let mut settings = settings.clone();
        if preemption == Preemption::AsIntended {
            settings.memory_model = Model::Sc;
        }
        let own = subject.program().functions.iter().filter(|own| !own.is_library);
        let watched = own.filter(|own| functions.contains(&demangle(&own.name)));
        let watched = Vec::from_iter(watched.map(|function| function.code.clone()));
        let sample = |settings: &Settings| {
            let mut campaign = Campaign::new(settings.setup(subject), settings.seed);
            let mut scenario = survey::begin(&mut campaign, world, None, None)?;
            // Only the accesses of known races are events, and so places to interrupt a thread.
            _ = survey::widen(&mut campaign, &mut scenario);
            let allowance = ALLOWANCE.saturating_mul(settings.effort);
            Ok(campaign.alone(&mut scenario, |lab| {
                Behaviour::sample(lab, preemption, &watched, allowance)
            }))
        };
        Ok(settings.in_pool(|| settings.with_problems(subject, sample))??.0)
    }

    /// Something that this shows and the `reference` does not, as a clause.
    pub fn news_against(&self, reference: &Behaviour) -> Option<String> {
        let new = |ours: &Growing<String>, theirs: &Growing<String>| {
            ours.items.difference(&theirs.items).next().cloned()
        };
        let (runs, outcomes) = (reference.runs, &reference.outcomes);
        if self.outcomes.items.is_empty() && !outcomes.items.is_empty() {
            return Some("no run finishes".to_owned());
        } else if !reference.lines.has_settled(runs) {
            return new(&self.shapes, &reference.shapes)
                .filter(|_| reference.shapes.has_settled(runs));
        }
        let is_known = outcomes.has_settled(runs) && outcomes.items.len() <= FEW_OUTCOMES;
        let has_new_outcome = is_known && !self.outcomes.items.is_subset(&outcomes.items);
        new(&self.lines, &reference.lines).or_else(|| {
            has_new_outcome.then(|| "its lines come in another order or number".to_owned())
        })
    }

    /// Whether its output was regular enough for [`Behaviour::news_against`] to compare every line.
    pub fn has_settled(&self) -> bool {
        self.lines.has_settled(self.runs)
    }

    fn sample(
        lab: &mut Lab<'_>,
        preemption: Preemption,
        watched: &[Range<u32>],
        allowance: u64,
    ) -> Behaviour {
        let ([least, usual, most], scenario) = (RUNS, lab.scenario);
        let mut behaviour = Behaviour::default();
        while behaviour.runs < most && !lab.is_stopped() {
            let is_done = behaviour.runs >= usual && behaviour.outcomes.has_settled(behaviour.runs);
            if is_done || behaviour.runs >= least && lab.has_passed(allowance) {
                break;
            }
            let mut scheduler = random_scheduler(&mut lab.rng, scenario.bounds.run.moves);
            let start = scenario.start.observed_by(Updates::new(scenario.program(), watched));
            let mut walk = Walk::new(lab, start);
            match preemption {
                Preemption::Anywhere => walk.go_on(lab, &mut *scheduler),
                Preemption::AsIntended => go_on_as_intended(lab, &mut walk, &mut *scheduler),
            }
            behaviour.add(&walk.run, &scenario.setup.ignored);
        }
        behaviour
    }

    fn add(&mut self, run: &Machine<Posix, Updates<'_>>, ignored: &Ignored) {
        self.runs += 1;
        self.lost_updates.extend(run.observer.lost());
        let Some(&Ending::Exit(status)) = run.ending() else { return };
        self.outcomes.add(Outcome::of(run, ignored), self.runs);
        for (channel, line) in lines_of(run, ignored) {
            let shape = Vec::from_iter(line.iter().copied().filter(|byte| !byte.is_ascii_digit()));
            self.lines.add(format!("{channel} has \"{}\"", escape(&line)), self.runs);
            self.shapes.add(format!("{channel} has a line like \"{}\"", escape(&shape)), self.runs);
        }
        let status = Some(status).filter(|_| ignored.keeps_exit_status());
        let ending =
            status.map_or("it exits".to_owned(), |own| format!("it exits with status {own}"));
        self.lines.add(ending.clone(), self.runs);
        self.shapes.add(ending, self.runs);
    }
}

/// Each line that a run has written, with the name of its stream or file.
pub(crate) fn lines_of<O: Observer>(
    run: &Machine<Posix, O>,
    ignored: &Ignored,
) -> Vec<(String, Vec<u8>)> {
    let streams = run.output().streams().map(|own| (name_of(own), run.output().bytes(own)));
    let files = run.environment.written_files(run.memory()).into_iter();
    let files = files.filter(|(path, _)| ignored.keeps_file(path));
    let files = files
        .map(|(path, bytes)| (format!("`{path}`"), ignored.mask_all(bytes.unwrap_or_default())));
    let mut lines = Vec::new();
    for (channel, bytes) in streams.chain(files) {
        lines.extend(
            bytes
                .split_inclusive(|&byte| byte == b'\n')
                .map(|line| (channel.clone(), line.to_vec())),
        );
    }
    lines
}

fn name_of(stream: Stream) -> String {
    match stream {
        Stream::Client(number) => format!("the reply to client {}", u32::from(number) + 1),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// Takes a run to its end under [`Preemption::AsIntended`].
fn go_on_as_intended(
    lab: &mut Lab<'_>,
    walk: &mut Walk<'_, Updates<'_>>,
    scheduler: &mut dyn Scheduler,
) {
    // The racing accesses that the last thread has made since it could last be interrupted.
    let (mut last, mut made) = (None, BTreeSet::new());
    loop {
        let is_midway = |lab: &mut Lab<'_>, thread| {
            racing_access(lab, &walk.run, thread).is_some_and(|next| !made.contains(&next))
        };
        let bound = last.filter(|&thread| !walk.was_thinned() && is_midway(lab, thread));
        let forced = bound.and_then(|thread| walk.choose_among(scheduler, |own| own == thread));
        if forced.is_none() {
            made.clear();
        }
        let Some(next) = forced.or_else(|| walk.choose(scheduler)) else { return };
        let access = racing_access(lab, &walk.run, next.thread);
        last = access.map(|_| next.thread);
        made.extend(access);
        scheduler.moved(next.thread, &walk.make(lab, next));
        walk.end_if_hopeless();
    }
}

/// The site and the address of the racing access that the thread is about to make.
fn racing_access(
    lab: &mut Lab<'_>,
    run: &Machine<Posix, Updates<'_>>,
    thread: ThreadId,
) -> Option<(Site, u64)> {
    let is_ready = run.ending().is_none() && matches!(run.status(thread), Status::Ready { .. });
    let site = is_ready.then(|| run.site(thread)).filter(|&site| lab.watched.contains(site))?;
    Some((site, lab.next_accesses(run, thread).last()?.address))
}
