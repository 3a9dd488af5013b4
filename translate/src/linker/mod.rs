//! Gives names to what translated code refers to, and notes what has been reached.
//!
//! An image has three objects in the module: its code and constants, its variables, and its
//! thread-locals. They cannot be cut into one for each symbol, since optimised code keeps pointers
//! that lie before or beyond the variable that they are for.

mod binding;

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::image::{Image, Reference, Role, Slot};
use crate::ir::{Value, global};
use crate::names::SEPARATOR;
use crate::{Host, SymbolKind};
use binding::Binding;

pub(crate) type ImageId = usize;
pub(crate) type RoutineId = usize;
pub(crate) type ImportId = usize;

/// An object of the module starts this much aligned in its image, so all in it stay aligned.
pub(crate) const ALIGNMENT: u64 = 4096;

/// What a routine, which is a function of the module, is made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Code(ImageId, u64),
    /// It calls what the ifunc resolver at this address chooses.
    Chosen(ImageId, u64),
    /// It calls a variadic function of the host, and so gives that an address.
    Forward(ImportId),
}

pub(crate) struct Routine {
    pub origin: Origin,
    /// Its name in the module.
    pub name: String,
    /// Its address is taken, or bitcode calls it.
    pub is_exposed: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Routine(RoutineId),
    Import(ImportId),
    Pointer(Value),
    /// What this resolver returns.
    Chosen(RoutineId),
}

/// A symbol of the host.
pub(crate) struct Import {
    pub name: String,
    kind: Option<SymbolKind>,
    pub is_addressed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Constants,
    Variables,
    ThreadLocals,
}

pub(crate) struct Linker<'h> {
    pub images: Vec<Rc<Image>>,
    pub host: &'h dyn Host,
    /// By name, without any version.
    definers: FxHashMap<String, Vec<ImageId>>,
    reached: RefCell<Reached>,
    metadata_count: Cell<u32>,
}

#[derive(Default)]
pub(crate) struct Reached {
    pub images: Vec<ImageId>,
    /// Those whose code is also read as data.
    pub read_as_data: FxHashSet<ImageId>,
    /// The addresses among their variables that something refers to.
    pub variables: BTreeSet<(ImageId, u64)>,
    pub routines: Vec<Routine>,
    routine_ids: FxHashMap<Origin, RoutineId>,
    pub imports: Vec<Import>,
    import_ids: FxHashMap<String, ImportId>,
    bindings: FxHashMap<(String, Option<String>), Binding>,
    /// The symbols that bitcode gets, each with a constant.
    pub exports: Vec<(String, SymbolKind, String)>,
    /// The libraries that the program opens as it runs, each with the prefix of its names.
    pub opened: Vec<(ImageId, String)>,
    /// For each symbol of those, the name of a global and the constant that it holds.
    pub pointers: Vec<(String, String)>,
    /// Constants that are no addresses of routines and may yet be called, each with the routine to run.
    pub strays: BTreeMap<String, RoutineId>,
    pub has_table_of_locks: bool,
}

impl<'h> Linker<'h> {
    pub fn new(images: Vec<Rc<Image>>, host: &'h dyn Host) -> Linker<'h> {
        let mut definers = FxHashMap::<String, Vec<ImageId>>::default();
        for (id, image) in images.iter().enumerate() {
            for name in image.exports.keys().filter_map(|name| name.split('@').next()) {
                definers.entry(name.to_owned()).or_default().push(id);
            }
        }

        let is_all_native = images.iter().any(|image| image.role == Role::Executable);
        let is_in_use = |&id: &ImageId| match images[id].role {
            Role::Executable | Role::Object => true,
            Role::Shared { acts_unasked, .. } => is_all_native || acts_unasked,
            Role::Remainder | Role::Member | Role::PlugIn | Role::Support => false,
        };
        let in_use = (0..images.len()).filter(is_in_use).collect();
        let reached = RefCell::new(Reached { images: in_use, ..Reached::default() });
        Linker { images, host, definers, reached, metadata_count: Cell::new(0) }
    }

    pub fn reached(&self) -> Ref<'_, Reached> {
        self.reached.borrow()
    }

