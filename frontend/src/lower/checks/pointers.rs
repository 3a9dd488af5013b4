//! Follows pointers from the member arrays that they were taken from, through locals and calls.
//!
//! SoftBound (Nagarakatte and others, section 3) gives every pointer its bounds. Here objects have
//! theirs already, so only the locals and parameters that a member array can reach are *holders* of
//! bounds. A pointer that goes through memory, is cast to a structure or enters optimised code may
//! rightly mean the whole structure from there on, and has its object's bounds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Extent, arrays_at, bounded_indices, extent_of, inner_arrays, is_named, member_arrays,
    surroundings,
};
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};
use crate::lower::symbols::as_function;
use crate::lower::{LIBRARY_ATTRIBUTE, constant_offset, is_promotable};

/// A pointer that is computed from more values than this is not followed, which keeps the cost linear.
const MAX_SOURCES: usize = 64;

/// Where the bounds of a pointer are found.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    /// The pointer was taken from this array, in the same function.
    Array {
        /// An address in it.
        inside: Value,
        /// How many of its bytes lie before that.
        offset: u64,
        /// In bytes.
        size: u64,
    },
    /// A local or a parameter has them, if it has any just now.
    HeldBy(Value),
}

/// What is to be done before an instruction.
#[derive(Clone, Copy)]
pub enum Duty {
    /// A local that is stored to, or a parameter of the callee, gets these bounds or none.
    Give(Value, Option<Bounds>),
    /// The pointer is accessed, and must lie within the bounds.
    Check(Value, Bounds),
    /// A library call that begins to write within the bounds must not leave them.
    Guard(Bounds),
}

impl Duty {
    /// Those that it reads.
    pub fn bounds(self) -> Option<Bounds> {
        match self {
            Duty::Give(_, bounds) => bounds,
            Duty::Check(_, bounds) | Duty::Guard(bounds) => Some(bounds),
        }
    }
}

/// The holders and the duties of a whole module.
#[derive(Default)]
pub struct MemberPointers {
    holders: FxHashSet<Value>,
    duties: FxHashMap<Value, Vec<Duty>>,
}

impl MemberPointers {
    /// The module must not have been instrumented yet.
    pub fn of(module: Module) -> MemberPointers {
        let mut tracer = Tracer::new(module);
        let functions = module.functions().filter(|&own| is_followed_into(own));
        let mut candidates = Vec::new();
        for instruction in functions.flat_map(Value::instructions) {
            candidates
                .extend(tracer.duties_of(instruction).into_iter().map(|it| (instruction, it)));
        }
        let holders = reached_from_arrays(candidates.iter().map(|own| own.1));
        let is_real = |own: &Bounds| !matches!(own, Bounds::HeldBy(by) if !holders.contains(by));
        let mut duties = FxHashMap::<Value, Vec<Duty>>::default();
        for (instruction, duty) in candidates {
            let duty = match duty {
                Duty::Give(to, bounds) if holders.contains(&to) => {
                    Duty::Give(to, bounds.filter(is_real))
                }
                Duty::Check(_, bounds) | Duty::Guard(bounds) if is_real(&bounds) => duty,
                _ => continue,
            };
            duties.entry(instruction).or_default().push(duty);
        }
        MemberPointers { holders, duties }
    }

    /// The parameters of a function that are holders, in their order.
    pub fn parameters(&self, function: Value) -> Vec<Value> {
        Vec::from_iter(function.parameters().filter(|own| self.holders.contains(own)))
    }

    /// The locals of a function that are holders.
    pub fn locals(&self, function: Value) -> Vec<Value> {
        let first = function.blocks().take(1).flat_map(|block| block.instructions());
        Vec::from_iter(first.filter(|own| self.holders.contains(own)))
    }

    /// A call gives bounds to all [`MemberPointers::parameters`] of its callee in their order, or to none.
    pub fn duties(&self, instruction: Value) -> &[Duty] {
        self.duties.get(&instruction).map_or(&[], Vec::as_slice)
    }
}

fn reached_from_arrays(duties: impl Iterator<Item = Duty>) -> FxHashSet<Value> {
    let (mut open, mut heirs) = (Vec::new(), FxHashMap::<Value, Vec<Value>>::default());
    for duty in duties {
        match duty {
            Duty::Give(to, Some(Bounds::Array { .. })) => open.push(to),
            Duty::Give(to, Some(Bounds::HeldBy(from))) => heirs.entry(from).or_default().push(to),
            _ => {}
        }
    }
    let mut reached = FxHashSet::default();
    while let Some(holder) = open.pop() {
        reached.insert(holder);
        open.extend(heirs.remove(&holder).into_iter().flatten());
    }
    reached
}

