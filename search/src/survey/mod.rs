//! Finds the races of one input, and the failures that need none.
//!
//! A survey starts with the natural run and a few random ones, which are recorded. If the program's
//! schedules then prove too many to try, [`widen`] holds threads at each contested place in turn,
//! until runs have long shown nothing new. Last it waits out the threads that poll, and sweeps those places.

mod kills;
mod runs;
mod standoff;
mod sweep;

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::Ending;
use forebode_engine::schedule::Recorded;
use forebode_engine::trace::{Decisions, Divergence, Replayer};
use forebode_posix_model::World;
use rand::RngExt;

use runs::{Surveyed, first_run, holding_run, scheduled_run};
pub(crate) use sweep::sweep_from;

use crate::run::Place;
use crate::{
    Campaign, Cut, Lead, Pace, Purpose, RaceKey, RunSize, Scenario, natural, random_scheduler,
};

/// Runs are made this many at a time; the races of one batch are events in the next.
const BATCH: usize = 4;
/// How many runs are recorded: at least, unless a race is known; then at least; and at most.
const RECORDED: [usize; 3] = [6, 2, 24];
/// Coverage counts as complete only when each contested place has been held this often.
const MIN_HOLDS: u32 = 8;
/// If the first run has too many threads, the others are given up at this many, as they would not
/// end either.
const THREADS_OF_ENDLESS_RUN: usize = 64;
/// How many instructions may be recorded in vain, beyond those of one run.
const SPARE_RECORDING: u64 = 32_000_000;
/// So many different standoffs share an allowance.
const MAX_STANDOFFS: usize = 3;
/// What setting an input up costs, beside its runs.
const INPUT_COST: u64 = 100_000;

/// Why the first run of an input that we made up was not taken to its end.
pub struct GivenUp {
    /// The limit or the unsupported call that it met, in words for the report.
    pub reason: String,
    /// Whether it was only too long, and had met a race by then.
    pub has_raced: bool,
}

/// Records so many `schedules` of the input that the user gave, or as many as are cheap. `saved`
/// takes the place of the natural one.
pub fn begin(
    campaign: &mut Campaign,
    world: World,
    saved: Option<&Decisions>,
    schedules: Option<usize>,
) -> Result<Scenario, Divergence> {
    tracing::info!("recording the first run");
    let mut scenario = Scenario::new(0, campaign.setup.clone(), world, RunSize::default());
    let (origin, mut run, mut replayed) = (scenario.start.clone(), scenario.start.clone(), 0);
    if let Some(saved) = saved {
        match Replayer::new(saved, &mut run).until(&scenario.setup.stop).finish(&mut run) {
            Err(_) if scenario.setup.is_stopped() => {}
            work => replayed = work?,
        }
    }
    let (mut first, start) =
        campaign.alone(&mut scenario, |lab| first_run(lab, run, Pace::Natural));
    first.size.instructions += replayed;
    first.size.cost += replayed;
    tracing::info!(?first.size, "the first run has ended");
    if let Some(start) = start.filter(|_| saved.is_none()) {
        scenario.start = start;
    }
    scenario.bounds.run = first.size;
    campaign.stretches.limit_recording(first.size.instructions.saturating_add(SPARE_RECORDING));
    campaign.scenarios += 1;
    campaign.inputs.insert(scenario.input_key);
    if first.has_too_many_threads {
        scenario.start.max_threads = scenario.start.max_threads.min(THREADS_OF_ENDLESS_RUN);
    }

    // A run that hit its limit would only be followed by more of the same.
    scenario.has_one_thread = first.has_one_thread;
    let schedules = if first.has_hit_limit || first.has_one_thread { Some(1) } else { schedules };
    // Time slices end within long stretches, so no replay of the natural run can skip those. The
    // same order of events is run again, which records them all, and stands in for it.
    if campaign.stretches.has_anchors() && saved.is_none() && schedules != Some(1) {
        let mut same = Recorded::new(&first.record.decisions.schedule, natural());
        let again =
            campaign.alone(&mut scenario, |lab| scheduled_run(lab, origin, &mut same, false));
        take_in(campaign, &mut scenario, again, true);
        take_in(campaign, &mut scenario, first, false);
    } else {
        take_in(campaign, &mut scenario, first, true);
    }
    record(campaign, &mut scenario, schedules);
    Ok(scenario)
}

