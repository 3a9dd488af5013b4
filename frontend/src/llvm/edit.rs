//! The changes that linking makes to a module, where inkwell has no safe way.

use std::iter::successors;
use std::ptr::null_mut;

use inkwell::attributes::AttributeLoc;
use inkwell::llvm_sys::comdat::LLVMSetComdat;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::error::LLVMConsumeError;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::transforms::pass_builder::*;
use inkwell::llvm_sys::{LLVMLinkage, LLVMVisibility};
use inkwell::module::{Linkage, Module};
use inkwell::types::AsTypeRef;
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue};

use super::Value;

type Next = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

/// Whether it is a definition that other modules can use.
pub(crate) fn is_offered(symbol: GlobalValue<'_>) -> bool {
    use Linkage::*;
    !symbol.is_declaration()
        && !matches!(symbol.get_linkage(), Internal | Private | Appending | AvailableExternally)
}

pub(crate) fn is_thread_local(symbol: GlobalValue<'_>) -> bool {
    let value = Value(symbol.as_value_ref());
    value.kind() == super::ValueKind::LLVMGlobalVariableValueKind && value.is_thread_local()
}

pub(crate) fn offered<'c>(module: &Module<'c>) -> impl Iterator<Item = GlobalValue<'c>> {
    symbols(module).into_iter().filter(|&symbol| is_offered(symbol))
}

/// Functions, variables, aliases and ifuncs.
pub fn symbols<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    let raw = module.as_mut_ptr();
    let lists: [(LLVMValueRef, Next); 4] = unsafe {
        [
            (LLVMGetFirstFunction(raw), LLVMGetNextFunction),
            (LLVMGetFirstGlobal(raw), LLVMGetNextGlobal),
            (LLVMGetFirstGlobalAlias(raw), LLVMGetNextGlobalAlias),
            (LLVMGetFirstGlobalIFunc(raw), LLVMGetNextGlobalIFunc),
        ]
    };
    let list = |(first, next): (LLVMValueRef, Next)| {
        successors(Value::new(first), move |symbol| Value::new(unsafe { next(symbol.0) }))
    };
    lists.into_iter().flat_map(list).map(|symbol| unsafe { GlobalValue::new(symbol.0) }).collect()
}

pub fn symbol_named<'c>(module: &Module<'c>, name: &str) -> Option<GlobalValue<'c>> {
    let getters = [
        LLVMGetNamedFunctionWithLength,
        LLVMGetNamedGlobalWithLength,
        LLVMGetNamedGlobalAlias,
        LLVMGetNamedGlobalIFunc,
    ];
    getters.into_iter().find_map(|get| unsafe {
        let symbol = Value::new(get(module.as_mut_ptr(), name.as_ptr().cast(), name.len()))?;
        Some(GlobalValue::new(symbol.0))
    })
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
    let raw = definition.as_value_ref();
    unsafe {
        LLVMSetVisibility(raw, LLVMVisibility::LLVMDefaultVisibility);
        LLVMSetLinkage(raw, LLVMLinkage::LLVMInternalLinkage);
        // Or it would give way to a group of the same name elsewhere.
        if !LLVMIsAGlobalObject(raw).is_null() {
            LLVMSetComdat(raw, null_mut());
        }
    }
}

/// Gives a definition a further name, which the module may have declared.
pub fn add_alias<'c>(module: &Module<'c>, definition: GlobalValue<'c>, name: &str) {
    let (raw, declared) = (definition.as_value_ref(), symbol_named(module, name));
    unsafe {
        let ty = LLVMGlobalGetValueType(raw);
        let alias = LLVMAddAlias2(module.as_mut_ptr(), ty, 0, raw, c"".as_ptr());
        if let Some(declared) = declared {
            LLVMReplaceAllUsesWith(declared.as_value_ref(), alias);
            declared.set_name("");
        }
        LLVMSetValueName2(alias, name.as_ptr().cast(), name.len());
    }
}

