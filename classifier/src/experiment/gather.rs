//! Gathers forks for races that have an access in common, in runs that they share.
//!
//! The plan is three ambushes: one in which a thread stays at the common access while the others go
//! through all their rounds, the reverse, and one in which both sides go through theirs together.
//! Where those leave meetings out, threads also meet where [a value would tell](super::values).
//!
//! A race that has no fork by then is tried at its recorded instance, in the end with no limit to
//! our patience. Random ambushes add variety for as long as they find new forks or, if no order has
//! left a trace so far, new situations. Once an order has influenced a thread, half put output off.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use forebode_engine::memory::{Memory, Origin};
use forebode_engine::schedule::{Recorded, Scheduler};
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Attention, Observer, SiteSet, Watch};
use forebode_search::{
    Ambush, Arrivals, Conflict, Lab, Pace, Purpose, RaceKey, Release, Rerun, Run, Spot, Walk,
    natural, random_scheduler,
};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::collection::{Collection, Plateau};
use super::continuation::continue_new_kinds;
use super::fork::Fork;
use super::poise::{Aim, poise};
use super::values::{Telling, telling_meetings};
use super::{Brief, Case, stale};

/// Random ambushes end after so many in a row have found nothing new.
const MAX_FRUITLESS: usize = 384;
const MAX_AMBUSHES: usize = 1024;
/// With fewer rounds of a read, the other ambushes leave few pairs of rounds out.
const MANY_ROUNDS: u64 = 8;
const MAX_TELLING_READS: usize = 16;

struct Gathering<'g, 'a, 'c> {
    lab: &'g mut Lab<'a>,
    cases: &'g mut [Case<'c>],
    /// Beside each case.
    collections: Vec<Collection>,
    races: &'g [RaceKey],
    /// Those of the first ambush.
    arrivals: Option<&'g Arrivals>,
    is_inert: bool,
    /// Whether a run has had more meetings than it could try.
    has_passed_meetings: bool,
}

