//! Links units into one module.

mod archives;
mod assembly;
pub(crate) mod late;
pub(crate) mod machine;
mod streamline;
mod symbols;
mod wide;

use inkwell::context::Context;
use inkwell::module::{Linkage, Module};

use crate::compiler::Unit;
use crate::input::Inputs;
use crate::llvm::{self, edit};
use crate::modules::{add, parse};
use crate::{Build, Error, Library, annotations, expectations, library};

/// How many priorities the constructors of one executable or library can have.
const PRIORITIES: i64 = 1 << 16;
/// How many modules are linked into one at a time.
const GROUP: usize = 12;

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
    // LLVM goes over all of a module whenever it adds to it, so adding each to one would take quadratic time.
    while modules.len() > 1 {
        let mut rest = std::mem::take(&mut modules).into_iter();
        while let Some(group) = rest.next() {
            for addition in rest.by_ref().take(GROUP - 1) {
                symbols::prefer_earlier(&group, &addition, |linkage| linkage == Linkage::External);
                add(context, &group, &units[0], addition)?;
            }
            modules.push(group);
        }
    }
    let image = modules.remove(0);
    edit::mark_image(&image, &units[0].path.to_string_lossy());
    Ok(image)
}
