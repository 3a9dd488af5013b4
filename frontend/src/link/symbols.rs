//! What system linkers do with symbols, and LLVM's linker does not.

use std::collections::BTreeSet;

use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;

use crate::llvm::edit::{self, is_offered, offered};

pub(super) fn name_of(symbol: GlobalValue<'_>) -> String {
    symbol.get_name().to_string_lossy().into_owned()
}

pub(super) fn definitions(module: &Module<'_>) -> Vec<String> {
    offered(module).map(name_of).collect()
}

pub(super) fn defines(module: &Module<'_>, name: &str) -> bool {
    edit::symbol_named(module, name).is_some_and(is_offered)
}

/// Whether an archive's member that defines this must be linked. A weak reference needs none.
pub(super) fn needs(module: &Module<'_>, name: &str) -> bool {
    match edit::symbol_named(module, name).map(|symbol| (symbol, symbol.get_linkage())) {
        Some((_, Linkage::AvailableExternally)) => true,
        Some((symbol, linkage)) => symbol.is_declaration() && linkage == Linkage::External,
        None => name == "main",
    }
}

/// Makes those definitions of `later` give way whose linkage, and that of their namesake in
/// `earlier`, both `clash`.
pub(super) fn prefer_earlier(earlier: &Module<'_>, later: &Module<'_>, clash: fn(Linkage) -> bool) {
    let clashes = |symbol: &GlobalValue<'_>| is_offered(*symbol) && clash(symbol.get_linkage());
    for symbol in edit::symbols(later).into_iter().filter(clashes) {
        if edit::symbol_named(earlier, &name_of(symbol)).filter(clashes).is_some() {
            symbol.set_linkage(Linkage::LinkOnceAny);
        }
    }
}

pub(super) fn hide_all_but(module: &Module<'_>, exports: &BTreeSet<String>) {
    offered(module).filter(|&s| !exports.contains(&name_of(s))).for_each(edit::make_internal);
}

/// Redirects calls as `--wrap` did, for each `__wrap_` function that the units of one executable
/// or shared library define.
pub(super) fn redirect_to_wrappers(units: &[Module<'_>]) {
    let names = units.iter().flat_map(definitions);
    for name in names.filter_map(|name| Some(name.strip_prefix("__wrap_")?.to_owned())) {
        for unit in units {
            edit::redirect(unit, &name, &format!("__wrap_{name}"));
            edit::redirect(unit, &format!("__real_{name}"), &name);
        }
    }
}
