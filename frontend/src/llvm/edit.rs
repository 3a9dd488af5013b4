//! The changes that linking makes to a module, where inkwell has no safe way.

use std::iter::successors;

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::{LLVMLinkage, LLVMVisibility};
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, GlobalValue};

use super::Value;
use super::api::{self, Builder, is};

/// Whether it is a definition that other modules can use.
pub(crate) fn is_offered(symbol: GlobalValue<'_>) -> bool {
    use Linkage::*;
    !symbol.is_declaration()
        && !matches!(symbol.get_linkage(), Internal | Private | Appending | AvailableExternally)
}

pub(crate) fn is_thread_local(symbol: GlobalValue<'_>) -> bool {
    let value = Value::of(symbol);
    is::variable(value) && value.is_thread_local()
}

pub(crate) fn offered<'c>(module: &Module<'c>) -> impl Iterator<Item = GlobalValue<'c>> {
    symbols(module).into_iter().filter(|&symbol| is_offered(symbol))
}

/// Functions, variables, aliases and ifuncs.
pub fn symbols<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    let all = symbols_of(api::Module::of(module));
    all.map(|symbol| api::as_global(module, symbol)).collect()
}

pub(super) fn symbols_of(module: api::Module) -> impl Iterator<Item = Value> {
    let list = |first, next: fn(Value) -> Option<Value>| successors(first, move |&last| next(last));
    list(api::LLVMGetFirstFunction(module), api::LLVMGetNextFunction)
        .chain(list(api::LLVMGetFirstGlobal(module), api::LLVMGetNextGlobal))
        .chain(list(api::LLVMGetFirstGlobalAlias(module), api::LLVMGetNextGlobalAlias))
        .chain(list(api::LLVMGetFirstGlobalIFunc(module), api::LLVMGetNextGlobalIFunc))
}

pub fn symbol_named<'c>(module: &Module<'c>, name: &str) -> Option<GlobalValue<'c>> {
    let getters = [
        api::LLVMGetNamedFunctionWithLength,
        api::LLVMGetNamedGlobalWithLength,
        api::LLVMGetNamedGlobalAlias,
        api::LLVMGetNamedGlobalIFunc,
    ];
    let symbol = getters.into_iter().find_map(|get| get(api::Module::of(module), name))?;
    Some(api::as_global(module, symbol))
}

/// Notes on each function and variable that it is part of the executable or library at `path`.
pub(crate) fn mark_image(module: &Module<'_>, path: &str) {
    let context = module.get_context();
    let node = context.metadata_node(&[context.metadata_string(path).into()]);
    let kind = context.get_kind_id(super::metadata::IMAGE_KIND);
    let functions = module.get_functions().map(|function| function.as_global_value());
    for symbol in functions.chain(module.get_globals()).filter(|symbol| !symbol.is_declaration()) {
        symbol.set_metadata(node, kind);
    }
}

pub fn make_internal(definition: GlobalValue<'_>) {
    hide(Value::of(definition));
}

pub(super) fn hide(definition: Value) {
    api::LLVMSetVisibility(definition, LLVMVisibility::LLVMDefaultVisibility);
    link_alone_as(definition, LLVMLinkage::LLVMInternalLinkage);
}

/// Also takes the definition out of its group, or it would give way to one of that name elsewhere.
pub(super) fn link_alone_as(definition: Value, linkage: LLVMLinkage) {
    api::LLVMSetLinkage(definition, linkage);
    if is::object(definition) {
        api::LLVMSetComdat(definition);
    }
}

/// Gives a definition a further name, which the module may have declared.
pub fn add_alias<'c>(module: &Module<'c>, definition: GlobalValue<'c>, name: &str) {
    let (definition, declared) = (Value::of(definition), symbol_named(module, name));
    let alias = api::LLVMAddAlias2(api::Module::of(module), definition.value_type(), definition);
    if let Some(declared) = declared {
        supersede(declared, alias);
    }
    api::LLVMSetValueName2(alias, name);
}

/// Gives the uses of a declaration to `target`, and frees its name.
fn supersede(declared: GlobalValue<'_>, target: Value) {
    api::LLVMReplaceAllUsesWith(Value::of(declared), target);
    declared.set_name("");
}

pub fn top_level_assembly(module: &Module<'_>) -> String {
    api::LLVMGetModuleInlineAsm(api::Module::of(module))
}

