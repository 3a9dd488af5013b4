//! What one step of one thread does, under sequential consistency.
//!
//! A thread always rests before something that another could notice: a shared access,
//! synchronisation, output, its end, or a check that is going to fail.

use super::code::{Action, Code};
use crate::program::{
    DIVIDEND, Expression, Local, MAX_THREADS, Mutex, Operator, POINTEE, Program, QUIET, Site,
    Variable,
};

pub const MAIN: usize = 0;
/// A heap pointer is an index in `State::heap`: null, the first block, and then one for each thread.
const NULL: usize = 0;
const FIRST_BLOCK: usize = 1;
/// The one that a wait lets go of.
const WAIT_MUTEX: usize = Mutex::A as usize;

/// A program that is not played in rounds has only the live one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    Live,
    Quiet,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    memory: [i32; Variable::ALL.len()],
    owners: [Option<usize>; Mutex::ALL.len()],
    heap: [Cell; FIRST_BLOCK + 1 + MAX_THREADS],
    threads: [Thread; MAX_THREADS],
    /// This thread's access to the heap has gone wrong, and nothing is left but its failure.
    doomed: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Unallocated,
    Holds(i32),
    Freed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Thread {
    /// `None` until it is spawned.
    position: Option<usize>,
    locals: [i32; 3],
    is_waiting: bool,
}

impl Thread {
    fn block(&self) -> usize {
        self.locals[Local::P as usize] as usize
    }
}

fn own_block(thread: usize) -> usize {
    FIRST_BLOCK + 1 + thread
}

impl State {
    pub fn position(&self, thread: usize) -> Option<usize> {
        self.threads[thread].position
    }

    /// For a state in which some thread's next step fails.
    pub fn crash(&self) -> Crash {
        let has_block = self.doomed.is_some_and(|thread| self.threads[thread].block() != NULL);
        if has_block { Crash::FreedBlock } else { Crash::Zero }
    }

    /// On the condition variable, and not yet woken.
    pub fn is_waiting(&self, thread: usize) -> bool {
        self.threads[thread].is_waiting
    }
}

/// The ways in which one statement can fail. Each is a violation of its own kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crash {
    /// It uses or frees a block that has been freed.
    FreedBlock,
    /// It has a zero where it must not: as a condition, a divisor or a pointer.
    Zero,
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

/// One that can race, so no atomic one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub site: Site,
    location: Location,
    writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    Variable(Variable),
    Block(usize),
}

impl Access {
    pub fn conflicts_with(self, other: Access) -> bool {
        self.location == other.location && (self.writes || other.writes)
    }
}

