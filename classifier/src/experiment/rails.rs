//! Keeps the threads that share nothing but the output with a race to their moves in a witness.
//!
//! A search for the witness's outcome then has only the schedules of the other threads to try, where
//! it would have each of those once for every place that the bystanders can be in.

use forebode_engine::{Status, ThreadId};
use forebode_search::{Lab, Run};
use rustc_hash::FxHashMap;

use super::recorder::amount_of_output;
use super::witness::Witness;

#[derive(Default)]
pub(super) struct Rails {
    /// For each bystander, by its name: its moves in the witness.
    moves: FxHashMap<u32, Vec<Planned>>,
}

/// A move of a bystander.
#[derive(Clone, Copy)]
struct Planned {
    /// Among all moves of the witness.
    index: usize,
    steps_before: u64,
    /// How much had been written before it, if it writes a part of the outcome.
    output_before: Option<u32>,
}

impl Rails {
    /// The run that is to be searched is at `start`.
    pub fn of(lab: &Lab<'_>, witness: &Witness, start: &Run) -> Rails {
        let bystanders = lab.scenario.bystanders().into_iter();
        let mut moves = FxHashMap::from_iter(bystanders.map(|name| (name, Vec::new())));
        let mut amount = amount_of_output(start);
        for (index, moved) in witness.steps.iter().enumerate() {
            let name = witness.end.thread_name(moved.step.made.thread);
            if let Some(own) = moves.get_mut(&name).filter(|_| !moved.step.repeats) {
                let is_in_outcome = moved.output.is_some() && witness.outcome.is_finished();
                let (steps_before, output_before) =
                    (moved.steps_before, is_in_outcome.then_some(amount));
                own.push(Planned { index, steps_before, output_before });
            }
            amount = moved.output.map_or(amount, |own| own.amount);
        }
        Rails { moves }
    }

    /// Whether every thread is free to move.
    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    /// The bystander whose move is next, as soon as it can make it. Otherwise all other threads.
    pub fn movers(&self, run: &Run) -> Vec<ThreadId> {
        let thread_named = |name: u32| run.threads().find(|&own| run.thread_name(own) == name);
        let next_of = |(&name, moves): (&u32, &Vec<Planned>)| {
            let thread = thread_named(name);
            let has_ended = thread.is_some_and(|own| run.status(own) == Status::Finished);
            let steps = thread.map_or(0, |own| run.position(own).step);
            let next = moves.get(moves.partition_point(|own| own.steps_before < steps));
            next.filter(|_| !has_ended).map(|&next| (next, thread))
        };
        let next = self.moves.iter().filter_map(next_of).min_by_key(|own| own.0.index);
        let due = next.and_then(|(next, thread)| {
            thread.filter(|_| next.output_before.is_none_or(|own| own <= amount_of_output(run)))
        });
        match due.filter(|&thread| run.enabled().any(|own| own == thread)) {
            Some(thread) => vec![thread],
            None => run
                .enabled()
                .filter(|&own| !self.moves.contains_key(&run.thread_name(own)))
                .collect(),
        }
    }
}
