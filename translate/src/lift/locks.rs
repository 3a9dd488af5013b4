//! Finds the plain moves that are part of synchronisation.
//!
//! On x86 a load that acquires and a store that releases are plain moves, so machine code does not
//! say which they are. Taking all for atomics would hide every race, and taking none would report
//! races under every spin lock. We take only those that the debug information puts into a library's
//! atomics, and those that work together with a locked instruction:
//!
//! - a load of a word that `xchg`, `cmpxchg` or `bts` changes, or of the guard of a C++ static;
//! - the load by which `shared_ptr` asks whether both of its counts are 1;
//! - a store of zero to a word that this thread's own `xchg`, `cmpxchg` or `bts` changed from zero.
//!
//! Every other store stays plain, and so races with any access that nothing orders, atomic or not.
//! So does a load of a count, since testing one apart from its decrement is a common bug.

use std::ops::Range;

use iced_x86::{Instruction, Mnemonic as M, OpKind, Register as Named};

use crate::flow::{Exit, Fact, Facts, Node, Nodes, whole_register};
use crate::image::{Image, Reference};
use crate::ir::Value;
use crate::registers::RDI;

pub(super) const TABLE_BITS: u64 = 5;
/// A function that only unlocks is no longer than this.
const SMALL_FUNCTION: usize = 24;

/// Both counts of a `shared_ptr` at 1, as one word.
const ONLY_OWNER: u64 = 1 << 32 | 1;
/// Within so many instructions of their load, those counts are compared.
const NEAR: usize = 4;

/// What one pass over all of an image's code shows.
pub(crate) struct ImageLocks {
    /// The variables that it could take as locks.
    variables: Vec<Reference>,
    /// Whether any of its code could take a spin lock.
    can_lock: bool,
    /// In ascending order.
    code_of_atomics: Vec<Range<u64>>,
}

/// What an operand is known by.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Variable(Reference),
    Member(Named, u64),
}

pub(super) struct Locks<'a> {
    of_image: &'a ImageLocks,
    keys: Vec<Key>,
    /// Their addresses.
    loads_of_counts: Vec<u64>,
    is_small: bool,
}

pub(super) fn is_locked(instruction: &Instruction) -> bool {
    instruction.has_lock_prefix()
        || instruction.mnemonic() == M::Xchg && instruction.op0_kind() == OpKind::Memory
}

/// Whether the instruction could take a spin lock.
fn can_lock(instruction: &Instruction) -> bool {
    is_locked(instruction) && matches!(instruction.mnemonic(), M::Xchg | M::Cmpxchg | M::Bts)
}

impl ImageLocks {
    /// How many words a thread's table of the locks that it holds has.
    pub const TABLE_WORDS: u64 = 1 << TABLE_BITS;

    pub fn of(image: &Image) -> ImageLocks {
        let code_of_atomics =
            image.lines().map(|lines| lines.code_of_atomics()).unwrap_or_default();
        let mut locks = ImageLocks { variables: Vec::new(), can_lock: false, code_of_atomics };
        for own in image.code.iter().flat_map(|range| image.sweep(range.clone())).filter(can_lock) {
            locks.can_lock = true;
            let variable = image.reference_to(own.ip_rel_memory_address());
            let is_new = own.is_ip_rel_memory_operand() && !locks.variables.contains(&variable);
            locks.variables.extend(is_new.then_some(variable));
        }
        locks
    }

    fn is_of_atomics(&self, instruction: &Instruction) -> bool {
        let after = self.code_of_atomics.partition_point(|code| code.start <= instruction.ip());
        self.code_of_atomics[..after].last().is_some_and(|code| code.contains(&instruction.ip()))
    }
}

/// An entry of the global offset table stands for what it points to.
fn variable_at(image: &Image, address: u64) -> Key {
    Key::Variable(match image.slots.get(&address) {
        Some(&crate::image::Slot::Address(reference)) => reference,
        _ => image.reference_to(address),
    })
}

fn key_of(image: &Image, instruction: &Instruction, facts: &Facts) -> Key {
    let member = Key::Member(instruction.memory_base(), instruction.memory_displacement64());
    facts.operand_address(instruction).map_or(member, |address| variable_at(image, address))
}

/// What a locked instruction or a call names as a lock or as a guard.
fn locks_of(image: &Image, Node { instruction, facts, exit }: &Node, nodes: &Nodes) -> Vec<Key> {
    if let (&Exit::Call { callee: Some(callee), .. }, Fact::Address(guard)) = (exit, facts.of(RDI))
        && image.imported_name(callee) == Some("__cxa_guard_acquire")
    {
        return vec![variable_at(image, guard.into())];
    }
    if !can_lock(instruction) {
        return Vec::new();
    }
    // gcc often puts the address of a member in a register of its own for this instruction.
    let is_its_address = |own: &&Node| {
        own.instruction.mnemonic() == M::Lea
            && own.instruction.op0_register() == instruction.memory_base()
    };
    let earlier = nodes.range(..instruction.ip()).map(|own| own.1).rfind(is_its_address);
    let member = earlier.map(|own| key_of(image, &own.instruction, &own.facts));
    [key_of(image, instruction, facts)].into_iter().chain(member).collect()
}

/// The loads of whole words that are soon compared with a register, in a function that has the
/// number which says that a `shared_ptr` is the only one.
fn loads_of_counts(nodes: &Nodes) -> Vec<u64> {
    let all = || nodes.values().map(|node| &node.instruction);
    if !all().any(|own| {
        own.mnemonic() == M::Mov && own.try_immediate(1).is_ok_and(|own| own == ONLY_OWNER)
    }) {
        return Vec::new();
    }
    let is_compared = |load: &&Instruction| {
        let loaded = whole_register(load, 0).filter(|_| load.mnemonic() == M::Mov);
        let mut next = nodes.range(load.next_ip()..).take(NEAR).map(|own| &own.1.instruction);
        let operands = next
            .find(|own| own.mnemonic() == M::Cmp)
            .map(|own| [0, 1].map(|operand| whole_register(own, operand)));
        operands.is_some_and(|own| !own.contains(&None) && own.contains(&loaded))
    };
    all().filter(is_compared).map(Instruction::ip).collect()
}

impl<'a> Locks<'a> {
    pub fn of(image: &Image, of_image: &'a ImageLocks, nodes: &Nodes) -> Locks<'a> {
        let keys = nodes.values().flat_map(|node| locks_of(image, node, nodes)).collect();
        Locks {
            of_image,
            keys,
            loads_of_counts: loads_of_counts(nodes),
            is_small: nodes.len() <= SMALL_FUNCTION,
        }
    }

    /// Whether a plain load is part of synchronisation.
    pub fn acquires(&self, image: &Image, load: &Instruction, facts: &Facts) -> bool {
        let key = key_of(image, load, facts);
        self.keys.contains(&key)
            || self.of_image.is_of_atomics(load)
            || self.loads_of_counts.contains(&load.ip())
            || matches!(key, Key::Variable(own) if self.of_image.variables.contains(&own))
    }

    /// Whether a plain store is one of a library's atomics.
    pub fn always_releases(&self, store: &Instruction) -> bool {
        self.of_image.is_of_atomics(store)
    }

    /// Whether storing this could give up a spin lock.
    pub fn can_unlock(&self, value: Value) -> bool {
        self.of_image.can_lock && value.as_constant().map_or(self.is_small, |known| known == 0)
    }
}
