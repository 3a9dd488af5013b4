//! The loops and calls at which effects start, and how the interpreter notices them.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::program::{Op, Program, Site, Slot};
use crate::thread::Thread;

/// In deep recursion, the frames below these are not looked at.
const MAX_FRAMES: usize = 256;
/// Of loops and calls together.
const MAX_LEVELS: usize = 12;

/// A run of sites in one function: a loop from its head to its last edge back, or a single call.
#[derive(Clone)]
pub(super) struct Anchor {
    /// Where its effects start. That is `first`, unless it has been [widened](Anchor::widened).
    pub entry: Site,
    pub first: Site,
    pub last: Site,
    /// The slots that are live at `entry`, and that this code uses or may leave unchanged.
    pub inputs: Vec<Slot>,
    /// The slots that it may define. Those that are no inputs are dead at `entry`.
    pub outputs: Vec<Slot>,
    /// Its effects would save nothing, and it cannot be widened. It never gets credit.
    pub is_barren: bool,
}

impl Anchor {
    pub fn new(program: &Program, entry: Site, (first, last): (Site, Site)) -> Anchor {
        let (mut used, mut defined) = (BTreeSet::new(), BTreeSet::new());
        for op in (first.0..=last.0).map(|site| program.op(Site(site))) {
            op.for_each_use(|slot| _ = used.insert(slot));
            let (slot, words) = op.definition();
            defined.extend(slot.span(words));
        }
        let (function, mut live) = (program.function_at(first), BTreeSet::new());
        for &site in [entry].iter().chain(&function.reentries) {
            live.extend(program.live_across(function, site));
        }
        program.for_each_live_use(function, entry, |slot| _ = live.insert(slot));
        live.retain(|slot| used.contains(slot) || defined.contains(slot));
        let (inputs, outputs) = (Vec::from_iter(live), Vec::from_iter(defined));
        Anchor { entry, first, last, inputs, outputs, is_barren: false }
    }

    /// Whether more has been learnt of this one than of another with the same entry.
    pub fn supersedes(&self, other: &Anchor) -> bool {
        (self.is_barren, other.first) > (other.is_barren, self.first)
    }

    /// The same entry, with all the code of the loop around this. `None` if its function has none.
    pub fn widened(&self, program: &Program) -> Option<Anchor> {
        let loops = program.function_at(self.entry).loops(program);
        let mut before = loops.range(..self.first).rev().map(|(&own, _)| (own, end_of(loops, own)));
        Some(Anchor::new(program, self.entry, before.find(|own| own.1 >= self.last)?))
    }
}

/// The first and last sites of the loops and calls that a thread is in, innermost first.
pub(super) fn enclosing(program: &Program, thread: &Thread, most: usize) -> Vec<(Site, Site)> {
    let mut found = Vec::new();
    for (height, frame) in thread.frames[1..].iter().rev().take(MAX_FRAMES).enumerate() {
        let loops = program.function(frame.function).loops(program);
        let is_call = height > 0 && !loops.contains_key(&frame.site);
        let before =
            loops.range(..=frame.site).rev().map(|(&first, _)| (first, end_of(loops, first)));
        let around = before.filter(|&(_, last)| frame.site <= last);
        let call = is_call.then_some((frame.site, frame.site));
        for code in call.into_iter().chain(around) {
            if found.len() == most {
                return found;
            }
            if !found.contains(&code) {
                found.push(code);
            }
        }
    }
    found
}

/// The head of the innermost loop that a thread is in.
pub(crate) fn innermost_loop(program: &Program, thread: &Thread) -> Option<Site> {
    enclosing(program, thread, MAX_LEVELS).into_iter().find(|own| own.0 != own.1).map(|own| own.0)
}

/// The last site of the loop that begins at `first`. An optimiser may put an inner loop after the outer
/// one's edge back, so a loop takes in those that begin inside it.
fn end_of(loops: &BTreeMap<Site, Site>, first: Site) -> Site {
    let mut end = first;
    for (&head, &last) in loops.range(first..) {
        if head > end {
            break;
        }
        end = end.max(last);
    }
    end
}

/// The head of the outermost loop that a thread is in. It is the same wherever in that the thread is.
pub(crate) fn outermost_loop(program: &Program, thread: &Thread) -> Option<Site> {
    thread.frames[1..].iter().find_map(|frame| {
        let loops = program.function(frame.function).loops(program);
        let mut heads = loops.range(..=frame.site).map(|own| *own.0);
        heads.find(|&first| frame.site <= end_of(loops, first))
    })
}

/// Where the interpreter hands a thread back, beside the pauses of its stride.
#[derive(Clone, Copy)]
pub(crate) struct Landmarks<'a> {
    pub anchors: &'a FixedBitSet,
    pub enclosure: Option<Enclosure>,
}

/// The anchor that is being recorded, in the frame that has this depth.
#[derive(Clone, Copy)]
pub(crate) struct Enclosure {
    pub depth: usize,
    pub first: Site,
    pub last: Site,
}

impl Landmarks<'_> {
    pub fn none() -> Landmarks<'static> {
        static NO_ANCHORS: FixedBitSet = FixedBitSet::new();
        Landmarks { anchors: &NO_ANCHORS, enclosure: None }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.anchors.is_empty() && self.enclosure.is_none()
    }

    /// The recording that a frame of this depth must stay within.
    #[inline(always)]
    pub fn enclosure_at(&self, depth: usize) -> Option<Enclosure> {
        self.enclosure.filter(|enclosure| enclosure.depth == depth)
    }

    /// Whether an effect may start here. The anchor that is being recorded does not start again.
    #[inline(always)]
    pub fn is_anchor(&self, site: Site, depth: usize) -> bool {
        self.anchors.contains(site.index())
            && self.enclosure_at(depth).is_none_or(|enclosure| enclosure.first != site)
    }

    /// Whether the thread has left the code that is being recorded, or is about to end locals that
    /// are older than the recording.
    #[inline(always)]
    pub fn is_recording_over(&self, program: &Program, thread: &Thread) -> bool {
        self.enclosure_at(thread.frames.len()).is_some_and(|Enclosure { first, last, .. }| {
            let site = thread.top().site;
            !(first..=last).contains(&site)
                || matches!(program.op(site), Op::Return { .. } | Op::StackRestore { .. })
        })
    }
}
