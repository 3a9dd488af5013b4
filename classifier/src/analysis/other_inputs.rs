//! Gives each input that the search finds the whole experiment.
//!
//! The solver works for as long as the allowance lasts. The small values of the input's first numbers
//! are part of the plan, since such a number is often a count of threads, and hides races while it is low.

use std::collections::BTreeSet;

use forebode_posix_model::{Posix, World};
use forebode_search::survey::{self, GivenUp, KnownHandovers};
use forebode_search::{Aim, InputSearch, Purpose, Scenario, rendezvous};

use super::investigate::{Lesson, investigate};
use super::schedules::{Listing, explore};
use super::{Analysis, habits};

/// An input whose runs are longer than this share of the allowance, and than so many of the given
/// one's, is used only for the races that no other has.
const DEAREST_INPUT: (u64, u64) = (4, 4);
/// So is an input that nothing speaks for, if the given one has more events than this.
const MANY_EVENTS: u64 = 25_000;
/// While a race is open, the search may cost so many runs, each counted up to the second figure.
const RUNS_FOR_HARM: (u64, u64) = (128, 4_000_000);

/// `pairs` are those of the `given` input.
pub(super) fn try_all(analysis: &mut Analysis<'_>, given: &mut Scenario, pairs: Vec<Lesson>) {
    if !given.has_input() || analysis.settings.paths <= 1 || analysis.settings.is_stopped() {
        return;
    }
    let mut search = InputSearch::until(&analysis.settings.stop);
    study(analysis, &mut search, given, pairs);
    let (runs, dearest) = RUNS_FOR_HARM;
    let for_harm =
        (runs * given.bounds.run.cost.min(dearest)).saturating_mul(analysis.settings.effort);
    let least = if aim(analysis, given) == Aim::Harm { for_harm } else { 0 };
    let max_cost =
        analysis.campaign.cost.saturating_add(given.bounds.allowance(Purpose::Inputs).max(least));
    let (mut paths, mut handovers) = (1, KnownHandovers::default());
    handovers.add(given);
    while paths < analysis.settings.paths && !analysis.settings.is_stopped() {
        let aim = aim(analysis, given);
        let promising =
            search.next_world(aim, max_cost.saturating_sub(analysis.campaign.cost)).or_else(|| {
                (aim == Aim::Harm && analysis.has_listed).then(|| search.next_neighbour())?
            });
        let is_promising = promising.is_some();
        let surveyed = if let Some(world) = promising {
            survey_other(analysis, given, world, aim)
        } else if let Some(world) = search.next_small_neighbour() {
            survey_if_novel(analysis, given, world, &mut handovers)
        } else {
            break;
        };
        let Some(mut scenario) = surveyed else { continue };
        let is_dear =
            is_dear(given, &scenario) || !is_promising && given.bounds.run.moves > MANY_EVENTS;
        let pairs = examine_other(analysis, &mut scenario, is_dear);
        handovers.add(&scenario);
        tracing::info!(races = scenario.leads.len(), "tried another input");
        tracing::debug!(input = %scenario.world().input().escape_ascii());
        if analysis.campaign.cost < max_cost {
            study(analysis, &mut search, &mut scenario, pairs);
        }
        paths += usize::from(!scenario.leads.is_empty());
    }
    analysis.campaign.cost += search.cost();
    for race in &search.unanswered {
        analysis.results.races.entry(*race).or_default().findings.doubt.get_or_insert_with(|| {
            "the solver could not tell whether another input makes the two orders differ; fix that \
             input with --symbolic, or try only yours with --paths 1"
                .to_owned()
        });
    }
}

fn aim(analysis: &Analysis<'_>, given: &Scenario) -> Aim {
    let mut races = analysis.results.races.iter();
    let is_open =
        races.any(|(key, race)| !key.is_with_frame_end && !race.findings.is_certainly_violated());
    let is_asked_for = analysis.settings.symbolic.is_some() || Posix::can_mark(given.program());
    if is_open || is_asked_for { Aim::Harm } else { Aim::NewCode }
}

