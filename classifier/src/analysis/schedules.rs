//! Tries as many of one input's schedules as can be listed: all of them, or else those of its scenes.
//! What is left after that is sampled.

use std::collections::BTreeSet;

use forebode_engine::schedule::FORK_WORK;
use forebode_search::{Cut, Graph, Purpose, RaceKey, Scenario, Scene, Scenes};

use super::{Analysis, Found};
use crate::experiment::examine_scene;

/// How far the schedules of one input have been listed.
#[derive(Default)]
pub(super) struct Listing {
    /// Those of whole runs, if they are few, or are so without the bystanders.
    pub graph: Option<Graph>,
    /// What the other scenes have shown.
    pub found: Found,
    /// Whether each kind of round has had all its schedules tried.
    pub has_each_round: bool,
}

impl Listing {
    /// Whether the program is so small, or so repetitive, that another input costs little.
    pub fn is_complete(&self) -> bool {
        self.graph.is_some() || self.has_each_round
    }
}

/// Lists the schedules, and widens the survey unless the listing makes that needless.
pub(super) fn explore(analysis: &mut Analysis<'_>, scenario: &mut Scenario) -> Listing {
    let listing = list(analysis, scenario);
    // Even the largest program has inputs with which it only prints its usage.
    let is_telling = scenario.is_given() || !scenario.leads.is_empty();
    analysis.has_listed |= listing.is_complete() && is_telling;
    listing
}

fn list(analysis: &mut Analysis<'_>, scenario: &mut Scenario) -> Listing {
    if let Some(graph) = enumerate(analysis, scenario) {
        return Listing { graph: Some(graph), ..Listing::default() };
    }
    if scenario.is_given() {
        analysis.widen_survey(scenario);
    }
    let mut scenes = Scenes::default();
    if analysis.tries_scenes {
        scenes = analysis.campaign.alone(scenario, Scenes::find);
    }
    // No scene has the schedules of bystanders among themselves, which are worth a few cheap runs.
    let has_bystanders = scenes.all.iter().any(Scene::has_bystanders);
    let needs_survey = !scenes.is_complete || has_bystanders && scenario.bounds.is_cheap();
    if needs_survey && !scenario.is_given() {
        analysis.widen_survey(scenario);
    }
    let has_scenes = !scenes.all.is_empty();
    let listing = play(analysis, scenario, scenes);
    if !needs_survey && !listing.is_complete() && !scenario.is_given() {
        analysis.widen_survey(scenario);
    }
    analysis.tries_scenes &= listing.is_complete() || !has_scenes || !scenario.is_given();
    listing
}

/// All schedules of the whole program, if they are few.
pub(super) fn enumerate(analysis: &mut Analysis<'_>, scenario: &mut Scenario) -> Option<Graph> {
    let (mut allowance, run) =
        (scenario.bounds.allowance(Purpose::Enumeration), scenario.bounds.run);
    let has_chance = run.moves * FORK_WORK <= allowance && run.cost <= allowance / 8;
    let graph = (analysis.is_enumerable && has_chance)
        .then(|| fill(analysis, scenario, Graph::default(), &mut allowance))
        .flatten();
    analysis.is_enumerable &= graph.is_some() || !scenario.is_given();
    graph
}

/// Compares the orders of each race in each scene. The graph of a whole run is left for the experiments.
fn play(analysis: &mut Analysis<'_>, scenario: &mut Scenario, scenes: Scenes) -> Listing {
    let mut listing = Listing { has_each_round: scenes.is_complete, ..Listing::default() };
    let (mut allowance, mut all) = (scenario.bounds.allowance(Purpose::Scenes), scenes.all);
    let whole = all.first().is_some_and(Scene::is_whole_run).then(|| all.remove(0));
    for scene in all {
        let Some(graph) = fill(analysis, scenario, Graph::of_scene(scene), &mut allowance) else {
            // The others are much like it.
            return Listing { has_each_round: false, ..listing };
        };
        let on_objects = BTreeSet::from_iter(graph.deviating.iter().filter_map(|own| own.3));
        let poised = BTreeSet::from_iter(graph.poised.iter().map(|own| own.1.race));
        let is_in_scene =
            |race: &RaceKey| poised.contains(race) || on_objects.contains(&race.origin);
        let races = Vec::from_iter(scenario.leads.keys().copied().filter(is_in_scene));
        let (results, found) = (&analysis.results.races, &listing.found);
        let done = analysis.campaign.in_parallel(scenario, &races, |lab, race| {
            let known =
                found.get(race).into_iter().chain(results.get(race).map(|own| &own.findings));
            examine_scene(lab, *race, &graph, known)
        });
        for (race, findings) in races.into_iter().zip(done) {
            listing.found.entry(race).or_default().merge(findings);
        }
    }
    if let Some(whole) = whole {
        listing.has_each_round = false;
        listing.graph = fill(analysis, scenario, Graph::of_scene(whole), &mut allowance);
    }
    listing
}

/// Adds its states to an empty graph, and takes the cost from the `allowance`. A new race is a new
/// event, so then the search starts again.
fn fill(
    analysis: &mut Analysis<'_>,
    scenario: &mut Scenario,
    mut graph: Graph,
    allowance: &mut u64,
) -> Option<Graph> {
    let mut explored = Err(Cut::NewRace);
    while explored == Err(Cut::NewRace) {
        let (begun, watched) = (analysis.campaign.cost, analysis.campaign.watched.clone());
        explored = analysis.campaign.alone(scenario, |lab| graph.explore_all(lab, *allowance));
        let cost = analysis.campaign.cost - begun;
        tracing::info!(?explored, states = graph.states(), cost, "enumerated schedules");
        let has_new_events = watched != analysis.campaign.watched;
        assert!(explored != Err(Cut::NewRace) || has_new_events);
        if explored.is_ok() && has_new_events {
            // They were met after the end of a scene.
            (graph, explored) = (graph.emptied(), Err(Cut::NewRace));
        }
        *allowance = allowance.saturating_sub(if explored.is_ok() { cost } else { cost / 2 });
    }
    explored.ok().and(Some(graph))
}