/// Records runs of an input that we made up, starting from what is known of the `given` one.
pub fn begin_other(
    campaign: &mut Campaign,
    given: &Scenario,
    world: World,
    schedules: Option<usize>,
) -> Result<Scenario, GivenUp> {
    let mut scenario =
        Scenario::new(campaign.scenarios, campaign.setup.clone(), world, given.bounds.run);
    campaign.cost += INPUT_COST;
    scenario.coverage.usage = given.coverage.usage.clone();
    let run = scenario.start.clone();
    let (first, start) = campaign.alone(&mut scenario, |lab| first_run(lab, run, Pace::Events));
    if let Some(Ending::Unknown { reason, is_limit }) = first.ending {
        let has_raced = is_limit && first.sightings.iter().next().is_some();
        return Err(GivenUp { reason, has_raced });
    }
    campaign.scenarios += 1;
    campaign.inputs.insert(scenario.input_key);
    (scenario.bounds.run, scenario.has_one_thread) = (first.size, first.has_one_thread);
    let schedules = if first.has_one_thread { Some(1) } else { schedules };
    if let Some(start) = start {
        scenario.start = start;
    }
    take_in(campaign, &mut scenario, first, true);
    record(campaign, &mut scenario, schedules);
    Ok(scenario)
}

/// Adds random runs to the first, and measures a typical run by them.
fn record(campaign: &mut Campaign, scenario: &mut Scenario, schedules: Option<usize>) {
    let [least, least_with_races, most] = RECORDED;
    let (mut sizes, mut dearest, mut has_skipped_much) = (Vec::new(), None, false);
    while !scenario.setup.is_stopped() {
        let is_clean = scenario.leads.is_empty() && scenario.is_given();
        let affordable = scenario.bounds.runs(Purpose::Recording);
        let wanted = affordable.clamp(if is_clean { least } else { least_with_races }, most);
        let left = schedules.unwrap_or(wanted).saturating_sub(scenario.recorded.len());
        let batch = campaign.in_parallel(scenario, 0..left.min(BATCH), |lab, index| {
            let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves);
            // A failure may come before the second access of the race that causes it.
            scheduled_run(lab, lab.scenario.start.clone(), &mut *scheduler, index % 2 == 0)
        });
        let is_last = batch.is_empty() || batch.iter().any(|run| run.has_hit_limit);
        for run in batch {
            has_skipped_much |= run.has_skipped_much;
            dearest = dearest.max(Some(run.size.cost));
            sizes.extend(matches!(run.ending, Some(Ending::Exit(_))).then_some(run.size));
            take_in(campaign, scenario, run, true);
        }
        sizes.sort_by_key(|size| size.cost);
        if let Some(&median) = sizes.get(sizes.len() / 2) {
            let instructions = median.instructions.max(scenario.bounds.run.instructions);
            scenario.bounds.run = RunSize { instructions, ..median };
        } else if let Some(dearest) = dearest {
            // None has finished. The first run has paid in full for stretches that the others skip.
            scenario.bounds.run.cost = scenario.bounds.run.cost.min(dearest);
        }
        if is_last {
            break;
        }
    }
    if scenario.is_given() && !scenario.bounds.is_cheap() && !has_skipped_much {
        campaign.stretches.become_sparing();
    }
    tracing::info!(runs = scenario.recorded.len(), ?scenario.bounds.run, "recorded");
}

