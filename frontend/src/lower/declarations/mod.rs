//! Collects the [`Declarations`] of a program that is loaded for a debugger.

mod locals;
mod types;

use std::ops::Range;

use forebode_engine::program::declarations::{Declarations, Local, Static, TypeRef};
use forebode_engine::program::{FunctionId, GlobalId, ScopeId, Slot, demangle};

use super::debug::DebugTables;
use super::emit::is_packed;
use super::{Lowering, shape};
use crate::llvm::Value;
pub(super) use locals::Records;
use types::Types;

#[derive(Default)]
pub(super) struct Collector {
    types: Types,
    locals: Vec<Local>,
    results: Vec<(FunctionId, TypeRef)>,
}

impl Lowering {
    /// For the function that is about to be added. `slot_of` gives a value's slot, and whether
    /// that stands for the alloca that the value is.
    pub fn declare_locals(
        &mut self,
        function: Value,
        records: &Records,
        code: Range<u32>,
        slot_of: impl Fn(Value) -> Option<(Slot, bool)>,
    ) {
        let Some(Collector { types, locals, results }) = &mut self.declarations else { return };
        let (module, id) = (self.module, FunctionId(self.program.functions.len() as u32));
        let result = module.subprogram_of(function).and_then(|found| found.result_type());
        results.push((id, types.number(result)));
        // An aggregate has a slot for each field, which is not always how its bytes would lie.
        let slot_of = |value: Value| {
            let (slot, is_promoted) = slot_of(value).filter(|_| !value.is_constant())?;
            let ty = if is_promoted { value.allocated_type() } else { value.ty() };
            is_packed(&shape::fields(module, ty)).then_some((slot, is_promoted))
        };
        for ((variable, inlined_at), homes) in records.homes(code, slot_of) {
            let Some(scope) = variable.local_scope() else { continue };
            locals.push(Local {
                name: variable.variable_name(),
                ty: types.number(variable.variable_type()),
                function: id,
                scope: self.debug.scope_id(scope),
                inlined_at: inlined_at.map(|call| self.debug.location_id(call)),
                parameter: variable.property("arg"),
                homes,
            });
        }
    }

    pub fn finish_declarations(&mut self) -> Option<Declarations> {
        let Collector { mut types, locals, results } = self.declarations.take()?;
        let mut statics = Vec::new();
        for (number, &global) in (0..).zip(&self.symbols.globals) {
            let Some(variable) = self.module.variable_of(global) else { continue };
            let (plain, symbol) = (variable.variable_name(), demangle(&global.name()));
            let scope = variable.local_scope().map(|scope| self.debug.scope_id(scope));
            let is_qualified = scope.is_none() && symbol.ends_with(&format!("::{plain}"));
            statics.push(Static {
                name: if is_qualified { symbol } else { plain },
                ty: types.number(variable.variable_type()),
                global: GlobalId(number),
                file: self.debug.file_id(variable.variable_file()),
                scope,
            });
        }
        statics.retain(|variable| !variable.name.is_empty());
        let outer_scopes = outer_scopes(&mut self.debug);
        Some(Declarations { types: types.finish(), locals, statics, outer_scopes, results })
    }
}

fn outer_scopes(debug: &mut DebugTables) -> Vec<Option<ScopeId>> {
    let mut outer = vec![None; debug.info.scopes.len()];
    let mut pending = debug.known_scopes();
    while let Some((scope, id)) = pending.pop() {
        let Some(around) = scope.outer_scope() else { continue };
        let around_id = debug.scope_id(around);
        outer[id.index()] = Some(around_id);
        if around_id.index() == outer.len() {
            outer.push(None);
            pending.push((around, around_id));
        }
    }
    outer
}
