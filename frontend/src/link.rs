//! Parses and checks units, and links them into one module.

mod archives;
mod assembly;
pub(crate) mod late;
pub(crate) mod machine;
mod producer;
mod streamline;
mod symbols;
mod wide;

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};

use crate::compiler::Unit;
use crate::input::{self, Inputs};
use crate::llvm::{self, edit};
use crate::{Build, Error, Library, annotations, expectations, library};

/// How many priorities the constructors of one executable or library can have.
const PRIORITIES: i64 = 1 << 16;

pub(crate) fn link<'c>(
    context: &'c Context,
    inputs: &Inputs,
    library: &Library,
    build: &Build,
) -> Result<Module<'c>, Error> {
    llvm::keep_errors_recoverable(context);
    let (module, mut members) = link_bitcode(context, inputs)?;
    if library::is_linked(&module) {
        build.invariants.iter().try_for_each(|name| annotations::mark_invariant(&module, name))?;
        return Ok(module);
    }
    let mut needs = machine::Needs::of(inputs);
    late::link(context, &module, inputs, library, &mut needs)?;
    assembly::assemble(&module, inputs, library)?.iter().for_each(|own| needs.add_assembly(own));
    let has_machine_code = needs.are_real(&module, inputs, library);
    let host =
        has_machine_code.then(|| machine::Bitcode::new(context, &module, library)).transpose()?;
    let translate = |host| {
        Ok::<_, Error>(
            machine::translate(host, inputs, &needs, &mut members)?.map(|own| (host, own)),
        )
    };
    let translation = host.as_ref().map(translate).transpose()?.flatten();
    build.invariants.iter().try_for_each(|name| annotations::mark_invariant(&module, name))?;
    annotations::honour_conventions(&module);
    expectations::add_hooks(&llvm::Editor::new(&module));
    if build.optimises_bitcode {
        edit::optimise(&module);
    }
    streamline::streamline(&llvm::Editor::new(&module));
    wide::split_accesses(&llvm::Editor::new(&module));
    // Optimising drops the declarations that only machine code needs.
    translation.iter().for_each(|(host, translator)| host.declare(translator));
    library.link_into(context, &module)?;
    translation.into_iter().try_for_each(|(host, translator)| machine::link(host, translator))?;
    drop(host);
    Ok(module)
}

/// For a use that has no place for translated machine code.
pub(crate) fn link_inputs<'c>(context: &'c Context, inputs: &Inputs) -> Result<Module<'c>, Error> {
    let (module, _) = link_bitcode(context, inputs)?;
    match inputs.without_bitcode.first() {
        Some(path) if !symbols::defines(&module, "main") => {
            Err(Error::NoBitcode { path: path.clone() })
        }
        _ => Ok(module),
    }
}

/// Also returns the members of static libraries that are not needed so far.
fn link_bitcode<'c, 'a>(
    context: &'c Context,
    inputs: &'a Inputs,
) -> Result<(Module<'c>, archives::Members<'a>), Error> {
    let executables =
        (inputs.executables.iter()).map(|units| Ok((&units[0], link_image(context, units)?)));
    let units = inputs.units.iter().map(|unit| Ok((unit, parse(context, unit)?)));
    let mut parts = executables.chain(units);
    let first: Option<Result<_, Error>> = parts.next();
    let module = first.transpose()?.map_or_else(|| context.create_module(""), |first| first.1);
    for part in parts {
        let (unit, addition) = part?;
        add(context, &module, unit, addition)?;
    }

    let mut members = archives::Members::new(context, &inputs.members)?;
    members.link_needed(context, &module)?;
    for library in &inputs.shared {
        let addition = link_image(context, &library.units)?;
        symbols::hide_all_but(&addition, &library.exports);
        symbols::prefer_earlier(&module, &addition, |_| true);
        edit::shift_priorities(&addition, -PRIORITIES * library.depth as i64);
        add(context, &module, &library.units[0], addition)?;
    }
    members.link_needed(context, &module)?;
    Ok((module, members))
}

/// The units of one executable or shared library, of which there is at least one. Its linker
/// accepted them, so of two definitions the first counts.
fn link_image<'c>(context: &'c Context, units: &[Unit]) -> Result<Module<'c>, Error> {
    let parsed = units.iter().map(|unit| parse(context, unit));
    let mut modules: Vec<Module<'c>> = parsed.collect::<Result<_, _>>()?;
    symbols::redirect_to_wrappers(&modules);
    let image = modules.remove(0);
    for addition in modules {
        symbols::prefer_earlier(&image, &addition, |linkage| linkage == Linkage::External);
        add(context, &image, &units[0], addition)?;
    }
    edit::mark_image(&image, &units[0].path.to_string_lossy());
    Ok(image)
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
    let is_text = unit.path.extension().is_some_and(|extension| extension == "ll")
        && !input::is_bitcode(&unit.contents);
    if unit.contents.is_empty() {
        return Err(refuse("it is empty"));
    }
    if !is_text && !input::is_bitcode(&unit.contents) {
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
    symbols::define_default_versions(&module);
    edit::relax_flags(&module, &["EnableSplitLTOUnit", "UnifiedLTO"]);
    if module.get_function("rust_eh_personality").is_some() {
        // Most of Rust's standard library is unused, and would be read again for each replay.
        edit::remove_unreachable(&module);
    }
    Ok(module)
}
