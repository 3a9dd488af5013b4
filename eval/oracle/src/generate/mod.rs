//! Makes a small racy program from a seed, by dealing the roles of a few idioms to its threads.

mod dice;
mod idioms;

use dice::Dice;
use idioms::{IDIOMS, Idiom};

use crate::enumerate::Truth;
use crate::program::Statement::{Join, Load, Spawn};
use crate::program::{Block, Local, Program, Variable};

/// Draws until a program is small enough, has a race under some input, and can finish as given.
pub fn generate(seed: u64) -> (Program, Truth) {
    let mut dice = Dice::new(seed);
    loop {
        let program = draw(&mut dice);
        let is_useful = |truth: &Truth| !truth.races.is_empty() && truth.given_input_can_finish;
        if let Some(truth) = Truth::of(&program).filter(is_useful) {
            return (program, truth);
        }
    }
}

fn draw(dice: &mut Dice) -> Program {
    let mut workers = vec![Block::new(); dice.pick(&[2, 2, 3])];
    let mut after_joins = Block::new();
    for _ in 0..dice.pick(&[1, 2, 2, 2, 3, 3]) {
        let Idiom { roles, result } = dice.pick(IDIOMS)(dice);
        let first = dice.below(workers.len());
        let second = (first + 1 + dice.below(workers.len() - 1)) % workers.len();
        for (worker, role) in [first, second].into_iter().zip(roles) {
            let role = dice.maybe_locked(12, role);
            let role = dice.maybe_on_input(12, role);
            // Mostly at the end, but sometimes in the middle of another idiom.
            let body = &mut workers[worker];
            let place = if dice.percent(70) { body.len() } else { dice.below(body.len() + 1) };
            body.splice(place..place, role);
        }
        if let Some(result) = result.filter(|_| dice.percent(70)) {
            after_joins.push(Load(Local::R, result));
            after_joins.extend(dice.consume(Local::R));
        }
    }
    workers.retain(|body| !body.is_empty());

    let main = [start_and_join(dice, &mut workers), after_joins].concat();
    let initial = Variable::ALL.map(|variable| match variable {
        Variable::Ready | Variable::Done => 0,
        Variable::Pointer => dice.percent(70).into(),
        Variable::X | Variable::Y | Variable::Z => dice.percent(25).into(),
    });
    Program { initial, workers, main, given_input: dice.input() }
}

/// Sometimes two threads run one worker, and sometimes `main` does a worker's job itself.
fn start_and_join(dice: &mut Dice, workers: &mut Vec<Block>) -> Block {
    let is_doubled = workers.len() == 2 && dice.percent(20);
    let own_job = workers.pop_if(|_| dice.percent(25)).unwrap_or_default();
    let mut started: Vec<usize> = (0..workers.len()).collect();
    if is_doubled {
        started.push(dice.below(workers.len()));
    }
    let spawns = (1..).zip(&started).map(|(thread, &worker)| Spawn { thread, worker });
    let joins = (1..=started.len()).map(|thread| Join { thread });
    spawns.chain(own_job).chain(joins).collect()
}
