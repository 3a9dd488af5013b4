//! Parses and checks units, and links them into one module.

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;

use crate::compiler::Unit;
use crate::{Error, Library, llvm};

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
    for unit in rest {
        add(context, &module, unit, parse(context, unit)?)?;
    }
    library.link_into(context, &module)?;
    Ok(module)
}

/// Links `addition`, which was parsed from `unit`, into `module`.
pub(crate) fn add<'c>(
    context: &'c Context,
    module: &Module<'c>,
    unit: &Unit,
    addition: Module<'c>,
) -> Result<(), Error> {
    let linked = module.link_in_module(addition).map_err(|cause| cause.to_string());
    // Linking leaves a handler with a dangling pointer behind.
    llvm::keep_errors_recoverable(context);
    linked.map_err(|cause| Error::Link { path: unit.path.clone(), cause })
}

pub(crate) fn bitcode_of(module: &Module<'_>) -> Vec<u8> {
    let mut bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
    // Bitcode is whole 32-bit words; inkwell adds a terminating zero.
    bitcode.truncate(bitcode.len() / 4 * 4);
    bitcode
}

pub(crate) fn parse<'c>(context: &'c Context, unit: &Unit) -> Result<Module<'c>, Error> {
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