/// An optimiser turns members into offsets, so only here does the code say what an address means.
fn is_unoptimised(function: Value) -> bool {
    function.has_keyword_attribute("optnone")
}

/// Our C++ runtime is optimised, but it takes whole objects by reference and only buffers by pointer.
fn is_followed_into(function: Value) -> bool {
    is_unoptimised(function)
        || function.has_function_attribute(LIBRARY_ATTRIBUTE) && function.name().starts_with("_Z")
}

/// Traces pointers back to their bounds, as if every local and parameter were a holder.
struct Tracer {
    module: Module,
    /// Whether a local or a function's parameters can hold bounds.
    can_hold: FxHashMap<Value, bool>,
    /// For each function, the number of the parameter that its result is derived from.
    returned: FxHashMap<Value, Option<u32>>,
    /// For each function, the constants that it mentions.
    numbers: FxHashMap<Value, FxHashSet<u64>>,
}

impl Tracer {
    fn new(module: Module) -> Tracer {
        let (can_hold, returned, numbers) = Default::default();
        Tracer { module, can_hold, returned, numbers }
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
        let is_open = !is_seen_to(self.module, pointer);
        let bounds = is_open.then(|| self.bounds(pointer, instruction)).flatten();
        Vec::from_iter(bounds.map(|bounds| Duty::Check(pointer, bounds)))
    }

    fn duties_of_call(&mut self, call: Value) -> Vec<Duty> {
        let Some(callee) = as_function(call.callee()) else { return Vec::new() };
        if self.takes_bounds(callee) {
            let passed = (0..).zip(callee.parameters()).filter(|own| own.1.ty().is_plain_pointer());
            let is_whole = |at| {
                call.by_value_argument(at).is_some()
                    || call.passes_reference(at) && !is_unoptimised(callee)
            };
            let passed = passed.map(|(at, to)| (to, (!is_whole(at)).then(|| call.operand(at))));
            return passed
                .map(|(to, own)| Duty::Give(to, own.and_then(|own| self.bounds(own, call))))
                .collect();
        } else if extent_of(call).is_none_or(|extent| extent == Extent::Fixed) {
            return Vec::new();
        }
        let guarded = member_arrays(self.module, call);
        let is_open = |own: &Value| !own.is_constant() && guarded.iter().all(|it| it.0 != *own);
        let pointers = call.arguments().take(2).filter(is_open);
        pointers.filter_map(|own| self.bounds(own, call)).map(Duty::Guard).collect()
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
        found
    }

    fn own_bounds(&mut self, pointer: Value, user: Value) -> Option<Bounds> {
        if pointer.kind() == ValueKind::LLVMArgumentValueKind {
            return Some(Bounds::HeldBy(pointer));
        } else if pointer.is_instruction(Opcode::LLVMLoad) {
            let local = pointer.operand(0);
            return self.is_pointer_local(local).then_some(Bounds::HeldBy(local));
        }
        let function = Some(user.block().function()).filter(|&own| is_unoptimised(own))?;
        let (offset, size) = match pointer.is_constant() {
            true => self.array_in_global(pointer, function)?,
            false => (0, selected_array(self.module, pointer)?),
        };
        (size > 0).then_some(Bounds::Array { inside: pointer, offset, size })
    }

    /// The offset of a constant address in its array, and that array's size.
    ///
    /// Clang spells all constants for one address alike. It may be the end of the member before, which so
    /// counts as a part of the array. Or it may be that of a whole structure, but a function that means
    /// this goes on to its members or mentions its size.
    fn array_in_global(&mut self, address: Value, function: Value) -> Option<(u64, u64)> {
        let (module, (ty, offset)) = (self.module, outer_surroundings(self.module, address)?);
        let array_at = |offset| arrays_at(module, ty, offset).into_iter().find(|own| !own.is_row);
        let array = array_at(offset)?;
        let before = offset.checked_sub(1).filter(|_| array.offset == 0).and_then(array_at);
        let [size, before] =
            [Some(&array), before.as_ref()].map(|own| own.map_or(0, |it| module.stride(it.ty)));
        let numbers = self.numbers.entry(function).or_insert_with(|| {
            let operands = function.instructions().flat_map(Value::operands);
            operands.filter_map(|own| Some(own.as_integer()? as u64)).collect()
        });
        let means_whole =
            array.begins.iter().any(|&whole| whole > size && numbers.contains(&whole));
        (!means_whole).then_some((before + array.offset, before + size))
    }

