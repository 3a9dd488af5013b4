//! Makes a small racy program from a seed, by dealing the roles of a few idioms to its threads.

pub mod dice;
mod idioms;
mod rich_idioms;

use dice::Dice;
use idioms::{BASIC, Idiom};
use rich_idioms::RICH;

use crate::enumerate::Truth;
use crate::program::Operator::AtMost;
use crate::program::Statement::{If, Join, Load, Spawn};
use crate::program::{Block, Expression, Input, Local, Program, Variable};

/// What programs are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vocabulary {
    /// Plain variables, spin loops and mutexes, and an input of two bits.
    Basic,
    /// Also condition variables, atomics, the heap, and a small integer as input.
    Rich,
}

/// Draws until a program is small enough, can finish as given, and has a race under some input.
/// A rich one may instead have a violation under the given input.
pub fn generate(seed: u64, vocabulary: Vocabulary) -> (Program, Truth) {
    let is_rich = vocabulary == Vocabulary::Rich;
    let mut dice = Dice::new(seed);
    if is_rich {
        dice.input = dice.pick(&[Input::Digit, Input::Digit, Input::Marked]);
        dice.has_atomics = true;
    }
    // Left to chance, a program with no race would be rare, and one with several idioms rarer.
    let is_raceless = is_rich && dice.percent(8);
    let sizes: &[usize] = if is_raceless { &[1] } else { &[1, 2, 2, 2, 3, 3] };
    let is_useful = |truth: &Truth| {
        let can_fail = !truth.given_input_violations.is_empty();
        let has_bug = if truth.races.is_empty() { is_rich && can_fail } else { !is_raceless };
        truth.given_input_can_finish && has_bug
    };
    loop {
        let program = draw(&mut dice, is_rich, sizes);
        if let Some(truth) = Truth::of(&program).filter(is_useful) {
            return (program, truth);
        }
    }
}

/// Of as many idioms as one of the `sizes` says.
fn draw(dice: &mut Dice, is_rich: bool, sizes: &[usize]) -> Program {
    let mut workers = vec![Block::new(); dice.pick(&[2, 2, 3])];
    let mut after_joins = Block::new();
    for _ in 0..dice.pick(sizes) {
        let idioms = if is_rich && dice.percent(60) { RICH } else { BASIC };
        let Idiom { roles, result } = dice.pick(idioms)(dice);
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

    let mut main = start_and_join(dice, &mut workers);
    if is_rich && dice.percent(20) {
        count_threads_by_input(dice, &mut main);
    }
    main.extend(after_joins);
    let initial = Variable::ALL.map(|variable| match variable {
        Variable::Ready | Variable::Done | Variable::Go | Variable::Tickets => 0,
        Variable::Slot => (is_rich && dice.percent(80)).into(),
        Variable::Pointer => dice.percent(70).into(),
        Variable::X | Variable::Y | Variable::Z => dice.percent(25).into(),
    });
    Program { initial, workers, main, given_input: dice.input(), input: dice.input }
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

/// Each further thread takes a larger input, as if that were the number of threads.
fn count_threads_by_input(dice: &mut Dice, main: &mut Block) {
    let offset = dice.pick(&[0, 0, 0, 1, 4]);
    for statement in main {
        if let Spawn { thread, .. } | Join { thread } = *statement {
            let is_wanted = Expression::binary(thread as i32 + offset, AtMost, Expression::Input);
            *statement = If(is_wanted, vec![statement.clone()], vec![]);
        }
    }
}
