//! Random choices, and the small pieces that idioms are made of.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::program::Operator::{AtMost, Equal, Plus, Unequal};
use crate::program::Statement::{Assert, If, Locked, Print, Store};
use crate::program::{Block, Expression, Input, Local, Mutex, Variable, takes};

pub struct Dice {
    numbers: Xoshiro256PlusPlus,
    pub input: Input,
    /// Whether a flag can be atomic.
    pub has_atomics: bool,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        let numbers = Xoshiro256PlusPlus::seed_from_u64(seed);
        Dice { numbers, input: Input::LowBits, has_atomics: false }
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.numbers.random_ratio(chance, 100)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.numbers.random_range(0..bound)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn input(&mut self) -> i32 {
        self.numbers.random_range(self.input.values())
    }

    /// There are few, so that idioms get in each other's way.
    pub fn data(&mut self) -> Variable {
        self.pick(&[Variable::X, Variable::Y, Variable::Z])
    }

    pub fn flag(&mut self) -> Variable {
        if self.has_atomics && self.percent(30) {
            return Variable::Go;
        }
        self.pick(&[Variable::Ready, Variable::Done])
    }

    pub fn value(&mut self) -> Expression {
        if self.percent(15) { Expression::Input } else { self.pick(&[0, 1, 1, 1, 2, 2]).into() }
    }

    pub fn condition(&mut self, subject: impl Into<Expression>) -> Expression {
        Expression::binary(subject, self.pick(&[Equal, Unequal, Unequal, AtMost]), self.value())
    }

    pub fn input_condition(&mut self) -> Expression {
        let operator = self.pick(&[Equal, Unequal, AtMost]);
        Expression::binary(Expression::Input, operator, self.input())
    }

    /// A line that does not depend on any variable.
    pub fn message(&mut self) -> Block {
        vec![Print(self.pick(&['m', 'n']), 0.into())]
    }

    /// Something to do with a value that was read, which may be nothing.
    pub fn consume(&mut self, local: Local) -> Block {
        let sink = match self.below(10) {
            0 | 1 => vec![Print(self.pick(&['v', 'w']), local.into())],
            2 => vec![Print('c', self.condition(local))],
            3 | 4 => vec![Assert(self.condition(local))],
            5 => vec![If(self.condition(local), self.message(), vec![])],
            6 => vec![Store(self.data(), Expression::binary(local, Plus, self.value()))],
            7 => {
                let variable = self.data();
                let [then, otherwise] = [(); 2].map(|()| vec![Store(variable, self.value())]);
                vec![If(self.condition(local), then, otherwise)]
            }
            _ => return vec![],
        };
        self.maybe_on_input(15, sink)
    }

    pub fn maybe_on_input(&mut self, chance: u32, body: Block) -> Block {
        if self.percent(chance) { vec![If(self.input_condition(), body, vec![])] } else { body }
    }

    pub fn maybe_locked(&mut self, chance: u32, body: Block) -> Block {
        let mutex = self.pick(&[Mutex::A, Mutex::A, Mutex::B]);
        // To take a mutex twice is undefined.
        if self.percent(chance) && !takes(&body, mutex) { vec![Locked(mutex, body)] } else { body }
    }
}
