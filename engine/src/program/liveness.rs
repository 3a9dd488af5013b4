//! Which slots can still matter, so that states that differ only in dead ones compare equal.
//!
//! This is strong liveness: a counter that feeds nothing but itself is dead. Compiled code need not
//! store what is dead, so nothing that decides a result may look at it. It is computed for a function
//! when a thread is first fingerprinted inside it.

use std::sync::OnceLock;

use fixedbitset::FixedBitSet;

use super::{Function, Instruction, Op, Program, Site, Slot};

#[derive(Debug)]
pub struct Liveness {
    /// In code order.
    blocks: Vec<Block>,
    across: Vec<OnceLock<Across>>,
}

/// What matters after one instruction.
#[derive(Debug)]
struct Across {
    /// Those that it does not define.
    slots: Box<[Slot]>,
    /// It only computes a result, which is dead.
    is_idle: bool,
}

#[derive(Debug)]
struct Block {
    start: usize,
    end: usize,
    successors: Vec<usize>,
    live_in: FixedBitSet,
}

impl Program {
    /// The slots whose present values can matter after the instruction at `site` has run.
    pub fn live_across<'a>(&self, function: &'a Function, site: Site) -> &'a [Slot] {
        &self.across(function, site).slots
    }

    /// Calls `visit` on each slot that the instruction reads, unless nothing can come of that.
    pub(crate) fn for_each_live_use(
        &self,
        function: &Function,
        site: Site,
        visit: impl FnMut(Slot),
    ) {
        if !self.across(function, site).is_idle {
            self.op(site).for_each_use(visit);
        }
    }

    fn across<'a>(&self, function: &'a Function, site: Site) -> &'a Across {
        let liveness = function.liveness.get_or_init(|| Liveness::of(function, &self.code));
        liveness.across[(site.0 - function.code.start) as usize]
            .get_or_init(|| liveness.slots_across(site.index(), &self.code))
    }
}

impl Liveness {
    fn of(function: &Function, code: &[Instruction]) -> Liveness {
        let mut liveness = Liveness {
            blocks: split_into_blocks(function, code),
            across: function.code.clone().map(|_| OnceLock::new()).collect(),
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..liveness.blocks.len()).rev() {
                let block = &liveness.blocks[index];
                let live = liveness.live_before(block.start, block, code);
                changed |= live != block.live_in;
                liveness.blocks[index].live_in = live;
            }
        }
        liveness
    }

    fn live_before(&self, site: usize, block: &Block, code: &[Instruction]) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(block.live_in.len());
        for &successor in &block.successors {
            live.union_with(&self.blocks[successor].live_in);
        }
        for instruction in code[site..block.end].iter().rev() {
            let op = &instruction.op;
            if kill_definition(op, &mut live) || !op.is_pure() {
                op.for_each_use(|slot| live.grow_and_insert(slot.index()));
            }
        }
        live
    }

    fn slots_across(&self, site: usize, code: &[Instruction]) -> Across {
        let block = &self.blocks[self.blocks.partition_point(|block| block.end <= site)];
        let mut live = self.live_before(site + 1, block, code);
        let is_idle = !kill_definition(&code[site].op, &mut live) && code[site].op.is_pure();
        Across { slots: live.ones().map(|index| Slot(index as u32)).collect(), is_idle }
    }
}

/// Removes what `op` defines from `live`, and says whether any of it was there.
fn kill_definition(op: &Op, live: &mut FixedBitSet) -> bool {
    let (first, words) = op.definition();
    let defined = first.index()..first.plus(words).index();
    let was_live = live.contains_any_in_range(defined.clone());
    live.remove_range(defined);
    was_live
}

fn split_into_blocks(function: &Function, code: &[Instruction]) -> Vec<Block> {
    let (first, last) = (function.code.start as usize, function.code.end as usize);
    let mut bounds = vec![first, last];
    for (site, instruction) in (first..).zip(&code[first..last]) {
        if let Some(targets) = instruction.op.targets(Site(site as u32 + 1)) {
            bounds.extend(targets.iter().map(|target| target.index()).chain([site + 1]));
        }
    }
    bounds.sort_unstable();
    bounds.dedup();
    let block_at = |site: &Site| bounds.partition_point(|&bound| bound < site.index());
    (bounds.windows(2).enumerate())
        .map(|(index, bound)| Block {
            start: bound[0],
            end: bound[1],
            successors: match code[bound[1] - 1].op.targets(Site(bound[1] as u32)) {
                Some(targets) => targets.iter().map(block_at).collect(),
                None => vec![index + 1],
            },
            live_in: FixedBitSet::with_capacity(function.slots as usize),
        })
        .collect()
}
