//! Calls of functions.

use forebode_engine::program::{CallSite, Callee, Op, Slot, VariadicArgument};

use super::assembly;
use super::bounds;
use super::function::FunctionLowering;
use super::intrinsics;
use super::machine;
use super::symbols::as_function;
use super::variadic::Placement;
use super::{Lowered, shape, unsupported};
use crate::llvm::{TypeKind, Value, ValueKind};

impl FunctionLowering<'_> {
    pub fn call(&mut self, instruction: Value) -> Lowered {
        let target = instruction.callee();
        if self.is_machine_code
            && let Some(lowered) = machine::request_of_translation(self, instruction)
        {
            return lowered;
        }
        let adapter = machine::direct_adapter(self, instruction)?;
        let callee = match adapter.or(as_function(target)) {
            Some(function) if function.is_declaration() => {
                if let Some(name) = function.name().strip_prefix("llvm.") {
                    return intrinsics::lower(self, instruction, name);
                }
                Callee::External(self.shared.external_for(function))
            }
            Some(function) => Callee::Function(self.shared.function_id(function)),
            None if target.kind() == ValueKind::LLVMInlineAsmValueKind => {
                self.out.has_barrier |= target.assembly().1.contains("~{memory}");
                let start = self.out.code.len();
                let lowered = assembly::lower(self, instruction, target);
                self.out.assembly.push(start..self.out.code.len());
                return lowered;
            }
            None if target.kind() == ValueKind::LLVMGlobalIFuncValueKind => {
                Callee::Pointer(self.resolve_indirect(target)?)
            }
            None => Callee::Pointer(self.operand(target)?),
        };

        let ty = instruction.ty();
        let (result_words, result_bits) = (shape::words(ty), shape::word_bits(ty));
        let mut call = CallSite { result_words, result_bits, ..CallSite::new(callee, Vec::new()) };
        let stack_mark = self.add_arguments(instruction, adapter.is_some(), &mut call)?;
        bounds::add_to_call(self, instruction, &mut call)?;
        machine::adapt_if_translated(self, instruction, &mut call)?;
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

    /// Asks an ifunc's resolver which function to call.
    fn resolve_indirect(&mut self, ifunc: Value) -> Lowered<Slot> {
        let (resolver, result) = (self.operand(ifunc.operand(0))?, self.out.scratch(1));
        let call = CallSite::new(Callee::Pointer(resolver), Vec::new());
        self.out.emit_action(Op::Call(Box::new(CallSite { result, result_words: 1, ..call })));
        Ok(result)
    }

    /// If copies were made on the stack, returns the mark to go back to after the call.
    fn add_arguments(
        &mut self,
        instruction: Value,
        are_all_fixed: bool,
        call: &mut CallSite,
    ) -> Lowered<Option<Slot>> {
        let mut fixed =
            if are_all_fixed { u32::MAX } else { instruction.call_type().fixed_parameters() };
        // A call with no prototype takes every argument for a fixed one.
        if let Some(ty) = as_function(instruction.callee()).map(Value::value_type) {
            fixed = if ty.is_variadic() { fixed.min(ty.fixed_parameters()) } else { fixed };
        }
        let (mut stack_mark, mut placement) = (None, Placement::new());
        call.first_free_registers = placement.free_registers();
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
            let register =
                (!is_indirect && size <= 16).then(|| placement.in_register(ty)).flatten();
            if index < fixed {
                call.first_free_registers = placement.free_registers();
            } else {
                let Some(offset) = register.or_else(|| placement.on_stack(size, align)) else {
                    return unsupported("more than 4 GiB of arguments");
                };
                let (first, size) = (call.arguments.len() as u32, size as u32);
                call.variadic.push(VariadicArgument { first, size, offset, is_indirect });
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
        self.out.emit(Op::Alloca { dst, size, align, is_zeroed: false });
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
}
