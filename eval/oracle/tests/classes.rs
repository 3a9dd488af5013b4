//! Programs whose classes can be derived on paper.

use forebode_oracle::Class::{self, Harmless, OutputDiffers, SingleOrdering, SpecViolated};
use forebode_oracle::program::Local::{P, R, S};
use forebode_oracle::program::Mutex::{A, B};
use forebode_oracle::program::Operator::{Equal, Plus, Unequal};
use forebode_oracle::program::Statement::*;
use forebode_oracle::program::Variable::{Go, Pointer, Ready, Slot, X, Y, Z};
use forebode_oracle::program::{Block, Expression, Input, Mutex, Program, Statement, Variable};
use forebode_oracle::{Outcome, Pair, Source, Truth, outcomes};

/// Every variable starts as 0.
fn program(one: Block, other: Block, after_joins: Block) -> Program {
    let spawns = [Spawn { thread: 1, worker: 0 }, Spawn { thread: 2, worker: 1 }];
    let main = [&spawns, &[Join { thread: 1 }, Join { thread: 2 }], &after_joins[..]].concat();
    Program {
        initial: [0; _],
        workers: vec![one, other],
        main,
        given_input: 0,
        input: Input::LowBits,
    }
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
fn twins_may_take_different_branches_that_no_other_thread_can_notice() {
    let choice = If(Expression::binary(R, Equal, S), vec![set(Z, 1)], vec![set(Z, 2)]);
    let reader = vec![Load(R, X), Load(S, Y), choice, Load(R, Z), Print('z', R.into())];
    assert_races(
        &program(vec![set(X, 1), set(Y, 1)], reader, vec![]),
        &[("x = 1;", "r = x;", OutputDiffers), ("y = 1;", "s = y;", OutputDiffers)],
    );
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

/// The text of the statements at which it can fail or hang.
#[track_caller]
fn assert_violations(program: &Program, expected: &[&str]) {
    let source = Source::of(program);
    let text = source.text();
    let line = |outcome| match outcome {
        Outcome::Failure(site, _) | Outcome::Hang(site) => {
            text.lines().nth(source.line_of(site) - 1).unwrap().trim()
        }
        Outcome::Finished(_) => unreachable!("a finished run is no violation"),
    };
    let violations: Vec<_> = Truth::of(program).unwrap().violations.into_iter().map(line).collect();
    assert_eq!(violations, expected, "\n{text}");
}

#[test]
fn an_atomic_flag_orders_data_and_does_not_race() {
    let reader = || [vec![Await(Go)], print_x()].concat();
    assert_races(&program(vec![set(X, 1), set(Go, 1)], reader(), vec![]), &[]);
    let too_early = program(vec![set(Go, 1), set(X, 1)], reader(), vec![]);
    assert_races(&too_early, &[("x = 1;", "r = x;", OutputDiffers)]);
}

#[test]
fn tickets_order_what_came_before_them() {
    let if_second = |body| vec![TakeTicket(S), If(S.into(), body, vec![])];
    assert_races(&program(vec![set(X, 1), TakeTicket(S)], if_second(print_x()), vec![]), &[]);
    let unordered = program(vec![TakeTicket(S), set(X, 1)], if_second(print_x()), vec![]);
    assert_races(&unordered, &[("x = 1;", "r = x;", OutputDiffers)]);
}

#[test]
fn a_wake_up_is_lost_unless_the_notifier_takes_the_lock() {
    let with = |flag, notifier| program(notifier, vec![Locked(A, vec![WaitFor(flag)])], vec![]);
    let wait = "while (!ready) pthread_cond_wait(&changed, &a);";

    let proper = with(Ready, vec![Locked(A, vec![set(Ready, 1)]), Signal]);
    assert_races(&proper, &[]);
    assert_violations(&proper, &[]);
    let racy_but_right = with(Ready, vec![set(Ready, 1), Locked(A, vec![Broadcast])]);
    assert_races(&racy_but_right, &[("ready = 1;", wait, Harmless)]);
    assert_races(&with(Ready, vec![set(Ready, 1), Signal]), &[("ready = 1;", wait, SpecViolated)]);

    let raceless = with(Go, vec![set(Go, 1), Signal]);
    assert_races(&raceless, &[]);
    assert_violations(&raceless, &[&wait.replace("ready", "go")]);
}

#[test]
fn a_signal_to_one_of_two_waiters_is_not_modelled() {
    let waking = |notify| {
        let wait = || vec![Locked(A, vec![WaitFor(Go)])];
        let mut both_wait = program(wait(), wait(), vec![]);
        both_wait.main.insert(2, Locked(A, vec![set(Go, 1), notify]));
        Truth::of(&both_wait)
    };
    assert!(waking(Signal).is_none());
    assert!(waking(Broadcast).unwrap().violations.is_empty());
}

fn on_block(one: Block, other: Block) -> Program {
    let [one, other] = [one, other].map(|body| [vec![Load(P, Slot)], body].concat());
    let mut program = program(one, other, vec![]);
    program.initial[Slot as usize] = 1;
    program
}

#[test]
fn a_free_writes_its_block() {
    let used = on_block(vec![Free], vec![ReadBlock(R)]);
    assert_races(&used, &[("free(p);", "r = *p;", SpecViolated)]);
    assert_violations(&used, &["r = *p;"]);
    assert_races(&on_block(vec![Free], vec![Free]), &[("free(p);", "free(p);", SpecViolated)]);
}

#[test]
fn a_use_after_free_needs_no_race() {
    let locked = on_block(vec![Locked(A, vec![Free])], vec![Locked(A, vec![ReadBlock(R)])]);
    assert_races(&locked, &[]);
    assert_violations(&locked, &["r = *p;"]);
}

#[test]
fn two_kinds_of_crash_on_one_line_are_two_outcomes() {
    // The block is freed before the workers start, so the reader crashes whichever pointer it gets.
    let mut doomed = on_block(vec![], vec![ReadBlock(R)]);
    doomed.workers[0] = vec![set(Slot, 0)];
    doomed.main.splice(0..0, [Load(P, Slot), Free]);
    assert_races(&doomed, &[("slot = NULL;", "p = slot;", SpecViolated)]);
}

#[test]
fn accesses_to_different_blocks_do_not_race() {
    let write = || WriteBlock(1.into());
    assert_races(&on_block(vec![Allocate(0.into()), write()], vec![write()]), &[]);
    assert_races(&on_block(vec![write()], vec![write()]), &[("*p = 1;", "*p = 1;", Harmless)]);
}

#[test]
fn a_digit_has_more_values_than_two_bits() {
    let on_seven = If(Expression::binary(Expression::Input, Equal, 7), vec![set(X, 1)], vec![]);
    let bits = program(vec![on_seven], print_x(), vec![]);
    assert_races(&bits, &[]);
    assert_races(&Program { input: Input::Digit, ..bits }, &[("x = 1;", "r = x;", OutputDiffers)]);
}

#[test]
fn a_race_that_picks_one_of_two_endless_loops_is_known_as_such() {
    let either = vec![Load(R, X), If(R.into(), vec![Await(Y)], vec![Await(Ready)])];
    let truth = Truth::of(&program(vec![set(X, 1)], either, vec![])).unwrap();
    assert_eq!(Vec::from_iter(truth.races.into_values()), [SpecViolated]);
    assert_eq!(Vec::from_iter(truth.races_with_loops_alike.into_values()), [Harmless]);
}
