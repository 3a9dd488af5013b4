//! Pays for a long computation once, however many runs make it.
//!
//! What a thread does between two events is a *stretch*. No other thread moves meanwhile, so a
//! loop or a call inside a stretch is a function of the slots and the bytes that it reads. The
//! first run to make it records its [`Effect`]. A later run that comes to the same place with the
//! same values applies the effect, and is then in the very state that it would have computed, with
//! the same step counts. Its observer is told each byte that each site touched, but only once.
//! An effect can hold calls that only compute, or that allocate and free blocks.
//!
//! Effects start at *anchors*, which are the loops and calls that a thread was found in after a
//! long time without an event. A loop is the unit, and not the whole stretch, because the code
//! around it usually depends on a racing value and the loop does not.

mod anchor;
mod blocks;
mod effect;
mod skip;
mod tape;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use fixedbitset::FixedBitSet;

use anchor::Anchor;
pub(crate) use anchor::{Enclosure, Landmarks, innermost_loop, outermost_loop};
use effect::{Effect, Start};
pub(crate) use skip::Skipper;
pub use tape::Trail;

use crate::position::ThreadId;
use crate::program::{Program, Site};
use crate::state::State;

/// Fewer instructions than this are quicker to run than to record.
const LONG: u64 = 2048;
/// How many recordings in a row may turn out short before an anchor is dropped.
const MAX_CREDIT: u64 = 64;
/// How many different sets of bytes may be read from one start, since each is tried in turn.
const MAX_SHAPES: usize = 16;
/// Recording an instruction takes about as long as running so many.
const RECORDING_PRICE: u64 = 8;
const MAX_BYTES: usize = 256 << 20;
/// Half of those are kept for effects that save so many instructions for each byte. Or the effects of
/// inner loops, which end first, would leave no room for that of the outer one.
const RICH: u64 = 8;

/// The effects that are known. A clone is cheap and learns by itself, so what a task finds here
/// does not depend on the tasks that run beside it.
#[derive(Clone, Default)]
pub struct Stretches {
    /// Each with its credit.
    anchors: im::OrdMap<Site, (Arc<Anchor>, u64)>,
    /// The anchors that have credit.
    sites: Arc<FixedBitSet>,
    /// For each [`Start::key`], one effect for each set of bytes that is read from there.
    shapes: im::HashMap<u64, Vec<Arc<Effect>>>,
    /// By [`Effect::cause`]. Those with one cause differ in the events at which they end.
    effects: im::HashMap<u64, Vec<Arc<Effect>>>,
    bytes: usize,
    /// What was recorded since [`Stretches::branch`], oldest first.
    learnt: Vec<Arc<Effect>>,
    is_sparing: bool,
    /// How many instructions may yet be recorded, if there is a limit. Skipping earns more.
    funds: Option<i64>,
    /// What the funds have gained since [`Stretches::branch`].
    gain: i64,
    stop: Arc<AtomicBool>,
}

impl Stretches {
    /// Once `stop` is set, a long move soon pauses.
    pub fn until(stop: Arc<AtomicBool>) -> Stretches {
        Stretches { stop, ..Stretches::default() }
    }

    /// A copy for a task, to be given back to [`Stretches::absorb`].
    pub fn branch(&self) -> Stretches {
        let (anchors, sites) = (self.anchors.clone(), self.sites.clone());
        let (shapes, effects, stop) =
            (self.shapes.clone(), self.effects.clone(), self.stop.clone());
        Stretches {
            is_sparing: self.is_sparing,
            funds: self.funds,
            gain: 0,
            anchors,
            sites,
            shapes,
            effects,
            bytes: self.bytes,
            learnt: Vec::new(),
            stop,
        }
    }

    /// Takes in what a branch has learnt.
    pub fn absorb(&mut self, branch: Stretches) {
        if !self.anchors.ptr_eq(&branch.anchors) {
            for (site, (anchor, theirs)) in branch.anchors {
                let (known, ours) = self.anchors.entry(site).or_insert((anchor.clone(), 0));
                if anchor.supersedes(known) {
                    *known = anchor;
                }
                let credit = theirs.max(*ours);
                self.set_credit(site, credit);
            }
        }
        self.earn(branch.gain);
        branch.learnt.into_iter().for_each(|effect| self.learn(effect));
    }

