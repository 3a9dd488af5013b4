//! The control's last resort in a long run: can the other order come to a state that the witness has
//! been in? From there it can do all that the witness did, however far off the end is.

use forebode_search::{Foresight, Found, Graph, Lab, Outcome, Purpose, Run, state_key};
use rustc_hash::FxHashSet;

use super::witness::Witness;

/// For how many of the witness's moves its states are looked for, in one search after the other.
const WINDOWS: [usize; 2] = [48, 384];
const MOST_ENUMERATIONS: u64 = 4;

/// `starts` are those of the `witness` and of the other order.
pub(super) fn can_rejoin(lab: &mut Lab<'_>, witness: &Witness, starts: [&Run; 2]) -> bool {
    // A state leaves out the time, which may be all that the outcomes differ by.
    !witness.end.has_read_clock()
        && WINDOWS.into_iter().any(|moves| rejoins_within(lab, witness, starts, moves))
}

fn rejoins_within(
    lab: &mut Lab<'_>,
    witness: &Witness,
    [own, other]: [&Run; 2],
    moves: usize,
) -> bool {
    let (mut again, mut states) = (witness.recorder(lab, own), FxHashSet::default());
    for moved in witness.steps.iter().take(moves) {
        if moved.moves() > 1 || !again.walk.can_move(moved.step.made.thread) {
            break;
        }
        again.make(moved.step.made);
        let run = &again.walk.run;
        states.extend(run.ending().is_none().then(|| real_state_key(run)));
    }
    let last = again.walk.run;
    let max_steps = 2 * steps(&last) - steps(own);
    let window = Window { states, last, max_steps, outcome: witness.outcome };
    // The search keeps a run for each step of its path, so dear runs must not buy it any depth.
    let most = MOST_ENUMERATIONS * lab.bounds().allowance(Purpose::Enumeration);
    let max_cost = lab.notes.cost + lab.bounds().allowance(Purpose::Control).min(most);
    let found =
        Graph::find(lab, other, &|outcome| outcome == witness.outcome, Some(&window), max_cost);
    matches!(found, Ok(Found::Path(_)))
}

/// The first states of a witness, from each of which its `outcome` can be reached.
struct Window {
    states: FxHashSet<u64>,
    last: Run,
    /// A run that has made more steps has missed them.
    max_steps: u64,
    outcome: Outcome,
}

impl Foresight for Window {
    fn foresee(&self, run: &Run) -> Option<Outcome> {
        if self.states.contains(&real_state_key(run)) {
            return Some(self.outcome);
        }
        let has_strayed =
            steps(run) > self.max_steps || !run.output().is_prefix_of(self.last.output());
        has_strayed.then_some(Outcome::Excluded)
    }
}

fn steps(run: &Run) -> u64 {
    run.threads().map(|thread| run.position(thread).step).sum()
}

/// An order that has waited once more has used up a spurious wake-up of its habit, for good. But a real
/// system could still wake it wherever the witness was woken.
fn real_state_key(run: &Run) -> u64 {
    if run.environment.world().habit.is_none() {
        return state_key(run);
    }
    let mut real = run.clone();
    real.environment.forget_spurious_wake_ups();
    state_key(&real)
}
