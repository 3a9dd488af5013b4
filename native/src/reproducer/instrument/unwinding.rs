//! Exceptions. The plan says where each lands, so no personality routine has to decide: C's stops
//! at every landing pad, and the runtime either enters that or unwinds further.

use forebode_frontend::llvm::{Editor, IntPredicate, Opcode, TypeKind, Value};

const PERSONALITY: &str = "__gcc_personality_v0";
const LAND: &str = "__forebode_land";
const EXCEPTION: &str = "__forebode_exception";
const ASYNCHRONOUS_TABLES: u64 = 2;

/// The types that are caught anywhere. One's selector is its place here, counted from 1.
#[derive(Default)]
pub struct Unwinding(Vec<Value>);

pub fn prepare(editor: &Editor<'_>, function: Value) {
    editor.add_attribute(function, "uwtable", ASYNCHRONOUS_TABLES);
    if function.instructions().any(|own| own.opcode() == Opcode::LLVMLandingPad) {
        let personality = editor.declare(PERSONALITY, editor.signature(editor.int(32), &[]));
        editor.set_personality(function, personality);
    }
}

impl Unwinding {
    fn selector(&mut self, editor: &Editor<'_>, clause: Value) -> Value {
        if let TypeKind::Array(..) = clause.ty().kind() {
            return editor.integer(32, u32::MAX.into());
        }
        let index = self.0.iter().position(|&known| known == clause).unwrap_or_else(|| {
            self.0.push(clause);
            self.0.len() - 1
        });
        editor.integer(32, index as u64 + 1)
    }

    /// Replaces a call of `llvm.eh.typeid.for`.
    pub fn number_type(&mut self, editor: &Editor<'_>, call: Value) {
        editor.replace(call, self.selector(editor, call.operand(0)));
        editor.remove(call);
    }

    pub fn land(&mut self, editor: &Editor<'_>, pad: Value) {
        editor.make_cleanup(pad);
        let chosen = editor.after(pad).call_named(LAND, editor.int(32), &[]);
        let mut selector = editor.integer(32, 0);
        for (number, clause) in (1..).zip(pad.operands()) {
            let applies =
                editor.compare(IntPredicate::LLVMIntEQ, chosen, editor.integer(32, number));
            selector = editor.select(applies, self.selector(editor, clause), selector);
        }
        let exception = editor.declare_variable(EXCEPTION, editor.pointer());
        let exception = editor.load(editor.pointer(), exception);
        editor.replace(pad, editor.aggregate(pad.ty(), &[exception, selector]));
    }

    /// Replaces a `resume` with the call that it stands for.
    pub fn resume(editor: &Editor<'_>, resume: Value) -> Value {
        let exception = editor.before(resume).field(resume.operand(0), 0);
        let call = editor.call_named("\x01_Unwind_Resume", editor.void(), &[exception]);
        editor.unreachable();
        editor.remove(resume);
        call
    }
}
