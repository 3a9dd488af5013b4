//! Keeps the bounds of [pointers into member arrays](super::checks::MemberChecks) in slots, and checks them.
//!
//! A holder has two slots, a start and a size. Those of parameters are further parameters. None of this
//! is a step, so traces do not depend on it.

use forebode_engine::number::IntOp;
use forebode_engine::program::{CallSite, Op, Slot};

use super::Lowered;
use super::checks::{Bounds, Duty};
use super::function::FunctionLowering;
use crate::llvm::{Value, ValueKind};

/// The size that bounds nothing, from a start of zero.
const UNBOUNDED: u64 = u64::MAX;

/// At a function's entry. A caller that knows of no bounds passes nothing, which arrives as zeros.
pub fn receive(lowering: &mut FunctionLowering<'_>, function: Value) {
    for parameter in lowering.shared.member_checks.parameters(function) {
        let (size, otherwise) =
            (lowering.held_bounds[&parameter].plus(1), lowering.out.constant(&[UNBOUNDED]));
        lowering.out.select_to(size, 1, size, size, otherwise);
    }
}

/// Before an address is computed, and before a load, a store or an atomic.
pub fn before_access(lowering: &mut FunctionLowering<'_>, access: Value) -> Lowered {
    for duty in lowering.shared.member_checks.duties(access).to_vec() {
        match duty {
            Duty::Index(index, length) => {
                let (narrow, bits) = lowering.lane_of(index, 0)?;
                let index = lowering.out.resize(narrow, bits, 64, true);
                let length = lowering.out.constant(&[length]);
                lowering.out.emit(Op::CheckIndex { index, length, is_in_bytes: false });
            }
            Duty::Give(local, bounds) => {
                let [start, size] = slots_of(lowering, bounds)?;
                let held = lowering.held_bounds[&local];
                lowering.out.copy(held, start, 1);
                lowering.out.copy(held.plus(1), size, 1);
            }
            Duty::Check(pointer, bounds) => {
                let [start, size] = slots_of(lowering, Some(bounds))?;
                let address = lowering.pointer(pointer)?;
                let index = lowering.out.binary(IntOp::Sub, 64, address, start);
                lowering.out.emit(Op::CheckIndex { index, length: size, is_in_bytes: true });
            }
            Duty::Guard(_) => unreachable!("only calls are guarded"),
        }
    }
    Ok(())
}

/// Adds the bounds that a callee of the program gets, or that a call of the library must keep within.
pub fn add_to_call(
    lowering: &mut FunctionLowering<'_>,
    call: Value,
    site: &mut CallSite,
) -> Lowered {
    for duty in lowering.shared.member_checks.duties(call).to_vec() {
        let slots = slots_of(lowering, duty.bounds())?;
        match duty {
            Duty::Give(parameter, _) => {
                assert_eq!(parameter.kind(), ValueKind::LLVMArgumentValueKind);
                site.arguments.extend(slots);
            }
            Duty::Guard(_) => site.members.push(slots),
            Duty::Index(..) | Duty::Check(..) => unreachable!("only accesses are checked"),
        }
    }
    Ok(())
}

fn slots_of(lowering: &mut FunctionLowering<'_>, bounds: Option<Bounds>) -> Lowered<[Slot; 2]> {
    Ok(match bounds {
        None => [Slot::ZERO, lowering.out.constant(&[UNBOUNDED])],
        Some(Bounds::Array { start, size }) => {
            [lowering.operand(start)?, lowering.out.constant(&[size])]
        }
        Some(Bounds::HeldBy(holder)) => [0, 1].map(|word| lowering.held_bounds[&holder].plus(word)),
    })
}
