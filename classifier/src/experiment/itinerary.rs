//! Where the threads of a witness have been, so that those of another run can be matched with them.

use super::recorder::{Likeness, Moved};
use forebode_engine::ThreadId;
use forebode_search::Run;
use rustc_hash::FxHashMap;

/// How many moves a thread may make at once to get back to the witness's way.
pub(super) const LONGEST_DETOUR: usize = 1 << 15;

/// Where each thread of a witness is at each of its moves.
pub(super) struct Itinerary {
    likeness: Likeness,
    /// The moves from each place, latest first.
    by_place: FxHashMap<(ThreadId, u32), Vec<usize>>,
    /// For each move: its thread's next output, and the weight of all that the thread has left to do.
    horizons: Vec<(usize, usize)>,
}

/// A move of the witness from the place where a thread is now.
#[derive(Clone, Copy)]
pub(super) struct Junction {
    pub index: usize,
    /// The weight of the thread's moves that are left out to go on from there.
    pub skipped: usize,
}

impl Itinerary {
    pub fn new(steps: &[Moved], likeness: Likeness) -> Itinerary {
        let (mut by_place, mut horizons) = (FxHashMap::default(), vec![(0, 0); steps.len()]);
        let mut ahead = FxHashMap::default();
        for (index, led) in steps.iter().enumerate().rev() {
            let thread = led.step.made.thread;
            let (output, weight) = ahead.entry(thread).or_insert((usize::MAX, 0));
            *output = if led.output.is_some() { index } else { *output };
            // A thread that leaves out a sleep is a round behind for good, so any detour is better.
            *weight += if led.ends_sleep { LONGEST_DETOUR } else { 1 };
            horizons[index] = (*output, *weight);
            let place = (thread, led.places[likeness as usize]);
            by_place.entry(place).or_insert_with(Vec::new).push(index);
        }
        Itinerary { likeness, by_place, horizons }
    }

    /// The first from the thread's move of this `index` on, unless its next output comes before.
    pub fn junction(&self, run: &Run, thread: ThreadId, index: usize) -> Option<Junction> {
        let latest_first = self.by_place.get(&(thread, self.likeness.place(run, thread)))?;
        let &next = latest_first[..latest_first.partition_point(|&at| at >= index)].last()?;
        let (output, weight) = self.horizons[index];
        (next <= output).then(|| Junction { index: next, skipped: weight - self.horizons[next].1 })
    }
}
