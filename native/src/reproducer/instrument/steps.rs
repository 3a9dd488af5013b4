//! Counts steps as `docs/formats.md` defines them, and marks the other places where a thread may
//! have to wait.

use forebode_engine::ViolationKind;
use forebode_frontend::llvm::{Editor, Opcode, Value};
use rustc_hash::FxHashSet;

use super::bounds::Holders;
use super::calls::Library;
use super::unwinding::Unwinding;
use super::{checks, locals, symbols};
use crate::ir;
use crate::library::TIME_STAMP;
use crate::reproducer::plan::Plan;

const STEP: &str = "__forebode_step";
const FRAME_ENDS: &str = "__forebode_frame_ends";
const MAY_TRAP: &str = "__forebode_may_trap";
const ACCESS: &str = "__forebode_access";
const MAIN_RETURNS: &str = "__forebode_main_returns";

/// Instruments one function.
pub struct Hooks<'a, 'h> {
    editor: &'a Editor<'a>,
    function: Value,
    slots: FxHashSet<Value>,
    has_objects: bool,
    plan: &'a Plan,
    holders: &'h mut Holders<'a>,
}

impl<'a, 'h> Hooks<'a, 'h> {
    pub fn of(
        editor: &'a Editor<'a>,
        function: Value,
        plan: &'a Plan,
        holders: &'h mut Holders<'a>,
    ) -> Self {
        let slots: FxHashSet<Value> = locals::in_slots(function).collect();
        let is_object = |own: Value| own.opcode() == Opcode::LLVMAlloca && !slots.contains(&own);
        let has_objects =
            function.value_type().is_variadic() || function.instructions().any(is_object);
        holders.enter(function);
        Hooks { editor, function, slots, has_objects, plan, holders }
    }

    fn check(&mut self, instruction: Value) {
        checks::add(self.editor, instruction, self.plan);
        self.holders.add(instruction);
    }

    fn hook(&self, name: &str, before: Value) {
        self.editor.before(before).call_named(name, self.editor.void(), &[]);
    }

    pub fn add(&mut self, instruction: Value, library: &mut Library, unwinding: &mut Unwinding) {
        use Opcode::*;
        match instruction.opcode() {
            LLVMAlloca => locals::fill(
                self.editor,
                instruction,
                self.plan.fresh_byte,
                self.slots.contains(&instruction),
            ),
            LLVMGetElementPtr => self.check(instruction),
            LLVMFence => self.hook(STEP, instruction),
            LLVMLandingPad => unwinding.land(self.editor, instruction),
            LLVMResume => {
                self.hook(STEP, instruction);
                library.divert(self.editor, Unwinding::resume(self.editor, instruction));
            }
            LLVMRet => self.leave(instruction),
            LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem => self.hook(MAY_TRAP, instruction),
            // An optimiser can leave a loop with no step in it.
            LLVMBr | LLVMSwitch if self.plan.failure == Some(ViolationKind::EndlessLoop) => {
                self.hook(MAY_TRAP, instruction)
            }
            LLVMUnreachable => {
                self.hook(MAY_TRAP, instruction);
                self.editor.call_named("llvm.trap", self.editor.void(), &[]);
            }
            _ if instruction.is_call() => self.call(instruction, library, unwinding),
            _ if let Some(operand) = ir::address_operand(instruction) => {
                self.access(instruction, operand)
            }
            _ => {}
        }
    }

    fn access(&mut self, instruction: Value, operand: u32) {
        let (editor, address) = (self.editor, instruction.operand(operand));
        self.check(instruction);
        self.hook(STEP, instruction);
        if self.slots.contains(&address) {
            return;
        }
        // Even a load whose value is not used must fail.
        editor.make_volatile(instruction);
        if self.plan.has_deviations && address.ty() == editor.pointer() {
            let diverted = editor.call_named(ACCESS, editor.pointer(), &[address]);
            editor.set_operand(instruction, operand, diverted);
        }
    }

    fn leave(&self, instruction: Value) {
        let editor = self.editor;
        if instruction.previous().is_some_and(Value::is_forced_tail_call) {
            return;
        }
        if self.function.name() == "main" {
            editor.before(instruction);
            let status = instruction.operands().next().unwrap_or(editor.integer(32, 0));
            editor.call_named(MAIN_RETURNS, editor.void(), &[editor.resize(status, 64)]);
        } else if self.has_objects {
            self.hook(FRAME_ENDS, instruction);
        }
    }

    fn call(&mut self, call: Value, library: &mut Library, unwinding: &mut Unwinding) {
        let callee = ir::declared_callee(call);
        if let Some(name) = callee.as_deref().and_then(|name| name.strip_prefix("llvm.")) {
            return self.intrinsic(call, name, library, unwinding);
        }
        // Or a call whose result is not used could vanish, with the steps inside it.
        self.editor.remove_attribute(call, "memory");
        self.copy_arguments(call, library);
        // The interpreter needs no forwarder for a variadic function.
        if !(call.is_forced_tail_call() && self.function.name().starts_with(symbols::FORWARDER)) {
            self.hook(STEP, call);
        }
        self.check(call);
        if callee.is_some() {
            library.divert(self.editor, call);
        }
    }

    /// The copy of a `byval` argument is a step of its own, so it cannot be left to the call.
    fn copy_arguments(&self, call: Value, library: &mut Library) {
        let editor = self.editor;
        for (index, argument) in (0..).zip(call.arguments()) {
            let Some((ty, align)) = call.by_value_argument(index) else { continue };
            let Some(first) = self.function.instructions().next() else { continue };
            let copy = editor.before(first).alloca(ty, align);
            self.hook(STEP, call);
            let size = editor.integer(64, editor.module.stride(ty));
            library.call_memory_function(editor, "memcpy", [copy, argument, size]);
            editor.set_operand(call, index, copy);
        }
    }

    fn scope_marker(&self, marker: Value, name: &str) {
        let is_end = name.starts_with("lifetime.end");
        if is_end {
            self.hook(STEP, marker);
        }
        if self.plan.checks_scopes {
            checks::mark_scope(self.editor, marker, is_end);
        }
        self.editor.remove(marker);
    }

    fn intrinsic(
        &mut self,
        call: Value,
        name: &str,
        library: &mut Library,
        unwinding: &mut Unwinding,
    ) {
        let editor = self.editor;
        let family = name.split('.').next().unwrap_or_default();
        match family {
            "dbg" => return,
            "lifetime" if editor.module.has_scope_steps() => return self.scope_marker(call, name),
            // In older traces, a local lives as long as its frame.
            "lifetime" => return editor.remove(call),
            _ => self.hook(STEP, call),
        }
        match family {
            "memcpy" | "memmove" | "memset" => {
                self.check(call);
                library.call_memory_function(editor, family, [0, 1, 2].map(|at| call.operand(at)));
                editor.remove(call);
            }
            "stackrestore" => self.hook(FRAME_ENDS, call),
            _ if name.starts_with("eh.typeid.for") => unwinding.number_type(editor, call),
            _ if matches!(name, "readcyclecounter" | "x86.rdtsc") => {
                editor.set_callee(call, editor.declare(TIME_STAMP, call.call_type()));
                library.divert(editor, call);
            }
            _ => {}
        }
    }
}
