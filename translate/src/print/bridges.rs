//! The functions that carry a call between machine code and bitcode.
//!
//! Machine code does not say what type a function pointer has. So every function whose address is
//! taken has an *entry*, which takes all registers that can hold an argument. A call in bitcode
//! does have a type, and reaches an entry through an *adapter* for that type.

use super::Printer;
use super::abi::{self, Extras};
use crate::Signature;
use crate::block::Block;
use crate::ir::{Type, Value, WORD, effect, global, listed, value};
use crate::linker::Part;
use crate::names::{self, FIND_ENTRY, ROUTINES, SEPARATOR};
use crate::registers::{
    ARGUMENTS, INTEGER_ARGUMENTS, R10, RAX, RDI, Register, Set, VECTOR_ARGUMENTS,
};
use crate::signature::{Location, Parameter};

/// A variadic function of the bitcode gets at most so many words from the stack.
const MAX_STACK_WORDS: u64 = 64;
/// Where the engine's functions have their addresses.
const FUNCTIONS: std::ops::Range<u64> = 1 << 28..3 << 28;
/// The integer and vector registers, as a `va_list` finds them.
const SAVED_REGISTERS: u64 = 6 * 8 + 8 * 16;

pub(super) fn entry_of(function: &str) -> String {
    format!("{function}{SEPARATOR}entry")
}

/// The entry of whatever has none.
fn stray() -> String {
    entry_of("a call through a pointer")
}

fn reserve(block: &Block, bytes: u64) -> Value {
    value!(block, Type::Pointer, "alloca [{bytes} x i8], align 64")
}

fn copy(block: &Block, to: Value, from: Value, size: Value) {
    effect!(block, "call void @llvm.memcpy.p0.p0.i64({to:#}, {from:#}, {size:#}, i1 false)");
}

/// For the address of a nested function, gcc writes `movabs $function, %r11; movabs $frame, %r10;
/// jmp *%r11` on the stack.
fn call_trampoline(block: &Block, target: Value) {
    let field = |ty, offset| block.load_own(ty, block.advance(block.to_pointer(target), offset));
    let is_other = block.is("ne", field(Type::Int(16), 0), 0xbb49);
    block.stop_if(is_other, "running code that the program has written");
    block.write(R10, field(WORD, 12));
    call_through(block, Extras { words: Value::word(0), target: field(WORD, 2) });
}

/// Calls a function's entry with the registers of `block`, which then has the results.
fn call_through(block: &Block, extras: Extras) {
    let text = abi::entry_call(&find_entry(block, extras.target), |own| block.read(own), extras);
    let outputs = abi::call(block, &text, &abi::types_of(Set::RESULTS), None);
    Set::RESULTS.iter().zip(outputs).for_each(|(register, value)| block.write(register, value));
}

pub(super) fn find_entry(block: &Block, target: Value) -> String {
    let (find, stray) = (global(FIND_ENTRY), global(&stray()));
    value!(block, Type::Pointer, "call ptr {find}({target:#}, ptr {stray})").to_string()
}

impl Printer<'_, '_> {
    /// `write` is given the body, which has the registers. What it leaves in those is returned.
    fn entry(&mut self, linkage: &str, name: &str, write: impl FnOnce(&Self, &Block, Extras)) {
        let block = Block::alone();
        let (parameters, extras) = abi::receive_at_entry(&block);
        write(self, &block, extras);
        abi::give_back_registers(&block, Set::RESULTS);
        let head = format!("{linkage}{}", abi::result_type(&abi::types_of(Set::RESULTS)));
        self.bridge(&head, name, &parameters, &block);
    }

    pub(super) fn entries(&mut self) {
        let (linker, mut pairs) = (self.linker, Vec::new());
        for (id, routine) in
            linker.reached().routines.iter().enumerate().filter(|own| own.1.is_exposed)
        {
            let (name, entry) = (global(&routine.name), entry_of(&routine.name));
            self.entry("internal ", &entry, |printer, block, _| {
                let arguments =
                    listed(abi::in_order(printer.parameters_of(id)).map(|own| block.read(own)));
                let outputs = printer.liveness.usages[id].outputs();
                let results = abi::call(
                    block,
                    &format!("{name}({arguments})"),
                    &abi::types_of(outputs),
                    None,
                );
                outputs
                    .iter()
                    .zip(results)
                    .for_each(|(register, value)| block.write(register, value));
            });
            pairs.extend([format!("ptr {name}"), format!("ptr {}", global(&entry))]);
        }
        self.line(format_args!(
            "{} = constant [{} x ptr] [{}]",
            global(ROUTINES),
            pairs.len(),
            pairs.join(", ")
        ));
        self.entry("internal ", &stray(), Self::call_stray);
    }

