//! Says which arrays begin at an address, and have more of their object after them.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Metadata, Module, Opcode, Type, TypeKind, Value, ValueKind};
use crate::lower::constant_offset;
use crate::lower::debug::tag;

/// An array inside a larger object, which is not the last member of a structure.
pub struct InnerArray {
    pub ty: Type,
    /// Whether it is an element of another array.
    pub is_row: bool,
    /// Whether it begins its structure.
    pub is_first: bool,
}

/// What a module tells of the structures that its addresses lie in.
pub struct Layouts {
    pub module: Module,
    /// The size of each structure of the source, with where its last member begins. Few modules need them.
    last_members: OnceCell<FxHashSet<(u64, u64)>>,
    /// For each function, the constants that it mentions.
    numbers: FxHashMap<Value, FxHashSet<u64>>,
}

impl Layouts {
    pub fn new(module: Module) -> Layouts {
        Layouts { module, last_members: OnceCell::new(), numbers: FxHashMap::default() }
    }

    /// Those that start at an address, outermost first.
    pub fn inner_arrays(&self, address: Value) -> Vec<InnerArray> {
        let module = self.module;
        let Some((mut ty, mut offset)) = surroundings(module, address) else { return Vec::new() };
        let (mut arrays, mut is_followed, mut is_row, mut is_first) =
            (Vec::new(), false, false, true);
        while offset < module.stride(ty) {
            match ty.kind() {
                TypeKind::Struct(count) if is_named(ty) => {
                    let starts_before = |&field: &u32| module.field_offset(ty, field) <= offset;
                    let Some(field) = (0..count).rfind(starts_before) else { break };
                    is_followed = is_followed || self.is_followed(ty, field);
                    (is_row, is_first) = (false, field == 0);
                    (offset, ty) = (offset - module.field_offset(ty, field), ty.field(field));
                }
                TypeKind::Array(element, _) => {
                    if offset == 0 && (is_followed || is_row) {
                        arrays.push(InnerArray { ty, is_row, is_first });
                    }
                    (offset, ty, is_row) = (offset % module.stride(element), element, true);
                }
                _ => break,
            }
        }
        arrays
    }

    /// Whether a field could hold an array, and has a member after it. Clang ends a structure with an array of
    /// bytes where it needs padding, and only the debug information tells that from a member.
    pub fn is_followed(&self, structure: Type, field: u32) -> bool {
        let TypeKind::Struct(count) = structure.kind() else { return false };
        let is_member = |last: u32| match structure.field(last).kind() {
            TypeKind::Array(element, _) if matches!(element.kind(), TypeKind::Integer(8)) => {
                let place =
                    (self.module.stride(structure), self.module.field_offset(structure, last));
                self.last_members.get_or_init(|| last_members(self.module)).contains(&place)
            }
            _ => true,
        };
        matches!(structure.field(field).kind(), TypeKind::Array(..) | TypeKind::Struct(_))
            && (field + 2 < count || field + 2 == count && is_member(field + 1))
    }

    /// Whether a function may mean more than this `array` by the address of a global that begins with it.
    /// Clang spells the two addresses alike, but a function that means the structure mentions its size.
    pub fn may_mean_whole(&mut self, function: Value, global: Value, array: Type) -> bool {
        let numbers = self.numbers.entry(function).or_insert_with(|| {
            let operands = function.instructions().flat_map(Value::operands);
            operands.filter_map(|own| Some(own.as_integer()? as u64)).collect()
        });
        let first_of =
            |own: &Type| matches!(own.kind(), TypeKind::Struct(1..)).then(|| own.field(0));
        let around = std::iter::successors(Some(global.value_type()), first_of);
        let mut sizes = around.map(|own| self.module.stride(own));
        sizes.any(|size| size > self.module.stride(array) && numbers.contains(&size))
    }
}

/// Of the structures that the types of the module's variables lead to.
fn last_members(module: Module) -> FxHashSet<(u64, u64)> {
    let instructions = module.functions().flat_map(Value::instructions);
    let locals = instructions.flat_map(|own| module.variable_records_before(own));
    let globals = module.globals().filter_map(|own| module.variable_of(own));
    let variables = globals.chain(locals.map(|own| own.variable));
    let mut open = Vec::from_iter(variables.filter_map(Metadata::variable_type));
    let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
    while let Some(ty) = open.pop() {
        if !seen.insert(ty) {
            continue;
        }
        open.extend(ty.base_type());
        if matches!(ty.tag(), tag::STRUCT | tag::CLASS | tag::UNION) {
            let members = ty.members();
            let last = members.iter().map(|own| own.bit_offset() / 8).max();
            found.extend(last.map(|offset| (ty.bit_size() / 8, offset)));
            open.extend(members);
        }
    }
    found
}

/// A type that the code says lies around an address, and the address's offset in it.
fn surroundings(module: Module, address: Value) -> Option<(Type, u64)> {
    if address.kind() == ValueKind::LLVMGlobalVariableValueKind {
        return Some((address.value_type(), 0));
    } else if !address.is_element_pointer() {
        return address.is_instruction(Opcode::LLVMAlloca).then(|| (address.allocated_type(), 0));
    }
    let ty = address.indexed_type();
    let is_element =
        address.operands().count() == 3 && is_array(ty) && address.operand(1).is_zero();
    match constant_offset(module, address) {
        Some(offset) if is_named(ty) || is_element => Some((ty, offset as u64)),
        Some(offset) => {
            let (outer, start) = surroundings(module, address.operand(0))?;
            Some((outer, start.wrapping_add_signed(offset)))
        }
        // Any element is like the second, which does not begin the whole array.
        None => match ty.kind() {
            TypeKind::Array(element, _) if is_element => Some((ty, module.stride(element))),
            _ => None,
        },
    }
}

pub fn is_array(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Array(..))
}

/// The type of a union is that of one member, and the literal type of a constant follows its values.
pub fn is_named(ty: Type) -> bool {
    ty.structure_name()
        .is_some_and(|name| name.starts_with("struct.") || name.starts_with("class."))
}
