//! Links what a program asks for as it runs, in such a way that none of it runs unasked.
//!
//! Each library or executable is an *image* with a number. Its lists of constructors and destructors
//! get names of their own, and so does a pointer to each symbol that it exports. The answers to the
//! requests are metadata. All of that is in the saved bitcode, so evidence needs no other file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use forebode_engine::program::late::{Answer, Request, Sought};
use forebode_translate::Role;
use forebode_translate::names::EXPORT;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::values::GlobalValue;

use super::machine::Needs;
use super::{link_image, link_inputs, symbols};
use crate::input::{Finding, Inputs, SharedLibrary};
use crate::llvm::edit;
use crate::lower::images::{IS_LINKED, prefix};
use crate::modules::add;
use crate::{Error, Library, notes};

const ANSWERS: &str = "forebode.answers";
const KINDS: [(Sought, &str); 3] =
    [(Sought::Library, "library"), (Sought::Program, "program"), (Sought::Symbol, "symbol")];
struct Linker<'a, 'c> {
    context: &'c Context,
    module: &'a Module<'c>,
    inputs: &'a Inputs,
    machine: &'a mut Needs,
    /// Of the libraries that have one, by their real paths.
    numbers: BTreeMap<PathBuf, usize>,
    image_count: usize,
}

pub(super) fn link<'c>(
    context: &'c Context,
    module: &Module<'c>,
    inputs: &Inputs,
    library: &Library,
    machine: &mut Needs,
) -> Result<(), Error> {
    let mut linker =
        Linker { context, module, inputs, machine, numbers: BTreeMap::new(), image_count: 1 };
    // Symbols are sought in the program alone, so they come before anything is added to it.
    let (of_symbols, of_files): (Vec<_>, Vec<_>) =
        inputs.requested.iter().partition(|own| matches!(own.1, Finding::Symbol));
    let mut lines = Vec::new();
    for (request, finding) in of_symbols.into_iter().chain(of_files) {
        let answer = match finding {
            Finding::Absent => Answer::Absent,
            Finding::Unusable(why) => Answer::Unusable(why.clone()),
            Finding::Runtime => Answer::Images(vec![0]),
            Finding::Symbol => linker.answer_symbol(&request.1, library),
            Finding::Files(files) if request.0 == Sought::Program => {
                Answer::Images(vec![linker.add_program(files)?])
            }
            Finding::Files(files) => Answer::Images(linker.add_libraries(files)?),
        };
        lines.push(line_of(request, &answer));
    }
    notes::record(module, ANSWERS, &lines)
}

impl<'c> Linker<'_, 'c> {
    fn new_image(&mut self) -> usize {
        self.image_count += 1;
        self.image_count - 1
    }

    fn answer_symbol(&self, name: &str, library: &Library) -> Answer {
        let declare = || {
            let ty = self.context.void_type().fn_type(&[], true);
            self.module.add_function(name, ty, None).as_global_value()
        };
        let symbol = match edit::symbol_named(self.module, name) {
            Some(symbol) if edit::is_offered(symbol) => symbol,
            known if (library.provides)(name) || self.inputs.natives.has_own(name) => {
                known.unwrap_or_else(declare)
            }
            _ if self.inputs.natives.has(name) => {
                return Answer::Unusable("that is not modelled".to_owned());
            }
            _ => return Answer::Absent,
        };
        export(self.module, 0, name, symbol);
        Answer::Images(vec![0])
    }

    /// It shares nothing with the first program but the runtime.
    fn add_program(&mut self, files: &Inputs) -> Result<usize, Error> {
        let (image, addition) = (self.new_image(), link_inputs(self.context, files)?);
        let main = edit::symbol_named(&addition, "main").ok_or(Error::NoMain)?;
        edit::offered(&addition).for_each(edit::make_internal);
        for import in edit::symbols(&addition).into_iter().filter(|own| own.is_declaration()) {
            let name = symbols::name_of(import);
            if has_strong(self.module, &name) {
                // Lowering drops this mark, so the call goes to the model.
                import.set_name(&format!("\x01{name}"));
            }
        }
        export(&addition, image, "main", main);
        set_startup_aside(&addition, image);
        add(self.context, self.module, &files.executables[0][0], addition).and(Ok(image))
    }

    /// The first is the one that was asked for, and each comes before those that it needs.
    fn add_libraries(&mut self, files: &Inputs) -> Result<Vec<usize>, Error> {
        let mut libraries = Vec::from_iter(&files.shared);
        libraries.sort_by_key(|library| library.depth);
        let mut images = Vec::new();
        for library in libraries {
            images.push((library.depth, self.add_library(library)?));
        }
        images.extend(
            files.machine.libraries().map(|(path, depth)| (depth, self.add_translated(path))),
        );
        images.sort_by_key(|own| own.0);
        Ok(images.into_iter().map(|own| own.1).collect())
    }

    /// A library without bitcode gets its names when it is translated.
    fn add_translated(&mut self, path: &Path) -> usize {
        let real = path.canonicalize().unwrap_or_default();
        if let Some(&image) = self.numbers.get(&real) {
            return image;
        }
        let (image, mut linked) =
            (self.new_image(), self.inputs.machine.libraries().map(|own| own.0));
        let linked = linked.find(|own| own.canonicalize().is_ok_and(|own| own == real));
        match linked {
            Some(_) => self.mark_as_linked(image),
            None => self.machine.code.add(path, Role::PlugIn, None),
        }
        self.machine.opened.push((linked.unwrap_or(path).to_owned(), prefix(image)));
        self.numbers.insert(real, image);
        image
    }

    fn mark_as_linked(&self, image: usize) {
        self.module.add_global(self.context.i8_type(), None, &(prefix(image) + IS_LINKED));
    }

    fn add_library(&mut self, library: &SharedLibrary) -> Result<usize, Error> {
        let path_of = |own: &SharedLibrary| own.units[0].path.canonicalize().unwrap_or_default();
        if let Some(&image) = self.numbers.get(&path_of(library)) {
            return Ok(image);
        }
        let image = self.new_image();
        self.numbers.insert(path_of(library), image);
        let export_all = |module: &Module<'c>| {
            for name in &library.exports {
                let symbol = edit::symbol_named(module, name).filter(|&own| edit::is_offered(own));
                symbol.inspect(|&symbol| export(module, image, name, symbol));
            }
        };
        if self.inputs.shared.iter().any(|own| path_of(own) == path_of(library)) {
            export_all(self.module);
            self.mark_as_linked(image);
            return Ok(image);
        }
        let addition = link_image(self.context, &library.units)?;
        symbols::hide_all_but(&addition, &library.exports);
        let own = Vec::from_iter(edit::offered(&addition));
        export_all(&addition);
        // Plug-ins all define the same entry points. Inline functions and their statics are merged.
        let clashes = |symbol: &GlobalValue<'c>| {
            symbol.get_linkage() == Linkage::External
                && symbols::defines(self.module, &symbols::name_of(*symbol))
        };
        own.into_iter().filter(clashes).for_each(edit::make_internal);
        set_startup_aside(&addition, image);
        add(self.context, self.module, &library.units[0], addition).and(Ok(image))
    }
}

