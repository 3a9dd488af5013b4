//! Flattens a program, so that a thread's position is one number. Only a wait ever goes back.

use crate::program::{Expression, Local, Mutex, Program, Site, Statement, Variable};

#[derive(Clone, Copy)]
pub enum Action<'p> {
    Load(Local, Variable),
    Store(Variable, &'p Expression),
    Await(Variable),
    TakeTicket(Local),
    /// Reads the flag, and skips the `Sleep` and `Wake` that follow if it is up.
    Test(Variable),
    /// Lets go of `Mutex::A`, and joins the waiters.
    Sleep,
    /// Once it is no waiter any more, takes `Mutex::A` and goes back to the `Test`.
    Wake,
    Signal,
    Broadcast,
    Allocate(&'p Expression),
    ReadBlock(Local),
    WriteBlock(&'p Expression),
    Free,
    Lock(Mutex),
    Unlock(Mutex),
    Spawn {
        thread: usize,
        worker: usize,
    },
    Join {
        thread: usize,
    },
    Print(char, &'p Expression),
    Assert(&'p Expression),
    Divide(Local),
    /// Replaces the pointer in the local with what it points to.
    Follow(Local),
    JumpUnless(&'p Expression, usize),
    Jump(usize),
    Return,
}

#[derive(Default)]
pub struct Code<'p> {
    pub actions: Vec<Action<'p>>,
    /// The statement that each action is part of.
    pub sites: Vec<Site>,
    pub worker_starts: Vec<usize>,
    pub main_start: usize,
    statements: usize,
}

impl<'p> Code<'p> {
    pub fn of(program: &'p Program) -> Code<'p> {
        let mut code = Code::default();
        code.worker_starts = program.workers.iter().map(|body| code.function(body)).collect();
        code.main_start = code.function(&program.main);
        code
    }

    fn function(&mut self, body: &'p [Statement]) -> usize {
        let start = self.actions.len();
        self.block(body);
        // A return neither races nor fails, so its site is never asked for.
        self.push(Site(usize::MAX), Action::Return);
        start
    }

    fn block(&mut self, block: &'p [Statement]) {
        for statement in block {
            let site = Site(self.statements);
            self.statements += 1;
            self.statement(site, statement);
        }
    }

    fn statement(&mut self, site: Site, statement: &'p Statement) {
        match *statement {
            Statement::Load(local, variable) => self.push(site, Action::Load(local, variable)),
            Statement::Store(variable, ref value) => {
                self.push(site, Action::Store(variable, value))
            }
            Statement::Await(flag) => self.push(site, Action::Await(flag)),
            Statement::TakeTicket(local) => self.push(site, Action::TakeTicket(local)),
            Statement::WaitFor(flag) => {
                for action in [Action::Test(flag), Action::Sleep, Action::Wake] {
                    self.push(site, action);
                }
            }
            Statement::Signal => self.push(site, Action::Signal),
            Statement::Broadcast => self.push(site, Action::Broadcast),
            Statement::Allocate(ref value) => self.push(site, Action::Allocate(value)),
            Statement::ReadBlock(local) => self.push(site, Action::ReadBlock(local)),
            Statement::WriteBlock(ref value) => self.push(site, Action::WriteBlock(value)),
            Statement::Free => self.push(site, Action::Free),
            Statement::Divide(local) => self.push(site, Action::Divide(local)),
            Statement::Assert(ref condition) => self.push(site, Action::Assert(condition)),
            Statement::Print(label, ref value) => self.push(site, Action::Print(label, value)),
            Statement::Spawn { thread, worker } => {
                self.push(site, Action::Spawn { thread, worker })
            }
            Statement::Join { thread } => self.push(site, Action::Join { thread }),
            Statement::Dereference(local) => {
                self.push(site, Action::Load(local, Variable::Pointer));
                self.push(site, Action::Follow(local));
            }
            Statement::Locked(mutex, ref body) => {
                self.push(site, Action::Lock(mutex));
                self.block(body);
                self.push(site, Action::Unlock(mutex));
            }
            Statement::If(ref condition, ref then, ref otherwise) => {
                let test = self.reserve(site);
                self.block(then);
                let skip = self.reserve(site);
                self.block(otherwise);
                self.actions[test] = Action::JumpUnless(condition, skip + 1);
                self.actions[skip] = Action::Jump(self.actions.len());
            }
        }
    }

    fn push(&mut self, site: Site, action: Action<'p>) {
        self.actions.push(action);
        self.sites.push(site);
    }

    /// Makes room for a jump whose target is not yet known.
    fn reserve(&mut self, site: Site) -> usize {
        self.push(site, Action::Return);
        self.actions.len() - 1
    }
}
