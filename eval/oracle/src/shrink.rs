//! Makes a program smaller for as long as it stays interesting.

use crate::program::{Block, Expression, Program, Statement, flatten};

/// The result is interesting if `program` was, and no single simplification of it is.
pub fn shrink<E>(
    mut program: Program,
    mut is_interesting: impl FnMut(&Program) -> Result<bool, E>,
) -> Result<Program, E> {
    loop {
        // After a success the pass goes on where it was, since what failed will mostly fail again.
        let (mut next, mut has_shrunk) = (0, false);
        while let Some(candidate) = simpler_programs(&program).into_iter().nth(next) {
            if is_interesting(&candidate)? {
                (program, has_shrunk) = (candidate, true);
            } else {
                next += 1;
            }
        }
        if !has_shrunk {
            return Ok(program);
        }
    }
}

fn simpler_programs(program: &Program) -> Vec<Program> {
    let mut simpler = Vec::new();
    let mut add = |edit: &dyn Fn(&mut Program)| {
        let mut copy = program.clone();
        edit(&mut copy);
        simpler.push(copy);
    };
    for statement in flatten(&program.main) {
        if let Statement::Spawn { thread, worker } = *statement {
            add(&|copy| remove_thread(copy, thread, worker));
        }
    }
    for main in simpler_blocks(&program.main) {
        add(&|copy| copy.main.clone_from(&main));
    }
    for (worker, body) in program.workers.iter().enumerate() {
        for body in simpler_blocks(body) {
            add(&|copy| copy.workers[worker].clone_from(&body));
        }
    }
    for variable in (0..program.initial.len()).filter(|&index| program.initial[index] != 0) {
        add(&|copy| copy.initial[variable] = 0);
    }
    simpler
}

/// Its worker goes too, unless another thread runs it.
fn remove_thread(program: &mut Program, thread: usize, worker: usize) {
    let own = [Statement::Spawn { thread, worker }, Statement::Join { thread }];
    program.main.retain(|outer| {
        !flatten(std::slice::from_ref(outer)).into_iter().any(|inner| own.contains(inner))
    });
    let started = started_workers(&mut program.main);
    if started.iter().all(|other| **other != worker) {
        program.workers.remove(worker);
        started.into_iter().filter(|other| **other > worker).for_each(|later| *later -= 1);
    }
}

fn started_workers(block: &mut [Statement]) -> Vec<&mut usize> {
    let started = block.iter_mut().flat_map(|statement| match statement {
        Statement::Spawn { worker, .. } => vec![worker],
        Statement::If(_, then, _) => started_workers(then),
        _ => vec![],
    });
    started.collect()
}

fn simpler_blocks(block: &[Statement]) -> Vec<Block> {
    let replacing = |index: usize| {
        let with = move |new: Block| [&block[..index], &new, &block[index + 1..]].concat();
        replacements(&block[index]).into_iter().map(with)
    };
    (0..block.len()).flat_map(replacing).collect()
}

/// What could stand in the statement's place, the boldest first.
fn replacements(statement: &Statement) -> Vec<Block> {
    use Statement::{Assert, If, Join, Locked, Print, Spawn, Store};
    let mut blocks = vec![Block::new()];
    let mut edited = Vec::new();
    match statement {
        Spawn { .. } | Join { .. } => return vec![],
        If(test, then, otherwise) => {
            blocks.extend([then, otherwise].into_iter().filter(|arm| !arm.is_empty()).cloned());
            let with_then = |new| If(test.clone(), new, otherwise.clone());
            let with_otherwise = |new| If(test.clone(), then.clone(), new);
            let with_test = |new| If(new, then.clone(), otherwise.clone());
            edited.extend(simpler_blocks(then).into_iter().map(with_then));
            edited.extend(simpler_blocks(otherwise).into_iter().map(with_otherwise));
            edited.extend(simpler_expressions(test).into_iter().map(with_test));
        }
        Locked(mutex, body) => {
            blocks.push(body.clone());
            edited.extend(simpler_blocks(body).into_iter().map(|new| Locked(*mutex, new)));
        }
        Store(to, value) => {
            edited.extend(simpler_expressions(value).into_iter().map(|new| Store(*to, new)));
        }
        Print(label, value) => {
            edited.extend(simpler_expressions(value).into_iter().map(|new| Print(*label, new)));
        }
        Assert(condition) => edited.extend(simpler_expressions(condition).into_iter().map(Assert)),
        _ => {}
    }
    blocks.extend(edited.into_iter().map(|statement| vec![statement]));
    blocks
}

fn simpler_expressions(expression: &Expression) -> Vec<Expression> {
    match expression {
        Expression::Constant(_) | Expression::Local(_) | Expression::IfLive(..) => vec![],
        Expression::Input => vec![0.into(), 1.into()],
        Expression::Binary(left, _, right) => vec![(**left).clone(), (**right).clone()],
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::enumerate::{Class, Truth};
    use crate::generate::{Vocabulary, generate};

    #[test]
    fn a_race_shrinks_to_little_more_than_its_accesses() {
        let has_harmless_race = |program: &Program| {
            let races = Truth::of(program).unwrap_or_default().races;
            races.into_values().any(|class| class == Class::Harmless)
        };
        let programs =
            (1..).map(|seed| generate(seed, Vocabulary::Basic).0).filter(has_harmless_race);
        for program in programs.take(20) {
            let Ok(small) = shrink(program, |less| Ok::<_, Infallible>(has_harmless_race(less)));
            assert!(has_harmless_race(&small));
            let accesses = small.statements().into_iter().filter_map(Statement::variable).count();
            assert!(accesses <= 2, "{small:?}");
        }
    }
}
