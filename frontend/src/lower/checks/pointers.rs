//! Follows pointers from the member arrays that they were taken from, through locals and calls.
//!
//! SoftBound (Nagarakatte and others, section 3) gives every pointer its bounds. Here objects have
//! theirs already, so only the locals and parameters that a member array can reach are *holders* of
//! bounds. A pointer that is cast to a structure, or enters optimised code, may rightly mean the whole
//! structure from there on. It has its object's bounds, and so has one that goes through memory or to a
//! function whose address is taken.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Extent, array_size, extent_of};
use super::duty::{Bounds, Duty};
use super::indices::bounded_indices;
use super::layouts::{Layouts, is_array, is_named};
use crate::library::LIBRARY_ATTRIBUTE;
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};
use crate::lower::symbols::as_function;
use crate::lower::{constant_offset, is_promotable};

/// A pointer that is computed from more values than this is not followed, which keeps the cost linear.
const MAX_SOURCES: usize = 64;

/// An optimiser turns members into offsets, so only here does the code say what an address means.
fn is_unoptimised(function: Value) -> bool {
    function.has_keyword_attribute("optnone")
}

/// Our C++ runtime is optimised, but it takes whole objects by reference and only buffers by pointer.
fn is_followed_into(function: Value) -> bool {
    is_unoptimised(function)
        || function.has_function_attribute(LIBRARY_ATTRIBUTE) && function.name().starts_with("_Z")
}

/// The bounds of a function's result.
#[derive(Clone, Copy, PartialEq)]
enum Returned {
    /// Those of the parameter of this number.
    Parameter(u32),
    /// It is the start of an array of this size.
    Array(u64),
}

/// Traces pointers back to their bounds, as if every local and parameter were a holder.
pub struct Tracer {
    layouts: Layouts,
    /// Whether a local or a function's parameters can hold bounds.
    can_hold: FxHashMap<Value, bool>,
    returned: FxHashMap<Value, Option<Returned>>,
    /// The holders whose pointers are taken for bytes.
    pub bytewise: FxHashSet<Value>,
}

impl Tracer {
    pub fn new(module: Module) -> Tracer {
        let (can_hold, returned, bytewise) = Default::default();
        Tracer { layouts: Layouts::new(module), can_hold, returned, bytewise }
    }

    /// Each with its instruction.
    pub fn duties_in(&mut self, function: Value) -> Vec<(Value, Duty)> {
        let (is_followed, mut duties) = (is_followed_into(function), Vec::new());
        for instruction in function.instructions() {
            let indices = bounded_indices(&self.layouts, instruction).into_iter();
            let mut own = Vec::from_iter(indices.map(|(index, length)| Duty::Index(index, length)));
            own.extend(self.guards(instruction, is_followed));
            own.extend(is_followed.then(|| self.duties_of(instruction)).into_iter().flatten());
            duties.extend(own.into_iter().map(|duty| (instruction, duty)));
        }
        duties
    }

    /// For the arrays that a call of the library may write to, be they named there or `is_followed` to it.
    fn guards(&mut self, call: Value, is_followed: bool) -> Vec<Duty> {
        let Some(extent) = extent_of(call) else { return Vec::new() };
        let is_traced = is_followed && extent != Extent::Fixed;
        let bounds_of = |start: Value| match array_size(&mut self.layouts, call, start, extent) {
            Some(size) => Some(Bounds::Array { start, size }),
            None if is_traced && !start.is_constant() => {
                self.bounds(start, call).and_then(|own| self.as_bytes(own))
            }
            None => None,
        };
        let pointers = call.arguments().take(2).filter(|own| own.ty().is_plain_pointer());
        pointers.filter_map(bounds_of).map(Duty::Guard).collect()
    }

    fn duties_of(&mut self, instruction: Value) -> Vec<Duty> {
        let pointer = match instruction.opcode() {
            Opcode::LLVMStore => instruction.operand(1),
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => {
                instruction.operand(0)
            }
            _ if instruction.is_call() => return self.duties_of_call(instruction),
            _ => return Vec::new(),
        };
        if instruction.opcode() == Opcode::LLVMStore && self.is_pointer_local(pointer) {
            let bounds = self.bounds(instruction.operand(0), instruction);
            let is_stepped = bounds == Some(Bounds::HeldBy(pointer));
            return Vec::from_iter((!is_stepped).then_some(Duty::Give(pointer, bounds)));
        }
        let is_open = !is_seen_to(&self.layouts, pointer);
        let bounds = is_open.then(|| self.bounds(pointer, instruction)).flatten();
        Vec::from_iter(bounds.map(|bounds| Duty::Check(pointer, bounds)))
    }

