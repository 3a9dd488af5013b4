//! Terminators, and the moves on their edges that stand for phis.

use forebode_engine::number::{Predicate, mask};
use forebode_engine::program::{Op, Site, Slot, Switch, Trap};

use super::arithmetic::{is_fused_with_branch, predicate_of};
use super::function::FunctionLowering;
use super::shape::{self, Lanes};
use super::unwinding;
use super::{Lowered, unsupported};
use crate::llvm::{Block, Opcode, Value};

/// Moves that happen all at once, as (to, from).
type Moves = Vec<(Slot, Slot)>;

/// A way out of a block.
struct Edge {
    moves: Moves,
    target: Site,
    /// Where a jump goes to take this edge: `target` itself if there are no moves.
    label: Site,
}

pub fn terminator(lowering: &mut FunctionLowering<'_>, instruction: Value) -> Lowered {
    let block = instruction.block();
    let successors: Vec<Block> = instruction.successors().collect();
    match instruction.opcode() {
        Opcode::LLVMUnreachable if super::exits::follows_exit(instruction) => {
            let held = super::exits::held_pointers(lowering, block);
            lowering.out.emit(Op::Trap(Box::new(Trap::AfterExit(held))));
        }
        Opcode::LLVMUnreachable => lowering.out.unreachable(),
        Opcode::LLVMRet => {
            let returned = instruction.operands().next();
            let value = returned.map_or(Ok(Slot::ZERO), |value| lowering.operand(value))?;
            let words = returned.map_or(0, |value| shape::words(value.ty()));
            lowering.out.emit(Op::Return { value, words });
        }
        Opcode::LLVMInvoke => invoke(lowering, instruction, successors[0], successors[1])?,
        // No assembly that we support jumps.
        Opcode::LLVMCallBr => {
            lowering.call(instruction)?;
            jump(lowering, block, successors[0])?;
        }
        _ if instruction.is_branch() && successors.len() == 1 => {
            jump(lowering, block, successors[0])?
        }
        _ => {
            let edges = successors.iter().map(|&successor| edge(lowering, block, successor));
            let edges: Vec<Edge> = edges.collect::<Lowered<_>>()?;
            let op = if instruction.is_branch() {
                branch(lowering, instruction.condition(), edges[0].label, edges[1].label)?
            } else {
                switch(lowering, instruction, &successors, &edges)?
            };
            lowering.out.emit(op);
            edges.into_iter().for_each(|edge| add_moves(lowering, edge));
        }
    }
    Ok(())
}

/// Emits the code at an edge's label, if it needs any.
fn add_moves(lowering: &mut FunctionLowering<'_>, edge: Edge) {
    if edge.label != edge.target {
        lowering.labels[edge.label.index()] = lowering.out.code.len();
        move_all(lowering, edge.moves);
        lowering.out.emit(Op::Jump { to: edge.target });
    }
}

fn invoke(
    lowering: &mut FunctionLowering<'_>,
    instruction: Value,
    normal: Block,
    unwinding: Block,
) -> Lowered {
    let (block, start) = (instruction.block(), lowering.out.code.len());
    lowering.call(instruction)?;
    let end = lowering.out.code.len();
    let (normal, unwound) = (edge(lowering, block, normal)?, edge(lowering, block, unwinding)?);
    let pad = unwinding::landing_pad(lowering, unwinding, unwound.label)?;
    // The calls before the last only copy arguments.
    let mut emitted = lowering.out.code[start..end].iter_mut().map(|emitted| &mut emitted.op);
    if let Some(Op::Call(call)) = emitted.rfind(|op| matches!(op, Op::Call(_))) {
        call.landing = Some(Box::new(pad));
    }
    lowering.out.emit(Op::Jump { to: normal.label });
    add_moves(lowering, normal);
    add_moves(lowering, unwound);
    Ok(())
}

fn branch(
    lowering: &mut FunctionLowering<'_>,
    condition: Value,
    then: Site,
    otherwise: Site,
) -> Lowered<Op> {
    if !is_fused_with_branch(lowering, condition) {
        let (a, b) = (lowering.operand(condition)?, Slot::ZERO);
        return Ok(Op::Branch { predicate: Predicate::NotEqual, bits: 1, a, b, then, otherwise });
    }
    let (predicate, is_swapped) = predicate_of(condition);
    let [a, b] = lowering.operands(condition)?;
    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
    let bits = shape::word_bits(condition.operand(0).ty());
    Ok(Op::Branch { predicate, bits, a, b, then, otherwise })
}

