//! Tells output that only measures time from output that time has decided.
//!
//! A duration, a rate or a timestamp keeps changing as a run gets ever slower or ever quicker. A flag
//! for a missed deadline, or a count of the jobs that have met one, comes to rest at both ends. So each
//! figure in which two orders differ is watched under other clocks.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::Imitation;
use forebode_search::{FigurePlace, Lab, Outcome, Run, figures};

use super::witness::Witness;

/// A prime, so that figures which wrap around change too.
const FACTOR: u32 = 7;
/// With more, a tick of the clock would be no microseconds, by which a program may divide.
const SPEED_UPS: [u32; 2] = [3, 9];

type Figures = BTreeMap<FigurePlace, Vec<u8>>;

/// If two runs differ only in figures that measure how long they took, gives the quicker one the
/// other's time. They have begun at these `starts`.
pub(super) fn even_out(lab: &mut Lab<'_>, runs: &mut [Witness; 2], starts: &[Run; 2]) {
    let shape = |run: &Witness| Outcome::without_figures(&run.end, &lab.scenario.setup.ignored);
    if runs[0].outcome == runs[1].outcome
        || !runs.iter().all(|run| run.outcome.is_finished() && run.end.has_read_clock())
        || shape(&runs[0]) != shape(&runs[1])
    {
        return;
    }
    let quicker = usize::from(runs[1].end.now() < runs[0].end.now());
    let (quick, slow, start) = (&runs[quicker], &runs[1 - quicker], &starts[quicker]);
    let (again, _) = slow.follow_within(lab, start, Imitation::Scaled(1, 1));
    if again.outcome == slow.outcome && are_measures(lab, [quick, slow], start) {
        runs[quicker] = again;
    }
}

/// Whether all figures in which the two differ are measures. `start` is the quick one's.
fn are_measures(lab: &mut Lab<'_>, [quick, slow]: [&Witness; 2], start: &Run) -> bool {
    let [of_quick, of_slow] =
        [quick, slow].map(|run| figures(&run.end, &lab.scenario.setup.ignored));
    let mut suspects = BTreeSet::from_iter(changes(&of_quick, &of_slow));
    if suspects.is_empty() || !of_quick.keys().eq(of_slow.keys()) {
        return false;
    }
    let far = probe(lab, slow, start, Imitation::Scattered(0));
    // When hours pass, a program may give up, or a rate may fall to the zero that stood for no time.
    // A little more time has to tell then.
    let is_telling =
        |place: &FigurePlace| far.get(place).is_some_and(|own| *own != of_quick[place]);
    if !suspects.iter().all(is_telling) {
        let slower = probe(lab, slow, start, Imitation::Scaled(FACTOR, 1));
        suspects.retain(|own| is_telling(own) || slower.get(own) == of_slow.get(own));
    }
    // It takes two, as the seconds of two durations agree once in sixty times.
    for seed in [1, 2] {
        if !suspects.is_empty() {
            let seen = probe(lab, slow, start, Imitation::Scattered(seed));
            changes(&far, &seen).for_each(|place| _ = suspects.remove(&place));
        }
    }
    if !suspects.is_empty() {
        let [near, nearer] =
            SPEED_UPS.map(|own| probe(lab, quick, start, Imitation::Scaled(1, own)));
        changes(&near, &nearer).for_each(|place| _ = suspects.remove(&place));
    }
    suspects.is_empty()
}

/// No real run has such a clock, so whatever else this one meets is left out of the report.
fn probe(lab: &mut Lab<'_>, leader: &Witness, start: &Run, imitation: Imitation) -> Figures {
    let problems = lab.notes.problems.clone();
    let (run, _) = lab.aside(lab.watched, |lab| leader.follow_within(lab, start, imitation));
    lab.notes.problems = problems;
    figures(&run.end, &lab.scenario.setup.ignored)
}

/// The figures that both runs have, and that differ.
fn changes(ours: &Figures, theirs: &Figures) -> impl Iterator<Item = FigurePlace> {
    let differs = |(place, text): &(&FigurePlace, &Vec<u8>)| {
        theirs.get(place).is_some_and(|own| own != *text)
    };
    ours.iter().filter(differs).map(|own| *own.0)
}
