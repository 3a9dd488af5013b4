//! Continues both orders of a fork under one schedule.

use forebode_engine::fingerprint_of;
use forebode_engine::schedule::{Priority, Recorded, Scheduler};
use forebode_search::{Lab, Lead, Outcome, natural, random_scheduler};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::collection::{Collection, Specimen};
use super::fork::Fork;
use super::judge::{Judge, Pools};
use super::look::{Kind, Look, Sight};
use super::poise::{Aim, poise};
use super::sweep::telling_schedules;
use super::witness::Witness;
use super::{Case, Order};

/// Who runs after a fork.
#[derive(Clone, Copy)]
enum Policy {
    /// One of the racing threads goes first, and the other is held.
    SideFirst(usize),
    Recorded,
    OthersFirst,
    Random,
}

impl Policy {
    /// For a fork's next continuation. The first two of a kind hold different threads first. Few
    /// of the later ones get a second turn, so they begin with other policies.
    fn next_for(&Specimen { number, turns, .. }: &Specimen) -> Policy {
        let opening = if number < 2 { 0 } else { number };
        match if turns < 6 { (opening + turns) % 6 } else { turns } {
            round @ (0 | 1) => Policy::SideFirst((round + number / 6 + number) % 2),
            3 => Policy::Recorded,
            4 => Policy::OthersFirst,
            _ => Policy::Random,
        }
    }

    /// `moves` is about how many a run has.
    fn scheduler(self, fork: &Fork, seed: u64, moves: u64) -> Box<dyn Scheduler> {
        let priority = Priority::new(seed, 0, moves);
        match (self, &fork.recorded) {
            (Policy::Recorded, Some(recorded)) => {
                Box::new(Recorded::new(&recorded.schedule, natural()))
            }
            (Policy::OthersFirst, _) => {
                Box::new(priority.with_lowest(fork.thread(0)).with_lowest(fork.thread(1)))
            }
            (Policy::SideFirst(side), _) => Box::new(
                priority.with_highest(fork.thread(side)).with_lowest(fork.thread(1 - side)),
            ),
            (Policy::Random | Policy::Recorded, _) => {
                random_scheduler(&mut Xoshiro256PlusPlus::seed_from_u64(seed), moves)
            }
        }
    }
}

/// Carries out the plan for the kinds that are new to a collection: two continuations, with each
/// thread held in turn. If the memory `is_inert`, one pair of runs stands for all.
pub(super) fn continue_new_kinds(
    lab: &mut Lab<'_>,
    case: &mut Case<'_>,
    collection: &mut Collection,
    is_inert: bool,
) {
    for (&kind, specimens) in collection.kinds.iter_mut().filter(|own| *own.0 != Kind::Nothing) {
        if specimens.iter().any(|own| own.turns > 0) || !case.is_open(lab) {
            continue;
        }
        tracing::debug!(?kind, forks = specimens.len(), cost = lab.notes.cost, "a new kind");
        let fork = &specimens[0].fork;
        if is_inert && kind.keeps_course() && (!case.lacks_exhibit() || keep_pair(lab, case, fork))
        {
            case.add_witness(lab, fork.key);
            specimens[0].turns += 1;
            continue;
        }
        for index in [0, 1.min(specimens.len() - 1)] {
            if case.is_open(lab) {
                continue_fork(lab, case, &mut specimens[index]);
            }
        }
    }
}

/// Equal states need no continuation, but evidence does, and other inputs are looked for along one.
pub(super) fn continue_unchanged(lab: &mut Lab<'_>, case: &mut Case<'_>, fork: &Fork) {
    if !keep_pair(lab, case, fork) {
        let doubt = case.findings.doubt.clone();
        judge(lab, case, (fork, &mut Pools::default()), Order::Primary, &mut natural());
        case.findings.doubt = doubt;
    }
}

