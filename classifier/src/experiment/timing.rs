//! Tells output that only measures time from output that time has decided.
//!
//! A duration, a rate or a timestamp keeps changing as a run gets ever slower or ever quicker. A flag
//! for a missed deadline, or a count of the jobs that have met one, comes to rest at both ends. So each
//! figure in which two orders differ is watched under other clocks. An amount by which a deadline is
//! missed keeps changing too, but it reaches zero at the deadline, where a measure only fades away.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::{Imitation, Time};
use forebode_search::{FigurePlace, Lab, Outcome, Run, amount, figures};

use super::Order;
use super::witness::Witness;

/// A prime, so that figures which wrap around change too.
const FACTOR: u32 = 7;
/// With more, a tick of the clock would be no microseconds, by which a program may divide.
const SPEED_UPS: [u32; 2] = [3, 9];

/// Where a figure vanishes is looked for among clocks up to so many octaves apart, and found to
/// within a fraction of an octave.
const OCTAVES: f64 = 20.0;
const PRECISION: f64 = 1.0 / 16.0;
/// An octave from where it vanishes, a measure has doubled, and rounding can double it again.
const MAX_GROWTH: f64 = 4.5;

type Figures = BTreeMap<FigurePlace, Vec<u8>>;

/// Two runs, each with the figures that it has printed.
type QuickAndSlow<'a> = [(&'a Witness, Figures); 2];

/// If two runs differ only in figures that measure how long they took, gives the quicker one the
/// other's time. They have begun at these `starts`.
pub(super) fn even_out(
    lab: &mut Lab<'_>,
    (runs, leader): (&mut [Witness; 2], Order),
    starts: &[Run; 2],
) {
    let shape = |run: &Witness| Outcome::without_figures(&run.end, &lab.scenario.setup.ignored);
    if runs[0].outcome == runs[1].outcome
        || !runs.iter().all(|run| run.outcome.is_finished() && run.end.has_read_clock())
        || shape(&runs[0]) != shape(&runs[1])
    {
        return;
    }
    // The leader's readings may not suit a run that has asked for other sleeps.
    let (leader, follower) = (&runs[leader as usize], leader.other() as usize);
    let (punctual, _) =
        leader.follow_within(lab, &starts[follower], Imitation::Plausible(Time::ZERO));
    if punctual.outcome == leader.outcome {
        runs[follower] = punctual;
        return;
    }
    let quicker = usize::from(runs[1].end.now() < runs[0].end.now());
    let (quick, slow, start) = (&runs[quicker], &runs[1 - quicker], &starts[quicker]);
    let (again, _) = slow.follow_within(lab, start, Imitation::Scaled(1, 1));
    if again.outcome != slow.outcome {
        return;
    }
    let both = [quick, slow].map(|run| (run, figures(&run.end, &lab.scenario.setup.ignored)));
    if are_measures(lab, &both, start) && !passes_limit(lab, &both, start) {
        runs[quicker] = again;
    }
}

/// Whether all figures in which the two differ are measures. `start` is the quick one's.
fn are_measures(lab: &mut Lab<'_>, both: &QuickAndSlow<'_>, start: &Run) -> bool {
    let [(quick, of_quick), (slow, of_slow)] = both;
    let mut suspects = BTreeSet::from_iter(changes(of_quick, of_slow));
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

/// Whether a figure is on both sides of a limit in the two runs: its sign turns, or it is zero in one
/// and does not fade away as the other's clock draws near.
fn passes_limit(lab: &mut Lab<'_>, both: &QuickAndSlow<'_>, start: &Run) -> bool {
    let [(quicker, of_quick), (slower, of_slow)] = both;
    changes(of_quick, of_slow).any(|place| {
        let Some((quick, slow)) = amount(&of_quick[&place]).zip(amount(&of_slow[&place])) else {
            return false;
        };
        if quick * slow != 0.0 || quick == slow || lab.notes.fading.contains(&place.0) {
            return quick * slow < 0.0;
        }
        let (leader, direction) = if quick == 0.0 { (slower, -1.0) } else { (quicker, 1.0) };
        let fades = fades_away(|octaves| {
            let seen = probe(lab, leader, start, scaled(direction * octaves));
            seen.get(&place).and_then(|own| amount(own)).map(f64::abs)
        });
        lab.notes.fading.extend(fades.then_some(place.0));
        !fades
    })
}

/// `size_at` gives a figure's size with a clock that is so many octaves nearer to where it is zero.
fn fades_away(mut size_at: impl FnMut(f64) -> Option<f64>) -> bool {
    let (mut there, mut gone, mut last) = (0.0, OCTAVES, None);
    while gone - there > PRECISION {
        let middle = f64::midpoint(there, gone);
        match size_at(middle) {
            Some(size) if size > 0.0 => (there, last) = (middle, Some(size)),
            _ => gone = middle,
        }
    }
    let sizes = last.or_else(|| size_at(there)).zip(size_at(there - 1.0));
    sizes.is_none_or(|(last, before)| before <= MAX_GROWTH * last)
}

/// A clock that is so many octaves slower.
fn scaled(octaves: f64) -> Imitation {
    const UNIT: u32 = 1000;
    let factor = (f64::from(UNIT) * octaves.abs().exp2()) as u32;
    if octaves < 0.0 { Imitation::Scaled(UNIT, factor) } else { Imitation::Scaled(factor, UNIT) }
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
