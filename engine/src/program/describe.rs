//! Source names for memory: `queue->head`, not an address.
//!
//! An access is named by walking back from its address operand through the bytecode, to a variable
//! whose type then gives the members. Indices are left out unless they are plain variables, so that
//! a name does not depend on which run met the access.

use super::{
    Address, CallSite, Callee, Function, GlobalId, Member, Op, Place, Program, Shape, Site, Slot,
    Storage, Type, TypeId,
};

/// How far back through loads and address arithmetic a name is followed.
const MAX_DEPTH: u32 = 8;

/// What a pointer points at.
struct Target {
    name: String,
    /// `name` is a pointer to the object, not the object or a reference to it.
    is_behind_pointer: bool,
    ty: Option<TypeId>,
    offset: u64,
    /// The variable indices that were applied, outermost first.
    indices: Vec<String>,
}

impl Target {
    fn object(name: &str, ty: Option<TypeId>, offset: u64) -> Target {
        Target { name: name.to_owned(), is_behind_pointer: false, ty, offset, indices: Vec::new() }
    }
}

impl Program {
    /// The expression through which the instruction at `site` reaches memory. For a call that is
    /// its `argument`, counted in words.
    pub fn describe_access(&self, site: Site, argument: usize, size: u64) -> Option<String> {
        let at = match self.op(site) {
            Op::Load { at, .. } | Op::Store { at, .. } => *at,
            Op::LoadWide { address, .. } | Op::StoreWide { address, .. } => Address::of(*address),
            Op::Atomic(atomic) => Address::of(atomic.address),
            Op::Call(call) => Address::of(*call.arguments.get(argument)?),
            _ => return None,
        };
        let namer = Namer { program: self, function: self.function_at(site) };
        let name = self.select(namer.address(at, site, 0)?, size).0;
        let file = self.location(site).map(|location| &self.debug.file_of(location).path);
        Some(match file {
            Some(file) if file.ends_with(".rs") => name.replace("->", "."),
            _ => name.replace("this->", ""),
        })
    }

    /// The part of a global that `size` bytes at `offset` lie in.
    pub fn describe_global(&self, id: GlobalId, offset: u64, size: u64) -> String {
        let global = &self.globals[id.index()];
        self.select(Target::object(&global.name, global.ty, offset), size).0
    }

    /// The same for the local variable that the `Op::Alloca` at `site` makes.
    pub fn describe_local(&self, site: Site, offset: u64, size: u64) -> Option<String> {
        let place = Place::Memory(self.op(site).definition().0);
        let variable = self.function_at(site).variables.iter().find(|v| v.place == place)?;
        Some(self.select(Target::object(&variable.name, variable.ty, offset), size).0)
    }

    fn ty(&self, id: Option<TypeId>) -> Option<&Type> {
        id.map(|id| &self.debug.types[id.index()])
    }

    /// Narrows a target to the innermost member or element that holds the whole access.
    fn select(&self, target: Target, size: u64) -> (String, Option<TypeId>) {
        let Target { mut name, mut is_behind_pointer, mut ty, mut offset, indices } = target;
        let mut indices = indices.into_iter().peekable();
        if is_behind_pointer && let Some(pointee) = self.ty(ty).filter(|ty| ty.size > 0) {
            let is_indexed = indices.peek().is_some() && !self.has_array_at(pointee, offset);
            if is_indexed || (offset >= pointee.size && !self.has_array_at(pointee, offset)) {
                name = format!("{name}[{}]", indices.next().as_deref().unwrap_or(".."));
                (is_behind_pointer, offset) = (false, offset % pointee.size);
            }
        }
        while let Some(outer) = self.ty(ty) {
            match &outer.shape {
                Shape::Array(element) if !is_behind_pointer => {
                    let stride = self.debug.types[element.index()].size.max(1);
                    if offset % stride + size > stride {
                        break;
                    }
                    name = format!("{name}[{}]", indices.next().as_deref().unwrap_or(".."));
                    while let Some(inner) = indices.next_if(|_| self.is_scalar(*element)) {
                        name = format!("{name}[{inner}]");
                    }
                    (ty, offset) = (Some(*element), offset % stride);
                }
                Shape::Record(_) => {
                    let separator = if is_behind_pointer { "->" } else { "." };
                    let Some(member) = outer.member_holding(offset, size) else {
                        return match outer.bit_fields_in(offset, size).as_slice() {
                            [] => break,
                            [field] => (format!("{name}{separator}{field}"), None),
                            fields => (format!("{name}{separator}{{{}}}", fields.join(", ")), None),
                        };
                    };
                    let Some(member_name) = member.source_name() else { break };
                    if !member_name.is_empty() {
                        name = format!("{name}{separator}{member_name}");
                        is_behind_pointer = false;
                    }
                    (ty, offset) = (Some(member.ty), offset - member.bit_offset / 8);
                }
                _ => break,
            }
        }
        (if is_behind_pointer { format!("*{name}") } else { name }, ty)
    }

