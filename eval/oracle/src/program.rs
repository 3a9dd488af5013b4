//! The syntax of the small programs. No statement makes more than one shared access.

/// The input is the two low bits of the first argument's first byte.
pub const INPUTS: std::ops::Range<i32> = 0..4;
/// Counting `main`, which is thread 0.
pub const MAX_THREADS: usize = 4;
/// What a pointer that is not null points to. Nothing writes it.
pub const POINTEE: i32 = 7;
/// What `Divide` divides.
pub const DIVIDEND: i32 = 12;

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
}

/// A statement's index in `Program::statements`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    X,
    Y,
    Z,
    Ready,
    Done,
    /// Loads and stores see 0 for null, and otherwise 1.
    Pointer,
}

impl Variable {
    pub const ALL: [Variable; 6] =
        [Self::X, Self::Y, Self::Z, Self::Ready, Self::Done, Self::Pointer];
}

/// Each thread has its own, which start as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Local {
    R,
    S,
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
            Self::Load(_, variable) | Self::Store(variable, _) | Self::Await(variable) => {
                Some(variable)
            }
            Self::Dereference(_) => Some(Variable::Pointer),
            _ => None,
        }
    }
}

pub fn takes(block: &[Statement], mutex: Mutex) -> bool {
    flatten(block).iter().any(|inner| matches!(inner, Statement::Locked(m, _) if *m == mutex))
}