    /// The pointers whose bounds this one has. `None` if it has none.
    fn sources(&mut self, pointer: Value) -> Option<Vec<Value>> {
        (pointer.kind() == ValueKind::LLVMInstructionValueKind).then_some(())?;
        match pointer.opcode() {
            Opcode::LLVMGetElementPtr if stays_in_array(pointer) => Some(vec![pointer.operand(0)]),
            Opcode::LLVMPHI => Some(pointer.operands().collect()),
            Opcode::LLVMSelect => Some(pointer.operands().skip(1).collect()),
            _ if pointer.is_call() => {
                let at = self.returned_parameter(as_function(pointer.callee())?)?;
                Some(vec![pointer.operand(at)])
            }
            _ => None,
        }
    }

    fn returned_parameter(&mut self, function: Value) -> Option<u32> {
        if let Some(&known) = self.returned.get(&function) {
            return known;
        }
        // A function that calls itself finds this.
        self.returned.insert(function, None);
        let parameter = self.takes_bounds(function).then(|| self.source_of_results(function))??;
        let number = function.parameters().position(|own| own == parameter).map(|at| at as u32);
        self.returned.insert(function, number);
        number
    }

    /// The one parameter from which all results but null are derived, by way of any locals.
    fn source_of_results(&mut self, function: Value) -> Option<Value> {
        let ends = function.blocks().filter_map(|block| block.instructions().last());
        let mut open = Vec::from_iter(ends.filter(|own| own.opcode() == Opcode::LLVMRet));
        let (mut seen, mut found) = (FxHashSet::default(), None);
        // Each is a `ret` or a store, whose value comes first.
        while let Some(user) = open.pop() {
            if user.operand(0).is_zero() {
                continue;
            }
            let Bounds::HeldBy(holder) = self.bounds(user.operand(0), user)? else { return None };
            if holder.kind() == ValueKind::LLVMArgumentValueKind {
                (*found.get_or_insert(holder) == holder).then_some(())?;
            } else if seen.insert(holder) {
                open.extend(holder.users().filter(|own| own.opcode() == Opcode::LLVMStore));
            }
        }
        found
    }
}

/// The type of a structure's only member, as deep as that goes. So `std::array` is an array.
fn unwrapped(ty: Type) -> Type {
    if matches!(ty.kind(), TypeKind::Struct(1)) { unwrapped(ty.field(0)) } else { ty }
}

/// The size of the array that an instruction takes the address of, if other members follow it.
fn selected_array(module: Module, gep: Value) -> Option<u64> {
    let is_selection = gep.is_instruction(Opcode::LLVMGetElementPtr)
        && is_named(gep.indexed_type())
        && gep.operands().count() == 3;
    let field = is_selection.then(|| gep.operand(2).as_integer())??;
    let member = unwrapped(gep.indexed_type().field(field as u32));
    let is_followed = inner_arrays(module, gep).iter().any(|own| own.ty == member);
    is_followed.then(|| module.stride(member))
}

/// As [`surroundings`], but for an element it gives what lies around the array.
fn outer_surroundings(module: Module, address: Value) -> Option<(Type, u64)> {
    if !address.is_element_pointer() || is_named(address.indexed_type()) {
        return surroundings(module, address);
    }
    let (ty, start) = outer_surroundings(module, address.operand(0))?;
    Some((ty, start.wrapping_add_signed(constant_offset(module, address)?)))
}

/// Whether an address is meant to be in the array that its base is in. One that takes the base for a
/// structure is not, and nor is the step back of `container_of`.
fn stays_in_array(gep: Value) -> bool {
    let ty = unwrapped(gep.indexed_type());
    let steps_back = gep.operands().skip(1).any(|own| own.as_integer().is_some_and(|by| by < -1));
    let selects_member = matches!(ty.kind(), TypeKind::Struct(_)) && gep.operands().count() > 2;
    !selects_member && !steps_back
}

/// Whether an access needs no check here, since it names an element or has its index checked.
fn is_seen_to(module: Module, pointer: Value) -> bool {
    let names_element = pointer.is_element_pointer()
        && pointer.operand(1).is_zero()
        && pointer.operands().count() > 2
        && constant_offset(module, pointer).is_some();
    pointer.is_constant() || names_element || !bounded_indices(module, pointer).is_empty()
}
