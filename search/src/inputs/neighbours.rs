//! Inputs that differ a little in the bytes that flow into racing memory.
//!
//! The solver only knows the few schedules that were replayed. Another value may matter in a
//! schedule that was not, so these are tried when it has no answers left.

use std::collections::{BTreeSet, VecDeque};

use forebode_evidence::Plain;
use forebode_posix_model::World;

use crate::Scenario;

const MAX_BYTES: usize = 2;
/// These keep most digits digits, and most letters letters.
const FLIPS: [u8; 3] = [1, 2, 3];

#[derive(Default)]
pub(super) struct Neighbours {
    varied: BTreeSet<usize>,
    untried: VecDeque<World>,
}

impl Neighbours {
    /// `run` is a symbolic run of the scenario, at its end.
    pub fn learn(&mut self, scenario: &Scenario, run: &Plain) {
        let (Some(shadow), world) = (run.shadow(), run.environment.world()) else { return };
        let addresses = scenario.leads.values().flatten().map(|lead| lead.instance.later.address);
        for index in addresses.flat_map(|address| shadow.sources_of(address)) {
            if self.varied.len() == MAX_BYTES {
                return;
            }
            if !self.varied.insert(index) {
                continue;
            }
            for flip in FLIPS {
                let mut input = world.input();
                // A zero would end a string.
                if let Some(byte) = input.get_mut(index).filter(|byte| **byte != flip) {
                    *byte ^= flip;
                    self.untried.push_back(world.with_input(&input));
                }
            }
        }
    }

    pub fn next(&mut self) -> Option<World> {
        self.untried.pop_front()
    }
}
