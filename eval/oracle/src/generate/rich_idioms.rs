//! Idioms with condition variables, atomics and the heap. Some have bugs that are no data race.

use super::dice::Dice;
use super::idioms::{Idiom, Idioms, read};
use crate::program::Local::{P, R, S};
use crate::program::Operator::{AtMost, Equal, Plus};
use crate::program::Statement::{
    Allocate, Assert, Broadcast, Free, If, Load, Locked, Print, ReadBlock, Signal, Store,
    TakeTicket, WaitFor, WriteBlock,
};
use crate::program::Variable::{Slot, Tickets, X, Y, Z};
use crate::program::{Block, Expression, Mutex, Statement};

/// The common ones are listed twice.
pub const RICH: Idioms = &[
    condition_wait,
    condition_wait,
    election,
    split_critical_sections,
    quota,
    reference_count,
    teardown,
    double_close,
    hand_over,
    shared_block,
];

fn locked(body: Block) -> Statement {
    Locked(Mutex::A, body)
}

fn when(condition: impl Into<Expression>, body: Block) -> Statement {
    If(condition.into(), body, vec![])
}

fn condition_wait(dice: &mut Dice) -> Idiom {
    let (data, flag) = (dice.data(), dice.flag());
    let (raise, notify) = (Store(flag, 1.into()), dice.pick(&[Signal, Broadcast]));
    let mut notifier = match dice.below(7) {
        0 => vec![locked(vec![raise, notify])],
        1 => vec![locked(vec![raise]), notify],
        2 | 3 => vec![raise, locked(vec![notify])],
        // These can lose the wake-up.
        4 | 5 => vec![raise, notify],
        _ => vec![notify, locked(vec![raise])],
    };
    let place = if dice.percent(70) { 0 } else { notifier.len() };
    notifier.insert(place, Store(data, dice.value()));
    let mut wait = vec![locked(vec![WaitFor(flag)])];
    if dice.percent(25) {
        wait = vec![Load(R, flag), when(Expression::binary(R, Equal, 0), wait)];
    }
    Idiom { roles: [notifier, [wait, read(dice, data)].concat()], result: None }
}

/// The first to come does the job. A load and a store make a poor test of who that is.
fn election(dice: &mut Dice) -> Idiom {
    let data = dice.data();
    let stand = match dice.below(3) {
        0 => vec![TakeTicket(R)],
        _ => vec![Load(R, Tickets)],
    };
    let roles = [(); 2].map(|()| {
        let job = match dice.below(3) {
            0 => vec![TakeTicket(S), Assert(Expression::binary(S, AtMost, R))],
            _ => vec![Store(Tickets, 1.into()), Store(data, dice.value())],
        };
        [stand.clone(), vec![when(Expression::binary(R, Equal, 0), job)]].concat()
    });
    Idiom { roles, result: Some(data) }
}

/// Every access is locked, but the lock is let go between two that belong together.
fn split_critical_sections(dice: &mut Dice) -> Idiom {
    let (one, other) = dice.pick(&[(X, Y), (Y, Z), (Z, X)]);
    let value = dice.value();
    let halves = [[Store(one, value.clone()), Store(other, value)], [Load(R, one), Load(S, other)]];
    let [writer, mut reader] = halves.map(|steps| match dice.percent(60) {
        true => steps.map(|step| locked(vec![step])).to_vec(),
        false => vec![locked(steps.to_vec())],
    });
    reader.push(Assert(Expression::binary(R, Equal, S)));
    Idiom { roles: [writer, reader], result: None }
}

/// A count is held against a limit that is the input, so few inputs make its race matter.
fn quota(dice: &mut Dice) -> Idiom {
    let (count, base) = (dice.data(), dice.pick(&[0, 1, 3, 6]));
    let adder = vec![Load(R, count), Store(count, Expression::binary(R, Plus, 1))];
    let fits = Expression::binary(Expression::binary(S, Plus, base), AtMost, Expression::Input);
    let test = if dice.percent(50) { Assert(fits) } else { Print('q', fits) };
    Idiom { roles: [dice.maybe_locked(30, adder), vec![Load(S, count), test]], result: None }
}

fn use_block(dice: &mut Dice) -> Block {
    match dice.below(3) {
        0 => vec![WriteBlock(dice.value())],
        _ => [vec![ReadBlock(S)], dice.consume(S)].concat(),
    }
}

/// Whoever lets go second frees the block. The count is atomic, locked or plain.
fn reference_count(dice: &mut Dice) -> Idiom {
    let count = dice.data();
    let plain = vec![Load(R, count), Store(count, Expression::binary(R, Plus, 1))];
    let release = dice.pick(&[vec![TakeTicket(R)], vec![locked(plain.clone())], plain]);
    let roles = [(); 2].map(|()| {
        let mut steps = [use_block(dice), release.clone()];
        if dice.percent(20) {
            steps.reverse();
        }
        let last = when(Expression::binary(R, Equal, 1), vec![Free]);
        [vec![Load(P, Slot)], steps.concat(), vec![last]].concat()
    });
    Idiom { roles, result: None }
}

fn close(dice: &mut Dice) -> Block {
    let mut steps = vec![Store(Slot, 0.into()), Free];
    if dice.percent(40) {
        steps.reverse();
    }
    dice.maybe_locked(40, vec![Load(P, Slot), when(P, steps)])
}

/// The user may hold the lock while it takes the pointer, and not while it uses the block.
fn teardown(dice: &mut Dice) -> Idiom {
    let user = [dice.maybe_locked(40, vec![Load(P, Slot)]), vec![when(P, use_block(dice))]];
    Idiom { roles: [close(dice), dice.maybe_locked(30, user.concat())], result: None }
}

fn double_close(dice: &mut Dice) -> Idiom {
    Idiom { roles: [close(dice), close(dice)], result: None }
}

/// The producer may go on writing a block that it has given away.
fn hand_over(dice: &mut Dice) -> Idiom {
    let mut producer = vec![Allocate(dice.value())];
    producer.extend(dice.maybe_locked(40, vec![Store(Slot, P.into())]));
    if dice.percent(30) {
        producer.push(WriteBlock(dice.value()));
    }
    let mut take = use_block(dice);
    if dice.percent(50) {
        take.push(Free);
    }
    let consumer = [dice.maybe_locked(40, vec![Load(P, Slot)]), vec![when(P, take)]].concat();
    Idiom { roles: [producer, consumer], result: None }
}

fn shared_block(dice: &mut Dice) -> Idiom {
    let roles = [vec![WriteBlock(dice.value())], use_block(dice)];
    Idiom { roles: roles.map(|role| vec![Load(P, Slot), when(P, role)]), result: None }
}