    /// A call of code that was not foreseen is not the program's fault. Any other is.
    fn call_stray(&self, block: &Block, Extras { target, words }: Extras) {
        let reached = self.linker.reached();
        let known = reached.strays.iter().fold(
            Value::zero(Type::Pointer),
            |known, (constant, &routine)| {
                let is_it = block.compare(
                    "eq",
                    target,
                    value!(block, WORD, "ptrtoint ptr {constant} to i64"),
                );
                let entry = global(&entry_of(&reached.routines[routine].name));
                value!(block, Type::Pointer, "select {is_it:#}, ptr {entry}, {known:#}")
            },
        );
        let (is_known, unknown) = (block.label(), block.label());
        effect!(block, "br {:#}, label {is_known}, label {unknown}", block.is("ne", known, 0));
        block.place(is_known);
        let text =
            abi::entry_call(&known.to_string(), |own| block.read(own), Extras { target, words });
        abi::give_back(block, &abi::call(block, &text, &abi::types_of(Set::RESULTS), None));
        block.place(unknown);

        let stop_within = |start: Value, size: u64| {
            let is_inside = block.is("ult", block.binary("sub", target, start), size);
            block.stop_if(is_inside, "a call of a function that was not foreseen");
        };
        stop_within(Value::word(FUNCTIONS.start), FUNCTIONS.end - FUNCTIONS.start);
        for &id in &self.linker.reached().images {
            let constants = self.linker.part(id, Part::Constants);
            let range = &self.linker.images[id].constants.range;
            let size = range.end - range.start + range.start % crate::linker::ALIGNMENT;
            stop_within(value!(block, WORD, "ptrtoint ptr {constants} to i64"), size);
        }
        if self.linker.reached().images.iter().any(|&id| self.linker.images[id].runs_its_stack) {
            return call_trampoline(block, target);
        }
        effect!(block, "call void {}()", block.to_pointer(target));
    }

    pub(super) fn callback_entries(&mut self) {
        for signature in std::mem::take(&mut self.callbacks) {
            self.entry("", &names::callback(&signature), |_, block, extras| {
                let mut arguments = abi::arguments(block, &signature, || block.read(ARGUMENTS));
                let first = abi::may_return_in_memory(&signature).then(|| block.read(RDI));
                let mut ty = String::new();
                if signature.is_variadic {
                    let fixed = signature.parameters.iter().map(|own| own.ty().to_string());
                    ty = format!("({}) ", listed(fixed.chain(["...".to_owned()])));
                    arguments.extend(all_other_arguments(block, &signature, extras.words));
                }
                let text =
                    format!("{ty}{}({})", block.to_pointer(extras.target), arguments.join(", "));
                let results = abi::call(block, &text, &signature.results, None);
                abi::take_results(block, &signature, &results, first);
            });
        }
    }

    /// The entry of a function like `printf`, which calls its form `with_list`.
    pub(super) fn listing_entry(&mut self, name: &str, signature: &Signature, with_list: &str) {
        self.entry("internal ", &entry_of(name), |printer, block, _| {
            let (saved, layout) = (reserve(block, SAVED_REGISTERS + 24), signature.layout());
            let vectors = (0..VECTOR_ARGUMENTS).flat_map(Register::vector);
            let store =
                |word: u64, value| block.store_own(value, block.advance(saved, 8 * word as i64));
            (0..)
                .zip(INTEGER_ARGUMENTS.into_iter().chain(vectors))
                .for_each(|own| store(own.0, block.read(own.1)));
            let offsets = (8 * layout.integers as u64) | (48 + 16 * layout.vectors as u64) << 32;
            let stack = block.with("add", block.read(ARGUMENTS), layout.stack_bytes);
            (SAVED_REGISTERS / 8..)
                .zip([Value::word(offsets), stack, saved])
                .for_each(|own| store(own.0, own.1));
            let mut arguments = abi::arguments(block, signature, || block.read(ARGUMENTS));
            arguments.push(format!("{:#}", block.advance(saved, SAVED_REGISTERS as i64)));
            let text =
                format!("{}({})", printer.linker.model_function(with_list), arguments.join(", "));
            let results = abi::call(block, &text, &signature.results, None);
            abi::take_results(block, signature, &results, None);
        });
    }

