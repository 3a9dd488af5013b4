//! Keeps a table of the spin locks that each thread holds, to tell which of its stores release one.

use super::Lifter;
use super::locks::TABLE_BITS;
use super::operands::Place;
use crate::ir::{Type, Value, effect, value};

/// Spreads the addresses of locks over a thread's table of those that it holds.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// The word of the thread's table that holds the address `at` while the thread has that lock.
fn table_entry(lifter: &Lifter<'_, '_>, at: Value) -> Value {
    let (address, table) = (lifter.to_word(at), lifter.function.linker.table_of_locks());
    let index = lifter.with("lshr", lifter.with("mul", address, SPREAD), 64 - TABLE_BITS);
    value!(lifter, Type::Pointer, "getelementptr i64, ptr {table}, {index:#}")
}

/// After a locked instruction that could take a lock has changed `old` to `new`.
pub(super) fn note_taken(lifter: &Lifter<'_, '_>, at: Value, old: Value, new: Value) {
    // What these instructions change from another value is a count or a pointer.
    lifter.when(lifter.binary("and", lifter.is("eq", old, 0), lifter.is("ne", new, 0)), || {
        lifter.store_own(at, table_entry(lifter, at));
    });
}

/// A move to memory.
pub(super) fn store_shared(lifter: &Lifter<'_, '_>, value: Value) -> Option<()> {
    let (place, locks) = (lifter.operand_place()?, &lifter.function.locks);
    if !matches!(place, Place::Frame(_)) && locks.always_releases(lifter.instruction) {
        return Some(store_releasing(lifter, lifter.pointer_to(place), value));
    }
    if matches!(place, Place::Frame(_)) || !locks.can_unlock(value) {
        return lifter.store_at(place, value);
    }
    let at = lifter.pointer_to(place);
    let entry = table_entry(lifter, at);
    let mut unlocks = lifter.compare("eq", lifter.load_own(Type::Pointer, entry), at);
    if value.as_constant().is_none() {
        unlocks = lifter.binary("and", unlocks, lifter.is("eq", value, 0));
    }
    let (release, plain, after) = (lifter.label(), lifter.label(), lifter.label());
    effect!(lifter, "br {unlocks:#}, label {release}, label {plain}");
    lifter.place(release);
    lifter.store_own(Value::word(0), entry);
    store_releasing(lifter, at, value);
    effect!(lifter, "br label {after}");
    lifter.place(plain);
    lifter.store_at(Place::Pointer(at), value)?;
    effect!(lifter, "br label {after}");
    Some(lifter.place(after))
}

fn store_releasing(lifter: &Lifter<'_, '_>, at: Value, value: Value) {
    effect!(lifter, "store atomic volatile {value:#}, {at:#} release, align {}", value.bits() / 8);
}
