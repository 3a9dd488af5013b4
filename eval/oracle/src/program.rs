//! The syntax of the small programs. No statement makes more than one shared access.

use std::ops::Range;

/// Counting `main`, which is thread 0.
pub const MAX_THREADS: usize = 4;
/// What `Variable::Pointer` points to, for good, and what the first heap block holds at the start.
pub const POINTEE: i32 = 7;
/// What `Divide` divides.
pub const DIVIDEND: i32 = 12;
/// What every variable holds in a quiet round: flags are up, and no pointer or divisor is 0.
pub const QUIET: i32 = 1;

/// Statements that one thread runs in order.
pub type Block = Vec<Statement>;

/// A whole program, small enough for all its schedules to be tried.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// By `Variable`.
    pub initial: [i32; Variable::ALL.len()],
    /// The bodies of the functions that threads can start in.
    pub workers: Vec<Block>,
    /// Joins every thread that it spawns.
    pub main: Block,
    /// The input that `check` is given. It has to find the others.
    pub given_input: i32,
    /// How that input gets into the program, which decides the values that it can have.
    pub input: Input,
}

/// How the program comes by its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The two low bits of the first argument's first byte.
    LowBits,
    /// `atoi` of an argument of one byte.
    Digit,
    /// An `int` that `forebode_symbolic` marks, clamped to the range of a digit.
    Marked,
}

impl Input {
    /// Every value that the program can see. The enumerator tries each.
    pub fn values(self) -> Range<i32> {
        if self == Input::LowBits { 0..4 } else { 0..10 }
    }
}

/// A statement's index in `Program::statements`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub usize);

/// A global that all threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// Plain data.
    X,
    /// More plain data.
    Y,
    /// Yet more plain data.
    Z,
    /// A plain flag, which generated programs start as 0.
    Ready,
    /// A second such flag.
    Done,
    /// Loads and stores see 0 for null, and otherwise 1.
    Pointer,
    /// An atomic flag.
    Go,
    /// An atomic counter.
    Tickets,
    /// Points into the heap, and is loaded to and stored from `Local::P` only. If it starts as 1,
    /// `main` has allocated a block for it.
    Slot,
}

impl Variable {
    /// In the order of [`Program::initial`].
    pub const ALL: [Variable; 9] = {
        use Variable::*;
        [X, Y, Z, Ready, Done, Pointer, Go, Tickets, Slot]
    };

    /// Its accesses are sequentially consistent, and race with nothing.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Go | Self::Tickets)
    }
}

/// Each thread has its own, which start as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Local {
    /// An `int`, called `r` in the C source.
    R,
    /// A second `int`, called `s`.
    S,
    /// Points to the heap block that the thread works on.
    P,
}

/// One of the program's two global locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutex {
    /// The one that goes with the condition variable.
    A,
    /// The other, with which locks can be taken in opposite orders.
    B,
}

impl Mutex {
    /// In the order in which the C source declares them.
    pub const ALL: [Mutex; 2] = [Self::A, Self::B];
}

/// What a thread can do. Each begins on a line of its own in the C source.
#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// Reads the variable into the local.
    Load(Local, Variable),
    /// Writes the value to the variable.
    Store(Variable, Expression),
    /// Spins while the variable is 0.
    Await(Variable),
    /// Adds 1 to `Variable::Tickets` atomically, and leaves the old value in the local.
    TakeTicket(Local),
    /// Waits on the one condition variable while the flag is 0. The thread holds `Mutex::A`.
    WaitFor(Variable),
    /// Wakes any one of the threads that wait on the condition variable.
    Signal,
    /// Wakes all of them.
    Broadcast,
    /// Points `Local::P` to a new block, and writes the value there.
    Allocate(Expression),
    /// Loads through `Local::P`.
    ReadBlock(Local),
    /// Stores through `Local::P`.
    WriteBlock(Expression),
    /// Frees `Local::P`, which writes its block.
    Free,
    /// Loads through `Variable::Pointer`.
    Dereference(Local),
    /// Replaces the local with `DIVIDEND` over it.
    Divide(Local),
    /// Fails if the value is 0.
    Assert(Expression),
    /// Writes the label and the value as one line.
    Print(char, Expression),
    /// Runs the first block unless the value is 0, and otherwise the second.
    If(Expression, Block, Block),
    /// Holds the mutex while it runs the block.
    Locked(Mutex, Block),
    /// Starts a thread.
    Spawn {
        /// Its number, from 1 and below [`MAX_THREADS`].
        thread: usize,
        /// What it runs, as an index into [`Program::workers`].
        worker: usize,
    },
    /// Waits for a thread to end.
    Join {
        /// The number that it was spawned with.
        thread: usize,
    },
}

/// An integer that a thread computes without a shared access, so that it cannot race.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    /// The same in every run.
    Constant(i32),
    /// What the thread's own local holds now.
    Local(Local),
    /// The program's input, which is one of [`Input::values`].
    Input,
    /// An operator between its left and right operands.
    Binary(Box<Expression>, Operator, Box<Expression>),
    /// The expression in the live round, and the constant in a quiet one.
    IfLive(Box<Expression>, i32),
}

/// As in C, so a comparison gives 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Plus,
    /// `==`
    Equal,
    /// `!=`
    Unequal,
    /// `<=`
    AtMost,
}

impl Expression {
    /// An [`Expression::Binary`] whose operands may be given as plain numbers or locals.
    pub fn binary(left: impl Into<Self>, operator: Operator, right: impl Into<Self>) -> Self {
        Expression::Binary(Box::new(left.into()), operator, Box::new(right.into()))
    }
}

impl From<i32> for Expression {
    fn from(value: i32) -> Expression {
        Expression::Constant(value)
    }
}

impl From<Local> for Expression {
    fn from(local: Local) -> Expression {
        Expression::Local(local)
    }
}

impl Program {
    /// The workers' and then `main`'s, in the order in which they are written.
    pub fn statements(&self) -> Vec<&Statement> {
        self.workers.iter().chain([&self.main]).flat_map(|body| flatten(body)).collect()
    }
}

/// Each statement, followed by those inside it.
pub fn flatten(block: &[Statement]) -> Vec<&Statement> {
    let mut all = Vec::new();
    for statement in block {
        all.push(statement);
        match statement {
            Statement::If(_, then, otherwise) => {
                all.extend(flatten(then));
                all.extend(flatten(otherwise));
            }
            Statement::Locked(_, body) => all.extend(flatten(body)),
            _ => {}
        }
    }
    all
}

impl Statement {
    /// The shared variable that it reads or writes itself.
    pub fn variable(&self) -> Option<Variable> {
        match *self {
            Self::Load(_, variable) | Self::Store(variable, _) => Some(variable),
            Self::Await(flag) | Self::WaitFor(flag) => Some(flag),
            Self::TakeTicket(_) => Some(Variable::Tickets),
            Self::Dereference(_) => Some(Variable::Pointer),
            _ => None,
        }
    }

    /// Whether it touches a heap block, or the shared pointer to one.
    pub fn uses_heap(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::ReadBlock(_) | Self::WriteBlock(_) | Self::Free)
            || self.variable() == Some(Variable::Slot)
    }
}

/// Whether the block locks this mutex, at any depth.
pub fn takes(block: &[Statement], mutex: Mutex) -> bool {
    flatten(block).iter().any(|inner| matches!(inner, Statement::Locked(m, _) if *m == mutex))
}
