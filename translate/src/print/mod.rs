//! Prints the module.

mod abi;
mod bridges;
mod calls;
mod data;
mod debug;
mod imports;
mod routine;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::Signature;
use crate::block::Block;
use crate::ir::{Value, global, listed};
use crate::lift::Body;
use crate::linker::Linker;
use crate::liveness::Liveness;
use crate::names::{CHECK_INDEX, FIND_ENTRY, FOREIGN, LIBRARY, MACHINE, PERSONALITY};
use imports::Manner;

const TARGET: &str = "\
target datalayout = \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128\"
target triple = \"x86_64-pc-linux-gnu\"
";

/// The places where control can pass between bitcode and machine code.
#[derive(Default)]
pub struct Crossings {
    /// Of each call in the bitcode that can reach machine code: the function that it names, unless
    /// it goes through a pointer, and its signature, unless that cannot be passed.
    pub calls: BTreeSet<(Option<String>, Option<Signature>)>,
    /// Of the functions whose addresses the bitcode takes.
    pub callbacks: BTreeSet<Signature>,
}

struct Printer<'a, 'h> {
    linker: &'a Linker<'h>,
    liveness: &'a Liveness<'a>,
    /// How each import is called.
    manners: &'a [Manner],
    text: String,
    /// The entries that are needed for the host's functions.
    callbacks: BTreeSet<Signature>,
    debug: debug::Tables<'a>,
}

pub(crate) fn module(linker: &Linker<'_>, bodies: Vec<Body>, crossings: &Crossings) -> String {
    let manners = Vec::from_iter(linker.imports().iter().map(|own| Manner::of(linker, &own.name)));
    let effects = Vec::from_iter(manners.iter().map(Manner::effect));
    let is_exposed = |id: usize| linker.reached().routines[id].is_exposed;
    let liveness = Liveness::of(&bodies, is_exposed, &effects);
    let in_use = linker.reached().images.clone();
    let lines =
        BTreeMap::from_iter(in_use.iter().filter_map(|&id| Some((id, linker.images[id].lines()?))));
    let mut printer = Printer {
        linker,
        liveness: &liveness,
        manners: &manners,
        text: TARGET.to_owned(),
        callbacks: crossings.callbacks.clone(),
        debug: debug::Tables::new(linker, lines),
    };
    bodies.into_iter().enumerate().for_each(|(id, body)| printer.routine(id, body));
    printer.entries();
    let exported = BTreeSet::from_iter(linker.reached().exports.iter().map(|own| own.0.clone()));
    for (callee, signature) in &crossings.calls {
        if callee.as_ref().is_none_or(|name| exported.contains(name)) {
            printer.adapter(callee.as_deref(), signature.as_ref());
        }
    }
    in_use.iter().for_each(|&id| printer.data(id));
    printer.startup_lists(&in_use);
    printer.table_of_locks();
    printer.exports();
    printer.imports();
    printer.callback_entries();
    let Printer { mut text, debug, .. } = printer;
    _ = writeln!(text, "declare ptr {}(i64, ptr)", global(FIND_ENTRY));
    _ = writeln!(text, "declare void {}(i64, i64)", global(CHECK_INDEX));
    _ = writeln!(text, "declare i32 {}(...)", global(PERSONALITY));
    _ = writeln!(text, "attributes #0 = {{ \"{MACHINE}\" }}");
    _ = writeln!(text, "attributes #1 = {{ \"{MACHINE}\" \"{LIBRARY}\" }}");
    _ = writeln!(text, "attributes #2 = {{ \"{MACHINE}\" \"{FOREIGN}\" }}");
    text + &debug.finish()
}

impl Printer<'_, '_> {
    fn line(&mut self, text: std::fmt::Arguments<'_>) {
        _ = writeln!(self.text, "{text}");
    }

    /// Defines a function that only passes a call on. `head` is what comes before its name.
    fn bridge(&mut self, head: &str, name: &str, parameters: &[Value], body: &Block) {
        let (name, parameters, body) = (global(name), listed(parameters), body.take_text());
        self.line(format_args!("define {head} {name}({parameters}) #1 {{\n{body}}}"));
    }
}