/// A `switch`, or an `indirectbr`: the address of a block is its number.
fn switch(
    lowering: &mut FunctionLowering<'_>,
    instruction: Value,
    successors: &[Block],
    edges: &[Edge],
) -> Lowered<Op> {
    let Some(default) = edges.first().map(|edge| edge.label) else {
        return Ok(Op::Trap(Box::new(Trap::Unreachable)));
    };
    let [mut value] = lowering.operands(instruction)?;
    let bits = Lanes::of(instruction.operand(0).ty())?.bits;
    let mut cases = Vec::new();
    if bits > 64 {
        // The number of the matching successor stands in for the value.
        let wide = std::mem::replace(&mut value, Slot::ZERO);
        for (number, edge) in (0..).zip(edges).skip(1) {
            let case = lowering.operand(instruction.case_value(number))?;
            let matches = lowering.out.compare(Predicate::Equal, bits, wide, case);
            let (chosen, own) = (lowering.out.scratch(1), lowering.out.constant(&[number.into()]));
            lowering.out.select_to(chosen, 1, matches, own, std::mem::replace(&mut value, chosen));
            cases.push((number.into(), edge.label));
        }
    } else {
        for ((number, edge), block) in (0..).zip(edges).zip(successors).skip(1) {
            let case = match instruction.opcode() {
                Opcode::LLVMIndirectBr => Some(lowering.block_labels[block].0.into()),
                _ => instruction.case_value(number).as_integer(),
            };
            let Some(case) = case else { return unsupported("a case that is not an integer") };
            cases.push((case as u64 & mask(bits as u8), edge.label));
        }
    }
    cases.sort_unstable();
    Ok(Op::Switch(Box::new(Switch { value, bits: bits.min(64) as u8, cases, default })))
}

fn jump(lowering: &mut FunctionLowering<'_>, from: Block, to: Block) -> Lowered {
    let (own, edge) = (lowering.block_labels[&from], edge(lowering, from, to)?);
    move_all(lowering, edge.moves);
    let has_code = lowering.out.code.len() > lowering.labels[own.index()];
    match lowering.out.code.last_mut() {
        // Falling through needs no jump, if another operation can carry the weight.
        Some(last)
            if has_code
                && edge.target.0 == own.0 + 1
                && (lowering.out.steps == 0 || last.op.is_pure()) =>
        {
            last.steps += std::mem::take(&mut lowering.out.steps);
            last.work += std::mem::take(&mut lowering.out.work);
        }
        _ => lowering.out.emit(Op::Jump { to: edge.target }),
    }
    Ok(())
}

fn edge(lowering: &mut FunctionLowering<'_>, from: Block, to: Block) -> Lowered<Edge> {
    let mut moves = Moves::new();
    for phi in to.instructions().take_while(|value| value.opcode() == Opcode::LLVMPHI) {
        if let Some(incoming) = phi.incoming_from(from) {
            let words = shape::words(phi.ty());
            moves.extend(
                lowering.result(phi).span(words).zip(lowering.operand(incoming)?.span(words)),
            );
        }
    }
    moves.retain(|(to, from)| to != from);
    let target = lowering.block_labels[&to];
    let label = if moves.is_empty() { target } else { Site(lowering.labels.len() as u32) };
    lowering.labels.extend((label != target).then_some(0));
    Ok(Edge { moves, target, label })
}

fn move_all(lowering: &mut FunctionLowering<'_>, mut moves: Moves) {
    while let Some(&(blocked, _)) = moves.first() {
        let is_unread = |slot: Slot| moves.iter().all(|&(_, from)| from != slot);
        if let Some(index) = moves.iter().position(|&(to, _)| is_unread(to)) {
            let (to, from) = moves.swap_remove(index);
            lowering.out.copy(to, from, 1);
        } else {
            // Only cycles are left. Break one by setting a value aside.
            let aside = lowering.out.scratch(1);
            lowering.out.copy(aside, blocked, 1);
            moves
                .iter_mut()
                .filter(|(_, from)| *from == blocked)
                .for_each(|(_, from)| *from = aside);
        }
    }
}
