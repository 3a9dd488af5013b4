//! Has the machine code that the program needs translated, and links the result.
//!
//! That takes two steps, since the guest library comes between them: it is linked for what the
//! machine code imports, and its functions' types then decide how they are called.

mod host;
mod prototypes;

use std::path::PathBuf;

use forebode_translate::{Crossings, Role, Translator, names};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;

use super::archives::Members;
use super::symbols;
use crate::compiler::Unit;
use crate::input::{Inputs, MachineCode};
use crate::llvm::{self, Value, ValueKind, edit};
use crate::signatures;
use crate::{Error, Library, expectations};
pub(super) use host::Bitcode;

/// The machine code that a program may need: that of its inputs, and what linking adds.
pub(super) struct Needs {
    pub code: MachineCode,
    /// The libraries that it opens as it runs, each with the prefix of its names.
    pub opened: Vec<(PathBuf, String)>,
    has_assembly: bool,
}

impl Needs {
    pub fn of(inputs: &Inputs) -> Needs {
        Needs { code: inputs.machine.clone(), opened: Vec::new(), has_assembly: false }
    }

    /// An object that was made of the bitcode's own assembly.
    pub fn add_assembly(&mut self, object: &[u8]) {
        self.code.add("assembly".as_ref(), Role::Member, Some(object));
        self.has_assembly = true;
    }

    /// Whether any of it is part of the program. If not, loading pays nothing for it.
    pub fn are_real(&self, module: &Module<'_>, inputs: &Inputs, library: &Library) -> bool {
        let is_certain = inputs.runs_machine_code || self.has_assembly || !self.opened.is_empty();
        is_certain
            || inputs.natives.has_any(lacking(module, inputs, library).iter().map(String::as_str))
    }
}

/// The symbols that the bitcode lacks, and that the model does not stand for.
fn lacking(module: &Module<'_>, inputs: &Inputs, library: &Library) -> Vec<String> {
    let undefined = edit::symbols(module).into_iter().filter(|symbol| symbol.is_declaration());
    let mut names = Vec::from_iter(undefined.map(symbols::name_of));
    names.extend((!symbols::defines(module, "main")).then(|| "main".to_owned()));
    // An executable may have its own copy of the C++ runtime.
    let is_of_runtime = |name: &str| {
        inputs.natives.is_in_executable(name) && crate::library::belongs_to_runtime(name)
    };
    names.retain(|name| {
        !(name.starts_with("llvm.") || (library.provides)(name) || host::is_replaced(name))
            && (!is_of_runtime(name) || inputs.machine.has(Role::Executable))
    });
    names
}

/// Translates what the module lacks, and links the `members` that the translation lacks in turn.
pub(super) fn translate<'h>(
    host: &'h Bitcode<'_, '_>,
    inputs: &Inputs,
    needs: &Needs,
    members: &mut Members<'_>,
) -> Result<Option<Translator<'h>>, Error> {
    let (context, module) = (host.context, host.module);
    if inputs.machine.has(Role::Executable) {
        // Its functions come before those of the libraries that have bitcode.
        let offered = Vec::from_iter(edit::offered(module).map(symbols::name_of));
        let interposed = offered.iter().filter(|name| inputs.natives.is_in_executable(name));
        interposed.for_each(|name| edit::drop_body(module, name));
    }
    let mut translator = Translator::new(needs.code.images()?, host);
    needs.opened.iter().for_each(|(path, prefix)| translator.open(&path.to_string_lossy(), prefix));
    let is_passed_on = |own: &Value| {
        is_variadic_of_model(*own) && is_taken(*own) && (host.library.provides)(&own.name())
    };
    llvm::Module::new(module)
        .functions()
        .filter(is_passed_on)
        .for_each(|own| translator.expect_callback(&own.name()));
    loop {
        lacking(module, inputs, host.library).iter().for_each(|name| _ = translator.require(name));
        host.declare(&translator);
        let unlinked = members.count();
        members.link_needed(context, module)?;
        if members.count() == unlinked {
            return Ok((!translator.is_empty()).then_some(translator));
        }
    }
}

pub(super) fn link(host: &Bitcode<'_, '_>, translator: Translator<'_>) -> Result<(), Error> {
    let (context, module, view) = (host.context, host.module, llvm::Module::new(host.module));
    let text = translator.finish(&crossings(view));
    let unit = Unit { path: "<translated machine code>".into(), contents: Vec::new() };
    let broken = |cause: String| Error::Link { path: unit.path.clone(), cause };
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "machine code");
    drop(text);
    let addition = context.create_module_from_ir(buffer).map_err(|own| broken(own.to_string()))?;
    llvm::machine::promote_registers(&addition);
    addition.verify().map_err(|cause| broken(cause.to_string()))?;
    expectations::add_hooks(&llvm::Editor::new(&addition));
    crate::modules::add(context, module, &unit, addition)?;

    let view = llvm::Module::new(module);
    let callbacks = view.functions().filter(|&function| can_be_called_back(function));
    let pairs = callbacks.filter_map(|function| {
        let entry = view.function(&names::callback(&signatures::of_function(view, function)?))?;
        Some([function, entry])
    });
    view.add_list(names::CALLBACKS, Vec::from_iter(pairs).as_flattened());
    Ok(())
}

/// A variadic function of the model has no address that an entry could follow.
fn can_be_called_back(function: Value) -> bool {
    !is_variadic_of_model(function)
        && !function.has_function_attribute(names::MACHINE)
        && is_taken(function)
}

fn is_variadic_of_model(function: Value) -> bool {
    function.is_declaration() && function.value_type().is_variadic()
}

fn is_taken(function: Value) -> bool {
    function.users().any(|user| !user.is_call() || user.arguments().any(|own| own == function))
}

fn crossings(module: llvm::Module) -> Crossings {
    let mut crossings = Crossings::default();
    for function in module.functions() {
        let signature =
            can_be_called_back(function).then(|| signatures::of_function(module, function));
        crossings.callbacks.extend(signature.flatten());
        for call in function.instructions().filter(|own| own.is_call()) {
            let callee = call.callee();
            let name = match callee.kind() {
                ValueKind::LLVMFunctionValueKind if callee.is_declaration() => Some(callee.name()),
                ValueKind::LLVMFunctionValueKind | ValueKind::LLVMInlineAsmValueKind => continue,
                _ => None,
            };
            crossings.calls.insert((name, signatures::of_call(module, call)));
        }
    }
    crossings
}
