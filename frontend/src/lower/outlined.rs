//! Clang moves the body of each OpenMP construct into a function of its own. Reports name the
//! function that the user wrote instead, which is the one that hands the outlined one to the runtime.

use std::iter::successors;

use rustc_hash::FxHashMap;

use crate::llvm::{Metadata, Module, Value, ValueKind};

/// Bounds the walk outwards, as damaged debug information can have cycles.
const MAX_NESTING: usize = 256;

/// For the subprogram of each outlined function, the location of its construct.
#[derive(Default)]
pub(super) struct Outlined(FxHashMap<Metadata, Metadata>);

/// No source name has a dot.
fn is_outlined_name(name: &str) -> bool {
    name.contains(".omp") || name.starts_with(".red_") || name.starts_with("__omp_offloading_")
}

fn outlined_subprogram(scope: Metadata) -> Option<Metadata> {
    scope.subprogram().filter(|own| own.subprogram_names().iter().any(|own| is_outlined_name(own)))
}

impl Outlined {
    pub fn of(module: Module) -> Outlined {
        let construct_of = |function: Value| {
            let users = function.users();
            let mut uses = users.filter(|user| user.kind() == ValueKind::LLVMInstructionValueKind);
            Some((module.subprogram_of(function)?, uses.find_map(|own| module.location_of(own))?))
        };
        let functions = module.functions().filter(|function| is_outlined_name(&function.name()));
        Outlined(functions.filter_map(construct_of).collect())
    }

    /// A function that is inlined, as the body of a task always is, may be gone from the module.
    pub fn note_inlined(&mut self, scope: Metadata, inlined_at: Metadata) {
        if let Some(subprogram) = outlined_subprogram(scope) {
            self.0.entry(subprogram).or_insert(inlined_at);
        }
    }

    /// As [`Metadata::function_name`], but of the user's function.
    pub fn function_name(&self, scope: Metadata) -> String {
        let outwards = |&(scope, inlined_at): &(Metadata, Option<Metadata>)| {
            let subprogram = outlined_subprogram(scope)?;
            let (_, _, scope, inlined_at) =
                inlined_at.or_else(|| self.0.get(&subprogram).copied())?.position();
            Some((scope, inlined_at))
        };
        let start = (!self.0.is_empty()).then_some((scope, None));
        let outermost = successors(start, outwards).take(MAX_NESTING).last();
        outermost.map_or(scope, |(scope, _)| scope).function_name()
    }
}