/// Gives a fork its next turn.
pub(super) fn continue_fork(lab: &mut Lab<'_>, case: &mut Case<'_>, specimen: &mut Specimen) {
    let policy = Policy::next_for(specimen);
    specimen.turns += 1;
    let (fork, pools) = (&specimen.fork, &mut specimen.pools);
    let (seed, order) = (lab.rng.random(), Order::BOTH[usize::from(lab.rng.random::<bool>())]);
    let moves = lab.bounds().run.moves;
    // A thread that goes on alone hides what the others could do meanwhile, so it is let only where
    // the schedule has it do so anyway, and where the judge's whole runs are dear.
    let keeps_going =
        matches!(policy, Policy::SideFirst(_) | Policy::OthersFirst) || lab.rng.random();
    let allows_detours = keeps_going && !lab.bounds().is_cheap();
    let mut look = Look::new(lab, fork, order);
    let sight = look.go_on(
        lab,
        fork,
        &mut *policy.scheduler(fork, seed, moves),
        (u64::MAX, allows_detours),
    );
    let outcome = look.conclude(lab).filter(|_| sight == Sight::Ended);
    if sight != Sight::Met && outcome.is_none() {
        return judge(lab, case, (fork, pools), order, &mut *policy.scheduler(fork, seed, moves));
    }
    pools.leaders.insert(look.schedule);
    pools.reached.iter_mut().for_each(|reached| reached.extend(outcome));
    if outcome.is_none_or(Outcome::is_finished) {
        case.add_witness(lab, fork.witness_key(look.schedule));
    }
    if case.wants_pair(lab, fork, outcome.unwrap_or(Outcome::Finished(0))) {
        match look.into_pair(lab, fork) {
            Some((pair, outcome)) if case.wants_pair(lab, fork, outcome) => {
                case.keep_pair(pair, outcome)
            }
            Some(_) => {}
            None => {
                judge(lab, case, (fork, pools), order, &mut *policy.scheduler(fork, seed, moves))
            }
        }
    }
}

/// Continues a fork under the schedules that a sweep finds, which may cost until `max_cost`.
pub(super) fn continue_where_telling(
    lab: &mut Lab<'_>,
    case: &mut Case<'_>,
    specimen: &mut Specimen,
    max_cost: u64,
) {
    for decisions in telling_schedules(lab, &specimen.fork, max_cost) {
        if case.is_open(lab) {
            let mut recorded = Recorded::new(&decisions.schedule, natural());
            judge(lab, case, (&specimen.fork, &mut specimen.pools), Order::Primary, &mut recorded);
        }
    }
}

/// Runs one order to its end under `scheduler`, and has the other compared with it.
fn judge(
    lab: &mut Lab<'_>,
    case: &mut Case<'_>,
    (fork, pools): (&Fork, &mut Pools),
    order: Order,
    scheduler: &mut dyn Scheduler,
) {
    let leader = Witness::play(lab, fork.run(order), scheduler);
    let key = fingerprint_of((order as u8, leader.schedule_key(), leader.end.output().digest()));
    if pools.leaders.insert(key) {
        Judge { lab, case, fork, pools }.compare(order, leader);
    }
}

/// For a fork whose orders are known to run alike. Returns whether they have finished alike.
fn keep_pair(lab: &mut Lab<'_>, case: &mut Case<'_>, fork: &Fork) -> bool {
    let pair = Look::new(lab, fork, Order::Primary).into_pair(lab, fork);
    let Some((pair, outcome)) = pair.filter(|(_, outcome)| outcome.is_finished()) else {
        return false;
    };
    case.add_witness(lab, fork.key);
    case.keep_pair(pair, outcome);
    true
}

/// Forks at the lead's very instance if that can be had, and continues both orders as its run went.
pub(super) fn continue_as_recorded(
    lab: &mut Lab<'_>,
    case: &mut Case<'_>,
    lead: &Lead,
    is_telling: fn(Outcome) -> bool,
) -> Option<()> {
    let lead = lead.sharpened(lab)?;
    let (run, conflict) = poise(lab, case.race, &lead, Aim::Exact)
        .or_else(|| poise(lab, case.race, &lead, Aim::Near))?;
    let (fork, mut pools) = (Fork::new(lab, case, &run, conflict)?, Pools::default());
    case.findings.forks += 1;
    for order in Order::BOTH.into_iter().filter(|_| !fork.leaves_equal_states) {
        let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
        let leader = Witness::play(lab, fork.run(order), &mut recorded);
        if is_telling(leader.outcome) {
            Judge { lab, case, fork: &fork, pools: &mut pools }.compare(order, leader);
        }
    }
    Some(())
}
