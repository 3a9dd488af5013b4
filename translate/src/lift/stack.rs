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

impl Lifter<'_, '_> {
    pub(super) fn stack(&self) -> Option<()> {
        let (own, frame) = (self.instruction, self.function.frame);
        let is_saving = self.facts.saved_by(own).is_some_and(|saved| frame.preserved.has(saved.0));
        let is_whole = own.stack_pointer_increment().abs() == 8;
        match own.mnemonic() {
            M::Mov if is_saving => Some(()),
            M::Push if is_saving => Some(self.move_top(-8)),
            M::Push if is_whole => self.push(self.get(0)?),
            M::Pushfq => self.push(self.flags_word(64)),
            M::Pop if is_whole => self.set(0, self.pop()?),
            M::Popfq => {
                let word = self.pop()?;
                self.stop_if(
                    self.is("ne", self.with("and", word, CONTROL_FLAGS), 0),
                    "setting the direction flag",
                );
                Some(self.set_flags_word(word))
            }
            M::Leave if own.code() == Code::Leaveq => {
                let known = self.facts.offset_in(RBP);
                self.hold(RSP, known.map_or_else(|| Held::Value(self.read(RBP)), Held::Frame));
                Some(self.write(RBP, self.pop()?))
            }
            M::Sub if whole_register(own, 0) == Some(RSP) && whole_register(own, 1).is_some() => {
                Some(self.reserve(self.get(1)?))
            }
            _ => None,
        }
    }

    fn top(&self) -> Place {
        match self.held(RSP) {
            Held::Frame(offset) => Place::Frame(offset),
            _ => Place::Pointer(self.to_pointer(self.read(RSP))),
        }
    }

    fn move_top(&self, by: i64) {
        match self.held(RSP) {
            Held::Frame(offset) => self.hold(RSP, Held::Frame(offset + by)),
            _ => self.write(RSP, self.with("add", self.read(RSP), by as u64)),
        }
    }

    fn push(&self, value: Value) -> Option<()> {
        self.move_top(-8);
        self.store_at(self.top(), value)
    }

    fn pop(&self) -> Option<Value> {
        let value = match self.top() {
            // A function that pops its return address means to go elsewhere.
            Place::Frame(0..) => return None,
            // Often nothing uses it, and it was never written.
            Place::Pointer(top) => self.load_own(WORD, top),
            top => self.load_at(top, WORD)?,
        };
        self.move_top(8);
        Some(value)
    }

    /// The least that a computed stack pointer may be.
    fn floor(&self) -> Value {
        let frame = self.function.frame;
        self.to_word(self.advance(TOP, frame.margin as i64 - frame.size as i64))
    }

    /// `alloca`, or an array of variable length. What does not fit in the frame gets a new object.
    fn reserve(&self, size: Value) {
        let (top, margin) = (self.read(RSP), self.function.frame.margin);
        let (floor, room) = (self.floor(), self.function.frame.size - margin);
        let left = self.binary("sub", top, floor);
        let fits = self.binary("and", self.is("ule", left, room), self.compare("ule", size, left));
        let result = Value::named(Type::Pointer, "%scratch");
        self.store_own(self.binary("sub", top, size), result);
        self.when(self.not(fits), || {
            let bytes = self.with("add", size, 2 * margin.next_multiple_of(16));
            let object = value!(self, Type::Pointer, "alloca i8, {bytes:#}, align 16");
            let new = self.to_word(self.advance(object, margin.next_multiple_of(16) as i64));
            self.store_own(new, result);
        });
        self.write(RSP, self.load_own(WORD, result));
        self.set_flags_of_logic(top);
    }

    /// Stops a run in which the instruction has taken the stack pointer below the frame.
    pub(super) fn check_stack_pointer(&self, after: &Facts) {
        let own = self.instruction;
        let is_computed = whole_register(own, 0) == Some(RSP)
            && after.stack_pointer().is_none()
            && matches!(own.mnemonic(), M::Mov | M::Lea | M::Sub | M::Add | M::And);
        if is_computed {
            let below = self.binary("sub", self.with("sub", self.floor(), 1), self.read(RSP));
            self.stop_if(
                self.binary("and", self.is("ult", below, FAR), self.is_away_from_return()),
                &format!(
                    "moving the stack pointer out of the frame, at {},",
                    self.function.place_of(own.ip())
                ),
            );
        }
    }

    /// Whether the stack pointer is anywhere but at the return address.
    fn is_away_from_return(&self) -> Value {
        let top = self.read(RSP);
        let is_away = self.compare("ne", top, self.to_word(TOP));
        if !self.function.frame.realigns_from_arguments {
            return is_away;
        }
        let other = self.with("sub", self.read(ARGUMENTS), 8);
        self.binary("and", is_away, self.compare("ne", top, other))
    }

    /// Control goes back to the caller only if the stack pointer is at the return address.
    pub(super) fn check_leaving(&self) -> Option<()> {
        if let Some(top) = self.facts.stack_pointer() {
            return (top == 0).then_some(());
        }
        let place = self.function.place_of(self.instruction.ip());
        self.stop_if(
            self.is_away_from_return(),
            &format!("returning on another stack, at {place},"),
        );
        Some(())
    }

    pub(super) fn return_address(&self) -> Value {
        let level = Value::zero(Type::Int(32));
        self.to_word(self.call(Type::Pointer, "llvm.returnaddress", &[level]))
    }
}
