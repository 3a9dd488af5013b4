//! The search for a run that has one claim's race, and what it has seen if there is none.

mod mending;
mod order;
mod reasons;
mod steering;
mod survey;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use forebode_detector::Instance;
use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::Scheduler;
use forebode_engine::{Program, SiteSet, Watch};
use forebode_evidence::Side;
use forebode_search::updates::LostUpdate;
use forebode_search::{
    Lab, Lead, Outcome, RaceKey, Rerun, describe_leads, natural, random_scheduler,
};
use rand::RngExt;

pub use mending::{Mending, Resolution};
pub use order::Cause;
pub use reasons::{RACING_NEARBY, why_apart, why_missing};
use steering::{Plan, Tracked, steer};
pub use survey::survey;
use tracker::{Seen, Tracker};

use crate::{Claim, Distance};

/// With one input: the natural run, and two in which threads wait at each side.
const MIN_RUNS: u64 = 5;
const MAX_RUNS: u64 = 64;

/// What the steered runs of one claim have shown, with all inputs so far.
#[derive(Default)]
pub struct Pursuit {
    runs: u64,
    inputs: usize,
    reached: [BTreeSet<Site>; 2],
    /// The sites of either side that touched any memory.
    executed: BTreeSet<Site>,
    /// Whether some run had the race, though perhaps no experiment could repeat it.
    pub has_raced: bool,
    /// Whether two threads made the accesses on the same memory.
    pub has_met: bool,
    /// A conflict that is no race, for a reason that the tool is blind to.
    pub excused: Option<Apart>,
    /// One that the tool too would have taken for ordered.
    pub ordered: Option<Apart>,
    /// Of all conflicts that are no race, the one that is most like the log's.
    closest: Option<(Distance, Lead)>,
    /// In the functions of the two sides.
    pub lost_updates: BTreeSet<LostUpdate>,
}

/// Two accesses of a claim that met on the same memory, and were no race.
pub struct Apart {
    /// That which their race would have.
    pub key: RaceKey,
    /// In the order in which they were made.
    pub sides: [Side; 2],
    /// `None` if both accesses are atomic.
    pub cause: Option<Cause>,
}

/// Whether the natural run comes to a side of the claim that no steered one has, or to both.
pub fn probe(lab: &mut Lab<'_>, claim: &Claim<'_>, pursuit: &mut Pursuit) -> bool {
    let scenario = lab.scenario;
    let start = scenario.origin(Tracker::new(scenario.program(), claim, &[]));
    let run = Rerun::of(start, &scenario.recorded[0]).finish(lab, Watch::Nothing);
    (pursuit.runs, pursuit.inputs) = (pursuit.runs + 1, pursuit.inputs + 1);
    let is_reached = run.observer.seen.reached.each_ref().map(|sites| !sites.is_empty());
    is_reached == [true; 2]
        || (0..2).any(|side| is_reached[side] && pursuit.reached[side].is_empty())
}

impl Pursuit {
    /// One that is about to search the given input.
    pub fn new() -> Pursuit {
        Pursuit { inputs: 1, ..Pursuit::default() }
    }

    /// Steers runs of one input at the claim. The lab's notes get leads for whatever races they meet.
    pub fn search(&mut self, lab: &mut Lab<'_>, claim: &Claim<'_>, allowance: u64) {
        let (scenario, mut stops) = (lab.scenario, lab.watched.clone());
        let (mut arrivals, mut open_memory) = (0, BTreeSet::new());
        let sites = claim.targets.iter().flat_map(|target| &target.sites);
        let mut functions =
            Vec::from_iter(sites.map(|&own| scenario.program().function_at(own).code.clone()));
        functions.dedup();
        for turn in 0..MAX_RUNS {
            let is_spent = turn >= MIN_RUNS && lab.has_passed(allowance);
            if is_spent || self.has_raced || lab.is_stopped() {
                break;
            }
            let mut scheduler: Box<dyn Scheduler> = match turn {
                0..=2 => Box::new(natural()),
                _ => random_scheduler(&mut lab.rng, scenario.bounds.run.moves),
            };
            let passes = match turn {
                0 => u64::MAX,
                1 | 2 => 0,
                // Early ones are likelier, but any can be the first.
                _ => lab.rng.random_range(0..=arrivals) >> lab.rng.random_range(0..4),
            };
            let mut start = scenario.origin(Tracker::new(scenario.program(), claim, &functions));
            start.observer.open_memory.clone_from(&open_memory);
            let plan = Plan { side: turn as usize % 2, passes };
            let mut run =
                lab.aside(&stops, |lab| steer(lab, start, &mut *scheduler, (claim, plan)));
            lab.notes.runs += 1;

            let seen = std::mem::take(&mut run.observer.seen);
            arrivals = arrivals.max(seen.arrivals);
            if let Some(open) = claim.open_side() {
                open_memory.extend(seen.reached[1 - open].iter().map(|&(_, origin)| origin));
            }
            seen.reached.iter().flatten().for_each(|&(site, origin)| stops.insert(site, origin));
            self.take_in(lab, claim, (&run, seen), &stops);
        }
    }

