//! A run of translated instructions, and what it does to the registers.
//!
//! Between blocks each register is a local variable, which LLVM later turns into values. Within a
//! block it is only remembered. So what a block reads and writes follows from its translation, and
//! no second table can disagree with that.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::ops::Deref;
use std::rc::Rc;

use crate::ir::{Type, Value, Writer};
use crate::registers::{COUNT, Register, Set};

/// The address of the return address, from which places in the frame are counted.
pub(crate) const TOP: Value = Value::named(Type::Pointer, "%top");

/// Works out a register's value only if something reads it, as few do with most flags.
pub(crate) type Recipe = Rc<dyn Fn(&Block, Register) -> Value>;

#[derive(Clone)]
pub(crate) enum Held {
    /// What it was when the block began.
    Incoming,
    /// A general register's value may be narrower, and is then padded with zeros.
    Value(Value),
    /// An address in the frame.
    Frame(i64),
    Later(Recipe),
}

pub(crate) struct Block {
    writer: Writer,
    /// The loads of incoming values.
    head: RefCell<String>,
    incoming: RefCell<[Option<Value>; COUNT]>,
    held: RefCell<[Held; COUNT]>,
    /// Outside a translated function there are no variables, and what was not given is zero.
    has_variables: bool,
    /// These three sets number the x87 registers as they were when the block began.
    pub reads: Cell<Set>,
    pub changes: Cell<Set>,
    /// Those of the changes that do not depend on the incoming value.
    pub replaces: Cell<Set>,
    /// How far the top of the x87 stack has moved.
    pub turn: Cell<usize>,
    /// The operands of a comparison that the flags still stand for.
    pub comparison: Cell<Option<(Value, Value)>>,
}

impl Deref for Block {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl Block {
    pub fn new(number: u32) -> Block {
        Block {
            writer: Writer::new(number),
            head: RefCell::default(),
            incoming: RefCell::new([None; COUNT]),
            held: RefCell::new(std::array::from_fn(|_| Held::Incoming)),
            has_variables: true,
            reads: Cell::default(),
            changes: Cell::default(),
            replaces: Cell::default(),
            turn: Cell::new(0),
            comparison: Cell::new(None),
        }
    }

    /// The body of a function that only passes registers on.
    pub fn alone() -> Block {
        Block { has_variables: false, ..Block::new(0) }
    }

    /// All that it holds so far.
    pub fn take_text(&self) -> String {
        self.head.take() + &self.writer.take_text()
    }

    pub fn held(&self, register: Register) -> Held {
        self.held.borrow()[register.turned(self.turn.get()).index()].clone()
    }

    /// As it is held, which for a general register may be in fewer than 64 bits.
    pub fn read_narrow(&self, register: Register) -> Value {
        let own = register.turned(self.turn.get());
        let held = self.held(register);
        let value = self.work_out(&held, own);
        if let Held::Later(_) = held {
            self.held.borrow_mut()[own.index()] = Held::Value(value);
        }
        value
    }

    pub fn read(&self, register: Register) -> Value {
        match register.ty() {
            Type::Int(bits) => self.resize(self.read_narrow(register), bits),
            _ => self.read_narrow(register),
        }
    }

    /// The value of what `register` holds, or once held.
    pub fn work_out(&self, held: &Held, register: Register) -> Value {
        match held {
            Held::Value(value) => *value,
            Held::Frame(offset) => self.to_word(self.advance(TOP, *offset)),
            Held::Later(recipe) => recipe(self, register),
            Held::Incoming if !self.has_variables => Value::zero(register.ty()),
            Held::Incoming => {
                *self.incoming.borrow_mut()[register.index()].get_or_insert_with(|| {
                    let (value, ty) = (self.fresh(register.ty()), register.ty());
                    self.reads.set(self.reads.get() | register);
                    _ = writeln!(
                        self.head.borrow_mut(),
                        "{value} = load {ty}, ptr %r{}",
                        register.0
                    );
                    value
                })
            }
        }
    }

    pub fn write(&self, register: Register, value: Value) {
        self.hold(register, Held::Value(value));
    }

    pub fn hold(&self, register: Register, held: Held) {
        self.replaces.set(self.replaces.get() | register.turned(self.turn.get()));
        self.amend(register, held);
    }

    /// For a recipe that may come to what the register held before.
    pub fn amend(&self, register: Register, held: Held) {
        let own = register.turned(self.turn.get());
        self.changes.set(self.changes.get() | own);
        self.held.borrow_mut()[own.index()] = held;
        if Set::FLAGS.has(register) {
            self.comparison.set(None);
        }
    }

    /// The registers whose variables are out of date.
    pub fn changed(&self) -> Set {
        if self.turn.get() == 0 { self.changes.get() } else { self.changes.get() | Set::X87 }
    }

    /// Brings the variables of these registers up to date.
    pub fn store(&self, registers: Set) {
        for register in (registers & self.changed()).iter() {
            let value = self.read(register);
            self.line(format_args!("store {value:#}, ptr %r{}", register.0));
        }
    }
}