/// Adds to each priority in `llvm.global_ctors` and `llvm.global_dtors`.
pub fn shift_priorities(module: &Module<'_>, by: i64) {
    let elements = |whole: Value| (0..).map_while(move |index| whole.element(index));
    let shifted = |entry: Value| {
        let mut fields = Vec::from_iter(elements(entry));
        let priority = fields.first_mut()?;
        *priority = api::LLVMConstInt(priority.ty(), (priority.as_integer()? + by) as u64, true);
        Some(api::LLVMConstNamedStruct(entry.ty(), &fields))
    };
    let lists = ["llvm.global_ctors", "llvm.global_dtors"].map(|name| module.get_global(name));
    for list in lists.into_iter().flatten().map(Value::of) {
        let Some(old) = list.initializer() else { continue };
        let Some(entries) = elements(old).map(shifted).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let new = api::LLVMConstArray2(api::LLVMGetElementType(old.ty()), &entries);
        api::LLVMSetInitializer(list, new);
    }
}

/// Removes the internal definitions that nothing refers to.
pub fn remove_unreachable(module: &Module<'_>) {
    api::run_passes(api::Module::of(module), c"globaldce");
}

/// If some functions were compiled at `-O0`, does to the module what `-O2 -fno-finite-loops` does.
pub(crate) fn optimise(module: &Module<'_>) {
    let [optnone, noinline, progress] =
        ["optnone", "noinline", "mustprogress"].map(super::attribute_kind);
    let loop_promises = module.get_context().get_kind_id("llvm.loop");
    let is_unoptimised =
        |own: &FunctionValue<'_>| own.get_enum_attribute(AttributeLoc::Function, optnone).is_some();
    let unoptimised = Vec::from_iter(module.get_functions().filter(is_unoptimised));
    for function in &unoptimised {
        function.remove_enum_attribute(AttributeLoc::Function, optnone);
        function.remove_enum_attribute(AttributeLoc::Function, noinline);
        function.remove_enum_attribute(AttributeLoc::Function, progress);
        for branch in function.get_basic_block_iter().filter_map(|block| block.get_terminator()) {
            api::LLVMSetMetadata(Value::of(branch), loop_promises);
        }
    }
    if !unoptimised.is_empty() {
        api::run_passes(api::Module::of(module), c"default<O2>");
    }
}

/// If the module only declares `from`, makes it refer to `to` instead.
pub fn redirect(module: &Module<'_>, from: &str, to: &str) {
    let Some(declared) = symbol_named(module, from).filter(|s| s.is_declaration()) else { return };
    match symbol_named(module, to) {
        Some(target) => supersede(declared, Value::of(target)),
        None => declared.set_name(to),
    }
}

/// Lets modules be linked that disagree on these flags.
pub fn relax_flags(module: &Module<'_>, names: &[&str]) {
    const TAKE_THE_GREATER: u64 = 7;
    let behaviour = module.get_context().i32_type().const_int(TAKE_THE_GREATER, false);
    for flag in module.get_global_metadata("llvm.module.flags") {
        let operands = flag.get_node_values().unwrap_or_default();
        let name = operands.get(1).filter(|name| name.is_metadata_value());
        let name = name.map(|name| name.into_metadata_value());
        let text = name.as_ref().and_then(|name| name.get_string_value());
        if text.is_some_and(|text| names.iter().any(|name| name.as_bytes() == text)) {
            let replacement = api::LLVMValueAsMetadata(Value::of(behaviour));
            api::LLVMReplaceMDNodeOperandWith(Value::of(flag), 0, replacement);
        }
    }
}

/// Leaves only a declaration of the function.
pub fn drop_body(module: &Module<'_>, name: &str) {
    let Some(defined) = module.get_function(name).filter(|f| f.count_basic_blocks() > 0) else {
        return;
    };
    defined.as_global_value().set_name("");
    let declared = module.add_function(name, defined.get_type(), None);
    api::LLVMReplaceAllUsesWith(Value::of(defined), Value::of(declared));
}

/// Puts calls of `before` and `after`, which take no arguments, around a call and on its line.
pub fn surround(module: &Module<'_>, call: Value, [before, after]: [&str; 2]) {
    let context = api::LLVMGetModuleContext(api::Module::of(module));
    let builder = Builder::new(context);
    let ty = module.get_context().void_type().fn_type(&[], false);
    let signature = api::LLVMFunctionType(api::LLVMVoidTypeInContext(context), &[], false);
    for (name, place) in [(after, call.next()), (before, Some(call))] {
        let callee =
            module.get_function(name).unwrap_or_else(|| module.add_function(name, ty, None));
        let Some(place) = place else { continue };
        api::LLVMPositionBuilderBefore(&builder, place);
        api::LLVMSetCurrentDebugLocation2(&builder, api::LLVMInstructionGetDebugLoc(call));
        api::LLVMBuildCall2(&builder, signature, Value::of(callee), &[]);
    }
}
