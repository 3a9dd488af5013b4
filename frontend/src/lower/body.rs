//! Lowers a function's body, by handing each instruction to the module for its kind.

use forebode_engine::program::{Function, Op, Trap};

use super::function::FunctionLowering;
use super::usage::Usage;
use super::{
    Lowered, Lowering, Unsupported, bounds, control, locals, shape, unsupported, unwinding,
};
use crate::llvm::{Block, Opcode, TypeKind, Value};

pub(super) fn lower(shared: &mut Lowering, function: Value) -> Function {
    let usage = Usage::of(shared.module, function);
    let doubtful_loads = locals::doubtful_loads(function, &usage.promoted).into_iter().collect();
    let mut lowering = FunctionLowering::new(shared, function, usage, doubtful_loads);
    for (number, block) in function.blocks().enumerate() {
        lowering.begin_block(number);
        if number == 0 {
            bounds::receive(&mut lowering, function);
        }
        lower_block(&mut lowering, block);
    }
    lowering.finish(function)
}

fn lower_block(lowering: &mut FunctionLowering<'_>, block: Block) {
    for (place, instruction) in block.instructions().enumerate() {
        lowering.begin_instruction(place, instruction);
        if let Err(Unsupported(what)) = lower_instruction(lowering, instruction) {
            return lowering.out.emit(Op::Trap(Box::new(Trap::Unsupported(what))));
        }
    }
}

fn lower_instruction(lowering: &mut FunctionLowering<'_>, instruction: Value) -> Lowered {
    use Opcode::*;
    let ty = instruction.ty();
    if matches!(ty.kind(), TypeKind::Unsupported) || shape::words(ty) > shape::MAX_WORDS {
        return unsupported(format!("a value of the type `{ty}`"));
    }
    match instruction.opcode() {
        LLVMPHI => Ok(()),
        LLVMAlloca => lowering.alloca(instruction),
        LLVMGetElementPtr => lowering.element_pointer(instruction),
        LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => {
            lowering.check_alignment(instruction)?;
            bounds::before_access(lowering, instruction)?;
            lowering.out.begin_step();
            lowering.access(instruction)
        }
        LLVMCall => lowering.call(instruction),
        LLVMInvoke | LLVMCallBr | LLVMRet | LLVMSwitch | LLVMIndirectBr | LLVMUnreachable => {
            control::terminator(lowering, instruction)
        }
        _ if instruction.is_branch() => control::terminator(lowering, instruction),
        LLVMLandingPad => {
            unwinding::land(lowering, instruction);
            Ok(())
        }
        LLVMResume => unwinding::resume(lowering, instruction),
        _ => lowering.arithmetic(instruction),
    }
}
