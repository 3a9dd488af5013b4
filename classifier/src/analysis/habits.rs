//! Tries an input again under each habit of a real system that could change its runs.

use std::collections::BTreeSet;

use forebode_engine::Access;
use forebode_engine::memory::Origin;
use forebode_engine::program::Op;
use forebode_posix_model::{Habit, World, can_overtake};
use forebode_search::{Purpose, RaceKey, Scenario, survey};

use super::Analysis;
use super::investigate::investigate;
use super::schedules::{Listing, explore};
use crate::results::{Entry, Results};

/// `races` are those of the `input` for which this is done.
pub(super) fn try_all(analysis: &mut Analysis<'_>, input: &Scenario, races: &BTreeSet<RaceKey>) {
    if input.has_one_thread {
        return;
    }
    let mut bearing = 0;
    for habit in analysis.settings.ledger.habits() {
        let bears_on_race = bears_on_open_race(analysis, input, races, habit);
        let is_due = match habit {
            // These can lead to failures that need no race.
            Habit::ReusesAddresses | Habit::WakesSpuriously => bears_on_race || input.is_given(),
            Habit::AllAtOnce => bears_on_race && bearing > 1,
            _ => bears_on_race,
        };
        if is_due && !analysis.settings.is_stopped() {
            try_one(analysis, input, habit, bears_on_race);
        }
        bearing += usize::from(bears_on_race);
    }
}

fn try_one(analysis: &mut Analysis<'_>, input: &Scenario, habit: Habit, bears_on_race: bool) {
    let mut world = World::clone(input.world());
    world.habit = Some(habit);
    tracing::info!(?habit, "trying a habit");
    let (failures, schedules) = (analysis.campaign.failures.len(), (!bears_on_race).then_some(1));
    let mut scenario = match survey::begin_other(&mut analysis.campaign, input, world, schedules) {
        Ok(scenario) => scenario,
        // Then the input has its own problem.
        Err(_) if analysis.settings.is_stopped() || !analysis.campaign.problems.is_empty() => {
            return;
        }
        Err(given_up) => {
            let (habit, reason) = (habit.describe(), given_up.reason);
            analysis.results.problems.insert(format!("if {habit}, a run is given up: {reason}"));
            return;
        }
    };
    let is_dear = scenario.bounds.runs(Purpose::Survey) <= 1;
    let listing = if is_dear { Listing::default() } else { explore(analysis, &mut scenario) };
    let has_news = analysis.campaign.failures.len() > failures
        || scenario.lapses.occasional().next().is_some()
        || scenario.leads.keys().any(|race| !analysis.results.races.contains_key(race));
    if bears_on_race || has_news {
        investigate(analysis, &mut scenario, listing, &|_, _| {});
    }
    if !input.is_given() {
        analysis.forgive_certain_failure(&scenario);
    }
}

fn bears_on_open_race(
    analysis: &Analysis<'_>,
    input: &Scenario,
    races: &BTreeSet<RaceKey>,
    habit: Habit,
) -> bool {
    let is_affected = |access: &Access| {
        let (program, site) = (input.program(), access.actor.site);
        let is_call = matches!(program.op(site), Op::Call(_));
        let reads_slowly = || program.library_call(site).is_none_or(|name| can_overtake(&name));
        match habit {
            Habit::CopiesDownward => is_call,
            Habit::ReadsSlowly => is_call && !access.kind.writes() && reads_slowly(),
            _ => true,
        }
    };
    let violated = analysis.results.races.iter().filter(|race| race.1.findings.is_violated());
    let corrupted = BTreeSet::from_iter(violated.map(|race| race.0.origin));
    let open = races.iter().filter(|race| is_open(&analysis.results, &corrupted, race));
    let mut leads = open.flat_map(|race| &input.leads[race]);
    leads.any(|lead| [lead.instance.earlier, lead.instance.later].iter().any(is_affected))
}

/// Whether the race may be about to get too mild a verdict. One that takes the verdict of a violated
/// race is not, and nor is one that gets none because another race has corrupted its memory by then.
fn is_open(results: &Results, corrupted: &BTreeSet<Origin>, race: &RaceKey) -> bool {
    let is_violated =
        |race: &RaceKey| results.races.get(race).is_some_and(|own| own.findings.is_violated());
    results.races.get(race).is_some_and(|Entry { findings, .. }| {
        let always_fails =
            findings.forks > 0 && findings.witnesses.is_empty() && findings.harms.is_empty();

        let is_part_of_bug = findings.harms.is_empty()
            && findings.prerequisites.iter().flatten().any(is_violated)
            || always_fails && corrupted.contains(&race.origin);
        !race.is_with_frame_end && !findings.is_violated() && !is_part_of_bug
    })
}
