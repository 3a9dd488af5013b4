//! What a program needs that neither its inputs nor the model have.

use std::collections::BTreeMap;
use std::ops::Range;

use forebode_engine::Program;
use forebode_engine::memory::layout::{external_address, function_address};
use forebode_engine::program::{
    Callee, ExternalId, FunctionId, Op, Site, Slot, Storage, Trap, demangle,
};
use forebode_posix_model::is_supported;

/// Where something is lacking from. Listed in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// One that has no bitcode.
    Library(String),
    /// Part of the C or C++ runtime.
    Runtime(String),
    Unknown,
    /// Inline assembly, intrinsics and other instructions.
    Code,
}

pub struct Lack {
    pub what: String,
    /// `None` if only initial values refer to it.
    pub user: Option<Site>,
}

/// Only what `main` can reach counts.
pub fn lacking(program: &Program) -> BTreeMap<Origin, Vec<Lack>> {
    let symbols: BTreeMap<&str, Lack> = functions(program).chain(variables(program)).collect();
    let runtime = forebode_frontend::runtime_libraries(symbols.keys().copied());
    let mut groups: BTreeMap<Origin, Vec<Lack>> = BTreeMap::new();
    for (symbol, lack) in symbols {
        let origin = match (program.libraries.get(symbol), runtime.get(symbol)) {
            (Some(library), _) => Origin::Library(library.clone()),
            (_, Some(library)) => Origin::Runtime(library.clone()),
            _ => Origin::Unknown,
        };
        groups.entry(origin).or_default().push(lack);
    }
    let mut traps = BTreeMap::new();
    for site in (0..program.code.len() as u32).map(Site) {
        if let Op::Trap(trap) = program.op(site)
            && let Trap::Unsupported(what) = &**trap
            && !what.starts_with(forebode_frontend::GUARD)
        {
            traps.entry(what.clone()).or_insert(site);
        }
    }
    for (what, site) in traps {
        groups.entry(Origin::Code).or_default().push(Lack { what, user: Some(site) });
    }
    groups
}

fn functions(program: &Program) -> impl Iterator<Item = (&str, Lack)> {
    let mut calls: Vec<Vec<Site>> = vec![Vec::new(); program.externals.len()];
    for site in (0..program.code.len() as u32).map(Site) {
        if let Op::Call(call) = program.op(site)
            && let Callee::External(id) = call.callee
        {
            calls[id.index()].push(site);
        }
    }
    let externals = (0..).map(ExternalId).zip(&program.externals).zip(calls);
    externals.filter(|((_, name), _)| !is_supported(name)).map(|((id, name), calls)| {
        // An external whose address is taken may have a stand-in of the same name.
        let caller = calls.into_iter().find(|&site| program.function_at(site).name != *name);
        let user = caller.or_else(|| {
            let stand_in = program.functions.iter().position(|function| function.name == *name);
            let address = stand_in
                .map_or(external_address(id), |index| function_address(FunctionId(index as u32)));
            user_of(program, address..address + 1)
        });
        (name.as_str(), Lack { what: format!("the function `{}`", demangle(name)), user })
    })
}

fn variables(program: &Program) -> impl Iterator<Item = (&str, Lack)> {
    let imported = program.globals.iter().filter(|global| global.storage == Storage::Imported);
    imported.filter(|global| !is_supported(&global.name)).map(|global| {
        let user = user_of(program, global.address..global.address + global.size.max(1));
        let what = format!("the variable `{}`", demangle(&global.name));
        (global.name.as_str(), Lack { what, user })
    })
}

/// The first instruction that has one of these addresses as a constant.
fn user_of(program: &Program, addresses: Range<u64>) -> Option<Site> {
    program.functions.iter().find_map(|function| {
        let index = function.preset.iter().position(|word| addresses.contains(word))?;
        let constant = Slot(function.slots - (function.preset.len() - index) as u32);
        function.code.clone().map(Site).find(|&site| {
            let mut is_used = false;
            program.op(site).for_each_use(|slot| is_used |= slot == constant);
            is_used
        })
    })
}
