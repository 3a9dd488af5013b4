//! Every outcome of a small program under a memory model.
//!
//! The search matches states, and preempts at synchronisation and at racing accesses. It learns of
//! those as it goes, and starts again with each new one. If it runs out of work, runs are sampled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use forebode_engine::{Ending, SiteSet, Stream};
use forebode_posix_model::World;

use crate::budget::Budget;
use crate::graph::Graph;
use crate::lab::{Lab, Record, Run, natural};
use crate::outcome::Outcome;
use crate::report::{self, Archive, Exhibit, Exploration, Explored, StaleAccess, Violation};
use crate::scenario::{self, Recording, Scenario, random_scheduler};
use crate::{Error, Settings, Subject};

/// Some seconds, and some hundred megabytes.
const SEARCH_WORK: u64 = 400_000_000;
const MAX_SAMPLES: usize = 2000;
/// What a shell reports for a program that aborted.
const ABORTED: u8 = 134;

/// Saves a trace of each failure in the folder `out`.
pub fn explore(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
) -> Result<Exploration, Error> {
    let list = |settings: &Settings| list_outcomes(subject, world, settings, out);
    let (mut exploration, problems) = crate::ledger::with_problems(subject, settings, list)?;
    exploration.problems.extend(problems);
    Ok(exploration)
}

fn list_outcomes(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
) -> Result<Exploration, Error> {
    let start = scenario::start(subject.program(), Arc::new(world), settings);
    let first =
        Recording::natural(start.clone(), SiteSet::empty(), settings.max_instructions, settings);
    let scenario = Scenario {
        moves: first.moves,
        brisk_moves: first.moves,
        duration: first.duration,
        ..Scenario::new(0, start, Budget::new(first.work, settings), settings)
    };
    let mut search =
        Search { scenario: &scenario, watched: SiteSet::default(), ends: BTreeMap::new() };
    let max_work = SEARCH_WORK.saturating_mul(settings.effort);
    let states = if first.problem.is_some() { None } else { search.enumerate(max_work) };
    let mut problems = BTreeSet::from_iter(first.problem);
    if states.is_none() && problems.is_empty() {
        search.sample(max_work / 4);
        problems.insert(match settings.is_stopped() {
            true => crate::settings::STOPPED.to_owned(),
            false => {
                "the states are too many, so runs were sampled; try a higher --effort".to_owned()
            }
        });
    }

    let (mut outcomes, archive) = (Vec::new(), Archive::new(subject, out, settings));
    for (outcome, run) in &search.ends {
        match run.ending() {
            Some(Ending::Unknown { reason, .. }) => _ = problems.insert(reason.clone()),
            _ => outcomes.extend(describe(*outcome, run, &archive)?),
        }
    }
    let key = |own: &Explored| {
        (
            own.violation.is_none(),
            own.evidence.clone(),
            own.violation
                .as_ref()
                .map(|violation| format!("{violation:?}"))
                .filter(|_| own.evidence.is_none()),
            own.stdout.clone(),
            own.stderr.clone(),
            own.exit,
        )
    };
    outcomes.sort_by_cached_key(key);
    outcomes.dedup_by_key(|own| key(own));
    problems.extend(archive.problems());
    let (states, kept) = (states.unwrap_or(0), archive.kept());
    Ok(Exploration { outcomes, states, kept, ..Exploration::new(settings.memory_model, problems) })
}

struct Search<'a> {
    scenario: &'a Scenario,
    watched: SiteSet,
    ends: BTreeMap<Outcome, Run>,
}

impl Search<'_> {
    /// How many states there are, if they were all visited.
    fn enumerate(&mut self, mut max_work: u64) -> Option<usize> {
        loop {
            let (watched, start) = (self.watched.clone(), &self.scenario.start);
            let (mut lab, mut graph) = (Lab::new(self.scenario, &watched, 0), Graph::default());
            if graph.explore(&mut lab, start, max_work).is_some() {
                for id in (0..graph.len()).filter(|&id| graph[id].end.is_some()) {
                    let mut run = graph.reach(&mut lab, start, id);
                    self.ends.insert(lab.finish(&mut run, &mut natural()), run);
                }
                return Some(graph.len());
            }
            max_work = max_work.saturating_sub(lab.notes.work);
            self.watch_races_of(&lab);
            lab.has_met_new_sites().then_some(())?;
        }
    }

    fn sample(&mut self, max_work: u64) {
        let (mut work, settings) = (0, &self.scenario.settings);
        for seed in (0..).take(MAX_SAMPLES).take_while(|_| !settings.is_stopped()) {
            let watched = self.watched.clone();
            let mut lab = Lab::new(self.scenario, &watched, settings.seed.wrapping_add(seed));
            let mut scheduler = random_scheduler(&mut lab.rng, self.scenario.moves);
            let mut run = self.scenario.start.clone();
            self.ends.entry(lab.finish(&mut run, &mut *scheduler)).or_insert(run);
            self.watch_races_of(&lab);
            work += lab.notes.work;
            if work > max_work {
                break;
            }
        }
    }

    fn watch_races_of(&mut self, lab: &Lab<'_>) {
        for pair in lab.notes.leads.iter().map(|lead| lead.instance.pair()) {
            pair.sides.iter().for_each(|side| self.watched.insert(side.0, pair.origin));
        }
    }
}

fn describe(outcome: Outcome, run: &Run, archive: &Archive<'_>) -> Result<Option<Explored>, Error> {
    let text = |stream| String::from_utf8_lossy(&run.output().bytes(stream)).into_owned();
    let mut explored = Explored {
        stdout: text(Stream::Stdout),
        stderr: text(Stream::Stderr),
        exit: ABORTED,
        violation: Violation::of(run),
        stale_accesses: Vec::new(),
        evidence: None,
    };
    match (run.ending(), outcome.failure()) {
        (_, Some(failure)) => {
            let (record, id) = (Record::of(run), report::names::failure_id(run.program(), failure));
            let exhibit = Exhibit {
                name: "failing.json".to_owned(),
                record: &archive.verify(&record)?,
                race: None,
            };
            explored.stale_accesses = StaleAccess::all_in(run.program(), &record);
            explored.evidence = archive.save_one(&id, exhibit);
        }
        (Some(&Ending::Exit(status)), _) => explored.exit = status,
        _ => return Ok(None),
    }
    Ok(Some(explored))
}
