//! Takes out of unoptimised code the work that no other thread could ever notice.
//!
//! Unoptimised Rust and C++ spend most of their time on locals, each of which is an object of the
//! model's memory, and on calls within their standard libraries. So small functions of a library are
//! [inlined](inlining) into one another, the locals whose addresses go nowhere are [split](splitting)
//! into values, and the other temporaries are [made only where they are needed](sinking).
//!
//! Unlike an optimiser, this adds, drops, merges and moves no access to any other memory. A call
//! from the program into its library stays a call, since the library's accesses are charged to it.
//! The locals of the program's own C and C++ stay too, so that reading one unwritten is still seen.

mod inlining;
mod sinking;
mod splitting;

use rustc_hash::FxHashSet;

use crate::llvm::{Editor, Metadata, Module, Opcode, Value};
use crate::lower::is_library_file;

pub(super) fn streamline(editor: &Editor<'_>) {
    let module = editor.module;
    // A pass may delete functions, so they are known by their names.
    let unoptimised = module.functions().filter(|&own| is_unoptimised(module, own));
    let unoptimised = Vec::from_iter(unoptimised.map(Value::name));
    let those_that = |holds: fn(Module, Value) -> bool| {
        let functions = unoptimised.iter().filter_map(|name| module.function(name));
        Vec::from_iter(functions.filter(|&own| holds(module, own)))
    };
    let may_split = |module, own| is_of_library(module, own) || is_rust(module, own);
    splitting::split_locals(editor, those_that(may_split));
    inlining::inline_small_callees(editor, &those_that(is_of_library));
    splitting::split_locals(editor, those_that(is_of_library));
    those_that(|_, _| true).into_iter().for_each(|own| sinking::sink_temporaries(editor, own));
}

/// Only clang says so. Rust's functions show it by storing to a local that is only ever stored and loaded.
fn is_unoptimised(module: Module, function: Value) -> bool {
    let is_needless = |local: Value| {
        local.users().all(|user| match user.opcode() {
            Opcode::LLVMLoad => !user.is_volatile(),
            Opcode::LLVMStore => user.operand(0) != local && !user.is_volatile(),
            _ => false,
        })
    };
    module.subprogram_of(function).is_some()
        && (function.has_keyword_attribute("optnone")
            || fixed_locals(function).any(is_needless) && is_rust(module, function))
}

fn is_rust(module: Module, function: Value) -> bool {
    module.subprogram_of(function).is_some_and(|own| own.file().0.ends_with(".rs"))
}

fn is_of_library(module: Module, function: Value) -> bool {
    let file = module.subprogram_of(function).map(Metadata::file);
    file.is_some_and(|(path, directory)| is_library_file(&path, &directory))
}

/// The `alloca`s of one element that a function makes as it begins.
fn fixed_locals(function: Value) -> impl Iterator<Item = Value> {
    let first = function.blocks().take(1).flat_map(|block| block.instructions());
    first.filter(|own| own.opcode() == Opcode::LLVMAlloca && own.operand(0).as_integer() == Some(1))
}

/// The locals that hold those of the program's own variables that are `chosen`.
fn variables(module: Module, function: Value, chosen: fn(Metadata) -> bool) -> FxHashSet<Value> {
    let is_own = |variable: Metadata| {
        let (path, directory) = variable.variable_file();
        !is_library_file(&path, &directory)
    };
    let records = function.instructions().flat_map(|own| module.plain_records_before(own));
    let declared =
        records.filter(|own| own.is_address && own.value.is_instruction(Opcode::LLVMAlloca));
    declared
        .filter(|own| chosen(own.variable) && is_own(own.variable))
        .map(|own| own.value)
        .collect()
}
