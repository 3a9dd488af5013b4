//! Finds the true class of every race by trying every input and interleaving.
//!
//! It is naive on purpose. It prunes nothing, so that it can be read against the definition.

mod code;
mod graph;
mod harm;
mod machine;
mod search;
mod unordered;

use std::collections::{BTreeMap, BTreeSet};

pub use graph::Outcome;
use graph::{Graph, Loops};
pub use machine::Crash;
use machine::{Machine, Round};

use crate::program::{Program, Site};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// The order of the accesses can decide whether or how the program fails.
    SpecViolated,
    /// It can decide what the program prints, and nothing worse.
    OutputDiffers,
    /// Both orders can happen, and it never matters which does.
    Harmless,
    /// Nothing that a detector knows orders the accesses, but they are never both next.
    SingleOrdering,
}

impl Class {
    /// Worst first, as they compare.
    pub const ALL: [Class; 4] =
        [Self::SpecViolated, Self::OutputDiffers, Self::Harmless, Self::SingleOrdering];

    /// Whether the program's user could notice the race.
    pub fn is_harmful(self) -> bool {
        self <= Class::OutputDiffers
    }

    /// The verdict that a report gives for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::SpecViolated => "spec-violated",
            Self::OutputDiffers => "output-differs",
            Self::Harmless => "k-witness-harmless",
            Self::SingleOrdering => "single-ordering",
        }
    }
}

/// The places of two accesses, the smaller first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair<T>(pub T, pub T);

impl<T: Ord> Pair<T> {
    /// Sorts them, so that a race is the same pair whichever access comes first.
    pub fn new(one: T, other: T) -> Pair<T> {
        if one <= other { Pair(one, other) } else { Pair(other, one) }
    }
}

/// Each race has the worst class that any input gives it.
pub type Races = BTreeMap<Pair<Site>, Class>;

/// What all schedules of a program show, under all its inputs.
#[derive(Default)]
pub struct Truth {
    /// Every pair of statements that races, with its class.
    pub races: Races,
    /// What they would be if all endless loops were one outcome, as they are to forebode.
    pub races_with_loops_alike: Races,
    /// Every outcome under any input that is not a finished run.
    pub violations: BTreeSet<Outcome>,
    /// Those of the violations that the given input can have.
    pub given_input_violations: BTreeSet<Outcome>,
    /// Whether the given input has any race. If it has none, `check` has no race to seek other
    /// inputs for.
    pub given_input_races: bool,
    /// Whether some schedule of the given input ends without a violation.
    pub given_input_can_finish: bool,
}

impl Truth {
    /// `None` if the program has too many states, or does something that is not modelled.
    pub fn of(program: &Program) -> Option<Truth> {
        Truth::of_round(program, Round::Live)
    }

    /// Of the program played many times over, with one live round that follows a quiet one.
    /// `None` also if a quiet round can do harm.
    ///
    /// A round starts from a state that no earlier one has a part in, after all their accesses,
    /// and ends with a line that marks it. So no pair races across rounds, and what follows a
    /// round adds the same outcomes to both orders of a fork in it. As quiet rounds always finish,
    /// they hide no outcome of the live one. A race thus has the worse of its two classes.
    pub(crate) fn of_rounds(program: &Program) -> Option<Truth> {
        let quiet = Truth::of_round(program, Round::Quiet)?;
        if !quiet.violations.is_empty() || quiet.races.values().any(|class| class.is_harmful()) {
            return None;
        }
        let mut truth = Truth::of(program)?;
        keep_worst(&mut truth.races, &quiet.races);
        keep_worst(&mut truth.races_with_loops_alike, &quiet.races);
        truth.given_input_races |= quiet.given_input_races;
        Some(truth)
    }

    fn of_round(program: &Program, round: Round) -> Option<Truth> {
        let mut truth = Truth::default();
        for input in program.input.values() {
            let graph_with = |loops| Graph::of(Machine::new(program, input, round), loops);
            let graph = graph_with(Loops::Apart)?;
            let mut violations = graph.nodes[0].outcomes.clone();
            violations.retain(|outcome| !matches!(outcome, Outcome::Finished(_)));

            let mut races = harm::classes(&graph);
            keep_worst(&mut truth.races, &races);
            if violations.iter().any(|outcome| matches!(outcome, Outcome::Hang(_))) {
                races.extend(harm::classes(&graph_with(Loops::Alike)?));
            }
            keep_worst(&mut truth.races_with_loops_alike, &races);

            if input == program.given_input {
                truth.given_input_races = !races.is_empty();
                truth.given_input_can_finish = graph.nodes[0].can_finish();
                truth.given_input_violations.clone_from(&violations);
            }
            truth.violations.extend(violations);
        }
        Some(truth)
    }

    /// Whether some input and schedule lead to a deadlock or an endless loop.
    pub fn can_hang(&self) -> bool {
        self.violations.iter().any(|outcome| matches!(outcome, Outcome::Hang(_)))
    }
}

fn keep_worst(races: &mut Races, more: &Races) {
    for (&pair, &class) in more {
        let worst = races.entry(pair).or_insert(class);
        *worst = class.min(*worst);
    }
}

/// How the program, or its live round, can end under this input. `None` as for `Truth::of`.
pub fn outcomes(program: &Program, input: i32) -> Option<BTreeSet<Outcome>> {
    let mut graph = Graph::of(Machine::new(program, input, Round::Live), Loops::Apart)?;
    Some(graph.nodes.swap_remove(0).outcomes)
}
