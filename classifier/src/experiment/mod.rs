//! The experiment on some races with one input: poise them, fork, continue both orders, and control.
//!
//! Portend+ (Algorithm 1 and section 4.4) compares the recorded run with randomly rescheduled
//! alternates, which blames a race for whatever else the new schedule stirs up. Here the two runs
//! start from one state, and the second keeps to the schedule of the first.

mod baselines;
mod bystander;
mod collection;
mod continuation;
mod control;
mod enumerate;
mod findings;
mod fork;
mod gather;
mod guide;
pub(crate) mod handlers;
mod hoisting;
mod inert;
mod itinerary;
mod judge;
mod look;
mod ordering;
mod poise;
mod rails;
mod recorder;
mod rejoin;
mod sample;
mod stale;
mod sweep;
mod timing;
mod values;
mod waits;
mod witness;

use std::collections::BTreeSet;

use forebode_engine::fingerprint_of;
use forebode_search::{Failure, Graph, Lab, Lead, Outcome, Purpose, RaceKey};

pub(crate) use findings::{Basis, Findings, Harm, Pair};
pub(crate) use fork::Order;
pub(crate) use inert::inert_races;
pub(crate) use ordering::Ordering;

use crate::Settings;
pub(crate) use crate::evidence::Side;
use crate::evidence::report;
use fork::Fork;
use look::Kind;

/// The most pairs of runs that are kept for the search for other inputs to learn from.
const MAX_PAIRS: usize = 48;

/// So many races of one experiment on inert memory get runs as evidence. The proof is the same for all.
const MAX_INERT_EXHIBITS: usize = 4;

/// What an experiment is told.
pub(crate) struct Brief<'a> {
    pub settings: &'a Settings,
    /// All schedules of the program, or all but those of its bystanders, if they are few.
    pub graph: Option<&'a Graph>,
    /// Violations that some run has met and no race explains yet. The search for harm goes on while
    /// a race might.
    pub unexplained: &'a BTreeSet<Failure>,
    /// For what is tried beyond the plan.
    pub allowance: u64,
    /// Takes its place for as long as no order of the races has left a trace.
    pub spare: u64,
    /// For a race that seems harmless, though its order has been seen to influence a thread.
    pub for_suspect: u64,
    /// Whether the racing memory is known to feed nothing but itself.
    pub is_inert: bool,
    /// Whether the input is the given one, or the first to have one of the races.
    pub is_first: bool,
}

/// One race in an experiment.
struct Case<'a> {
    race: RaceKey,
    leads: &'a [Lead],
    unexplained: &'a BTreeSet<Failure>,
    findings: Findings,
    /// The pairs of stacks that have been forked.
    forked: BTreeSet<[u64; 2]>,
    /// Whether its orders are run, and kept as evidence, even though its memory is inert.
    wants_exhibit: bool,
}

/// Examines races that are in ascending order, and have an object and their first access in common.
pub(crate) fn examine(lab: &mut Lab<'_>, races: &[RaceKey], brief: &Brief<'_>) -> Vec<Findings> {
    debug_assert!(races.is_sorted());
    let leads = &lab.scenario.leads;
    let new = |race: &RaceKey| Case::new(*race, &leads[race], brief.unexplained);
    let mut cases: Vec<Case> = races.iter().map(new).collect();
    for case in cases.iter_mut().skip(MAX_INERT_EXHIBITS) {
        case.wants_exhibit = !brief.is_inert;
    }
    match brief.graph {
        _ if lab.is_stopped() => {}
        _ if brief.settings.ablation.has_one_fork => {
            cases.iter_mut().for_each(|case| baselines::compare(lab, case, brief.settings));
        }
        Some(graph) => {
            for case in &mut cases {
                let is_whole = graph.has_all_schedules();
                case.findings.coverage =
                    Some(if is_whole { report::Basis::Exhaustive } else { report::Basis::Sampled });
                enumerate::compare_all_forks(lab, case, graph);
                stale::compare_all_forks(lab, case, graph);
            }
            // What bystanders have made of their own schedules can be read once they are joined.
            let is_open = |case: &Case<'_>| case.findings.forks > 0 && case.is_open(lab);
            if !graph.has_all_schedules() && brief.is_first && cases.iter().any(is_open) {
                sample::compare(lab, &mut cases, brief);
            }
        }
        None => sample::compare(lab, &mut cases, brief),
    }
    for case in &mut cases {
        if case.findings.harms.is_empty() && !lab.is_stopped() {
            ordering::examine(lab, case, brief);
        }
    }
    cases.into_iter().map(|case| case.close(lab)).collect()
}

