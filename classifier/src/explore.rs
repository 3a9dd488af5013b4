//! Every outcome of a small program under a memory model.
//!
//! The search matches states, and preempts at synchronisation and at racing accesses. It learns of
//! those as it goes, and starts again with each new one. If it runs out of work, runs are sampled.

use std::collections::BTreeMap;
use std::path::Path;

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Ending, Stream};
use forebode_posix_model::World;
use forebode_search::{
    Campaign, Cut, Graph, Lab, Outcome, Run, Scenario, Walk, natural, random_scheduler, survey,
};

use crate::evidence::Record;
use crate::report::{self, Archive, Exhibit, Exploration, Explored, StaleAccess, Violation};
use crate::{Error, Settings, Subject};

/// Some seconds, and some hundred megabytes.
const SEARCH_COST: u64 = 400_000_000;
const MAX_SAMPLES: usize = 2000;
/// What a shell reports for a program that aborted.
const ABORTED: u8 = 134;

/// Lists every outcome of a small program for one input, or a sample if its states are too many.
/// Saves a trace of each failure in the folder `out`.
pub fn explore(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
) -> Result<Exploration, Error> {
    let list = |settings: &Settings| list_outcomes(subject, world, settings, out);
    let (mut exploration, problems) = settings.with_problems(subject, list)?;
    exploration.problems.extend(problems);
    Ok(exploration)
}

fn list_outcomes(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
) -> Result<Exploration, Error> {
    let mut campaign = Campaign::new(settings.setup(subject), settings.seed);
    let mut scenario = survey::begin(&mut campaign, world, None, Some(1))?;
    let mut search =
        Search { campaign: &mut campaign, scenario: &mut scenario, ends: BTreeMap::new() };
    let max_cost = SEARCH_COST.saturating_mul(settings.effort);
    let mut problems = search.campaign.problems.clone();
    let states = if problems.is_empty() { search.enumerate(max_cost) } else { None };
    if states.is_none() && problems.is_empty() {
        search.sample(max_cost / 4);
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
    campaign: &'a mut Campaign,
    scenario: &'a mut Scenario,
    ends: BTreeMap<Outcome, Run>,
}

impl Search<'_> {
    /// How many states there are, if they were all visited.
    fn enumerate(&mut self, allowance: u64) -> Option<usize> {
        let (mut graph, max_cost) =
            (Graph::default(), self.campaign.cost.saturating_add(allowance));
        loop {
            let left = max_cost.saturating_sub(self.campaign.cost);
            let explore = |lab: &mut Lab<'_>| graph.explore(lab, &lab.scenario.start, left);
            match self.campaign.alone(self.scenario, explore) {
                Ok(_) => break,
                Err(Cut::NewRace) => {}
                Err(Cut::Allowance | Cut::Stopped) => return None,
            }
        }
        let ends = (0..graph.states()).filter(|&id| graph[id].end.is_some());
        self.ends.extend(self.campaign.in_parallel(self.scenario, ends, |lab, id| {
            let run = graph.reach(lab, &lab.scenario.start, id);
            finish(lab, run, &mut natural())
        }));
        Some(graph.states())
    }

    fn sample(&mut self, allowance: u64) {
        let max_cost = self.campaign.cost.saturating_add(allowance);
        for _ in 0..MAX_SAMPLES {
            let (outcome, run) = self.campaign.alone(self.scenario, |lab| {
                let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves);
                finish(lab, lab.scenario.start.clone(), &mut *scheduler)
            });
            if self.scenario.setup.is_stopped() {
                break;
            }
            self.ends.entry(outcome).or_insert(run);
            if self.campaign.cost > max_cost {
                break;
            }
        }
    }
}

fn finish(lab: &mut Lab<'_>, run: Run, scheduler: &mut dyn Scheduler) -> (Outcome, Run) {
    let mut walk = Walk::new(lab, run);
    (walk.finish(lab, scheduler), walk.run)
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
            let record = Record::of(run);
            let id = report::names::failure_id(run.program(), failure, &record.world);
            let exhibit = Exhibit {
                name: crate::evidence::FAILING_TRACE.to_owned(),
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
