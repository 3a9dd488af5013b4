//! Puts the calls of the runtime in. Each is behind an inlined test, which mostly skips it.
//!
//! `runtime/ifrit/monitors.c` has the other side.

use std::iter::successors;

use forebode_engine::program::demangle;
use forebode_frontend::llvm::{Editor, IntPredicate, Opcode, Value};
use rustc_hash::FxHashMap;

use super::effects::{Access, Effects, Release, SECTION, synchronisation};
use super::regions::{Place, Start};
use crate::ir;

/// Each thread counts the calls of this many places, beyond which places share a counter.
const COUNTERS: u64 = 4096;
/// A counter's value once its place has reached the cap.
const SPENT: u64 = 255;

pub struct Hooks<'a> {
    editor: &'a Editor<'a>,
    /// By name, the functions that hold the tests.
    guards: FxHashMap<String, Value>,
    /// Equal texts have equal addresses, by which the runtime tells races apart.
    stacks: FxHashMap<String, Value>,
    places: u64,
}

impl<'a> Hooks<'a> {
    pub fn new(editor: &'a Editor<'a>) -> Hooks<'a> {
        Hooks { editor, guards: FxHashMap::default(), stacks: FxHashMap::default(), places: 0 }
    }

    pub fn add_to(&mut self, function: Value, effects: &Effects, starts: &[Start]) {
        let instructions: Vec<Value> = function.instructions().collect();
        // A release must find its start directly before it, and its stop before that.
        let (through, others): (Vec<_>, Vec<_>) =
            starts.iter().partition(|start| matches!(start.place, Place::Through(_)));
        others.into_iter().for_each(|start| self.start(function, effects, start));
        instructions.into_iter().for_each(|own| self.stop(function, effects, own));
        through.into_iter().for_each(|start| self.start(function, effects, start));
        self.editor.set_section(function, SECTION);
        self.editor.remove_attribute(function, "memory");
    }

    fn start(&mut self, function: Value, effects: &Effects, start: &Start) {
        let editor = self.editor;
        let accesses = || start.accesses.iter().map(|&index| &effects.accesses[index]);
        let sites: Vec<Value> = accesses().map(|access| self.site(function, access)).collect();
        let counter = self.places % COUNTERS;
        self.places += 1;
        let is_fixed = accesses().all(|access| access.variable.base.is_constant());
        let header =
            [counter, sites.len() as u64, is_fixed.into()].map(|own| editor.integer(32, own));
        let sites = editor.array(sites[0].ty(), &sites);
        let group = editor.record(&[&header[..], &[sites]].concat());
        let mut arguments = vec![editor.add_variable("", group), editor.integer(64, counter)];

        let first = match start.place {
            Place::Beginning(block) => block.instructions().next(),
            Place::After(instruction) => instruction.next(),
            Place::Through(release) => Some(release),
        };
        let must_lead = |own: &Value| {
            matches!(own.opcode(), Opcode::LLVMPHI | Opcode::LLVMLandingPad | Opcode::LLVMAlloca)
        };
        let Some(place) = successors(first, |own| own.next()).find(|own| !must_lead(own)) else {
            return;
        };
        editor.before(place);
        for Access { variable, .. } in accesses() {
            arguments
                .push(editor.advance(variable.base, editor.integer(64, variable.offset as u64)));
        }
        self.call_guarded("start", place, &arguments, |parameters| {
            editor.return_unless(differs(
                editor,
                runtime_variable(editor, "is_watching", false),
                0,
            ));
            let calls = editor.advance(runtime_variable(editor, "calls", true), parameters[1]);
            differs(editor, calls, SPENT)
        });
    }

    /// A `struct site`.
    fn site(&mut self, function: Value, access: &Access) -> Value {
        let editor = self.editor;
        let innermost = editor.module.location_of(access.instruction);
        let frames = successors(innermost, |own| own.position().3).zip(0..).map(|(own, depth)| {
            let (line, column, scope, _) = own.position();
            let (name, (file, _)) = (demangle(&scope.function_name()), scope.file());
            format!("    #{depth} {name} {file}:{line}:{column}\n")
        });
        let stack = match frames.collect::<String>() {
            frames if frames.is_empty() => {
                format!("    #0 {} <null>\n", demangle(&function.name()))
            }
            frames => frames,
        };
        let stack = *self.stacks.entry(stack).or_insert_with_key(|text| editor.string(text));
        editor.record(&[
            stack,
            editor.integer(32, access.size),
            editor.integer(32, access.is_write.into()),
        ])
    }

    fn stop(&mut self, function: Value, effects: &Effects, instruction: Value) {
        let editor = self.editor;
        match synchronisation(instruction).release {
            Release::Always => self.call_if_active("stop", instruction, &[]),
            Release::IfForeign => {
                self.call_if_active("transfer", instruction, &[instruction.callee()])
            }
            Release::Never | Release::Inside => {}
        }
        let callee = ir::declared_callee(instruction).unwrap_or_default();
        let ends_locals = callee.starts_with("llvm.stackrestore")
            || callee.starts_with("llvm.lifetime.end")
                && instruction.arguments().any(|local| effects.is_shared_local(local));
        let returns = instruction.opcode() == Opcode::LLVMRet
            && !instruction.previous().is_some_and(Value::is_forced_tail_call);
        let frame_end = || {
            editor.before(instruction).call_named(
                "llvm.addressofreturnaddress.p0",
                editor.pointer(),
                &[],
            )
        };
        if ends_locals || returns && effects.has_shared_locals() {
            self.call_if_active("expire", instruction, &[frame_end()]);
        }
        // A library may release when its callback has returned, as `pthread_once` does.
        if returns && may_be_called_back(function) {
            let caller = editor.load(editor.pointer(), frame_end());
            self.call_if_active("transfer", instruction, &[caller]);
        }
    }

    fn call_if_active(&mut self, hook: &str, before: Value, arguments: &[Value]) {
        let editor = self.editor;
        self.call_guarded(hook, before, arguments, |_| {
            differs(editor, runtime_variable(editor, "is_active", true), 0)
        });
    }

    /// `test` builds the condition, from the guard's parameters.
    fn call_guarded(
        &mut self,
        hook: &str,
        before: Value,
        arguments: &[Value],
        test: impl FnOnce(&[Value]) -> Value,
    ) {
        let editor = self.editor;
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let name = format!("__ifrit_guard.{hook}.{}", arguments.len());
        let guard = *self.guards.entry(name).or_insert_with_key(|name| {
            let guard = editor.begin_function(name, editor.signature(editor.void(), &types));
            editor.make_inline_only(guard);
            let parameters: Vec<Value> = guard.parameters().collect();
            editor.return_unless(test(&parameters));
            let fixed = &types[..types.len().min(2)];
            let signature = if hook == "start" {
                editor.variadic_signature(fixed)
            } else {
                editor.signature(editor.void(), fixed)
            };
            let runtime = editor.declare(&format!("__ifrit_{hook}"), signature);
            editor.add_attribute(runtime, "cold", 0);
            editor.add_attribute(runtime, "nounwind", 0);
            editor.call(runtime, &parameters);
            editor.finish_with(None);
            guard
        });
        editor.before(before).call(guard, arguments);
    }
}

fn runtime_variable(editor: &Editor<'_>, name: &str, is_thread_local: bool) -> Value {
    let variable = editor.declare_variable(&format!("__ifrit_{name}"), editor.int(8));
    editor.set_in_executable(variable, is_thread_local);
    variable
}

/// Whether the byte at an address is anything but `value`.
fn differs(editor: &Editor<'_>, address: Value, value: u64) -> Value {
    let byte = editor.load(editor.int(8), address);
    editor.compare(IntPredicate::LLVMIntNE, byte, editor.integer(8, value))
}

fn may_be_called_back(function: Value) -> bool {
    let is_call = |user: Value| user.is_call() && user.arguments().all(|own| own != function);
    !function.is_local() || !function.users().all(is_call)
}