/// Compares the two orders over all schedules of a scene. It does not look again for the harm that
/// is `known` from other scenes and inputs.
pub(crate) fn examine_scene<'f>(
    lab: &mut Lab<'_>,
    race: RaceKey,
    graph: &Graph,
    known: impl Iterator<Item = &'f Findings>,
) -> Findings {
    let unexplained = BTreeSet::new();
    let mut case = Case { wants_exhibit: false, ..Case::new(race, &[], &unexplained) };
    for findings in known {
        let plain = findings.harms.iter().filter(|harm| !harm.is_harsh());
        plain.for_each(|harm| case.findings.add_harm(harm.clone()));
        if findings.coverage == Some(report::Basis::Exhaustive) {
            case.findings.coverage = Some(report::Basis::Sampled);
        }
    }
    enumerate::compare_all_forks(lab, &mut case, graph);
    stale::compare_all_forks(lab, &mut case, graph);
    // What was known stays with its own input, whose runs cannot be repeated with this one.
    case.findings.harms.retain(|harm| lab.scenario.has_made(&harm.pair.records[0]));
    case.close(lab)
}

/// Forks at the very instance that a lead names, and keeps to the rest of its run. Only runs whose
/// outcome `is_telling` are compared with the other order.
pub(crate) fn examine_lead(
    lab: &mut Lab<'_>,
    race: RaceKey,
    lead: &Lead,
    is_telling: fn(Outcome) -> bool,
) -> Findings {
    let unexplained = BTreeSet::new();
    let mut case = Case::new(race, std::slice::from_ref(lead), &unexplained);
    case.findings.coverage = Some(report::Basis::Sampled);
    stale::examine_deviations(lab, &mut case, lead);
    continuation::continue_as_recorded(lab, &mut case, lead, is_telling);
    case.close(lab)
}

/// How many pairs in which nothing differed are kept for a race. One is its evidence.
fn pairs_wanted(lab: &Lab<'_>) -> usize {
    // A symbolic replay of both takes some ten runs, and the questions that come of it far more.
    let affordable = lab.bounds().runs(Purpose::Inputs) / 50;
    let least = if lab.bounds().runs(Purpose::Inputs) > 24 { 3 } else { 1 };
    if lab.scenario.has_input() { affordable.clamp(least, MAX_PAIRS) } else { 1 }
}

impl<'a> Case<'a> {
    fn new(race: RaceKey, leads: &'a [Lead], unexplained: &'a BTreeSet<Failure>) -> Case<'a> {
        let (findings, forked) = Default::default();
        Case { race, leads, unexplained, findings, forked, wants_exhibit: true }
    }

    /// Whether nothing that could still be found would change the report.
    fn is_settled(&self) -> bool {
        self.findings.is_certainly_violated()
            && self.unexplained.iter().all(|&failure| self.findings.explains(failure))
    }

    /// Whether no more runs are to be spent on it. Failures are traced back in any case.
    fn is_done(&self, lab: &Lab<'_>) -> bool {
        self.is_settled() || self.findings.is_violated() && !lab.bounds().is_cheap()
    }

    /// Whether the plan has anything left to show. After a run that was given up, others would be too.
    fn is_open(&self, lab: &Lab<'_>) -> bool {
        !self.findings.is_certainly_violated()
            && !self.is_done(lab)
            && self.findings.doubt.is_none()
    }

    /// Whether it would be called harmless, though the difference in a fork of this kind is going somewhere.
    fn is_suspect(&self, kind: Kind) -> bool {
        kind.is_influential() && self.findings.harms.is_empty()
    }

    fn lacks_exhibit(&self) -> bool {
        self.wants_exhibit && self.findings.pairs.is_empty() && self.findings.harms.is_empty()
    }

    fn add_witness(&mut self, lab: &Lab<'_>, key: u64) {
        self.findings.witnesses.insert(fingerprint_of((lab.scenario.number, key)));
        self.findings.inputs.insert(lab.scenario.input_key);
    }

    /// Whether a pair of runs from this fork that both have this `outcome` is worth keeping.
    fn wants_pair(&self, lab: &Lab<'_>, fork: &Fork, outcome: Outcome) -> bool {
        let Findings { pairs, unfinished_pairs, .. } = &self.findings;
        let pairs = if outcome.is_finished() { pairs } else { unfinished_pairs };
        let positions = |sides: &[Side; 2]| [sides[0].position, sides[1].position];
        self.wants_exhibit
            && pairs.len() < pairs_wanted(lab)
            && pairs.iter().all(|pair| positions(&pair.sides) != positions(&fork.sides))
    }

    fn keep_pair(&mut self, pair: Pair, outcome: Outcome) {
        let Findings { pairs, unfinished_pairs, .. } = &mut self.findings;
        if outcome.is_finished() { pairs } else { unfinished_pairs }.push(pair);
    }

    /// Once the analysis is stopped, only proofs of harm stand. What is missing for another input
    /// only makes the bounds of a harmless verdict narrower.
    fn close(self, lab: &Lab<'_>) -> Findings {
        if !lab.is_stopped() {
            return self.findings;
        }
        let mut harms = self.findings.harms;
        harms.retain(|harm| harm.basis > Basis::BoundedSearch);
        let doubt = "the analysis was stopped before this race was decided";
        let doubt = lab.scenario.is_given().then(|| doubt.to_owned());
        Findings { harms, doubt, ..Findings::default() }
    }
}
