//! Checks accesses to member arrays as the engine does, and carries the bounds of pointers along for that.
//!
//! Each holder has a local with a start and a size. A caller leaves them for a parameter in a
//! thread-local, which the callee empties.

use forebode_engine::ViolationKind;
use forebode_frontend::executable::checks::{Bounds, Duty, MemberChecks};
use forebode_frontend::llvm::{Editor, Value};
use rustc_hash::FxHashMap;

use crate::reproducer::plan::Plan;

const CHECK_INDEX: &str = "__forebode_check_index";
/// Has AddressSanitizer stop the library call that comes next at the end of an array.
const GUARD_MEMBER: &str = "__forebode_guard_member";
const CHECK_POINTER: &str = "__forebode_check_pointer";

/// Those of a module, which must be found before any of it is instrumented.
pub struct Holders<'a> {
    editor: &'a Editor<'a>,
    pointers: MemberChecks,
    /// For each parameter that is a holder, where its callers leave its bounds.
    passed: FxHashMap<Value, Value>,
    /// For the holders of the function that is being instrumented.
    held: FxHashMap<Value, Value>,
}

impl<'a> Holders<'a> {
    /// Only a run that ends out of bounds needs any.
    pub fn new(editor: &'a Editor<'a>, plan: &Plan) -> Holders<'a> {
        let pointers = match plan.failure {
            Some(ViolationKind::OutOfBounds) => MemberChecks::of(editor.module),
            _ => MemberChecks::default(),
        };
        Holders { editor, pointers, passed: FxHashMap::default(), held: FxHashMap::default() }
    }

    /// Makes the locals of a function that is about to be instrumented.
    pub fn enter(&mut self, function: Value) {
        let Some(first) = function.instructions().next() else { return };
        let (editor, none) = (self.editor.before(first), self.none());
        let holders = [self.pointers.locals(function), self.pointers.parameters(function)];
        self.held =
            holders.concat().into_iter().map(|own| (own, editor.alloca(none.ty(), 8))).collect();
        for parameter in self.pointers.parameters(function) {
            let passed = self.place_to_pass(parameter);
            editor.store(editor.load(none.ty(), passed), self.held[&parameter]);
            editor.store(none, passed);
        }
    }

    /// Does the duties of an instruction, just before it.
    pub fn add(&mut self, instruction: Value) {
        let editor = self.editor.before(instruction);
        for duty in self.pointers.duties(instruction).to_vec() {
            let bounds = self.value_of(duty.bounds());
            let [start, size] = [0, 1].map(|field| editor.field(bounds, field));
            match duty {
                Duty::Index(index, length) => {
                    let (index, length) = (editor.resize(index, 64), editor.integer(64, length));
                    editor.call_named(CHECK_INDEX, editor.void(), &[index, length]);
                }
                Duty::Give(to, _) if instruction.is_call() => {
                    editor.store(bounds, self.place_to_pass(to));
                }
                Duty::Give(to, _) => editor.store(bounds, self.held[&to]),
                Duty::Check(pointer, _) => {
                    editor.call_named(CHECK_POINTER, editor.void(), &[pointer, start, size]);
                }
                Duty::Guard(_) => {
                    _ = editor.call_named(GUARD_MEMBER, editor.void(), &[start, size])
                }
            }
        }
    }

    /// A null start stands for no bounds.
    fn none(&self) -> Value {
        self.editor.record(&[self.editor.zero(self.editor.pointer()), self.editor.integer(64, 0)])
    }

    fn value_of(&self, bounds: Option<Bounds>) -> Value {
        let (editor, none) = (self.editor, self.none());
        match bounds {
            None => none,
            Some(Bounds::Array { start, size }) => {
                editor.aggregate(none.ty(), &[start, editor.integer(64, size)])
            }
            Some(Bounds::HeldBy(holder)) => editor.load(none.ty(), self.held[&holder]),
        }
    }

    fn place_to_pass(&mut self, parameter: Value) -> Value {
        let (editor, none) = (self.editor, self.none());
        let number = self.passed.len();
        *self.passed.entry(parameter).or_insert_with(|| {
            let variable = editor.add_variable(&format!("__forebode_bounds.{number}"), none);
            editor.set_in_executable(variable, true);
            variable
        })
    }
}
