//! Tries the given input again under each habit of a real system that could change its runs.

use forebode_engine::program::Op;
use forebode_posix_model::{Habit, World};
use forebode_search::{Purpose, RaceKey, Scenario, survey};

use super::Analysis;
use super::investigate::investigate;
use super::schedules::{Listing, explore};

pub(super) fn try_all(analysis: &mut Analysis<'_>, given: &Scenario) {
    for habit in analysis.settings.ledger.habits() {
        let bears_on_race = bears_on_open_race(analysis, given, habit);
        // The direction of a copy shows only in a race.
        if analysis.settings.is_stopped() || !bears_on_race && habit == Habit::CopiesDownward {
            continue;
        }
        let mut world = World::clone(given.world());
        world.habit = Some(habit);
        let (failures, schedules) =
            (analysis.campaign.failures.len(), (!bears_on_race).then_some(1));
        let mut scenario =
            match survey::begin_other(&mut analysis.campaign, given, world, schedules) {
                Ok(scenario) => scenario,
                // Then the given input has its own problem.
                Err(_)
                    if analysis.settings.is_stopped() || !analysis.campaign.problems.is_empty() =>
                {
                    continue;
                }
                Err(given_up) => {
                    let (habit, reason) = (habit.describe(), given_up.reason);
                    analysis
                        .results
                        .problems
                        .insert(format!("if {habit}, a run is given up: {reason}"));
                    continue;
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
    }
}

fn bears_on_open_race(analysis: &Analysis<'_>, given: &Scenario, habit: Habit) -> bool {
    let is_open = |race: &RaceKey| {
        let entry = analysis.results.races.get(race);
        !race.is_with_frame_end && entry.is_some_and(|own| !own.findings.is_violated())
    };
    let mut leads = given.leads.iter().filter(|own| is_open(own.0)).flat_map(|own| own.1);
    leads.any(|lead| {
        habit != Habit::CopiesDownward
            || [lead.instance.earlier, lead.instance.later]
                .iter()
                .any(|access| matches!(given.program().op(access.actor.site), Op::Call(_)))
    })
}
