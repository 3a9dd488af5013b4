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
    /// For numbers that no replayed run has tested, though another schedule may.
    unproven: Option<VecDeque<World>>,
}

impl Neighbours {
    /// `run` is a symbolic run of the scenario, at its end.
    pub fn learn(&mut self, scenario: &Scenario, run: &Plain) {
        let Some(shadow) = run.shadow().filter(|_| self.varied.len() < MAX_NUMBERS) else { return };
        let world = run.environment.world();
        self.unproven.get_or_insert_with(|| with_other_small_numbers(world));
        let racing = scenario.leads.values().flatten().map(|lead| lead.instance.later.address);
        for (start, inputs) in shadow.nearby_inputs(racing, &world.input(), MAX_NUMBERS) {
            if self.varied.len() < MAX_NUMBERS && self.varied.insert(start) {
                self.untried.extend(inputs.iter().map(|input| world.with_input(input)));
            }
        }
    }

    pub fn next(&mut self) -> Option<World> {
        self.untried.pop_front().or_else(|| self.next_small())
    }

    /// One in which a number from 0 to 9 is another of those.
    pub fn next_small(&mut self) -> Option<World> {
        self.unproven.as_mut()?.pop_front()
    }
}

/// Worlds in which one of the first marks or, if there are none, of the first arguments that hold a
/// number from 0 to 9 holds another.
fn with_other_small_numbers(world: &World) -> VecDeque<World> {
    let is_small = |bytes: &[u8]| match bytes {
        [low, high @ ..] => *low <= 9 && high.len() < 8 && high.iter().all(|&byte| byte == 0),
        [] => false,
    };
    let marks = (0..world.marks.len()).filter(|&index| is_small(&world.marks[index].bytes));
    let arguments = (1..world.arguments.len()).filter(|&index| {
        world.marks.is_empty() && matches!(world.arguments[index][..], [b'0'..=b'9'])
    });
    let changed = |change: &dyn Fn(&mut World)| {
        let mut other = world.clone();
        change(&mut other);
        // What the user has not made input stays as it is.
        world.with_input(&other.input())
    };
    let mut worlds = VecDeque::new();
    for index in marks.take(MAX_NUMBERS) {
        worlds.extend((0..=9).map(|value| changed(&|own| own.marks[index].bytes[0] = value)));
    }
    for index in arguments.take(MAX_NUMBERS) {
        worlds.extend((b'0'..=b'9').map(|digit| changed(&|own| own.arguments[index][0] = digit)));
    }
    worlds
}