/// Returns a collection for each case, whose kinds have had their planned continuations.
pub(super) fn gather(
    lab: &mut Lab<'_>,
    cases: &mut [Case<'_>],
    brief: &Brief<'_>,
) -> Vec<Collection> {
    let races: Vec<RaceKey> = cases.iter().map(|case| case.race).collect();
    let (common, recorded) = (races[0].sides[0].0, cases[0].leads[0].decisions.clone());
    let instances = cases.iter().flat_map(|case| case.leads).map(|lead| lead.instance);
    let last_instances =
        Vec::from_iter(instances.flat_map(|own| [own.earlier.actor, own.later.actor]));
    let collections = cases.iter().map(|_| Collection::default()).collect();
    let mut own = Gathering {
        lab,
        cases,
        collections,
        races: &races,
        arrivals: None,
        is_inert: brief.is_inert,
        has_passed_meetings: false,
    };
    // Kinds are found by short runs, which cost no more in a long program than in a short one.
    let trials = brief.allowance.min(own.lab.bounds().allowance(Purpose::Enumeration)) / 2;

    let first = Ambush { last_instances: &last_instances, ..own.plan(Release::Keep(common)) };
    let (arrivals, _) = own.ambush(first, Some(&recorded), trials);
    own.arrivals = Some(&arrivals);
    let has_rounds = arrivals.values().flat_map(BTreeMap::values).sum::<u64>() > 2;
    if has_rounds && (!brief.is_inert || own.lacks_forks()) {
        for (release, recorded) in [(Release::Pass(common), Some(&recorded)), (Release::Even, None)]
        {
            if !own.is_done() {
                own.ambush(own.plan(release), recorded, trials);
            }
        }
    }
    let mut reads = arrivals.iter().filter(|own| !own.0.1.writes()).flat_map(|own| own.1.values());
    let has_left_out = own.has_passed_meetings || reads.any(|&rounds| rounds >= MANY_ROUNDS);
    if has_left_out && !brief.is_inert && !own.is_done() {
        own.meet_where_values_tell(trials);
    }
    own.poise_missing(0, Aim::Near);
    // Where every order has left the same state, other forks are the least likely to be of use.
    if own.lab.bounds().is_cheap() || !own.is_unchanged() {
        own.vary(brief);
    }
    own.poise_missing(0, Aim::LastTry);

    let Gathering { lab, cases, mut collections, .. } = own;
    let count = cases.len() as u64;
    for (case, collection) in cases.iter_mut().zip(&mut collections) {
        // A stale value of inert memory goes nowhere either.
        let is_inert = brief.is_inert && !collection.is_empty();
        if !case.is_done(lab) && !is_inert {
            let allowance = if collection.is_unchanged() { brief.spare } else { brief.allowance };
            stale::gather(lab, case, collection, allowance / count);
            continue_new_kinds(lab, case, collection, brief.is_inert);
        }
    }
    collections
}

impl<'g> Gathering<'g, '_, '_> {
    fn plan(&self, release: Release) -> Ambush<'g> {
        // The end of a cheap run is worth seeing for the failures that it may have.
        let ends_early = !self.lab.bounds().is_cheap();
        Ambush {
            races: self.races,
            release,
            expected: self.arrivals,
            ends_early,
            ..Ambush::default()
        }
    }

    fn is_done(&self) -> bool {
        self.cases.iter().all(|case| case.is_done(self.lab) || case.findings.doubt.is_some())
    }

    /// Takes in the forks of a run, and continues those of new kinds. Returns whether there were any forks.
    fn end_run(&mut self) -> bool {
        let mut has_given = false;
        for (case, collection) in self.cases.iter_mut().zip(&mut self.collections) {
            if collection.end_run() {
                continue_new_kinds(self.lab, case, collection, self.is_inert);
                has_given = true;
            }
        }
        has_given
    }

    fn is_unchanged(&self) -> bool {
        self.collections.iter().all(Collection::is_unchanged)
    }

    fn lacks_forks(&self) -> bool {
        self.collections.iter().any(Collection::is_empty)
    }

    /// The writer then stays where it is, in case the value tells in a later round of the reader.
    fn meet_where_values_tell(&mut self, trials: u64) {
        // It is part of the plan, so it gets to the end of a long run too.
        let allowance = trials.max(self.lab.bounds().run.cost.saturating_mul(2));
        let Telling { decisions, moves, meetings } =
            telling_meetings(self.lab, self.races, allowance);
        for [read, write] in meetings {
            let release = Release::Keep(Spot::of(self.lab.scenario.program(), write.site));
            if !self.is_done() {
                let plan = Ambush {
                    from: Some([read, write]),
                    least_patience: moves,
                    ..self.plan(release)
                };
                self.ambush(plan, Some(&decisions), trials);
            }
        }
    }

    fn has_suspect(&self, brief: &Brief<'_>) -> bool {
        let is_suspect = |(case, own): (&Case<'_>, &Collection)| {
            own.kinds.keys().any(|&kind| case.is_suspect(kind))
        };
        brief.for_suspect > 0 && self.cases.iter().zip(&self.collections).any(is_suspect)
    }

    /// It depends on how far the difference between the orders has been seen to get.
    fn allowance(&self, brief: &Brief<'_>) -> u64 {
        if self.is_unchanged() {
            brief.spare
        } else if self.has_suspect(brief) {
            brief.allowance.max(brief.for_suspect)
        } else {
            brief.allowance
        }
    }

    /// Random ambushes, between which the recorded instances get their turns.
    fn vary(&mut self, brief: &Brief<'_>) {
        let (begun, mut fruitless, mut reads) = (self.lab.notes.cost, 0, None);
        let mut plateau = Plateau::default();
        for attempt in 0..MAX_AMBUSHES {
            let allowance = self.allowance(brief);
            let share = if self.lacks_forks() { allowance } else { allowance / 3 };
            let is_exhausted =
                fruitless >= MAX_FRUITLESS || plateau.is_reached() && self.is_unchanged();
            if self.lab.has_passed(begun + share) || is_exhausted || self.is_done() {
                break;
            }
            if attempt % 4 == 2 && self.lacks_forks() {
                self.poise_missing(1 + attempt / 4, Aim::Near);
            } else if attempt % 4 == 2 {
                let index = self.lab.rng.random_range(..self.cases.len());
                self.poise(index, attempt / 4, Aim::Near);
            }
            let read =
                (attempt % 4 == 1).then(|| reads.get_or_insert_with(|| self.telling_reads()).pop());
            let plan = match read.flatten() {
                Some(read) => Ambush { range: Some(read), ..self.plan(Release::Any) },
                None if attempt % 2 == 0 && self.has_suspect(brief) => {
                    self.lagging_plan(attempt / 2)
                }
                None => self.random_plan(attempt),
            };
            let (_, has_given) = self.ambush(plan, None, allowance / 32);
            fruitless = if has_given { 0 } else { fruitless + 1 };
            plateau.add_run(self.collections.iter().map(Collection::situations).sum());
        }
    }

    /// A difference that lasts shows only in output that is still to come, so some is put off.
    fn lagging_plan(&self, turn: usize) -> Ambush<'g> {
        let common = self.races[0].sides[0].0;
        let releases = [Release::Keep(common), Release::Any, Release::Pass(common)];
        // 0, 1, 0, 3, 0, 1, 0, 7: any program may have few writes, and some have many.
        let lag = (1 << (turn + 1).trailing_zeros()) - 1;
        Ambush { lag: Some(lag), ..self.plan(releases[turn % 3]) }
    }

    fn random_plan(&mut self, attempt: usize) -> Ambush<'g> {
        let common = self.races[0].sides[0].0;
        let releases = [Release::Any, Release::Keep(common), Release::Pass(common), Release::Even];
        let plan = self.plan(releases[(attempt + attempt / 4) % 4]);
        let (rng, moves) = (&mut self.lab.rng, self.lab.scenario.bounds.run.moves);
        let is_plain = rng.random();
        let index = rng.random_range(..self.cases.len());
        let lead = self.cases[index].leads.choose(rng);
        Ambush {
            // A thread that is held for one race cannot go on to a state that another race needs.
            races: if rng.random() { &self.races[index..=index] } else { self.races },
            delay: if is_plain { 0 } else { rng.random_range(0..=moves) },
            range: lead.filter(|_| !is_plain && rng.random()).map(|lead| lead.instance.earlier),
            is_loose: rng.random(),
            ..plan
        }
    }

    /// Makes one run, under a `recorded` schedule or a random one. It finds the kind of each meeting
    /// until that has cost `trials`, and then of ever fewer. Returns whether there was a new fork.
    fn ambush(
        &mut self,
        plan: Ambush<'_>,
        recorded: Option<&Arc<Decisions>>,
        trials: u64,
    ) -> (Arrivals, bool) {
        let (is_inert, max_cost) = (self.is_inert, self.lab.notes.cost + trials);
        let Gathering { lab, cases, collections, races, .. } = self;
        let mut scheduler: Box<dyn Scheduler> = match recorded {
            Some(recorded) => Box::new(Recorded::new(&recorded.schedule, natural())),
            // Others would use up the time for which the thread can lag before any work is done.
            None if plan.lag.is_some() => Box::new(natural()),
            None => random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves),
        };
        let start = lab.copy(&lab.scenario.start);
        let pace = if plan.from.is_some() { Pace::EveryEvent } else { Pace::Events };
        let mut walk = Walk::at(pace, lab, start);
        let may_hurry =
            recorded.is_none() && plan.lag.is_none() && !lab.scenario.duration.is_zero();
        walk.is_brisk = may_hurry && lab.rng.random_ratio(3, 4);
        let mut try_meeting = |lab: &mut Lab<'_>,
                               collection: &mut Collection,
                               index: usize,
                               meeting: (&Run, _),
                               is_novel| {
            let (case, begun) = (&mut cases[index], lab.notes.cost);
            // Nothing reads inert memory, so its later forks only add to k.
            let is_needless = is_inert && case.findings.forks > 0 && lab.has_passed(max_cost);
            if !case.is_done(lab)
                && !is_needless
                && let Some(fork) = collection.fork(lab, case, meeting)
            {
                collection.offer(lab, case, Fork { recorded: recorded.cloned(), ..fork }, is_novel);
            }
            lab.notes.cost - begun
        };
        let (mut spent, mut passed) = (0, 0u64);
        let mut untried: BTreeMap<usize, (Run, Conflict)> = BTreeMap::new();
        let arrivals = plan.spring(lab, &mut walk, &mut *scheduler, |lab, run, conflict| {
            let index = races.binary_search(&conflict.race).expect("it waits only for these");
            let collection = &mut collections[index];
            let is_novel = collection.is_novel(run, conflict);
            passed += u64::from(spent >= trials);
            let is_odd = collection.ends_odd_round(conflict);
            if is_novel || is_odd || passed == 0 || passed.is_power_of_two() {
                if let Some((run, conflict)) = untried.remove(&index).filter(|_| is_odd) {
                    spent += try_meeting(lab, collection, index, (&run, conflict), false);
                }
                spent += try_meeting(lab, collection, index, (run, conflict), is_novel);
            } else {
                untried.insert(index, (lab.copy(run), conflict));
            }
            ControlFlow::Continue(())
        });
        walk.conclude(lab);
        for (index, (run, conflict)) in untried {
            try_meeting(lab, &mut collections[index], index, (&run, conflict), false);
        }
        self.has_passed_meetings |= passed > 0;
        (arrivals, self.end_run())
    }

    /// Tries each race that has no fork at its lead of this number.
    fn poise_missing(&mut self, lead: usize, aim: Aim) {
        for index in 0..self.cases.len() {
            if self.collections[index].is_empty() {
                self.poise(index, lead, aim);
            }
        }
    }

    fn poise(&mut self, index: usize, lead: usize, aim: Aim) -> Option<()> {
        let (case, collection) = (&mut self.cases[index], &mut self.collections[index]);
        let lead = case.leads.get(lead)?;
        let (run, conflict) = poise(self.lab, case.race, lead, aim)?;
        let fork = collection.fork(self.lab, case, (&run, conflict))?;
        collection.offer(
            self.lab,
            case,
            Fork { recorded: Some(lead.decisions.clone()), ..fork },
            false,
        );
        self.end_run().then_some(())
    }

    /// If a race is on many elements of an object, and other code reads only a few: those reads.
    /// Harm is likeliest there.
    fn telling_reads(&mut self) -> Vec<Access> {
        let mut leads = self.cases.iter().flat_map(|case| case.leads);
        let first = self.cases[0].leads[0].instance.earlier;
        let Some(lead) = leads.find(|lead| !first.overlaps(&lead.instance.earlier)) else {
            return Vec::new();
        };
        let (origin, watched) = (self.races[0].origin, self.lab.watched);
        let readers = OtherReads { origin, watched, reads: BTreeMap::new() };
        let rerun = Rerun::of(self.lab.scenario.start.observed_by(readers), &lead.decisions);
        let reads = rerun.finish(self.lab, Watch::Nothing).observer.reads;
        if reads.len() > MAX_TELLING_READS { Vec::new() } else { reads.into_values().collect() }
    }
}

/// Collects the reads of some objects at sites that do not race, by address.
struct OtherReads<'a> {
    origin: Origin,
    watched: &'a SiteSet,
    reads: BTreeMap<u64, Access>,
}

impl Observer for OtherReads<'_> {
    fn attention(&self) -> Attention {
        Attention::Batched
    }

    fn access(&mut self, access: Access, memory: &Memory) {
        let is_wanted = !access.kind.writes() && !self.watched.contains(access.actor.site);
        if is_wanted
            && self.reads.len() <= MAX_TELLING_READS
            && memory.object_at(access.address).is_some_and(|o| o.origin == self.origin)
        {
            self.reads.insert(access.address, access);
        }
    }
}
