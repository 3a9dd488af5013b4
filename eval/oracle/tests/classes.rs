//! Programs whose classes can be derived on paper.

use forebode_oracle::Class::{self, Harmless, OutputDiffers, SingleOrdering, SpecViolated};
use forebode_oracle::program::Local::{R, S};
use forebode_oracle::program::Mutex::{A, B};
use forebode_oracle::program::Operator::{Equal, Plus, Unequal};
use forebode_oracle::program::Statement::*;
use forebode_oracle::program::Variable::{Pointer, Ready, X, Y};
use forebode_oracle::program::{Block, Expression, Mutex, Program, Statement, Variable};
use forebode_oracle::{Outcome, Pair, Source, Truth, outcomes};

/// Every variable starts as 0.
fn program(one: Block, other: Block, after_joins: Block) -> Program {
    let spawns = [Spawn { thread: 1, worker: 0 }, Spawn { thread: 2, worker: 1 }];
    let main = [&spawns, &[Join { thread: 1 }, Join { thread: 2 }], &after_joins[..]].concat();
    Program { initial: [0; _], workers: vec![one, other], main, given_input: 0 }
}

/// The races are named by the text of their lines, and listed in the order of those.
#[track_caller]
fn assert_races(program: &Program, expected: &[(&str, &str, Class)]) {
    let source = Source::of(program);
    let text = source.text();
    let line = |site| text.lines().nth(source.line_of(site) - 1).unwrap().trim();
    let races = Truth::of(program).unwrap().races.into_iter();
    let races: Vec<_> = races.map(|(Pair(a, b), class)| (line(a), line(b), class)).collect();
    assert_eq!(races, expected, "\n{text}");
}

fn set(variable: Variable, value: i32) -> Statement {
    Store(variable, value.into())
}

fn increment() -> Block {
    vec![Load(R, X), Store(X, Expression::binary(R, Plus, 1))]
}

fn print_x() -> Block {
    vec![Load(R, X), Print('x', R.into())]
}

fn nest(outer: Mutex, inner: Mutex) -> Statement {
    Locked(outer, vec![Locked(inner, vec![])])
}

#[test]
fn a_lost_update_is_the_fault_of_the_reads() {
    let lost_update = program(increment(), increment(), print_x());
    let (read, write) = ("r = x;", "x = r + 1;");
    let races =
        [(read, write, OutputDiffers), (write, read, OutputDiffers), (write, write, Harmless)];
    assert_races(&lost_update, &races);
    let printed = ["x 1\n", "x 2\n"].map(|output| Outcome::Finished(output.into()));
    assert_eq!(outcomes(&lost_update, 0), Some(printed.into()));
}

#[test]
fn one_mutex_orders_accesses_and_two_do_not() {
    let under = |mutex, value| vec![Locked(mutex, vec![set(X, value)])];
    assert_races(&program(under(A, 1), under(A, 2), print_x()), &[]);
    let two_mutexes = program(under(A, 1), under(B, 2), print_x());
    assert_races(&two_mutexes, &[("x = 1;", "x = 2;", OutputDiffers)]);
}

#[test]
fn a_redundant_write_is_harmless() {
    let redundant = program(vec![set(X, 1)], vec![set(X, 1)], print_x());
    assert_races(&redundant, &[("x = 1;", "x = 1;", Harmless)]);
}

/// Either order of the race on `x` can both pass and fail, so only a twin shows its harm.
#[test]
fn races_that_mask_each_other_have_twins() {
    let same = Expression::binary(R, Equal, S);
    for (test, class) in [(Assert(same.clone()), SpecViolated), (Print('e', same), OutputDiffers)] {
        let masked =
            program(vec![set(X, 1), set(Y, 1)], vec![Load(R, X), Load(S, Y), test], vec![]);
        assert_races(&masked, &[("x = 1;", "r = x;", class), ("y = 1;", "s = y;", class)]);
    }
}

#[test]
fn a_flag_is_harmless_and_orders_the_data_behind_it() {
    let reader = [vec![Await(Ready)], print_x()].concat();
    assert_races(
        &program(vec![set(X, 1), set(Ready, 1)], reader, vec![]),
        &[("x = 1;", "r = x;", SingleOrdering), ("ready = 1;", "while (!ready) {}", Harmless)],
    );
}

#[test]
fn a_flag_is_not_to_blame_for_a_failure_that_it_only_delays() {
    let reader = vec![Load(R, X), Await(Ready), Assert(R.into())];
    assert_races(
        &program(vec![set(X, 1), set(Ready, 1)], reader, vec![]),
        &[("x = 1;", "r = x;", SpecViolated), ("ready = 1;", "while (!ready) {}", Harmless)],
    );
}

#[test]
fn a_flag_that_is_lowered_again_can_be_missed_for_ever() {
    let spin = "while (!ready) {}";
    assert_races(
        &program(vec![set(Ready, 1), set(Ready, 0)], vec![Await(Ready)], vec![]),
        &[("ready = 1;", spin, SpecViolated), ("ready = 0;", spin, SpecViolated)],
    );
}

#[test]
fn a_deadlock_counts_only_if_the_race_leads_to_it() {
    let first = || vec![set(X, 1), nest(A, B)];
    let regardless = program(first(), vec![Load(R, X), nest(B, A)], vec![]);
    assert_races(&regardless, &[("x = 1;", "r = x;", Harmless)]);
    assert!(outcomes(&regardless, 0).unwrap().iter().any(|end| matches!(end, Outcome::Hang(_))));

    let if_set = vec![Load(R, X), If(R.into(), vec![nest(B, A)], vec![])];
    assert_races(&program(first(), if_set, vec![]), &[("x = 1;", "r = x;", SpecViolated)]);
}

#[test]
fn a_race_is_not_to_blame_for_the_order_of_other_lines() {
    let says = |label| Locked(A, vec![Print(label, 0.into())]);
    let noisy = program(vec![set(X, 1), says('a')], vec![set(X, 2), says('b')], vec![]);
    assert_races(&noisy, &[("x = 1;", "x = 2;", Harmless)]);
    assert_eq!(outcomes(&noisy, 0).unwrap().len(), 2);
}

#[test]
fn harm_under_any_input_counts() {
    let on_three = |body| vec![If(Expression::binary(Expression::Input, Equal, 3), body, vec![])];
    let rarely = program(on_three(vec![set(X, 1)]), print_x(), vec![]);
    assert_races(&rarely, &[("x = 1;", "r = x;", OutputDiffers)]);
    assert!(!Truth::of(&rarely).unwrap().given_input_races);
}

#[test]
fn a_null_pointer_and_a_zero_divisor_are_violations() {
    let null = program(vec![set(Pointer, 1)], vec![Dereference(R)], vec![]);
    assert_races(&null, &[("pointer = &pointee;", "r = *pointer;", SpecViolated)]);
    let zero = program(vec![set(X, 1)], vec![Load(R, X), Divide(R)], vec![]);
    assert_races(&zero, &[("x = 1;", "r = x;", SpecViolated)]);
}

#[test]
fn a_value_that_passes_either_way_is_harmless() {
    let tolerant = vec![Load(R, X), Assert(Expression::binary(R, Unequal, 2))];
    assert_races(&program(vec![set(X, 1)], tolerant, vec![]), &[("x = 1;", "r = x;", Harmless)]);
}
