//! The analysis for `triage`: all that `check` does, and then a search that is directed at the
//! logged races which that has not met.

use std::collections::BTreeSet;
use std::path::Path;

use forebode_posix_model::World;
use forebode_search::{Aim, InputSearch, Purpose, RaceKey, Scenario};
use forebode_triage::logs::Log;
use forebode_triage::pursuit::{Mending, Pursuit, probe, survey};
use forebode_triage::{Claim, claims};

use super::investigate::investigate;
use super::schedules::{Listing, enumerate};
use super::{Analysis, other_inputs};
use crate::report::{Fit, Report};
use crate::triage::{Answers, matches};
use crate::{Error, Progress};

type Case<'a> = (&'a Claim<'a>, Pursuit);

pub(crate) fn triage(
    (mut analysis, mut given): (Analysis<'_>, Scenario),
    log: &Log,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    let program = analysis.subject.program();
    let claims = claims(program, log);
    let mut cases: Vec<Case> = claims.iter().map(|claim| (claim, Pursuit::new())).collect();
    analysis.examine_given(&mut given, progress);

    // What is known of the races so far stands.
    given.leads.clear();
    pursue(&mut analysis, &mut given, &mut cases);
    if !given.leads.is_empty() {
        let listing = Listing { graph: enumerate(&mut analysis, &mut given), ..Listing::default() };
        let pairs = investigate(&mut analysis, &mut given, listing, progress);
        other_inputs::try_all(&mut analysis, &mut given, pairs);
    }
    if given.has_input() {
        pursue_other_inputs(&mut analysis, &mut given, &mut cases);
    }
    let cases = test_for_fixes(&mut analysis, &mut given, cases);
    let is_stopped = analysis.settings.is_stopped();
    let survey = survey(&mut analysis.campaign, &mut given);
    analysis.results.problems.extend(analysis.campaign.problems.iter().cloned());
    let answers = Answers::new(program, &mut analysis.results, cases, &survey, is_stopped);
    Ok(answers.apply(log, analysis.conclude(&mut given, out)?))
}

/// Asks of each claim that is still open whether the source has been mended.
fn test_for_fixes<'a>(
    analysis: &mut Analysis<'_>,
    given: &mut Scenario,
    cases: Vec<Case<'a>>,
) -> Vec<(&'a Claim<'a>, Pursuit, Mending<'a>)> {
    let (program, reached) = (analysis.subject.program(), &analysis.settings.ledger.reached);
    // A race that fits only by its functions may be on another member of the logged object.
    let is_open = |(claim, _): &Case<'_>| {
        claim.fit() == Fit::Function || matches(claim, program, &analysis.results).is_empty()
    };
    let cases = Vec::from_iter(cases.into_iter().map(|case| (is_open(&case), case)));
    let open = cases.iter().filter(|case| case.0).count();
    let allowance = given.bounds.allowance(Purpose::Experiment) / open.max(4).isqrt() as u64;
    analysis.campaign.in_parallel(given, cases, |lab, (is_open, (claim, pursuit))| {
        let mending = is_open.then(|| Mending::of(lab, claim, reached, allowance));
        (claim, pursuit, mending.unwrap_or(Mending::Unmet))
    })
}

fn open<'c, 'a>(analysis: &Analysis<'_>, cases: &'c mut [Case<'a>]) -> Vec<&'c mut Case<'a>> {
    let is_open = |claim: &Claim<'_>| {
        claim.has_place()
            && matches(claim, analysis.subject.program(), &analysis.results).is_empty()
    };
    cases.iter_mut().filter(|case| !analysis.settings.is_stopped() && is_open(case.0)).collect()
}

/// Adds leads to the scenario for the races that steered runs of it have.
pub(super) fn pursue(analysis: &mut Analysis<'_>, scenario: &mut Scenario, cases: &mut [Case<'_>]) {
    let open = open(analysis, cases);
    tracing::info!(entries = open.len(), "steering runs at the entries that are left");
    let allowance =
        scenario.bounds.allowance(Purpose::Experiment) / open.len().max(4).isqrt() as u64;
    analysis.campaign.in_parallel(scenario, open, |lab, (claim, pursuit)| {
        pursuit.search(lab, claim, allowance);
    });
}

/// Asks first for the branches in the functions of the logged stacks.
pub(super) fn pursue_other_inputs(
    analysis: &mut Analysis<'_>,
    given: &mut Scenario,
    cases: &mut [Case<'_>],
) {
    let claims: Vec<&Claim> = open(analysis, cases).into_iter().map(|case| case.0).collect();
    if claims.is_empty() {
        return;
    }
    let program = analysis.subject.program();
    let code = |site| program.function_at(site).code.clone();
    let mut search = InputSearch::until(&analysis.settings.stop);
    search.favoured = Claim::way_there(&claims, program).into_iter().map(code).collect();
    search.favoured.dedup();
    study_richest(analysis, &mut search, given);

    let max_cost = analysis.campaign.cost + given.bounds.allowance(Purpose::Inputs);
    let mut paths = 1;
    while paths < analysis.settings.paths
        && !open(analysis, cases).is_empty()
        && let Some(world) =
            search.next_world(Aim::Harm, max_cost.saturating_sub(analysis.campaign.cost))
    {
        paths += usize::from(pursue_input(analysis, &mut search, (given, world), cases));
    }
    analysis.campaign.cost += search.cost();
}

/// Returns whether the input gets to any open claim.
fn pursue_input(
    analysis: &mut Analysis<'_>,
    search: &mut InputSearch,
    (given, world): (&Scenario, World),
    cases: &mut [Case<'_>],
) -> bool {
    let known: BTreeSet<RaceKey> = analysis.results.races.keys().copied().collect();
    let Some(mut scenario) = other_inputs::survey_other(analysis, given, world, Aim::NewCode)
    else {
        return false;
    };
    let open = open(analysis, cases);
    let probed = analysis
        .campaign
        .in_parallel(&mut scenario, open, |lab, (claim, pursuit)| probe(lab, claim, pursuit));
    let is_promising = probed.contains(&true);
    if is_promising {
        pursue(analysis, &mut scenario, cases);
    }
    scenario.leads.retain(|race, _| !known.contains(race));
    if scenario.leads.is_empty() {
        analysis.forgive_certain_failure(&scenario);
    } else {
        let is_dear = other_inputs::is_dear(given, &scenario);
        other_inputs::examine_other(analysis, &mut scenario, is_dear);
    }
    study_richest(analysis, search, &mut scenario);
    is_promising
}

fn study_richest(analysis: &mut Analysis<'_>, search: &mut InputSearch, scenario: &mut Scenario) {
    analysis.campaign.alone(scenario, |lab| {
        search.study(lab, std::slice::from_ref(lab.scenario.richest()), None)
    });
}
