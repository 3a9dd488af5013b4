//! LLVM's intrinsics. Most are spelled out in plain operations, which makes them work on symbolic
//! values too; the rest become calls of the C library.

mod float;
mod frames;
mod integer;
pub(super) mod x86;

use forebode_engine::program::{CallSite, Callee, Op, Slot, Trap};

use super::assembly::TIME_STAMP;
use super::function::FunctionLowering;
use super::locals;
use super::unwinding;
use super::{Lowered, shape, unsupported};
use crate::llvm::Value;

/// The size of an x86-64 `va_list`.
const VA_LIST_SIZE: u64 = 24;

/// `sadd.with.overflow` for `sadd.with.overflow.i32`.
fn strip_types(name: &str) -> String {
    let is_type = |part: &&str| {
        let rest = part.strip_prefix("bf").or(part.strip_prefix(['i', 'f', 'p', 'v']));
        rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    name.split('.').take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".")
}

pub fn lower(lowering: &mut FunctionLowering<'_>, call: Value, full_name: &str) -> Lowered {
    if full_name.starts_with("lifetime.") || full_name.starts_with("dbg.") {
        lowering.out.work -= 1;
        return match full_name.strip_prefix("lifetime.") {
            Some(which) => locals::scope_marker(lowering, call, which.starts_with("start")),
            None => Ok(()),
        };
    }
    lowering.out.begin_step();
    let name = strip_types(full_name);
    match name.as_str() {
        "assume"
        | "donothing"
        | "experimental.noalias.scope.decl"
        | "fake.use"
        | "prefetch"
        | "sideeffect"
        | "va_end"
        | "var.annotation"
        | "invariant.end"
        | "clear_cache" => {}
        "annotation"
        | "arithmetic.fence"
        | "canonicalize"
        | "expect"
        | "expect.with.probability"
        | "launder.invariant.group"
        | "ptr.annotation"
        | "strip.invariant.group"
        | "threadlocal.address" => lowering.pass_through(call)?,
        "is.constant" | "invariant.start" => lowering.alias(call, Slot::ZERO),
        "get.rounding" => answer(lowering, call, 1),
        "objectsize" => answer(lowering, call, if call.operand(1).is_zero() { -1 } else { 0 }),
        "trap" | "debugtrap" | "ubsantrap" => lowering.out.emit(Op::Trap(Box::new(Trap::Abort))),
        "frameaddress" => frames::frame_address(lowering, call)?,
        "returnaddress" => frames::return_address(lowering, call)?,
        "readcyclecounter" => {
            let (stamp, result) = (x86::ask(lowering, TIME_STAMP, 64), lowering.result(call));
            lowering.out.copy(result, stamp, 1);
        }
        "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
            lowering.check_alignment(call)?;
            let arguments = lowering.operands::<3>(call)?.to_vec();
            let callee =
                Callee::External(lowering.shared.external_id(name.trim_end_matches(".inline")));
            let mut copy = CallSite::new(callee, arguments);
            super::bounds::add_to_call(lowering, call, &mut copy)?;
            lowering.out.emit(Op::Call(Box::new(copy)));
        }
        "stacksave" => {
            let dst = lowering.result(call);
            lowering.out.emit(Op::StackSave { dst });
        }
        "stackrestore" => {
            let [mark] = lowering.operands(call)?;
            lowering.out.emit(Op::StackRestore { mark });
        }
        "va_start" => {
            let [list] = lowering.operands(call)?;
            lowering.out.emit(Op::VaStart { list });
        }
        "va_copy" => {
            let ([to, from], size) =
                (lowering.operands(call)?, lowering.out.constant(&[VA_LIST_SIZE]));
            lowering.call_external("memcpy", vec![to, from, size], Slot::ZERO, 0);
        }
        name if let Some(name) = name.strip_prefix("eh.") => {
            unwinding::intrinsic(lowering, call, name)?
        }
        name => {
            let lowered = match name.strip_prefix("x86.") {
                Some(name) => x86::lower(lowering, call, name),
                None => integer::lower(lowering, call, name)
                    .or_else(|| float::lower(lowering, call, name)),
            };
            return lowered
                .unwrap_or_else(|| unsupported(format!("the intrinsic `llvm.{full_name}`")));
        }
    }
    Ok(())
}

fn answer(lowering: &mut FunctionLowering<'_>, call: Value, value: i64) {
    let constant = lowering.out.integer(shape::word_bits(call.ty()).into(), value);
    lowering.alias(call, constant);
}
