//! A race's code and memory as a native build has them. Suppression files that were written for
//! ThreadSanitizer name these, and not the tidy stacks that people read.

use std::path::Path;

use forebode_engine::Program;
use forebode_engine::memory::Origin;
use forebode_engine::program::{Callee, Op, Site, SourceFile};
use serde::{Deserialize, Serialize};

use crate::Side;

/// Where a native build has the functions that our C++ runtime stands in for.
const CXX_RUNTIME: &str = "/lib/x86_64-linux-gnu/libstdc++.so.6";

/// A function on a stack, or a global. Paths below the working directory are relative to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// Mangled.
    pub name: String,
    /// The source file, if the debug information has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The executable or shared library, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
}

impl Symbol {
    /// Innermost first, with inlined functions and those of the standard library.
    pub fn stack_of(program: &Program, side: &Side) -> Vec<Symbol> {
        let here = std::env::current_dir().unwrap_or_default();
        let is_of_runtime = |site: &Site| program.function_at(*site).is_of_runtime;
        let top = side.whole_stack.first().filter(|site| !is_of_runtime(site));
        let mut stack = Vec::from_iter(top.and_then(|&site| external_at(program, site)));
        // How our runtime is divided into functions is its own affair.
        for sites in side.whole_stack.chunk_by(|a, b| is_of_runtime(a) && is_of_runtime(b)) {
            stack.extend(frames_at(program, sites[sites.len() - 1], &here));
        }
        stack
    }

    /// The global that the access is to, if it is to one.
    pub fn global_of(program: &Program, side: &Side) -> Option<Symbol> {
        let Origin::Global(id) = side.object?.origin else { return None };
        let global = &program.globals[id.index()];
        let here = std::env::current_dir().unwrap_or_default();
        let module = global.module.as_ref().map(|path| relative(Path::new(path), &here));
        Some(Symbol { name: global.symbol.clone(), file: None, module })
    }
}

fn external_at(program: &Program, site: Site) -> Option<Symbol> {
    let Op::Call(call) = program.op(site) else { return None };
    let Callee::External(id) = call.callee else { return None };
    Some(Symbol { name: program.externals[id.index()].clone(), ..Symbol::default() })
}

fn frames_at(program: &Program, site: Site, here: &Path) -> Vec<Symbol> {
    let (debug, function) = (&program.debug, program.function_at(site));
    // The sanitizer has its own `operator new` and `operator delete`.
    let is_cxx = ["_ZN", "_ZS"].iter().any(|start| function.name.starts_with(start));
    let module = match function.is_of_runtime {
        true => is_cxx.then(|| CXX_RUNTIME.to_owned()),
        false => function.module.as_ref().map(|path| relative(Path::new(path), here)),
    };
    let frame = |location| {
        let SourceFile { path, directory, .. } = debug.file_of(location);
        Symbol {
            name: debug.scopes[location.scope.index()].function.clone(),
            file: Some(relative(&Path::new(directory).join(path), here)),
            module: module.clone(),
        }
    };
    let frames: Vec<Symbol> = debug.chain(debug.location_of[site.index()]).map(frame).collect();
    match frames.is_empty() {
        true => vec![Symbol { name: function.name.clone(), file: None, module }],
        false => frames,
    }
}

/// So that a report is the same in whichever folder its project lies.
fn relative(path: &Path, here: &Path) -> String {
    let path = path.strip_prefix(here).or(path.strip_prefix(".")).unwrap_or(path);
    path.to_string_lossy().into_owned()
}