fn has_strong(module: &Module<'_>, name: &str) -> bool {
    symbols::defines(module, name)
        && edit::symbol_named(module, name)
            .is_some_and(|own| own.get_linkage() == Linkage::External)
}

/// A thread-local has no one address, so it is not exported.
fn export<'c>(module: &Module<'c>, image: usize, name: &str, symbol: GlobalValue<'c>) {
    if !edit::is_thread_local(symbol) {
        let target = symbol.as_pointer_value();
        let pointer = module.add_global(target.get_type(), None, &(prefix(image) + EXPORT + name));
        pointer.set_initializer(&target);
        pointer.set_constant(true);
    }
}

fn set_startup_aside(module: &Module<'_>, image: usize) {
    for name in ["llvm.global_ctors", "llvm.global_dtors"] {
        if let Some(list) = module.get_global(name) {
            list.set_linkage(Linkage::External);
            list.set_name(&format!("{}{name}", prefix(image)));
        }
    }
    for global in module.get_globals() {
        let section = global.get_section().map(|own| own.to_string_lossy().into_owned());
        if let Some(section) =
            section.filter(|own| own.starts_with(".init_array") || own.starts_with(".fini_array"))
        {
            global.set_section(Some(&(prefix(image) + &section)));
        }
    }
}

/// The kind of request, the kind of answer, its text and the name, with tabs between.
fn line_of((sought, name): &Request, answer: &Answer) -> String {
    let kind = KINDS.iter().find(|own| own.0 == *sought).map_or("", |own| own.1);
    match answer {
        Answer::Absent => format!("{kind}\tabsent\t\t{name}"),
        Answer::Unusable(why) => format!("{kind}\tunusable\t{why}\t{name}"),
        Answer::Images(images) => {
            let images = Vec::from_iter(images.iter().map(usize::to_string)).join(" ");
            format!("{kind}\timages\t{images}\t{name}")
        }
    }
}

/// Those that [`link`] has recorded.
pub(crate) fn answers_in(module: &Module<'_>) -> BTreeMap<Request, Answer> {
    let parse = |line: String| {
        let [kind, answer, text, name] = Vec::from_iter(line.splitn(4, '\t'))[..] else {
            return None;
        };
        let answer = match answer {
            "absent" => Answer::Absent,
            "unusable" => Answer::Unusable(text.to_owned()),
            _ => Answer::Images(text.split(' ').map(str::parse).collect::<Result<_, _>>().ok()?),
        };
        Some(((KINDS.iter().find(|own| own.1 == kind)?.0, name.to_owned()), answer))
    };
    notes::recorded_in(module, ANSWERS).into_iter().filter_map(parse).collect()
}
