//! What depends on the value of a load: the paper's `brDepsOn`, from the bytecode (section 4.3).
//!
//! The value is followed through slots along all paths of its function. A branch on it counts, and
//! so do an address, a divisor, an argument and a result. Where the search gives up, it assumes one.

use std::collections::VecDeque;
use std::sync::Arc;

use forebode_engine::Program;
use forebode_engine::program::{Op, Site, Slot};
use smallvec::SmallVec;

/// How many instructions are visited for one load.
const MAX_VISITS: usize = 256;

/// In steps after the load. Those of the functions that are called on the way are not counted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dependence {
    /// The fewest that are done before the value can steer the thread.
    pub steers_after: Option<u16>,
    /// The most until it is stored.
    pub is_stored_within: u16,
}

pub(super) struct Dependences {
    program: Arc<Program>,
    by_site: Vec<Option<Dependence>>,
}

/// The slots that depend on the load.
type Tainted = SmallVec<[Slot; 4]>;

impl Dependences {
    pub fn new(program: Arc<Program>) -> Dependences {
        Dependences { by_site: vec![None; program.code.len()], program }
    }

    #[inline(always)]
    pub fn is_known_not_to_steer(&self, site: Site) -> bool {
        matches!(self.by_site[site.index()], Some(Dependence { steers_after: None, .. }))
    }

    #[inline(always)]
    pub fn of(&mut self, site: Site) -> Dependence {
        *self.by_site[site.index()].get_or_insert_with(|| follow(&self.program, site))
    }
}

#[cold]
fn follow(program: &Program, load: Site) -> Dependence {
    let op = program.op(load);
    if !matches!(op, Op::Load { .. } | Op::LoadWide { .. } | Op::Atomic(_)) {
        // The library may do anything with what it reads.
        return Dependence { steers_after: Some(0), is_stored_within: 0 };
    }
    let mut found = Dependence { steers_after: None, is_stored_within: 0 };
    let (first, words) = op.definition();
    let mut paths =
        VecDeque::from([(Site(load.0 + 1), Tainted::from_iter(first.span(words)), 0u16)]);
    let mut visited: Vec<(Site, Tainted)> = Vec::new();
    while let Some((site, mut tainted, steps)) = paths.pop_front() {
        let is_known = |(at, slots): &(Site, Tainted)| *at == site && *slots == tainted;
        if found.steers_after.is_some_and(|least| least <= steps) || visited.iter().any(is_known) {
            continue;
        }
        visited.push((site, tainted.clone()));
        let instruction = &program.code[site.index()];
        let after = steps.saturating_add(instruction.steps.try_into().unwrap_or(u16::MAX));
        let (op, mut is_used) = (&instruction.op, false);
        op.for_each_use(|slot| is_used |= tainted.contains(&slot));
        if (is_used && steers(op, &tainted)) || visited.len() > MAX_VISITS {
            found.steers_after = Some(steps);
            continue;
        }
        if is_used && matches!(op, Op::Store { .. } | Op::StoreWide { .. }) {
            found.is_stored_within = found.is_stored_within.max(after);
        }
        let (first, words) = op.definition();
        let live = program.live_across(program.function_at(site), site);
        tainted.retain(|slot| live.contains(slot));
        tainted.extend(first.span(words).filter(|_| is_used));
        tainted.sort_unstable();
        if !tainted.is_empty() {
            let next = Site(site.0 + 1);
            let targets = op.targets(next).unwrap_or_else(|| vec![next]);
            paths.extend(targets.into_iter().map(|target| (target, tainted.clone(), after)));
        }
    }
    found
}

/// Whether an operation that uses a tainted slot may then do something else.
fn steers(op: &Op, tainted: &[Slot]) -> bool {
    match op {
        Op::Store { at, .. } => tainted.contains(&at.base) || tainted.contains(&at.index),
        Op::StoreWide { address, .. } => tainted.contains(address),
        Op::Binary { op, b, .. } => op.divides() && tainted.contains(b),
        Op::Wide(_) => false,
        op => !op.is_pure(),
    }
}
