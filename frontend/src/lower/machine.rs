//! Calls between bitcode and translated machine code.
//!
//! Each function that a pointer can carry across has an *entry*, which takes its arguments in
//! registers. An entry gets the number after its function's, so its address is one step further.

use forebode_engine::memory::layout::{AREA_SIZE, GLOBALS, function_address};
use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::program::{CallSite, Callee, FunctionId, Op, Slot};
use forebode_translate::names;

use super::function::FunctionLowering;
use super::symbols::{Body, as_function, fixed_address};
use super::{Lowered, Lowering, unsupported};
use crate::llvm::{Value, ValueKind};
use crate::signatures;

/// The addresses of the functions that have entries. The translated ones come first.
#[derive(Clone, Copy)]
pub(super) struct Entries {
    start: u64,
    end_of_translated: u64,
    end: u64,
}

impl Lowering {
    /// Must come before any function of the module gets its number.
    pub fn add_entries(&mut self) -> Lowered {
        if self.module.global(names::ROUTINES).is_some() {
            let start = self.next_address();
            let end_of_translated = self.add_pairs(names::ROUTINES)?;
            self.entries =
                Some(Entries { start, end_of_translated, end: self.add_pairs(names::CALLBACKS)? });
            // Nothing need name these, since their addresses are plain numbers.
            for global in self.module.globals().filter(|&own| fixed_address(own).is_some()) {
                self.address_of(global)?;
            }
        }
        Ok(())
    }

    fn next_address(&self) -> u64 {
        function_address(FunctionId(self.symbols.bodies.len() as u32))
    }

    /// Returns the address after them.
    fn add_pairs(&mut self, list: &str) -> Lowered<u64> {
        let list = self.module.global(list).and_then(Value::initializer);
        let functions = Vec::from_iter((0..).map_while(|index| as_function(list?.element(index)?)));
        for &[function, entry] in functions.as_chunks().0 {
            let expected = self.next_address();
            if function_address(self.function_id(function)) != expected || entry.is_declaration() {
                return unsupported("a damaged list of translated functions");
            }
            // Functions of one type share an entry, which is then lowered once for each.
            self.symbols.bodies.push(Body::Defined(entry));
        }
        Ok(self.next_address())
    }
}

/// `None` unless the call is one by which the translator asks for something.
pub fn request_of_translation(lowering: &mut FunctionLowering<'_>, call: Value) -> Option<Lowered> {
    let callee = call.callee();
    match callee.kind() {
        ValueKind::LLVMInlineAsmValueKind => {
            let text = callee.assembly().0;
            // What is empty only kept a value alive while the translation was tidied.
            if text.is_empty() {
                Some(Ok(()))
            } else {
                text.strip_prefix(names::STOP).map(unsupported)
            }
        }
        ValueKind::LLVMFunctionValueKind if callee.name() == names::FIND_ENTRY => {
            Some(find_entry(lowering, call, lowering.shared.entries?))
        }
        ValueKind::LLVMFunctionValueKind if callee.name() == names::CHECK_INDEX => {
            Some(lowering.operands(call).map(|[index, length]| {
                lowering.out.emit(Op::CheckIndex { index, length, is_in_bytes: false })
            }))
        }
        _ => None,
    }
}

fn find_entry(lowering: &mut FunctionLowering<'_>, call: Value, entries: Entries) -> Lowered {
    let [function, otherwise] = lowering.operands(call)?;
    let step = function_address(FunctionId(1)) - function_address(FunctionId(0));
    let has_entry = is_between(lowering, function, entries.start, entries.end);
    let entry = lowering.out.binary_with(IntOp::Add, 64, function, step as i64);
    let result = lowering.result(call);
    lowering.out.select_to(result, 1, has_entry, entry, otherwise);
    Ok(())
}

fn is_between(lowering: &mut FunctionLowering<'_>, address: Slot, start: u64, end: u64) -> Slot {
    let offset = lowering.out.binary_with(IntOp::Sub, 64, address, start as i64);
    let size = lowering.out.constant(&[end - start]);
    lowering.out.compare(Predicate::Below, 64, offset, size)
}

fn adapter(lowering: &FunctionLowering<'_>, call: Value, callee: Option<&str>) -> Lowered<Value> {
    let name = names::adapter(callee, signatures::of_call(lowering.module, call).as_ref());
    lowering.module.function(&name).map_or_else(|| unsupported("this call of machine code"), Ok)
}

/// What to call in place of the callee, if that is translated and the caller is not.
pub fn direct_adapter(lowering: &FunctionLowering<'_>, call: Value) -> Lowered<Option<Value>> {
    let is_translated = |own: Value| own.has_function_attribute(names::MACHINE);
    let can_cross = lowering.shared.entries.is_some() && !lowering.is_machine_code;
    let crosses = can_cross && as_function(call.callee()).is_some_and(is_translated);
    crosses.then(|| adapter(lowering, call, Some(&call.callee().name()))).transpose()
}

/// Makes a call through a pointer go to an adapter, if the pointer is to translated code.
pub fn adapt_if_translated(
    lowering: &mut FunctionLowering<'_>,
    instruction: Value,
    call: &mut CallSite,
) -> Lowered {
    let entries = lowering.shared.entries.filter(|_| !lowering.is_machine_code);
    let (Some(entries), Callee::Pointer(target)) = (entries, call.callee) else {
        return Ok(());
    };
    let adapter = adapter(lowering, instruction, None)?;
    let (adapter, chosen) = (lowering.operand(adapter)?, lowering.out.scratch(1));
    let is_translated = is_between(lowering, target, entries.start, entries.end_of_translated);
    // Hand-written code that has no name has its address among the constants of its file.
    let is_in_memory = is_between(lowering, target, GLOBALS, GLOBALS + AREA_SIZE);
    let crosses = lowering.out.binary(IntOp::Or, 1, is_translated, is_in_memory);
    lowering.out.select_to(chosen, 1, crosses, adapter, target);
    call.callee = Callee::Pointer(chosen);
    // Any other callee has no parameter for it.
    call.arguments.push(target);
    Ok(())
}
