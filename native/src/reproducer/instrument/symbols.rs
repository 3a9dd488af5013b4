//! Cuts the program off from the linker, so that only the plan starts it or gives it a library.

use forebode_engine::Program;
use forebode_engine::program::demangle;
use forebode_frontend::llvm::{Editor, IntPredicate, Opcode, Value};

use crate::ir;
use crate::reproducer::plan::Plan;

const PLAN: &str = "__forebode_plan";
const SYMBOLS: &str = "__forebode_symbols";
pub const INVARIANTS: &str = "__forebode_invariants_hold";
/// Begins the name of a function that stands for one of the library where its address is taken.
pub const FORWARDER: &str = "__forebode_forward.";

pub fn close_off(editor: &Editor<'_>, plan: &Plan, program: &Program) {
    let module = editor.module;
    for symbol in module.functions().chain(module.globals()) {
        if symbol.is_weak_reference() && !forebode_posix_model::is_modelled(&symbol.name()) {
            editor.replace(symbol, editor.zero(editor.pointer()));
        }
    }
    let named = |name: &String| {
        let spelled = || module.globals().find(|global| demangle(&global.name()) == *name);
        let symbol = module.function(name).or_else(|| module.global(name)).or_else(spelled);
        symbol.unwrap_or_else(|| editor.zero(editor.pointer()))
    };
    let symbols: Vec<Value> = plan.symbols.iter().map(named).collect();
    editor.add_variable(SYMBOLS, editor.array(editor.pointer(), &symbols));
    editor.add_variable(PLAN, editor.bytes(plan.bytes()));
    add_invariants(editor, program);

    let used = ["llvm.used", "llvm.compiler.used"].map(|list| module.global(list));
    used.into_iter().flatten().for_each(|list| editor.remove_variable(list));
    for variable in module.globals().collect::<Vec<_>>() {
        if lists_constructors(variable) {
            editor.remove_variable(variable);
        } else if variable.is_declaration() {
            editor.define_as_zero(variable);
        }
    }
    editor.export_only(|name| [PLAN, SYMBOLS, INVARIANTS].contains(&name));

    let declarations = module.functions().filter(|function| function.is_declaration());
    declarations.collect::<Vec<_>>().into_iter().for_each(|own| add_forwarder(editor, own));
}

/// Or destructors. The plan calls both.
fn lists_constructors(variable: Value) -> bool {
    let section = variable.section();
    matches!(variable.name().as_str(), "llvm.global_ctors" | "llvm.global_dtors")
        || [".init_array", ".fini_array"].iter().any(|list| section.starts_with(list))
}

fn add_invariants(editor: &Editor<'_>, program: &Program) {
    editor.begin_function(INVARIANTS, editor.signature(editor.int(32), &[]));
    let names = program.invariants.iter().map(|&id| &program.function(id).name);
    let all = names.filter_map(|name| editor.module.function(name)).fold(
        editor.integer(1, 1),
        |others, invariant| {
            let result = editor.call(invariant, &[]);
            let holds = editor.compare(IntPredicate::LLVMIntNE, result, editor.zero(result.ty()));
            editor.binary(Opcode::LLVMAnd, others, holds)
        },
    );
    editor.finish_with(Some(editor.resize(all, 32)));
}

/// As in the interpreter, a pointer to a library function points to code that calls it.
fn add_forwarder(editor: &Editor<'_>, declaration: Value) {
    let is_called = |user: &Value| user.is_call() && user.callee() == declaration;
    let only_calls =
        |user: Value| is_called(&user) && user.arguments().all(|own| own != declaration);
    if declaration.users().all(only_calls) {
        return;
    }
    let calls: Vec<Value> = declaration.users().filter(is_called).collect();
    let name = format!("{FORWARDER}{}", ir::symbol_name(declaration));
    let forwarder = editor.begin_function(&name, declaration.value_type());
    editor.replace(declaration, forwarder);
    calls.into_iter().for_each(|call| editor.set_callee(call, declaration));
    editor.forward(forwarder, declaration);
}
