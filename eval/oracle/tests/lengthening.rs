//! What is added to a long program must leave its truth as it is.

use forebode_oracle::program::Local::R;
use forebode_oracle::program::Operator::Plus;
use forebode_oracle::program::Statement::{Join, Load, Locked, Print, Spawn, Store};
use forebode_oracle::program::{
    Expression, MAX_THREADS, Mutex, Program, Site, Statement, Variable, flatten, takes,
};
use forebode_oracle::{Case, Kind, Outcome, Pair, Truth, Vocabulary, generate, outcomes};

/// With one turn of the bystanders that long programs have, in the threads that it leaves free, and
/// a map from its sites to the new ones. `None` if it has no thread, mutex or variable to spare.
fn with_bystanders(program: &Program) -> Option<(Program, impl Fn(Site) -> Site)> {
    let (lock, ledger) = (Mutex::B, Variable::Z);
    let statements = program.statements();
    let used = 1 + statements.iter().filter(|own| matches!(own, Spawn { .. })).count();
    let is_taken = program.workers.iter().chain([&program.main]).any(|body| takes(body, lock))
        || statements.iter().any(|own| own.variable() == Some(ledger));
    if is_taken || used == MAX_THREADS {
        return None;
    }
    let entry = vec![Load(R, ledger), Store(ledger, Expression::binary(R, Plus, 1))];
    let bystander = vec![Locked(lock, entry), Print('b', R.into())];
    let (free, worker) = (used..MAX_THREADS, program.workers.len());
    let spawns: Vec<Statement> = free.clone().map(|thread| Spawn { thread, worker }).collect();
    let joins = free.map(|thread| Join { thread }).collect();

    let start_of_main = statements.len() - flatten(&program.main).len();
    let added = flatten(&bystander).len() + spawns.len();
    let moved = move |Site(index)| Site(if index < start_of_main { index } else { index + added });
    let workers = [program.workers.clone(), vec![bystander]].concat();
    let main = [spawns, program.main.clone(), joins].concat();
    Some((Program { workers, main, ..*program }, moved))
}

#[test]
fn bystanders_change_no_class_and_no_violation() {
    let (mut compared, mut hanging) = (0, 0);
    for seed in 1..=300 {
        let (program, alone) = generate(seed, Vocabulary::Rich);
        let Some((crowded, moved)) = with_bystanders(&program) else { continue };
        let Some(truth) = Truth::of(&crowded) else { continue };
        let races =
            alone.races.iter().map(|(&Pair(a, b), &class)| (Pair(moved(a), moved(b)), class));
        assert_eq!(truth.races, races.collect(), "seed {seed}");
        let violations = alone.violations.iter().map(|outcome| match *outcome {
            Outcome::Failure(site, crash) => Outcome::Failure(moved(site), crash),
            Outcome::Hang(site) => Outcome::Hang(moved(site)),
            Outcome::Finished(_) => unreachable!("a finished run is no violation"),
        });
        assert_eq!(truth.violations, violations.collect(), "seed {seed}");
        compared += 1;
        hanging += usize::from(alone.can_hang());
    }
    assert!(compared >= 40 && hanging >= 3, "{compared} were compared, and {hanging} can hang");
}

#[test]
fn rounds_keep_the_harm_of_the_tiny_program_and_add_none() {
    let harm = |truth: &Truth| {
        let classes = truth.races.values().filter(|class| class.is_harmful());
        (classes.copied().collect::<Vec<_>>(), truth.violations.len())
    };
    let finished = |program: &Program| {
        let all = outcomes(program, program.given_input).unwrap().into_iter();
        all.filter(|outcome| matches!(outcome, Outcome::Finished(_))).collect::<Vec<_>>()
    };
    let mut in_rounds = 0;
    for seed in 1..=100 {
        let [tiny, long] = [Kind::Rich, Kind::Long(1000)].map(|kind| Case::of_seed(seed, kind));
        assert_eq!(harm(&tiny.truth), harm(&long.truth), "seed {seed}");
        assert_eq!(finished(&tiny.program), finished(&long.program), "seed {seed}");
        in_rounds += usize::from(tiny.program != long.program);
    }
    assert!(in_rounds >= 20, "only {in_rounds} programs have rounds");
}