pub fn top_level_assembly(module: &Module<'_>) -> String {
    super::text(|length| unsafe { LLVMGetModuleInlineAsm(module.as_mut_ptr(), length) })
}

/// Adds to each priority in `llvm.global_ctors` and `llvm.global_dtors`.
pub fn shift_priorities(module: &Module<'_>, by: i64) {
    let lists = ["llvm.global_ctors", "llvm.global_dtors"].map(|name| module.get_global(name));
    for list in lists.into_iter().flatten().map(|list| Value(list.as_value_ref())) {
        let Some(old) = list.initializer() else { continue };
        let shifted = |entry: Value| unsafe {
            let mut fields: Vec<_> = (0..).map_while(|i| Some(entry.element(i)?.0)).collect();
            let priority = Value(*fields.first()?);
            fields[0] = LLVMConstInt(priority.ty().0, (priority.as_integer()? + by) as u64, 1);
            Some(LLVMConstNamedStruct(entry.ty().0, fields.as_mut_ptr(), fields.len() as u32))
        };
        let entries = (0..).map_while(|index| old.element(index));
        let Some(mut entries) = entries.map(shifted).collect::<Option<Vec<_>>>() else { continue };
        unsafe {
            let ty = LLVMGetElementType(old.ty().0);
            let new = LLVMConstArray2(ty, entries.as_mut_ptr(), entries.len() as u64);
            LLVMSetInitializer(list.0, new);
        }
    }
}

/// Removes the internal definitions that nothing refers to.
pub fn remove_unreachable(module: &Module<'_>) {
    run_passes(module.as_mut_ptr(), c"globaldce");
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
            // Null removes the metadata.
            unsafe { LLVMSetMetadata(branch.as_value_ref(), loop_promises, null_mut()) };
        }
    }
    if !unoptimised.is_empty() {
        run_passes(module.as_mut_ptr(), c"default<O2>");
    }
}

pub(super) fn run_passes(module: LLVMModuleRef, passes: &std::ffi::CStr) {
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = LLVMRunPasses(module, passes.as_ptr(), null_mut(), options);
        if !error.is_null() {
            LLVMConsumeError(error);
        }
        LLVMDisposePassBuilderOptions(options);
    }
}

/// If the module only declares `from`, makes it refer to `to` instead.
pub fn redirect(module: &Module<'_>, from: &str, to: &str) {
    let Some(declared) = symbol_named(module, from).filter(|s| s.is_declaration()) else { return };
    match symbol_named(module, to) {
        Some(target) => unsafe {
            LLVMReplaceAllUsesWith(declared.as_value_ref(), target.as_value_ref());
            declared.set_name("");
        },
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
            unsafe {
                let replacement = LLVMValueAsMetadata(behaviour.as_value_ref());
                LLVMReplaceMDNodeOperandWith(flag.as_value_ref(), 0, replacement);
            }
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
    unsafe { LLVMReplaceAllUsesWith(defined.as_value_ref(), declared.as_value_ref()) };
}

/// Puts calls of `before` and `after`, which take no arguments, around a call and on its line.
pub fn surround(module: &Module<'_>, call: Value, [before, after]: [&str; 2]) {
    let context = module.get_context();
    let (builder, ty) = (context.create_builder(), context.void_type().fn_type(&[], false));
    for (name, place) in [(after, call.next()), (before, Some(call))] {
        let callee =
            module.get_function(name).unwrap_or_else(|| module.add_function(name, ty, None));
        let (builder, Some(place)) = (builder.as_mut_ptr(), place) else { continue };
        unsafe {
            LLVMPositionBuilderBefore(builder, place.0);
            LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(call.0));
            let (ty, callee) = (ty.as_type_ref(), callee.as_value_ref());
            LLVMBuildCall2(builder, ty, callee, null_mut(), 0, c"".as_ptr());
        }
    }
}
