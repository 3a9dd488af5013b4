//! Calls of functions, and inline assembly.

use forebode_engine::program::{CallSite, Callee, MemoryOrder, Op, Slot, VariadicArgument};

use super::function::FunctionLowering;
use super::symbols::as_function;
use super::{Lowered, shape, unsupported};
use crate::llvm::{TypeKind, Value, ValueKind};

impl FunctionLowering<'_> {
    pub fn call(&mut self, instruction: Value) -> Lowered {
        let target = instruction.callee();
        let callee = match as_function(target) {
            Some(function) if function.is_declaration() => {
                if let Some(name) = function.name().strip_prefix("llvm.") {
                    return self.intrinsic(instruction, name);
                }
                Callee::External(self.shared.external_for(function))
            }
            Some(function) => Callee::Function(self.shared.function_id(function)),
            None if target.kind() == ValueKind::LLVMInlineAsmValueKind => {
                return self.assembly(instruction, target);
            }
            None => Callee::Pointer(self.operand(target)?),
        };

        let ty = instruction.ty();
        let (result_words, result_bits) = (shape::words(ty), shape::word_bits(ty));
        let mut call = CallSite { result_words, result_bits, ..CallSite::new(callee, Vec::new()) };
        let stack_mark = self.add_arguments(instruction, &mut call)?;
        let result = self.result(instruction);
        // The environment answers as a native function would, with a vector packed.
        let is_packed = matches!((callee, ty.kind()), (Callee::External(_), TypeKind::Vector(..)));
        let packed = is_packed.then(|| self.out.scratch(result_words));
        call.result = packed.unwrap_or(result);
        self.out.begin_step();
        self.out.emit(Op::Call(Box::new(call)));
        if let Some(packed) = packed {
            self.out.unpack_to(result, packed, &shape::fields(self.module, ty));
        }
        if let Some(mark) = stack_mark {
            self.out.emit(Op::StackRestore { mark });
        }
        Ok(())
    }

    /// If copies were made on the stack, returns the mark to go back to after the call.
    fn add_arguments(&mut self, instruction: Value, call: &mut CallSite) -> Lowered<Option<Slot>> {
        let fixed = instruction.call_type().fixed_parameters();
        let mut stack_mark = None;
        for (index, argument) in (0..).zip(instruction.arguments()) {
            let (mut slot, ty) = (self.operand(argument)?, argument.ty());
            let mut words = shape::words(ty);
            let (size, align, is_indirect) = match instruction.by_value_argument(index) {
                Some((pointee, align)) => {
                    stack_mark.get_or_insert_with(|| self.save_stack());
                    let size = self.module.stride(pointee);
                    slot = self.copy_to_stack(slot, size, align);
                    (size, align, true)
                }
                None if index < fixed && !matches!(call.callee, Callee::External(_)) => {
                    (0, 0, false)
                }
                None => {
                    let size = self.module.store_size(ty);
                    words = size.div_ceil(8) as u32;
                    slot = self.out.pack(slot, &shape::fields(self.module, ty), words);
                    (size, self.module.alignment(ty), false)
                }
            };
            if index >= fixed {
                let (first, size) = (call.arguments.len() as u32, size as u32);
                call.variadic.push(VariadicArgument {
                    first,
                    size,
                    align: align.max(8),
                    is_indirect,
                });
            }
            call.arguments.extend(slot.span(words));
        }
        Ok(stack_mark)
    }

    pub fn save_stack(&mut self) -> Slot {
        let dst = self.out.scratch(1);
        self.out.emit(Op::StackSave { dst });
        dst
    }

    pub fn stack_temporary(&mut self, size: u64, align: u32) -> Slot {
        let (dst, size) = (self.out.scratch(1), self.out.constant(&[size]));
        self.out.emit(Op::Alloca { dst, size, align });
        dst
    }

    /// The copy reads memory that other threads may see, so it is a step of its own.
    fn copy_to_stack(&mut self, source: Slot, size: u64, align: u32) -> Slot {
        let copy = self.stack_temporary(size, align);
        let size = self.out.constant(&[size]);
        self.out.begin_step();
        self.call_external("memcpy", vec![copy, source, size], Slot::ZERO, 0);
        copy
    }

    /// `result_bits` is zero if there is no result.
    pub fn call_external(
        &mut self,
        name: &str,
        arguments: Vec<Slot>,
        result: Slot,
        result_bits: u32,
    ) {
        let callee = Callee::External(self.shared.external_id(name));
        let (result_words, result_bits) =
            (result_bits.div_ceil(64), result_bits.clamp(1, 64) as u8);
        let call =
            CallSite { result, result_words, result_bits, ..CallSite::new(callee, arguments) };
        self.out.emit(Op::Call(Box::new(call)));
    }

    fn assembly(&mut self, instruction: Value, assembly: Value) -> Lowered {
        let (text, constraints) = assembly.assembly();
        self.out.begin_step();
        let has_result = shape::words(instruction.ty()) > 0;
        match text.split([' ', '\t', '\n', ';']).collect::<String>().as_str() {
            "" | "nop" | "pause" | "repnop" if !has_result => {}
            // This idiom hides a value from the optimiser: the one output is tied to an input.
            "" if let Some(input) = tied_input(instruction, &constraints) => {
                let slot = self.operand(input)?;
                self.alias(instruction, slot);
            }
            "mfence" if !has_result => self.out.emit(Op::Fence(MemoryOrder::Sequential)),
            _ => return unsupported(format!("the inline assembly `{}`", text.escape_debug())),
        }
        Ok(())
    }
}

/// The argument that shares its register with the whole result.
fn tied_input(call: Value, constraints: &str) -> Option<Value> {
    let takes_argument =
        |constraint: &&str| !constraint.starts_with(['=', '~']) || constraint.contains('*');
    let index =
        constraints.split(',').filter(takes_argument).position(|constraint| constraint == "0")?;
    call.arguments().nth(index).filter(|input| input.ty() == call.ty())
}
