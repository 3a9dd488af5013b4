//! What one step of one thread does, under sequential consistency.
//!
//! A thread always rests before something that another could notice: a shared access,
//! synchronisation, output, its end, or a check that is going to fail.

use super::code::{Action, Code};
use crate::program::{
    DIVIDEND, Expression, MAX_THREADS, Mutex, Operator, POINTEE, Program, Site, Variable,
};

pub const MAIN: usize = 0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    memory: [i32; Variable::ALL.len()],
    owners: [Option<usize>; Mutex::ALL.len()],
    threads: [Thread; MAX_THREADS],
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Thread {
    /// `None` until it is spawned.
    position: Option<usize>,
    locals: [i32; 2],
}

impl State {
    pub fn position(&self, thread: usize) -> Option<usize> {
        self.threads[thread].position
    }
}

pub enum Step<S> {
    /// A turn of a spin loop is one of these too, and leads to the state that it came from.
    Moves {
        to: S,
        output: String,
    },
    Fails,
    /// The thread is blocked, has ended or has not begun.
    Rests,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub site: Site,
    variable: Variable,
    writes: bool,
}

impl Access {
    pub fn conflicts_with(self, other: Access) -> bool {
        self.variable == other.variable && (self.writes || other.writes)
    }
}

pub struct Machine<'p> {
    program: &'p Program,
    code: Code<'p>,
    input: i32,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, input: i32) -> Machine<'p> {
        Machine { program, code: Code::of(program), input }
    }

    pub fn start(&self) -> State {
        let mut threads = [Thread::default(); MAX_THREADS];
        self.settle(&mut threads[MAIN], self.code.main_start);
        State { memory: self.program.initial, owners: Default::default(), threads }
    }

    pub fn next_action(&self, state: &State, thread: usize) -> Option<Action<'p>> {
        Some(self.code.actions[state.position(thread)?])
    }

    pub fn next_site(&self, state: &State, thread: usize) -> Option<Site> {
        Some(self.code.sites[state.position(thread)?])
    }

    pub fn next_access(&self, state: &State, thread: usize) -> Option<Access> {
        let (variable, writes) = match self.next_action(state, thread)? {
            Action::Load(_, variable) | Action::Await(variable) => (variable, false),
            Action::Store(variable, _) => (variable, true),
            _ => return None,
        };
        Some(Access { site: self.next_site(state, thread)?, variable, writes })
    }

    pub fn has_ended(&self, state: &State, thread: usize) -> bool {
        matches!(self.next_action(state, thread), Some(Action::Return))
    }

    /// The thread that holds the mutex which this one is about to take.
    pub fn blocker(&self, state: &State, thread: usize) -> Option<usize> {
        match self.next_action(state, thread)? {
            Action::Lock(mutex) => state.owners[mutex as usize],
            _ => None,
        }
    }

    pub fn step(&self, state: &State, thread: usize) -> Step<State> {
        let Some(position) = state.position(thread) else { return Step::Rests };
        let (mut to, mut output) = (*state, String::new());
        let mut own = state.threads[thread];
        match self.code.actions[position] {
            Action::Load(local, variable) => {
                own.locals[local as usize] = state.memory[variable as usize];
            }
            Action::Store(Variable::Pointer, value) => {
                to.memory[Variable::Pointer as usize] = (self.value(value, &own) != 0).into();
            }
            Action::Store(variable, value) => {
                to.memory[variable as usize] = self.value(value, &own)
            }
            Action::Await(flag) if state.memory[flag as usize] == 0 => {
                return Step::Moves { to, output };
            }
            Action::Lock(mutex) if state.owners[mutex as usize].is_some() => return Step::Rests,
            Action::Join { thread } if !self.has_ended(state, thread) => return Step::Rests,
            Action::Await(_) | Action::Join { .. } => {}
            Action::Lock(mutex) => to.owners[mutex as usize] = Some(thread),
            Action::Unlock(mutex) => to.owners[mutex as usize] = None,
            Action::Spawn { thread, worker } => {
                self.settle(&mut to.threads[thread], self.code.worker_starts[worker]);
            }
            Action::Print(label, value) => {
                output = format!("{label} {}\n", self.value(value, &own))
            }
            Action::Assert(_) | Action::Divide(_) | Action::Follow(_) => return Step::Fails,
            Action::Return => return Step::Rests,
            Action::Jump(_) | Action::JumpUnless(..) => unreachable!("no thread rests at a jump"),
        }
        self.settle(&mut own, position + 1);
        to.threads[thread] = own;
        Step::Moves { to, output }
    }

    /// Runs the thread from `position` for as long as no other could notice.
    fn settle(&self, thread: &mut Thread, mut position: usize) {
        loop {
            match self.code.actions[position] {
                Action::Jump(target) => position = target,
                Action::JumpUnless(test, target) if self.value(test, thread) == 0 => {
                    position = target;
                }
                Action::JumpUnless(..) => position += 1,
                Action::Assert(condition) if self.value(condition, thread) != 0 => position += 1,
                Action::Divide(local) if thread.locals[local as usize] != 0 => {
                    thread.locals[local as usize] = DIVIDEND / thread.locals[local as usize];
                    position += 1;
                }
                Action::Follow(local) if thread.locals[local as usize] != 0 => {
                    thread.locals[local as usize] = POINTEE;
                    position += 1;
                }
                _ => break,
            }
        }
        thread.position = Some(position);
    }

    fn value(&self, expression: &Expression, thread: &Thread) -> i32 {
        match expression {
            Expression::Constant(number) => *number,
            Expression::Local(local) => thread.locals[*local as usize],
            Expression::Input => self.input,
            Expression::Binary(left, operator, right) => {
                let (left, right) = (self.value(left, thread), self.value(right, thread));
                match operator {
                    Operator::Plus => left + right,
                    Operator::Equal => (left == right).into(),
                    Operator::Unequal => (left != right).into(),
                    Operator::AtMost => (left <= right).into(),
                }
            }
        }
    }
}
