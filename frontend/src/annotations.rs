//! Prepares a linked module for what its user says about it. All of this stays in the saved bitcode.

use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::types::BasicTypeEnum;
use inkwell::values::FunctionValue;

use forebode_engine::program::demangle;

use crate::Error;
use crate::llvm::{self, Opcode, edit};

pub(crate) const INVARIANT_ATTRIBUTE: &str = "forebode-invariant";

/// Programs define these as stand-ins, for builds that no tool watches.
pub(crate) const STAND_INS: [&str; 7] = [
    "reach_error",
    "assume_abort_if_not",
    "__VERIFIER_assume",
    "AnnotateHappensBefore",
    "AnnotateHappensAfter",
    "__tsan_acquire",
    "__tsan_release",
];
/// SV-COMP's functions of this name are atomic.
const ATOMIC_PREFIX: &str = "__VERIFIER_atomic_";
const SECTION: [&str; 2] = ["__VERIFIER_atomic_begin", "__VERIFIER_atomic_end"];

pub(crate) fn honour_conventions(module: &Module<'_>) {
    STAND_INS.iter().chain(&SECTION).for_each(|name| edit::drop_body(module, name));
    let is_atomic = |function: &llvm::Value| {
        !function.is_declaration() && function.name().starts_with(ATOMIC_PREFIX)
    };
    let calls_of = |function: llvm::Value| {
        let users = function.users();
        users.filter(move |user| user.is_instruction(Opcode::LLVMCall) && user.callee() == function)
    };
    let functions = llvm::Module::new(module).functions();
    for call in functions.filter(is_atomic).flat_map(calls_of).collect::<Vec<_>>() {
        edit::surround(module, call, SECTION);
    }
}

pub(crate) fn mark_invariant(module: &Module<'_>, name: &str) -> Result<(), Error> {
    let refuse = |cause| Error::Invariant { name: name.to_owned(), cause };
    let is_it = |function: &FunctionValue<'_>| {
        function.count_basic_blocks() > 0 && is_called(&function.get_name().to_string_lossy(), name)
    };
    let function = match module.get_functions().filter(is_it).collect::<Vec<_>>()[..] {
        [function] => function,
        [] => {
            return Err(refuse(
                "no input defines it; an optimiser drops an unused static function",
            ));
        }
        _ => return Err(refuse("several functions have that name")),
    };
    let result = function.get_type().get_return_type();
    if function.count_params() > 0 || !matches!(result, Some(BasicTypeEnum::IntType(_))) {
        return Err(refuse("it must take no arguments and return an integer or a truth value"));
    }
    let attribute = module.get_context().create_string_attribute(INVARIANT_ATTRIBUTE, "");
    function.add_attribute(AttributeLoc::Function, attribute);
    Ok(())
}

/// Namespaces may be left out.
fn is_called(symbol: &str, name: &str) -> bool {
    let is_whole = |scope: &str| scope.is_empty() || scope.ends_with("::");
    symbol == name || demangle(symbol).strip_suffix(name).is_some_and(is_whole)
}