    fn take_in(
        &mut self,
        lab: &mut Lab<'_>,
        claim: &Claim<'_>,
        (run, seen): (&Tracked<'_>, Seen),
        stops: &SiteSet,
    ) {
        self.runs += 1;
        self.executed.extend(&seen.executed);
        for (all, own) in self.reached.iter_mut().zip(&seen.reached) {
            all.extend(own.iter().map(|&(site, _)| site));
        }
        let (scenario, decisions) = (lab.scenario, Arc::new(run.decisions()));
        let lead = |instance: Instance| Lead { instance, decisions: decisions.clone() };
        self.has_raced |= !seen.races.is_empty();
        self.has_met |= self.has_raced || seen.excused.or(seen.ordered).is_some();
        lab.notes.leads.extend(seen.races.values().copied().map(lead));
        self.lost_updates.extend(run.observer.updates.lost());
        for &instance in seen.apart.values() {
            let (distance, _) =
                claim.distance(scenario.program(), [instance.earlier, instance.later]);
            if self.closest.as_ref().is_none_or(|known| distance < known.0) {
                self.closest = Some((distance, lead(instance)));
            }
        }

        // The detector was off, and may know the race behind a failure.
        let failure = Outcome::of(run, &scenario.setup.ignored).failure();
        if failure.is_some_and(|failure| !lab.notes.failures.contains_key(&failure)) {
            let mut again = Rerun::new(lab, &decisions).finish(lab, Watch::Nothing);
            lab.inspect(&mut again);
        }

        for (kept, instance) in
            [(&mut self.excused, seen.excused), (&mut self.ordered, seen.ordered)]
        {
            if let Some(instance) = instance.filter(|_| kept.is_none()) {
                *kept = lab.aside(stops, |lab| Apart::of(lab, &lead(instance), claim));
            }
        }
    }

    /// The conflict that is most like the log's, of those that were no race.
    fn closest(&self, lab: &mut Lab<'_>, claim: &Claim<'_>) -> Option<Apart> {
        Apart::of(lab, &self.closest.as_ref()?.1, claim)
    }

    /// Whether runs have come to every load and store that the log may mean.
    pub fn has_covered(&self, claim: &Claim<'_>, program: &Program) -> bool {
        let sites = claim.targets.iter().flat_map(|target| &target.sites);
        let mut accesses = sites.filter(|&&site| !matches!(program.op(site), Op::Call(_)));
        accesses.all(|site| self.executed.contains(site))
    }
}

impl Apart {
    /// Why the accesses are no race, as a clause.
    pub fn describe(&self) -> String {
        match &self.cause {
            Some(cause) => format!("the accesses are ordered by {}", cause.description),
            None => "both accesses are atomic".to_owned(),
        }
    }

    fn of(lab: &mut Lab<'_>, lead: &Lead, claim: &Claim<'_>) -> Option<Apart> {
        let Instance { earlier, later, .. } = lead.instance;
        let cause = match earlier.conflicts_with(&later) {
            true => Some(order::explain(lab, lead, claim.tool())?),
            false => None,
        };
        let key = RaceKey::of(lab.scenario.program(), lead.instance.pair());
        Some(Apart { key, sides: describe_leads(lab, &[lead]).pop()??, cause })
    }
}
