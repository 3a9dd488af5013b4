//! Library calls. The runtime is shown the arguments, and says which function is to get them: the
//! real one, or one of its own that follows the plan.

use forebode_frontend::llvm::{Editor, TypeKind, Value};
use rustc_hash::FxHashMap;

use crate::ir;
use crate::library::{Treatment, treatment_of};
use crate::reproducer::plan::MAX_ARGUMENTS;

const ARGUMENTS: &str = "__forebode_arguments";
const ENTER: &str = "__forebode_enter";
const WORD: u64 = 8;

/// The `struct function` of each name.
#[derive(Default)]
pub struct Library(FxHashMap<String, Value>);

impl Library {
    pub fn divert(&mut self, editor: &Editor<'_>, call: Value) {
        let name = ir::symbol_name(call.callee());
        editor.before(call);
        let words = show_arguments(editor, call);
        let returns_float = matches!(call.ty().kind(), TypeKind::Float(_));
        let function = *self.0.entry(name).or_insert_with_key(|name| {
            let real = real_function(editor, name).unwrap_or(editor.zero(editor.pointer()));
            let fields = [editor.string(name), real, editor.integer(8, returns_float.into())];
            editor.add_variable("", editor.record(&fields))
        });
        let callee =
            editor.call_named(ENTER, editor.pointer(), &[function, editor.integer(64, words)]);
        editor.set_callee(call, callee);
    }

    /// Adds a call of `memcpy`, `memmove` or `memset`, whatever the program has of that name.
    pub fn call_memory_function(&mut self, editor: &Editor<'_>, name: &str, arguments: [Value; 3]) {
        let [to, from, size] = arguments;
        let from = if name == "memset" { editor.resize(from, 32) } else { from };
        let arguments = [to, from, editor.resize(size, 64)];
        let call = editor.call_named(&format!("\x01{name}"), editor.pointer(), &arguments);
        self.divert(editor, call);
    }
}

/// The executable refers to no other functions of the program's libraries.
fn real_function(editor: &Editor<'_>, name: &str) -> Option<Value> {
    let name = match (name, treatment_of(name)) {
        (_, Treatment::Injected) => return None,
        (_, Treatment::SetsJump) => "_setjmp",
        // The interpreter lets the two ranges overlap.
        ("memcpy" | "memmove", _) => "__asan_memmove",
        ("memset", _) => "__asan_memset",
        ("__errno_location", _) => "__forebode_errno",
        _ => name,
    };
    Some(editor.declare(name, editor.signature(editor.void(), &[])))
}

/// Lays them out in words as the interpreter does, and says how many those are.
fn show_arguments(editor: &Editor<'_>, call: Value) -> u64 {
    let area = editor.declare_variable(ARGUMENTS, editor.int(64));
    let mut used = 0;
    for argument in call.arguments() {
        let size = editor.module.store_size(argument.ty());
        let words = size.div_ceil(WORD);
        if used + words > MAX_ARGUMENTS as u64 {
            break;
        }
        let word = |index| editor.offset(area, (used + index) * WORD);
        if argument.is_undefined() || !size.is_multiple_of(WORD) {
            (0..words).for_each(|index| editor.store(editor.integer(64, 0), word(index)));
        }
        if !argument.is_undefined() {
            editor.store(argument, word(0));
        }
        used += words;
    }
    used
}
