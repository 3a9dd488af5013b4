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

use graph::Graph;
pub use graph::Outcome;

use crate::program::{INPUTS, Program, Site};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    SpecViolated,
    OutputDiffers,
    Harmless,
    SingleOrdering,
}

impl Class {
    pub const ALL: [Class; 4] =
        [Self::SpecViolated, Self::OutputDiffers, Self::Harmless, Self::SingleOrdering];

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
    pub fn new(one: T, other: T) -> Pair<T> {
        if one <= other { Pair(one, other) } else { Pair(other, one) }
    }
}

#[derive(Default)]
pub struct Truth {
    /// Each has the worst class that any input gives it.
    pub races: BTreeMap<Pair<Site>, Class>,
    pub given_input_races: bool,
    pub given_input_can_finish: bool,
}

impl Truth {
    /// `None` if the program has too many states.
    pub fn of(program: &Program) -> Option<Truth> {
        let mut truth = Truth::default();
        for input in INPUTS {
            let graph = Graph::of(program, input)?;
            let mut races = harm::classes(&graph);
            for pair in unordered::pairs(&graph) {
                races.entry(pair).or_insert(Class::SingleOrdering);
            }
            if input == program.given_input {
                truth.given_input_races = !races.is_empty();
                truth.given_input_can_finish = graph.nodes[0].can_finish();
            }
            for (pair, class) in races {
                let worst = truth.races.entry(pair).or_insert(class);
                *worst = class.min(*worst);
            }
        }
        Some(truth)
    }
}

/// How the program can end under this input. `None` if it has too many states.
pub fn outcomes(program: &Program, input: i32) -> Option<BTreeSet<Outcome>> {
    Some(Graph::of(program, input)?.nodes.swap_remove(0).outcomes)
}
