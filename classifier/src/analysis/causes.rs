//! Traces a harmful run back to the races that it had.
//!
//! Few instances of a race may lead to harm, and sampling can miss them all. A run that has come to
//! harm shows which do: each of its races is forked where it had it, and continued as it went on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use forebode_detector::Instance;
use forebode_engine::program::Op;
use forebode_engine::symbolic::Labels;
use forebode_engine::{AccessKind, Lapse, ViolationKind, Watch};
use forebode_search::{
    Failure, Lab, Lead, Outcome, Purpose, RaceKey, Rerun, Scenario, may_be_on_pointer,
    run_into_lapse,
};

use super::{Analysis, Found};
use crate::evidence::Record;
use crate::experiment::{Findings, Order, Pair, examine_lead};

const LATEST_SUSPECTS: usize = 4;
const LATEST_STALE_READS: usize = 16;

/// Looks for the causes of the violations that no race explains, and that are not `traced` yet.
pub(super) fn trace_failures(
    analysis: &mut Analysis<'_>,
    scenario: &mut Scenario,
    found: &mut Found,
    traced: &mut BTreeSet<Failure>,
) {
    let mut open = analysis.unexplained_failures(scenario);
    open.retain(|&failure| {
        !found.values().any(|own| own.explains(failure)) && traced.insert(failure)
    });
    let (campaign, has_failed) = (&mut analysis.campaign, |own: Outcome| own.failure().is_some());
    let clues = Vec::from_iter(open.into_iter().map(|own| (own, campaign.failures[&own].clone())));
    let tried = campaign.in_parallel(scenario, clues, |lab, (failure, record)| {
        let (mut tried, mut causes) = (Vec::new(), Vec::new());
        for (race, lead) in suspects(lab, &record) {
            if lab.has_passed(lab.bounds().allowance(Purpose::Tracing)) {
                break;
            }
            // A corrupt structure has a chain of causes, and the experiments may miss the first.
            if causes.is_empty() || may_be_on_pointer(&lead.instance) && !causes.contains(&race) {
                let findings = examine_lead(lab, race, &lead, has_failed);
                causes.extend(findings.explains(failure).then_some(race));
                tried.push((race, findings));
            }
        }
        let reads = if causes.is_empty() { deciding_reads(lab, &record) } else { Vec::new() };
        for (race, lead) in reads {
            tried.push((race, examine_lead(lab, race, &lead, has_failed)));
        }
        tried
    });
    keep_harms(found, tried);
}

/// Where no race does harm, makes failures of the lapses that only some schedules have, as when two
/// threads each fill a cache in a critical section of their own. A read past the end of an array is
/// left out, since code that does that on purpose may simply not run in every schedule.
pub(super) fn note_occasional_lapses(analysis: &mut Analysis<'_>, scenario: &mut Scenario) {
    if analysis.results.races.values().any(|race| !race.findings.harms.is_empty()) {
        return;
    }
    let is_wanted = |lapse: Lapse| lapse.kind != ViolationKind::OutOfBounds;
    if scenario.lapses.occasional().any(|own| is_wanted(own.0)) {
        analysis.campaign.alone(scenario, |lab| {
            for (lapse, decisions) in
                lab.scenario.lapses.occasional().filter(|own| is_wanted(own.0))
            {
                if let Some(run) = run_into_lapse(lab, lapse, decisions) {
                    lab.note_outcome(&run);
                }
            }
        });
    }
}

/// Looks for what has led to the harm of one race, among the races that have done none so far.
pub(super) fn trace_harms(analysis: &mut Analysis<'_>, scenario: &mut Scenario, found: &mut Found) {
    let is_open = |race: &RaceKey| found.get(race).is_some_and(|own| own.harms.is_empty());
    let open: Vec<_> = found.iter().filter(|own| is_open(own.0)).collect();
    let has_turning_race = open.iter().any(|(_, findings)| findings.changes_course);
    let only_writes = |race: &RaceKey| race.sides.iter().all(|own| own.1 == AccessKind::Write);
    let read_beside: BTreeSet<_> = (open.iter().filter(|own| !only_writes(own.0)))
        .flat_map(|(race, _)| race.sides.map(|side| (race.origin, side)))
        .collect();
    let may_be_lost_update = |race: &RaceKey| {
        only_writes(race)
            && race.sides.iter().any(|&side| read_beside.contains(&(race.origin, side)))
    };
    let clues: Vec<(&Pair, bool)> = found
        .iter()
        .filter_map(|(race, own)| Some((&own.harms.first()?.pair, may_be_lost_update(race))))
        .filter(|&(_, may_be_lost_update)| may_be_lost_update || has_turning_race)
        .collect();
    let allowance = scenario.bounds.allowance(Purpose::Tracing) / clues.len().max(1).isqrt() as u64;
    let tried =
        analysis.campaign.in_parallel(scenario, clues, |lab, (pair, may_be_lost_update)| {
            let mut leads = if may_be_lost_update { reads_before(lab, pair) } else { Vec::new() };
            if has_turning_race {
                let turns = |race: &RaceKey| found.get(race).is_some_and(|own| own.changes_course);
                leads.extend(
                    suspects(lab, &pair.records[1]).into_iter().filter(|own| turns(&own.0)),
                );
            }
            let mut harmful: Vec<(RaceKey, Findings)> = Vec::new();
            for (race, lead) in leads.into_iter().filter(|own| is_open(&own.0)) {
                if !lab.has_passed(allowance) && harmful.iter().all(|own| own.0 != race) {
                    let findings =
                        examine_lead(lab, race, &lead, |outcome| outcome != Outcome::Unknown);
                    harmful.extend((!findings.harms.is_empty()).then_some((race, findings)));
                }
            }
            harmful
        });
    keep_harms(found, tried);
}

