//! Parses and checks a unit, adds its module to another, and writes a module as bitcode.

mod producer;

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::values::GlobalValue;

use crate::compiler::Unit;
use crate::llvm::{self, edit};
use crate::{Error, bitstream};

pub(crate) fn parse<'c>(context: &'c Context, unit: &Unit) -> Result<Module<'c>, Error> {
    let refuse =
        |cause: &str| Error::NotBitcode { path: unit.path.clone(), cause: cause.trim().to_owned() };
    let name = unit.path.to_string_lossy();
    let is_text = unit.path.extension().is_some_and(|extension| extension == "ll")
        && !bitstream::is_bitcode(&unit.contents);
    if unit.contents.is_empty() {
        return Err(refuse("it is empty"));
    }
    if !is_text && !bitstream::is_bitcode(&unit.contents) {
        return Err(refuse(
            "it does not start as bitcode, an object or an archive does, and its name does not end \
             in .c, .cc, .cpp, .cxx, .rs, .s or .ll",
        ));
    }
    let text = is_text.then(|| encoding_rs::UTF_8.decode(&unit.contents).0);
    let contents = text.as_ref().map_or(&unit.contents[..], |text| text.as_bytes());
    let buffer = MemoryBuffer::create_from_memory_range_copy(contents, &name);
    let module =
        context.create_module_from_ir(buffer).map_err(|cause| match cause.to_string() {
            cause if is_text => refuse(&cause),
            cause => producer::unreadable_bitcode(unit, &cause),
        })?;
    module
        .verify()
        .map_err(|cause| refuse(&format!("it is invalid: {}", cause.to_string_lossy())))?;

    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    // x32 has pointers of 32 bits.
    let is_ours =
        triple.starts_with("x86_64") && triple.contains("linux") && !triple.ends_with("x32");
    if !(triple.is_empty() || is_ours) {
        return Err(Error::OtherTarget { path: unit.path.clone(), triple });
    }
    define_default_versions(&module);
    edit::relax_flags(&module, &["EnableSplitLTOUnit", "UnifiedLTO"]);
    if module.get_function("rust_eh_personality").is_some() {
        // Most of Rust's standard library is unused, and would be read again for each replay.
        edit::remove_unreachable(&module);
    }
    Ok(module)
}

/// `.symver foo_2, foo@@V2` makes `foo_2` what callers of `foo` get.
fn define_default_versions(module: &Module<'_>) {
    let assembly = edit::top_level_assembly(module);
    let versions = assembly.split(['\n', ';']).filter_map(|line| {
        let (real, versioned) = line.trim().strip_prefix(".symver")?.split_once(',')?;
        Some((real.trim(), versioned.trim().split_once("@@")?.0))
    });
    for (real, name) in versions {
        let is_free = edit::symbol_named(module, name).is_none_or(GlobalValue::is_declaration);
        if let Some(real) =
            edit::symbol_named(module, real).filter(|&s| is_free && edit::is_offered(s))
        {
            edit::add_alias(module, real, name);
        }
    }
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