    pub(super) fn adapter(&mut self, callee: Option<&str>, signature: Option<&Signature>) {
        let (name, block) = (names::adapter(callee, signature), Block::alone());
        let Some(signature) = signature else {
            block.guard("taking arguments of these types");
            effect!(block, "unreachable");
            return self.bridge("void", &name, &[], &block);
        };
        let mut parameters =
            Vec::from_iter(signature.parameters.iter().map(|own| block.fresh(own.ty())));
        let words = pass_arguments(&block, signature, &parameters);
        let target = match callee {
            Some(callee) => value!(block, WORD, "ptrtoint ptr {} to i64", global(callee)),
            None => block.fresh(WORD),
        };
        parameters.extend(callee.is_none().then_some(target));
        call_through(&block, Extras { words, target });
        let results = signature.results.iter().zip(signature.result_registers());
        abi::give_back(
            &block,
            &Vec::from_iter(results.map(|(&ty, own)| abi::gather(&block, ty, &own))),
        );
        self.bridge(&abi::result_type(&signature.results), &name, &parameters, &block);
    }
}

/// Puts `values` where the ABI has them. Returns how many words are on the stack.
fn pass_arguments(block: &Block, signature: &Signature, values: &[Value]) -> Value {
    let layout = signature.layout();
    let stack = if layout.stack_bytes > 0 {
        reserve(block, layout.stack_bytes)
    } else {
        Value::zero(Type::Pointer)
    };
    for ((&parameter, &value), location) in
        signature.parameters.iter().zip(values).zip(&layout.locations)
    {
        let value = match (parameter, value.ty) {
            (Parameter::Signed(_), _) => block.resize(block.sign_extend(value, 32), 64),
            (_, Type::Int(..64)) => block.resize(value, 64),
            _ => value,
        };
        match (location, parameter) {
            (Location::Registers(registers), _) => abi::scatter(block, value, registers),
            (&Location::Stack(offset), Parameter::Memory { size, .. }) => {
                copy(block, block.advance(stack, offset as i64), value, Value::word(size));
            }
            (&Location::Stack(offset), _) => {
                block.store_own(value, block.advance(stack, offset as i64))
            }
        }
    }
    block.write(ARGUMENTS, block.to_word(stack));
    block.write(RAX, Value::word(layout.vectors as u64));
    Value::word(layout.stack_bytes / 8)
}

/// All that could be a variadic argument, in such an order that each lands where it was.
fn all_other_arguments(block: &Block, signature: &Signature, words: Value) -> Vec<String> {
    let layout = signature.layout();
    let integers = INTEGER_ARGUMENTS[layout.integers..].iter().map(|&own| block.read(own));
    let vectors = (layout.vectors..VECTOR_ARGUMENTS)
        .map(|own| abi::gather(block, Type::Float(128), &Register::vector(own)));
    let mut arguments = Vec::from_iter(integers.chain(vectors).map(|own| format!("{own:#}")));
    let (room, fixed) = (8 * MAX_STACK_WORDS, layout.stack_bytes);
    let bytes = block.intrinsic("usub.sat", &[block.with("shl", words, 3), Value::word(fixed)]);
    block.stop_if(block.is("uge", bytes, room), "passing so many variadic arguments");
    let (copied, from) = (reserve(block, room), block.to_pointer(block.read(ARGUMENTS)));
    block.when(block.is("ne", bytes, 0), || {
        copy(block, copied, block.advance(from, fixed as i64), bytes)
    });
    arguments.push(format!("ptr byval([{room} x i8]) align 16 {copied}"));
    arguments
}
