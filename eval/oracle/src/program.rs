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

pub type Block = Vec<Statement>;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// By `Variable`.
    pub initial: [i32; Variable::ALL.len()],
    pub workers: Vec<Block>,
    /// Joins every thread that it spawns.
    pub main: Block,
    /// The input that `check` is given. It has to find the others.
    pub given_input: i32,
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
    pub fn values(self) -> Range<i32> {
        if self == Input::LowBits { 0..4 } else { 0..10 }
    }
}

/// A statement's index in `Program::statements`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    X,
    Y,
    Z,
    Ready,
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
    R,
    S,
    /// Points to the heap block that the thread works on.
    P,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutex {
    A,
    B,
}

impl Mutex {
    pub const ALL: [Mutex; 2] = [Self::A, Self::B];
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Load(Local, Variable),
    Store(Variable, Expression),
    /// Spins while the variable is 0.
    Await(Variable),
    /// Adds 1 to `Variable::Tickets` atomically, and leaves the old value in the local.
    TakeTicket(Local),
    /// Waits on the one condition variable while the flag is 0. The thread holds `Mutex::A`.
    WaitFor(Variable),
    Signal,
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
    Assert(Expression),
    /// Writes the label and the value as one line.
    Print(char, Expression),
    If(Expression, Block, Block),
    Locked(Mutex, Block),
    Spawn {
        thread: usize,
        worker: usize,
    },
    Join {
        thread: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Constant(i32),
    Local(Local),
    Input,
    Binary(Box<Expression>, Operator, Box<Expression>),
    /// The expression in the live round, and the constant in a quiet one.
    IfLive(Box<Expression>, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Plus,
    Equal,
    Unequal,
    AtMost,
}

impl Expression {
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

    pub fn uses_heap(&self) -> bool {
        matches!(self, Self::Allocate(_) | Self::ReadBlock(_) | Self::WriteBlock(_) | Self::Free)
            || self.variable() == Some(Variable::Slot)
    }
}

pub fn takes(block: &[Statement], mutex: Mutex) -> bool {
    flatten(block).iter().any(|inner| matches!(inner, Statement::Locked(m, _) if *m == mutex))
}
