//! Follows pointers from the member arrays that they were taken from, through locals and calls.
//!
//! SoftBound (Nagarakatte and others, section 3) gives every pointer its bounds. Here objects have
//! theirs already, so only the locals and parameters that a member array can reach are *holders* of
//! bounds. A pointer that is cast to a structure, or enters optimised code, may rightly mean the whole
//! structure from there on. It has its object's bounds, and so has one that goes through memory or to a
//! function whose address is taken.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Extent, bounded_indices, extent_of, inner_arrays, is_array, is_named, member_arrays};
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
        /// Its address.
        start: Value,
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

impl Bounds {
    /// Whether they are those of the array that a global begins with, which has the global's own address.
    fn is_of_first_member(self) -> bool {
        matches!(self, Bounds::Array { start, .. } if start.kind() == ValueKind::LLVMGlobalVariableValueKind)
    }
}

impl Duty {
    fn gift(self) -> Option<(Value, Bounds)> {
        let Duty::Give(to, bounds) = self else { return None };
        Some((to, bounds?))
    }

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
        forget_whole_globals(&mut candidates, tracer.bytewise);
        let gifts = candidates.iter().filter_map(|own| own.1.gift());
        let of_arrays = gifts.clone().filter(|own| matches!(own.1, Bounds::Array { .. }));
        let holders = reached(of_arrays.map(|own| own.0), handovers(gifts));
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

/// A pointer to a global that is taken for bytes may mean all of it, and not its first member. These
/// holders are the ones that are stepped through by bytes.
fn forget_whole_globals(duties: &mut [(Value, Duty)], bytewise: FxHashSet<Value>) {
    let backwards =
        handovers(duties.iter().filter_map(|own| own.1.gift())).map(|(from, to)| (to, from));
    let bytewise = reached(bytewise.into_iter(), backwards);
    for (_, duty) in duties {
        if let Duty::Give(to, bounds) = duty {
            bounds.take_if(|own| own.is_of_first_member() && bytewise.contains(to));
        }
    }
}

/// Each holder that gives its bounds to another, with that one.
fn handovers(gifts: impl Iterator<Item = (Value, Bounds)>) -> impl Iterator<Item = (Value, Value)> {
    gifts.filter_map(|(to, bounds)| match bounds {
        Bounds::HeldBy(from) => Some((from, to)),
        Bounds::Array { .. } => None,
    })
}

fn reached(
    starts: impl Iterator<Item = Value>,
    edges: impl Iterator<Item = (Value, Value)>,
) -> FxHashSet<Value> {
    let mut onward = FxHashMap::<Value, Vec<Value>>::default();
    edges.for_each(|(from, to)| onward.entry(from).or_default().push(to));
    let (mut open, mut reached) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(holder) = open.pop() {
        reached.insert(holder);
        open.extend(onward.remove(&holder).into_iter().flatten());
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

/// The bounds of a function's result.
#[derive(Clone, Copy, PartialEq)]
enum Returned {
    /// Those of the parameter of this number.
    Parameter(u32),
    /// It is the start of an array of this size.
    Array(u64),
}

/// Traces pointers back to their bounds, as if every local and parameter were a holder.
struct Tracer {
    module: Module,
    /// Whether a local or a function's parameters can hold bounds.
    can_hold: FxHashMap<Value, bool>,
    returned: FxHashMap<Value, Option<Returned>>,
    /// For each function, the constants that it mentions.
    numbers: FxHashMap<Value, FxHashSet<u64>>,
    /// The holders whose pointers are taken for bytes.
    bytewise: FxHashSet<Value>,
}

impl Tracer {
    fn new(module: Module) -> Tracer {
        let (can_hold, returned, numbers, bytewise) = Default::default();
        Tracer { module, can_hold, returned, numbers, bytewise }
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
        let guard =
            |own| self.bounds(own, call).and_then(|own| self.as_bytes(own)).map(Duty::Guard);
        pointers.filter_map(guard).collect()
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
        let steps_by_bytes =
            |own: &Value| own.is_element_pointer() && self.module.stride(own.indexed_type()) == 1;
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
            _ => selected_array(self.module, pointer)?,
        };
        (size > 0).then_some(Bounds::Array { start: pointer, size })
    }

    /// The size of the array that a global structure begins with. Clang spells the addresses of the two
    /// alike, but a function that means the structure goes on to its members or bytes, or mentions its size.
    fn first_array(&mut self, global: Value, function: Value) -> Option<u64> {
        let whole = Some(global.value_type()).filter(|&own| is_named(own))?;
        let array = inner_arrays(self.module, global).into_iter().next()?;
        let numbers = self.numbers.entry(function).or_insert_with(|| {
            let operands = function.instructions().flat_map(Value::operands);
            operands.filter_map(|own| Some(own.as_integer()? as u64)).collect()
        });
        let first_of =
            |own: &Type| matches!(own.kind(), TypeKind::Struct(1..)).then(|| own.field(0));
        let mut around = std::iter::successors(Some(whole), first_of);
        let size = self.module.stride(array.ty);
        let is_meant = |own: Type| {
            self.module.stride(own) > size && numbers.contains(&self.module.stride(own))
        };
        (!around.any(is_meant)).then_some(size)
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
fn selected_array(module: Module, gep: Value) -> Option<u64> {
    let is_selection =
        gep.is_element_pointer() && is_named(gep.indexed_type()) && gep.operands().count() == 3;
    let field = is_selection.then(|| gep.operand(2).as_integer())??;
    let member = unwrapped(gep.indexed_type().field(field as u32));
    let is_followed = inner_arrays(module, gep).iter().any(|own| own.ty == member);
    is_followed.then(|| module.stride(member))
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
fn is_seen_to(module: Module, pointer: Value) -> bool {
    let names_element = pointer.is_element_pointer()
        && pointer.operands().count() > 2
        && pointer.operand(1).is_zero()
        && constant_offset(module, pointer).is_some();
    pointer.is_constant() || names_element || !bounded_indices(module, pointer).is_empty()
}
