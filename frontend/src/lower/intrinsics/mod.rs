//! LLVM's intrinsics. Most are spelled out in plain operations, which makes them work on symbolic
//! values too; the rest become calls of the C library.

mod float;
mod frames;
mod integer;
mod x86;

use forebode_engine::program::{Op, Slot, Trap};

use super::assembly::TIME_STAMP;
use super::function::FunctionLowering;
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

impl FunctionLowering<'_> {
    pub fn intrinsic(&mut self, call: Value, full_name: &str) -> Lowered {
        if full_name.starts_with("lifetime.") || full_name.starts_with("dbg.") {
            self.out.work -= 1;
            return match full_name.strip_prefix("lifetime.") {
                Some(which) => self.scope_marker(call, which.starts_with("start")),
                None => Ok(()),
            };
        }
        self.out.begin_step();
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
            | "threadlocal.address" => self.pass_through(call)?,
            "is.constant" | "invariant.start" => self.alias(call, Slot::ZERO),
            "get.rounding" => self.answer(call, 1),
            "objectsize" => self.answer(call, if call.operand(1).is_zero() { -1 } else { 0 }),
            "trap" | "debugtrap" | "ubsantrap" => self.out.emit(Op::Trap(Box::new(Trap::Abort))),
            "frameaddress" => self.frame_address(call)?,
            "returnaddress" => self.return_address(call)?,
            "readcyclecounter" => {
                let (stamp, result) = (self.ask(TIME_STAMP, 64), self.result(call));
                self.out.copy(result, stamp, 1);
            }
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                let arguments = self.operands::<3>(call)?.to_vec();
                self.call_external(name.trim_end_matches(".inline"), arguments, Slot::ZERO, 0);
            }
            "stacksave" => {
                let dst = self.result(call);
                self.out.emit(Op::StackSave { dst });
            }
            "stackrestore" => {
                let [mark] = self.operands(call)?;
                self.out.emit(Op::StackRestore { mark });
            }
            "va_start" => {
                let [list] = self.operands(call)?;
                self.out.emit(Op::VaStart { list });
            }
            "va_copy" => {
                let ([to, from], size) = (self.operands(call)?, self.out.constant(&[VA_LIST_SIZE]));
                self.call_external("memcpy", vec![to, from, size], Slot::ZERO, 0);
            }
            name if let Some(name) = name.strip_prefix("eh.") => {
                self.unwinding_intrinsic(call, name)?
            }
            name => {
                let lowered = match name.strip_prefix("x86.") {
                    Some(name) => self.x86_intrinsic(call, name),
                    None => self
                        .integer_intrinsic(call, name)
                        .or_else(|| self.float_intrinsic(call, name)),
                };
                return lowered
                    .unwrap_or_else(|| unsupported(format!("the intrinsic `llvm.{full_name}`")));
            }
        }
        Ok(())
    }

    fn answer(&mut self, call: Value, value: i64) {
        let constant = self.out.integer(shape::word_bits(call.ty()).into(), value);
        self.alias(call, constant);
    }
}
