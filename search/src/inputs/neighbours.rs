//! Inputs in which one number differs a little.
//!
//! The solver only knows the few schedules that were replayed. Another value may matter in a
//! schedule that was not, so these are tried when it has no promising questions left.

use std::collections::{BTreeSet, VecDeque};

use forebode_evidence::Plain;
use forebode_posix_model::World;

use crate::Scenario;

/// How many numbers of the input are varied.
const MAX_NUMBERS: usize = 2;

#[derive(Default)]
pub(super) struct Neighbours {
    /// Where those numbers start.
    varied: BTreeSet<usize>,
    untried: VecDeque<World>,
}

impl Neighbours {
    /// `run` is a symbolic run of the scenario, at its end.
    pub fn learn(&mut self, scenario: &Scenario, run: &Plain) {
        let Some(shadow) = run.shadow().filter(|_| self.varied.len() < MAX_NUMBERS) else { return };
        let world = run.environment.world();
        let racing = scenario.leads.values().flatten().map(|lead| lead.instance.later.address);
        for (start, inputs) in shadow.nearby_inputs(racing, &world.input(), MAX_NUMBERS) {
            if self.varied.len() < MAX_NUMBERS && self.varied.insert(start) {
                self.untried.extend(inputs.iter().map(|input| world.with_input(input)));
            }
        }
    }

    pub fn next(&mut self) -> Option<World> {
        self.untried.pop_front()
    }
}
