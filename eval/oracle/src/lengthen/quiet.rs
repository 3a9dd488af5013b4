//! Rewrites a program so that its lines race in every round, and can do harm in the live one only.

use crate::program::Statement::{Allocate, Assert, Free, If, Locked, Store, WriteBlock};
use crate::program::{Block, Expression, POINTEE, Program, QUIET, Statement, Variable};

/// Its live round is the program as it was.
pub fn with_quiet_rounds(program: &Program) -> Program {
    let workers = program.workers.iter().map(|body| block(body)).collect();
    Program { workers, main: block(&program.main), ..*program }
}

fn block(block: &[Statement]) -> Block {
    block.iter().map(statement).collect()
}

fn statement(statement: &Statement) -> Statement {
    let if_live = |live: &Expression, quiet| Expression::IfLive(Box::new(live.clone()), quiet);
    match statement {
        Store(Variable::Slot, _) | Allocate(_) | Free => {
            If(if_live(&1.into(), 0), vec![statement.clone()], vec![])
        }
        Store(variable, value) => Store(*variable, if_live(value, QUIET)),
        WriteBlock(value) => WriteBlock(if_live(value, POINTEE)),
        Assert(condition) => Assert(if_live(condition, 1)),
        If(test, then, otherwise) => If(test.clone(), block(then), block(otherwise)),
        Locked(mutex, body) => Locked(*mutex, block(body)),
        _ => statement.clone(),
    }
}