/// Makes more runs, most of them with threads held at a contested place. It is done when each such
/// place has had its turns, and the later half of all runs has shown nothing new.
pub fn widen(campaign: &mut Campaign, scenario: &mut Scenario) -> Result<(), Cut> {
    let max_cost = campaign.cost + scenario.bounds.allowance(Purpose::Survey);
    let (mut runs, mut last_news, mut standoffs) = (0, BATCH, BTreeMap::new());
    let ended = loop {
        if scenario.setup.is_stopped() {
            break Err(Cut::Stopped);
        } else if runs >= 2 * last_news && scenario.coverage.least_holds() >= MIN_HOLDS {
            break Ok(());
        } else if campaign.cost >= max_cost || !campaign.problems.is_empty() {
            break Err(Cut::Allowance);
        }
        let known = (scenario.pairs.len(), campaign.failures.len());
        let target = |index| (index > 0).then(|| scenario.coverage.next_target()).flatten();
        let targets: Vec<_> = (0..BATCH).map(target).collect();
        let mut is_news = false;
        for (run, standoff) in campaign.in_parallel(scenario, targets, holding_run) {
            is_news |= scenario.coverage.add(run);
            if let Some(standoff) = standoff.filter(|_| standoffs.len() < MAX_STANDOFFS) {
                standoffs.entry(standoff.key()).or_insert(standoff);
            }
        }
        runs += BATCH;
        if is_news || known != (scenario.pairs.len(), campaign.failures.len()) {
            last_news = runs;
        }
    };
    tracing::info!(runs, last_news, standoffs = standoffs.len(), ?ended, "surveyed");
    if campaign.problems.is_empty() && !scenario.setup.is_stopped() {
        let share = scenario.bounds.allowance(Purpose::Standoffs) / standoffs.len().max(1) as u64;
        campaign.in_parallel(scenario, standoffs.into_values(), |lab, own| own.outlast(lab, share));
        sweep_targets(campaign, scenario);
    }
    ended
}

/// Sweeps the contested places, the rarest first, while the allowance lasts.
fn sweep_targets(campaign: &mut Campaign, scenario: &mut Scenario) {
    let max_cost = campaign.cost + scenario.bounds.allowance(Purpose::Sweeps);
    let sweeps = Vec::from_iter(scenario.coverage.targets().into_iter().flat_map(sweep::sweeps_of));
    for batch in sweeps.chunks(BATCH) {
        if campaign.cost + 2 * scenario.bounds.run.cost < max_cost && !scenario.setup.is_stopped() {
            campaign.in_parallel(scenario, batch.iter().copied(), sweep::sweep);
        }
    }
}

/// Keeps leads from all over a run, and the run itself if it `is_recorded`.
fn take_in(campaign: &mut Campaign, scenario: &mut Scenario, run: Surveyed, is_recorded: bool) {
    let Surveyed { record, sightings, .. } = run;
    for (pair, count, samples) in sightings.iter() {
        let race = RaceKey::of(scenario.program(), pair);
        let mut picks = match scenario.instances.contains_key(&race) {
            _ if !is_recorded => continue,
            true => vec![campaign.rng.random_range(..samples.len())],
            false => vec![0, samples.len() / 2, samples.len() - 1],
        };
        picks.dedup();
        // These take the place of the one lead that a lab notes for a new race.
        if !scenario.instances.contains_key(&race) {
            scenario.leads.remove(&race);
        }
        for index in picks {
            let lead = Lead { instance: samples[index], decisions: record.decisions.clone() };
            campaign.add_lead(scenario, lead);
        }
        *scenario.instances.entry(race).or_default() += count;
    }
    if run.has_killed_child {
        kills::watch_shared_writes(campaign, scenario, &record.decisions);
    }
    scenario.coverage.add(run.handovers);
    scenario.unused_drops.retain(|line| run.unused_drops.contains(line));
    scenario.duration = scenario.duration.max(run.duration);
    if let Some(failure) = run.failure.filter(|_| is_recorded && scenario.recorded.is_empty())
        && scenario.is_given()
    {
        campaign.failures.insert(failure, record.clone());
    }
    if is_recorded {
        scenario.recorded.push(record.decisions.clone());
        let races = sightings.iter().count();
        if scenario.richest.as_ref().is_none_or(|richest| races > richest.0) {
            scenario.richest = Some((races, record));
        }
    }
}

/// The handovers of several inputs. One that adds to them makes its threads meet in a new way.
#[derive(Default)]
pub struct KnownHandovers(BTreeSet<[Place; 2]>);

impl KnownHandovers {
    /// Adds those that the runs of an input have had so far. Returns whether any was new.
    pub fn add(&mut self, input: &Scenario) -> bool {
        let known = self.0.len();
        self.0.extend(&input.coverage.handovers);
        self.0.len() > known
    }
}
