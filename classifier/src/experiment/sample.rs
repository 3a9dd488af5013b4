//! The experiment on a program whose schedules are too many to try.
//!
//! The plan is to continue every kind of fork twice, with each of its two threads held in turn.
//! The allowance then goes to [sweeps](super::sweep), and to more forks and schedules, in equal turns for each kind, so a rare kind
//! gets as many runs as a common one. In a long program that is only a few runs, so a kind whose
//! difference has turned a branch, or is in a thread's hands, has an allowance of its own.

use forebode_engine::schedule::FORK_WORK;
use forebode_search::{Graph, Lab};

use super::collection::{Collection, Specimen};
use super::continuation::{continue_fork, continue_unchanged, continue_where_telling};
use super::enumerate::{Comparisons, Orders};
use super::fork::Fork;
use super::gather::gather;
use super::look::Kind;
use super::recorder::amount_of_output;
use super::{Brief, Case, Order};
use crate::evidence::report::Basis;

/// Random schedules of a short run often repeat, and only distinct ones count.
const DRAWS_PER_SCHEDULE: usize = 3;
/// Sweeps get this fraction of the allowance.
const SWEEP_SHARE: u64 = 3;
/// Each suspect kind gets this fraction of the allowance for suspects.
const SUSPECT_SHARE: u64 = 4;
/// Enumeration is not tried again after it has proved too dear this often.
const MAX_FAILED_ENUMERATIONS: u32 = 2;

/// The forks of one kind that are still worth continuing.
struct Series {
    /// An index.
    case: usize,
    kind: Kind,
    specimens: Vec<Specimen>,
    /// What its continuations beyond the plan have cost, each counted up to one run.
    cost: u64,
}

pub(super) fn compare(lab: &mut Lab<'_>, cases: &mut [Case<'_>], brief: &Brief<'_>) {
    let collections = gather(lab, cases, brief);
    tracing::debug!(cost = lab.notes.cost, "carried out the plan");
    go_beyond_plan(lab, cases, collections, brief);
}

/// Each case has a collection, all of whose kinds have been continued.
pub(super) fn go_beyond_plan(
    lab: &mut Lab<'_>,
    cases: &mut [Case<'_>],
    collections: Vec<Collection>,
    brief: &Brief<'_>,
) {
    let mut all = Vec::new();
    for (index, (case, mut collection)) in cases.iter_mut().zip(collections).enumerate() {
        let unchanged = collection.kinds.remove(&Kind::Nothing).into_iter().flatten().next();
        let is_inert = brief.is_inert && collection.kinds.keys().all(|kind| kind.keeps_course());
        case.findings.coverage = Some(if is_inert { Basis::Inert } else { Basis::Sampled });

        if let Some(unchanged) = unchanged.filter(|_| case.lacks_exhibit()) {
            continue_unchanged(lab, case, &unchanged.fork);
        }
        let series = |(kind, specimens)| Series { case: index, kind, specimens, cost: 0 };
        all.extend(collection.kinds.into_iter().map(series));
    }
    sweep_earliest_forks(lab, cases, &mut all, brief.allowance / SWEEP_SHARE);
    spend_allowance(lab, cases, all, brief);
}

/// The earlier a fork, the more the other threads have left to do.
fn sweep_earliest_forks(
    lab: &mut Lab<'_>,
    cases: &mut [Case<'_>],
    all: &mut [Series],
    allowance: u64,
) {
    let max_cost = lab.notes.cost + allowance;
    for Series { case, specimens, .. } in all {
        let earliest = specimens.iter_mut().min_by_key(|own| own.fork.steps());
        if let Some(earliest) = earliest.filter(|_| cases[*case].is_open(lab)) {
            continue_where_telling(lab, &mut cases[*case], earliest, max_cost);
        }
    }
}

fn spend_allowance(
    lab: &mut Lab<'_>,
    cases: &mut [Case<'_>],
    mut all: Vec<Series>,
    brief: &Brief<'_>,
) {
    let (begun, allowance) = (lab.notes.cost, brief.allowance * 2 / 3);
    let alternates = brief.settings.alternates.max(1);
    let wants_more = |own: &&mut Specimen| {
        own.pools.leaders.len() < alternates
            && own.turns < alternates.saturating_mul(DRAWS_PER_SCHEDULE)
    };
    let mut can_enumerate =
        brief.settings.enumerate && lab.bounds().run.moves * FORK_WORK <= allowance / 8;
    while !all.is_empty() {
        all.retain_mut(|Series { case, kind, specimens, cost }| {
            let case = &mut cases[*case];
            // A race that is violated goes on for a while, as it may explain other failures too.
            let share =
                if case.findings.is_certainly_violated() { allowance / 3 } else { allowance };
            let is_owed = case.is_suspect(*kind)
                && *cost < brief.for_suspect / SUSPECT_SHARE
                && !lab.is_stopped();
            let goes_on = !case.is_done(lab)
                && case.findings.doubt.is_none()
                && (is_owed || !lab.has_passed(begun + share));
            // The less has been written before a fork, the more is left to show its difference.
            let written = |own: &Specimen| amount_of_output(own.fork.run(Order::Primary));
            let rank = |own: &&mut Specimen| (own.turns, is_owed.then(|| written(own)));
            let next = specimens.iter_mut().filter(wants_more).min_by_key(rank);
            let Some(next) = next.filter(|_| goes_on) else { return false };
            let before = lab.notes.cost;
            continue_fork(lab, case, next);
            // Or the control of one difference would leave nothing for the other forks.
            *cost += (lab.notes.cost - before).min(lab.bounds().run.cost);
            true
        });
        let has_had_opening =
            || all.iter().flat_map(|series| &series.specimens).all(|own| own.turns >= 3);
        if can_enumerate && (lab.has_passed(begun + allowance / 3) || has_had_opening()) {
            enumerate_where_cheap(lab, cases, &mut all, (allowance / 8, begun + allowance));
            can_enumerate = false;
        }
    }
}

/// Settles the forks whose continuations are few, and removes them. They share one graph. Each may
/// cost a `share`, until the lab's cost is `max_cost`.
fn enumerate_where_cheap(
    lab: &mut Lab<'_>,
    cases: &mut [Case<'_>],
    all: &mut [Series],
    (share, max_cost): (u64, u64),
) {
    let (mut graph, mut failures) = (Graph::default(), 0);
    for Series { case, specimens, .. } in all {
        // The later a fork, the fewer its continuations.
        specimens.sort_by_cached_key(|own| std::cmp::Reverse(own.fork.steps()));
        let mut comparisons = Comparisons::new(lab, &mut cases[*case]);
        specimens.retain(|Specimen { fork, .. }| {
            let lab = &mut *comparisons.lab;
            if failures >= MAX_FAILED_ENUMERATIONS
                || lab.has_passed(max_cost)
                || comparisons.case.is_settled()
            {
                return true;
            }
            let max_cost = lab.notes.cost + share;
            let mut explore = |order| graph.explore(lab, fork.run(order), max_cost).ok();
            let nodes = explore(Order::Primary)
                .and_then(|primary| Some([primary, explore(Order::Alternate)?]));
            if let Some(nodes) = nodes {
                let Fork { fails_unlike, key, .. } = *fork;
                let orders = Orders { nodes, fails_unlike, key, is_sampled: false };
                comparisons.compare(&graph, orders, |_, _| Some(fork));
            }
            failures += u32::from(nodes.is_none());
            nodes.is_none()
        });
    }
}
