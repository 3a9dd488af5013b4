//! The control: can the other order reach an outcome too? If so, the race is not its cause.
//!
//! Guided runs come first, since they find most outcomes at once. Only the last search, which is
//! over all schedules, can show that there is none to find.

use forebode_engine::schedule::FORK_WORK;
use forebode_engine::{Imitation, Output, ThreadId};
use forebode_search::{
    Foresight, Found, Graph, Lab, Outcome, Purpose, Run, natural, random_scheduler,
};

use super::guide::Guide;
use super::rails::Rails;
use super::recorder::Likeness;
use super::witness::Witness;

/// Guided runs are much alike, so a few are enough.
const GUIDED_ATTEMPTS: usize = 7;
const RANDOM_ATTEMPTS: usize = 64;
/// So many are made whatever they cost, as are all guided ones.
const PLANNED_ATTEMPTS: usize = 3;

pub(super) enum Control {
    Found(Box<Witness>),
    Exhausted,
    OutOfWork,
}

#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// The outcome of this run.
    Like(&'a Witness),
    AnyFinish,
}

impl Goal<'_> {
    fn is_met_by(self, outcome: Outcome) -> bool {
        match self {
            Goal::Like(witness) => outcome == witness.outcome,
            Goal::AnyFinish => outcome.is_finished(),
        }
    }
}

pub(super) fn search(lab: &mut Lab<'_>, start: &Run, goal: Goal<'_>) -> Control {
    let (begun, allowance) = (lab.notes.cost, lab.bounds().allowance(Purpose::Control));
    let mut start = start.clone();
    let mut wants_output = None;
    if let Goal::Like(witness) = goal {
        start.imitate_clock(&witness.end, Imitation::Plausible(start.starvation_bound));
        wants_output = witness.outcome.is_finished().then_some(witness);
    }
    let planned = if wants_output.is_some() { GUIDED_ATTEMPTS } else { PLANNED_ATTEMPTS };
    for attempt in 0..RANDOM_ATTEMPTS {
        let found = match wants_output {
            Some(_) if attempt >= GUIDED_ATTEMPTS => break,
            Some(witness) => guided(lab, &start, witness, attempt),
            None if attempt == 0
                && let Goal::Like(witness) = goal =>
            {
                Some(witness.follow(lab, &start).0)
            }
            None => {
                let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves);
                Some(Witness::play(lab, &start, &mut *scheduler))
            }
        };
        if let Some(found) = found.filter(|found| goal.is_met_by(found.outcome)) {
            return Control::Found(Box::new(found));
        }
        if lab.is_stopped() || attempt + 1 >= planned && lab.has_passed(begun + allowance) {
            break;
        }
    }
    all_schedules(lab, &start, goal, allowance / 2)
}

fn guided(lab: &mut Lab<'_>, start: &Run, witness: &Witness, attempt: usize) -> Option<Witness> {
    let mut recorder = witness.recorder(lab, start);
    let mut guide = Guide::new(&mut recorder, &witness.steps, attempt);
    if attempt.is_multiple_of(2) {
        if guide.write_in_order(&witness.steps).is_none() {
            recorder.walk.conclude(recorder.lab);
            return None;
        }
    } else {
        guide.keep_close(&witness.steps, Likeness::BOTH[attempt / 2 % 2], true);
    }
    Some(Witness::finish(recorder, &mut natural()))
}

/// First with the bystanders on rails, which can only find the goal, and then with all threads free.
fn all_schedules(lab: &mut Lab<'_>, start: &Run, goal: Goal<'_>, allowance: u64) -> Control {
    let like = if let Goal::Like(witness) = goal { Some(witness) } else { None };
    // It forks at every move, so in a long run it would hardly get past the first end.
    let moves = like.map_or(0, |witness| witness.steps.len() as u64);
    let allowance = allowance.min(lab.bounds().allowance(Purpose::Enumeration));
    if 8 * moves * FORK_WORK > allowance {
        return Control::OutOfWork;
    }
    let output = like.filter(|own| own.outcome.is_finished()).map(|own| own.end.output());
    let rails = like.map(|own| Rails::of(lab, own, start)).filter(|own| !own.is_empty());
    let mut find = |bearing: Option<Bearing<'_>>| {
        let (foresight, max_cost) =
            (bearing.as_ref().map(|own| own as _), lab.notes.cost + allowance);
        match Graph::find(lab, start, &|outcome| goal.is_met_by(outcome), foresight, max_cost) {
            Ok(Found::Path(moves)) => Control::Found(Box::new(Witness::along(lab, start, &moves))),
            Ok(Found::Nothing) => Control::Exhausted,
            Err(_) => Control::OutOfWork,
        }
    };
    match rails.map(|rails| find(Some(Bearing { output, rails }))) {
        Some(found @ Control::Found(_)) => found,
        _ => find(output.map(|_| Bearing { output, rails: Rails::default() })),
    }
}

/// What keeps a search near a witness.
struct Bearing<'a> {
    /// A state is left out once it has printed anything else.
    output: Option<&'a Output>,
    rails: Rails,
}

impl Foresight for Bearing<'_> {
    fn foresee(&self, run: &Run) -> Option<Outcome> {
        self.output.filter(|own| !run.output().is_prefix_of(own)).and(Some(Outcome::Excluded))
    }

    fn movers(&self, run: &Run) -> Vec<ThreadId> {
        self.rails.movers(run)
    }
}
