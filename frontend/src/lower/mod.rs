//! Lowers what `main` can reach to the engine's bytecode.
//!
//! Lowering never removes, merges or moves an access that another thread could see. An instruction
//! that cannot be lowered becomes a trap that names it, so it is an error only if it runs.

mod arithmetic;
mod assembly;
mod body;
mod bounds;
mod calls;
pub mod checks;
mod constants;
mod control;
mod debug;
mod declarations;
mod emit;
mod exits;
mod function;
pub(crate) mod images;
mod intrinsics;
mod locals;
mod machine;
mod memory;
mod outlined;
mod ownership;
mod shape;
mod startup;
mod symbols;
mod unwinding;
mod usage;
mod variadic;

use std::collections::BTreeMap;

use forebode_engine::Program;
use forebode_engine::program::Function;
use forebode_engine::program::late::{Answer, Request};

use crate::annotations::INVARIANT_ATTRIBUTE;
use crate::llvm::{Module, Value, ValueKind};
use crate::{Build, Error, Library};
pub use constants::constant_offset;
use debug::DebugTables;
pub(crate) use debug::tag;
pub(crate) use ownership::is_library_file;
use symbols::{Body, Symbols};
pub use usage::is_promotable;
pub(crate) use usage::returns_twice;

/// Names the construct that we cannot lower.
struct Unsupported(String);

type Lowered<T = ()> = Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>) -> Lowered<T> {
    Err(Unsupported(what.into()))
}

/// The state that all functions of a module share.
struct Lowering {
    module: Module,
    program: Program,
    symbols: Symbols,
    debug: DebugTables,
    member_checks: checks::MemberChecks,
    /// Only for a debugger.
    declarations: Option<declarations::Collector>,
    /// The types that are caught anywhere. One's selector is its place here, counted from 1.
    caught_types: Vec<u64>,
    provides: fn(&str) -> bool,
    /// Only if the module has translated machine code.
    entries: Option<machine::Entries>,
    /// Only for [`unread_assembly`], which wants to know of all and so goes on after each.
    unread_assembly: Option<Vec<Value>>,
}

pub(crate) fn lower(
    module: Module,
    answers: BTreeMap<Request, Answer>,
    library: &Library,
    build: &Build,
) -> Result<Program, Error> {
    let main =
        module.function("main").filter(|main| !main.is_declaration()).ok_or(Error::NoMain)?;
    let mut lowering = Lowering::new(module, library);
    lowering.program.late.answers = answers;
    lowering.member_checks = checks::MemberChecks::of(module);
    lowering.declarations = build.is_for_debugger.then(Default::default);
    lowering.lower_from(main).map_err(|Unsupported(what)| Error::Unsupported(what))?;
    lowering.debug.info.declarations = lowering.finish_declarations();
    Ok(Program { debug: lowering.debug.finish(), ..lowering.program })
}

/// The calls of inline assembly that lowering cannot spell out, and that must so be translated.
pub(crate) fn unread_assembly(module: Module, library: &Library) -> Vec<Value> {
    let is_assembly = |own: Value| {
        own.is_call()
            && own.callee().kind() == ValueKind::LLVMInlineAsmValueKind
            && !own.callee().assembly().0.is_empty()
    };
    let functions =
        Vec::from_iter(module.functions().filter(|own| own.instructions().any(is_assembly)));
    if functions.is_empty() {
        return Vec::new();
    }
    let mut trial =
        Lowering { unread_assembly: Some(Vec::new()), ..Lowering::new(module, library) };
    functions.into_iter().for_each(|function| _ = body::lower(&mut trial, function));
    trial.unread_assembly.unwrap_or_default()
}

impl Lowering {
    fn new(module: Module, library: &Library) -> Lowering {
        Lowering {
            module,
            program: Program::default(),
            symbols: Symbols::default(),
            debug: DebugTables::new(module),
            member_checks: checks::MemberChecks::default(),
            declarations: None,
            caught_types: Vec::new(),
            provides: library.provides,
            entries: None,
            unread_assembly: None,
        }
    }

    fn lower_from(&mut self, main: Value) -> Lowered {
        self.add_engine_frames();
        self.add_entries()?;
        self.program.main = self.function_id(main);
        [self.program.constructors, self.program.destructors] = self.startup_functions("");
        self.add_images()?;
        let invariants =
            self.module.functions().filter(|f| f.has_function_attribute(INVARIANT_ATTRIBUTE));
        self.program.invariants = invariants.map(|f| self.function_id(f)).collect();
        loop {
            if let Some(&body) = self.symbols.bodies.get(self.program.functions.len()) {
                let function: Function = match body {
                    Body::Defined(function) => body::lower(self, function),
                    Body::Forwarding(forward) => self.lower_forwarder(forward),
                };
                self.program.functions.push(function);
            } else if !self.initialise_next_global()? {
                return Ok(());
            }
        }
    }
}
