//! Pushes, pops, and the stack pointer.

use iced_x86::{Code, Mnemonic as M};

use super::Lifter;
use super::operands::Place;
use crate::block::{Held, TOP};
use crate::flow::{Facts, whole_register};
use crate::ir::{Type, Value, WORD, value};
use crate::registers::{ARGUMENTS, RBP, RSP};

/// No frame is larger, and the room of an `alloca` lies above the frame that made it.
const FAR: u64 = 1 << 24;
/// The direction flag, and those that trap or check alignment.
const CONTROL_FLAGS: u64 = 0x4_0500;

pub(super) fn lift(lifter: &Lifter<'_, '_>) -> Option<()> {
    let (own, frame) = (lifter.instruction, lifter.function.frame);
    let is_saving = lifter.facts.saved_by(own).is_some_and(|saved| frame.preserved.has(saved.0));
    let is_whole = own.stack_pointer_increment().abs() == 8;
    match own.mnemonic() {
        M::Mov if is_saving => Some(()),
        M::Push if is_saving => Some(move_top(lifter, -8)),
        M::Push if is_whole => push(lifter, lifter.get(0)?),
        M::Pushfq => push(lifter, lifter.flags_word(64)),
        M::Pop if is_whole => lifter.set(0, pop(lifter)?),
        M::Popfq => {
            let word = pop(lifter)?;
            lifter.stop_if(
                lifter.is("ne", lifter.with("and", word, CONTROL_FLAGS), 0),
                "setting the direction flag",
            );
            Some(lifter.set_flags_word(word))
        }
        M::Leave if own.code() == Code::Leaveq => {
            let known = lifter.facts.offset_in(RBP);
            lifter.hold(RSP, known.map_or_else(|| Held::Value(lifter.read(RBP)), Held::Frame));
            Some(lifter.write(RBP, pop(lifter)?))
        }
        M::Sub if whole_register(own, 0) == Some(RSP) && whole_register(own, 1).is_some() => {
            Some(reserve(lifter, lifter.get(1)?))
        }
        _ => None,
    }
}

fn top(lifter: &Lifter<'_, '_>) -> Place {
    match lifter.held(RSP) {
        Held::Frame(offset) => Place::Frame(offset),
        _ => Place::Pointer(lifter.to_pointer(lifter.read(RSP))),
    }
}

fn move_top(lifter: &Lifter<'_, '_>, by: i64) {
    match lifter.held(RSP) {
        Held::Frame(offset) => lifter.hold(RSP, Held::Frame(offset + by)),
        _ => lifter.write(RSP, lifter.with("add", lifter.read(RSP), by as u64)),
    }
}

fn push(lifter: &Lifter<'_, '_>, value: Value) -> Option<()> {
    move_top(lifter, -8);
    lifter.store_at(top(lifter), value)
}

fn pop(lifter: &Lifter<'_, '_>) -> Option<Value> {
    let value = match top(lifter) {
        // A function that pops its return address means to go elsewhere.
        Place::Frame(0..) => return None,
        // Often nothing uses it, and it was never written.
        Place::Pointer(top) => lifter.load_own(WORD, top),
        top => lifter.load_at(top, WORD)?,
    };
    move_top(lifter, 8);
    Some(value)
}

/// The least that a computed stack pointer may be.
fn floor(lifter: &Lifter<'_, '_>) -> Value {
    let frame = lifter.function.frame;
    lifter.to_word(lifter.advance(TOP, frame.margin as i64 - frame.size as i64))
}

/// `alloca`, or an array of variable length. What does not fit in the frame gets a new object.
fn reserve(lifter: &Lifter<'_, '_>, size: Value) {
    let (top, margin) = (lifter.read(RSP), lifter.function.frame.margin);
    let (floor, room) = (floor(lifter), lifter.function.frame.size - margin);
    let left = lifter.binary("sub", top, floor);
    let fits =
        lifter.binary("and", lifter.is("ule", left, room), lifter.compare("ule", size, left));
    let result = Value::named(Type::Pointer, "%scratch");
    lifter.store_own(lifter.binary("sub", top, size), result);
    lifter.when(lifter.not(fits), || {
        let bytes = lifter.with("add", size, 2 * margin.next_multiple_of(16));
        let object = value!(lifter, Type::Pointer, "alloca i8, {bytes:#}, align 16");
        let new = lifter.to_word(lifter.advance(object, margin.next_multiple_of(16) as i64));
        lifter.store_own(new, result);
    });
    lifter.write(RSP, lifter.load_own(WORD, result));
    lifter.set_flags_of_logic(top);
}

/// Stops a run in which the instruction has taken the stack pointer below the frame.
pub(super) fn check_stack_pointer(lifter: &Lifter<'_, '_>, after: &Facts) {
    let own = lifter.instruction;
    let is_computed = whole_register(own, 0) == Some(RSP)
        && after.stack_pointer().is_none()
        && matches!(own.mnemonic(), M::Mov | M::Lea | M::Sub | M::Add | M::And);
    if is_computed {
        let below = lifter.binary("sub", lifter.with("sub", floor(lifter), 1), lifter.read(RSP));
        lifter.stop_if(
            lifter.binary("and", lifter.is("ult", below, FAR), is_away_from_return(lifter)),
            &format!(
                "moving the stack pointer out of the frame, at {},",
                lifter.function.place_of(own.ip())
            ),
        );
    }
}

/// Whether the stack pointer is anywhere but at the return address.
fn is_away_from_return(lifter: &Lifter<'_, '_>) -> Value {
    let top = lifter.read(RSP);
    let is_away = lifter.compare("ne", top, lifter.to_word(TOP));
    if !lifter.function.frame.realigns_from_arguments {
        return is_away;
    }
    let other = lifter.with("sub", lifter.read(ARGUMENTS), 8);
    lifter.binary("and", is_away, lifter.compare("ne", top, other))
}

/// Control goes back to the caller only if the stack pointer is at the return address.
pub(super) fn check_leaving(lifter: &Lifter<'_, '_>) -> Option<()> {
    if let Some(top) = lifter.facts.stack_pointer() {
        return (top == 0).then_some(());
    }
    let place = lifter.function.place_of(lifter.instruction.ip());
    lifter
        .stop_if(is_away_from_return(lifter), &format!("returning on another stack, at {place},"));
    Some(())
}
