//! Inlines the small functions of a library into those of its functions that call them.

use rustc_hash::FxHashMap;

use crate::llvm::{Editor, Opcode, Value};

/// In instructions, with those of the callees that it takes in.
const MAX_SIZE: usize = 64;
/// A deeper chain of calls is cut, which bounds our own recursion.
const MAX_DEPTH: usize = 64;

pub(super) fn inline_small_callees(editor: &Editor<'_>, library: &[Value]) {
    let sizes = library.iter().map(|&function| (function, Size::Unknown)).collect();
    let mut marker = Marker { editor, sizes, has_marked: false };
    library.iter().for_each(|&function| _ = marker.size_of(function, 0));
    if marker.has_marked {
        editor.run_passes(c"always-inline");
    }
}

#[derive(Clone, Copy)]
enum Size {
    Unknown,
    /// A function that calls itself finds this.
    BeingMeasured,
    Known(usize),
}

struct Marker<'e, 'm> {
    editor: &'e Editor<'m>,
    /// Of the library's functions only.
    sizes: FxHashMap<Value, Size>,
    has_marked: bool,
}

impl Marker<'_, '_> {
    /// Marks the calls that the function is to take in. `None` if it is not to be inlined anywhere.
    fn size_of(&mut self, function: Value, depth: usize) -> Option<usize> {
        match *self.sizes.get(&function)? {
            Size::Known(size) => return Some(size),
            Size::Unknown if depth < MAX_DEPTH => self.sizes.insert(function, Size::BeingMeasured),
            Size::Unknown | Size::BeingMeasured => return None,
        };
        let mut size = 0;
        for instruction in function.instructions() {
            let is_call = matches!(instruction.opcode(), Opcode::LLVMCall | Opcode::LLVMInvoke);
            let callee = is_call.then(|| instruction.callee());
            let inlined = callee
                .and_then(|callee| self.size_of(callee, depth + 1).filter(|_| may_inline(callee)))
                .filter(|&size| size <= MAX_SIZE);
            if inlined.is_some() {
                self.editor.add_attribute(instruction, "alwaysinline", 0);
                self.has_marked = true;
            }
            size += inlined.unwrap_or(1);
        }
        self.sizes.insert(function, Size::Known(size));
        Some(size)
    }
}

/// A function may ask for a frame of its own, but clang asks that for all that it does not optimise.
fn may_inline(function: Value) -> bool {
    !function.has_keyword_attribute("noinline") || function.has_keyword_attribute("optnone")
}
