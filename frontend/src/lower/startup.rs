//! The functions that run before and after `main`.

use super::symbols::as_function;
use crate::llvm::{Module, Value};

const DEFAULT_PRIORITY: i64 = 65535;

/// The constructors and the destructors, each in the order in which they run. Those of an image
/// that is linked late have a `prefix` to the names of their lists.
pub(super) fn functions(module: Module, prefix: &str) -> [Vec<Value>; 2] {
    let [constructors, mut destructors] =
        [("llvm.global_ctors", ".init_array"), ("llvm.global_dtors", ".fini_array")].map(
            |(list, section)| {
                by_priority(module, &format!("{prefix}{list}"), &format!("{prefix}{section}"))
            },
        );
    destructors.reverse();
    [constructors, destructors]
}

/// clang keeps a `list`, while Rust puts pointers straight into the linker's `section`.
fn by_priority(module: Module, list: &str, section: &str) -> Vec<Value> {
    let list = module.global(list).and_then(Value::initializer);
    let listed = (0..).map_while(|index| list?.element(index)).filter_map(|entry| {
        Some((entry.element(0)?.as_integer()?, as_function(entry.element(1)?)?))
    });
    let placed = module.globals().filter_map(|global| {
        let priority = match global.section().strip_prefix(section)? {
            "" => DEFAULT_PRIORITY,
            suffix => suffix.strip_prefix('.')?.parse().ok()?,
        };
        Some(functions_in(global.initializer()?).into_iter().map(move |found| (priority, found)))
    });
    let mut entries: Vec<(i64, Value)> = listed.chain(placed.flatten()).collect();
    entries.sort_by_key(|entry| entry.0);
    entries.into_iter().map(|entry| entry.1).collect()
}

fn functions_in(constant: Value) -> Vec<Value> {
    match as_function(constant) {
        Some(function) => vec![function],
        None => (0..).map_while(|index| constant.element(index)).flat_map(functions_in).collect(),
    }
}