    fn duties_of_call(&mut self, call: Value) -> Vec<Duty> {
        let callee = as_function(call.callee()).filter(|&own| self.takes_bounds(own));
        let Some(callee) = callee else { return Vec::new() };
        let passed = (0..).zip(callee.parameters()).filter(|own| own.1.ty().is_plain_pointer());
        let is_whole = |at| {
            call.by_value_argument(at).is_some()
                || call.passes_reference(at) && !is_unoptimised(callee)
        };
        let passed = passed.map(|(at, to)| (to, (!is_whole(at)).then(|| call.operand(at))));
        passed.map(|(to, own)| Duty::Give(to, own.and_then(|own| self.bounds(own, call)))).collect()
    }

    fn is_pointer_local(&mut self, local: Value) -> bool {
        let is_first = || local.block().function().blocks().next() == Some(local.block());
        local.is_instruction(Opcode::LLVMAlloca)
            && local.allocated_type().is_plain_pointer()
            && *self.can_hold.entry(local).or_insert_with(|| is_first() && is_promotable(local))
    }

    /// Bounds go as further arguments, so no caller may pass more than the function declares.
    fn takes_bounds(&mut self, function: Value) -> bool {
        let is_exact_call = |user: Value| {
            user.is_call()
                && user.call_type() == function.value_type()
                && user.arguments().all(|own| own != function)
        };
        *self.can_hold.entry(function).or_insert_with(|| {
            is_followed_into(function)
                && !function.is_declaration()
                && !function.value_type().is_variadic()
                && function.users().all(is_exact_call)
        })
    }

    /// Those of a pointer that `user` has as an operand.
    fn bounds(&mut self, pointer: Value, user: Value) -> Option<Bounds> {
        let (mut open, mut seen, mut found) = (vec![pointer], FxHashSet::default(), None);
        while let Some(value) = open.pop() {
            (seen.len() < MAX_SOURCES && value.ty().is_plain_pointer()).then_some(())?;
            if !seen.insert(value) {
                continue;
            }
            match self.own_bounds(value, user) {
                Some(bounds) => (*found.get_or_insert(bounds) == bounds).then_some(())?,
                None => open.extend(self.sources(value)?),
            }
        }
        let steps_by_bytes = |own: &Value| {
            own.is_element_pointer() && self.layouts.module.stride(own.indexed_type()) == 1
        };
        if seen.iter().any(steps_by_bytes) { self.as_bytes(found?) } else { found }
    }

    /// What is left of the bounds of a pointer that is taken for bytes.
    fn as_bytes(&mut self, bounds: Bounds) -> Option<Bounds> {
        if let Bounds::HeldBy(holder) = bounds {
            self.bytewise.insert(holder);
        }
        (!bounds.is_of_first_member()).then_some(bounds)
    }

    fn own_bounds(&mut self, pointer: Value, user: Value) -> Option<Bounds> {
        if pointer.kind() == ValueKind::LLVMArgumentValueKind {
            return Some(Bounds::HeldBy(pointer));
        } else if pointer.is_instruction(Opcode::LLVMLoad) {
            let local = pointer.operand(0);
            return self.is_pointer_local(local).then_some(Bounds::HeldBy(local));
        }
        let function = Some(user.block().function()).filter(|&own| is_unoptimised(own))?;
        let size = match pointer.kind() {
            ValueKind::LLVMGlobalVariableValueKind => self.first_array(pointer, function)?,
            _ if pointer.is_call() => match self.returned_by(pointer)? {
                Returned::Array(size) => size,
                Returned::Parameter(_) => return None,
            },
            _ => selected_array(&self.layouts, pointer)?,
        };
        (size > 0).then_some(Bounds::Array { start: pointer, size })
    }

    /// The size of the array that a global structure begins with, unless the function may mean more.
    fn first_array(&mut self, global: Value, function: Value) -> Option<u64> {
        is_named(global.value_type()).then_some(())?;
        let array = self.layouts.inner_arrays(global).first()?.ty;
        let is_meant = !self.layouts.may_mean_whole(function, global, array);
        is_meant.then(|| self.layouts.module.stride(array))
    }