/// `None` if the input's first run cannot be taken to its end. On the way to harm, that is a problem.
pub(super) fn survey_other(
    analysis: &mut Analysis<'_>,
    given: &Scenario,
    world: World,
    aim: Aim,
) -> Option<Scenario> {
    // The listing will find the rest.
    let schedules = analysis.has_listed.then_some(1);
    let given_up = match survey::begin_other(&mut analysis.campaign, given, world, schedules) {
        Ok(scenario) => return Some(scenario),
        Err(given_up) => given_up,
    };
    let GivenUp { reason, has_raced } = given_up;
    if aim == Aim::Harm && !has_raced && !analysis.settings.is_stopped() {
        analysis.results.problems.insert(format!(
            "another input was given up, though it may lead to a race that does harm: {reason}; \
             leave that input out with --symbolic, or try none with --paths 1"
        ));
    }
    None
}

/// Makes a few runs of an input that nothing speaks for. `None` if they do nothing that others have not.
fn survey_if_novel(
    analysis: &mut Analysis<'_>,
    given: &Scenario,
    world: World,
    handovers: &mut KnownHandovers,
) -> Option<Scenario> {
    let seen = |analysis: &Analysis<'_>| {
        (analysis.settings.ledger.reached.count(), analysis.campaign.failures.len())
    };
    let before = seen(analysis);
    let mut scenario = survey::begin_other(&mut analysis.campaign, given, world, None).ok()?;
    rendezvous::close_lock_cycles(&mut analysis.campaign, &mut scenario);
    // Any run of a large program has some handover of its own.
    let is_small = analysis.has_listed || scenario.bounds.is_cheap();
    let is_novel = handovers.add(&scenario) && is_small
        || seen(analysis) != before
        || scenario.leads.keys().any(|race| !analysis.results.races.contains_key(race));
    is_novel.then_some(scenario)
}

pub(super) fn is_dear(given: &Scenario, other: &Scenario) -> bool {
    let (share, runs) = DEAREST_INPUT;
    let most = (given.bounds.allowance(Purpose::Inputs) / share).max(runs * given.bounds.run.cost);
    other.bounds.run.cost > most
}

/// Returns the pairs of runs to learn from. An input that `is_dear` is used only for its new races.
pub(super) fn examine_other(
    analysis: &mut Analysis<'_>,
    scenario: &mut Scenario,
    is_dear: bool,
) -> Vec<Lesson> {
    if is_dear {
        scenario.leads.retain(|race, _| !analysis.results.races.contains_key(race));
    }
    let listing = if is_dear { Listing::default() } else { explore(analysis, scenario) };
    let known = BTreeSet::from_iter(analysis.results.races.keys().copied());
    let pairs = investigate(analysis, scenario, listing, &|_, _| {});
    analysis.forgive_certain_failure(scenario);
    let new_races = scenario.leads.keys().copied().filter(|race| !known.contains(race)).collect();
    habits::try_all(analysis, scenario, &new_races);
    pairs
}

/// Replays as many of the pairs symbolically as their share of the allowance pays for, and at least one.
fn study(
    analysis: &mut Analysis<'_>,
    search: &mut InputSearch,
    scenario: &mut Scenario,
    pairs: Vec<Lesson>,
) {
    analysis.campaign.alone(scenario, |lab| {
        let allowance = lab.bounds().allowance(Purpose::Inputs) / 4;
        if pairs.is_empty() || 16 * lab.bounds().run.cost < allowance {
            search.study(lab, std::slice::from_ref(lab.scenario.richest()), None);
        }
        for (index, (race, pair)) in pairs.iter().enumerate() {
            if !lab.has_passed(if index == 0 { u64::MAX } else { allowance }) {
                search.study(lab, pair, Some(*race));
            }
        }
    });
}