    fn is_scalar(&self, id: TypeId) -> bool {
        matches!(
            self.debug.types[id.index()].shape,
            Shape::Scalar | Shape::Pointer(_) | Shape::Reference(_)
        )
    }

    fn has_array_at(&self, ty: &Type, offset: u64) -> bool {
        matches!(ty.shape, Shape::Array(_))
            || ty.member_holding(offset, 1).is_some_and(|member| {
                let inner = &self.debug.types[member.ty.index()];
                self.has_array_at(inner, offset - member.bit_offset / 8)
            })
    }
}

impl Member {
    /// `None` for the insides of the library's types, which mean nothing to its users.
    fn source_name(&self) -> Option<&str> {
        match self.name.strip_prefix("__") {
            // The fields of Rust's tuples.
            Some(number) => number.parse::<u32>().is_ok().then_some(number),
            None => (!self.name.starts_with("_M_")).then_some(&self.name),
        }
    }
}

impl Type {
    /// The names of the members in a word, if some of them are bit-fields.
    fn bit_fields_in(&self, offset: u64, size: u64) -> Vec<&str> {
        let (Shape::Record(members), 1..=8) = (&self.shape, size) else { return Vec::new() };
        let bytes = offset..offset.saturating_add(size);
        let inside = members.iter().filter(|member| bytes.contains(&(member.bit_offset / 8)));
        let has_bit_field = inside.clone().any(|member| member.bit_size % 8 != 0);
        inside.filter(|_| has_bit_field).map(|member| member.name.as_str()).collect()
    }

    /// The one member that holds these bytes.
    fn member_holding(&self, offset: u64, size: u64) -> Option<&Member> {
        let Shape::Record(members) = &self.shape else { return None };
        let start = offset.saturating_mul(8);
        let end = start.saturating_add(size.saturating_mul(8));
        members.iter().find(|member| {
            let is_flexible = member.bit_size == 0;
            member.bit_offset <= start
                && (is_flexible || end <= member.bit_offset + member.bit_size)
        })
    }
}

struct Namer<'a> {
    program: &'a Program,
    function: &'a Function,
}

