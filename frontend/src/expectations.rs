//! Has each test framework tell the model when an expectation fails, so that a test that fails is
//! reported at that line. The calls stay in the saved bitcode.

use forebode_engine::program::demangle;
use forebode_translate::names;

use crate::llvm::{Editor, Opcode};

/// A function that every failed expectation goes through, and the model's function that it is to call.
struct Hook {
    is_for: fn(&str) -> bool,
    callee: &'static str,
    /// The parameter that is passed on.
    argument: Option<usize>,
}

/// Most are virtual, which keeps an optimiser from inlining them.
const HOOKS: [Hook; 3] = [
    Hook {
        is_for: |name| name.contains("35DefaultGlobalTestPartResultReporter20ReportTestPartResult"),
        callee: "__forebode_gtest_result",
        argument: Some(1),
    },
    Hook {
        is_for: |name| {
            name == "_ZNK5Catch6Config16shouldDebugBreakEv"
                || name.starts_with("_ZN7doctest") && name.contains("15addFailedAssert")
        },
        callee: "__forebode_expectation_failed",
        argument: None,
    },
    Hook { is_for: |name| name.ends_with("rust_panic"), callee: PANIC_HOOK, argument: None },
];
const PANIC_HOOK: &str = "__forebode_test_panicked";

pub(crate) fn add_hooks(editor: &Editor<'_>) {
    let defined = editor.module.functions().filter(|function| !function.is_declaration());
    // A bridge to a translated function has its name.
    let defined = defined.filter(|own| !names::is_bridge(&own.name()));
    let defined = Vec::from_iter(defined.map(|own| (own, names::shown(&own.name()).to_owned())));
    // Outside a test, a panic that is caught has no bearing on the exit status.
    let is_libtest =
        |name: &str| name.contains("test_main") && demangle(name).starts_with("test::");
    let has_libtest = defined.iter().any(|(_, name)| is_libtest(name));
    for hook in HOOKS.iter().filter(|hook| hook.callee != PANIC_HOOK || has_libtest) {
        for &(function, _) in defined.iter().filter(|(_, name)| (hook.is_for)(name)) {
            let mut code = function.instructions();
            let Some(first) = code.find(|own| !own.is_instruction(Opcode::LLVMAlloca)) else {
                continue;
            };
            let argument = hook.argument.and_then(|index| function.parameters().nth(index));
            editor.before(first).call_named(hook.callee, editor.void(), argument.as_slice());
        }
    }
}
