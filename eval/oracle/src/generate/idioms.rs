//! Ways in which two threads share data, each with random details and random mistakes.

use super::dice::Dice;
use crate::program::Local::{R, S};
use crate::program::Operator::{AtMost, Equal, Plus};
use crate::program::Statement::{
    Assert, Await, Dereference, Divide, If, Load, Locked, Print, Store,
};
use crate::program::Variable::{Done, Pointer, Ready, X, Y, Z};
use crate::program::{Block, Expression, Mutex, Variable};

pub struct Idiom {
    /// For two different threads.
    pub roles: [Block; 2],
    /// What `main` may look at after the joins.
    pub result: Option<Variable>,
}

pub type Idioms = &'static [fn(&mut Dice) -> Idiom];

/// The common ones are listed twice.
pub const BASIC: Idioms = &[
    counter,
    counter,
    spin_on_flag,
    spin_on_flag,
    test_of_flag,
    handshake,
    two_writes,
    two_writes,
    peek,
    peek,
    two_variable_invariant,
    lazy_initialisation,
    nullable_pointer,
    shared_divisor,
    nested_locks,
    log_lines,
];

fn counter(dice: &mut Dice) -> Idiom {
    let count = dice.data();
    let roles = [(); 2].map(|()| {
        let sum = Expression::binary(R, Plus, dice.pick(&[1.into(), 1.into(), Expression::Input]));
        dice.maybe_locked(30, vec![Load(R, count), Store(count, sum)])
    });
    Idiom { roles, result: Some(count) }
}

/// Writes the data and raises the flag, though not always in that order, nor for good.
fn publish(dice: &mut Dice, data: Variable, flag: Variable) -> Block {
    let mut writer = vec![Store(data, dice.value()), Store(flag, 1.into())];
    match dice.below(10) {
        0 => writer.reverse(),
        1 => writer.push(Store(flag, 0.into())),
        2 => writer.insert(0, If(dice.input_condition(), vec![Store(flag, 1.into())], vec![])),
        _ => {}
    }
    writer
}

pub fn read(dice: &mut Dice, data: Variable) -> Block {
    [vec![Load(S, data)], dice.consume(S)].concat()
}

fn spin_on_flag(dice: &mut Dice) -> Idiom {
    let (data, flag) = (dice.data(), dice.flag());
    let reader = [dice.maybe_on_input(10, vec![Await(flag)]), read(dice, data)].concat();
    Idiom { roles: [publish(dice, data, flag), reader], result: None }
}

fn test_of_flag(dice: &mut Dice) -> Idiom {
    let (data, flag) = (dice.data(), dice.flag());
    let reader = vec![Load(R, flag), If(R.into(), read(dice, data), vec![])];
    Idiom { roles: [publish(dice, data, flag), reader], result: None }
}

fn handshake(dice: &mut Dice) -> Idiom {
    let data = dice.data();
    let client = [publish(dice, data, Ready), vec![Await(Done)], read(dice, data)].concat();
    let server = [vec![Await(Ready)], publish(dice, data, Done)].concat();
    Idiom { roles: [client, server], result: None }
}

/// More often than not, the second is redundant.
fn two_writes(dice: &mut Dice) -> Idiom {
    let (data, first) = (dice.data(), dice.value());
    let second = if dice.percent(50) { first.clone() } else { dice.value() };
    Idiom { roles: [first, second].map(|value| vec![Store(data, value)]), result: Some(data) }
}

fn peek(dice: &mut Dice) -> Idiom {
    let data = dice.data();
    let writer = (0..=dice.below(2)).map(|_| Store(data, dice.value())).collect();
    Idiom { roles: [writer, read(dice, data)], result: None }
}

/// Its two races can mask each other.
fn two_variable_invariant(dice: &mut Dice) -> Idiom {
    let (one, other) = dice.pick(&[(X, Y), (Y, Z), (Z, X)]);
    let value = dice.value();
    let mut writer = vec![Store(one, value.clone()), Store(other, value)];
    if dice.percent(40) {
        writer.reverse();
    }
    let holds = Expression::binary(R, dice.pick(&[Equal, Equal, AtMost]), S);
    let test = if dice.percent(60) { Assert(holds) } else { Print('i', holds) };
    Idiom { roles: [writer, vec![Load(R, one), Load(S, other), test]], result: None }
}

/// Unlocked, or with double-checked locking.
fn lazy_initialisation(dice: &mut Dice) -> Idiom {
    let (data, flag) = (dice.data(), dice.flag());
    let unless_set = |body| vec![Load(R, flag), If(Expression::binary(R, Equal, 0), body, vec![])];
    let mut once = unless_set(publish(dice, data, flag));
    if dice.percent(40) {
        once = unless_set(vec![Locked(Mutex::A, once)]);
    }
    Idiom { roles: [[once.clone(), read(dice, data)].concat(), once], result: Some(data) }
}

fn nullable_pointer(dice: &mut Dice) -> Idiom {
    let mut user = [vec![Dereference(S)], dice.consume(S)].concat();
    if dice.percent(70) {
        user = vec![Load(R, Pointer), If(R.into(), user, vec![])];
    }
    let owner = (0..=dice.below(2)).map(|_| Store(Pointer, dice.value())).collect();
    Idiom { roles: [owner, user], result: None }
}

fn shared_divisor(dice: &mut Dice) -> Idiom {
    let divisor = dice.data();
    let mut user = [vec![Load(S, divisor), Divide(S)], dice.consume(S)].concat();
    if dice.percent(60) {
        user = vec![Load(R, divisor), If(R.into(), user, vec![])];
    }
    let owner = (0..=dice.below(2)).map(|_| Store(divisor, dice.value())).collect();
    Idiom { roles: [owner, user], result: None }
}

/// The orders may be opposite, and a racy value may decide whether the second thread locks at all.
fn nested_locks(dice: &mut Dice) -> Idiom {
    let (guarded, racy) = (dice.data(), dice.data());
    let second_order = dice.pick(&[Mutex::ALL, [Mutex::B, Mutex::A], [Mutex::B, Mutex::A]]);
    let [mut first, mut second] = [Mutex::ALL, second_order].map(|[outer, inner]| {
        vec![Locked(outer, vec![Locked(inner, vec![Store(guarded, dice.value())])])]
    });
    if dice.percent(60) {
        first.insert(dice.below(2), Store(racy, dice.value()));
        second = vec![Load(R, racy), If(dice.condition(R), second, vec![])];
    }
    Idiom { roles: [first, second], result: Some(guarded) }
}

/// Output that depends on the schedule, for which no race is to blame.
fn log_lines(dice: &mut Dice) -> Idiom {
    let roles = [(); 2].map(|()| {
        let message = dice.message();
        dice.maybe_locked(50, message)
    });
    Idiom { roles, result: None }
}
