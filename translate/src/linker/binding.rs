//! Decides which definition each symbol gets.

use super::{ImageId, Import, ImportId, Linker, Origin};
use crate::SymbolKind;
use crate::image::{self, Export, Reference, Role};
use crate::ir::global;
use crate::names::EXPORT;

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// The reference is no [`Reference::Symbol`].
    Image(ImageId, Reference),
    /// With what is added to it.
    Host(ImportId, i64),
    /// A weak symbol that nothing defines, and what is added to it.
    Absent(i64),
}

impl Linker<'_> {
    pub(super) fn bind(&self, image: ImageId, reference: Reference) -> Binding {
        let (import, offset) = match reference {
            Reference::Symbol(import, offset) => (&self.images[image].imports[import], offset),
            _ => return Binding::Image(image, reference),
        };
        // Plug-ins all define the same entry points, and each gets its own.
        let own = (self.images[image].role == Role::PlugIn)
            .then(|| self.images[image].exports.get(&import.name));
        if let Some(export) = own.flatten().filter(|export| !export.is_weak) {
            return Binding::Image(image, export.reference.plus(offset));
        }
        match self.bind_symbol(import) {
            Binding::Image(id, reference) => Binding::Image(id, reference.plus(offset)),
            Binding::Host(import, _) => Binding::Host(import, offset),
            Binding::Absent(_) => Binding::Absent(offset),
        }
    }

    fn bind_symbol(&self, import: &image::Import) -> Binding {
        let (name, key) = (&import.name, (import.name.clone(), import.version.clone()));
        if let Some(&known) = self.reached().bindings.get(&key) {
            return known;
        }
        let binding = match self.definition(import) {
            Some((id, export)) => {
                self.put_in_use(id);
                Binding::Image(id, export.reference)
            }
            None if import.is_weak && !self.host.defines(name) && !self.host.provides(name) => {
                return Binding::Absent(0);
            }
            None => Binding::Host(self.import(name, import.kind), 0),
        };
        self.reached.borrow_mut().bindings.insert(key, binding);
        binding
    }

    fn put_in_use(&self, image: ImageId) {
        let in_use = &mut self.reached.borrow_mut().images;
        in_use.extend((!in_use.contains(&image)).then_some(image));
    }

    /// Bitcode comes first. The model comes before shared libraries, since it stands for them.
    fn definition(&self, import: &image::Import) -> Option<(ImageId, Export)> {
        let name = &import.name;
        let definers = self.definers.get(name).filter(|_| !self.host.defines(name))?;
        let versioned = import.version.as_ref().map(|version| format!("{name}@{version}"));
        let candidates = definers.iter().filter_map(|&id| {
            let (image, is_in_use) = (&self.images[id], self.reached().images.contains(&id));
            let exact = versioned.as_ref().and_then(|own| image.exports.get(own));
            let export = *exact.or_else(|| image.exports.get(name))?;
            let rank = match image.role {
                Role::Remainder | Role::Shared { .. } | Role::PlugIn
                    if self.host.provides(name) =>
                {
                    return None;
                }
                Role::Support if self.host.provides(name) || self.host.replaces(name) => {
                    return None;
                }
                Role::Support => (4, false),
                Role::PlugIn if import.is_weak && !is_in_use => return None,
                Role::PlugIn => (3, false),
                Role::Member if !is_in_use && import.is_weak => return None,
                Role::Member if !is_in_use => (1, false),
                Role::Shared { .. } => (2, false),
                _ => (0, export.is_weak),
            };
            Some((rank, id, export))
        });
        candidates.min_by_key(|own| (own.0, own.1)).map(|own| (own.1, own.2))
    }

    fn import(&self, name: &str, kind: Option<SymbolKind>) -> ImportId {
        let reached = &mut *self.reached.borrow_mut();
        *reached.import_ids.entry(name.to_owned()).or_insert_with(|| {
            reached.imports.push(Import { name: name.to_owned(), kind, is_addressed: false });
            reached.imports.len() - 1
        })
    }

    /// How the module refers to a function of the host that the translation itself calls.
    pub fn model_function(&self, name: &str) -> String {
        self.import(name, Some(SymbolKind::Function));
        global(name)
    }

    /// An object does not say what its undefined symbols are.
    pub fn kind_of(&self, import: &Import) -> SymbolKind {
        let is_function = || self.host.signature(&import.name).is_some();
        import.kind.unwrap_or_else(|| {
            if is_function() { SymbolKind::Function } else { SymbolKind::Variable }
        })
    }

    pub(super) fn is_variadic(&self, import: ImportId) -> bool {
        let name = &self.imports()[import].name;
        !self.host.defines(name) && self.host.signature(name).is_some_and(|own| own.is_variadic)
    }

    /// Lets machine code call a variadic function of the model by the address that bitcode has for it.
    pub fn expect_callback(&self, name: &str) {
        let routine = self.exposed(Origin::Forward(self.import(name, Some(SymbolKind::Function))));
        self.reached.borrow_mut().strays.insert(global(name), routine);
    }

    /// Makes a pointer to each symbol of a library. A thread-local has no one address, and gets none.
    pub fn open(&self, id: ImageId, prefix: &str) {
        self.put_in_use(id);
        let exports = self.images[id].exports.iter().filter(|(name, export)| {
            !name.contains('@') && !matches!(export.reference, Reference::ThreadLocal(_))
        });
        let pointers = Vec::from_iter(exports.map(|(name, export)| {
            (format!("{prefix}{EXPORT}{name}"), self.constant(id, export.reference))
        }));
        let reached = &mut *self.reached.borrow_mut();
        reached.pointers.extend(pointers);
        reached.opened.push((id, prefix.to_owned()));
    }

    /// Offers a symbol to the bitcode, if an image defines it.
    pub fn export(&self, name: &str) -> bool {
        if self.reached().exports.iter().any(|own| own.0 == name) {
            return true;
        }
        let import =
            image::Import { name: name.to_owned(), version: None, is_weak: false, kind: None };
        let found = self.definition(&import).map(|_| self.bind_symbol(&import));
        let Some(Binding::Image(id, reference)) = found else { return false };
        let kind = match reference {
            Reference::ThreadLocal(_) => SymbolKind::ThreadLocal,
            Reference::Local(at) if name == "main" => {
                // The engine lets the locals of `main` outlive it only if nothing stands between.
                let origin = Origin::Code(id, at);
                self.routine(origin, |_| name.to_owned());
                self.exposed(origin);
                return true;
            }
            Reference::Local(at) if !self.images[id].is_function(at) => SymbolKind::Variable,
            _ => SymbolKind::Function,
        };
        let constant = self.constant(id, reference);
        self.reached.borrow_mut().exports.push((name.to_owned(), kind, constant));
        true
    }
}