    pub fn imports(&self) -> Ref<'_, [Import]> {
        Ref::map(self.reached(), |own| &own.imports[..])
    }

    pub fn image_in_use(&self, index: usize) -> Option<ImageId> {
        self.reached().images.get(index).copied()
    }

    pub fn origin_of(&self, routine: RoutineId) -> Option<Origin> {
        self.reached().routines.get(routine).map(|own| own.origin)
    }

    /// A number for a node of metadata.
    pub fn new_metadata(&self) -> u32 {
        self.metadata_count.replace(self.metadata_count.get() + 1)
    }

    /// Reaches what the data of an image points to, and its constructors and destructors.
    pub fn follow(&self, id: ImageId) {
        let image = &self.images[id];
        for (&place, slot) in &image.slots {
            if let Some(reference) = self.stored_pointer(id, place, slot) {
                self.address(id, reference);
            }
        }
        for (_, function) in self.startup_of(id).into_iter().flatten() {
            self.startup_function(id, function);
        }
    }

    /// A constructor is code even where nothing else says that a function begins there.
    pub fn startup_function(&self, image: ImageId, function: Reference) -> String {
        let Reference::Local(entry) = function else { return self.constant(image, function) };
        let routine = self.exposed(Origin::Code(image, entry));
        global(&self.reached().routines[routine].name)
    }

    /// What a slot holds in the module. Code gets the entries of the global offset table directly.
    pub fn stored_pointer(&self, id: ImageId, place: u64, slot: &Slot) -> Option<Reference> {
        let image = &self.images[id];
        let is_own = image.reference_to(place) == Reference::Local(place);
        match *slot {
            Slot::Pointer(Reference::ThreadLocal(_)) => None,
            Slot::Pointer(Reference::Local(to)) if is_own => Some(image.address_taken(to)),
            Slot::Pointer(to) | Slot::Address(to @ Reference::Chosen(_)) if is_own => Some(to),
            _ => None,
        }
    }

    /// The constructors and the destructors of an image, but for those that its bitcode has.
    pub fn startup_of(&self, id: ImageId) -> [Vec<(i64, Reference)>; 2] {
        let image = &self.images[id];
        let is_native = |&(_, function): &(i64, Reference)| match (image.role, function) {
            (Role::Remainder, Reference::Local(address)) => {
                !self.host.has_function(&image.name_at(address))
            }
            _ => true,
        };
        [&image.constructors, &image.destructors]
            .map(|list| list.iter().copied().filter(is_native).collect())
    }

    fn routine(&self, origin: Origin, name: impl FnOnce(RoutineId) -> String) -> RoutineId {
        if let Some(&id) = self.reached().routine_ids.get(&origin) {
            return id;
        }
        let id = self.reached().routines.len();
        let (name, reached) = (name(id), &mut *self.reached.borrow_mut());
        reached.routine_ids.insert(origin, id);
        reached.routines.push(Routine { origin, name, is_exposed: false });
        id
    }

    fn numbered(&self, origin: Origin) -> RoutineId {
        self.routine(origin, |id| match origin {
            Origin::Code(image, at) | Origin::Chosen(image, at) => {
                format!("{}{SEPARATOR}{id}", self.images[image].name_at(at))
            }
            Origin::Forward(import) => format!("{}{SEPARATOR}{id}", self.imports()[import].name),
        })
    }

    pub fn exposed(&self, origin: Origin) -> RoutineId {
        let id = self.numbered(origin);
        self.reached.borrow_mut().routines[id].is_exposed = true;
        id
    }

    pub fn callee(&self, image: ImageId, reference: Reference) -> Callee {
        let origin = match self.bind(image, reference) {
            Binding::Image(id, Reference::Local(entry)) => Origin::Code(id, entry),
            Binding::Image(id, Reference::Chosen(resolver)) => Origin::Chosen(id, resolver),
            Binding::Host(import, 0) => {
                self.reached.borrow_mut().imports[import].kind.get_or_insert(SymbolKind::Function);
                return Callee::Import(import);
            }
            Binding::Absent(_) => return Callee::Pointer(Value::word(0)),
            // There is no code there, which stops the run.
            Binding::Image(..) | Binding::Host(..) => Origin::Code(image, u64::MAX),
        };
        Callee::Routine(self.numbered(origin))
    }

    /// A constant of the module, and what is added to it.
    pub fn address(&self, image: ImageId, reference: Reference) -> (String, i64) {
        let origin = match self.bind(image, reference) {
            Binding::Absent(offset) => return ("null".to_owned(), offset),
            Binding::Host(import, 0) if self.is_variadic(import) => Origin::Forward(import),
            Binding::Host(import, offset) => {
                let import = &mut self.reached.borrow_mut().imports[import];
                import.is_addressed = true;
                return (global(&import.name), offset);
            }
            Binding::Image(id, Reference::Chosen(resolver)) => Origin::Chosen(id, resolver),
            Binding::Image(id, Reference::Local(at)) if self.images[id].is_function(at) => {
                Origin::Code(id, at)
            }
            Binding::Image(id, Reference::Local(at)) => {
                let is_code = self.images[id].is_code(at);
                self.reached.borrow_mut().read_as_data.extend(is_code.then_some(id));
                let address = self.data_address(id, at);
                // In a stripped file, nothing tells a hand-written function from a table.
                if is_code && self.images[id].extent_at(at).is_none() {
                    let routine = self.exposed(Origin::Code(id, at));
                    self.reached.borrow_mut().strays.insert(as_constant(address.clone()), routine);
                }
                return address;
            }
            Binding::Image(id, Reference::ThreadLocal(offset)) => {
                return (self.part(id, Part::ThreadLocals), offset as i64);
            }
            Binding::Image(_, Reference::Symbol(..)) => unreachable!("a bound symbol is defined"),
        };
        let routine = self.exposed(origin);
        (global(&self.reached().routines[routine].name), 0)
    }

    pub fn constant(&self, image: ImageId, reference: Reference) -> String {
        as_constant(self.address(image, reference))
    }

    /// An address between the constants and the variables belongs to the nearer.
    pub fn data_address(&self, id: ImageId, address: u64) -> (String, i64) {
        let Image { constants, variables, .. } = &*self.images[id];
        let (part, area) =
            match address as i64 > constants.range.end.midpoint(variables.range.start) as i64 {
                true => (Part::Variables, variables),
                false => (Part::Constants, constants),
            };
        self.reached
            .borrow_mut()
            .variables
            .extend(variables.range.contains(&address).then_some((id, address)));
        (self.part(id, part), address.wrapping_sub(area.range.start / ALIGNMENT * ALIGNMENT) as i64)
    }

    pub fn part(&self, id: ImageId, part: Part) -> String {
        global(&format!("{}{SEPARATOR}data.{id}.{}", self.images[id].name(), part as u8))
    }

    /// Each thread's table of the spin locks that it holds.
    pub fn table_of_locks(&self) -> String {
        self.reached.borrow_mut().has_table_of_locks = true;
        global(&format!("the locks that a thread holds{SEPARATOR}table"))
    }
}

fn as_constant((symbol, offset): (String, i64)) -> String {
    match offset {
        0 => symbol,
        _ => format!("getelementptr (i8, ptr {symbol}, i64 {offset})"),
    }
}