pub struct Machine<'p> {
    program: &'p Program,
    code: Code<'p>,
    input: i32,
    round: Round,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, input: i32, round: Round) -> Machine<'p> {
        Machine { program, code: Code::of(program), input, round }
    }

    pub fn start(&self) -> State {
        let mut threads = [Thread::default(); MAX_THREADS];
        self.settle(&mut threads[MAIN], self.code.main_start);
        let memory = if self.round == Round::Live { self.program.initial } else { [QUIET; _] };
        let mut heap = [Cell::Unallocated; _];
        heap[FIRST_BLOCK] = Cell::Holds(POINTEE);
        State { memory, owners: Default::default(), heap, threads, doomed: None }
    }

    pub fn next_action(&self, state: &State, thread: usize) -> Option<Action<'p>> {
        Some(self.code.actions[state.position(thread)?])
    }

    pub fn next_site(&self, state: &State, thread: usize) -> Option<Site> {
        Some(self.code.sites[state.position(thread)?])
    }

    pub fn next_access(&self, state: &State, thread: usize) -> Option<Access> {
        let block = Location::Block(state.threads[thread].block());
        let (location, writes) = match self.next_action(state, thread)? {
            Action::Load(_, variable) | Action::Await(variable) | Action::Test(variable) => {
                (Location::Variable(variable), false)
            }
            Action::Store(variable, _) => (Location::Variable(variable), true),
            Action::Allocate(_) => (Location::Block(own_block(thread)), true),
            Action::ReadBlock(_) => (block, false),
            Action::WriteBlock(_) | Action::Free => (block, true),
            _ => return None,
        };
        let can_race = match location {
            Location::Variable(variable) => !variable.is_atomic(),
            Location::Block(block) => block != NULL,
        };
        let site = self.next_site(state, thread)?;
        (can_race && state.doomed.is_none()).then_some(Access { site, location, writes })
    }

    pub fn has_ended(&self, state: &State, thread: usize) -> bool {
        matches!(self.next_action(state, thread), Some(Action::Return))
    }

    /// The thread that holds the mutex which this one is about to take.
    pub fn blocker(&self, state: &State, thread: usize) -> Option<usize> {
        match self.next_action(state, thread)? {
            Action::Lock(mutex) => state.owners[mutex as usize],
            Action::Wake if !state.is_waiting(thread) => state.owners[WAIT_MUTEX],
            _ => None,
        }
    }

    /// `None` if the step has no one meaning, or one that the oracle does not model.
    pub fn step(&self, state: &State, thread: usize) -> Option<Step<State>> {
        let Some(position) = state.position(thread) else { return Some(Step::Rests) };
        if let Some(doomed) = state.doomed {
            return Some(if doomed == thread { Step::Fails } else { Step::Rests });
        }
        let action = self.code.actions[position];
        if !self.is_modelled(state, thread, action) {
            return None;
        }
        Some(match action {
            Action::Assert(_) | Action::Divide(_) | Action::Follow(_) => Step::Fails,
            Action::Return => Step::Rests,
            Action::Join { thread } if !self.has_ended(state, thread) => Step::Rests,
            _ if state.is_waiting(thread) || self.blocker(state, thread).is_some() => Step::Rests,
            _ => {
                let output = match action {
                    Action::Print(label, value) => {
                        format!("{label} {}\n", self.value(value, &state.threads[thread]))
                    }
                    _ => String::new(),
                };
                Step::Moves { to: self.after(state, thread, position), output }
            }
        })
    }

    fn is_modelled(&self, state: &State, thread: usize, action: Action) -> bool {
        let is_over = |other| state.position(other).is_none() || self.has_ended(state, other);
        match action {
            // POSIX does not say which of several waiters wakes.
            Action::Signal => state.threads.iter().filter(|other| other.is_waiting).count() <= 1,
            Action::Sleep => state.owners[WAIT_MUTEX] == Some(thread),
            Action::Allocate(_) => state.heap[own_block(thread)] == Cell::Unallocated,
            Action::Join { thread } => state.position(thread).is_some(),
            Action::Return if thread == MAIN => (0..MAX_THREADS).all(is_over),
            _ => true,
        }
    }

    /// The state after an action that does not have to wait.
    fn after(&self, state: &State, thread: usize, position: usize) -> State {
        let (mut to, mut own, mut next) = (*state, state.threads[thread], position + 1);
        let doomed = State { doomed: Some(thread), ..*state };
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
            Action::TakeTicket(local) => {
                own.locals[local as usize] = state.memory[Variable::Tickets as usize];
                to.memory[Variable::Tickets as usize] += 1;
            }
            Action::Await(flag) if state.memory[flag as usize] == 0 => next = position,
            Action::Test(flag) if state.memory[flag as usize] != 0 => next = position + 3,
            Action::Await(_) | Action::Test(_) | Action::Join { .. } | Action::Print(..) => {}
            Action::Sleep => (to.owners[WAIT_MUTEX], own.is_waiting) = (None, true),
            Action::Wake => (to.owners[WAIT_MUTEX], next) = (Some(thread), position - 2),
            Action::Signal | Action::Broadcast => {
                to.threads.iter_mut().for_each(|other| other.is_waiting = false);
            }
            Action::Lock(mutex) => to.owners[mutex as usize] = Some(thread),
            Action::Unlock(mutex) => to.owners[mutex as usize] = None,
            Action::Spawn { thread, worker } => {
                self.settle(&mut to.threads[thread], self.code.worker_starts[worker]);
            }
            Action::Allocate(value) => {
                to.heap[own_block(thread)] = Cell::Holds(self.value(value, &own));
                own.locals[Local::P as usize] = own_block(thread) as i32;
            }
            Action::Free if own.block() == NULL => {}
            action @ (Action::ReadBlock(_) | Action::WriteBlock(_) | Action::Free) => {
                let Cell::Holds(held) = state.heap[own.block()] else { return doomed };
                match action {
                    Action::ReadBlock(local) => own.locals[local as usize] = held,
                    Action::WriteBlock(value) => {
                        to.heap[own.block()] = Cell::Holds(self.value(value, &own));
                    }
                    _ => to.heap[own.block()] = Cell::Freed,
                }
            }
            Action::Assert(_) | Action::Divide(_) | Action::Follow(_) | Action::Return => {
                unreachable!("no state follows the end of a thread")
            }
            Action::Jump(_) | Action::JumpUnless(..) => unreachable!("no thread rests at a jump"),
        }
        self.settle(&mut own, next);
        to.threads[thread] = own;
        to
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
            Expression::IfLive(live, _) if self.round == Round::Live => self.value(live, thread),
            Expression::IfLive(_, quiet) => *quiet,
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