impl Namer<'_> {
    fn address(&self, at: Address, site: Site, depth: u32) -> Option<Target> {
        let mut target = self.pointer(at.base, site, depth)?;
        target.offset = target.offset.checked_add_signed(i64::from(at.offset))?;
        if at.index != Slot::ZERO {
            target.indices.push(self.index(at.index, site).unwrap_or("..").to_owned());
        }
        Some(target)
    }

    /// What the pointer in `slot` points at, just before `site`.
    fn pointer(&self, slot: Slot, site: Site, depth: u32) -> Option<Target> {
        let variables = &self.function.variables;
        let held_in = |slot| {
            variables.iter().find_map(|variable| match variable.place {
                Place::Memory(own) if own == slot => {
                    Some(Target::object(&variable.name, variable.ty, 0))
                }
                Place::Value(own) if own == slot => {
                    self.through(variable.name.clone(), variable.ty)
                }
                _ => None,
            })
        };
        if let Some(target) = held_in(slot) {
            return Some(target);
        }
        let Function { preset, slots, .. } = self.function;
        let preset_index = (slot.index() + preset.len()).checked_sub(*slots as usize);
        if let Some(constant) = preset_index.map(|index| preset[index]).filter(|&word| word != 0) {
            return self.global(constant, false);
        }
        let definition = self.definition(slot, site).filter(|_| depth < MAX_DEPTH);
        // Unoptimised code may copy a value to its variable, and go on using the original.
        let since = definition.map_or(self.function.code.start, |defined_at| defined_at.0);
        let in_copy = (since..site.0).find_map(|earlier| match *self.program.op(Site(earlier)) {
            Op::Move { dst, src } if src == slot && slot != Slot::ZERO => held_in(dst),
            _ => None,
        });
        if in_copy.is_some() {
            return in_copy;
        }
        let defined_at = definition?;
        match *self.program.op(defined_at) {
            Op::Move { src, .. } => self.pointer(src, defined_at, depth + 1),
            Op::Address { at, .. } => self.address(at, defined_at, depth + 1),
            Op::ThreadLocal { offset, .. } => self.global(offset, true),
            Op::Load { at, .. } => {
                let (name, ty) = self.program.select(self.address(at, defined_at, depth + 1)?, 8);
                self.through(if name.starts_with('*') { format!("({name})") } else { name }, ty)
            }
            Op::Call(ref call) => self.accessor(call, defined_at, depth),
            _ => None,
        }
    }

    /// What a smart pointer, an iterator or a container of the library gives access to.
    fn accessor(&self, call: &CallSite, site: Site, depth: u32) -> Option<Target> {
        let Callee::Function(id) = call.callee else { return None };
        let method = self.program.library_call(site)?;
        let (Shape::Pointer(ty) | Shape::Reference(ty)) =
            self.program.ty(self.program.function(id).result_type)?.shape
        else {
            return None;
        };
        let object = self.pointer(*call.arguments.first()?, site, depth + 1)?;
        let name = self.program.select(object, 8).0;
        Some(match method.rsplit("::").next()? {
            "operator->" | "operator*" | "get" | "deref" | "deref_mut" | "as_ptr"
            | "as_mut_ptr" | "data" => Target {
                is_behind_pointer: true,
                ..Target::object(name.trim_start_matches('*'), ty, 0)
            },
            "operator[]" | "at" | "index" | "index_mut" | "add" | "offset" => {
                Target::object(&format!("{}[..]", name.trim_start_matches('*')), ty, 0)
            }
            method => Target::object(&format!("{name}.{method}()"), ty, 0),
        })
    }

    fn through(&self, name: String, pointer: Option<TypeId>) -> Option<Target> {
        let (ty, is_behind_pointer) = match self.program.ty(pointer)?.shape {
            Shape::Pointer(ty) => (ty, true),
            Shape::Reference(ty) => (ty, false),
            _ => return None,
        };
        Some(Target { name, is_behind_pointer, ty, offset: 0, indices: Vec::new() })
    }

    fn global(&self, address: u64, is_thread_local: bool) -> Option<Target> {
        let global = self.program.globals.iter().find(|global| {
            (global.storage == Storage::ThreadLocal) == is_thread_local
                && address.wrapping_sub(global.address) < global.size
        })?;
        Some(Target::object(&global.name, global.ty, address - global.address))
    }

    fn index(&self, slot: Slot, site: Site) -> Option<&str> {
        let variables = &self.function.variables;
        if let Some(variable) = variables.iter().find(|v| v.place == Place::Value(slot)) {
            return Some(&variable.name);
        }
        let defined_at = self.definition(slot, site)?;
        match *self.program.op(defined_at) {
            Op::Move { src, .. } | Op::SignExtend { src, .. } => self.index(src, defined_at),
            _ => None,
        }
    }

    fn definition(&self, slot: Slot, before: Site) -> Option<Site> {
        let mut earlier = (self.function.code.start..before.0).rev().map(Site);
        earlier.find(|&site| self.program.op(site).definition() == (slot, 1))
    }
}
