//! Makes a tiny program long, in ways that leave its truth known.
//!
//! **Private work** touches only its own frames, always ends, and reads no clock. It adds steps
//! that no other thread can notice, and the enumerator already lets a thread rest for any time
//! between two statements.
//!
//! **Bystanders** share a lock and a counter with each other alone, and print lines that no other
//! thread prints. `main` starts them first and joins them last, so none is cut off by the exit and
//! none orders the racing threads. They always end, so the stuck states and failures stay the same.
//! From any state their remaining lines can fall anywhere among the program's, which makes the
//! outputs of two orders equal with those lines exactly if they are equal without. A test holds
//! this against the enumerator.
//!
//! **Rounds** repeat the program. In all but one, each store writes what the variable holds
//! already. The quiet round is enumerated too, and `Truth::of_rounds` says how the two add up.

mod quiet;
mod work;

use std::collections::BTreeMap;

pub use work::{Place, Work};

use crate::enumerate::Truth;
use crate::generate::dice::Dice;
use crate::program::Program;

/// How often each bystander takes its lock and prints.
pub const BYSTANDER_TURNS: u64 = 20;

/// What is added to a program as it is written out. The default adds nothing.
#[derive(Default)]
pub struct Additions {
    pub work: BTreeMap<Place, Work>,
    pub bystanders: u64,
    pub rounds: Option<Rounds>,
}

#[derive(Clone, Copy)]
pub struct Rounds {
    pub count: u64,
    /// Never the first, so that a quiet round is played even if the live one cannot finish.
    pub live: u64,
    /// The threads last through all rounds, and semaphores stand in for their starts and joins.
    pub has_pool: bool,
}

/// A program whose finished runs take about `length` instructions, with its truth.
/// `None` as for `Truth::of`.
pub fn lengthen(program: &Program, seed: u64, length: u64) -> Option<(Program, Additions, Truth)> {
    // Other numbers than those that the program was drawn with.
    let mut dice = Dice::new(!seed);
    let bystanders = dice.pick(&[0, 0, 0, 1, 2, 3]);
    let (wants_rounds, wants_pool) = (dice.percent(40), dice.percent(70));
    let count = dice.pick(&[100, 200, 300]);
    let live = 1 + dice.below(count as usize - 1) as u64;

    let in_rounds = wants_rounds.then(|| quiet::with_quiet_rounds(program));
    let in_rounds = in_rounds.and_then(|program| Some((Truth::of_rounds(&program)?, program)));
    let (program, rounds, truth) = match in_rounds {
        Some((truth, program)) => {
            // An idle thread of the pool would be one more place at which a run is stuck.
            let has_pool = wants_pool && !truth.can_hang();
            (program, Some(Rounds { count, live, has_pool }), truth)
        }
        None => (program.clone(), None, Truth::of(program)?),
    };
    let plays = rounds.map_or(1, |rounds| rounds.count);
    let work = work::share_out(&mut dice, &program, plays, bystanders * BYSTANDER_TURNS, length);
    Some((program, Additions { work, bystanders, rounds }, truth))
}
