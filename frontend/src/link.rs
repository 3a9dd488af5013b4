//! Parses and checks units, and links them into one module.

use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;

use crate::compiler::Unit;
use crate::{Error, Library, llvm};

/// Marks the functions of the guest library, in a way that the saved bitcode keeps.
pub(crate) const LIBRARY_ATTRIBUTE: &str = "forebode-library";
/// Plain bitcode, and bitcode in a wrapper.
const MAGIC_NUMBERS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

pub(crate) fn link<'c>(
    context: &'c Context,
    units: &[Unit],
    library: &Library,
) -> Result<Module<'c>, Error> {
    llvm::keep_errors_recoverable(context);
    let (first, rest) = units.split_first().ok_or(Error::NoMain)?;
    let module = parse(context, first)?;
    let add = |unit: &Unit, addition| {
        let linked = module.link_in_module(addition).map_err(|cause| cause.to_string());
        // Linking leaves a handler with a dangling pointer behind.
        llvm::keep_errors_recoverable(context);
        linked.map_err(|cause| Error::Link { path: unit.path.clone(), cause })
    };
    for unit in rest {
        add(unit, parse(context, unit)?)?;
    }

    let is_undefined = |name: &&str| {
        let function = module.get_function(name).map(|function| function.as_global_value());
        let global = || module.get_global(name);
        function.or_else(global).is_some_and(GlobalValue::is_declaration)
    };
    let mut unlinked = library.sources.clone();
    while let Some(index) =
        unlinked.iter().position(|source| source.defines.iter().any(is_undefined))
    {
        let unit = unlinked.remove(index).compile()?;
        let addition = parse(context, &unit)?;
        mark_as_library(context, &addition);
        add(&unit, addition)?;
    }
    Ok(module)
}

pub(crate) fn bitcode_of(module: &Module<'_>) -> Vec<u8> {
    let mut bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
    // Bitcode is whole 32-bit words; inkwell adds a terminating zero.
    bitcode.truncate(bitcode.len() / 4 * 4);
    bitcode
}

fn parse<'c>(context: &'c Context, unit: &Unit) -> Result<Module<'c>, Error> {
    let refuse =
        |cause: &str| Error::NotBitcode { path: unit.path.clone(), cause: cause.trim().to_owned() };
    let name = unit.path.to_string_lossy();
    let is_text = unit.path.extension().is_some_and(|extension| extension == "ll");
    if unit.contents.is_empty() {
        return Err(refuse("it is empty"));
    }
    if !is_text && !MAGIC_NUMBERS.iter().any(|magic| unit.contents.starts_with(magic)) {
        return Err(refuse(
            "it does not start as bitcode does, and its name does not end in .c or .ll",
        ));
    }
    let contents = unit.contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&unit.contents);
    let buffer = MemoryBuffer::create_from_memory_range_copy(contents, &name);
    let module =
        context.create_module_from_ir(buffer).map_err(|cause| refuse(&cause.to_string_lossy()))?;
    module
        .verify()
        .map_err(|cause| refuse(&format!("it is invalid: {}", cause.to_string_lossy())))?;

    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    if !(triple.is_empty() || triple.starts_with("x86_64") && triple.contains("linux")) {
        return Err(Error::OtherTarget { path: unit.path.clone(), triple });
    }
    Ok(module)
}

/// Also makes its symbols weak, so that the program's own definitions win.
fn mark_as_library(context: &Context, module: &Module<'_>) {
    let functions = module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    let functions = functions.map(|function| {
        let attribute = context.create_string_attribute(LIBRARY_ATTRIBUTE, "");
        function.add_attribute(AttributeLoc::Function, attribute);
        function.as_global_value()
    });
    for symbol in functions.chain(module.get_globals()) {
        if !symbol.is_declaration() && symbol.get_linkage() == Linkage::External {
            symbol.set_linkage(Linkage::WeakAny);
        }
    }
}
