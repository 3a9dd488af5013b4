//! What it takes to see a local used before it is written, or after its block has ended.

use forebode_engine::program::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowered;
use super::function::FunctionLowering;
use crate::llvm::{Block, Opcode, Value, ValueKind};

/// The loads of the `promoted` locals that some path reaches with no store before them.
pub(super) fn doubtful_loads(function: Value, promoted: &[Value]) -> Vec<Value> {
    // For each local and block that uses it: the loads before any store, and whether it has a store.
    let mut uses: FxHashMap<Value, FxHashMap<Block, (Vec<Value>, bool)>> =
        promoted.iter().map(|&local| (local, FxHashMap::default())).collect();
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    for block in function.blocks() {
        for instruction in block.instructions() {
            let opcode = instruction.opcode();
            if let Opcode::LLVMLoad | Opcode::LLVMStore = opcode
                && let is_store = opcode == Opcode::LLVMStore
                && let Some(blocks) = uses.get_mut(&instruction.operand(is_store.into()))
            {
                let (loads, has_store) = blocks.entry(block).or_default();
                *has_store |= is_store;
                loads.extend((!*has_store).then_some(instruction));
            }
        }
        for next in block.instructions().last().into_iter().flat_map(Value::successors) {
            predecessors.entry(next).or_default().push(block);
        }
    }
    let (entry, mut doubtful) = (function.blocks().next(), Vec::new());
    for blocks in promoted.iter().map(|local| &uses[local]) {
        let has_store = |block: &Block| blocks.get(block).is_some_and(|own| own.1);
        if entry.as_ref().is_some_and(has_store) {
            doubtful.extend(entry.iter().flat_map(|entry| &blocks[entry].0));
            continue;
        }
        // Back from all loads at once, through the blocks that have no store.
        let mut open =
            Vec::from_iter(blocks.iter().filter(|own| !own.1.0.is_empty()).map(|own| *own.0));
        let mut seen = FxHashSet::from_iter(open.iter().copied());
        while let Some(block) = open.pop() {
            let before = predecessors.get(&block).into_iter().flatten().copied();
            open.extend(before.filter(|own| !has_store(own) && seen.insert(*own)));
        }
        if entry.is_some_and(|entry| seen.contains(&entry)) {
            doubtful.extend(blocks.values().flat_map(|own| &own.0));
        }
    }
    doubtful
}

/// Whether another thread could come by the address of a local.
fn can_escape(address: Value) -> bool {
    address.users().any(|user| match user.opcode() {
        Opcode::LLVMLoad | Opcode::LLVMICmp => false,
        Opcode::LLVMStore => user.operand(0) == address,
        Opcode::LLVMGetElementPtr => can_escape(user),
        Opcode::LLVMCall => {
            let callee = user.callee();
            callee.kind() != ValueKind::LLVMFunctionValueKind || !callee.name().starts_with("llvm.")
        }
        _ => true,
    })
}

fn is_marker(instruction: Value) -> bool {
    instruction.opcode() == Opcode::LLVMCall
        && instruction.callee().name().starts_with("llvm.lifetime.")
}

/// For `llvm.lifetime.start` and `llvm.lifetime.end`, which sources are compiled with and optimised code has.
pub fn scope_marker(lowering: &mut FunctionLowering<'_>, marker: Value, is_start: bool) -> Lowered {
    if !lowering.module.has_scope_steps() {
        return Ok(());
    }
    if !is_start {
        lowering.out.work += 1;
        lowering.out.begin_step();
    }
    let local = marker.arguments().last().filter(|own| own.is_instruction(Opcode::LLVMAlloca));
    let Some(local) = local.filter(|own| !lowering.locals.contains_key(own)) else { return Ok(()) };
    // The end of the frame does as well, and that of `main` lets its locals live on.
    let mut rest = std::iter::successors(marker.next(), |own| own.next());
    let is_at_return =
        rest.find(|&own| !is_marker(own)).is_some_and(|own| own.opcode() == Opcode::LLVMRet);
    if is_at_return && !is_start
        || !*lowering.escapes.entry(local).or_insert_with(|| can_escape(local))
    {
        return Ok(());
    }
    let local = lowering.operand(local)?;
    lowering.out.emit(if is_start { Op::BeginScope { local } } else { Op::EndScope { local } });
    Ok(())
}