/// A race that has had no experiment yet gets an entry only for harm, and so still gets its turn.
fn keep_harms(found: &mut Found, tried: Vec<Vec<(RaceKey, Findings)>>) {
    for (race, findings) in tried.into_iter().flatten() {
        if found.contains_key(&race) || !findings.harms.is_empty() {
            found.entry(race).or_default().merge(findings);
        }
    }
}

/// Instances of the races of a run, the likeliest causes of its end first: the last thread's last
/// races, and then, for a failure that comes long after its cause, races on pointers.
fn suspects(lab: &mut Lab<'_>, record: &Record) -> Vec<(RaceKey, Lead)> {
    assert!(lab.scenario.has_made(record), "a run is repeated only with its own input");
    let mut run = Rerun::new(lab, &record.decisions).finish(lab, Watch::Nothing);
    let failing = record.decisions.schedule.last().map(|segment| segment.thread);
    let sightings = run.observer.sightings().clone();
    lab.take_races(&mut run);
    // Each with how many later ones of its race there are.
    let samples =
        sightings.iter().flat_map(|(.., samples)| samples.iter().copied().rev().enumerate());
    let mut all: Vec<_> = samples.filter(|(_, instance)| lab.is_watched(instance)).collect();
    all.sort_by_key(|(age, instance)| {
        let own = [instance.later, instance.earlier]
            .into_iter()
            .find(|a| Some(a.actor.thread) == failing);
        (*age, Reverse(own.map(|access| access.actor.step)))
    });
    if let Some(rest) = all.get_mut(LATEST_SUSPECTS..) {
        rest.sort_by_key(|(_, instance)| !may_be_on_pointer(instance));
    }
    all.into_iter().map(|(_, instance)| lead_to(lab, record, instance)).collect()
}

/// The races of the latest reads whose values have come to the last test that depended on any. Of a
/// thousand rounds, the one that a failure goes back to is seldom among the [`suspects`].
fn deciding_reads(lab: &mut Lab<'_>, record: &Record) -> Vec<(RaceKey, Lead)> {
    let max_cost = lab.notes.cost + lab.bounds().allowance(Purpose::Tracing);
    let (mut rerun, mut races) = (Rerun::new(lab, &record.decisions), BTreeMap::new());
    let mut labels = Labels::of(&mut rerun.run);
    while let Some(thread) = rerun.next_thread(lab) {
        let is_racing_load = matches!(rerun.run.next_op(thread), Op::Load { .. })
            && lab.watched.contains(rerun.run.site(thread));
        let read = is_racing_load.then(|| lab.next_accesses(&rerun.run, thread).pop()).flatten();
        let number = read.and_then(|read| labels.add(&mut rerun.run, read));
        if rerun.advance(lab, Watch::Sites(lab.watched)).is_none() || lab.has_passed(max_cost) {
            return Vec::new();
        }
        lab.notes.cost += labels.take_in(&mut rerun.run);
        let sightings = rerun.run.observer.take_sightings();
        let mut seen = sightings.iter().flat_map(|(.., samples)| samples.iter().copied());
        races.extend(number.zip(seen.find(|own| Some(own.later) == read && lab.is_watched(own))));
    }
    let latest = labels.deciding().filter_map(|read| races.get(&read)).take(LATEST_SUSPECTS);
    latest.map(|&instance| lead_to(lab, record, instance)).collect()
}

/// In `if (cost < best) best = cost`, few of the reads race with a write that matters. For two racing
/// writes, in each order, these are the latest races between reads of the thread that writes second
/// and writes of the other. One of those made the second write stale.
fn reads_before(lab: &mut Lab<'_>, writes: &Pair) -> Vec<(RaceKey, Lead)> {
    let in_order = |order: Order| {
        let [first, second] = order.arrange(&writes.sides[0], &writes.sides[1]);
        let [writer, reader] = [first, second].map(|side| side.access.actor.thread);
        let is_wanted = |Instance { earlier, later, .. }: &Instance| {
            (earlier.kind, earlier.actor.thread) == (AccessKind::Read, reader)
                && later.actor.thread == writer
                && later.overlaps(&first.access)
        };
        let record = &writes.records[order as usize];
        let (mut rerun, mut instances) = (Rerun::new(lab, &record.decisions), Vec::new());
        while (!rerun.run.has_thread(writer) || rerun.run.position(writer) <= first.position)
            && rerun.advance(lab, Watch::Sites(lab.watched)).is_some()
        {
            let sightings = rerun.run.observer.take_sightings();
            let seen = sightings.iter().flat_map(|(.., samples)| samples.iter().copied());
            instances.extend(seen.filter(is_wanted));
        }
        let latest = instances.into_iter().rev().take(LATEST_STALE_READS);
        Vec::from_iter(latest.map(|instance| lead_to(lab, record, instance)))
    };
    Order::BOTH.into_iter().flat_map(in_order).collect()
}

fn lead_to(lab: &Lab<'_>, record: &Record, instance: Instance) -> (RaceKey, Lead) {
    let race = RaceKey::of(lab.scenario.program(), instance.pair());
    (race, Lead { instance, decisions: record.decisions.clone() })
}