    /// A recorded instruction costs several plain ones. So from now on only so many are recorded,
    /// and as many more as the skipped ones pay for.
    pub fn limit_recording(&mut self, instructions: u64) {
        self.funds = Some(instructions.try_into().unwrap_or(i64::MAX));
    }

    fn can_afford_recording(&self) -> bool {
        self.funds.is_none_or(|funds| funds > 0)
    }

    fn earn(&mut self, instructions: i64) {
        self.gain += instructions;
        self.funds = self.funds.map(|funds| funds.saturating_add(instructions));
    }

    /// For a program whose stretches have turned out not to come again, so that recording them costs
    /// more than it saves. From now on, only very long ones are tried.
    pub fn become_sparing(&mut self) {
        (self.anchors, self.sites, self.is_sparing) = (im::OrdMap::new(), Arc::default(), true);
    }

    /// After how many instructions without an event a thread is first looked at.
    fn first_look(&self) -> u64 {
        if self.is_sparing { 32 * LONG } else { LONG }
    }

    /// Whether any thread has been seen to compute for long.
    pub fn has_anchors(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// The effects whose inputs a thread at `start` has.
    fn find<'a>(
        &'a self,
        state: &'a State,
        id: ThreadId,
        start: &'a Start,
    ) -> impl Iterator<Item = &'a Arc<Effect>> {
        let shapes = self.shapes.get(&start.key).into_iter().flatten();
        shapes
            .filter_map(move |shape| self.effects.get(&shape.cause_in(state, id, start)?))
            .flatten()
    }

    fn learn(&mut self, effect: Arc<Effect>) {
        let shapes = self.shapes.entry(effect.key).or_default();
        let is_new_shape = !shapes.iter().any(|known| known.has_shape_of(&effect));
        let is_rich = effect.instructions >= RICH * effect.size() as u64;
        let room = if is_rich { MAX_BYTES } else { MAX_BYTES / 2 };
        if is_new_shape && shapes.len() >= MAX_SHAPES || self.bytes + effect.size() > room {
            return;
        }
        shapes.extend(is_new_shape.then(|| effect.clone()));
        let variants = self.effects.entry(effect.cause).or_default();
        if variants.iter().all(|known| known.instructions != effect.instructions) {
            self.bytes += effect.size();
            variants.push(effect.clone());
            self.learnt.push(effect);
        }
    }

    /// Makes the code from `first` to `last` an anchor, with at least this credit.
    fn propose(&mut self, program: &Program, (first, last): (Site, Site), credit: u64) {
        let new = || (Arc::new(Anchor::new(program, first, (first, last))), 0);
        let known = self.anchors.entry(first).or_insert_with(new).1;
        self.set_credit(first, known.max(credit.min(MAX_CREDIT)));
    }

    /// For an anchor that does little but build or free blocks, which is as dear to apply as to compute.
    /// The loop around it may do both, and so leave few.
    fn widen(&mut self, program: &Program, anchor: &Anchor) {
        let wider = anchor.widened(program).unwrap_or(Anchor { is_barren: true, ..anchor.clone() });
        if wider.supersedes(&self.anchors[&anchor.entry].0) {
            self.anchors[&anchor.entry].0 = Arc::new(wider);
            self.set_credit(anchor.entry, MAX_CREDIT);
        }
    }

    fn set_credit(&mut self, site: Site, credit: u64) {
        let credit = if self.anchors[&site].0.is_barren { 0 } else { credit };
        if self.anchors[&site].1 != credit {
            self.anchors[&site].1 = credit;
        }
        if self.sites.contains(site.index()) != (credit > 0) {
            let sites = Arc::make_mut(&mut self.sites);
            sites.grow(site.index() + 1);
            sites.set(site.index(), credit > 0);
        }
    }
}
