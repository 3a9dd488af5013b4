//! The program's types, and those that expressions make of them.

use std::cell::RefCell;
use std::rc::Rc;

use forebode_engine::Program;
use forebode_engine::program::declarations::{Kind, SourceType, TypeRef};
use rustc_hash::FxHashMap;

/// No honest chain of aliases, pointers or arrays is longer, and a damaged one may be a ring.
const MAX_CHAIN: usize = 64;

const fn integer(is_signed: bool) -> Kind {
    Kind::Integer { is_signed }
}

/// Those that casts and arithmetic can rely on, whatever the program declares.
const BUILT_IN: [(&str, u64, Kind); 12] = [
    ("bool", 1, Kind::Boolean),
    ("char", 1, Kind::Character { is_signed: true }),
    ("unsigned char", 1, Kind::Character { is_signed: false }),
    ("short", 2, integer(true)),
    ("unsigned short", 2, integer(false)),
    ("int", 4, integer(true)),
    ("unsigned", 4, integer(false)),
    ("unsigned int", 4, integer(false)),
    ("long", 8, integer(true)),
    ("unsigned long", 8, integer(false)),
    ("float", 4, Kind::Float),
    ("double", 8, Kind::Float),
];

pub struct Types {
    all: RefCell<Vec<Rc<SourceType>>>,
    /// By target, and for an array its length.
    derived: RefCell<FxHashMap<(TypeRef, Option<u64>), TypeRef>>,
    named: FxHashMap<String, TypeRef>,
    /// C has names of their own for these, and one unit may only declare what another defines.
    tagged: FxHashMap<String, TypeRef>,
    is_c: bool,
}

impl Types {
    pub fn new(program: &Program) -> Types {
        let void = [SourceType { name: "void".to_owned(), size: 0, kind: Kind::Void }];
        let declared = program.debug.declarations.as_ref().map_or(&void[..], |all| &all.types);
        let built_in =
            BUILT_IN.map(|(name, size, kind)| SourceType { name: name.to_owned(), size, kind });
        let all: Vec<_> = declared.iter().cloned().chain(built_in).map(Rc::new).collect();
        let (mut named, mut tagged) = (FxHashMap::default(), FxHashMap::default());
        for (number, ty) in (0..).zip(&all).filter(|(_, ty)| !ty.name.is_empty()) {
            match ty.kind {
                Kind::Record(_) | Kind::Enumeration(_) if ty.size == 0 => None,
                Kind::Record(_) | Kind::Enumeration(_) => {
                    tagged.insert(ty.name.clone(), TypeRef(number))
                }
                _ => named.insert(ty.name.clone(), TypeRef(number)),
            };
        }
        let mut own_files = program.debug.files.iter().filter(|file| !file.is_library);
        let is_c = own_files.all(|file| file.path.ends_with(".c") || file.path.ends_with(".h"));
        Types { all: RefCell::new(all), derived: RefCell::default(), named, tagged, is_c }
    }

    fn get(&self, ty: TypeRef) -> Rc<SourceType> {
        self.all.borrow()[ty.index()].clone()
    }

    /// Without typedefs and qualifiers, and defined if any unit defines it.
    pub fn resolve(&self, ty: TypeRef) -> Rc<SourceType> {
        let mut found = self.get(ty);
        for _ in 0..MAX_CHAIN {
            found = self.get(match (&found.kind, found.size) {
                (&Kind::Alias(target), _) => target,
                (Kind::Record(_), 0) if self.tagged.contains_key(&found.name) => {
                    self.tagged[&found.name]
                }
                _ => break,
            });
        }
        found
    }

    pub fn size(&self, ty: TypeRef) -> u64 {
        let (mut ty, mut count) = (self.resolve(ty), 1_u64);
        for _ in 0..MAX_CHAIN {
            let Kind::Array(element, length) = ty.kind else { break };
            (ty, count) = (self.resolve(element), count.saturating_mul(length.unwrap_or(0)));
        }
        let is_pointer = matches!(ty.kind, Kind::Pointer(_) | Kind::Reference(_));
        count.saturating_mul(if is_pointer { 8 } else { ty.size })
    }

    /// `name` may start with `struct`, `class`, `union` or `enum`.
    pub fn named(&self, name: &str) -> Option<TypeRef> {
        match name.split_once(' ') {
            Some(("struct" | "class" | "union" | "enum", tag)) => self.tagged.get(tag).copied(),
            _ => self.named.get(name).or_else(|| self.tagged.get(name)).copied(),
        }
    }

    pub fn built_in(&self, name: &str) -> TypeRef {
        self.named[name]
    }

    pub fn enumerator(&self, name: &str) -> Option<(TypeRef, i128)> {
        (0..).zip(self.all.borrow().iter()).find_map(|(number, ty)| {
            let Kind::Enumeration(enumerators) = &ty.kind else { return None };
            let plain = name.strip_prefix(&ty.name).and_then(|rest| rest.strip_prefix("::"));
            let found = enumerators.iter().find(|(own, _)| own == plain.unwrap_or(name))?;
            Some((TypeRef(number), found.1))
        })
    }

    pub fn pointer_to(&self, target: TypeRef) -> TypeRef {
        self.derive((target, None), Kind::Pointer(target))
    }

    pub fn array_of(&self, element: TypeRef, length: u64) -> TypeRef {
        self.derive((element, Some(length)), Kind::Array(element, Some(length)))
    }

    fn derive(&self, key: (TypeRef, Option<u64>), kind: Kind) -> TypeRef {
        *self.derived.borrow_mut().entry(key).or_insert_with(|| {
            let mut all = self.all.borrow_mut();
            all.push(Rc::new(SourceType { name: String::new(), size: 0, kind }));
            TypeRef(all.len() as u32 - 1)
        })
    }

    /// As C would spell it, without qualifiers.
    pub fn name(&self, ty: TypeRef) -> String {
        let (mut ty, mut declarator) = (self.get(ty), String::new());
        let bracketed = |text: &str| match text.starts_with(['*', '&']) {
            true => format!("({text})"),
            false => text.to_owned(),
        };
        for _ in 0..MAX_CHAIN {
            let inner;
            (inner, declarator) = match ty.kind {
                _ if !ty.name.is_empty() => break,
                Kind::Alias(target) => (target, declarator),
                Kind::Pointer(target) => (target, format!("*{declarator}")),
                Kind::Reference(target) => (target, format!("&{declarator}")),
                Kind::Array(element, length) => {
                    let length = length.map(|length| length.to_string()).unwrap_or_default();
                    (element, format!("{}[{length}]", bracketed(&declarator)))
                }
                _ => break,
            };
            ty = self.get(inner);
        }
        let keyword = match &ty.kind {
            Kind::Record(record) if self.is_c && record.is_union => "union ",
            Kind::Record(_) if self.is_c => "struct ",
            Kind::Enumeration(_) if self.is_c => "enum ",
            _ => "",
        };
        let name = match ty.kind {
            Kind::Function => "function",
            _ if ty.name.is_empty() => "{...}",
            _ => &ty.name,
        };
        format!("{keyword}{name} {declarator}").trim_end().to_owned()
    }
}