    /// The pointers whose bounds this one has. `None` if it has none.
    fn sources(&mut self, pointer: Value) -> Option<Vec<Value>> {
        if pointer.is_element_pointer() {
            return stays_in_array(pointer).then(|| vec![pointer.operand(0)]);
        } else if pointer.is_call() {
            let Returned::Parameter(at) = self.returned_by(pointer)? else { return None };
            return Some(vec![pointer.operand(at)]);
        }
        let is_choice =
            [Opcode::LLVMPHI, Opcode::LLVMSelect].iter().any(|&own| pointer.is_instruction(own));
        is_choice.then(|| pointer.operands().filter(|own| own.ty().is_plain_pointer()).collect())
    }

    fn returned_by(&mut self, call: Value) -> Option<Returned> {
        let function = as_function(call.callee())?;
        if let Some(&known) = self.returned.get(&function) {
            return known;
        }
        // A function that calls itself finds this.
        self.returned.insert(function, None);
        let returned = self.takes_bounds(function).then(|| self.source_of_results(function))??;
        *self.returned.entry(function).insert_entry(Some(returned)).get()
    }

    /// What all results but null are derived from, by way of any locals.
    fn source_of_results(&mut self, function: Value) -> Option<Returned> {
        let ends = function.blocks().filter_map(|block| block.instructions().last());
        let mut open = Vec::from_iter(ends.filter(|own| own.opcode() == Opcode::LLVMRet));
        let (mut seen, mut found) = (FxHashSet::default(), None);
        // Each is a `ret` or a store, whose value comes first.
        while let Some(user) = open.pop() {
            let result = user.operand(0);
            if result.is_zero() {
                continue;
            }
            let returned = match self.bounds(result, user)? {
                Bounds::Array { start, size } => {
                    let is_start =
                        !start.is_constant() && [result, decayed(result)].contains(&start);
                    (is_start && user.opcode() == Opcode::LLVMRet)
                        .then_some(Returned::Array(size))?
                }
                Bounds::HeldBy(local) if local.is_instruction(Opcode::LLVMAlloca) => {
                    let stores = local.users().filter(|own| own.opcode() == Opcode::LLVMStore);
                    open.extend(stores.filter(|&own| seen.insert(own)));
                    continue;
                }
                Bounds::HeldBy(parameter) => Returned::Parameter(
                    function.parameters().position(|own| own == parameter)? as u32,
                ),
            };
            (*found.get_or_insert(returned) == returned).then_some(())?;
        }
        found
    }
}

/// The array whose first element this is the address of, or else the pointer itself.
fn decayed(pointer: Value) -> Value {
    let is_first = pointer.is_element_pointer() && pointer.operands().skip(1).all(Value::is_zero);
    if is_first { pointer.operand(0) } else { pointer }
}

/// The type of a structure's only member, as deep as that goes. So `std::array` is an array.
fn unwrapped(ty: Type) -> Type {
    if matches!(ty.kind(), TypeKind::Struct(1)) { unwrapped(ty.field(0)) } else { ty }
}

/// The size of the array that this is the address of, if other members follow it.
fn selected_array(layouts: &Layouts, gep: Value) -> Option<u64> {
    let is_selection =
        gep.is_element_pointer() && is_named(gep.indexed_type()) && gep.operands().count() == 3;
    let field = is_selection.then(|| gep.operand(2).as_integer())??;
    let member = unwrapped(gep.indexed_type().field(field as u32));
    let is_followed = layouts.inner_arrays(gep).iter().any(|own| own.ty == member);
    is_followed.then(|| layouts.module.stride(member))
}

/// Whether an address is meant to be in the array that its base is in. One that takes the base for a
/// structure is not, nor is the step back of `container_of`, nor is a constant offset in a global.
fn stays_in_array(gep: Value) -> bool {
    let ty = unwrapped(gep.indexed_type());
    let steps_back = gep.operands().skip(1).any(|by| match by.as_integer() {
        Some(by) => by < -1,
        None => by.is_instruction(Opcode::LLVMSub) && by.operand(0).is_zero(),
    });
    let is_offset = gep.is_constant()
        && gep.operand(0).kind() == ValueKind::LLVMGlobalVariableValueKind
        && !is_array(ty);
    !matches!(ty.kind(), TypeKind::Struct(_)) && !steps_back && !is_offset
}

/// Whether an access needs no check here, since it names an element or has its index checked.
fn is_seen_to(layouts: &Layouts, pointer: Value) -> bool {
    let names_element = pointer.is_element_pointer()
        && pointer.operands().count() > 2
        && pointer.operand(1).is_zero()
        && constant_offset(layouts.module, pointer).is_some();
    pointer.is_constant() || names_element || !bounded_indices(layouts, pointer).is_empty()
}
