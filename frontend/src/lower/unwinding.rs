//! Exceptions and `setjmp`. The environment does the unwinding; this tells it where it can land.

use forebode_engine::program::{Clause, LandingPad, Site, Slot};

use super::function::FunctionLowering;
use super::usage::BUILTIN_SETJMP;
use super::{Lowered, Lowering, unsupported};
use crate::llvm::{Block, Opcode, TypeKind, Value};

/// An exception's address, and a selector.
const PAYLOAD_WORDS: u32 = 2;

impl Lowering {
    fn type_address(&mut self, ty: Value) -> Lowered<u64> {
        Ok(self.constant_words(ty)?.first().copied().unwrap_or(0))
    }

    fn selector_for(&mut self, ty: u64) -> i32 {
        let known = self.caught_types.iter().position(|&other| other == ty);
        self.caught_types.extend(known.is_none().then_some(ty));
        known.map_or(self.caught_types.len(), |index| index + 1) as i32
    }

    fn clause(&mut self, operand: Value) -> Lowered<Clause> {
        if let TypeKind::Array(..) = operand.ty().kind() {
            return Ok(Clause {
                types: self.constant_words(operand)?,
                is_filter: true,
                selector: -1,
            });
        }
        let ty = self.type_address(operand)?;
        Ok(Clause { types: vec![ty], is_filter: false, selector: self.selector_for(ty) })
    }
}

/// The pad that begins `block`, which is reached through `target`.
pub fn landing_pad(
    lowering: &mut FunctionLowering<'_>,
    block: Block,
    target: Site,
) -> Lowered<LandingPad> {
    let pad = block.instructions().find(|first| first.opcode() != Opcode::LLVMPHI);
    let Some(pad) = pad.filter(|pad| pad.opcode() == Opcode::LLVMLandingPad) else {
        return unsupported("Windows' way of handling exceptions");
    };
    let clauses = pad.operands().map(|ty| lowering.shared.clause(ty)).collect::<Lowered<_>>()?;
    Ok(LandingPad { target, payload: payload(lowering), clauses, is_cleanup: pad.is_cleanup() })
}

fn payload(lowering: &mut FunctionLowering<'_>) -> Slot {
    *lowering.payload.get_or_insert_with(|| lowering.out.local(PAYLOAD_WORDS))
}

pub fn land(lowering: &mut FunctionLowering<'_>, pad: Value) {
    let (result, payload) = (lowering.result(pad), payload(lowering));
    lowering.out.copy(result, payload, PAYLOAD_WORDS);
}

pub fn resume(lowering: &mut FunctionLowering<'_>, instruction: Value) -> Lowered {
    let [exception] = lowering.operands(instruction)?;
    lowering.out.begin_step();
    lowering.call_external("_Unwind_Resume", vec![exception], Slot::ZERO, 0);
    lowering.out.unreachable();
    Ok(())
}

/// `name` is what follows `llvm.eh.`.
pub fn intrinsic(lowering: &mut FunctionLowering<'_>, call: Value, name: &str) -> Lowered {
    let [argument] = lowering.operands(call)?;
    match name {
        "typeid.for" => {
            let ty = lowering.shared.type_address(call.operand(0))?;
            let selector = lowering.shared.selector_for(ty);
            let constant = lowering.out.integer(32, selector.into());
            lowering.alias(call, constant);
        }
        "sjlj.setjmp" => {
            let result = lowering.result(call);
            lowering.call_external(BUILTIN_SETJMP, vec![argument], result, 32);
        }
        "sjlj.longjmp" => {
            lowering.call_external("__builtin_longjmp", vec![argument], Slot::ZERO, 0)
        }
        _ => return unsupported(format!("the intrinsic `llvm.eh.{name}`")),
    }
    Ok(())
}
