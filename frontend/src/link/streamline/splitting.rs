//! Turns private locals into values, with LLVM's scalar replacement of aggregates.
//!
//! Left to itself, that pass would also drop unused loads and accesses out of bounds, cut copies of
//! shared memory into pieces, and load early what a pointer may point to. So all that it must leave
//! alone is *pinned* while it runs: it is passed to a function of which nothing is known.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{fixed_locals, variables};
use crate::llvm::{AtomicOrdering, Editor, Metadata, Module, Opcode, Value, ValueKind};
use crate::lower::{constant_offset, is_promotable, tag};

const PIN: &str = "forebode.pin";
/// Each round can make private the locals whose addresses those of the last one held.
const MAX_ROUNDS: usize = 4;
/// A larger local is a buffer, which would become very many values.
const MAX_SIZE: u64 = 256;

pub(super) fn split_locals(editor: &Editor<'_>, mut functions: Vec<Value>) {
    for &function in &functions {
        leave_unwritten(editor, function);
        give_variables_their_types(editor, function);
    }
    for _ in 0..MAX_ROUNDS {
        functions.retain(|&function| pin_all_but_private_locals(editor, function));
        let Some(pin) = editor.module.function(PIN).filter(|_| !functions.is_empty()) else {
            return;
        };
        editor.run_passes_on(&functions, c"function(sroa<preserve-cfg>)");
        Vec::from_iter(pin.users()).into_iter().for_each(|call| editor.remove(call));
    }
}

/// Rust declares every local as bytes. With its real type, lowering gives a simple variable one slot
/// for all its life, which a debugger can watch.
fn give_variables_their_types(editor: &Editor<'_>, function: Value) {
    let (module, own) = (editor.module, variables(editor.module, function, |_| true));
    for local in Vec::from_iter(fixed_locals(function).filter(|local| own.contains(local))) {
        let types = Vec::from_iter(local.users().map(|user| match user.opcode() {
            Opcode::LLVMLoad => Some(user.ty()),
            Opcode::LLVMStore if user.operand(0) != local => Some(user.operand(0).ty()),
            _ => None,
        }));
        if let Some(&Some(ty)) = types.first()
            && types.iter().all(|&other| other == Some(ty))
            && module.stride(ty) == module.stride(local.allocated_type())
        {
            editor.replace(local, editor.before(local).alloca(ty, local.alignment()));
            editor.remove(local);
        }
    }
}

/// Returns whether there are private locals. If not, it pins nothing.
fn pin_all_but_private_locals(editor: &Editor<'_>, function: Value) -> bool {
    let private = private_locals(editor.module, function);
    if private.is_empty() {
        return false;
    }
    let must_stay = |own: &Value| match own.opcode() {
        Opcode::LLVMAlloca => !private.contains(own),
        Opcode::LLVMLoad => !private.contains(&base_of(own.operand(0))),
        _ => false,
    };
    let pin = editor.declare(PIN, editor.variadic_signature(&[]));
    for pinned in Vec::from_iter(function.instructions().filter(must_stay)) {
        editor.after(pinned).call(pin, &[pinned]);
    }
    true
}

/// Those that are only accessed at fixed offsets, and are only copied among themselves.
fn private_locals(module: Module, function: Value) -> FxHashSet<Value> {
    let mut partners = FxHashMap::default();
    for local in fixed_locals(function) {
        let size = module.stride(local.allocated_type());
        let mut uses = Uses { module, size, copied_with: Vec::new() };
        if size <= MAX_SIZE && uses.are_plain(local, 0) {
            partners.insert(local, uses.copied_with);
        }
    }
    if !partners.is_empty() {
        let simple =
            variables(module, function, |_| true).into_iter().filter(|&own| is_promotable(own));
        let kept = simple.chain(variables(module, function, may_be_unwritten));
        kept.for_each(|own| _ = partners.remove(&own));
    }
    let mut public = Vec::from_iter(partners.iter().filter_map(|(&local, others)| {
        others.iter().any(|other| !partners.contains_key(other)).then_some(local)
    }));
    while let Some(local) = public.pop() {
        public.extend(partners.remove(&local).into_iter().flatten());
    }
    partners.into_keys().collect()
}

/// Rust can read a variable before it is written only through a union, such as `MaybeUninit`.
fn may_be_unwritten(variable: Metadata) -> bool {
    variable.variable_type().is_some_and(has_union)
}

fn has_union(ty: Metadata) -> bool {
    match ty.tag() {
        tag::UNION => true,
        tag::STRUCT | tag::VARIANTS => ty.members().into_iter().any(has_union),
        tag::ARRAY | tag::MEMBER => ty.base_type().is_some_and(has_union),
        _ => false,
    }
}

/// Rust makes a `MaybeUninit` by storing `undef`, which would count as writing it.
fn leave_unwritten(editor: &Editor<'_>, function: Value) {
    let unions = variables(editor.module, function, may_be_unwritten);
    let is_blank = |own: &Value| {
        own.opcode() == Opcode::LLVMStore
            && own.operand(0).is_undefined()
            && unions.contains(&base_of(own.operand(1)))
    };
    if !unions.is_empty() {
        Vec::from_iter(function.instructions().filter(is_blank))
            .into_iter()
            .for_each(|own| editor.remove(own));
    }
}

fn base_of(mut address: Value) -> Value {
    while address.is_element_pointer() {
        address = address.operand(0);
    }
    address
}

/// The uses of one local.
struct Uses {
    module: Module,
    size: u64,
    /// What it is copied from or to, apart from constants.
    copied_with: Vec<Value>,
}

impl Uses {
    /// Whether an `address` at this `offset` in the local only serves for plain accesses within it.
    fn are_plain(&mut self, address: Value, offset: i64) -> bool {
        let (module, size) = (self.module, self.size);
        let fits = |length: u64| u64::try_from(offset).is_ok_and(|own| own + length <= size);
        let is_plain = |access: Value, moved: Value| {
            !access.is_volatile()
                && access.ordering() == AtomicOrdering::LLVMAtomicOrderingNotAtomic
                && fits(module.store_size(moved.ty()))
        };
        address.users().all(|user| match user.opcode() {
            Opcode::LLVMLoad => is_plain(user, user),
            Opcode::LLVMStore => user.operand(0) != address && is_plain(user, user.operand(0)),
            Opcode::LLVMGetElementPtr => constant_offset(module, user)
                .and_then(|more| offset.checked_add(more))
                .is_some_and(|offset| self.are_plain(user, offset)),
            Opcode::LLVMCall => {
                match user.callee().name().split('.').take(2).collect::<Vec<_>>()[..] {
                    ["llvm", "lifetime"] => true,
                    ["llvm", kind @ ("memcpy" | "memmove" | "memset")] => {
                        let sides = user.arguments().take(if kind == "memset" { 1 } else { 2 });
                        self.copied_with
                            .extend(sides.map(base_of).filter(|&own| !is_constant(own)));
                        let (length, is_volatile) = (user.operand(2), !user.operand(3).is_zero());
                        let length = length.as_integer().and_then(|own| u64::try_from(own).ok());
                        length.is_some_and(fits) && !is_volatile
                    }
                    _ => false,
                }
            }
            _ => false,
        })
    }
}

fn is_constant(base: Value) -> bool {
    base.kind() == ValueKind::LLVMGlobalVariableValueKind && base.is_read_only()
}
